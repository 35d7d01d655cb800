"""Questions about a kept table. A model is loaded only for what its columns lack."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from ..generation.decoding.replies import Reply
from ..inputs.answers.cells import Cell
from ..inputs.answers.result import Result, build_result
from ..inputs.files.listing import Listing, list_with_unreadable
from ..inputs.files.names import ImageSource, is_url, part_of, source_name, split_source
from ..inputs.questions.asked import TextQuestion
from ..inputs.questions.choices import letters_for
from ..measuring.planning.columns import measure_for
from ..measuring.plans.checks import Check
from ..measuring.plans.columns import Column, parse_columns
from ..measuring.plans.plan import Plan, Planned
from ..measuring.query.files import checked_statement
from ..measuring.running.answer import MeasuredAnswer, Task
from ..measuring.running.evidence import key_of
from ..measuring.running.from_table import TablePages, check_for, evidence_for
from ..measuring.running.table_rows import table_rows
from ..measuring.tables.kept import KeptTable
from ..measuring.tables.spreadsheet import heading_key
from ..methods.measured.layout import Layout
from ..methods.measured.tasks import task_for
from ..methods.measured.workspace import Workspace

_MOST_BLOCKS = 20


def table_among(sources: object) -> Path | None:
    """Returns the source that is a saved table, if there is one."""
    given = sources if isinstance(sources, list | tuple) else [sources]
    tables = [name for name in map(source_name, given) if name and name.lower().endswith((".csv", ".tsv"))]
    if tables and given[1:]:
        raise ValueError(f"the table {tables[0]} must be the only source: add files to it with `table --update`")
    return Path(tables[0]).expanduser() if tables else None


class TableSource:
    """Answers from a table's cells. `workspace` loads the model, and sets it to work on some files."""

    def __init__(self, path: Path, workspace: Callable[[Sequence[ImageSource]], Workspace], progress: bool) -> None:
        kept, self._workspace, self._progress = KeptTable(path), workspace, progress
        self._table, self._per = kept.table(), kept.record.per
        if not self._table.rows:
            raise ValueError(f"{path} has no rows")
        self._names = [row["source"] or "" for row in self._table.rows]
        self.listing = Listing(self._names, self._table.notes)

    def plan(self, columns: str | Iterable[str | Column], sql: str) -> Plan:
        """The query sees the table's columns, and any others that are given."""
        checks = {heading_key(one.name): check_for(one) for one in self._table.columns}
        more = [one for one in (parse_columns(columns) if columns else ()) if heading_key(one.name) not in checks]
        given = [*checks.values(), *(measure_for(one, TextQuestion(()), None) for one in more)]
        statement, suffixes = checked_statement(sql, given), ("", "_confidence", "_unit", "_probability", "_expected")
        used = [one for one in given if any(statement.reads(f"{one.heading}{end}".lower()) for end in suffixes)]
        return Plan("query", columns=tuple(used), sql=sql, per="page")

    def ask(
        self, question: str, plan: Plan | None = None, choices: Sequence[str] | None = None, several: bool = False
    ) -> Result:
        lettered = dict(zip(letters_for(choices, several), choices or (), strict=True))
        sources = [name or None for name in self._names]
        asked = TextQuestion(range(1, len(sources) + 1), lettered, question, (), sources, several)
        outcome = self._outcome(asked, plan)
        layout = Layout(outcome, list(outcome.taken), _MOST_BLOCKS)
        reply = Reply([], layout.text, outcome.answer, self.listing.notes).after(outcome.notes, **outcome.found)
        return build_result(reply, asked)

    def _outcome(self, asked: TextQuestion, plan: Plan | None) -> MeasuredAnswer:
        pages, per_item = TablePages(self._table), self._per == "item" and plan is None
        evidence = evidence_for(self._table, task := self._by_rules(asked, plan, pages), pages, per_item)
        if plan is None and (evidence is None or evidence.lacking):
            work = self._workspace([])
            work.find_out(self._progress)
            if work.config.capable:
                known = ", ".join(f"{one.name} ({one.kind})" for one in self._table.columns)
                hint = f"{asked.question}\n(Use a query, and these columns if you can: {known})"
                task = task_for(asked._replace(question=hint), None, pages, work.engine, work.config)
                evidence = evidence_for(self._table, task, pages, per_item)
        if evidence is None:
            cause = "no plan fits the table: say what you mean with `hf-pulse query TABLE --sql`"
            return MeasuredAnswer(task.asked, task.planned).refused(cause)
        evidence.cells |= zip(map(key_of, evidence.lacking), self._measured(evidence.lacking), strict=True)
        outcome = evidence.answer()
        notes = [f"the table has no column for {one.heading!r}, so the files were read" for one in evidence.lacking]
        return replace(outcome, finding=outcome.finding and outcome.finding.noting(*notes))

    def _by_rules(self, asked: TextQuestion, plan: Plan | None, pages: TablePages) -> Task:
        """The rules know no table's own words. They plan "per project" as "per shop", and "on office" if quoted."""
        task = task_for(asked, plan, pages)
        texts = [one for one in self._table.columns if one.kind in ("text", "choice")]
        for column in texts if task.planned.plan is None else ():
            values = "|".join(re.escape(one) for one in {row[column.name] for row in self._table.rows} if one)
            quoted = re.sub(rf"(?i)(?<= )(?:{values or '$^'})\b", r'"\g<0>"', asked.question)
            question = re.sub(rf"(?i)\b{re.escape(column.name)}\b", "shop", quoted)
            found = task_for(asked._replace(question=question), None, pages)
            if (plan := found.planned.plan) and (question == quoted or plan.group_by):
                plan = plan if question == quoted else replace(plan, group_by=check_for(column))
                return Task(task.asked, Planned(plan), found.options)
        return task

    def _measured(self, checks: Sequence[Check]) -> list[list[Cell]]:
        """Returns each check's cell in every row. A row that names a page stands for the bill that begins there."""
        found: dict[str, list[Cell]] = {}
        columns = {f"{at} {check.heading}": check for at, check in enumerate(checks)}
        for per in ("file", "page") if checks else ():
            names = [name for name in self._names if name not in found and _exists(name)]
            if per == "file":
                names = [split_source(one)[0] for one in names if self._per in ("file", "item") or not part_of(one)]
            if not names:
                continue
            work = self._workspace(listing := list_with_unreadable(names))
            work.find_out(self._progress)
            sources = list(map(str, listing))
            asked = TextQuestion(range(1, len(sources) + 1), sources=sources)
            lengths = Counter(split_source(name)[0] for name in sources)
            for unit, cells in table_rows(asked, columns, per, work.engine, work.pages, work.config, self._progress):
                file = split_source(first := sources[unit[0] - 1])[0]
                found.setdefault(file, cells)
                if per == "page" or len(unit) < lengths[file]:
                    found[first] = cells
            if work.cache:
                work.cache.flush()
        gone = [Cell(0, "", None, note="its file is gone")] * len(checks)
        return [[found.get(name, gone)[at] for name in self._names] for at in range(len(checks))]


def _exists(name: str) -> bool:
    return is_url(name) or os.path.isfile(split_source(name)[0])
