"""From a folder of pictures to a saved adapter."""

import functools
import itertools
import math
import os
import shutil
import warnings
from collections.abc import Sequence
from pathlib import Path

from accelerate import PartialState
from accelerate.utils import gather_object
from peft import PeftModel
from tqdm.auto import tqdm

from ..evaluation.scoring.verdict import is_correct
from ..generation.focus.config import PulseFocusConfig
from ..generation.focus.grammar import Grammar
from ..generation.focus.prompt import instruction
from ..inputs.files.names import ImageSource
from ..inputs.questions.chat import image_part
from ..measuring.engines.local.engine import LocalEngine
from ..models.adapters import Adapter, Taught, attached, save_taught, taught_config, taught_images
from ..models.backend import Backend
from ..models.description import describe, fingerprint
from ..models.prompting.image_settings import image_settings, set_images
from ..models.prompting.vocabulary import CLOSE_THINKING
from .config import LEAST_PICTURES, TeachingConfig
from .drawing import LEAST_QUESTIONS, Worked, draw_sets
from .own_questions import measured_reply
from .spelling import spelt
from .things import survey
from .training import Example, Labelled, Lesson, train, with_new_adapter

_SEEDS_APART = 2**32  # so that no process draws the questions of another, or of a run with another seed


def worked_sets(
    backend: Backend, images: Sequence[ImageSource], config: TeachingConfig, own: Sequence[Labelled], progress: bool
) -> list[list[Worked]]:
    """Each process measures its share, and gets the sets of all. A second call finds the measurements in the cache."""
    assert backend.cache is not None
    sources, rank = dict(enumerate(images, 1)), PartialState().process_index
    share = slice(rank, None, PartialState().num_processes)
    numbers, steps = list(sources)[share], len(range(config.steps)[share])
    try:
        engine = LocalEngine(backend, sources).cached()
        with tqdm(desc="Looking", total=len(numbers), unit="image", disable=not progress) as bar:
            seen = survey(engine, numbers, bar.update)
        if len(seen.things) < LEAST_PICTURES:
            raise ValueError(f"teaching needs at least {LEAST_PICTURES} pictures, but {len(seen.things)} could be read")
        drawn = itertools.islice(draw_sets(engine, sources, seen, config.seed + rank * _SEEDS_APART), steps)
        sets = gather_object(list(tqdm(drawn, "Asking", steps, unit="set", disable=not progress)))
        if len(sets) < config.steps:
            raise ValueError("the model is sure of too little in these pictures: use photographs of varied things")
        return sets + _own_sets(backend, own, share, seen.threshold)
    finally:
        backend.cache.flush()


def _own_sets(backend: Backend, own: Sequence[Labelled], share: slice, threshold: float) -> list[list[Worked]]:
    right = []
    for place, (question, is_right, _) in list(enumerate(own, 1))[share]:
        reply = measured_reply(backend, question, threshold)
        if reply is not None and is_right(reply.answer):
            right.append((place, reply))
    replies = dict(gather_object(right))
    left_out = [str(place) for place in range(1, len(own) + 1) if place not in replies]
    if left_out:
        warnings.warn(
            f"{len(left_out)} of your {len(own)} questions are left out of the lessons, since measured focus does not "
            f"reach their answers one image at a time: {', '.join(left_out[:20])}{' ...' * bool(left_out[20:])}",
            stacklevel=2,
        )
    return [[Worked("own", own[place - 1].question, replies[place])] for place in sorted(replies)]


def example_of(backend: Backend, worked: Worked, config: PulseFocusConfig) -> Example | None:
    """A model whose template opens its thinking is taught to close it at once."""
    question, vocabulary = worked.question, backend.vocabulary
    thinking = vocabulary.opens_thinking(backend.prompts.tokens(backend.prompts.around(image_part(None))[1]))
    grammar = Grammar(vocabulary, backend.end_tokens, config, question.asked(), thinking=thinking)
    reply = spelt(grammar, CLOSE_THINKING * thinking + worked.reply.text)
    return reply and Example(question, instruction(config, list(question.images), question.wanted), reply)


