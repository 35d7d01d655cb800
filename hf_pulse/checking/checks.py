"""The checks. Each returns its error against a reference, or raises `Skipped`."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import torch
from PIL import ImageOps

from ..api.ask import ask
from ..baselines.instructions import step_by_step
from ..generation.adapters.processor import PlanFocusStoppingCriteria, PulseFocusLogitsProcessor
from ..generation.adapters.strategy import PulseFocus
from ..generation.focus.blind import question_tokens
from ..generation.focus.config import PulseFocusConfig
from ..generation.satm.config import SATMConfig
from ..generation.satm.strategy import SATM
from ..generation.tracing.recorder import AttentionRecorder
from ..inputs.questions.chat import image_part, replace_images, text_part
from ..inputs.questions.question import Question
from ..models.conversation import turns_of
from ..models.passes.branches import branch
from ..models.passes.stepper import Stepper
from ..models.prompting.prompts import Inputs
from ..models.switch import GATED
from ..models.versions import FEATURES
from ..models.vision.feature_cache import with_cached_images
from . import reference
from .bench import QUESTION, Bench, Limited, Skipped, distance

# A strong gate, so that its effect stands out from rounding in half precision.
_STRONG = PulseFocusConfig(
    gate_strength=20.0, sweep=True, max_cycles=1, focus_budget=4, summary_budget=0, answer_budget=1
)
_BUDGET, _CHECK = 256, "Does this image show a cat?"
_PLAN = {"operator": "list", "checks": [_CHECK]}


class _Stop(Exception):
    """Ends a forward pass early."""


def spans(bench: Bench) -> float:
    """Returns the share of the decoder's inputs that change with an image, but are not counted as that image's."""
    backend, images, seen = bench.backend, bench.images, []

    def note(layer: torch.nn.Module, args: tuple[torch.Tensor, ...], kwargs: dict[str, torch.Tensor]) -> None:
        hidden = args[0] if args else kwargs["hidden_states"]
        seen.append(hidden.float().cpu().movedim(hidden.shape.index(length), 0).flatten(1))
        raise _Stop

    plain = dict(backend.prompts.bare(images))  # side by side, and with no record of how they were made
    owners, length = backend.image_map(plain)[0], plain["input_ids"].shape[1]
    with backend.decoder_layers[0].register_forward_pre_hook(note, with_kwargs=True):
        for changed in range(len(images) + 1):
            shown = [ImageOps.invert(image) if number == changed else image for number, image in enumerate(images, 1)]
            with suppress(_Stop):
                bench.model(**backend.prompts.bare(shown).to(backend.device))
    changes = [(other - seen[0]).norm(dim=-1) for other in seen[1:]]
    moved = [owners[change > 0.01 * change.max()] for change in changes]
    return max(float((found != number).float().mean().nan_to_num(1.0)) for number, found in enumerate(moved, 1))


def kept_features(bench: Bench) -> float:
    if FEATURES not in (inputs := bench.inputs(bench.chats[0])):
        raise Skipped("they cannot be kept for this model")
    return distance(bench.generate(inputs, 1)[1][0], bench.stock[1][:1])


def neutral_attention(bench: Bench) -> float:
    with bench.backend.gating():
        (tokens,), (logits,) = bench.generate(inputs := bench.inputs(bench.chats[0]))
    return distance(logits, reference.stock_logits(bench.backend, inputs, tokens))


def _focus(bench: Bench, rows: int, config: PulseFocusConfig, as_processor: bool) -> float:
    backend, chats, errors = bench.backend, bench.chats[:rows], []
    with backend.gating():
        inputs = bench.inputs(*chats)
        if as_processor:
            pulse: Any = PulseFocusLogitsProcessor(bench.model, bench.processor, inputs, config)
            keywords: dict[str, Any] = {
                "logits_processor": [pulse],
                "stopping_criteria": [PlanFocusStoppingCriteria(pulse)],
            }
        else:
            keywords = {"custom_generate": (pulse := PulseFocus(bench.model, bench.processor, inputs, config))}
        replies, logits = bench.generate(inputs, _BUDGET, **keywords)
        sequences = torch.cat([inputs["input_ids"].cpu(), torch.tensor(replies)], 1)
    for chat, result, ours in zip(chats, pulse.results(sequences), logits, strict=True):
        alone, tokens = bench.inputs(chat), result.token_ids
        ids, owners = alone["input_ids"], backend.image_map(alone)
        hidden = question_tokens(backend.prompts, ids, torch.ones_like(ids), owners)[0] if config.blind else None
        edit = reference.gate(backend, owners[0], tokens, config.gate_strength, hidden)
        errors.append(distance(ours[: len(tokens)], reference.expected(backend, alone, tokens, edit).logits))
    return max(errors)


def gate_by_processor(bench: Bench) -> float:
    if bench.backend.family.drops_processors:
        raise Limited("its generate drops logits processors, so use the strategy")
    return _focus(bench, 1, _STRONG, True)


def gate_by_strategy(bench: Bench) -> float:
    return _focus(bench, 1, _STRONG, False)


def padded_batch(bench: Bench) -> float:
    if (error := _focus(bench, 2, _STRONG, False)) > bench.tolerance:
        rows, logits = bench.generate(bench.inputs(*bench.chats))
        alone = reference.stock_logits(bench.backend, bench.inputs(bench.chats[1]), rows[1])
        if distance(logits[1], alone) > bench.tolerance:
            raise Limited("stock generation also changes when it is padded, so use batches of one")
    return error


def blind_blocks(bench: Bench) -> float:
    if bench.backend.is_recurrent:
        raise Skipped("they are written from each image alone")
    return _focus(bench, 1, _STRONG.replace(blind=True), False)


def branches(bench: Bench) -> float:
    backend, inputs = bench.backend, bench.inputs(bench.chats[0])
    owners, start = backend.image_map(inputs)[0], inputs["input_ids"].shape[1]
    views = torch.stack([-_STRONG.gate_strength * ((owners > 0) & (owners != number)) for number in (1, 2)])
    feeds, errors = [backend.prompts.tokens(text) for text in ("Image 1 shows a", "It is")], []
    with backend.gating():
        branched = branch(Stepper.prefill(bench.model, inputs), views[None].to(backend.device, bench.model.dtype))
        steps = [
            branched.step({(0, index): tokens[part] for index, tokens in enumerate(feeds)}).cpu()
            for part in (slice(-1), slice(-1, None))
        ]
    for view, tokens, ours in zip(views, feeds, torch.stack(steps, 1), strict=True):
        bias = torch.zeros(start + len(tokens), start + len(tokens))
        bias[start:, :start] = view
        errors.append(
            distance(ours, reference.expected(backend, inputs, [*tokens, 0], reference.adding(bias)).logits[-2:])
        )
    return max(errors)


def trace(bench: Bench) -> float:
    inputs = bench.inputs(bench.chats[0])
    with AttentionRecorder(bench.model, bench.processor, inputs) as recorder:
        (tokens,), _ = bench.generate(inputs)
    (traced,) = recorder.traces(torch.cat([inputs["input_ids"].cpu(), torch.tensor([tokens])], 1))
    weights, owners = reference.expected(bench.backend, inputs, tokens).weights, bench.backend.image_map(inputs)[0]
    mean = torch.stack([weights[layer][:, : len(owners)] for layer in traced.layers]).mean(0)
    mass = torch.stack([mean[:, owners == number].sum(-1) for number in (1, 2)], -1)
    return float((torch.from_numpy(traced.mass) - mass).abs().max())


def _measured(bench: Bench, evidence: Any) -> float:
    """Compares the evidence with the model's own answer about each image alone."""
    backend, errors = bench.backend, []
    opening, text = (
        backend.prompts.around(image_part(None))[0],
        f"{_CHECK} Answer yes or no.{backend.prompts.to_answer}",
    )
    yes, no = (
        {backend.vocabulary.spell(form)[0] for form in (word, f" {word}", word.lower(), f" {word.lower()}")}
        for word in ("Yes", "No")
    )
    for image, values in zip(bench.images, evidence, strict=True):
        known, rest = (opening + text, []) if backend.ungateable else (opening, backend.prompts.tokens(text))
        inputs = with_cached_images(backend, backend.tokenize([known], [[image]]), [[image]])
        logits = reference.stock_logits(backend, inputs, [*rest, 0])[-1]
        wanted = float(logits[list(yes - no)].logsumexp(0) - logits[list(no - yes)].logsumexp(0))
        errors.append(abs(math.log(values[_CHECK] / (1 - values[_CHECK])) - wanted) / logits[logits.abs() < 1e4].std())
    return float(max(errors))


