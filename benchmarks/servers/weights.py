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
    path.write_text(json.dumps(json.loads(path.read_text()) | {"do_image_splitting": False}, indent=2))
