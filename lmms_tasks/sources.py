"""Where a task's data comes from: the hub, or a local copy under $HF_PULSE_DATA."""

import io
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import datasets
from PIL import Image

from hf_pulse.inputs.files.names import ImageSource

Images = Callable[[], Sequence[ImageSource]]


def setting(variable: str, meaning: str) -> Path:
    if not os.environ.get(variable):
        raise ValueError(f"set {variable} to {meaning}")
    return Path(os.environ[variable]).expanduser()


def local_copy(repository: str) -> Path | None:
    """The folder named as the repository, with or without its owner, in any letter case."""
    if not os.environ.get("HF_PULSE_DATA"):
        return None
    root, name = setting("HF_PULSE_DATA", "a folder"), repository.rpartition("/")[2]
    for folder in (root / repository, *(child for child in root.iterdir() if child.name.lower() == name.lower())):
        if folder.is_dir():
            return folder
    raise ValueError(
        f"HF_PULSE_DATA is set, but {root} has no folder {name}; unset it to read {repository} from the hub"
    )


def rows(config: dict[str, Any], image_columns: Sequence[str]) -> Iterator[tuple[dict[str, Any], Images]]:
    """Each row without its images, and a function that reads them."""
    folder, split = local_copy(config["dataset_path"]), config["test_split"]
    if folder is not None and (lines := folder / f"{split}.jsonl").exists():  # the layout of the authors' repositories
        data, image_columns = datasets.Dataset.from_json(str(lines)), ["image"]
    else:
        data = datasets.load_dataset(str(folder or config["dataset_path"]), config.get("dataset_name"), split=split)
    image_columns = [column for column in image_columns if column in data.column_names]
    undecoded = data.with_format("arrow")

    def images(index: int) -> list[ImageSource]:
        cells = [undecoded[index].column(column)[0].as_py() for column in image_columns]
        found = [image for cell in cells for image in (cell if isinstance(cell, list) else [cell]) if image]
        return [_open(image, folder or Path()) for image in found]

    for index, row in enumerate(data.remove_columns(image_columns)):
        yield row, lambda index=index: images(index)  # type: ignore[misc]


def _open(image: str | dict[str, Any], folder: Path) -> ImageSource:
    if isinstance(image, str):
        return folder / image
    return Image.open(io.BytesIO(image["bytes"])) if image["bytes"] else folder / image["path"]
