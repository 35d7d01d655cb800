"""Marking a record: as it is made, again with today's rules, or by a judge. No journal is changed."""

import functools
from collections.abc import Iterable
from dataclasses import replace

from ..generation.decoding.replies import UNREAD
from ..inputs.answers.extraction import extract_answer
from ..inputs.questions.choices import LETTERS, read_letters
from .records import Record
from .runs import Run
from .scoring import mmlongbench, receipts
from .scoring.judge import Judge
from .scoring.verdict import gold_type, is_correct

_JUDGED_CHARACTERS = 2000


def rescored(runs: Iterable[Run]) -> list[Run]:
    return [replace(run, records=list(map(_rescored, run.records))) for run in runs]


def judged(runs: Iterable[Run], judge: Judge) -> list[Run]:
    """The judge sees the replies that the scorer rejects, where the gold is in words."""
    accepts = functools.cache(judge.accepts)

    def verdict(record: Record) -> Record:
        said = record.answer or record.reply[-_JUDGED_CHARACTERS:]
        is_settled = record.correct or record.choices or record.rule == "None" or not said
        if is_settled or record.gold is None or gold_type(record.gold) != "text":
            return record
        return replace(record, correct=accepts(record.question, record.gold, said))

    return [replace(run, records=list(map(verdict, run.records))) for run in runs]


def is_right(record: Record) -> bool:
    return points(record) > 0


def points(record: Record) -> float:
    """A record earns from 0 to 1. Only MMLongBench-Doc gives credit in part."""
    if record.gold is None or record.error:  # a failure is no abstention
        return 0.0
    if record.rule in receipts.FIELDS:
        return float(receipts.FIELDS[record.rule](said_in(record), record.gold))
    if record.rule:
        return mmlongbench.score(said_in(record), record.gold, record.rule)
    try:
        return float(is_correct(record.answer, record.gold, record.choices, record.precision))
    except ValueError:  # another harness's task may have a gold that is none of the choices which its prompt lists
        return 0.0


def said_in(record: Record) -> str | None:
    """A reply in a whole sentence has no `answer`, but does not abstain."""
    return record.reply if record.answer is None and UNREAD in record.notes else record.answer


def _rescored(record: Record) -> Record:
    if record.error or record.gold is None:
        return record
    known = record
    if record.choices is None and gold_type(record.gold) == "letters":
        letters = read_letters(record.gold) or ""
        last = max(letters + "E" + (read_letters(record.answer or "") or "")[:1])
        known = replace(record, choices=[""] * (LETTERS.index(last) + 1), several=len(letters) > 1)
    elif record.choices is None and gold_type(record.answer or "") == "letters":
        return record  # the letter stands for an option's text, which version 1 did not keep
    answer = record.answer if _is_final(record) else extract_answer(record.text, known.choices, known.several)
    if answer is None and record.choices is None:
        answer = record.answer  # it may have been read by an option's text
    return replace(record, answer=answer, correct=is_right(replace(known, answer=answer)))


def _is_final(record: Record) -> bool:
    """A format, a computation or the whole reply made the answer, so no reading of it can differ."""
    abstained = bool(record.rule) and record.answer in (None, "none") and UNREAD not in record.notes
    return abstained or record.reply.startswith("<plan>") or (record.reply == record.answer and not record.choices)
