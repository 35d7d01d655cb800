"""The methods that a server can run, which are those that need only its replies."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from ..baselines.instructions import briefly, step_by_step
from ..generation.decoding.replies import UNREAD, Reply
from ..generation.jobs.configured import Configured
from ..generation.jobs.request import Entry, Request
from ..inputs.answers.extraction import extract_answer
from ..inputs.answers.result import Result, build_result
from ..inputs.files.images import read_ahead
from ..inputs.files.names import ImageError, ImageSource
from ..inputs.questions.chat import MAX_IMAGES, Chat, image_part, images_in, replace_images, text_part, user_chat
from ..inputs.questions.choices import by_position
from ..inputs.questions.question import Question
from ..measuring.engines.served.completions import Completion, answer_schema
from ..measuring.engines.served.engine import ServedEngine
from ..measuring.engines.served.messages import GLANCE, data_url
from ..measuring.engines.served.server import Server
from ..measuring.running.answer import MeasuredAnswer
from ..settings import refuse_unknown
from ..storage.cache import ImageCache
from .measured.layout import Layout
from .measured.method import measured
from .measured.workspace import Workspace

SERVED_METHODS = ("pulse_measured", "direct", "cot")
_SAMPLING = ("temperature", "top_p", "top_k", "min_p")
_ALWAYS = ("seed", "presence_penalty", "frequency_penalty")
_ANSWER_BUDGET = 64


def require_served(method: Configured, trace: object = False) -> None:
    """Raises unless a server can do this."""
    config, local = method.config, "needs the model's attention or weights, which a server does not share"
    if method.name not in SERVED_METHODS:
        raise ValueError(f"the method {method.name!r} {local}; with a server, use {', '.join(SERVED_METHODS)}")
    if trace or isinstance(trace, Mapping):
        raise ValueError(f"a trace {local}")
    if not getattr(config, "measures", True):
        raise ValueError(f"a config that does not measure {local}")
    if getattr(config, "shared_prefill", False):
        raise ValueError(f"shared_prefill {local}")


@dataclass(frozen=True, kw_only=True)
class ServedJob(Request):
    """Questions for a served model, which is sent them all at once. It is the `Host` of measured focus too."""

    server: Server
    cache: ImageCache

    def run(self) -> list[Result]:
        require_served(self.method, self.trace)
        if self.streamer is not None:
            raise ValueError("a streamer needs the model's tokens, which a server does not share")
        refuse_unknown(self.options, ("max_new_tokens", "do_sample", *_SAMPLING, *_ALWAYS), "option for a server:")
        if (budget := self.options.get("max_new_tokens")) is not None and budget < 1:
            raise ValueError(f"max_new_tokens must be at least 1, got {budget}")
        try:
            return measured(self, self) if self.method.name == "pulse_measured" else self.reply(self.entries, False)
        finally:
            self.cache.flush()

    def workspace(self, images: Mapping[int, ImageSource], system: str = "") -> Workspace:
        engine = ServedEngine(self.server, images, self.cache, system)
        return Workspace(engine, engine, self.cache, self.config)

    def each(self, function: Callable[[Any], Any], items: Sequence[Any]) -> Iterable[Any]:
        with ThreadPoolExecutor(self.server.concurrency) as pool:
            # In the caller's own thread, an interrupt stops a long pass at once.
            return list((pool.map if items[1:] else map)(function, items))

    def written(self, entry: Entry, outcome: MeasuredAnswer) -> Result:
        layout = Layout(outcome, list(outcome.taken), self.config.max_cycles)
        return _result(
            entry, Reply([], layout.text, outcome.answer, layout.notes).after(outcome.notes, **outcome.found)
        )

    def reply(self, entries: Sequence[Entry], in_prose: bool) -> list[Result]:
        replies = self.server.each(lambda entry: self._reply(entry.question, in_prose), entries)
        return list(map(_result, entries, replies))

    def _reply(self, question: Question, in_prose: bool) -> Reply:
        """In prose, the whole text is the answer. Otherwise a reply with no usable answer is asked for one."""
        asked, reasons = question.asked(), self.method.name == "cot"
        if in_prose or reasons:
            chat, budget = question.chat(step_by_step(question) if reasons else ""), self.budgets.reasoning
        else:
            chat = question.written_chat() if question.written else question.chat(briefly(question))
            budget = self.budgets.brief
        reply = self._complete(chat := _with_pixels(chat), self.options.get("max_new_tokens") or budget)
        choices, notes, written = by_position(asked.choices), [], reply.written_tokens
        answer = reply.text if in_prose else extract_answer(reply.text, choices, asked.several)
        if reply.is_noise:
            answer, notes = None, [f"the server's reply was not usable: {reply.text!r:.80}"]
        elif self.wraps_up and not (answer and (not choices or set(answer) <= set(asked.choices))):
            chat = [*chat, {"role": "assistant", "content": [text_part(reply.text)]}]
            chat += user_chat(text_part(f"Give {question.wanted} only."))
            letters = {"enum": list(asked.choices)} if choices and not asked.several else {}
            second = self._complete(chat, _ANSWER_BUDGET, answer_schema(type="string", **letters))
            value, written = second.value(), written + second.written_tokens
            answer = value and extract_answer(f"<answer>{value.text}</answer>", choices, asked.several)
            notes.append("the reply had no usable answer, so the model was asked for one")
        notes += [] if reply.ended else ["the reply was cut short"]
        found = {"truncated": not reply.ended, "tokens_written": written}
        return Reply([], reply.text, answer or None, notes if answer else [*notes, UNREAD], found)

    def _complete(self, chat: Chat, budget: int, schema: dict[str, Any] | None = None) -> Completion:
        given = {name: value for name, value in self.options.items() if value is not None}
        sampling = {"temperature": 1.0} if given.get("do_sample") else {}
        sampling |= {name: given[name] for name in (*_ALWAYS, *(_SAMPLING if sampling else ())) if name in given}
        return self.server.reply(self.cache, chat, budget, schema, sampling)


def _result(entry: Entry, reply: Reply) -> Result:
    return build_result(reply.after(entry.notes, **entry.found), entry.original.asked())


def _with_pixels(chat: Chat) -> Chat:
    if len(sources := images_in(chat)) > MAX_IMAGES:
        raise ValueError(
            f"{len(sources):,} images is over the limit of {MAX_IMAGES} in one request: pulse_measured takes any "
            "number of images, for a question that each image can answer apart"
        )
    parts = []
    with closing(read_ahead(sources, GLANCE)) as images:
        for image in images:
            if isinstance(image, ImageError):
                raise image
            parts.append(image_part(data_url(image)))
    return replace_images(chat, lambda number, _: [parts[number - 1]])
