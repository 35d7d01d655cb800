"""The prompt that asks for plan and focus blocks."""

import re
from collections.abc import Sequence
from typing import Any

from transformers import ProcessorMixin

from ...backend.prompts import Prompts
from ...questions.blocks import Block
from ...questions.chat import as_chats, images_in, is_batch, labelled, replace_images, text_part
from ...questions.images import source_name
from .config import PulseFocusConfig

_FORMAT = """Look at the images ({names}) one step at a time, and reply in exactly this form:
<plan>What to check next. Next focus: I{first}</plan>
<focus:I{first}>What you see in that image.</focus>
Repeat these two blocks as often as you need. To compare two images, name both, separated by a comma. Then finish:
<plan>Why that is enough. END</plan>
Summary: what you found.
<answer>{answer}</answer>"""
# A sweep leaves the model no plan to make, and a small model answers better after less to read.
_SWEEP = "Describe each image, then answer the question."
PLACEHOLDER = "the answer"
_COPIES = {PLACEHOLDER, "the letter", "the letters", "what you found", "what you see in that image"}


def instruction(config: PulseFocusConfig, numbers: Sequence[int], answer: str = PLACEHOLDER) -> str:
    names = ", ".join(f"I{number}" for number in numbers) or "there are none"
    return (_SWEEP if config.sweep else _FORMAT).format(names=names, first=min(numbers, default=1), answer=answer)


def is_copied(answer: str | None, blocks: Sequence[Block]) -> bool:
    """Whether the answer is a placeholder, or a letter that was forced after nothing but placeholders."""
    said = [block.text for block in blocks if block.kind in ("focus", "summary") and block.text]
    forced = (
        bool(said)
        and bool(re.fullmatch("[A-Z]+", answer or ""))
        and all(text.lower().rstrip(".") in _COPIES for text in said)
    )
    return forced or (answer or "").lower().rstrip(".") in _COPIES


def without_instruction(text: str) -> str:
    for template in (_SWEEP, _FORMAT):
        text = text.rpartition("\n" + template.partition("{")[0])[0] or text
    return text.strip()


def prepare_messages(messages: Sequence[Any], config: PulseFocusConfig | None = None) -> list[Any]:
    """A copy of a chat, or of a list of chats, with the images labelled and the format instruction added."""
    chats = [replace_images(chat, labelled) for chat in as_chats(messages)]
    for chat in chats:
        if chat[-1]["role"] != "user":
            raise ValueError(f"a chat must end with a user turn, not one by {chat[-1]['role']!r}")
        numbers = range(1, len(images_in(chat)) + 1)
        if config is None or not config.measures:  # a measured reply's format is written for the model
            chat[-1]["content"].append(text_part("\n" + instruction(config or PulseFocusConfig(), numbers)))
    return chats if is_batch(messages) else chats[0]


def prepare_inputs(
    processor: ProcessorMixin, messages: Sequence[Any], config: PulseFocusConfig | None = None, **template_kwargs: Any
) -> Any:
    """Left-padded inputs for `generate(**inputs)`, from `prepare_messages`. Other keywords go to the chat template."""
    chats = as_chats(prepare_messages(messages, config))
    inputs = Prompts(processor).encode(chats, **template_kwargs)
    inputs.image_sources = [list(map(source_name, images_in(chat))) for chat in chats]  # a key would reach the model
    return inputs
