"""Question in, `Result` out."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, overload

from ..inputs.answers.result import Result
from ..inputs.files.listing import list_images
from ..inputs.files.names import ImageSource
from ..inputs.questions.asked import refers_by_position
from ..inputs.questions.question import Question
from ..methods.jobs import job_for
from ..methods.options import ConfigSource, configure
from ..methods.table import DEFAULT_METHOD
from ..storage.cache import ImageCache

if TYPE_CHECKING:
    from transformers import PreTrainedModel, ProcessorMixin

    from ..measuring.plans.plan import Plan

_Images = ImageSource | Iterable[ImageSource] | None


@overload
def ask(  # type: ignore[overload-overlap]
    model: "PreTrainedModel", processor: "ProcessorMixin", images: _Images, question: str, *args: Any, **kwargs: Any
) -> Result: ...
@overload
def ask(
    model: "PreTrainedModel",
    processor: "ProcessorMixin",
    images: _Images,
    question: Sequence[str],
    *args: Any,
    **kwargs: Any,
) -> list[Result]: ...
def ask(  # type: ignore[misc]
    model: "PreTrainedModel",
    processor: "ProcessorMixin",
    images: _Images,
    question: str | Sequence[str],
    method: str = DEFAULT_METHOD,
    choices: Sequence[str] | None = None,
    trace: bool | Mapping[str, Any] = False,
    *,
    config: ConfigSource = None,
    streamer: Any = None,
    progress: bool = False,
    cache: ImageCache | None = None,
    plan: "Plan | Mapping[str, Any] | None" = None,
    several: bool = False,
    exhaustive: bool = False,
    fps: float = 1.0,
    batch_size: int | None = None,
    **generate_kwargs: Any,
) -> Result | list[Result]:
    """Answer a question about images with any loaded model, which is left as it was found.

    Args:
        images: paths, folders, URLs or PIL images.
        question: `<image>`, here or in a choice, marks where the next image goes, and `<image 2>` names the second.
            Unmarked images come first. A list of questions gives a list of results, from one encoding of the images.
        choices: option texts. The answer is then a letter.
        trace: True, or `{"layers": [...], "heads": [...]}`, to record attention in `result.trace`.
        config: the method's config object, the path of a saved one, or a dict of fields to change.
        progress: show a progress bar while images are checked.
        cache: keeps encoded images and measurements for later questions, and holds any index. `scan` always has one.
        plan: for `pulse_measured`, your own `Plan` in place of the one inferred from the question.
        several: more than one choice may be right. The answer is then their letters, as in "AC".
        exhaustive: check every image, where a search of a large folder would check only the likeliest.
        fps: the frames taken from each second of a video.
        batch_size: the most pictures or pages in one pass of the model; by default what suits the device.
        generate_kwargs: passed to `generate`, which is greedy unless told otherwise. `presence_penalty` and
            `frequency_penalty` work too.

    Example:
        ask(model, processor, ["a.jpg", "b.jpg"], "Which image shows a cat?").answer
    """
    configured, is_list = configure(method, config), isinstance(question, list | tuple)
    if not (texts := list(question) if is_list else [question]):
        raise ValueError("the list of questions is empty")
    listing = list_images([] if images is None else images, fps, refers_by_position(texts, choices))
    asked = [Question.create(listing, text, choices, several) for text in texts]  # type: ignore[arg-type]
    if plan is not None:
        from ..measuring.plans.saved import as_plan

        plan = as_plan(plan)
    job = job_for(
        model,
        processor,
        cache,
        batch_size,
        configured,
        [replace(one, images=asked[0].images) for one in asked],
        trace=trace if isinstance(trace, Mapping) else {} if trace else None,
        streamer=streamer,
        progress=progress,
        options=generate_kwargs,
        plan=plan,
        exhaustive=exhaustive,
        in_turn=True,
    )
    return job.run() if is_list else job.run()[0]
