"""The one place that tells a local model from a served one. Each loads only its own code."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ..generation.jobs.configured import Configured
from ..inputs.questions.question import Question
from ..storage.cache import ImageCache, PassingCache

if TYPE_CHECKING:
    from ..generation.jobs.job import Job
    from .measured.method import Host
    from .served import ServedJob


def job_for(
    model: Any,
    processor: Any,
    cache: ImageCache | None,
    batch_size: int | None,
    method: Configured,
    questions: Sequence[Question],
    **fields: Any,
) -> "Job | ServedJob":
    """`model` is one from transformers, or a `Server`. `fields` are those of a `Request`."""
    if hasattr(model, "concurrency"):
        from .served import ServedJob

        if batch_size is not None:
            raise ValueError("a batch size does not go with a server: set the concurrency instead")
        model.refresh()  # it may have been restarted with other weights
        return ServedJob.for_questions(method, questions, server=model, cache=cache or ImageCache(), **fields)
    from ..generation.jobs.job import Job
    from ..models.backend import Backend

    cache = PassingCache() if cache is None and questions[1:] else cache
    return Job.create(Backend(model, processor, cache, batch_size), method, questions, **fields)


def host_of(job: "Job | ServedJob") -> "Host":
    from .served import ServedJob

    if isinstance(job, ServedJob):
        return job
    from .measured.local import LocalHost

    return LocalHost(job)
