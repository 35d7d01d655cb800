"""A teacher-forced pass beside the decoding of the same replies, for the tests and the census."""

import torch

import tiny
from hf_pulse import ImageCache, PulseFocus
from hf_pulse.generation.focus.config import PulseFocusConfig
from hf_pulse.inputs.questions.question import Question
from hf_pulse.models.backend import Backend
from hf_pulse.teaching.course import example_of
from hf_pulse.teaching.drawing import Worked
from hf_pulse.teaching.packing import can_pack
from hf_pulse.teaching.replies import Reply, Step
from hf_pulse.teaching.training import pass_for

REPLIES = {
    "Which image shows the thing?": Reply(
        "Found: none", [Step(2, "It? no", "Found: none"), Step(1, "It? yes", "Found: I1")], "Image 1", "A"
    ),
    "Why?": Reply("Left: A", [Step(1, "Éh? no", "Left: B")], "no", "B"),
}


def dictating(strategy, tokens):
    """The strategy, made to write `tokens` as far as the format lets it. Janus would drop a processor of ours."""

    def decode(model, input_ids, logits_processor, stopping_criteria, generation_config, **keywords):
        def dictate(so_far, scores):
            wanted = torch.tensor(tokens[so_far.shape[1] - input_ids.shape[1]])
            return torch.full_like(scores, -1e4).index_fill(1, wanted, 0)

        return strategy(model, input_ids, [dictate], stopping_criteria, generation_config, **keywords)

    return decode


def lesson_for(backend, config, images):
    questions = [Question.create(images, text, ["Image 1", "Image 2"]) for text in REPLIES]
    return [example_of(backend, Worked("", one, REPLIES[one.text]), config) for one in questions]


def forced_and_decoded(model, processor, trained=2.0, decoded=2.0, images=None):
    """The logits of the tokens that the model chooses, in training and in `generate`, under two gate strengths."""
    backend, config = Backend(model, processor, ImageCache()), PulseFocusConfig(gate_strength=decoded, taught=True)
    lesson, expected = lesson_for(backend, config, images or tiny.pictures(2)), []
    with backend.gating(), torch.no_grad():
        groups = [lesson] if can_pack(backend) else [[example] for example in lesson]
        forced = torch.cat([pass_for(backend, group, trained).logits(model) for group in groups])
        for question, instruction, reply in lesson:
            inputs = backend.encode([question.chat(instruction)])
            strategy = PulseFocus(model, processor, inputs, config, choices=list(question.choices.values()))
            output = model.generate(
                **inputs,
                custom_generate=dictating(strategy, reply.tokens),
                max_new_tokens=1000,
                do_sample=False,
                return_dict_in_generate=True,
                output_logits=True,
            )
            assert strategy.results(output)[0].text.endswith(REPLIES[question.text].text)
            expected.append(torch.cat(output.logits)[torch.tensor(reply.chosen)])
    return forced, torch.cat(expected)
