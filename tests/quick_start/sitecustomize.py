"""For programs that tests start, since both harnesses parse thousands of YAML files each time.

lmms-eval gets libyaml, which is far faster. lm-eval is not shown its own 14,000 tasks, which no test runs.
"""

import gc
from pathlib import Path

import yaml


def full_load(stream):
    loader = yaml.CFullLoader(stream)
    # lmms-eval registers `!function` on the other loader, and resolves it by the file's name.
    loader.yaml_constructors, loader.name = yaml.FullLoader.yaml_constructors, getattr(stream, "name", None)
    return loader.get_single_data()


def glob(folder, *given, glob=Path.glob, **keywords):
    return iter(()) if folder.parts[-2:] == ("lm_eval", "tasks") else glob(folder, *given, **keywords)


yaml.full_load, Path.glob = full_load, glob
gc.set_threshold(100_000)  # imports make millions of objects, and next to no garbage
