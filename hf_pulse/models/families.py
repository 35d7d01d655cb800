"""The exceptions: what cannot be learnt about a family from its processor or its config."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from transformers import PretrainedConfig

# The text with which processors introduce a video, and each of its frames.
VIDEO_OPENING = r"You are provided the following series of .{1,60} frames from a \S+ \[H:MM:SS\] video\."
FRAME_LABEL = r"Frame from (?P<minutes>\d+):(?P<seconds>\d+):|<(?P<time>\d+\.\d+) seconds>|Frame\d+:"


def _unless_crop(gaps: Sequence[str]) -> list[bool]:
    """Gemma3 follows an image with a fixed sentence and its crops, which single spaces separate."""
    starts: list[bool] = []
    for gap in gaps:
        next_crop = bool(starts) and not starts[-1] and re.fullmatch(r"<[^<>]+>\n\n \n\n<[^<>]+>", gap)
        starts.append(not (next_crop or "and here are some crops to help you see better" in gap))
    return starts


@dataclass(frozen=True)
class Family:
    """Holds the ways in which a model type differs from the rest.

    starts: given the text before each run of visual tokens, which runs begin a new image.
    equal_shares: the input that counts a row's images, where an image's size depends on how many there are.
    immovable: an image's tokens, moved to a row of their own, would not give what that image alone does.
    drops_processors: its own `generate` does not pass logits processors on.
    ungateable: why its attention cannot be gated. refused: why no method can run on it.
    unteachable: why one pass over a prompt and its reply differs from decoding them.
    """

    starts: Callable[[Sequence[str]], list[bool]] | None = None
    equal_shares: str | None = None
    immovable: bool = False
    drops_processors: bool = False
    ungateable: str = ""
    refused: str = ""
    unteachable: str = ""


# Keyed by `config.model_type`.
FAMILIES = {
    "diffusion_gemma": Family(refused="it writes a reply by diffusion, and not token by token"),
    "gemma3": Family(starts=_unless_crop),
    "janus": Family(drops_processors=True),
    "llava_onevision": Family(equal_shares="batch_num_images"),
    "minimax_m3_vl": Family(ungateable="its block-sparse attention runs only on the kernels that it knows"),
    "pp_chart2table": Family(refused="it turns one chart into a table, and takes no question"),
    "unlimited_ocr": Family(unteachable="its attention to the reply has a window that only its cache applies"),
    "molmo3": Family(immovable=True),  # its inputs place each visual token within the whole prompt
    # A row depends on the rest of its batch.
    **dict.fromkeys(("emu3", "hunyuan_vl"), Family(immovable=True)),
    # The markup around an image depends on its tiles or its number.
    **dict.fromkeys(
        ("granite_docling", "minicpm_ocr", "minicpmv4_6", "minicpmv4_7", "step3p7"), Family(immovable=True)
    ),
}


def family_of(config: "PretrainedConfig") -> Family:
    return FAMILIES.get(type(config).model_type, Family())  # Qwen2.5-VL instances can report the decoder's type


def refuse_remote_internvl(model_type: str | None, name: str) -> None:
    if model_type == "internvl_chat":
        raise ValueError(
            f"{name} is a remote-code InternVL checkpoint; load its native twin instead, "
            f"{name.rstrip('/').removesuffix('-Instruct')}-HF (for InternVL3 the suffix is -hf)"
        )
