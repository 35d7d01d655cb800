"""Random weights under which every part of a model has a say."""

import torch


@torch.no_grad()
def randomise(model, tok):
    for name, weight in model.named_parameters():
        # Gates, sinks and some projectors start at zero, which would make all images alike.
        shut = not weight.any() and not name.endswith("bias") and "norm" not in name
        if weight.is_floating_point() and (weight.ndim > 1 or shut):
            weight.normal_(0, 0.2, generator=torch.Generator().manual_seed(sum(name.encode())))
            weight += 0.5 * (weight.ndim < 2)
    # A trained model never writes a control token, and an uncached reference could not take one back.
    heads = (part.get_output_embeddings() for part in model.modules() if hasattr(part, "get_output_embeddings"))
    head = next(filter(None, heads)).weight
    head[[token for token in tok.added_tokens_decoder if token < len(head)]] *= 0.01
