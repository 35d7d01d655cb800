"""A document of one of lmms-eval's own tasks, as a sample."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from ..evaluation.sample import Sample
from ..inputs.questions.marks import MARK, NUMBERED
from ..models.prompting.chat_videos import frames_of
from .requests import foreign_sample, renumbered


class Prompt(NamedTuple):
    """`texts` stand before, between and after the images."""

    system: str = ""
    texts: tuple[str, ...] = ()
    images: tuple[Any, ...] = ()

    def marked(self) -> str:
        """Marks each image where the text puts it, if it does, and else where the task does."""
        text = renumbered("".join(self.texts), len(self.images))
        if NUMBERED.search(text) or text.count(MARK) == len(self.images):
            return text
        return renumbered(MARK.join(part.replace(MARK, "") for part in self.texts), len(self.images))


def sample_of(task: Any, name: str, split: str, doc_id: int, sampling: Mapping[str, Any]) -> Sample:
    """`sampling` holds the `fps` and the `num_frames` of a video."""

    def prompt() -> Prompt:
        return _read(task.doc_to_messages(task.dataset[split][doc_id]), sampling)

    try:
        read = prompt()
    except Exception:  # it is raised again when the sample runs, where it is recorded and counted
        read = Prompt()
    doc = task.dataset_no_image[split][doc_id]
    return foreign_sample(
        name.partition("_")[0] if "sub_task" in doc else name,  # BLINK's subtasks are one benchmark
        f"{name}/{doc_id}",
        read.marked(),
        lambda: prompt().images,
        task.doc_to_target(doc),
        group=str(doc.get("sub_task") or doc.get("task") or ""),
        system=read.system,
        task=name,
        written=read.texts,
    )


def _read(messages: list[dict[str, Any]], sampling: Mapping[str, Any]) -> Prompt:
    system = " ".join(part["text"] for turn in messages if turn["role"] == "system" for part in turn["content"])
    turns = [turn for turn in messages if turn["role"] != "system"]
    if len(turns) != 1:
        raise ValueError("tasks with several turns are not supported")
    texts, images = [""], []
    for part in turns[0]["content"]:
        if part["type"] == "text":
            texts[-1] += part["text"]
        elif part["type"] == "image":
            images.append(part["url"])
            texts.append("")
        elif part["type"] == "video":
            images += (frames := _frames(part, sampling))
            texts += [""] * len(frames)
        else:
            raise ValueError(f"{part['type']} is not supported")
    return Prompt(system, tuple(texts), tuple(images))


def _frames(part: dict[str, Any], sampling: Mapping[str, Any]) -> list[Any]:
    """A task may name a stretch of the video, in the part or in a dict that stands for its path."""
    given = part["url"] if isinstance(part["url"], dict) else {"url": part["url"]}
    start, end = (part.get(f"{edge}_time", given.get(f"video_{edge}")) for edge in ("start", "end"))
    video = {"video": given["url"] if "url" in given else given.get("path"), **sampling}
    return [frame.source for frame in frames_of(video, between=(start or 0.0, math.inf if end is None else end))]
