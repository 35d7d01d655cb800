"""Visual Haystacks: the questions come from the hub or a local copy, and the images from COCO 2017."""

import json
import random
from functools import partial
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download, list_repo_files

from hf_pulse.evaluation.sample import Sample
from hf_pulse.models.description import fingerprint

from .sources import local_copy, setting


def visual_haystacks(config: dict[str, Any]) -> list[Sample]:
    coco = setting("HF_PULSE_COCO", "the COCO 2017 folder, which holds val2017/ and the other image folders")
    needles, size = config["metadata"]["needles"], config["metadata"]["size"]
    group, samples = f"{needles}_{size}", []
    for index, row in enumerate(json.loads(_questions(config["dataset_path"], needles, size).read_bytes())):
        names = row["pos_image"] + row["neg_image"]
        random.Random(f"{group} {index}").shuffle(names)
        question, gold = (turn["value"] for turn in row["conversations"][:2])
        text, images = f"{question} Answer yes or no.", partial(_paths, coco, names)
        samples.append(
            Sample(
                "pulse_visual_haystacks",
                f"{group}/{index}",
                text,
                images,
                gold,
                group=group,
                content=fingerprint(names),
            )
        )
    return samples


def _paths(coco: Path, names: list[str]) -> list[Path]:
    return [coco / name for name in names]


def _questions(repository: str, needles: str, size: Any) -> Path:
    """The large set where it has this size, else the small one."""
    folder = local_copy(repository)
    names = (
        [path.relative_to(folder).as_posix() for path in folder.rglob("*.json")]
        if folder
        else list_repo_files(repository, repo_type="dataset")
    )
    found = [name for name in names if f"{needles}_needle/" in name and name.endswith(f"/visual_haystack_{size}.json")]
    if not found:
        raise ValueError(f"{folder or repository} has no {needles}_needle file named visual_haystack_{size}.json")
    name = min(found, key=lambda name: ("small" in name.lower(), name))
    return folder / name if folder else Path(hf_hub_download(repository, name, repo_type="dataset"))
