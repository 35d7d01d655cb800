"""A tiny random model, with its real processor, for nearly every type of `AutoModelForImageTextToText`.

The recipes follow transformers 5.27. On other versions the package imports, but a build may fail.
"""

import torch
import transformers as tf

import tiny
from zoo import captioners, configs, grids, processors, tiles, weights

RECIPES = grids.RECIPES | tiles.RECIPES | captioners.RECIPES
TYPES = sorted(RECIPES)
NOT_BUILT = {
    "evolla": "reads proteins, not images",
    "fuyu": "a base model with no chat template",
    "instructblipvideo": "reads only video, and has no chat template",
    "mistral4": "reads only text; its checkpoints with vision are of type mistral3",
    "pi0": "predicts a robot's actions, not text",
    "pi05": "predicts a robot's actions, not text",
    "pp_formulanet": "an encoder-decoder that transcribes formulas, with no chat template",
    "shieldgemma2": "a safety classifier whose processor writes its own prompts",
    "udop": "an encoder-decoder that needs a page's words and their boxes",
}


def build(model_type, attention=None):
    """A seeded fp32 model in eval mode, and its processor. Without `attention` it attends as it does by default."""
    recipe = RECIPES[model_type]
    if recipe.tiny:
        config, processor = getattr(tiny, recipe.tiny)()
        processor = processors.with_video(processor, model_type, recipe)
    else:
        processor = processors.small_processor(model_type, recipe)
        config = configs.small_config(model_type, recipe, processor.tokenizer)
    tok = processor.tokenizer
    torch.manual_seed(0)
    model = tf.AutoModelForImageTextToText.from_config(config, attn_implementation=attention, dtype=torch.float32)
    weights.randomise(model, tok)
    start = {"decoder_start_token_id": tok.bos_token_id or tok.pad_token_id} if config.is_encoder_decoder else {}
    kind = type(model.generation_config)  # diffusion has a kind of its own
    model.generation_config = kind(eos_token_id=tok.eos_token_id, pad_token_id=tok.pad_token_id, **start)
    if recipe.mend:
        recipe.mend(model, processor)
    return model.eval(), processor
