"""A local model's replies to requests for JSON. llguidance keeps their tokens to the schema."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import llguidance
import llguidance.hf
import torch
from PIL import Image
from transformers import LogitsProcessor, LogitsProcessorList

from ....inputs.files.names import ImageError
from ....inputs.files.pixels import digest as pixel_digest
from ....inputs.questions.chat import Part, image_part, images_in, text_part, user_chat
from ....models.backend import Backend
from ....models.prompting.prompts import without_thinking
from ....models.vision.feature_cache import scoped_cache
from ....models.vision.refusals import REFUSALS
from ....models.vision.resolution import close_look, glance, within
from ...sources.lines import cropped
from ..json_requests import RawReply, json_replies
from ..protocol import Excerpt, JsonReply, Request

_BATCH_TOKENS = 16_384  # in the prompts of one batch, which bounds its memory
# Where any whitespace is allowed, a model can write nothing else until its budget ends.
_SPACING: Any = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}


def write_json(
    backend: Backend,
    requests: Sequence[Request],
    load: Callable[[int], Image.Image],
    system: str = "",
    digest: Callable[[int], str] | None = None,
    batch_size: int = 1,
) -> list[JsonReply]:
    """load: gives a picture by its number. digest: names its pixels without opening it, where that can be done."""
    write = partial(_written, backend, load, system, batch_size)
    return json_replies(requests, write, scoped_cache(backend), digest or (lambda one: pixel_digest(load(one))), system)


def _written(
    backend: Backend, load: Callable[[int], Image.Image], system: str, batch_size: int, requests: Sequence[Request]
) -> Iterator[RawReply | str]:
    """Requests share a batch only if they show pictures alike, since a processor has one setting for them all."""
    for _, alike in itertools.groupby(requests, lambda request: (_has_pictures(request), _looks_closely(request))):
        same = list(alike)
        for start in range(0, len(same), batch_size):
            yield from _batch(backend, load, system, same[start : start + batch_size])


def _batch(
    backend: Backend, load: Callable[[int], Image.Image], system: str, requests: Sequence[Request]
) -> list[RawReply | str]:
    """A batch that is too long, or that holds a request which cannot be made, is halved."""
    budget, failure = max(request.budget for request in requests), ""
    try:
        chats = [user_chat(*_parts(backend, one, load), system=system * one.with_system) for one in requests]
        images = list(map(images_in, chats))
        largest = max(itertools.chain(*images), key=lambda image: max(image.size), default=None)
        keywords = close_look(backend)[1](largest) if largest and _looks_closely(requests[0]) else {}
        texts = list(map(without_thinking, backend.prompts.render(chats)))
        inputs = backend.prompts.tokenize(texts, images, **keywords)
        if (length := inputs["input_ids"].shape[1]) >= backend.context_length:
            failure = f"the request has {length:,} tokens, but the model's context holds {backend.context_length:,}"
    except (ImageError, *REFUSALS) as error:
        failure = str(error) or type(error).__name__
    if (half := len(requests) // 2) and (failure or length * len(requests) > _BATCH_TOKENS):
        return _batch(backend, load, system, requests[:half]) + _batch(backend, load, system, requests[half:])
    if failure:
        return [failure]
    schemas = _WithinSchemas(backend, requests)
    backend.model.generate(
        **inputs.to(backend.device),
        logits_processor=LogitsProcessorList([schemas]),
        max_new_tokens=min(budget, backend.context_length - length),
        do_sample=False,
        num_beams=1,
        num_return_sequences=1,
        repetition_penalty=1.0,
        use_cache=True,
        eos_token_id=schemas.end,
        pad_token_id=backend.padding,
    )
    replies: list[RawReply | str] = []
    for row, asked in zip(schemas.rows, inputs["attention_mask"].sum(1).tolist(), strict=True):
        pieces = backend.vocabulary.texts([token for token, _ in row])
        chances = [(piece, chance) for piece, (_, chance) in zip(pieces, row, strict=True)]
        replies.append(RawReply("".join(pieces), asked + len(row), chances))
    return replies


def _parts(backend: Backend, request: Request, load: Callable[[int], Image.Image]) -> Iterator[Part]:
    for part in request.parts:
        if isinstance(part, str):
            yield text_part(part)
        elif not isinstance(part, Excerpt):
            yield image_part(glance(backend, load(part) if isinstance(part, int) else part))
        else:
            if part.number is not None:
                image = cropped(load(part.number), part.box)
                yield image_part(within(image, close_look(backend)[0]) if part.is_close else glance(backend, image))
            yield text_part(part.text)


def _has_pictures(request: Request) -> bool:
    return any(part.number if isinstance(part, Excerpt) else not isinstance(part, str) for part in request.parts)


def _looks_closely(request: Request) -> bool:
    return any(isinstance(part, Excerpt) and part.number and part.is_close for part in request.parts)


class _WithinSchemas(LogitsProcessor):
    """Takes each row's likeliest token that its schema allows. `rows` holds those tokens with their probabilities."""

    def __init__(self, backend: Backend, requests: Sequence[Request]) -> None:
        self.end, memo = backend.end_tokens[0], backend.vocabulary.memo
        if (key := ("llguidance", self.end)) not in memo:
            memo[key] = llguidance.hf.from_tokenizer(backend.processor.tokenizer, eos_token=self.end)
        grammars = (llguidance.LLMatcher.grammar_from_json_schema(dict(one.schema), _SPACING) for one in requests)
        self._matchers = [llguidance.LLMatcher(memo[key], grammar, log_level=0) for grammar in grammars]
        if error := next((matcher.get_error() for matcher in self._matchers if matcher.is_error()), ""):
            raise ValueError(f"the JSON schema cannot be used: {error}")
        self._budgets = [request.budget for request in requests]
        self.rows: list[list[tuple[int, float]]] = [[] for _ in requests]

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> Any:
        chosen = torch.full_like(scores, -torch.inf)
        for at, (matcher, row) in enumerate(zip(self._matchers, self.rows, strict=True)):
            token = self.end
            if not matcher.is_stopped() and len(row) < self._budgets[at]:
                allowed = torch.frombuffer(bytearray(matcher.compute_logit_bias()), dtype=torch.uint8)
                allowed = allowed[: scores.shape[1]].to(scores.device)
                odds = scores[at, : len(allowed)].float().masked_fill(allowed == 0, -torch.inf).softmax(-1)
                matcher.consume_token(token := int(odds.argmax()))
                row.append((token, float(odds[token])))
            chosen[at, token] = 0
        return chosen
