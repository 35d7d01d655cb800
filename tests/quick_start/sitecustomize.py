"""For programs that tests start. lmms-eval parses thousands of YAML files each time, and libyaml is far faster."""

import gc

import yaml


def full_load(stream):
    loader = yaml.CFullLoader(stream)
    # lmms-eval registers `!function` on the other loader, and resolves it by the file's name.
    loader.yaml_constructors, loader.name = yaml.FullLoader.yaml_constructors, getattr(stream, "name", None)
    return loader.get_single_data()


yaml.full_load = full_load
gc.set_threshold(100_000)  # imports make millions of objects, and next to no garbage
