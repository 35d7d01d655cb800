"""Plans, run on an engine in one pass over the pictures."""

import sys
from collections import deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol

from tqdm.auto import tqdm

from ..engines.protocol import Engine, Index, Progress
from ..engines.texts import Pages
from ..questions.asked import Asked
from ..questions.cells import Cell
from ..questions.checks import Check, Clause, Condition, leaves
from ..questions.plan import Plan, Planned
from ..reading.measurement import Unit, unread
from ..reading.reader import Reader
from ..sources.images import ImageError
from .conditions import verdict_on
from .doubts import cell_of, with_doubts
from .evidence import Evidence
from .outcome import Outcome, Task
from .running import Run
from .search import Search, may_stop_early

_LONGEST_VALUE = 256
_ENOUGH_VOTES = 3  # dates that agree on whether the day comes first


class Options(Protocol):
    """What measuring reads of a `PulseFocusConfig`."""

    @property
    def threshold(self) -> float: ...
    @property
    def focus_budget(self) -> int | None: ...
    @property
    def detail(self) -> str: ...


def require_images(plan: Plan, numbers: Collection[int]) -> None:
    for number in (*plan.among, *([] if plan.reference is None else [plan.reference])):
        if number not in numbers:
            raise ValueError(f"the plan names image {number!r}, but the images are numbered 1 to {len(numbers)}")
    if not set(plan.among or numbers) - {plan.reference}:
        raise ValueError("the plan has no image to check")


def progress_bar(total: int | None, shown: bool) -> Any:
    """A search does not know its total."""
    return tqdm(total=total, desc="Checking", unit="image", disable=not shown or total in (0, 1), leave=False)


def measure(
    tasks: Sequence[Task],
    engine: Engine,
    pages: Pages,
    config: Options,
    index: Index | None = None,
    progress: bool = False,
) -> list[Outcome]:
    """The tasks are about the same pictures. They share one pass, so each picture is encoded once."""
    for task in tasks if progress else ():
        _announce(task.planned.line)
    runs = {
        at: _run(task, engine, pages, config, progress, index) for at, task in enumerate(tasks) if task.planned.plan
    }
    # Once one question has every picture encoded, another's checks cost little.
    ranks = all(may_stop_early(tasks[at]) for at, run in runs.items() if run.questions)
    searches = {at: Search(run, ranks and may_stop_early(tasks[at])) for at, run in runs.items()}
    seen = {number for at, run in runs.items() if run.questions for number in searches[at].always}
    read = {number for run in runs.values() if not run.questions and not run.is_whole for number in run.wanted} - seen
    questions = [question for run in runs.values() for question in run.questions]
    is_ranked = any(len(searches[at].always) < len(run.wanted) for at, run in runs.items())
    with progress_bar(None if is_ranked else len(seen) + len(read), progress) as bar:
        for chunk in _chunks(engine, sorted(seen), sorted(read), questions, bar.update):
            for at, run in runs.items():
                run.take([number for number in chunk if number in searches[at].always])
        for search in searches.values():
            search.descend(bar.update)
    outcomes = [_unplanned(task) for task in tasks]
    for at, run in runs.items():
        outcome = with_doubts(run, tasks[at])
        assert outcome.finding is not None
        outcomes[at] = replace(outcome, finding=searches[at].qualified(outcome.finding, pages.skipped))
    if runs and all(number in pages.skipped for run in runs.values() for number in run.wanted):
        raise ImageError(f"no image could be read; skipped {pages.skipped[min(pages.skipped)]}")
    return outcomes


def table_rows(
    asked: Asked,
    columns: Mapping[str, Condition],
    per: str,
    engine: Engine,
    pages: Pages,
    config: Options,
    progress: bool = False,
) -> Iterator[tuple[Unit, list[Cell]]]:
    """Each file's or page's cells, as soon as they are known. An unreadable one has empty cells that give the cause."""
    plan = Plan("table", columns=tuple(dict.fromkeys(leaves(columns.values()))), per=per)
    for name, column in columns.items() if progress else ():
        if isinstance(column, Clause):
            _announce(f"Plan for {name!r}: {' and '.join(map(str, column.checks))}")
    run = _run(Task(asked, Planned(plan)), engine, pages, config)
    waiting, numbers = deque(run.units.values()), list(run.wanted)

    def cell(name: str, unit: Unit) -> Cell:
        lost = [pages.skipped[number].partition(": ")[2] for number in unit if number in pages.skipped]
        column = columns[name]
        check = replace(column, name=name) if isinstance(column, Check) else Check(name)
        if len(lost) == len(unit):
            value = unread("")
        elif isinstance(column, Check):
            value = run.evidence.value(column, run.readable(unit))
        else:
            value = verdict_on(run.evidence, column, run.readable(unit))
        value = value._replace(note="; ".join(filter(None, [value.note, *lost[:1]])), page=value.page or unit[0])
        return cell_of(check, value, engine.gives_probabilities)

    def is_settled(unit: Unit) -> bool:
        """A later file may yet show whether 03/04 is in April."""
        dates = [column for column in plan.values if column.kind == "date" and run.readable(unit)]
        written = {column: run.evidence.value(column, run.readable(unit)).date for column in dates}
        return all(
            not one or not one.readings[1:] or run.evidence.votes(at) >= _ENOUGH_VOTES for at, one in written.items()
        )

    seen, read = (numbers, []) if run.questions else ([], numbers)
    with progress_bar(len(numbers), progress) as bar:
        for chunk in _chunks(engine, seen, read, run.questions, bar.update):
            run.take(chunk)
            while waiting and run.is_finished(waiting[0]) and is_settled(waiting[0]):
                yield waiting[0], [cell(name, waiting[0]) for name in columns]
                waiting.popleft()
    run.finish()
    yield from ((unit, [cell(name, unit) for name in columns]) for unit in waiting)


def _announce(line: str) -> None:
    print("".join(filter(str.isprintable, line)), file=sys.stderr, flush=True)


def _unplanned(task: Task) -> Outcome:
    outcome = Outcome(task.asked, task.planned)
    return outcome.refused(f"no plan fits: {task.planned.reason}") if task.planned.is_refused else outcome


def _run(
    task: Task, engine: Engine, pages: Pages, config: Options, progress: bool = False, index: Index | None = None
) -> Run:
    asked, plan = task.asked, task.planned.plan
    assert plan is not None
    require_images(plan, set(asked.numbers))
    sources = dict(zip(asked.numbers, asked.sources, strict=False))
    reader = Reader(engine, pages, config.focus_budget or _LONGEST_VALUE, config.detail, progress, index)
    return Run(plan, asked.numbers, task.options, Evidence(reader, config.threshold + plan.threshold, sources))


def _chunks(
    engine: Engine, seen: Sequence[int], read: Sequence[int], questions: Sequence[str], done: Progress
) -> Iterator[Sequence[int]]:
    """Pictures that are only read need not be encoded."""
    if seen:
        yield from engine.chunks(seen, questions, done)
    for start in range(0, len(read), engine.read_at_once):
        yield (chunk := read[start : start + engine.read_at_once])
        done(len(chunk))
