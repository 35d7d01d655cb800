"""Folders of tiny pictures, and counts of the work that is done on them."""

import contextlib
from collections import Counter
from unittest import mock

from PIL import Image

import tiny


def fill(folder, count, first=0):
    folder.mkdir(exist_ok=True)
    for seed in range(first, first + count):
        tiny.picture(seed).save(folder / f"{seed + 1}.png")
    return folder


@contextlib.contextmanager
def work(model):
    """Counts files `decoded`, runs of the vision `tower` and `passes` of the whole model."""
    counts, opened = Counter(), Image.open
    tower = next(module for name, module in model.model.named_children() if name.startswith("vis"))

    def counted_open(*arguments, **keywords):
        counts.update(["decoded"])
        return opened(*arguments, **keywords)

    with (
        tower.register_forward_hook(lambda *_: counts.update(["tower"])),
        model.register_forward_hook(lambda *_: counts.update(["passes"])),
        mock.patch.object(Image, "open", counted_open),
    ):
        yield counts
