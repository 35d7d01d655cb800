"""The prompt that asks for plan and focus blocks."""

import re
from collections.abc import Sequence
from typing import Any

from transformers import BatchFeature, ProcessorMixin

from ...inputs.answers.blocks import Block
from ...inputs.questions.chat import Chat, as_chats, images_in, is_batch, labelled, parts_in, replace_images, text_part
from ...models.prompting.prompts import Prompts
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
_TAUGHT = "Look at {names} in turn."
_FRAMES = "I1, I2 and so on, video frames included, in order"
PLACEHOLDER = "the answer"
_COPIES = {PLACEHOLDER, "the letter", "the letters", "what you found", "what you see in that image"}


def instruction(config: PulseFocusConfig, numbers: Sequence[int] | None, answer: str = PLACEHOLDER) -> str:
    """`numbers` is None for a chat with a video."""
    names = _FRAMES if numbers is None else ", ".join(f"I{number}" for number in numbers) or "there are none"
    template = _TAUGHT if config.taught else _SWEEP if config.sweep else _FORMAT
    return template.format(names=names, first=min(numbers or [1]), answer=answer)


def is_copied(answer: str | None, blocks: Sequence[Block]) -> bool:
    """Tells whether the answer is a placeholder, or a letter that was forced after nothing but placeholders."""
    said = [block.text for block in blocks if block.kind in ("focus", "summary") and block.text]
    forced = (
        bool(said)
        and bool(re.fullmatch("[A-Z]+", answer or ""))
        and all(text.lower().rstrip(".") in _COPIES for text in said)
    )
    return forced or (answer or "").lower().rstrip(".") in _COPIES


def repeats_instruction(blocks: Sequence[Block]) -> bool:
    """Tells whether any block holds a whole sentence of the instruction, such as "What you see in that image"."""
    instructed = _sentences(re.sub("<.*?>", ".", f"{_FORMAT}.{_SWEEP}")) - {"", "end", "next focus", "summary"}
    return any(_sentences(block.text) & instructed for block in blocks)


def _sentences(text: str) -> set[str]:
    return {sentence.strip().lower() for sentence in re.split(r"[.:\n]", text)}


def without_instruction(text: str) -> str:
    for template in (_SWEEP, _FORMAT):
        text = text.rpartition("\n" + template.partition("{")[0])[0] or text
    return re.sub("\n" + _TAUGHT.format(names=r"I\d+(?:, I\d+)*") + "$", "", text.strip())


def prepare_messages(messages: Chat | Sequence[Chat], config: PulseFocusConfig | None = None) -> list[Any]:
    """Returns a copy of a chat, or of a list of chats, with the images labelled and the format instruction added."""
    chats = list(map(_with_labels, as_chats(messages)))
    for chat in chats:
        if chat[-1]["role"] != "user":
            raise ValueError(f"a chat must end with a user turn, not one by {chat[-1]['role']!r}")
        numbers = None if parts_in(chat, "video") else range(1, len(images_in(chat)) + 1)
        if config is None or not config.measures:  # a measured reply's format is written for the model
            chat[-1]["content"].append(text_part("\n" + instruction(config or PulseFocusConfig(), numbers)))
    return chats if is_batch(messages) else chats[0]


def _with_labels(chat: Chat) -> Chat:
    """How many numbers a video takes is up to the processor, so an image after one gets no label."""
    kinds = [part["type"] for part in parts_in(chat, "image", "video")]
    known = kinds.index("video") if "video" in kinds else len(kinds)
    return replace_images(chat, lambda number, part: labelled(number, part) if number <= known else [part])


def prepare_inputs(
    processor: ProcessorMixin,
    messages: Chat | Sequence[Chat],
    config: PulseFocusConfig | None = None,
    **template_kwargs: Any,
) -> BatchFeature:
    """Returns left-padded inputs for `generate`, from `prepare_messages`. Other keywords go to the chat template."""
    chats = as_chats(prepare_messages(messages, config))
    inputs = (prompts := Prompts(processor)).encode(chats, **template_kwargs)
    inputs.image_sources = list(map(prompts.sources, chats))  # a key would reach the model
    return inputs
