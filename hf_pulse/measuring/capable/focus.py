"""Plan and focus through long documents: the model reads a few pages, notes what it found, and goes on."""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tqdm.auto import tqdm

from ..documents.page_names import pages_named
from ..documents.reach import needs_every_page, says_absent
from ..engines.json_requests import object_schema
from ..reading.grounding import holds_words, line_holding, source_of
from ..reading.measurement import Measurement, Unit
from ..sources.lines import Line, has_unread_print
from .arithmetic import with_result, worked_out
from .cells import as_text
from .outline import PAGE_NUMBERS, Contents, ReadingPlan, reading_plan
from .reader import CapableReader
from .views import View, packed, text_view

_TASK = """
{scope} A page's text may have slips or mix its columns, so trust its picture where the two differ.
Question: {question}

Reply in JSON:
- "notes": all that bears on the question in what you were shown, even if it is only a part of the answer, with exact \
names and figures and the page of each. For a count or a list, name every item. Write "" if nothing bears on it.
- "pages": the numbers of the pages that your notes and your answer rest on, as they stand after "Page" or "Pages" \
above, and not as they are printed.
- "quote": one or more lines for each of those pages, with the few words of its text that matter most, copied exactly. \
Leave out what is only in a picture, and write null if that is all.
- "calculation": if the answer is a number that has to be worked out, the arithmetic in plain numbers, as in \
"(1520 - 1210) / 1210 * 100". It is worked out for you, and rounded as your answer is. Else null.
- "answer": {form} Write null unless the pages and notes above give all of it. A fact about another year, place, \
person, firm or page than the one asked about is no answer. A count may be 0.
- "next_pages": other pages that you need, such as the next one where a table or a list runs on. Else []."""
_SHORT = (
    "the answer alone, in as few words as it needs, and in the form and the language of the question. "
    'Put "; " between the items of a list, unless it asks for another form.'
)
_SUMMARY = "the summary, in up to ten sentences, each followed by its page as in (page 3)."
_SOME = "You have been shown some of the {count} pages. The others can still be read."
_PART = "You have been shown a part of the {count} pages. The others are read apart, so note what is here."
_ALL = "{read} of the {count} pages have been read. This is the last step."
_FIRST, _AT_ONCE, _LAST = 3, 4, 8  # pages: in the first rounds, in one of several parallel requests, and at the end
_BUDGET = 1024  # tokens in a reply
_ONLY_SEEN, _MISQUOTED = 0.7, 0.45  # the most certainty without a quote, and with one that the pages lack


class Found(NamedTuple):
    """An answer, or "" if there is none. places: where it stands. is_absent: the pages do not hold one."""

    answer: str = ""
    certainty: float | None = None
    places: Sequence[Measurement] = ()
    notes: Sequence[str] = ()
    is_absent: bool = False


class _Reading(NamedTuple):
    """What the model said of one request. `pages` and `wanted` are pictures' numbers."""

    notes: str
    pages: list[int]
    quote: str
    calculation: str
    answer: str
    wanted: list[int]
    certainty: float

    @property
    def answers(self) -> bool:
        return bool(self.answer or worked_out(self.calculation) is not None)

    @property
    def only_denies(self) -> bool:
        """A no or a zero that no line bears out could be overturned by any page that is still unread."""
        return self.answer.rstrip(".").casefold() in ("no", "0", "false") and not self.quote and not self.calculation


