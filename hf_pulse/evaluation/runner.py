"""Running a method over samples: batched, journalled, and undeterred by a bad one."""

import datetime
import json
import logging
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import torch
from tqdm.auto import tqdm

from ..generation.jobs.configured import Configured
from ..generation.jobs.job import Job
from ..generation.jobs.request import Budgets
from ..inputs.answers.result import Result
from ..inputs.files.downloads import Downloads
from ..inputs.files.listing import list_within
from ..inputs.files.names import ImageError
from ..inputs.questions.question import Question
from ..measuring.engines.served.connection import ServerError
from ..measuring.engines.served.server import Server
from ..methods.served import ServedJob
from ..models.backend import Backend
from ..models.description import describe, fingerprint
from ..models.published import tiles_each, with_tiles
from ..storage.cache import ImageCache
from ..storage.versioning import __version__
from .marking import is_right
from .records import Manifest, Record, append, mend_last_line, read_records
from .sample import Sample, image_digest

_log = logging.getLogger(__name__)
_GPU_BATCH = 16


def now() -> str:
    return datetime.datetime.now(datetime.UTC).isoformat(timespec="microseconds")


def recorded_configs(method: Configured) -> list[dict[str, Any]]:
    """A wrapped method's options are recorded once, in its own config."""
    return [{key: value for key, value in one.to_dict().items() if key != "answer_options"} for one in method.configs]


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
    """A sample with its record so far, which has an error if its images could not be looked up."""

    sample: Sample
    record: Record
    images: int = 0


@dataclass
class Runner:
    """Runs one method on one model. Calls with the same `started` make one run.

    batch_size: None suits the device. options: keywords for `generate`, and `seed`. partial: as in `Manifest`.
    """

    backend: Backend | Server
    method: Configured
    journal: str = "pulse_journal"
    batch_size: int | None = None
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
        """Returns a record for each sample. Those that the journal holds are not run again, unless they failed.

        Each process appends to a file of its own, and resumes from the files of all.
        """
        settings, folder = self._settings(), Path(self.journal).expanduser()
        name = f"{self.method.name}-{fingerprint(settings)}"
        folder.mkdir(parents=True, exist_ok=True)
        mend_last_line(path := folder / f"{name}.{self.rank}.jsonl")
        kept = read_records(sorted(folder.glob(f"{name}.*.jsonl")))
        done = {(one.key, one.inputs): one for one in kept if not one.error and (one.trace or not self.trace)}
        work = list(_looked_up(samples, settings))
        started = self.started or now()
        append(path, Manifest(settings, started, self.rank, self.processes, _listing(work), list(self.partial)))
        records = {record.key: done[at] for _, record, _ in work if (at := (record.key, record.inputs)) in done}
        finishing = self._finish([one for one in work if one.record.key not in records], folder / name)
        for record in tqdm(finishing, self.method.name, len(work), initial=len(records), disable=self.rank > 0):
            append(path, record)
            records[record.key] = record
        if failed := [record for record in records.values() if record.error]:
            _log.warning(
                "%d of %d samples failed and count as wrong; the first: %s", len(failed), len(work), failed[0].error
            )
        if cut := sum(record.truncated for record in records.values()):  # other people's tasks have no column for it
            _log.warning("%d of %d replies were cut short by their budget", cut, len(work))
        return [records[sample.key] for sample in samples]

    def _settings(self) -> dict[str, Any]:
        """Returns everything that a reply depends on, other than its sample, as the journal will hold it."""
        settings = {
            **(self.backend.description if isinstance(self.backend, Server) else describe(self.backend)),
            "method": self.method.name,
            "configs": recorded_configs(self.method),
            "generation": dict(self.options),
            "protocol": {
                name: value for name, value in vars(self.protocol).items() if value != getattr(Protocol, name)
            },
            "version": __version__,
        }
        return json.loads(json.dumps(settings, default=str))

    def _first_batch_size(self) -> int:
        if isinstance(self.backend, Server):
            return max(self.batch_size or 1, 4 * self.backend.concurrency)  # to keep it busy
        # In some of the immovable families, padding changes a reply.
        gains = self.backend.device.type == "cuda" and not self.backend.family.immovable
        return self.batch_size or (_GPU_BATCH if gains else 1)

    def _tiles(self, work: _Work) -> int | None:
        if isinstance(self.backend, Server):
            return None
        return tiles_each(self.backend, work.images, self.protocol.total_patches)

    def _finish(self, waiting: Sequence[_Work], traces: Path) -> Iterator[Record]:
        """Batches go from few images to many, so that they need little padding, and are halved if memory runs out."""
        size, alike = self._first_batch_size(), defaultdict(list)
        for one in sorted(waiting, key=lambda one: one.images) if size > 1 else waiting:
            alike[one.record.key if one.record.error or self.protocol.given_plans else self._tiles(one)].append(one)
        for group in alike.values():
            while batch := group[:size]:
                records = self._attempt(batch, traces)
                if (error := records[0].error) is None or len(batch) == 1:
                    yield from records
                elif error.startswith(torch.OutOfMemoryError.__name__):
                    size = len(batch) // 2
                    _log.warning("memory ran out, so the batch size is now %d", size)
                    continue
                else:
                    _log.warning("a batch failed, so its samples are run one at a time: %s", error)
                    yield from (self._attempt([one], traces)[0] for one in batch)
                del group[: len(batch)]

    def _attempt(self, batch: Sequence[_Work], traces: Path) -> list[Record]:
        started, results, problem = time.perf_counter(), [], batch[0].record.error
        try:
            results = [] if problem else self._results(batch)
        except Exception as error:
            if isinstance(error, ServerError) and error.status in (None, 401, 429, 502, 503):
                raise  # every later sample would fail too, and the journal lets the run resume
            problem = f"{type(error).__name__}: {error}"
        seconds = (time.perf_counter() - started) / len(batch)
        records = [replace(one.record, seconds=seconds, error=problem) for one in batch]
        if problem:  # out here, the traceback no longer holds the failed pass's tensors
            torch.cuda.empty_cache()
            return records
        return [_filled(record, result, traces) for record, result in zip(records, results, strict=True)]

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
            results = ServedJob.for_questions(
                self.method, questions, server=self.backend, cache=self._replies, **wishes
            ).run()
        else:
            torch.manual_seed(int(batch[0].sample.key[:8], 16) + options.pop("seed", 0))  # a restart samples alike
            backend = with_tiles(self.backend, self._tiles(batch[0]))
            results = Job.create(backend, self.method, questions, trace={} if self.trace else None, **wishes).run()
        # A method may pass over an unreadable image, but then it has answered another question.
        if skipped := [note for one in results if one.skipped for note in one.notes if note.startswith("skipped")]:
            raise ImageError(skipped[0])
        return results


