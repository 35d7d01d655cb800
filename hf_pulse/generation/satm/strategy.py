"""S-ATM as a `custom_generate` strategy."""

import re
from collections.abc import Sequence
from typing import Any

import torch
from transformers import PreTrainedModel

from ...inputs.answers.result import Result, build_result
from ...inputs.files.names import source_name
from ...inputs.questions.asked import TextQuestion
from ...inputs.questions.chat import Chat, images_in, parts_in
from ...inputs.questions.choices import letters_for
from ...models.passes.loop import Output, generated_rows
from ...models.prompting.prompts import Prompts
from ...models.prompting.vocabulary import vocabulary_of
from ..attention.caller import Digests, generate_arguments, holds_images, image_digests
from ..decoding.replies import read_reply
from .loop import SATMLoop


class SATM(SATMLoop):
    """Merges each next-token distribution with that of the same chat, its images replaced by their captions.

    Args:
        messages: the chat, or list of chats, that the inputs were made from.
        captions: one text for each image, in order, or a list of them for each chat. By default the model writes them.
        weight_rule: `(attention, mean_attention, config) -> weight`, in place of the attention-guided rule.
        layers, heads: where visual attention is measured; as for `AttentionRecorder`.
        streamer: by default that of `generate`.
        template_kwargs: any options that you gave the chat template.

    Example:
        strategy = SATM(processor, messages)
        output = model.generate(**inputs, custom_generate=strategy, max_new_tokens=256)
        print(strategy.results(output)[0].captions)
    """

    _first: tuple[list[list[int]], Digests] | None = None  # the prompts and images of the first generation

    def __call__(self, model: PreTrainedModel, input_ids: torch.Tensor, *arguments: Any, **keywords: Any) -> Output:
        config = keywords["generation_config"]
        copies = max(config.num_return_sequences or 1, config.num_beams or 1)
        self._require_own_inputs(model, input_ids[::copies].tolist())
        return super().__call__(model, input_ids, *arguments, **keywords)

    def _require_own_inputs(self, model: PreTrainedModel, rows: list[list[int]]) -> None:
        """The caption pathway is made from the messages, so other inputs would have another question merged in."""
        chats, prompts, given = self._chats, Prompts(self._processor), generate_arguments(model)
        if self._first is not None:
            are_own = rows == self._first[0] and holds_images(model, given, self._first[1])
        elif are_own := len(rows) == len(chats) and all(
            _asks(prompts, *pair) for pair in zip(rows, chats, strict=True)
        ):
            self._first = rows, image_digests(model, given or {})
        if not are_own:
            raise ValueError(
                "the inputs differ from the messages given to SATM: make a new one for another question or new images"
            )

    def results(self, output: Output, choices: Sequence[str] | None = None) -> list[Result]:
        """Returns a `Result` for each row of the latest output of `generate`, with `.captions` and `.merge`."""
        if not self._lengths:
            raise ValueError("results() comes after generate(custom_generate=this strategy)")
        vocabulary, copies = vocabulary_of(self._processor.tokenizer), len(self._lengths) // len(self._chats)
        options, results = dict(zip(letters_for(choices), choices or (), strict=True)), []
        for row, (tokens, count) in enumerate(zip(generated_rows(output, self._start), self._lengths, strict=True)):
            sources = list(map(source_name, images_in(self._chats[row // copies])))
            asked = TextQuestion(range(1, len(sources) + 1), options, sources=sources)
            reply = read_reply(vocabulary, tokens[:count], asked)
            ended = tokens[count - 1] in vocabulary.special
            results.append(build_result(self.with_record(row, reply.after(truncated=not ended)), asked))
        return results


def _asks(prompts: Prompts, tokens: list[int], chat: Chat) -> bool:
    """Tells whether a prompt holds the last turn. A template may change its spacing, or drop earlier text."""

    def letters(ids: list[int]) -> str:
        return re.sub(r"\W", "", prompts.text(ids))

    prompt = letters(tokens)
    return all(letters(prompts.tokens(part["text"])) in prompt for part in parts_in(chat[-1:], "text"))
