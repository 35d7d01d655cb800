"""Running a method over samples: batched, journalled, and undeterred by a bad one."""

import datetime
import logging
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import torch
from tqdm.auto import tqdm

from ..generation.jobs.configured import Configured
from ..generation.jobs.job import Budgets, Job
from ..inputs.answers.result import Result
from ..inputs.files.downloads import Downloads
from ..inputs.files.images import ImageError
from ..inputs.files.listing import list_within
from ..inputs.questions.question import Question
from ..measuring.engines.served.connection import ServerError
from ..measuring.engines.served.server import Server
from ..methods.served.method import ServedJob
from ..models.backend import Backend
from ..models.description import describe, fingerprint
from ..models.published import tiles_each, with_tiles
from ..storage.cache import ImageCache
from ..storage.versioning import __version__
from .digests import Digests
from .identity import changed_fields, recorded
from .journal import Journal
from .records import Manifest, Record
from .rescoring import is_right
from .sample import Sample

_log = logging.getLogger(__name__)


def now() -> str:
    return datetime.datetime.now(datetime.UTC).isoformat(timespec="microseconds")


@dataclass(frozen=True)
class Protocol:
    """How samples are put to the model, whatever the method.

    system_prompt: goes before any that a sample has. default_system_prompt: for samples that have none.
    total_patches: the most tiles in a prompt, shared among its images.
    labels: `direct` labels the images of a benchmark's own prompt, as the other methods do.
    wraps_up: as in `Job`. given_plans: measured focus runs the samples' own plans.
    """

    system_prompt: str = ""
    default_system_prompt: str = ""
    total_patches: int | None = None
    brief_budget: int = Budgets().brief
    reasoning_budget: int = Budgets().reasoning
    labels: bool = False
    wraps_up: bool = True
    given_plans: bool = False

    def question(self, sample: Sample) -> Question:
        question = sample.question()
        system = "\n\n".join(filter(None, (self.system_prompt, question.system))) or self.default_system_prompt
        return replace(question, system=system, written=() if self.labels else question.written)


class _Work(NamedTuple):
    """A sample whose images have been looked up. `problem` says why they could not be."""

    sample: Sample
    inputs: str
    images: int
    problem: str | None = None

    @classmethod
    def of(cls, given: Sample, downloads: Downloads, known: Digests) -> "_Work":
        sample = replace(given, images=lambda: list_within(downloads, given.images()))
        try:
            digests = list(map(known.of, sample.images()))
        except Exception as error:
            return cls(sample, "", 0, f"{type(error).__name__}: {error}")
        return cls(sample, fingerprint(digests), len(digests))


