"""The rows of a table, each as soon as its file is read."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace

from ...inputs.answers.cells import Cell
from ...inputs.questions.asked import TextQuestion
from ..engines.protocol import Engine
from ..plans.checks import Check, Clause, Condition, leaves
from ..plans.plan import Plan, Planned
from ..reading.measurement import Measurement, Unit, unread
from ..sources.texts import Pages
from ..tables.item_rows import field_of, read_items
from .answer import Task
from .conditions import verdict_on
from .doubts import cell_of
from .pipeline import Options, announce, in_chunks, progress_bar, start_run, with_text_read


def table_rows(
    asked: TextQuestion,
    columns: Mapping[str, Condition],
    per: str,
    engine: Engine,
    pages: Pages,
    config: Options,
    progress: bool = False,
) -> Iterator[tuple[Unit, list[Cell]]]:
    """Yields the cells of each file, page or item as soon as they are known. Those of a bad file say why."""
    of_items = {
        name: named
        for name, column in columns.items()
        if per == "item" and isinstance(column, Check) and field_of(named := replace(column, name=name)) is not None
    }
    checks = tuple(dict.fromkeys(leaves(column for name, column in columns.items() if name not in of_items)))
    plan = Plan("table", columns=checks or (Check("file", "file"),), per="file" if per == "item" else per)
    for name, column in columns.items() if progress else ():
        if isinstance(column, Clause):
            announce(f"Plan for {name!r}: {' and '.join(map(str, column.checks))}")
    run = start_run(Task(asked, Planned(plan)), engine, pages, config)
    waiting, numbers = deque(run.units.values()), list(run.wanted)

    def cell(name: str, unit: Unit, item: Mapping[str, Measurement]) -> Cell:
        lost = [pages.skipped[number].partition(": ")[2] for number in unit if number in pages.skipped]
        column = columns[name]
        check = replace(column, name=name) if isinstance(column, Check) else Check(name)
        if len(lost) == len(unit):
            value = unread("")
        elif name in of_items:
            value = item[name]
        elif isinstance(column, Check):
            value = run.evidence.value(column, run.readable(unit))
        else:
            value = verdict_on(run.evidence, column, run.readable(unit))
        value = value._replace(note="; ".join(filter(None, [value.note, *lost[:1]])), page=value.page or unit[0])
        return cell_of(check, value, engine.gives_probabilities)

    def rows(units: Sequence[Unit]) -> Iterator[tuple[Unit, list[Cell]]]:
        bills = {unit: run.readable(unit) for unit in units if of_items and run.readable(unit)}
        found = read_items(run.evidence.reader, list(of_items.values()), list(bills.values()))
        items = dict(zip(bills, found, strict=True))
        for unit in units:
            for values in items.get(unit, [[]]):
                yield unit, [cell(name, unit, dict(zip(of_items, values, strict=False))) for name in columns]

    def is_settled(unit: Unit) -> bool:
        """A later file may yet show whether 03/04 is in April."""
        dates = [column for column in plan.values if column.kind == "date" and run.readable(unit)]
        return all(run.evidence.is_settled(column, run.readable(unit)) for column in dates)

    seen, read = (numbers, []) if run.questions else ([], numbers)
    bar = progress_bar(len(numbers), progress)
    chunks = with_text_read(in_chunks(engine, seen, read, run.questions, bar.update), engine, pages, config, [run])
    with bar, closing(chunks):
        for chunk in chunks:
            run.take(chunk)
            ready = []
            while waiting and run.is_finished(waiting[0]) and is_settled(waiting[0]):
                ready.append(waiting.popleft())
            yield from rows(ready)
    run.finish()
    yield from rows(list(waiting))
