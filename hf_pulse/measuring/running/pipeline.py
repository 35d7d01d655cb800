"""Plans, run on an engine in one pass over the pictures."""

import sys
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import wait
from contextlib import closing
from dataclasses import replace
from itertools import zip_longest
from typing import Any, Protocol

from tqdm.auto import tqdm

from ...inputs.files.names import ImageError
from ...inputs.questions.asked import TextQuestion
from ..capable.reader import CapableReader
from ..engines.protocol import Engine, Index, Progress
from ..reading.reader import Reader
from ..sources.texts import Pages, Texts
from .answer import MeasuredAnswer, Task
from .doubts import with_doubts
from .evidence import Evidence
from .run import Run
from .search import Search, may_stop_early

_LONGEST_VALUE = 256


class Options(Protocol):
    """What measuring reads of a `PulseFocusConfig`."""

    @property
    def threshold(self) -> float: ...
    @property
    def focus_budget(self) -> int | None: ...
    @property
    def detail(self) -> str: ...
    @property
    def capable(self) -> bool | None: ...
    @property
    def page_budget(self) -> int: ...


def sources_of(asked: TextQuestion) -> dict[int, str | None]:
    return dict(zip_longest(asked.numbers, asked.sources[: len(asked.numbers)]))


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
) -> list[MeasuredAnswer]:
    """The tasks are about the same pictures. They share one pass, so each picture is encoded once."""
    for task in tasks if progress else ():
        announce(task.planned.line)
    runs = {
        at: start_run(task, engine, pages, config, progress, index)
        for at, task in enumerate(tasks)
        if task.planned.plan
    }
    # Once one question has every picture encoded, another's checks cost little.
    ranks = all(may_stop_early(run, tasks[at]) for at, run in runs.items() if run.questions)
    searches = {at: Search(run, ranks and may_stop_early(run, tasks[at])) for at, run in runs.items()}
    seen = {number for at, run in runs.items() if run.questions for number in searches[at].always}
    read = {number for run in runs.values() if not run.questions and not run.is_whole for number in run.wanted} - seen
    questions = [question for run in runs.values() for question in run.questions]
    is_ranked = any(len(searches[at].always) < len(run.wanted) for at, run in runs.items())
    thorough = [run for at, run in runs.items() if searches[at].always]
    bar = progress_bar(None if is_ranked else len(seen) + len(read), progress)
    chunks = in_chunks(engine, sorted(seen), sorted(read), questions, bar.update)
    with bar, closing(with_text_read(chunks, engine, pages, config, thorough)) as ready:
        for chunk in ready:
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


def announce(line: str) -> None:
    print("".join(filter(str.isprintable, line)), file=sys.stderr, flush=True)


def _unplanned(task: Task) -> MeasuredAnswer:
    outcome = MeasuredAnswer(task.asked, task.planned)
    return outcome.refused(f"no plan fits: {task.planned.reason}") if task.planned.is_refused else outcome


def start_run(
    task: Task, engine: Engine, pages: Pages, config: Options, progress: bool = False, index: Index | None = None
) -> Run:
    asked, plan = task.asked, task.planned.plan
    assert plan is not None
    settings = engine, pages, config.focus_budget or _LONGEST_VALUE, config.detail, progress, index
    reader = CapableReader(*settings, plan.all_checks, config.page_budget) if config.capable else Reader(*settings)
    run = Run(plan, task.options, Evidence(reader, config.threshold + plan.threshold, sources_of(asked)))
    if isinstance(reader, CapableReader):
        reader.units = {number: unit for unit in run.units.values() for number in unit}
    return run


def with_text_read(
    chunks: Iterator[Sequence[int]], engine: Engine, pages: Pages, config: Options, runs: Iterable[Run]
) -> Generator[Sequence[int], None, None]:
    """Yields the chunks, while several threads recognise the text that these runs are sure to need.

    That happens beside the model's work, unless both need the CPU. There they take turns, which is faster.
    """
    numbers = {number for run in runs if run.reads_text and config.detail != "low" for number in run.wanted}
    if not isinstance(pages, Texts):
        yield from chunks
    elif engine.is_on_cpu:
        for chunk in chunks:
            with pages.prefetching(number for number in chunk if number in numbers) as reading:
                wait(reading)
            yield chunk
    else:
        with pages.prefetching(sorted(numbers)):
            yield from chunks


def in_chunks(
    engine: Engine, seen: Sequence[int], read: Sequence[int], questions: Sequence[str], done: Progress
) -> Iterator[Sequence[int]]:
    """Pictures that are only read need not be encoded."""
    if seen:
        yield from engine.chunks(seen, questions, done)
    for start in range(0, len(read), engine.read_at_once):
        yield (chunk := read[start : start + engine.read_at_once])
        done(len(chunk))
