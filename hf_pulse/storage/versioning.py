"""The package's version, and opening stored data of any released format version."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

__version__ = "0.4.0"
Migration = Callable[[dict[str, Any]], dict[str, Any]]


def has_format(path: Path, sign: str) -> bool:
    """Our files show what they are near their start, so the rest need not be read."""
    with path.open("rb") as file:
        return sign.encode() in file.read(256)


class Versions:
    """Holds one format's history. The first migration turns version 1 into 2, the next 2 into 3, and so on."""

    def __init__(self, *migrations: Migration) -> None:
        self._migrations, self.current = migrations, len(migrations) + 1

    def migrated(self, stored: Mapping[str, Any], what: str) -> dict[str, Any]:
        """Returns the data as the current version has it, without its `format_version`."""
        data = dict(stored)
        version = data.pop("format_version", None)
        if type(version) is not int or version < 1:
            raise ValueError(f"{what} needs a format_version that is a whole number from 1 up, got {version!r}")
        if version > self.current:
            raise ValueError(
                f"{what} has format version {version!r}, but this hf-pulse reads up to {self.current}: upgrade it"
            )
        for migration in self._migrations[version - 1 :]:
            data = migration(data)
        return data