def measured_by_ask(bench: Bench) -> float:
    result = ask(bench.model, bench.processor, bench.images, QUESTION, plan=_PLAN, cache=bench.backend.cache)
    return _measured(bench, result.evidence)


def measured_by_generate(bench: Bench) -> float:
    backend, inputs = bench.backend, bench.inputs(bench.chats[0])
    if (
        read := turns_of(backend, inputs["input_ids"][0].tolist(), backend.image_map(inputs)[0].tolist())[1]
    ) != QUESTION:
        raise ValueError(f"the question was read from the prompt as {read!r}")
    if backend.family.equal_shares:
        raise Skipped("an image alone has more tokens than beside another")
    with reference.attending(backend, None if backend.ungateable else GATED):
        strategy = PulseFocus(bench.model, bench.processor, inputs, PulseFocusConfig.measured(), plan=_PLAN)
        output = bench.model.generate(**inputs, custom_generate=strategy, max_new_tokens=_BUDGET, do_sample=False)
    return _measured(bench, strategy.results(output)[0].evidence)


def satm(bench: Bench) -> float:
    """With all the weight on either pathway, it is stock generation on that pathway's prompt."""
    chat, captions, errors = bench.chats[0], ["A red door.", "Two boats."], []
    inputs = with_cached_images(bench.backend, bench.backend.encode([chat]), [bench.images])
    captioned = bench.backend.encode([replace_images(chat, lambda number, _: [text_part(f"{captions[number - 1]}\n")])])
    for weight, prompt in enumerate((inputs, captioned)):
        strategy = SATM(bench.processor, chat, SATMConfig(), captions, weight_rule=lambda *_, weight=weight: weight)  # type: ignore[misc]
        (tokens,), (logits,) = bench.generate(inputs, custom_generate=strategy)
        errors.append(distance(logits, reference.stock_logits(bench.backend, prompt, tokens)))
    return max(errors)


