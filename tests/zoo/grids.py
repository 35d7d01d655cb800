"""Chat models that read an image at its own resolution, as one grid of patches."""

from zoo.recipe import Recipe, id_of, mrope, square

AREA = {"patch_size": 4, "size": {"shortest_edge": 64, "longest_edge": 1024}}
CLIP_AREA = {"size": {"shortest_edge": 64, "longest_edge": 4096}}  # counted over all frames
HYBRID = {"layer_types": ["linear_attention", "full_attention"] * 2}
WINDOWED = {"layer_types": ["sliding_attention", "full_attention"] * 2, "sliding_window": 48}
LATENT = {"num_key_value_heads": 4}  # latent attention has no grouped heads


def framed(start, image, video, end, **others):
    """Qwen's layout, which many have adopted."""
    tokens = {"vision_start": start, "image": image, "video": video, "vision_end": end}
    return Recipe(start + image + end, start + video + end, tokens=tokens, pixels=AREA, **others)


QWEN = framed("<|vision_start|>", "<|image_pad|>", "<|video_pad|>", "<|vision_end|>")
QWEN2 = QWEN.but(text=mrope(2, 1, 1))
QWEN3 = QWEN2.but(frames=CLIP_AREA, like="qwen3_vl")
QWEN3_5 = QWEN3.but(text={"head_dim": 32, **mrope(2, 1, 1, partial_rotary_factor=0.25)})
QWEN4 = QWEN3_5.but(text={"hc_lowrank": 8, "indexer_kv_heads": 1, "indexer_compress_ratio": 4})
NGRAMS = {"ple_embed_dim": 32, "ngram_vocab_size_base": 256, "heads_per_ngram": 2, "split_ngram_parts": 2}
OMNI = QWEN2.but(
    image="<|vision_bos|><|IMAGE|><|vision_eos|>",
    video="<|vision_bos|><|VIDEO|><|vision_eos|>",
    tokens={"image": "<|IMAGE|>", "video": "<|VIDEO|>", "audio": "<|AUDIO|>"}
    | {"vision_start": "<|vision_bos|>", "vision_bos": "<|vision_bos|>", "audio_start": "<|audio_bos|>"}
    | {"vision_end": "<|vision_eos|>", "vision_eos": "<|vision_eos|>", "audio_end": "<|audio_eos|>"}
    | {"audio_bos": "<|audio_bos|>", "audio_eos": "<|audio_eos|>"},
    config={"vision_start_token_id": id_of("<|vision_bos|>")},
    like="qwen2_vl",
    classes={"processor": "Qwen2_5OmniProcessor", "feature_extractor": "WhisperFeatureExtractor"},
)


def delimited(image, video, **others):
    """Images and videos each have a start, a placeholder and an end of their own."""
    tokens = {
        kind + role: token
        for kind, three in {"image": image, "video": video}.items()
        for role, token in zip(["_start", "", "_end"], three, strict=True)
    }
    return Recipe("".join(image), "".join(video), tokens=tokens, pixels=AREA, **others)


GLM = delimited(
    ["<|begin_of_image|>", "<|image|>", "<|end_of_image|>"],
    ["<|begin_of_video|>", "<|video|>", "<|end_of_video|>"],
    text=mrope(2, 1, 1),
    frames=CLIP_AREA,
    like="glm4v",
)
HALF_ROTARY = {"head_dim": 16, **mrope(2, 1, 1, partial_rotary_factor=0.5)}
PIXTRAL = Recipe(
    "[IMG]",
    tokens={"image": "[IMG]", "image_break": "[IMG_BREAK]", "image_end": "[IMG_END]"},
    vision={"image_size": 32},
    pixels={"patch_size": square(4), "size": {"longest_edge": 32}},
    processor={"patch_size": 4, "spatial_merge_size": 2},
)
GEMMA4 = Recipe(
    "<|image|>",
    "<|video|>",
    tokens={"boi": "<|image>", "image": "<|image|>", "eoi": "<image|>", "video": "<|video|>"}
    | {"boa": "<|audio>", "audio": "<|audio|>", "eoa": "<audio|>"},
    text={"global_head_dim": 16, "final_logit_softcapping": 30.0},
    pixels={"patch_size": 4, "max_soft_tokens": 70},
    frames={"num_frames": 2},
    classes={"feature_extractor": "Gemma4AudioFeatureExtractor"},
)
MUSE = Recipe(
    "<|patch|>",
    "<|video|>",
    tokens={"image": "<|patch|>", "video": "<|video|>", "audio": "<|audio|>"},
    others=("<|image_start|>", "<|image_end|>", "<|vid_start|>", "<|vid_end|>", "<|vid_frame_separator|>"),
    config={"out_hidden_size": 64},
    pixels={"patch_size": 4, "max_image_tokens": 16},
    frames={"return_metadata": True},  # the processor needs it for timestamps, and does not ask for it
)
INKLING = Recipe(
    "<|content_image|><|unused_200054|>",
    tokens={"image": "<|unused_200054|>", "image_bos": "<|content_image|>"}
    | {"audio": "<|unused_200053|>", "audio_bos": "<|content_audio_input|>"},
    pixels={"size": square(8)},
)
HUNYUAN = ["<｜hy_place▁holder▁no▁100｜>", "<｜hy_place▁holder▁no▁102｜>", "<｜hy_place▁holder▁no▁101｜>"]
ERNIE = ["<|IMAGE_START|>", "<|IMAGE_PLACEHOLDER|>", "<|IMAGE_END|>"]


