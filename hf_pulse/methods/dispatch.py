"""The methods that take a `PulseFocusConfig`, which says whether the blocks are measured or written by the model."""

from dataclasses import replace

from ..generation.jobs.job import Job
from ..inputs.answers.result import Result
from .focus import written


def pulse(job: Job) -> list[Result]:
    if not job.config.measures:
        return written(job)
    # The paper's method needs none of this.
    from .measured.local import LocalHost
    from .measured.method import measured

    return measured(job, LocalHost(job))


def pulse_measured(job: Job) -> list[Result]:
    notes = [] if job.config.measures else ["the config is not a measured one, so it ran as the method pulse"]
    return pulse(job.of(*(entry.then(notes=notes) for entry in job.entries)))


def plan_focus(job: Job) -> list[Result]:
    return pulse(replace(job, method=replace(job.method, config=job.config.replace(gate_strength=0.0))))
