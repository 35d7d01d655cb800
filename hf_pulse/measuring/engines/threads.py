"""Preparing work in threads, so that the model does not wait for it."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from ...inputs.files.images import usable_cores

T = TypeVar("T")


def in_parallel(function: Callable[..., T], *arguments: Iterable[Any]) -> list[T]:
    """Works like `map`, on as many threads as this process may use cores."""
    with ThreadPoolExecutor(usable_cores()) as pool:
        return list(pool.map(function, *arguments))


def one_ahead(items: Iterator[T]) -> Iterator[T]:
    """While the caller uses an item, a thread makes the next one. No item may be None."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item
