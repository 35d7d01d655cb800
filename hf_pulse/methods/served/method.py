"""Questions for a served model, all at once."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from ...baselines.instructions import briefly, step_by_step
from ...generation.decoding.replies import Reply
from ...generation.jobs.configured import Configured
from ...inputs.answers.result import Result, build_result
from ...inputs.files.images import ImageError
from ...inputs.questions.question import Question
from ...measuring.engines.served.engine import ServedEngine
from ...measuring.engines.served.server import Server
from ...measuring.planning.by_model import reader_with
from ...measuring.plans.plan import Plan
from ...measuring.query.outcome import MeasuredAnswer
from ...measuring.query.pipeline import measure
from ...measuring.sources.texts import Texts
from ...storage.cache import ImageCache
from ..measured.tasks import task_for
from .late_index import LateIndex
from .replies import Replier, sampling_for
from .transcript import transcript

SERVED_METHODS = ("pulse_measured", "direct", "cot")
NO_PROBABILITIES = "the server gives no probabilities, so there is no confidence and no match ranks above another"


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


@dataclass(frozen=True)
class ServedJob:
    """The fields are those of `Job`. budgets: the tokens for a brief reply, and for one that reasons."""

    server: Server
    cache: ImageCache
    method: Configured
    options: Mapping[str, Any] = field(default_factory=dict)
    plan: Plan | None = None
    progress: bool = False
    exhaustive: bool = False
    budgets: tuple[int, int] = (64, 1024)
    wraps_up: bool = True

    def run(self, questions: Sequence[Question]) -> list[Result]:
        require_served(self.method)
        if self.plan is not None and self.method.name != "pulse_measured":
            raise ValueError(f"a plan needs the method pulse_measured; the method is {self.method.name!r}")
        replier = Replier(self.server, self.cache, *sampling_for(self.options), self.wraps_up)
        try:
            if self.method.name == "pulse_measured":
                replies = self._measured(questions, replier)
            else:
                replies = self.server.each(lambda question: self._stock(question, replier), questions)
        finally:
            self.cache.flush()
        pairs = zip(questions, replies, strict=True)
        return [build_result(reply.after(question.notes), question.asked()) for question, reply in pairs]

    @property
    def _config(self) -> Any:
        return self.method.config

    def _stock(self, question: Question, replier: Replier) -> Reply:
        if self.method.name == "cot":
            return replier.answer(question, question.chat(step_by_step(question)), self.budgets[1])
        chat = question.written_chat() if question.written else question.chat(briefly(question))
        return replier.answer(question, chat, self.budgets[0])

    def _measured(self, questions: Sequence[Question], replier: Replier) -> list[Reply]:
        """Questions about one listing share a pass over it, and different listings go side by side."""
        groups: dict[tuple[int, str], list[Question]] = {}
        for question in questions:
            groups.setdefault((id(question.images), question.system), []).append(question)
        with ThreadPoolExecutor(self.server.concurrency) as pool:
            # In the caller's own thread, an interrupt stops a long pass at once.
            done = (pool.map if len(groups) > 1 else map)(self._of_listing, groups.values(), [replier] * len(groups))
            replies = dict(zip(groups, map(iter, done), strict=True))
        return [next(replies[id(question.images), question.system]) for question in questions]

    def _of_listing(self, questions: Sequence[Question], replier: Replier) -> list[Reply]:
        engine = ServedEngine(self.server, questions[0].images, self.cache, questions[0].system)
        pages = Texts(engine.sources, self.cache, engine.pictures)
        reader = reader_with(self.server.write, self._config.planner)
        tasks = [task_for(question.asked(), reader, self.plan, pages) for question in questions]
        index = None if self.exhaustive else LateIndex(engine, self.cache, self.progress)
        outcomes = measure(tasks, engine, pages, self._config, index, self.progress)
        pairs = zip(questions, outcomes, strict=True)
        return self.server.each(lambda pair: self._told(pair[0], pair[1], engine, replier), pairs)

    def _told(self, question: Question, outcome: MeasuredAnswer, engine: ServedEngine, replier: Replier) -> Reply:
        if outcome.is_computed:
            reply = Reply([], transcript(outcome, self._config.max_cycles), outcome.answer)
        else:
            reply = self._by_the_model(question, outcome, engine, replier)
        notes = [] if outcome.finding is None or engine.gives_probabilities else [NO_PROBABILITIES]
        return reply.after([*outcome.notes, *notes], **outcome.found).after(**engine.pictures.found)

    def _by_the_model(
        self, question: Question, outcome: MeasuredAnswer, engine: ServedEngine, replier: Replier
    ) -> Reply:
        """With the images that fit in view, or else all that can be read."""

        def answered(one: Question) -> Reply:
            return replier.prose(one.chat(), self.budgets[1]) if outcome.planned.prose else self._stock(one, replier)

        if outcome.finding is not None:
            return answered(question.with_files_numbered().narrowed(outcome.finding.images or ()))
        try:
            return answered(question)
        except ImageError:
            return answered(question.narrowed(engine.readable(list(question.images))))
