"""Index folders now, so that their first search need not. It resumes, and runs under torchrun."""

import argparse

from ..inputs.files.listing import list_images
from ..inputs.files.names import require_present
from ..models import require_batch_size
from ..storage.cache import user_cache
from .common.arguments import (
    add_batch_argument,
    add_placement_arguments,
    finish_import,
    progress,
    require_model_arguments,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("images", nargs="+", metavar="FOLDER", help="a folder or a file")
    parser.add_argument("--fps", type=float, default=1.0, help="frames taken from a second of video (default: 1)")
    parser.add_argument("--model", default="", help="has no effect, since one index serves every model")
    add_placement_arguments(parser)
    add_batch_argument(parser)


def run(arguments: argparse.Namespace) -> None:
    require_model_arguments(arguments)
    require_batch_size(arguments.batch_size)
    require_present(arguments.images)
    listing, cache = list_images(arguments.images, arguments.fps), user_cache()
    if cache.store is None:
        raise ValueError("HF_PULSE_CACHE_GB is 0, so there is no cache on disk to hold an index")

    finish_import()
    from transformers.utils import logging

    from ..measuring.engines.indexing import build_index
    from ..measuring.engines.processes import launched

    logging.disable_progress_bar()
    with launched() as group:
        indexed = build_index(listing, cache, group, True, arguments.device, arguments.dtype, arguments.batch_size)
    if group.rank == 0:
        for note in indexed.notes:
            progress(f"note: {note}")
        print(f"Indexed: {indexed.total:,}, of which new: {indexed.added:,}. The cache is {cache.store.path.parent}")
