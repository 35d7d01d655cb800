"""Chat models that read an image at a fixed size, whole or cut into tiles."""

from zoo.grids import HYBRID
from zoo.recipe import Recipe, id_of, square

SQUARE = {"size": square(16)}
CROP = {"size": {"shortest_edge": 16}, "crop_size": square(16)}
TILES = SQUARE | {"crop_to_patches": True, "max_patches": 3}
PINPOINTS = {"image_grid_pinpoints": [[16, 32], [32, 16], [32, 32]]}
ROWS = tuple(f"<row_{row}_col_{column}>" for row in (1, 2, 3) for column in (1, 2, 3))
IMAGE = {"image": "<image>"}

LLAVA = Recipe(
    "<image>\n",
    images_first=True,
    tokens=IMAGE | {"bos": "<s>"},
    adds_bos=True,
    vision={"patch_size": 8},
    pixels=CROP,
    processor={"patch_size": 8, "vision_feature_select_strategy": "default", "num_additional_image_tokens": 1},
)
LLAVA_NEXT = LLAVA.but(config=PINPOINTS, pixels=PINPOINTS)
VIDEO = {"video": "<video>\n", "tokens": {"video": "<video>"}}
IDEFICS = Recipe("<image>", tokens=IMAGE, others=("<fake_token_around_image>", "<end_of_utterance>"))
COHERE = {"boi": "<|START_OF_IMG|>", "eoi": "<|END_OF_IMG|>", "img_line_break": "<|IMG_LINE_BREAK|>"}
COHERE |= {"image": "<|IMG_PATCH|>"}
DEEPSEEK = Recipe(
    "<image_placeholder>",
    tokens={"image": "<image_placeholder>"},
    vision={"patch_size": 8},
    pixels=SQUARE | {"min_size": 4},
    processor={"num_image_tokens": 4},
)
SAM = {"patch_size": 16, "image_size": 128, "window_size": 2, "downsample_channels": [16, 16]}
DEEPSEEK_OCR = Recipe(
    "<image>\n",
    tokens=IMAGE,
    text={"mlp_layer_types": ["dense", "sparse", "sparse", "sparse"]},
    parts={"sam_config": SAM},
    pixels={"size": square(128), "tile_size": 64},
)
MINICPM = Recipe(
    "<|image_pad|>\n",
    "<|video_pad|>\n",
    tokens={"image": "<|image_pad|>", "video": "<|video_pad|>", "image_start": "<image>", "image_end": "</image>"}
    | {
        "slice_start": "<slice>",
        "slice_end": "</slice>",
        "image_id_start": "<image_id>",
        "image_id_end": "</image_id>",
    },
    config={"insert_layer_id": 0},
    text=HYBRID | {"head_dim": 32},
    vision={"patch_size": 2},
    pixels={"patch_size": 2, "scale_resolution": 16, "max_slice_nums": 3},
)
MOLMO = Recipe(
    "<|image|>",
    "<|video|>",
    images_first=True,
    tokens={"image": "<|image|>", "video": "<|video|>", "image_patch": "<im_patch>", "image_col": "<im_col>"}
    | {"image_start": "<im_start>", "image_end": "<im_end>", "low_res_image_start": "<low_res_im_start>"}
    | {"frame_start": "<frame_start>", "frame_end": "<frame_end>", "image_low_res": "<im_low>"},
    vision={"image_size": [16, 16]},
    parts={"adapter_config": {"vision_feature_layer": [1, 0]}},
    pixels=SQUARE | {"patch_size": 4, "max_crops": 2, "overlap_margins": [1, 1]},
)
GOT = Recipe(
    "<img>" + "<imgpad>" * 4 + "</img>\n",
    tokens={"image": "<imgpad>"},
    vision={"patch_size": 2, "window_size": 2},
    pixels=SQUARE,
)


VOCABULARY_MAP = {"vocabulary_map": lambda tok: tok.get_added_vocab()}
OVIS_MARKS = ("<IMG_START>", "<IMG_GRID>", "<IMG_COL>", "<IMG_ROW>", "<IMG_END>")
RESAMPLER = {"resampler_n_latents": 4, "resampler_depth": 1, "resampler_n_heads": 2, "resampler_head_dim": 8}

