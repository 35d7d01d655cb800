"""Show what the cache on disk holds, or clear it."""

import argparse

from ..storage.cache import user_cache


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=("show", "clear"), default="show", help="default: %(default)s")
    parser.add_argument("--clear", action="store_true", help="the same as the action clear")


def run(arguments: argparse.Namespace) -> None:
    if (store := user_cache().store) is None:
        raise ValueError("HF_PULSE_CACHE_GB is 0, so there is no cache on disk")
    if arguments.clear or arguments.action == "clear":
        size = store.nbytes
        store.clear()
        print(f"Cleared {store.path.parent}: {_megabytes(size)} freed")
        return
    usage = store.usage()
    print(f"{store.path.parent}: {_megabytes(store.nbytes)} of at most {_megabytes(store.max_bytes)}")
    for kind, (count, size) in sorted(usage.items()):
        print(f"  {kind:<14}{count:>10,} {'entry  ' if count == 1 else 'entries'}{_megabytes(size):>14}")


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"
