"""A served model's own reply, with all of a question's images in one request."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from ...generation.decoding.replies import UNREAD, Reply
from ...inputs.answers.extraction import extract_answer
from ...inputs.files.images import ImageError, read_ahead
from ...inputs.questions.chat import Chat, image_part, images_in, replace_images, text_part, user_chat
from ...inputs.questions.choices import by_position
from ...inputs.questions.question import Question
from ...measuring.engines.served.completions import Completion, answer_schema
from ...measuring.engines.served.messages import GLANCE, data_url
from ...measuring.engines.served.server import REPLIES, Server
from ...settings import refuse_unknown
from ...storage.cache import ImageCache

_SAMPLING = ("temperature", "top_p", "top_k", "min_p")
_ALWAYS = ("seed", "presence_penalty", "frequency_penalty")
_MOST_IMAGES, _ANSWER_BUDGET = 256, 64


def sampling_for(options: Mapping[str, Any]) -> tuple[int | None, dict[str, Any]]:
    """From keywords for `generate`: any budget, and the fields of a request."""
    refuse_unknown(options, ("max_new_tokens", "do_sample", *_SAMPLING, *_ALWAYS), "option for a server:")
    given = {name: value for name, value in options.items() if value is not None}
    if (budget := given.get("max_new_tokens")) is not None and budget < 1:
        raise ValueError(f"max_new_tokens must be at least 1, got {budget}")
    names = (*_ALWAYS, *_SAMPLING) if given.get("do_sample") else _ALWAYS
    start = {"temperature": 1.0} if given.get("do_sample") else {}
    return budget, start | {name: given[name] for name in names if name in given}


@dataclass(frozen=True)
class Replier:
    """budget: the caller's own, if any. wraps_up: whether a reply with no usable answer is asked for one."""

    server: Server
    cache: ImageCache
    budget: int | None
    sampling: Mapping[str, Any]
    wraps_up: bool

    def answer(self, question: Question, chat: Chat, budget: int) -> Reply:
        asked, reply = question.asked(), self._complete(chat := _with_pixels(chat), self.budget or budget)
        choices, notes = by_position(asked.choices), []
        answer = extract_answer(reply.text, choices, asked.several)
        if self.wraps_up and not (answer and (not choices or set(answer) <= set(asked.choices))):
            chat = [*chat, {"role": "assistant", "content": [text_part(reply.text)]}]
            chat += user_chat(text_part(f"Give {question.wanted} only."))
            letters = {"enum": list(asked.choices)} if choices and not asked.several else {}
            value = self._complete(chat, _ANSWER_BUDGET, answer_schema(type="string", **letters)).value()
            answer = value and extract_answer(f"<answer>{value.text}</answer>", choices, asked.several)
            notes.append("the reply had no usable answer, so the model was asked for one")
        notes += [] if reply.ended else ["the reply was cut short"]
        return Reply([], reply.text, answer, notes if answer else [*notes, UNREAD], {"truncated": not reply.ended})

    def prose(self, chat: Chat, budget: int) -> Reply:
        """Its whole text is the answer."""
        text, ended, *_ = self._complete(_with_pixels(chat), self.budget or budget)
        notes = [*([] if text else [UNREAD]), *([] if ended else ["the reply was cut short"])]
        return Reply([], text, text or None, notes, {"truncated": not ended})

    def _complete(self, chat: Chat, budget: int, schema: dict[str, Any] | None = None) -> Completion:
        def complete() -> Completion:
            return self.server.complete(chat, budget, schema, sampling=self.sampling)._replace(tokens=())

        if self.sampling.get("temperature"):
            return complete()
        name = chat, budget, schema, self.sampling
        return Completion(*self.server.recall(self.cache).remember(REPLIES, name, complete))


def _with_pixels(chat: Chat) -> Chat:
    if len(sources := images_in(chat)) > _MOST_IMAGES:
        raise ValueError(
            f"{len(sources):,} images is over the limit of {_MOST_IMAGES} in one request: pulse_measured takes any "
            "number of images, for a question that each image can answer apart"
        )
    parts = []
    with closing(read_ahead(sources, GLANCE)) as images:
        for image in images:
            if isinstance(image, ImageError):
                raise image
            parts.append(image_part(data_url(image)))
    return replace_images(chat, lambda number, _: [parts[number - 1]])
