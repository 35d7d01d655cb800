"""`ask`, for a served model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...inputs.answers.result import Result
from ...inputs.files.images import list_images
from ...inputs.questions.asked import refers_by_position
from ...inputs.questions.question import Question
from ...measuring.engines.served.server import Server
from ...measuring.plans.plan import Plan
from ...measuring.plans.saved import as_plan
from ...storage.cache import ImageCache
from ..options import ConfigSource, configure
from .method import ServedJob, require_served


def ask_server(
    server: Server,
    images: Any,
    question: str | Sequence[str],
    method: str,
    choices: Sequence[str] | None = None,
    trace: bool | Mapping[str, Any] = False,
    *,
    config: ConfigSource = None,
    streamer: Any = None,
    progress: bool = False,
    cache: ImageCache | None = None,
    plan: Plan | Mapping[str, Any] | None = None,
    several: bool = False,
    exhaustive: bool = False,
    fps: float = 1.0,
    **options: Any,
) -> Result | list[Result]:
    """The arguments are those of `hf_pulse.ask`."""
    configured, is_list = configure(method, config), isinstance(question, list | tuple)
    require_served(configured, trace)
    if streamer is not None:
        raise ValueError("a streamer needs the model's tokens, which a server does not share")
    if not (texts := list(question) if is_list else [question]):
        raise ValueError("the list of questions is empty")
    listing = list_images([] if images is None else images, fps, refers_by_position(texts, choices))
    asked = [Question.create(listing, text, choices, several) for text in texts]  # type: ignore[arg-type]
    own = None if plan is None else as_plan(plan)
    job = ServedJob(server, cache or ImageCache(), configured, options, own, progress, exhaustive)
    results = job.run([replace(one, images=asked[0].images) for one in asked])
    return results if is_list else results[0]
