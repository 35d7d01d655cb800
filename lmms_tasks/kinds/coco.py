"""The labelled photographs of a COCO-format folder."""

import functools
import json
import os
from collections import defaultdict
from pathlib import Path
from typing import Any

SMALLEST = 0.02  # of the picture's area, for an object to be asked about


class Photographs:
    """Two of every five photographs, in order of id, are for development. The others are for reporting.

    sizes: by photograph and name, each object's share of the picture.
    """

    def __init__(self, folder: str | os.PathLike[str], split: str) -> None:
        files = [Path(root, name) for root, _, names in os.walk(folder, followlinks=True) for name in sorted(names)]
        source, labels, self.paths = _labels(Path(folder), files)
        self.sizes: dict[Any, dict[str, list[float]]] = {key: defaultdict(list) for key in sorted(self.paths)}
        try:
            self._measure(labels)
        except (LookupError, TypeError, ZeroDivisionError) as error:
            raise ValueError(f"{source} is not in COCO's format: {type(error).__name__}: {error}") from error
        self.chosen = [key for index, key in enumerate(self.sizes) if (index % 5 < 2) == (split == "dev")]
        captions = source.with_name(source.name.replace("instances", "captions"))
        written = _read(captions)["annotations"] if captions.exists() else []
        self.captions = {one["image_id"]: one["caption"].strip().rstrip(".") for one in written if "caption" in one}
        self.without = functools.cache(self._without)

    def showing(self, key: Any) -> list[str]:
        return sorted(name for name, areas in self.sizes[key].items() if max(areas) >= SMALLEST)

    def _without(self, name: str) -> set[Any]:
        """Photographs with no such object labelled, however small."""
        return {key for key in self.chosen if name not in self.sizes[key]}

    def _measure(self, labels: dict[str, Any]) -> None:
        names = {category["id"]: category["name"].replace("_", " ") for category in labels["categories"]}
        pixels = {image["id"]: image["width"] * image["height"] for image in labels["images"]}
        for label in labels["annotations"]:
            if (key := label["image_id"]) in self.sizes:
                area = label.get("area") or label["bbox"][2] * label["bbox"][3]
                self.sizes[key][names[label["category_id"]]].append(area / pixels[key])


def _labels(folder: Path, files: list[Path]) -> tuple[Path, dict[str, Any], dict[Any, str]]:
    """The first file of object labels whose images are there, and those images' paths. Validation sets come first."""
    anywhere = {file.name: file for file in files}
    candidates = [file for file in files if file.suffix == ".json" and not file.name.startswith((".", "captions"))]
    for source in sorted(
        candidates, key=lambda file: ("instances" not in file.name, "val" not in str(file.relative_to(folder)), file)
    ):
        labels = _read(source)
        if isinstance(labels, dict) and labels.keys() >= {"images", "annotations", "categories"}:
            names = {image.get("id"): str(image.get("file_name")).replace("\\", "/") for image in labels["images"]}
            paths = {
                key: str(beside if (beside := source.parent / name).is_file() else anywhere[Path(name).name])
                for key, name in names.items()
                if Path(name).name in anywhere
            }
            if paths:
                return source, labels, paths
    raise ValueError(f"{folder} has no COCO-format JSON file (images, annotations, categories) with its images")


def _read(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is not valid JSON: {error}") from error