def focused_answer(
    reader: CapableReader,
    question: str,
    documents: Sequence[Unit],
    sources: Mapping[int, str | None],
    choices: Sequence[str] = (),
    is_summary: bool = False,
) -> Found:
    """The answer is absent only if every page was read."""
    contents = Contents(reader, documents, sources, question)
    readable, count, budget = list(contents.texts), len(contents.numbers), reader.page_budget
    is_short, is_placed = count <= min(_AT_ONCE, budget), bool(pages_named(question).pages)
    plan = ReadingPlan(readable, count, True) if is_short else reading_plan(reader, question, contents)
    is_wide = not is_placed and (is_summary or needs_every_page(question))
    # The wording can widen a search, but cannot refuse one that the model would make within the budget.
    if is_wide and (is_summary or not readable[budget:] or plan.every_page is None):
        plan = plan._replace(every_page=True)
    if is_summary and plan.every_page:  # where the budget is too small, it is spread over the whole
        plan = plan._replace(order=readable[:: -(-len(readable) // budget) or 1])
    elif plan.every_page and readable[budget:]:
        return Found(notes=[f"all {len(readable):,} pages would have to be read, but page_budget is {budget:,}"])
    focus = _Focus(reader, question, contents, choices, is_summary)
    with tqdm(desc="Focusing", unit="page", disable=not reader.progress, leave=False, delay=2) as focus.bar:
        reading = focus.run(plan)
        if reading and reading.only_denies and not is_placed and not plan.every_page:
            plan = plan._replace(every_page=True)
            reading = focus.run(plan)
    if reading is None:
        return Found(notes=[f"the model gave no answer: {focus.failure or 'no page could be read'}"])
    unread = count - len(focus.read)
    gap = [f"{unread:,} of the {count:,} pages were not read: {focus.cause()}"] if unread else []
    if not reading.answers or (gap and plan.every_page and not is_summary):
        return Found(notes=gap or [f"all {count:,} pages were read"], is_absent=not gap)
    found = _checked(reading, question, contents, is_summary)
    return found._replace(notes=[*found.notes, *gap]) if is_wide or plan.every_page else found


class _Focus:
    """One question's way through the pages. `read` holds those that the model has read in full."""

    def __init__(
        self, reader: CapableReader, question: str, contents: Contents, choices: Sequence[str], is_summary: bool
    ) -> None:
        self.reader, self.contents = reader, contents
        self.read: set[int] = set()
        self.failure, self.bar = "", tqdm(disable=True)
        self._question, self._choices = question, choices
        self._tried, self._noted = set[int](), list[_Reading]()
        self._form = (
            f"one of {json.dumps(choices, ensure_ascii=False)}." if choices else _SUMMARY if is_summary else _SHORT
        )
        text = {"type": ["string", "null"]}
        self._schema = object_schema(
            notes={"type": "string"},
            pages=PAGE_NUMBERS,
            quote=text,
            calculation=text,
            answer={**text, "enum": [*choices, None]} if choices else text,
            next_pages=PAGE_NUMBERS,
        )
        self._budget = min(_BUDGET, reader.engine.context_length // 8)
        self._room = reader.room(self._task(_ALL), self._budget)

    def run(self, plan: ReadingPlan) -> _Reading | None:
        """Two short rounds come first. Each later one reads twice as many pages as were read before, in parallel."""
        order, size, rounds = plan.order, len(plan.order) if plan.every_page else max(plan.chosen, _FIRST), 0
        while pages := self._unread(order)[:size]:
            is_whole = len(pages) == len(self.contents.texts)
            self._tried.update(pages)
            notes = self._notes()
            room = self._room - sum(note.tokens for note in notes)
            views = self.contents.views(sorted(pages, key=self.contents.places.__getitem__), room)
            groups = packed(views, room, None if len(pages) <= _LAST else _AT_ONCE)
            scope = _PART if groups[1:] else _ALL if is_whole else _SOME
            readings = self._ask(groups, scope, notes)
            self._noted += [one for one in readings if one.notes or one.pages or one.answers]
            wanted = self._unread([number for one in readings for number in one.wanted])
            is_answered = not wanted and any(one.answers for one in readings)
            if len(readings) == 1 and self.read >= set(pages) and (is_answered or is_whole):
                return readings[0]
            if is_answered:
                break
            order, rounds = [*wanted, *order], rounds + 1
            size = max(_FIRST, len(wanted)) if rounds < 2 or wanted else 2 * len(self._tried)
        return self._concluded(plan.order) if self.read else None

    def cause(self) -> str:
        if self.failure or self._tried >= self.contents.texts.keys():
            return self.failure or "they could not be opened"
        budget = self.reader.page_budget
        return "the model did not need them" if len(self._tried) < budget else f"page_budget is {budget:,}"

    def _unread(self, numbers: Sequence[int]) -> list[int]:
        new = (one for one in dict.fromkeys(numbers) if one in self.contents.texts and one not in self._tried)
        return list(new)[: self.reader.page_budget - len(self._tried)]

    def _concluded(self, order: Sequence[int]) -> _Reading | None:
        """Ask for the answer from all notes, with as many of their pages as fit, and then the likeliest others."""
        notes = self._notes()
        noted = [number for one in sorted(self._noted, key=lambda one: not one.answers) for number in one.pages]
        pages = [number for number in dict.fromkeys([*noted, *order]) if number in self.read][:_LAST]
        room = self._room - sum(note.tokens for note in notes)
        fitting = next(iter(packed(self.contents.views(pages, room), room)), [])
        for views in (sorted(fitting, key=lambda view: self.contents.places[view.page or 0]), []):
            reply = self.reader.send([([*notes, *views], self._task(_ALL))], self._schema, self._budget)[0]
            if reply.value is not None and "answer" in reply.value:
                return self._reading(reply.value, reply.certainty)
            self.failure = reply.failure or "its reply has no answer"
        return None

    def _notes(self) -> list[View]:
        """Notes that would fill half of a request are joined by the model, into fewer."""
        while True:
            views = [text_view("Notes on pages that were read:", self._written(one)) for one in self._noted]
            groups = packed(views, self._room)
            if 2 * sum(view.tokens for view in views) <= self._room or len(groups) == len(views):
                return views
            joined = self._ask(groups, _PART, ())
            if not len(groups) <= len(joined) < len(views):  # none may be lost
                return views
            self._noted = joined

    def _written(self, reading: _Reading) -> str:
        pages = ", ".join(str(self.contents.places[number]) for number in reading.pages)
        said = {"Pages": pages, "Notes": reading.notes, "Quote": reading.quote, "Answer so far": reading.answer}
        return "\n".join(f"{name}: {text}" for name, text in said.items() if text)

    def _ask(self, groups: Sequence[Sequence[View]], scope: str, notes: Sequence[View]) -> list[_Reading]:
        """A group that fails is halved, since a server may take fewer tokens or pictures than it says."""
        readings, lost = list[_Reading](), set[int | None]()
        waiting, at_once = list(groups), self.reader.engine.read_at_once
        while sent := waiting[:at_once]:
            waiting = waiting[at_once:]
            tasks = [([*notes, *views], self._task(scope)) for views in sent]
            for views, reply in zip(sent, self.reader.send(tasks, self._schema, self._budget), strict=True):
                if reply.value is not None and "answer" in reply.value:
                    readings.append(self._reading(reply.value, reply.certainty))
                    self.bar.update(len({view.page for view in views} - {None}))
                elif half := len(views) // 2:
                    waiting, scope = [*waiting, views[:half], views[half:]], _PART
                else:
                    self.failure = reply.failure or "the model's reply has no answer"
                    lost.add(views[0].page)
        self.read.update(view.page for views in groups for view in views if view.page and view.page not in lost)
        return readings

    def _task(self, scope: str) -> str:
        count, read = len(self.contents.numbers), len(self._tried)
        scope = scope.format(count=count, read="All" if read == count else read)
        return _TASK.format(scope=scope, question=self._question, form=self._form)

    def _reading(self, said: Mapping[str, object], certainty: Mapping[str, float]) -> _Reading:
        notes, calculation, answer = (as_text(said.get(name)) for name in ("notes", "calculation", "answer"))
        quote = "\n".join(map(as_text, given)) if isinstance(given := said.get("quote"), list) else as_text(given)
        answer = "" if says_absent(answer) and not quote and answer not in self._choices else answer
        pages = [number for number in self.contents.named_in(said.get("pages")) if number in self._tried]
        wanted = self.contents.named_in(said.get("next_pages"))[:_LAST]
        return _Reading(notes, pages, quote, calculation, answer, wanted, certainty.get("answer", 1.0))


def _checked(reading: _Reading, question: str, contents: Contents, is_summary: bool) -> Found:
    """Do the answer's arithmetic, and find the line that bears it out on each of its pages."""
    answer, notes = reading.answer, []
    if not is_summary and (result := worked_out(reading.calculation)) is not None:
        # A year that was chosen by a calculation is not its result.
        if not (answer and holds_words(answer, f"{question}\n{reading.quote}")):
            answer = with_result(answer, result)
        notes.append(f"worked out as {reading.calculation}")
    quotes = list(filter(None, map(str.strip, reading.quote.splitlines())))
    texts = {page: contents.lines(page) for page in reading.pages}
    lines = {page: _line_of(answer, quotes, texts[page]) for page in reading.pages}
    certainty = 0.95 * (1 + reading.certainty) / 2
    if not any(lines.values()):
        is_misquoted = bool(quotes) and any(own and not has_unread_print(own) for own in texts.values())
        certainty = min(certainty, _MISQUOTED if is_misquoted or not lines else _ONLY_SEEN)
        notes += ["the model's quote does not stand in the text of the page that it names"] * is_misquoted
        notes += ["the model named no page"] * (not lines)
    places = [Measurement(answer, answer, certainty, page=page, line=line) for page, line in lines.items()]
    return Found(answer, certainty, places, notes)


def _line_of(answer: str, quotes: Sequence[str], lines: Sequence[Line]) -> Line | None:
    """Of the lines that a quote runs over, give the one with the answer, or else the first."""
    at = next((at for quote in [*quotes, answer] if (at := source_of(quote, lines)) is not None), None)
    return None if at is None else line_holding(answer, lines[at : at + 3]) or lines[at]