def return_token_types(model, processor):
    """The model needs them, and its processor leaves them out by default."""
    processor.return_mm_token_type_ids = True


RECIPES = {
    "qwen2_vl": QWEN2.but(vision={"hidden_size": 32}),
    "qwen2_5_vl": QWEN2.but(tiny="qwen2_5_vl"),
    "qwen3_vl": QWEN3.but(tiny="qwen3_vl"),
    "qwen3_vl_moe": QWEN3.but(tiny="qwen3_vl_moe"),
    "qwen3_5": QWEN3.but(tiny="qwen3_5"),
    "qwen3_5_moe": QWEN3_5,
    "qwen4": QWEN4,
    "qwen4_exp": QWEN4.but(text=NGRAMS | {"ple_layer_ids": [1]}),
    "qwen4_moe": QWEN4.but(text=NGRAMS | {"ple_layer_ids": [1]}),
    "qwen2_5_omni_thinker": OMNI,
    "qwen3_omni_moe_thinker": QWEN2.but(
        tokens={"vision_bos": "<|vision_start|>", "vision_eos": "<|vision_end|>", "audio": "<|audio_pad|>"}
        | {"audio_bos": "<|audio_start|>", "audio_start": "<|audio_start|>", "audio_eos": "<|audio_end|>"},
        config={"vision_start_token_id": id_of("<|vision_start|>")},
        parts={"audio_config": {"downsample_hidden_size": 8}},
        like="qwen2_vl",
        classes=OMNI.classes | {"processor": "Qwen3OmniMoeProcessor"},
    ),
    "cosmos3_omni": QWEN3,
    "cosmos3_edge": QWEN3.but(frames={"return_metadata": True}, mend=return_token_types),
    "cohere_compass": framed(
        "<|VISION_START|>", "<|IMAGE_PAD|>", "<|VIDEO_PAD|>", "<|VISION_END|>", frames=CLIP_AREA, text=WINDOWED
    ).but(text={"rope_parameters": {"sliding_attention": mrope(2, 1, 1)["rope_parameters"], "full_attention": None}}),
    "lfm3_vl": QWEN.but(
        text={"layer_types": ["conv", "full_attention", "sliding_attention", "full_attention"]},
        vision={"layer_types": ["conv", "full_attention"]},
        frames=CLIP_AREA,
    ),
    "llava_onevision1_5": QWEN.but(pixels={"temporal_patch_size": 1}),
    "exaone4_5": framed("<vision>", "<|image_pad|>", "<|video_pad|>", "</vision>"),
    "hyperclovax_vision_v2": delimited(
        ["<|image_start|>", "<|IMAGE_PAD|>", "<|image_end|>"], ["<|video_start|>", "<|VIDEO_PAD|>", "<|video_end|>"]
    ),
    "video_llama_3": Recipe(
        "<|image_pad|>\n",
        "<|video_pad|>\n",
        tokens={"image": "<|image_pad|>", "video": "<|video_pad|>"},
        vision={"patch_size": 8},
        pixels=AREA | {"patch_size": 8},
    ),
    "dots3_note": Recipe(
        "<|img|><|imgpad|><|endofimg|>",
        "<|video_pad|>",
        tokens={"image": "<|imgpad|>", "video": "<|video_pad|>", "audio": "<|audio_comp_pad|>"},
        text=LATENT
        | {"swa_num_attention_heads": 2, "swa_num_key_value_heads": 2, "swa_q_lora_rank": 16, "swa_kv_lora_rank": 24}
        | {"swa_head_dim": 24, "swa_qk_nope_head_dim": 16, "swa_v_head_dim": 8, "head_dim": 16},
        vision={"pyramid_num_routed": [0, 4]},
        parts={"audio_config": {"downsample_hidden_size": 8, "adapter_input_size": 16}},
        pixels=AREA | {"temporal_patch_size": 1},
        frames=CLIP_AREA,
        classes={"feature_extractor": "Dots3NoteFeatureExtractor"},
    ),
    "glm4v": GLM,
    "glm46v": GLM,
    "glmga": GLM.but(like="glm46v"),
    "glm_ocr": GLM.but(like="glm46v"),
    "glm4v_moe": GLM.but(text=HALF_ROTARY),
    "glm5_next": delimited(
        ["<|begin_of_image|>", "<|image|>", "<|end_of_image|>"],
        ["<|begin_of_video|>", "<|video|>", "<|end_of_video|>"],
        text=LATENT | {"qk_rope_head_dim": 0, "index_kpool": 4},
    ).but(pixels={"min_image_tokens": 4, "max_image_tokens": 16}),
    "ernie4_5_vl_moe": delimited(
        ERNIE,
        ["<|VIDEO_START|>", "<|VIDEO_PLACEHOLDER|>", "<|VIDEO_END|>"],
        text=mrope(1, 1, 2) | {"moe_intermediate_size": [16, 8]},
        frames={"draw_on_frames": False},  # drawing timestamps needs the checkpoint's font
    ),
    "paddleocr_vl": framed(*ERNIE[:2], "<|video_pad|>", ERNIE[2], text=mrope(2, 1, 1)).but(video=None),
    "hunyuan_vl": Recipe(
        "".join(HUNYUAN),
        tokens=dict(zip(["image_start", "image", "image_end"], HUNYUAN, strict=True))
        | {"im_start": HUNYUAN[0], "im_end": HUNYUAN[2], "im_newline": "<｜hy_place▁holder▁no▁103｜>"},
        text=mrope(1, 1, 1, 1),
        vision={"max_image_size": 32, "min_image_size": 8},
        pixels=AREA,
    ),
    "hy_v4_vl": QWEN2.but(text=LATENT, vision={"max_image_size": 32}, frames=CLIP_AREA),
    "kimi_k25": Recipe(
        "<|media_begin|>image<|media_content|><|media_pad|><|media_end|>\n",
        "<|kimi_k25_video_placeholder|>",
        tokens={"image": "<|media_pad|>", "video": "<|kimi_k25_video_placeholder|>"}
        | {"vision_start": "<|media_begin|>", "vision_end": "<|media_end|>"},
        config={"projection_hidden_size": 16},
        text=LATENT,
        pixels={"patch_size": 4},
    ),
    "minimax_m3_vl": Recipe(
        "]<]image[>[",
        "]<]video[>[",
        tokens={"image": "]<]image[>[", "video": "]<]video[>["},
        others=("]<]start of image[>[", "]<]end of image[>["),
        text={"rotary_dim": 4, "shared_intermediate_size": 16, "index_block_size": 8, "index_topk_blocks": 6}
        | {"layer_types": ["full_attention", "indexed_attention"] * 2, "index_n_heads": 2},
        vision={"hidden_size": 24},
        pixels=AREA,
    ),
    "ovis2_5": delimited(
        ["<ovis_image_start>", "<ovis_visual_atom>", "<ovis_image_end>"],
        ["<ovis_video_start>", "<|video_pad|>", "<ovis_video_end>"],
        vision={"vocab_size": 32},
        frames=CLIP_AREA,
    ).but(image="<ovis_visual_atom>\n", video="<|video_pad|>\n"),
    "mistral3": PIXTRAL,
    "mistral_large4": PIXTRAL.but(text=LATENT),
    "lighton_ocr": PIXTRAL.but(
        image="<|image_pad|>",
        tokens={"image": "<|image_pad|>", "image_break": "<|vision_pad|>", "image_end": "<|vision_end|>"},
    ),
    "gemma4": GEMMA4.but(text={"num_kv_shared_layers": 2}, vision={"position_embedding_size": 64}),
    "diffusion_gemma": GEMMA4.but(
        video=None, config={"canvas_length": 8}, vision={"position_embedding_size": 64}, like="gemma4"
    ),
    "gemma4_unified": GEMMA4.but(
        vision={"mm_embed_dim": 16, "output_proj_dims": 16, "mm_posemb_size": 64},
        classes={"feature_extractor": "Gemma4UnifiedAudioFeatureExtractor"},
    ),
    "muse_glimmer": MUSE,
    "muse_spark": MUSE.but(
        text={"moe_hidden_size": 16},
        parts={"audio_config": {"hidden_sizes": (8, 8, 8, 8), "num_hidden_layers": 4}},
        classes={"feature_extractor": "MuseSparkFeatureExtractor"},
    ),
    "inkling_mm_model": INKLING.but(
        text={"logits_mup_width_multiplier": 2.0},
        vision={"patch_size": 8, "n_layers": 2},
        classes={"feature_extractor": "InklingFeatureExtractor"},
    ),
    "inkling2": INKLING.but(text={"n_layers_per_attn_res_block": 2}),
    "inkling2_loop": INKLING.but(
        text={"n_layers_per_attn_res_block": 2, "loop_layer_index_start": 2, "loop_layer_index_end": 4}
    ),
    "nemotron_h_omni": Recipe(
        "<image>\n",
        "<video>\n",
        tokens={"image": "<image>", "video": "<video>", "audio": "<so_embedding>"},
        others=("<img>", "</img>"),
        config={"vision_hidden_size": 16},
        text={"mamba_num_heads": 4, "mamba_head_dim": 16, "n_groups": 2, "ssm_state_size": 8, "chunk_size": 16}
        | {"moe_shared_expert_intermediate_size": 16},
        vision={"max_img_size": 32},
        pixels={"patch_size": 4, "min_num_patches": 16, "max_num_patches": 64},
        frames={"norm_mean": [0.5] * 3, "norm_std": [0.5] * 3, "video_target_num_patches": 16},
        classes={"feature_extractor": "ParakeetFeatureExtractor"},
    ),
}
