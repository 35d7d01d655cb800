"""Shrinks a model type's default config, part by part."""

import copy
import dataclasses
import re

import transformers as tf

import tiny

WINDOW = 48  # fewer tokens than three images and a question take


def each(value, names):
    return dict.fromkeys(names.split(), value)


# A config takes from these tables only the fields that it has.
COMMON = {
    **each(32, "out_hidden_size text_hidden_size projection_dim projector_hidden_size projection_hidden_dim"),
    **each(32, "adapter_out_dim output_dim"),
    **each(16, "moe_intermediate_size shared_expert_intermediate_size shared_experts_intermediate_size"),
    **each(4, "num_experts num_local_experts n_routed_experts moe_num_experts"),
    **each(2, "num_experts_per_tok top_k_experts moe_k"),
    **each(1, "n_group topk_group first_k_dense_replace"),
}
TEXT = {
    **COMMON,
    **tiny.TEXT,
    **each(32, "d_model embed_dim word_embed_proj_dim"),
    **each(48, "ffn_dim d_ff encoder_ffn_dim decoder_ffn_dim intermediate_size_mlp dense_intermediate_size"),
    **each(4, "layers num_layers decoder_layers attention_heads num_heads"),
    **each(4, "encoder_attention_heads decoder_attention_heads swa_num_attention_heads"),
    **each(2, "encoder_layers swa_num_key_value_heads linear_num_key_heads linear_num_value_heads linear_num_heads"),
    **each(8, "d_kv swa_head_dim query_pre_attn_scalar hidden_size_per_layer_input"),
    **each(8, "linear_key_head_dim linear_value_head_dim linear_head_dim"),
    **each(16, "kv_lora_rank q_lora_rank index_head_dim indexer_head_dim"),
    **each(8, "qk_rope_head_dim qk_nope_head_dim v_head_dim"),
    **each(8, "index_n_heads indexer_n_heads"),  # with few heads, many keys tie at a score of zero
    **each(WINDOW, "index_topk indexer_budget"),
}
ENCODER = {
    **COMMON,
    **each(16, "hidden_size embed_dim d_model encoder_hidden_size output_channels latent_channels adapter_in_dim"),
    **each(16, "intermediate_size mlp_dim d_ff encoder_ffn_dim projection_intermediate_size"),
    **each(2, "num_hidden_layers depth encoder_layers"),
    **each(2, "num_attention_heads num_key_value_heads num_heads attention_heads encoder_attention_heads"),
    **each(8, "head_dim d_kv"),
    **each(4, "patch_size pos_emb_height pos_emb_width posemb_grid_size"),
    **each(16, "image_size num_position_embeddings num_patches"),
    **each([1], "fullatt_block_indexes global_attn_indexes"),
    "deepstack_visual_indexes": [0, 1],
    "window_size": 16,
    "base_channels": 32,  # image tokenizers normalise in 32 groups
    "num_res_blocks": 1,
}
WINDOWS = ("sliding_window", "sliding_window_size", "attention_chunk_size")


def four_layers(default):
    """Keeps the kinds of layer that the full-size model mixes."""
    fields = {name: WINDOW for name in WINDOWS if vars(default).get(name)}
    if layers := vars(default).get("layer_types"):
        kinds = list(dict.fromkeys(layers))
        fields["layer_types"] = (kinds * 4)[:4]
    if layers := vars(default).get("mlp_layer_types"):
        fields["mlp_layer_types"] = [layers[0], *[layers[-1]] * 3]
    return fields


def token_ids(default, tok, roles):
    ids = {"vocab_size": len(tok), "vocab_size_per_layer_input": len(tok), "unpadded_vocab_size": len(tok)}
    roles = {"pad": tok.pad_token, "eos": tok.eos_token, "bos": tok.bos_token, **roles}
    for name in vars(default):
        if (found := re.fullmatch(r"(\w+?)(_token)?_(id|index)", name)) and found[1] in roles:
            ids[name] = roles[found[1]] and tok.convert_tokens_to_ids(roles[found[1]])
    return ids


def shrink(default, name, recipe, tok):
    """A small config of the class of `default`, which is the part called `name` (None for the whole)."""
    parts = {None: recipe.config, "text_config": recipe.text, "vision_config": recipe.vision, **recipe.parts}
    own = {key: value(tok) if callable(value) else copy.deepcopy(value) for key, value in parts.get(name, {}).items()}
    values = vars(default)
    reads_text = name in (None, "text_config", "encoder", "decoder")
    small = TEXT | four_layers(default) | token_ids(default, tok, recipe.tokens) if reads_text else ENCODER
    declared = {one.name for one in dataclasses.fields(default)} & values.keys()
    # Lists and dictionaries are left out, for the config to work them out again at the new size.
    fields = {key: values[key] for key in declared if isinstance(values[key], int | float | str)}
    fields |= {key: copy.deepcopy(small[key]) for key in declared & small.keys()}
    for key, part in values.items():
        if key in own or key not in default.sub_configs:
            continue
        if part is None and key == "vision_config":
            part = default.sub_configs[key]()
        if part is not None:
            fields[key] = shrink(part, key, recipe, tok)
    return type(default)(**fields | own)


def small_config(model_type, recipe, tok):
    return shrink(tf.AutoConfig.for_model(model_type), None, recipe, tok)
