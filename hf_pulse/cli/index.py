"""Index folders, so that a search checks only the likeliest images. It resumes, and runs under torchrun."""

import argparse

from ..sources.images import list_images, require_present
from ..storage.cache import user_cache
from .common import add_model_arguments, finish_import, load, progress, require_model_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("images", nargs="+", metavar="FOLDER", help="a folder or a file")
    parser.add_argument("--fps", type=float, default=1.0, help="frames taken from a second of video (default: 1)")
    add_model_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    require_model_arguments(arguments)
    require_present(arguments.images)
    listing, cache = list_images(arguments.images, arguments.fps), user_cache()
    if cache.store is None:
        raise ValueError("HF_PULSE_CACHE_GB is 0, so there is no cache on disk to hold an index")

    finish_import()
    from ..engines.indexing import build_index
    from ..engines.processes import launched
    from ..models.backend import Backend

    with launched() as crew:
        indexed = build_index(Backend(*load(arguments), cache), listing, crew, progress=True)
    if crew.rank == 0:
        for note in indexed.notes:
            progress(f"note: {note}")
        print(f"Indexed: {indexed.total:,}, of which new: {indexed.added:,}. The cache is {cache.store.path.parent}")