@dataclass
class Runner:
    """`options` are keywords for `generate`, and `seed`. Calls with the same `started` make one run.

    partial: as in `Manifest`.
    """

    backend: Backend | Server
    method: Configured
    journal: str = "pulse_journal"
    batch_size: int = 1
    trace: bool = False
    options: Mapping[str, Any] = field(default_factory=dict)
    protocol: Protocol = field(default_factory=Protocol)
    rank: int = 0
    processes: int = 1
    started: str | None = None
    partial: Sequence[str] = ()
    # So that a server is not asked twice when a batch fails and its samples are run one at a time.
    _replies: ImageCache = field(default_factory=ImageCache, init=False, repr=False)

    def run(self, samples: Sequence[Sample]) -> list[Record]:
        """A record for each sample. Those that the journal holds are not run again, unless they failed."""
        journal = Journal(self.journal, self._settings(), self.rank)
        distinct = tqdm({sample.key: sample for sample in samples}.items(), "Reading images", leave=False, delay=2)
        downloads, digests = Downloads(), Digests()
        work = {key: _Work.of(one, downloads, digests) for key, one in distinct}
        started = self.started or now()
        journal.add(Manifest(journal.run, started, self.rank, self.processes, _listing(work), list(self.partial)))
        records = {
            key: journal.finished[key, one.inputs] for key, one in work.items() if (key, one.inputs) in journal.finished
        }
        waiting = [one for key, one in work.items() if key not in records or (self.trace and not records[key].trace)]
        with tqdm(
            total=len(work), initial=len(work) - len(waiting), desc=self.method.name, disable=self.rank > 0
        ) as bar:
            for batch in self._batches(waiting):
                records |= {record.key: record for record in self._run_batch(batch, journal)}
                bar.update(len(batch))
        if failed := [record for record in records.values() if record.error]:
            _log.warning(
                "%d of %d samples failed and count as wrong; the first: %s", len(failed), len(work), failed[0].error
            )
        if cut := sum(record.truncated for record in records.values()):  # other people's tasks have no column for it
            _log.warning("%d of %d replies were cut short by their budget", cut, len(work))
        return [records[sample.key] for sample in samples]

    def _settings(self) -> dict[str, Any]:
        """Everything that a reply depends on, other than its sample."""
        return {
            **(self.backend.description if isinstance(self.backend, Server) else describe(self.backend)),
            "method": self.method.name,
            "configs": list(map(recorded, self.method.configs)),
            "generation": dict(self.options),
            "protocol": changed_fields(self.protocol),
            "version": __version__,
        }

    def _tiles(self, work: _Work) -> int | None:
        if isinstance(self.backend, Server):
            return None
        return tiles_each(self.backend, work.images, self.protocol.total_patches)

    def _batches(self, waiting: Sequence[_Work]) -> Iterator[Sequence[_Work]]:
        alike = defaultdict(list)
        for index, one in enumerate(waiting):
            alike[(index,) if one.problem or self.protocol.given_plans else self._tiles(one)].append(one)
        for group in alike.values():
            yield from (group[start : start + self.batch_size] for start in range(0, len(group), self.batch_size))

    def _run_batch(self, batch: Sequence[_Work], journal: Journal) -> list[Record]:
        started, results, problem = time.perf_counter(), [], batch[0].problem
        try:
            results = [] if problem else self._results(batch)
        except Exception as error:
            if isinstance(error, ServerError) and error.status in (None, 401, 429, 502, 503):
                raise  # every later sample would fail too, and the journal lets the run resume
            problem = f"{type(error).__name__}: {error}"
        if problem is not None:  # handled out here, where the traceback no longer holds the failed pass's tensors
            torch.cuda.empty_cache()
            if len(batch) > 1:
                _log.warning("a batch failed, so its samples are run one at a time: %s", problem)
                return [record for one in batch for record in self._run_batch([one], journal)]
        seconds = (time.perf_counter() - started) / len(batch)
        records = [one.sample.record(journal.run, inputs=one.inputs, seconds=seconds, error=problem) for one in batch]
        if problem is None:
            records = [_filled(record, result, journal) for record, result in zip(records, results, strict=True)]
        for record in records:
            journal.add(record)
        return records

    def _results(self, batch: Sequence[_Work]) -> list[Result]:
        options, protocol = dict(self.options), self.protocol
        questions = [protocol.question(one.sample) for one in batch]
        wishes: dict[str, Any] = {
            "options": options,
            "plan": batch[0].sample.plan if protocol.given_plans else None,
            "budgets": Budgets(protocol.brief_budget, protocol.reasoning_budget),
            "wraps_up": protocol.wraps_up,
        }
        if isinstance(self.backend, Server):
            results = ServedJob(self.backend, self._replies, self.method, **wishes).run(questions)
        else:
            torch.manual_seed(int(batch[0].sample.key[:8], 16) + options.pop("seed", 0))  # a restart samples alike
            backend = with_tiles(self.backend, self._tiles(batch[0]))
            results = Job.create(backend, self.method, questions, trace={} if self.trace else None, **wishes).run()
        # A method may pass over an unreadable image, but then it has answered another question.
        if skipped := [note for one in results if one.skipped for note in one.notes if note.startswith("skipped")]:
            raise ImageError(skipped[0])
        return results


def _listing(work: Mapping[str, _Work]) -> dict[str, dict[str, dict[str, str]]]:
    listing: dict[str, dict[str, dict[str, str]]] = {}
    for key, one in work.items():
        listing.setdefault(one.sample.benchmark, {}).setdefault(one.sample.task, {})[key] = one.inputs
    return listing


def _filled(record: Record, result: Result, journal: Journal) -> Record:
    said = {name: getattr(result, name) for name in ("answer", "text", "notes", "truncated", "confidence")}
    record = replace(record, tokens=len(result.token_ids), **said)
    if result.trace is not None:
        record.trace = f"{journal.name}/{record.key}-{record.inputs}.json"
        (journal.folder / journal.name).mkdir(exist_ok=True)
        result.trace.save(journal.folder / record.trace)
    return replace(record, correct=is_right(record))
