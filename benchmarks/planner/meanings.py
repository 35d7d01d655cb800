"""Small vectors for common English words, so that the reader knows a heron for a thing without having met one."""

import re

import torch
from transformers import AutoModel, AutoTokenizer

from hf_pulse.planning.reader import MEANING_WIDTH

SOURCE = "sentence-transformers/all-MiniLM-L6-v2"  # Apache-2.0
WORDS = 18_000


@torch.no_grad()
def word_meanings():
    """(words, [1 + words, MEANING_WIDTH] in int8). Half comes from the input table, half from the encoder's output."""
    tokenizer, model = AutoTokenizer.from_pretrained(SOURCE), AutoModel.from_pretrained(SOURCE)
    by_frequency = sorted(
        (token, word) for word, token in tokenizer.get_vocab().items() if re.fullmatch("[a-z]+", word)
    )
    tokens, words = zip(*by_frequency[:WORDS], strict=True)
    texts = torch.tensor([[tokenizer.cls_token_id, token, tokenizer.sep_token_id] for token in tokens])
    encoded = torch.cat([model(part).last_hidden_state.mean(1) for part in texts.split(512)])
    halves = [model.get_input_embeddings().weight[list(tokens)], encoded]
    joined = torch.cat([torch.nn.functional.normalize(half - half.mean(0)) for half in halves], -1)
    reduced = joined @ torch.linalg.svd(joined, full_matrices=False).Vh[:MEANING_WIDTH].T
    scaled = (reduced / reduced.std() * 24).round().clamp(-127, 127).to(torch.int8)
    return list(words), torch.nn.functional.pad(scaled, (0, 0, 1, 0))
