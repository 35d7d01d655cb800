"""Measured focus for `ask`, with a local model or a served one. The images are streamed, and the text comes last."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, Protocol

from ...generation.jobs.request import Entry, Request
from ...inputs.answers.result import Result
from ...inputs.files.names import ImageError, ImageSource
from ...inputs.questions.clips import clips_of
from ...measuring.running.answer import MeasuredAnswer
from ...models import ContextError
from .workspace import Workspace


class Host(Protocol):
    """What differs between a local model and a served one."""

    def workspace(self, images: Mapping[int, ImageSource], system: str = "") -> Workspace: ...

    def each(self, function: Callable[[Any], Any], items: Sequence[Any]) -> Iterable[Any]:
        """Like `map`, and side by side where the model allows that."""

    def reply(self, entries: Sequence[Entry], in_prose: bool) -> list[Result]:
        """The model's own replies, with each question's images in view."""

    def written(self, entry: Entry, outcome: MeasuredAnswer) -> Result:
        """An answer that was computed, with its text."""


def measured(job: Request, host: Host) -> list[Result]:
    def of_listing(group: Sequence[int]) -> list[Result | Entry]:
        entries = [job.entries[index] for index in group]
        workspace = host.workspace(entries[0].question.images, entries[0].question.system)
        asked = [entry.question.asked() for entry in entries]
        pairs = list(zip(entries, workspace.answers(asked, job.plan, job.progress, job.exhaustive), strict=True))
        return list(host.each(lambda pair: _finished(job, host, workspace, *pair), pairs))

    groups = job.sharing_images()
    done = dict(zip(chain(*groups), chain(*host.each(of_listing, groups)), strict=True))
    if brief := {at: one for at, one in done.items() if isinstance(one, Entry)}:
        done |= zip(brief, host.reply(list(brief.values()), in_prose=False), strict=True)
    return [result for at in sorted(done) if isinstance(result := done[at], Result)]


def _finished(job: Request, host: Host, workspace: Workspace, entry: Entry, outcome: MeasuredAnswer) -> Result | Entry:
    """The result, or else the entry, if it wants a brief stock reply and can share a batch with others."""
    if outcome.is_computed:
        return host.written(entry.then(**workspace.found), outcome)
    if outcome.finding is None and not outcome.planned.prose and job.entries[1:] and not job.in_turn:
        return entry.then(notes=outcome.notes)
    question = entry.question
    if outcome.finding is not None:
        question = question.with_files_numbered().narrowed(outcome.finding.images or ())

    def replied(numbers: Sequence[int] | None) -> Result:
        shown = question if numbers is None else question.narrowed(numbers)
        told = entry.then(**workspace.found).then(shown, outcome.notes, **outcome.found)
        return host.reply([told], outcome.planned.prose)[0]

    try:
        try:
            return replied(None)
        except ImageError:
            return replied(workspace.source.readable(list(question.images)))
    except ContextError as error:
        cause = str(error)
        if outcome.finding is None and len(question.images) > 1:
            hint = "; a lower fps gives fewer frames" if clips_of(list(question.images), question.sources) else ""
            cause = f"no plan fits ({outcome.planned.reason}), and {error}{hint}"
        if job.in_turn and job.entries[1:]:  # one of a user's several questions must not cost the others' answers
            return host.written(entry, outcome.refused(cause))
        raise ContextError(cause) from error
