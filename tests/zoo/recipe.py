"""What sets one model type apart. Whatever a recipe leaves out comes from transformers' defaults, made small."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Recipe:
    # What the chat template writes for an image and for a video. Without `image` there is no template.
    image: str | None = None
    video: str | None = None
    images_first: bool = False
    # Special tokens by role: `{"image": ...}` sets the tokenizer's `image_token` and the config's `image_token_id`.
    tokens: dict = field(default_factory=dict)
    # Special tokens with no role, apart from those that the template writes.
    others: tuple = ()
    adds_bos: bool = False
    # Keywords for the config and for its parts. `parts` is keyed by the name of any sub-config, at any depth.
    # A value may be a function of the tokenizer.
    config: dict = field(default_factory=dict)
    text: dict = field(default_factory=dict)
    vision: dict = field(default_factory=dict)
    parts: dict = field(default_factory=dict)
    # Keywords for the image processor, the video processor (on top of `pixels`) and the processor.
    pixels: dict = field(default_factory=dict)
    frames: dict = field(default_factory=dict)
    processor: dict = field(default_factory=dict)
    # The model type whose processor classes it uses, and class names by processor argument, where Auto has none.
    like: str | None = None
    classes: dict = field(default_factory=dict)
    # The function in `tiny` that makes its config and processor.
    tiny: str | None = None
    # Changes the model and the processor in place, where no keyword can.
    mend: Callable | None = None

    def but(self, **changes):
        """A variant. Dictionaries are merged."""
        merged = {name: getattr(self, name) | new for name, new in changes.items() if isinstance(new, dict)}
        return replace(self, **changes | merged)


def id_of(token):
    return lambda tok: tok.convert_tokens_to_ids(token)


def square(side):
    return {"height": side, "width": side}


def mrope(*sections, **others):
    return {"rope_parameters": {"rope_type": "default", "rope_theta": 1e4, "mrope_section": list(sections), **others}}
