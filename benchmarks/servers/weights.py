"""A copy of a SmolVLM checkpoint that a server shows each picture to in one tile, as the local engine does on a CPU.

python benchmarks/servers/weights.py HuggingFaceTB/SmolVLM-256M-Instruct FOLDER
"""

import json
import shutil
import sys
from pathlib import Path

from huggingface_hub import snapshot_download

if __name__ == "__main__":
    name, folder = sys.argv[1:]
    shutil.copytree(snapshot_download(name, ignore_patterns=["onnx/*"]), folder, dirs_exist_ok=True)
    path = Path(folder, "preprocessor_config.json")
    settings = json.loads(path.read_text())
    # transformers reads the first setting, and llama.cpp's converter the second.
    path.write_text(json.dumps(settings | {"do_image_splitting": False, "size": settings["max_image_size"]}, indent=2))
