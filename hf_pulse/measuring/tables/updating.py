"""Adding files and columns to a kept table. What the user wrote stays as they wrote it, and no row is dropped."""

import contextlib
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache

from ...inputs.answers.cells import Cell
from ...inputs.files.listing import is_image_name
from ...inputs.files.names import is_url, part_of, split_source
from ..plans.columns import Column, parse_columns
from .kept import KeptRow, KeptTable
from .record import Entry, Record, digest_of, file_of, from_folder
from .spreadsheet import as_field, heading_key
from .table import Row, row_of

Read = Callable[[list[str], Sequence[Column], str], Iterable[tuple[str | None, Sequence[Cell]]]]
GONE = "the file is gone"
READ_AGAIN = "the file changed, and was read again"
CHANGED = "the file changed: delete its rows to have it read again"


class Update:
    """Changes `kept.sheet` in place. `counts` says how many rows were added, changed and so on."""

    def __init__(self, kept: KeptTable, asked: Sequence[Column], per: str | None) -> None:
        self._kept, self._digest, self.counts = kept, cache(digest_of), Counter[str]()
        sources = list(filter(is_image_name, kept.texts("source")))
        if not (kept.record.per or per) and (any(map(part_of, sources)) or len(set(sources)) < len(sources)):
            raise ValueError(f"{kept.path} has several rows for a file: say with --per what each row stands for")
        self._per = kept.record.per or per or "file"
        if per and per != self._per:
            raise ValueError(f"{kept.path} has a row for each {self._per}, so --per {per} needs another table")
        columns = {heading_key(column.name): column for column in kept.columns}
        for column in asked:
            old = columns.get(heading_key(column.name))
            if old and old in kept.record.columns and old.kind != column.kind and any(kept.texts(old.name)):
                raise ValueError(f"the column {old.name!r} of {kept.path} is of type {old.kind}, not {column.kind}")
            columns[heading_key(column.name)] = (
                replace(column, name=old.name, question=column.question or old.question) if old else column
            )
        self._columns = parse_columns(columns.values())

    def run(self, sources: Sequence[str], read: Read) -> Record:
        """`sources` has one name for each picture. `read` is called only for those that have something to add."""
        kept, listed = self._kept, defaultdict[tuple[str, str], list[str]](list)
        for source in sources:
            listed[self._key(file_of(source), source)].append(source)
        rows = self._by_file({file: split_source(its[0])[0] for (file, _), its in listed.items()})
        self._add_columns()
        wanted: dict[tuple[Column, ...], list[str]] = defaultdict(list)
        for key, its in listed.items():
            if columns := self._missing(key[0], rows.get(key, [])):
                wanted[columns] += its
        for columns, its in wanted.items():
            fresh = defaultdict[tuple[str, str], list[Row]](list)
            others = [Cell(0, column.name, None) for column in self._columns if column not in columns]
            for name, cells in read(its, columns, self._per):
                row = row_of(self._columns, name, [*cells, *others])  # so that its notes name their columns
                fresh[self._key(file_of(name or ""), name or "")].append(row)
            for key, new in fresh.items():
                self._merge(key[0], rows.get(key, []), new, columns)
        for (file, _), old in rows.items():
            for one in old:
                self._mark(file, one)
        return Record(list(self._columns), self._per, [row.entry for row in kept.rows if row.entry])

    def _key(self, file: str, source: str) -> tuple[str, str]:
        return file, part_of(source) if self._per == "page" else ""

    def _by_file(self, listed: dict[str, str]) -> dict[tuple[str, str], list[KeptRow]]:
        """Returns the rows that came from files. One that was moved or renamed is known by its content."""
        kept = self._kept
        files: dict[KeptRow, str] = {}
        for row in kept.rows:
            source = kept.text(row, "source")
            file = kept.file(row)
            if row.entry or os.path.isfile(file) or (source and is_image_name(source)) or is_url(source):
                files[row] = file
        unknown = {self._digest(file): file for file in listed.keys() - set(files.values())}
        found = defaultdict[tuple[str, str], list[KeptRow]](list)
        for row, file in files.items():
            source = kept.text(row, "source")
            row.entry = row.entry and replace(row.entry, row=dict(row.entry.row))  # the user may have copied the row
            if row.entry and row.entry.digest and not os.path.isfile(file) and row.entry.digest in unknown:
                file = unknown[row.entry.digest]
                source = row.entry.row["source"] = listed[file] + part_of(source)
                self._set(row, "source", source)
            if row.entry is None:
                row.entry = Entry({"source": source}, len(found[self._key(file, source)]), "", self._digest(file), True)
                for column in kept.columns:
                    with contextlib.suppress(ValueError):  # then it is the user's
                        row.entry.row |= kept.typed(KeptRow(row.cells), [column])
            row.entry.path = from_folder(file, kept.path)
            found[self._key(file, source)].append(row)
        return found

    def _add_columns(self) -> None:
        """A column that the user deleted comes back only if it is asked for."""
        kept = self._kept
        new = [column for column in self._columns if not any(old.name == column.name for old in kept.columns)]
        for heading in ("note", *(field for column in new for field in column.fields)):
            if not kept.has(heading):
                kept.insert_heading(heading)
                for entry in (row.entry for row in kept.rows if row.entry and heading != "note"):
                    entry.row.pop(heading, None)

    def _missing(self, file: str, rows: Sequence[KeptRow]) -> tuple[Column, ...]:
        """A file with several rows is read with all columns, so that it comes apart into the same rows."""
        entries = [row.entry for row in rows if row.entry]
        lacking = tuple(one for one in self._columns if any(one.name not in entry.row for entry in entries))
        is_changed = any(self._is_changed(file, entry) for entry in entries)
        return self._columns if self._is_empty(rows) or is_changed or (lacking and rows[1:]) else lacking

    def _is_empty(self, rows: Sequence[KeptRow]) -> bool:
        """Tells whether a file is new, or nothing could be read from it, nor was typed in."""
        return not any(
            self._kept.text(row, one.name) or (row.entry and row.entry.row.get(one.name) is not None)
            for row in rows
            for one in self._columns
        )

    def _is_changed(self, file: str, entry: Entry) -> bool:
        return self._digest(file) not in ("", entry.digest)

    def _merge(self, file: str, old: Sequence[KeptRow], new: Sequence[Row], columns: Sequence[Column]) -> None:
        """Puts what was read from a file into its rows, where it is known which row is which."""
        kept, is_empty, old = self._kept, self._is_empty(old), list(old)
        for place in range(len(old), len(new) if is_empty else 0):
            entry = Entry({"source": new[place]["source"]}, place, from_folder(file, kept.path), self._digest(file))
            old.append(row := KeptRow([""] * len(kept.sheet.header), entry))
            self._set(row, "source", new[place]["source"])
            kept.rows.append(row)
            kept.sheet.rows.append(row.cells)
            self.counts["added"] += 1
        for row in old:
            if row.entry and (entry := row.entry).place < len(new):
                values = new[entry.place]
                amounts = [one.name for one in columns if one.kind == "number" and entry.row.get(one.name) is not None]
                agrees = entry.is_adopted or all(values[name] == entry.row[name] for name in amounts)
                if is_empty or len(old) == len(new) == 1 or (agrees and not self._is_changed(file, entry)):
                    self._fill(file, row, values, columns, is_empty)

    def _fill(self, file: str, row: KeptRow, values: Row, columns: Sequence[Column], is_empty: bool) -> None:
        """Fills the row's empty cells. If its file has changed, it replaces all but the user's cells."""
        kept, entry = self._kept, row.entry
        assert entry is not None
        is_changed = self._is_changed(file, entry)
        has_failed = bool(values["note"]) and all(values[one.name] is None for one in columns)
        is_afresh = is_empty or (is_changed and not entry.is_adopted and not has_failed)
        open_columns = (one for one in columns if is_afresh or not kept.text(row, one.name))
        filled = [one for one in open_columns if not kept.is_corrected(row, one)]
        fields = {field: values[field] for one in filled for field in one.fields}
        for field, value in fields.items():
            self._set(row, field, value)
        if not has_failed:  # otherwise the next update tries again
            entry.row = dict.fromkeys(field for one in columns for field in one.fields) | entry.row | fields
        outdated, added = (self._notes_about(one, columns if is_afresh else filled) for one in (entry.row, values))
        self._note(row, [*added, READ_AGAIN * (is_changed and is_afresh)], outdated)
        entry.row["note"] = "; ".join([*(one for one in _parts(entry.row.get("note")) if one not in outdated), *added])
        if is_afresh:
            entry.digest = self._digest(file)
            self.counts["changed"] += is_changed

    def _mark(self, file: str, row: KeptRow) -> None:
        """A corrected cell gets confidence 1, and loses the note that was about it."""
        assert row.entry is not None
        corrected = [column for column in self._columns if self._kept.is_corrected(row, column)]
        for column in corrected:
            self._set(row, column.fields[1], 1 if self._kept.text(row, column.name) else None)
        settled = self._notes_about(row.entry.row, corrected)
        is_gone, is_changed = not is_url(file) and not os.path.exists(file), self._is_changed(file, row.entry)
        self._note(row, [GONE * is_gone, CHANGED * is_changed], [*settled, GONE])
        row.entry.digest = self._digest(file) or row.entry.digest
        self.counts.update(gone=is_gone, changed=is_changed, corrected=bool(corrected))

    def _notes_about(self, row: Row, columns: Sequence[Column]) -> list[str]:
        """Returns the parts of a row's note that are about these columns only."""
        names, notes = {column.name for column in columns}, _parts(row.get("note"))
        is_all = len(names) == len(self._columns)
        return [note for note in notes if is_all or names.issuperset(note.partition(": ")[0].split(", "))]

    def _note(self, row: KeptRow, added: Sequence[str], dropped: Sequence[str]) -> None:
        """The user's own words in the note stay."""
        before = _parts(self._kept.text(row, "note"))
        parts = list(dict.fromkeys(filter(None, [*(part for part in before if part not in dropped), *added])))
        if parts != before:
            self._set(row, "note", "; ".join(parts))

    def _set(self, row: KeptRow, heading: str, value: object) -> None:
        if (at := self._kept.places.get(heading_key(heading))) is not None:
            text = as_field(value)
            row.cells[at] = text.replace(".", ",") if isinstance(value, float) and self._kept.mark == "," else text


def _parts(note: str | None) -> list[str]:
    return note.split("; ") if note else []
