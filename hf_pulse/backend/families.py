"""One entry for each model family: how its visual tokens divide into images."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass


def _each_run(gaps: Sequence[str]) -> list[bool]:
    return [True] * len(gaps)


def _after_global_view(gaps: Sequence[str]) -> list[bool]:
    """Idefics3 writes an image's tiles first, and its whole view last."""
    return [True] + [gap.endswith("<global-img>") for gap in gaps[:-1]]


def _unless_crop(gaps: Sequence[str]) -> list[bool]:
    """Gemma3 follows an image with a fixed sentence and its crops, which single spaces separate."""
    starts: list[bool] = []
    for gap in gaps:
        next_crop = bool(starts) and not starts[-1] and re.fullmatch(r"<[^<>]+>\n\n \n\n<[^<>]+>", gap)
        starts.append(not (next_crop or "and here are some crops to help you see better" in gap))
    return starts


@dataclass(frozen=True)
class Family:
    """
    starts: given the text before each run of visual tokens, which runs begin a new image.
    delimiters: the tokens that enclose an image.
    equal_shares: the input that counts a row's images, where adjacent ones merge into one run.
    video: a pattern for the text before a video frame, where frames use the image token.
    """

    starts: Callable[[Sequence[str]], list[bool]] = _each_run
    delimiters: tuple[str, ...] = ()
    equal_shares: str | None = None
    video: str | None = None


_QWEN = Family(delimiters=("<|vision_start|>", "<|vision_end|>"))
_IDEFICS = Family(_after_global_view, ("<fake_token_around_image>",), video=r"Frame from \d+:\d+:")

# Keyed by `config.model_type`.
FAMILIES = {
    "internvl": Family(delimiters=("<img>", "</img>"), video=r"Frame\d+: <img>$"),
    "qwen2_5_vl": _QWEN,
    "qwen3_vl": _QWEN,
    "qwen3_vl_moe": _QWEN,
    "idefics3": _IDEFICS,
    "smolvlm": _IDEFICS,
    "llava_onevision": Family(equal_shares="batch_num_images"),
    "gemma3": Family(_unless_crop, ("<start_of_image>", "<end_of_image>")),
}


def family_of(config: object) -> Family:
    kind = type(config).model_type  # type: ignore[attr-defined]  # Qwen2.5-VL instances can report the decoder's
    if kind not in FAMILIES:
        raise ValueError(
            f"the model family {kind!r} is unknown (known: {', '.join(FAMILIES)}); "
            "the classes for generate take spans=, to say which tokens belong to which image"
        )
    return FAMILIES[kind]


def refuse_remote_internvl(model_type: str | None, name: str) -> None:
    if model_type == "internvl_chat":
        raise ValueError(
            f"{name} is a remote-code InternVL checkpoint; load its native twin instead, "
            f"{name.rstrip('/').removesuffix('-Instruct')}-HF (for InternVL3 the suffix is -hf)"
        )