def teach(
    backend: Backend,
    images: Sequence[ImageSource],
    output: Path,
    config: TeachingConfig,
    own: Sequence[Labelled] = (),
    progress: bool = False,
    start: Adapter = None,
) -> list[Lesson]:
    """`backend` has a cache, and its model is changed. Returns the lessons. Rewards come from `own`, if there are any.

    start: an adapter to go on from, in place of a new one.
    """
    backend.require_teachable()
    # Images stay whole, so that an adapter is the same from every device.
    wanted, known = {"do_image_splitting": False} | taught_images(start), image_settings(backend.processor)
    set_images(backend.processor, {name: value for name, value in wanted.items() if name in known})
    # The teacher's questions for rewards come from further sets, which no lesson has.
    further = 0 if own else math.ceil(config.reward_steps * PartialState().num_processes / LEAST_QUESTIONS)
    count = config.steps + further
    sets = worked_sets(backend, images, config.replace(steps=count), own, progress) if count else []
    rewarded = own or [_labelled(worked) for one in sets[config.steps : count] for worked in one if worked.reply.answer]
    del sets[config.steps : count]
    examples = ([example_of(backend, worked, config.pulse) for worked in one] for one in sets)
    if not (lessons := list(filter(None, (list(filter(None, lesson)) for lesson in examples)))) and sets:
        raise ValueError("this model's tokenizer cannot spell the teacher's replies")
    train_into(output, backend, lessons, config, progress, rewarded, start)
    return list(lessons)


def _labelled(worked: Worked) -> Labelled:
    gold, choices = worked.reply.answer, list(worked.question.choices.values())
    return Labelled(worked.question, functools.partial(is_correct, gold=gold, choices=choices), gold)


def train_into(
    output: Path,
    backend: Backend,
    lessons: Sequence[Lesson],
    config: TeachingConfig,
    progress: bool,
    rewarded: Sequence[Labelled] = (),
    start: Adapter = None,
) -> None:
    """`output` appears whole or not at all. Until then, a folder beside it holds this very run's checkpoints."""
    taught = [(one.question.wording, one.question.sources, one.reply.tokens) for lesson in lessons for one in lesson]
    asked = [(one.question.wording, one.question.sources, one.gold) for one in rewarded]
    adapted = with_new_adapter(backend, config) if start is None else attached(backend.model, start, trainable=True)
    config = config.replace(rank=getattr(adapted.active_peft_config, "r", config.rank))
    kept = {} if lessons else taught_config(start)
    pulse = PulseFocusConfig.from_dict(kept or config.pulse.to_dict()).replace(gate_strength=config.gate_strength)
    run = fingerprint([describe(backend), PartialState().num_processes, config.to_dict(), taught, asked])[:12]
    (work := output.with_name(f"{output.name}.unfinished-{run}")).mkdir(parents=True, exist_ok=True)
    if lessons:
        train(backend, adapted, lessons, config, work, progress)
    if config.reward_steps:
        from .rewarding import reward  # only this stage needs TRL

        log = reward(backend, adapted, rewarded, config, pulse, work / "rewards", progress)
    adapted.eval()
    if PartialState().is_main_process:
        _save(adapted, backend, config, pulse, work / "adapter")
        if config.reward_steps:
            (work / "adapter/rewards.jsonl").write_text(log, encoding="utf-8")
        if output.exists():
            raise ValueError(f"{output} has appeared meanwhile, so the adapter is left in {work / 'adapter'}")
        (work / "adapter").rename(output)
        shutil.rmtree(work)


def _save(adapted: PeftModel, backend: Backend, config: TeachingConfig, pulse: PulseFocusConfig, folder: Path) -> None:
    """The weights are saved in half precision, which halves the file."""
    if os.path.isdir(base := backend.model.name_or_path):  # the adapter may be used from any folder
        adapted.active_peft_config.base_model_name_or_path = os.path.abspath(base)
    weights = {name: value.half() for name, value in adapted.state_dict().items() if "default" in name.split(".")}
    adapted.save_pretrained(str(folder), state_dict=weights, save_embedding_layers=False)
    (folder / "README.md").unlink(missing_ok=True)  # an empty model card
    save_taught(folder, Taught(pulse.to_dict(), image_settings(backend.processor)))
    config.save(folder / "teaching.json")