def _baseline(bench: Bench, method: str, config: dict[str, float]) -> tuple[Inputs, torch.Tensor]:
    """Returns the method's prompt, and the logits of its first token."""
    seen, question = [], Question.create(bench.images, QUESTION)
    with bench.model.register_forward_hook(lambda _, __, output: seen.append(output.logits[:, -1].float().cpu())):
        asked = bench.model, bench.processor, bench.images, QUESTION, method
        ask(*asked, config=config, cache=bench.backend.cache, max_new_tokens=1)
    inputs = bench.backend.encode([question.chat(step_by_step(question))])
    return with_cached_images(bench.backend, inputs, [bench.images]), seen[-1]


def cross_non_causal(bench: Bench) -> float:
    inputs, logits = _baseline(bench, "cross_non_causal", {})
    visual = bench.backend.image_map(inputs)[0] > 0

    def both_ways(mask: torch.Tensor) -> torch.Tensor:
        return mask.masked_fill((visual[-mask.shape[2] :, None] & visual).to(mask.device), 0)

    return distance(logits, reference.expected(bench.backend, inputs, [0], both_ways).logits)


def neutral_delimiters(bench: Bench) -> float:
    inputs, logits = _baseline(bench, "delimiter_scaling", {"scale": 1.0})
    return distance(logits, reference.stock_logits(bench.backend, inputs, [0]))


class Check(NamedTuple):
    name: str
    run: Callable[[Bench], float]
    needs_gate: bool = True


CHECKS = (
    Check("which tokens are which image", spans),
    Check("kept image features, against pixels", kept_features, False),
    Check("pulse_gated with no gate, against stock", neutral_attention),
    Check("pulse: the gate, by the logits processor", gate_by_processor),
    Check("pulse: the gate, by the strategy", gate_by_strategy),
    Check("pulse: a padded batch", padded_batch),
    Check("pulse_grounded: blind blocks", blind_blocks),
    Check("pulse_grounded, shared_prefill: branches", branches),
    Check("pulse_measured and scan, in ask", measured_by_ask, False),
    Check("pulse_measured, in generate", measured_by_generate, False),
    Check("satm: each pathway, against stock", satm),
    Check("cross_non_causal", cross_non_causal),
    Check("delimiter_scaling by 1, against stock", neutral_delimiters),
    Check("a trace, against eager attention", trace),
)