def _looked_up(samples: Sequence[Sample], settings: dict[str, Any]) -> Iterator[_Work]:
    """Each file is read once, and each URL fetched once, for the whole run."""
    downloads, known = Downloads(), dict[str, str]()
    for given in tqdm({sample.key: sample for sample in samples}.values(), "Reading images", leave=False, delay=2):
        sample = replace(given, images=lambda given=given: list_within(downloads, given.images()))  # type: ignore[misc]
        try:
            digests = [image_digest(image, known) for image in sample.images()]
            yield _Work(sample, sample.record(settings, inputs=fingerprint(digests)), len(digests))
        except Exception as error:
            yield _Work(sample, sample.record(settings, error=f"{type(error).__name__}: {error}"))


def _listing(work: Sequence[_Work]) -> dict[str, dict[str, dict[str, str]]]:
    listing: dict[str, dict[str, dict[str, str]]] = {}
    for sample, record, _ in work:
        listing.setdefault(sample.benchmark, {}).setdefault(sample.task, {})[record.key] = record.inputs
    return listing


def _filled(record: Record, result: Result, traces: Path) -> Record:
    said = {name: getattr(result, name) for name in ("answer", "text", "notes", "truncated", "confidence")}
    record = replace(record, tokens=result.tokens_written, **said)
    if result.trace is not None:
        record.trace = f"{traces.name}/{record.key}-{record.inputs}.json"
        traces.mkdir(exist_ok=True)
        result.trace.save(traces.parent / record.trace)
    return replace(record, correct=is_right(record))
