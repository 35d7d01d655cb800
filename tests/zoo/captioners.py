"""Models that take a bare prompt, and ship with no chat template."""

from zoo.recipe import Recipe, id_of, square

SQUARE = {"size": square(16)}
CROP = {"size": {"shortest_edge": 16}, "crop_size": square(16)}
QUERIES = Recipe(
    config={"num_query_tokens": 4, "image_token_index": id_of("<image>")},  # the processor adds the token
    pixels=SQUARE,
    processor={"num_query_tokens": 4},
)

RECIPES = {
    "paligemma": Recipe(tokens={"image": "<image>", "bos": "<bos>"}, pixels=SQUARE | {"image_seq_length": 16}),
    "blip": Recipe(tokens={"bos": "[DEC]", "sep": "[SEP]"}, pixels=SQUARE),
    "blip-2": QUERIES,
    "instructblip": QUERIES,
    "git": Recipe(tokens={"bos": "[CLS]"}, pixels=CROP),
    "kosmos-2": Recipe(
        tokens={"bos": "<s>", "unk": "<unk>"},
        config={"latent_query_num": 64},
        pixels=CROP,
        classes={"processor": "Kosmos2Processor"},
    ),
    "pix2struct": Recipe(
        vision={"hidden_size": 32, "patch_embed_hidden_size": 48}, pixels={"patch_size": square(4), "max_patches": 16}
    ),
    "kosmos-2.5": Recipe(
        tokens={"bos": "<s>", "boi": "<image>", "eoi": "</image>", "image": "<s>"},
        config={"latent_query_num": 4},
        vision={"patch_embed_hidden_size": 48},
        pixels={"patch_size": square(4), "max_patches": 16},
        processor={"num_image_tokens": 4},
        classes={"processor": "Kosmos2_5Processor"},
    ),
    "t5gemma2": Recipe(
        tokens={"bos": "<bos>", "boi": "<start_of_image>", "eoi": "<end_of_image>", "image": "<image_soft_token>"},
        parts={"encoder": {"mm_tokens_per_image": 4}},
        pixels=SQUARE,
        processor={"image_seq_length": 4},
    ),
    "vision-encoder-decoder": Recipe(
        tokens={"bos": "<s>"},
        config={"decoder_start_token_id": id_of("<s>")},
        parts={"encoder": {"image_size": 16, "patch_size": 4}},
        pixels=SQUARE,
        classes={"processor": "TrOCRProcessor", "image_processor": "ViTImageProcessor"},
    ),
    "florence2": Recipe(
        tokens={"image": "<image>", "bos": "<s>"},
        vision={"depths": [1], "patch_size": [7], "patch_stride": [4], "patch_padding": [3], "patch_prenorm": [False]}
        | {"embed_dim": [16], "num_heads": [2], "num_groups": [2], "window_size": 2},
        pixels=CROP | {"image_seq_length": 17},
    ),
}
