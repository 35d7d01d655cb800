"""Knowing whether a file is still as it was written, when its format has no room for a digest.

The digest goes in an extended attribute, or where the system has none, in a hidden file beside it.
"""

import contextlib
import hashlib
import os
import sys
from pathlib import Path

_ATTRIBUTE = "user.hf-pulse.sha256"


def seal(path: Path) -> None:
    """A file that cannot be sealed counts as edited, which loses nothing."""
    with contextlib.suppress(OSError):
        _companion(path).unlink(missing_ok=True)
        if sys.platform == "linux":
            with contextlib.suppress(OSError):
                return os.setxattr(path, _ATTRIBUTE, _digest(path))
        _companion(path).write_bytes(_digest(path))


def is_sealed(path: Path) -> bool:
    digest = _digest(path)
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            return os.getxattr(path, _ATTRIBUTE) == digest
    return _companion(path).is_file() and _companion(path).read_bytes() == digest


def _companion(path: Path) -> Path:
    return path.with_name(f".{path.name}.hf-pulse")


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest().encode()
