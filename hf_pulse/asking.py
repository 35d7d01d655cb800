"""Question in, `Result` out."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from transformers import PreTrainedModel, ProcessorMixin

from .backend.backend import Backend
from .backend.cache import ImageCache
from .methods.job import Job
from .methods.options import ConfigSource, configure
from .methods.result import Result
from .methods.table import DEFAULT_METHOD
from .questions.images import ImageSource
from .questions.plan import Plan, as_plan
from .questions.question import Question


def ask(
    model: PreTrainedModel,
    processor: ProcessorMixin,
    images: ImageSource | Iterable[ImageSource] | None,
    question: str,
    method: str = DEFAULT_METHOD,
    choices: Sequence[str] | None = None,
    trace: bool | Mapping[str, Any] = False,
    *,
    config: ConfigSource = None,
    streamer: Any = None,
    progress: bool = False,
    cache: ImageCache | None = None,
    plan: Plan | Mapping[str, Any] | None = None,
    several: bool = False,
    **generate_kwargs: Any,
) -> Result:
    """Answer a question about images with any loaded model, which is left as it was found.

    Args:
        images: paths, folders, URLs or PIL images.
        question: `<image>`, here or in a choice, marks where the next image goes, and `<image 2>` names the second.
            Unmarked images come first.
        choices: option texts. The answer is then a letter.
        trace: True, or `{"layers": [...], "heads": [...]}`, to record attention in `result.trace`.
        config: the method's config object, the path of a saved one, or a dict of fields to change.
        progress: show a progress bar while images are checked.
        cache: keeps encoded images for later questions. `scan` always has one.
        plan: for `pulse_measured`, your own `Plan` in place of the one inferred from the question.
        several: more than one choice may be right. The answer is then their letters, as in "AC".
        generate_kwargs: passed to `generate`, which is greedy unless told otherwise. `presence_penalty` and
            `frequency_penalty` work too.

    Example:
        ask(model, processor, ["a.jpg", "b.jpg"], "Which image shows a cat?").answer
    """
    configured, asked = configure(method, config), Question.create(images, question, choices, several)
    job = Job.create(
        Backend(model, processor, cache),
        configured,
        [asked],
        trace=trace if isinstance(trace, Mapping) else {} if trace else None,
        streamer=streamer,
        progress=progress,
        options=generate_kwargs,
        plan=None if plan is None else as_plan(plan),
    )
    return job.run()[0]
