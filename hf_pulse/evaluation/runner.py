"""Running a method over samples: batched, journalled, and undeterred by a bad one."""

import logging
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from tqdm.auto import tqdm

from .. import __version__
from ..backend.backend import Backend
from ..methods.job import Configured, Job
from ..methods.result import Result
from .identity import fingerprint, recorded
from .journal import Journal, Record
from .sample import Sample
from .scoring import is_correct

_log = logging.getLogger(__name__)


@dataclass
class Runner:
    backend: Backend
    method: Configured
    journal: str = "pulse_journal"
    batch_size: int = 1
    trace: bool = False
    rank: int = 0
    options: Mapping[str, Any] = field(default_factory=dict)

    def run(self, samples: Sequence[Sample], options: Mapping[str, Any] | None = None) -> list[Record]:
        """A record for each sample. Those that the journal holds are not run again, unless they failed."""
        options = {**(options or {}), **self.options}
        journal = Journal(self.journal, self._identity(options), self.rank)
        records = dict(journal.finished)
        wanted = {sample.key: sample for sample in samples}
        waiting = [
            sample for key, sample in wanted.items() if key not in records or (self.trace and not records[key].trace)
        ]
        with tqdm(
            total=len(wanted), initial=len(wanted) - len(waiting), desc=self.method.name, disable=self.rank > 0
        ) as bar:
            for start in range(0, len(waiting), self.batch_size):
                batch = waiting[start : start + self.batch_size]
                records |= {record.key: record for record in self._run_batch(batch, options, journal)}
                bar.update(len(batch))
        if failed := [records[key] for key in wanted if records[key].error]:
            _log.warning(
                "%d of %d samples failed and count as wrong; the first: %s", len(failed), len(wanted), failed[0].error
            )
        return [records[sample.key] for sample in samples]

    def _identity(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """Everything that a reply depends on, other than its sample."""
        model = self.backend.model
        name, folder = model.name_or_path, Path(model.name_or_path)
        weights = [
            (file.name, file.stat().st_mtime_ns)
            for file in sorted(folder.glob("*"))
            if file.suffix in (".safetensors", ".bin")
        ]
        return {
            "model": str(folder.resolve()) if weights else name,
            "revision": fingerprint(weights) if weights else getattr(model.config, "_commit_hash", None),
            "dtype": str(model.dtype),
            "images": fingerprint(repr(self.backend.processor.image_processor)),
            "method": self.method.name,
            "configs": list(map(recorded, self.method.configs)),
            "generation": dict(options),
            "version": __version__,
        }

    def _run_batch(self, batch: Sequence[Sample], options: Mapping[str, Any], journal: Journal) -> list[Record]:
        records = [Record(journal.run, one.key, one.benchmark, one.id, one.group, one.gold) for one in batch]
        started, results, problem = time.perf_counter(), [], None
        try:
            torch.manual_seed(int(batch[0].key[:8], 16))  # so that sampled replies survive a restart unchanged
            questions = [sample.question() for sample in batch]
            backend = self.backend.with_cache(self.backend.cache)  # the weights may have changed since the last run
            results = Job.create(
                backend, self.method, questions, trace={} if self.trace else None, options=options
            ).run()
        except Exception as error:
            problem = f"{type(error).__name__}: {error}"
        if problem is not None:  # handled out here, where the traceback no longer holds the failed pass's tensors
            torch.cuda.empty_cache()
            if len(batch) > 1:
                _log.warning("a batch failed, so its samples are run one at a time: %s", problem)
                return [record for sample in batch for record in self._run_batch([sample], options, journal)]
            records[0].error = problem
        seconds = (time.perf_counter() - started) / len(batch)
        for index, (record, sample) in enumerate(zip(records, batch, strict=True)):
            record.seconds = seconds
            if results:
                _fill(record, sample, results[index], journal)
            journal.add(record)
        return records


def _fill(record: Record, sample: Sample, result: Result, journal: Journal) -> None:
    record.answer, record.text, record.notes, record.tokens = (
        result.answer,
        result.text,
        result.notes,
        len(result.token_ids),
    )
    record.correct = sample.gold is not None and is_correct(
        result.answer, sample.gold, sample.choices, sample.precision
    )
    if result.trace is not None:
        record.trace = f"{journal.name}/{sample.key}.json"
        (journal.folder / journal.name).mkdir(exist_ok=True)
        result.trace.save(journal.folder / record.trace)