CHAMELEON_CODES = tuple("IMGIMG" + "".join(chr(65 + int(digit)) for digit in str(code)) + "Z" for code in range(16))
EMU_CODES = tuple(f"<|visual token {code:06}|>" for code in range(16))
AUDIO_CODES = tuple(f"<|audio token {code}|>" for code in range(4))
QUANTISER = {"channel_multiplier": [1, 1, 1], "attn_resolutions": []}


def accept_bf16(model, processor):
    """Llama 4's pixels always come as bf16, which its fp32 weights would refuse."""
    patches = model.vision_model.patch_embedding
    patches.register_forward_pre_hook(lambda module, given: given[0].to(module.linear.weight.dtype))


RECIPES = {
    "llava": LLAVA,
    "vipllava": LLAVA.but(config={"vision_feature_layers": [-2, -1]}),
    "video_llava": LLAVA.but(**VIDEO),
    "llava_next": LLAVA_NEXT,
    "llava_next_video": LLAVA_NEXT.but(**VIDEO),
    "llava_onevision": Recipe("<image>", "<video>", images_first=True, pixels=SQUARE, tiny="llava_onevision"),
    "granite4_vision": LLAVA_NEXT.but(
        config={
            "downsample_rate": "1/2",
            "deepstack_layer_map": [[-1, 0], [-2, 1]],
            "spatial_target_layers": [0, 1, 2, 3],
        },
        vision={"patch_size": 4, "hidden_size": 64},  # its Q-Former has a head for every 64
        processor={"patch_size": 4, "downsample_rate": "1/2"},
    ),
    "fast_vlm": LLAVA.but(
        vision={
            "hidden_size": 64,
            "model_args": {"inference_mode": True, "layers": [1] * 5, "embed_dims": [8, 8, 16, 32, 32]},
        },
        pixels={"size": {"shortest_edge": 128}, "crop_size": square(128)},
        processor={"patch_size": 64, "vision_feature_select_strategy": "full", "num_additional_image_tokens": 0},
        like="vipllava",
    ),
    "perception_lm": Recipe(
        "<|image|>",
        "<|video|>",
        images_first=True,
        tokens={"image": "<|image|>", "video": "<|video|>"},
        config={"projector_pooling_ratio": 2},
        vision={"architecture": "vit_pe_core_large_patch14_336"}
        | {
            "model_args": {
                "embed_dim": 16,
                "depth": 1,
                "num_heads": 2,
                "img_size": [28, 28],
                "ref_feat_shape": [2, 2],
                "global_pool": "",
            }
        },
        pixels={"tile_size": 28, "max_num_tiles": 4},
        frames={"size": square(28)},
        processor={"patch_size": 14},
    ),
    "internvl": Recipe("<IMG_CONTEXT>\n", "<video>\n", pixels=SQUARE, tiny="internvl"),
    "qianfan_ocr": Recipe(
        "<image>",
        tokens={
            "start_image": "<img>",
            "end_image": "</img>",
            "context_image": "<IMG_CONTEXT>",
            "image": "<IMG_CONTEXT>",
        },
        pixels=TILES,
        processor={"image_seq_length": 4},
    ),
    "idefics": IDEFICS.but(
        image="",  # its processor puts the images after the text
        config={"cross_layer_interval": 2, "use_resampler": True},
        parts={"perceiver_config": RESAMPLER},
        tokens={"bos": "<s>"},
        pixels={"image_size": 16},
    ),
    "idefics2": IDEFICS.but(
        parts={"perceiver_config": RESAMPLER | {"hidden_size": 32}},
        tokens={"image_boundary": "<fake_token_around_image>"},
        text={"sliding_window": 4096},
        pixels={"size": {"shortest_edge": 8, "longest_edge": 16}, "do_image_splitting": True},
        processor={"image_seq_len": 4},
    ),
    "idefics3": Recipe(tiny="idefics3"),
    "smolvlm": IDEFICS.but(
        video="<video>",
        others=(*IDEFICS.others, "<global-img>", *ROWS),
        pixels={"size": {"longest_edge": 32}, "max_image_size": {"longest_edge": 16}},
        processor={"image_seq_len": 4},
    ),
    "granite_docling": IDEFICS.but(
        others=(*IDEFICS.others, "<global-img>", *ROWS),
        text={"attention_multiplier": 0.25, "embedding_multiplier": 2.0},
        vision={"scale_factor": 2},
        pixels=TILES,
        processor={"image_seq_len": 4},
    ),
    "gemma3": Recipe(tiny="gemma3_narrow"),
    "gemma3n": Recipe(
        "<image_soft_token>",
        # In the order of their ids: the last four lie beyond the text vocabulary, and have embedders of their own.
        tokens={"turn": "<|im_start|>", "boi": "<start_of_image>", "boa": "<start_of_audio>", "eoi": "<end_of_image>"}
        | {"image": "<image_soft_token>", "eoa": "<end_of_audio>", "audio": "<audio_soft_token>"},
        config={"vision_soft_tokens_per_image": 4},
        text={"num_kv_shared_layers": 2, "laurel_rank": 4, "vocab_size_per_layer_input": id_of("<end_of_image>")},
        vision={"hidden_size": 2048, "vocab_size": 2, "vocab_offset": id_of("<end_of_image>")}
        | {"model_args": {"channel_multiplier": 0.02, "msfa_output_resolution": 2}},
        parts={"audio_config": {"vocab_size": 2, "vocab_offset": id_of("<end_of_audio>"), "conf_num_hidden_layers": 1}},
        pixels={"size": square(64)},
        processor={"image_seq_length": 4},
        classes={"feature_extractor": "Gemma3nAudioFeatureExtractor"},
    ),
    "mllama": Recipe(
        "<|image|>",
        tokens={"image": "<|image|>", "bos": "<|begin_of_text|>"},
        text={"cross_attention_layers": [1]},
        vision={"num_global_layers": 1, "intermediate_layers_indices": [0], "vision_output_dim": 32},
        pixels=SQUARE,
    ),
    "llama4": Recipe(
        "<|image|>",
        tokens={"boi": "<|image_start|>", "eoi": "<|image_end|>", "image": "<|patch|>"},
        others=("<|tile_x_separator|>", "<|tile_y_separator|>"),
        text={"no_rope_layer_interval": 2},
        vision={
            "intermediate_size": 64,
            "projector_input_dim": 16,
            "projector_output_dim": 16,
            "vision_output_dim": 16,
        },
        pixels=SQUARE | {"max_patches": 4},
        mend=accept_bf16,
        processor={"patch_size": 4},
    ),
    "aya_vision": Recipe(
        "<image>",
        tokens=COHERE,
        config={"alignment_intermediate_size": 32},
        text={"logit_scale": 0.5},
        pixels=TILES,
        processor={"patch_size": 8, "img_size": 16},
    ),
    "cohere2_vision": Recipe(
        "<|IMG_PATCH|>", tokens=COHERE, config={"alignment_intermediate_size": 32}, pixels=TILES | {"patch_size": 2}
    ),
    "lfm2_vl": Recipe(
        "<image>",
        tokens=IMAGE,
        others=("<|image_start|>", "<|image_end|>", "<|img_thumbnail|>", *(f"<|img_{row[1:-1]}|>" for row in ROWS)),
        text={"layer_types": ["conv", "full_attention"] * 2, "block_multiple_of": 16},
        pixels={"encoder_patch_size": 4, "tile_size": 16, "max_tiles": 4, "min_image_tokens": 4, "max_image_tokens": 6},
    ),
    "aria": Recipe(
        "<fim_prefix><|img|><fim_suffix>",
        tokens={"image": "<|img|>"},
        config={"projector_patch_to_query_dict": {49: 4, 196: 8}},
        vision={"image_size": 980, "patch_size": 70},  # its image processor knows two sizes only
        processor={"size_conversion": {490: 4, 980: 8}},
    ),
    "deepseek_vl": DEEPSEEK,
    "deepseek_vl_hybrid": DEEPSEEK.but(
        parts={"high_res_vision_config": {"image_size": 32, "window_size": 2}}, pixels={"high_res_size": square(32)}
    ),
    "janus": DEEPSEEK.but(
        tokens={"boi": "<begin_of_image>", "eoi": "<end_of_image>"},
        vision={"num_image_tokens": 4},
        parts={"vq_config": {"channel_multiplier": [1], "num_embeddings": 16, "image_token_embed_dim": 32}},
    ),
    "deepseek_ocr2": DEEPSEEK_OCR.but(  # its encoder has 144 queries at the least
        parts={"sam_config": SAM | {"patch_size": 2, "image_size": 96, "global_attn_indexes": []}},
        pixels={"size": square(96), "tile_size": 96},
        processor={"patch_size": 2},
    ),
    "unlimited_ocr": DEEPSEEK_OCR.but(text={"num_key_value_heads": 4}),  # its eager attention shares no keys
    # Its processor writes the prompt, with 256 tokens for an image.
    "got_ocr2": GOT.but(
        image=None,
        others=("<img>", "</img>"),
        vision={"patch_size": 1, "image_size": 64, "global_attn_indexes": []},
        pixels={"size": square(64)},
    ),
    "pp_chart2table": GOT,
    "minicpmv4_6": MINICPM,
    "minicpmv4_7": MINICPM,
    "minicpm_ocr": MINICPM,
    "molmo2": MOLMO,
    "molmo3": MOLMO.but(
        tokens={"point_patch": "<point_patch>", "point_subpatch": "<point_subpatch>", "point_loc": "<point_loc>"}
        | {"point_location": "<point_loc>", "segmentation_mask": "<seg_mask>"}
        | {"seg_mask": "<seg_mask>", "center_patch": "<center_patch>"},
        config={"point_query_dims": [16, 16, 16], "subpatch_hidden_size": 16, "patch_position_embedding_size": 16},
    ),
    "ovis2": Recipe(
        "<image>\n",
        tokens={"image": "<IMG_ATOM>"},
        others=OVIS_MARKS,
        config={"visual_indicator_token_ids": id_of(list(OVIS_MARKS))},
        vision={"vocab_size": 32, "hidden_stride": 2},
        pixels=TILES,
        processor={"image_seq_length": 4},
    ),
    "step3p7": Recipe(
        "<im_patch>",
        tokens={"image": "<im_patch>"},
        others=("<im_start>", "<im_end>", "<patch_start>", "<patch_end>", "<patch_newline>"),
        text={"layer_types": ["full_attention", "sliding_attention"] * 2, "sliding_window": 48}
        | {"num_sliding_attention_heads": 6, "share_expert_dim": 16},
        vision={"image_size": 32},
        pixels={"size": square(32), "patch_size": 16, "vision_patch_size": 4},
    ),
    "chameleon": Recipe(
        tokens={"image": "<image>", "boi": "<racm3:break>", "eoi": "<eoss>", "sep": "<reserved08706>"},
        others=CHAMELEON_CODES,
        config=VOCABULARY_MAP,
        parts={"vq_config": QUANTISER | {"num_embeddings": 16, "resolution": 16}},
        pixels=CROP,
        processor={"image_seq_length": 16},
    ),
    "emu3": Recipe(
        "<image>",
        tokens={"image": "<image>", "boi": "<|image start|>", "eoi": "<|image end|>", "bos": "<|extra_203|>"}
        | {"image_wrapper": "<|image token|>", "eof": "<|extra_201|>"},
        others=("<|extra_200|>", *EMU_CODES),
        config=VOCABULARY_MAP,
        parts={"vq_config": {"channel_multiplier": [1] * 4, "codebook_size": 16, "hidden_size": 32}},
        pixels={"min_pixels": 256, "max_pixels": 1024},
    ),
    "apertus1p5": Recipe(
        "<|image|>",
        tokens={"image": "<|image|>", "boi": "<|img_start|>", "eoi": "<|img_end|>", "eol": "<|img_end_of_row|>"}
        | {
            "image_wrapper": "<|img_token_start|>",
            "audio": "<|audio|>",
            "boa": "<|audio_start|>",
            "eoa": "<|audio_end|>",
        },
        others=(*EMU_CODES, *AUDIO_CODES),
        config={"image_token_offset": id_of(EMU_CODES[0]), "audio_token_offset": id_of(AUDIO_CODES[0])},
        text={"output_vocab_size": id_of(EMU_CODES[0])},
        vision=QUANTISER | {"codebook_size": 16},
        parts={"audio_config": {"codebook_dim": 16, "codebook_size": 4, "num_filters": 2}},
        pixels={"spatial_factor": 4, "size": {"min_pixels": 64, "max_pixels": 256}},
        classes={"feature_extractor": "WavTokenizerFeatureExtractor"},
    ),
}
