"""Question in, `Result` out."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .image_cache import ImageCache
from .images import ImageSource
from .job import Job
from .methods import DEFAULT_METHOD, ConfigSource, resolve_configs, run_method
from .models import unwrap
from .question import Question
from .questions.plan import Plan, as_plan
from .result import Result
from .settings import Settings, refuse_unknown


def ask(
    model: Any,
    processor: Any,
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
    **generate_kwargs: Any,
) -> Result:
    """Answer a question about images with any loaded model, which is left as it was found.

    Args:
        images: paths, folders, URLs or PIL images.
        question: `<image>`, here or in a choice, marks where the next image goes. Unmarked images come first.
        choices: option texts. The answer is then a letter.
        trace: True, or `{"layers": [...], "heads": [...]}`, to record attention in `result.trace`.
        config: the method's config object, the path of a saved one, or a dict of fields to change.
        progress: show a progress bar while images are checked.
        cache: keeps encoded images for later questions. `scan` always has one.
        plan: for `pulse_measured`, your own `Plan` in place of the one inferred from the question.
        generate_kwargs: passed to `generate`, which is greedy unless told otherwise.

    Example:
        ask(model, processor, ["a.jpg", "b.jpg"], "Which image shows a cat?").answer
    """
    configs, asked = resolve_configs(method, config), Question.create(images, question, choices)
    own = None if plan is None else as_plan(plan)
    return ask_batch(
        model, processor, [asked], method, configs, trace, streamer, progress, cache, generate_kwargs, own
    )[0]


def ask_batch(
    model: Any,
    processor: Any,
    questions: Sequence[Question],
    method: str,
    configs: Sequence[Settings],
    trace: bool | Mapping[str, Any] = False,
    streamer: Any = None,
    progress: bool = False,
    cache: ImageCache | None = None,
    options: Mapping[str, Any] | None = None,
    plan: Plan | None = None,
) -> list[Result]:
    options = options or {}
    if options.get("num_return_sequences", 1) != 1:
        raise ValueError("ask returns one result: call it again, or use generate, in place of num_return_sequences")
    if plan is not None and not getattr(configs[0], "measures", False):
        raise ValueError(f"a plan needs the method pulse_measured and a measured config; the method is {method!r}")
    recording = trace if isinstance(trace, Mapping) else {} if trace else None
    refuse_unknown(recording or (), ("layers", "heads"), "trace option")
    job = Job(
        unwrap(model), processor, questions, configs, run_method, recording, streamer, progress, cache, options, plan
    )
    results = run_method(method, job)
    for result, question in zip(results, questions, strict=True):
        result.sources = question.sources
        if (recorded := result.trace) is not None:
            recorded.method, recorded.answer, recorded.question = method, result.answer, question.in_words().wording
            columns = [list(question.images).index(number) for number in recorded.numbers]
            recorded.sources = [result.sources[column] for column in columns]
            recorded.evidence = [result.evidence[column] for column in columns] if result.evidence else []
    return results
