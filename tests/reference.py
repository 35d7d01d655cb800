"""Slow, uncached references that share no code with the package."""

import contextlib
import re

import torch
import transformers as tf
from transformers.masking_utils import eager_mask

import tiny

WELL_FORMED = re.compile(
    r"(?:<plan>{free}Next focus: (I\d+(?:,I\d+)?)</plan>\n<focus:\1>{free}</focus>\n)*"
    r"<plan>{free}END</plan>\nSummary:{free}<answer>(?=\s*[^<\s]|<[^/]){free}</answer>".format(
        free=r"(?:(?!</?(?:plan|focus|answer)).)*"
    ),
    re.DOTALL,
)
_state = {}


def explicit_attention(module, query, key, value, attention_mask, scaling=None, **kwargs):
    key, value = (states.repeat_interleave(query.shape[1] // key.shape[1], 1) for states in (key, value))
    logits = query @ key.transpose(-1, -2) * scaling + _state["edit"](attention_mask)
    return (logits.softmax(-1) @ value).transpose(1, 2).contiguous(), None


tf.AttentionInterface.register("explicit", explicit_attention)
tf.AttentionMaskInterface.register("explicit", eager_mask)


@contextlib.contextmanager
def attention(model, name):
    before = model.config.get_text_config()._attn_implementation
    model.set_attn_implementation({"text_config": name})
    try:
        yield
    finally:
        model.set_attn_implementation({"text_config": before})


@torch.no_grad()
def forward(model, inputs, tokens, **keywords):
    """One pass over a single unpadded prompt and the tokens after it."""
    extended = dict(inputs)
    extended["input_ids"] = torch.cat([inputs["input_ids"], torch.tensor([tokens], dtype=torch.long)], 1)
    extended["attention_mask"] = torch.ones_like(extended["input_ids"])
    for name in {"token_type_ids", "mm_token_type_ids"} & set(inputs):
        extended[name] = torch.nn.functional.pad(inputs[name], (0, len(tokens)))
    return model(**extended, use_cache=False, **keywords)


def logits(model, inputs, tokens, edit=lambda mask: mask):
    """[len(tokens), vocabulary]: what predicts each token, with `edit` applied to every layer's additive mask."""
    _state["edit"] = edit
    with attention(model, "explicit"):
        return forward(model, inputs, tokens[:-1]).logits[0, -len(tokens) :]


def alone(model, processor, image, text, written=()):
    """The next token's logits in a chat of one image and `text`, whose tokens are kept apart from the image's."""
    head, tail = processor.apply_chat_template(
        tiny.chat([image], "§"), add_generation_prompt=True, tokenize=False
    ).split("§")
    inputs = processor(text=[head], images=[[image]], return_tensors="pt")
    return forward(model, inputs, [*processor.tokenizer.encode(text + tail), *written]).logits[0, -1]


def yes_minus_no(processor, logits):
    yes, no = (
        {processor.tokenizer.encode(text)[0] for text in (word, f" {word}", word.lower(), f" {word.lower()}")}
        for word in ("Yes", "No")
    )
    return logits[list(yes - no)].logsumexp(0) - logits[list(no - yes)].logsumexp(0)


def image_positions(model, processor, inputs, images):
    """Each image's token positions, from how many tokens the processor makes of it."""
    copies = min(len(images), 2)  # LLaVA-OneVision tiles only an image that is alone
    counts = [
        int(
            (
                tiny.plain_inputs(processor, [tiny.chat([image] * copies)])["input_ids"] == model.config.image_token_id
            ).sum()
        )
        // copies
        for image in images
    ]
    return (inputs["input_ids"][0] == model.config.image_token_id).nonzero()[:, 0].split(counts)


def texts_after(tokenizer, tokens):
    """The reply so far, once each token has been written."""
    return [tokenizer.decode(tokens[: step + 1]) for step in range(len(tokens))]


def focus_after(tokenizer, tokens):
    """The images in focus once each token has been written, read from the text alone."""
    texts = texts_after(tokenizer, tokens)
    opened = [re.search(r"<focus:([I\d,]+)>(?:(?!</focus>).)*$", text, re.DOTALL) for text in texts]
    return [[int(number) for number in re.findall(r"\d+", match[1])] if match else [] for match in opened]


def gated_logits(model, processor, inputs, images, tokens, strength, late=0, hidden=None):
    """`late` delays the gate by that many tokens. `hidden` lists the prompt positions that blind blocks do not see."""
    start, spans = inputs["input_ids"].shape[1], image_positions(model, processor, inputs, images)
    size = start + len(tokens) - 1
    bias, opened = torch.zeros(size, size), None
    for step, focus in enumerate(([[]] * late + focus_after(processor.tokenizer, tokens))[: len(tokens) - 1]):
        opened = (step if opened is None else opened) if focus else None
        for number, span in enumerate(spans, 1):
            if focus and number not in focus:
                bias[start + step, span] = -strength
        if focus and hidden is not None:
            bias[start + step, [*hidden, *range(start, start + opened)]] = -1e9
    if hidden is not None and "\nShort answer:" in processor.tokenizer.decode(tokens):
        texts = texts_after(processor.tokenizer, tokens)
        begun, labelled = (sum(f"END</plan>\n{word}" not in text for text in texts) for word in ("S", "Summary:"))
        bias[start + labelled :, start : start + begun] = -1e9
    return logits(model, inputs, tokens, lambda mask: mask + bias)


def eager_mass(model, processor, inputs, images, tokens, layers, heads=slice(None)):
    """[len(tokens), images], from `output_attentions`."""
    with attention(model, "eager"):
        attentions = forward(model, inputs, tokens[:-1], output_attentions=True).attentions
    weights = torch.stack([attentions[layer][0, heads, -len(tokens) :] for layer in layers]).mean((0, 1))
    return torch.stack([weights[:, span].sum(-1) for span in image_positions(model, processor, inputs, images)], -1)
