"""The method `satm`."""

from ..baselines.instructions import step_by_step
from ..baselines.stock import generate_freely
from ..generation.jobs.job import Job
from ..generation.satm.captions import by_chat, captions_for
from ..generation.satm.loop import SATMLoop, image_counts
from ..inputs.answers.result import Result
from ..inputs.questions.chat import images_in


def satm(job: Job) -> list[Result]:
    """The prompt is that of `cot`, so the two differ by the merge alone."""
    chats, inputs = job.prepare(step_by_step)
    captions = None  # without a cache the loop writes them, from the features that `generate` has encoded
    if job.backend.cache is not None:
        images = [image for chat in chats for image in images_in(chat)]
        captions = by_chat(captions_for(job.backend, images, job.config), image_counts(chats))
    loop = SATMLoop(job.processor, chats, job.config, captions, streamer=job.streamer)
    generated, replies = generate_freely(job, inputs, job.budgets.reasoning, custom_generate=loop)
    return job.results(chats, generated, [loop.with_record(row, reply) for row, reply in enumerate(replies)])
