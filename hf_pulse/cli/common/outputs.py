"""The files that commands write. Each replaces only a file of its own kind, and never one that was edited."""

import contextlib
import errno
import itertools
import os
import secrets
from collections.abc import Iterator
from pathlib import Path

from ...generation.tracing.page import is_edited
from ...inputs.files.listing import is_image_name
from ...storage.versioning import has_format
from .seals import is_sealed, seal

FIGURE_MAKER = "hf-pulse figure"
# What each kind of file holds near its start.
_SIGNS = {
    "report": "<title>hf-pulse report</title>",
    "trace": '"hf-pulse-trace"',
    "table": "source",
    "config": '"format_version"',
    "figure": FIGURE_MAKER,
}


def require_writable(is_update: bool = False, /, **paths: str | os.PathLike[str] | None) -> None:
    """Call it before work that would be lost. Each keyword is a kind of file. An update keeps the user's edits."""
    given = {kind: Path(path) for kind, path in paths.items() if path}
    if len({path.resolve() for path in given.values()}) < len(given):
        raise ValueError(f"the {' and the '.join(given)} need a file each")
    for kind, path in given.items():
        folder = path.resolve().parent
        if path.is_dir() or not folder.is_dir():
            raise ValueError(f"cannot write {path}: it is a folder, or its folder does not exist")
        needed = [path] if is_stream(path) else [folder, path] if path.exists() else [folder]
        if not all(os.access(one, os.W_OK) for one in needed):
            raise ValueError(f"cannot write {path}: it or its folder is read-only")
        if not is_stream(path) and not is_update and (objection := _objection(kind, path)):
            advice = ", or add to it with `table --update`" * (kind == "table" and "edited" in objection)
            raise ValueError(f"will not overwrite {path}, which {objection}: name another file{advice}")
        if kind != "figure" and is_image_name(path.name):  # as when a flag's own value was left out
            raise ValueError(f"will not write a {kind} to {path}, which is named as a picture: name another file")


def is_stream(path: Path) -> bool:
    """A pipe, a device or an open descriptor is written to, and never replaced."""
    return os.path.abspath(path).startswith(("/dev/std", "/dev/fd/", "/proc/")) or (
        path.exists() and not path.is_file() and not path.is_dir()
    )


def _objection(kind: str, path: Path) -> str:
    """Returns why the file may not be replaced, or ""."""
    if not path.is_file() or not path.stat().st_size:
        return ""
    if not _is_a(kind, path):
        return f"is not an hf-pulse {kind}"
    if kind == "report":  # it holds its own digest
        return "was edited" if is_edited(path.read_bytes()) else ""
    return "" if is_sealed(path.resolve()) else "was edited, or was not written there by hf-pulse"


def _is_a(kind: str, path: Path) -> bool:
    # Traces and journals have a format version too, but a config has no format name.
    return has_format(path, _SIGNS[kind]) and not (kind == "config" and has_format(path, '"format"'))


def require_writable_folder(path: str | os.PathLike[str]) -> None:
    """The folder need not exist yet."""
    folder = Path(path).expanduser().absolute()
    nearest = next(one for one in (folder, *folder.parents) if os.path.lexists(one))
    if not nearest.is_dir():
        raise ValueError(f"cannot write to the folder {path}: {nearest} is not a folder")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise ValueError(f"cannot write to the folder {path}: {nearest} is read-only")


@contextlib.contextmanager
def replacing(kind: str, name: str | os.PathLike[str], updated: bytes | None = None) -> Iterator[Path]:
    """Gives a draft to write, which then takes the file's place in one step.

    If the file was edited during the work, or cannot be replaced, the draft is kept beside it and the error names it.

    updated: the file's bytes, where the draft is made from them. It then holds the user's edits, and is not sealed.
    """
    if is_stream(path := Path(name)):
        yield path
        return
    path = path.resolve()  # a link stays a link
    draft, seals = path.with_name(f".hf-pulse-{secrets.token_hex(8)}"), kind != "report" and updated is None
    try:
        with naming_a_full_disk(name):
            draft.touch(exist_ok=False)
            if path.is_file():
                draft.chmod(path.stat().st_mode | 0o200)  # a private file stays private
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
        try:
            require_writable(updated is not None, **{kind: name})
            if updated is not None and path.read_bytes() != updated:
                raise ValueError(f"will not overwrite {name}, which was edited during the run")
            _move(draft, path, seals)
        except (ValueError, OSError) as error:  # Windows refuses while a spreadsheet has the file open
            _move(draft, spare := _beside(path), seals)
            cause = str(error).partition(": name another file")[0]
            raise ValueError(f"{cause}; the new {kind} is in {spare}") from error
    finally:
        draft.unlink(missing_ok=True)


@contextlib.contextmanager
def naming_a_full_disk(name: str | os.PathLike[str]) -> Iterator[None]:
    """The system's own error names no file."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise OSError(f"cannot write {name}: {error.strerror}") from error


def _move(draft: Path, path: Path, seals: bool) -> None:
    os.replace(draft, path)
    if seals:
        seal(path)


def _beside(path: Path) -> Path:
    """Returns `t.new.csv`, or else `t.new2.csv` and so on."""
    names = (f"{path.stem}.new{number if number > 1 else ''}{path.suffix}" for number in itertools.count(1))
    return next(other for other in map(path.with_name, names) if not os.path.lexists(other))


def write_report(page: str, path: str | os.PathLike[str]) -> None:
    with replacing("report", path) as draft:
        draft.write_text(page, encoding="utf-8")
