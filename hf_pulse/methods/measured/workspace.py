"""One listing of images with the engine that looks at them: where questions are planned and tables are read."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol
from weakref import WeakKeyDictionary

from ...generation.focus.config import PulseFocusConfig
from ...inputs.answers.cells import Cell
from ...inputs.files.names import ImageSource, source_name
from ...inputs.questions.asked import TextQuestion
from ...measuring.capable.probe import is_capable
from ...measuring.engines.protocol import Engine, Index
from ...measuring.planning.columns import measure_for
from ...measuring.plans.checks import Condition
from ...measuring.plans.columns import Column
from ...measuring.plans.plan import Plan
from ...measuring.reading.measurement import Unit
from ...measuring.running.answer import MeasuredAnswer
from ...measuring.running.evidence import is_read
from ...measuring.running.pipeline import announce, measure
from ...measuring.running.table_rows import table_rows
from ...measuring.sources.pictures import Pictures
from ...measuring.sources.texts import Texts
from ...storage.cache import ImageCache
from .tasks import task_for

_NO_PROBABILITIES = "the server gives no probabilities, so there is no confidence and no match ranks above another"
_WAYS = {
    True: "Working as a capable model: it plans and reads, and code checks it.",
    False: "Working as a small model: rules plan for it, and it picks among the values on a page.",
}
_probed: "WeakKeyDictionary[object, bool]" = WeakKeyDictionary()


class Source(Protocol):
    """An engine's own side of the images."""

    @property
    def sources(self) -> Mapping[int, ImageSource]: ...
    @property
    def pictures(self) -> Pictures: ...
    def readable(self, numbers: Sequence[int]) -> list[int]: ...


@dataclass
class Workspace:
    """`engine` is `source` behind its cache. `device` is where the index is computed; None picks one.

    model: given where no cache outlives the call, so that the model is still probed only once.
    """

    engine: Engine
    source: Source
    cache: ImageCache | None
    config: PulseFocusConfig
    device: str | None = None
    model: object = None
    _is_announced = False

    @cached_property
    def pages(self) -> Texts:
        return Texts(self.source.sources, self.cache, self.source.pictures)

    @property
    def found(self) -> dict[str, Any]:
        """What a `Result` says of the pictures that were skipped, and of the tokens that a server has written."""
        written = getattr(self.source, "written_tokens", None)
        return self.source.pictures.found | ({} if written is None else {"tokens_written": written})

    def answers(
        self, questions: Sequence[TextQuestion], plan: Plan | None, progress: bool = False, exhaustive: bool = True
    ) -> list[MeasuredAnswer]:
        """`plan` is the caller's own, if any."""
        has_work = any(asked.numbers[1:] or any(asked.sources) for asked in questions)
        if _reads(plan) if plan else has_work:
            self.find_out(progress)
        tasks = [task_for(asked, plan, self.pages, self.engine, self.config) for asked in questions]
        index = None if exhaustive else _LateIndex(self, progress)
        outcomes = measure(tasks, self.engine, self.pages, self.config, index, progress)
        if self.engine.gives_probabilities:
            return outcomes
        return [replace(one, finding=one.finding and one.finding.noting(_NO_PROBABILITIES)) for one in outcomes]

    def measures(self, columns: Sequence[Column], progress: bool = False) -> dict[str, Condition]:
        """What is measured for each of a user's columns. Rules decide one only in place of a small model."""
        if any(column.kind != "count" for column in columns):
            self.find_out(progress)
        pages = None if self.config.detail == "low" or self.config.capable else self.pages
        return {column.name: measure_for(column, self._asked, pages) for column in columns}

    def rows(self, columns: Sequence[Column], per: str, progress: bool) -> Iterator[tuple[Unit, list[Cell]]]:
        measures = self.measures(columns, progress)
        return table_rows(self._asked, measures, per, self.engine, self.pages, self.config, progress)

    @property
    def _asked(self) -> TextQuestion:
        return TextQuestion(list(self.source.sources), sources=list(map(source_name, self.source.sources.values())))

    def find_out(self, progress: bool) -> None:
        """Settle `config.capable`, unless the user has."""
        if (capable := self.config.capable) is None:
            if self.model is None or (capable := _probed.get(self.model)) is None:
                capable = is_capable(self.engine)
            if self.model is not None:
                _probed[self.model] = capable
            self.config = self.config.replace(capable=capable)
        if progress and not self._is_announced:
            announce(_WAYS[capable])
            self._is_announced = True


def _reads(plan: Plan) -> bool:
    """Whether a capable model would do anything in the plan otherwise than a small one."""
    return plan.operator == "summary" or any(is_read(check) or check.with_text for check in plan.all_checks)


class _LateIndex:
    """The index, imported only when something is ranked, since its encoder needs torch."""

    def __init__(self, workspace: Workspace, progress: bool) -> None:
        self._workspace, self._progress = workspace, progress
        self._index: Index | None = None

    @property
    def failure(self) -> str:
        return self._index.failure if self._index else ""

    def __call__(self, phrases: Sequence[str], numbers: Sequence[int]) -> Mapping[int, Sequence[float]]:
        from ...measuring.engines.indexing import index_for

        work = self._workspace
        sources, seen = work.source.sources, work.source.pictures
        self._index = self._index or index_for(sources, work.cache, seen, work.device, self._progress)
        return self._index(phrases, numbers) if self._index else {}
