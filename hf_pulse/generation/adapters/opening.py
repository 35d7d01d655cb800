"""A session for a caller's own `generate` inputs, whose questions have to be read from their tokens."""

import pkgutil
from collections.abc import Sequence
from typing import Any

import torch

from ...inputs.questions.asked import TextQuestion
from ...inputs.questions.choices import letters_for
from ...models.backend import Backend
from ...models.conversation import stated_frames, turns_of
from ...models.prompting.prompts import Inputs
from ...models.spans import Spans
from ..attention.caller import Digests, generate_arguments, holds_images
from ..focus.config import PulseFocusConfig
from ..focus.prompt import without_instruction
from ..focus.session import Session, require_attention, runnable_config

Choices = Sequence[str] | Sequence[Sequence[str] | None] | None
Plans = object  # a `Plan` or its fields, or one of those for each row. Only measured focus reads them.
# Measured focus builds on this package, and is loaded only for a config that asks for it.
_MEASURED = "hf_pulse.methods.measured.session:MeasuredSession"


def open_session(
    backend: Backend,
    inputs: Inputs,
    config: PulseFocusConfig | None,
    choices: Choices,
    spans: Spans | None,
    plan: Plans,
    several: bool,
) -> Session:
    config = PulseFocusConfig() if config is None else config
    if not isinstance(config, PulseFocusConfig):
        raise TypeError(f"config must be a PulseFocusConfig, got {type(config).__name__}")
    if plan is not None and not config.measures:
        raise ValueError("a plan needs PulseFocusConfig.measured()")
    count = len(backend.require_prompt(inputs))
    require_attention(backend, config := runnable_config(backend, config))
    images = backend.image_map(inputs, spans)
    rows = [
        _asked(backend, inputs, config, row, images[row], options, several)
        for row, options in enumerate(_choices_by_row(choices, count))
    ]
    if config.measures:
        return pkgutil.resolve_name(_MEASURED)(backend, inputs, config, images, rows, plan)
    return Session(backend, inputs, config, images, rows)


def require_own_images(session: Session, digests: Digests) -> None:
    """A session reads the inputs that it was opened with, which may have been edited since."""
    model = session.backend.model
    if not all(holds_images(model, inputs, digests) for inputs in (generate_arguments(model), session.inputs)):
        raise ValueError(
            "the images in the inputs differ from those that this object was made with: make a new one for new images"
        )


def _asked(
    backend: Backend,
    inputs: Inputs,
    config: PulseFocusConfig,
    row: int,
    owners: torch.Tensor,
    options: Sequence[str] | None,
    several: bool,
) -> TextQuestion:
    count, known, ids = int(owners.max()), getattr(inputs, "image_sources", None), inputs["input_ids"].cpu()
    count = len(known[row]) if known and backend.ungateable else count  # no token need stand for an image there
    real = inputs.get("attention_mask", torch.ones_like(ids))[row].bool().cpu()
    tokens, numbers = ids[row, real].tolist(), owners[real].tolist()
    sources = known[row] if known and len(known[row]) == count else stated_frames(backend.prompts, tokens, numbers)
    choices = dict(zip(letters_for(options, several), map(str, options or ()), strict=True))
    asked = TextQuestion(range(1, count + 1), choices, sources=sources, several=several)
    if not (config.recall or config.measures):
        return asked
    earlier, question = turns_of(backend, tokens, numbers)
    return asked._replace(question=without_instruction(question), earlier=earlier)


def _choices_by_row(choices: Any, rows: int) -> list[Any]:
    if choices is None or all(isinstance(choice, str | int | float) for choice in choices):
        return [choices] * rows
    if len(choices) != rows:
        raise ValueError(
            f"choices must be one list of texts, or one for each of the {rows} rows; got {len(choices)} lists"
        )
    return list(choices)
