"""Tiny random models of the real classes, with their real processors, built offline."""

import functools

import numpy as np
import torch
import transformers as tf
from PIL import Image
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

OLD = tf.__version__.startswith("4.")
FAMILIES = ["internvl", "qwen3_vl", "qwen2_5_vl", "idefics3", "llava_onevision", "gemma3"]
# Trained without splitting at punctuation, so that tokens straddle tags as they do in large vocabularies.
CORPUS = [
    "<plan>Look at the cat. Next focus: I1,I2</plan>\n<focus:I1,I2>Image 1 shows a dog.</focus>\n",
    "<plan>That is enough. END</plan>\nSummary: the answer is in it.\n<answer>B</answer>",
    "Which image shows the thing? Does this image show it? Answer yes or no. Yes No a<b .</ >< >The :I </ >\n",
    "Look at the images one step at a time, and reply in exactly this form. Question: Look for: all images",
]
TEXT = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 4,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "max_position_embeddings": 4096,
    "initializer_range": 0.2,  # large enough for attention, and so the gate, to matter
}
VISION = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}


def template(image, images_first=False, opening="", video=""):
    pictures = "{% if part.type == 'image' %}" + image + "{% elif part.type == 'video' %}" + video + "{% endif %}"
    words = "{% if part.type == 'text' %}{{ part.text }}{% endif %}"
    loops = [pictures, words] if images_first else [pictures + words]
    content = "".join("{% for part in message.content %}" + loop + "{% endfor %}" for loop in loops)
    return (
        "{% for message in messages %}<|im_start|>{{ message.role + '\\n' }}"
        "{% if message.content is string %}{{ message.content }}{% else %}" + content + "{% endif %}"
        "{{ '<|im_end|>\\n' }}{% endfor %}"
        "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n" + opening + "' }}{% endif %}"
    )


@functools.cache
def trained_bpe():
    bpe = Tokenizer(models.BPE())
    bpe.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    bpe.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=420, initial_alphabet=alphabet, max_token_length=5, show_progress=False)
    bpe.train_from_iterator(CORPUS, trainer)
    return bpe.to_str()


def tokenizer(*special, **named):
    kind = tf.Qwen2TokenizerFast if OLD else tf.PreTrainedTokenizerFast  # 4.57's Qwen processors insist on theirs
    made = kind(
        tokenizer_object=Tokenizer.from_str(trained_bpe()),
        eos_token="<|im_end|>",
        unk_token=None,
        pad_token="<|pad|>",
        extra_special_tokens=named,
        model_input_names=["input_ids", "attention_mask"],
    )
    made.add_tokens(["<|im_start|>", *special], special_tokens=True)
    return made


def text_config(tok, **extra):
    return {
        **TEXT,
        "vocab_size": len(tok) + 5,
        "pad_token_id": tok.pad_token_id,
        "eos_token_id": tok.eos_token_id,
        "bos_token_id": None,
        **extra,
    }


def fast(name):
    return getattr(tf, name + "Fast" * OLD)


def internvl():
    tok = tokenizer(
        start_image_token="<img>", end_image_token="</img>", context_image_token="<IMG_CONTEXT>", video_token="<video>"
    )
    pixels = fast("GotOcr2ImageProcessor")(size={"height": 16, "width": 16}, max_patches=3)
    processor = tf.InternVLProcessor(
        pixels,
        tok,
        tf.InternVLVideoProcessor(size={"height": 16, "width": 16}),
        image_seq_length=4,
        chat_template=template("<IMG_CONTEXT>\n", video="<video>\n"),
    )
    config = tf.InternVLConfig(
        vision_config={**VISION, "image_size": [16, 16], "patch_size": [4, 4]},
        text_config=text_config(tok, model_type="qwen3"),
        image_token_id=tok.context_image_token_id,
        image_seq_length=4,
    )
    return config, processor


def qwen(processor_class, config_class, video_class, vision, **text):
    tok = tokenizer("<|vision_start|>", "<|vision_end|>", "<|image_pad|>", "<|video_pad|>")
    size = {"shortest_edge": 64, "longest_edge": 1024}
    pixels = fast("Qwen2VLImageProcessor")(patch_size=4, merge_size=2, size=size, min_pixels=64, max_pixels=1024)
    processor = processor_class(
        pixels,
        tok,
        video_class(patch_size=4, merge_size=2, size=size | {"longest_edge": 4096}),
        chat_template=template(
            "<|vision_start|><|image_pad|><|vision_end|>", video="<|vision_start|><|video_pad|><|vision_end|>"
        ),
    )
    ids = {
        f"{name}_token_id": tok.convert_tokens_to_ids(f"<|{token}|>")
        for name, token in [
            ("image", "image_pad"),
            ("video", "video_pad"),
            ("vision_start", "vision_start"),
            ("vision_end", "vision_end"),
        ]
    }
    vision = {
        "depth": 2,
        "hidden_size": 16,
        "intermediate_size": 16,
        "num_heads": 2,
        "patch_size": 4,
        "out_hidden_size": 32,
        **vision,
    }
    rope = {"rope_type": "default", "mrope_section": [2, 1, 1]}
    return config_class(
        text_config=text_config(tok, **{"rope_scaling": rope, **text}), vision_config=vision, **ids
    ), processor


def qwen3_vl(config_class=tf.Qwen3VLConfig, **text):
    vision = {"num_position_embeddings": 16, "deepstack_visual_indexes": [0, 1]}
    return qwen(tf.Qwen3VLProcessor, config_class, tf.Qwen3VLVideoProcessor, vision, **text)


def qwen3_vl_moe():
    return qwen3_vl(tf.Qwen3VLMoeConfig, num_experts=4, num_experts_per_tok=2, moe_intermediate_size=16)


def qwen3_5():
    linear = {f"linear_{name}": 8 for name in ("key_head_dim", "value_head_dim")} | {
        "linear_num_key_heads": 2,
        "linear_num_value_heads": 2,
    }
    return qwen(
        tf.Qwen3VLProcessor,
        tf.Qwen3_5Config,
        tf.Qwen3VLVideoProcessor,
        {"num_position_embeddings": 16},
        head_dim=32,
        **linear,
    )


def qwen2_5_vl():
    return qwen(
        tf.Qwen2_5_VLProcessor,
        tf.Qwen2_5_VLConfig,
        tf.Qwen2VLVideoProcessor,
        {"window_size": 16, "fullatt_block_indexes": [1]},
    )


def idefics3():
    tok = tokenizer("<global-img>", *(f"<row_{row}_col_{column}>" for row in (1, 2) for column in (1, 2)))
    pixels = tf.Idefics3ImageProcessor(size={"longest_edge": 32}, max_image_size={"longest_edge": 16})
    processor = tf.Idefics3Processor(pixels, tok, image_seq_len=4, chat_template=template("<image>"))
    config = tf.Idefics3Config(
        vision_config={**VISION, "image_size": 16, "patch_size": 4},
        text_config=text_config(tok, model_type="llama"),
        image_token_id=tok.convert_tokens_to_ids("<image>"),
        pad_token_id=tok.pad_token_id,
        scale_factor=2,
    )
    return config, processor


def llava_onevision():
    tok = tokenizer("<image>", "<video>")
    grid = [[16, 16], [16, 32], [32, 16], [32, 32]]
    pixels = fast("LlavaOnevisionImageProcessor")(size={"height": 16, "width": 16}, image_grid_pinpoints=grid)
    processor = tf.LlavaOnevisionProcessor(
        pixels,
        tok,
        tf.LlavaOnevisionVideoProcessor(),
        num_image_tokens=4,
        vision_feature_select_strategy="full",
        chat_template=template("<image>", images_first=True),
    )
    config = tf.LlavaOnevisionConfig(
        vision_config={
            **VISION,
            "model_type": "siglip_vision_model",
            "image_size": 16,
            "patch_size": 8,
            "vision_use_head": False,
        },
        text_config=text_config(tok, model_type="qwen2"),
        image_token_index=tok.convert_tokens_to_ids("<image>"),
        video_token_index=tok.convert_tokens_to_ids("<video>"),
        image_grid_pinpoints=grid,
    )
    return config, processor


def gemma3(window=400):
    """The window is shorter than a PulseFocus prompt and its reply, so images slide out of it on the way."""
    tok = tokenizer(boi_token="<start_of_image>", eoi_token="<end_of_image>", image_token="<image_soft_token>")
    pixels = fast("Gemma3ImageProcessor")(size={"height": 16, "width": 16})
    processor = tf.Gemma3Processor(pixels, tok, chat_template=template("<start_of_image>"), image_seq_length=4)
    layers = ["sliding_attention", "full_attention"] * 2
    config = tf.Gemma3Config(
        vision_config={**VISION, "image_size": 16, "patch_size": 4, "vision_use_head": False},
        text_config=text_config(tok, sliding_window=window, layer_types=layers, query_pre_attn_scalar=8),
        mm_tokens_per_image=4,
        boi_token_index=tok.boi_token_id,
        eoi_token_index=tok.eoi_token_id,
        image_token_index=tok.image_token_id,
    )
    return config, processor


def gemma3_narrow():
    return gemma3(window=48)


def build(family, attention="pulse_gated", **options):
    config, processor = globals()[family](**options)
    torch.manual_seed(0)
    model = tf.AutoModelForImageTextToText.from_config(config, attn_implementation=attention).eval()
    with torch.no_grad():  # some projectors start at zero, which would make all images alike
        for name, weight in model.named_parameters():
            if weight.ndim > 1:
                weight.normal_(0, 0.2, generator=torch.Generator().manual_seed(sum(name.encode())))
    model.generation_config = tf.GenerationConfig(
        eos_token_id=processor.tokenizer.eos_token_id, pad_token_id=processor.tokenizer.pad_token_id
    )
    # A trained model never writes a control token, and an uncached reference could not take one back.
    controls = [
        token for token in processor.tokenizer.added_tokens_decoder if token != processor.tokenizer.eos_token_id
    ]
    with torch.no_grad():
        model.lm_head.weight[controls] *= 0.01
    return model, processor


shared = functools.cache(build)


@functools.cache
def siglip():
    """(model, image processor, tokenizer) of an encoder for the index."""
    tok = tokenizer()
    config = tf.SiglipConfig(
        text_config={**VISION, "vocab_size": len(tok), "bos_token_id": None, "eos_token_id": None},
        vision_config={**VISION, "image_size": 16, "patch_size": 4},
    )
    torch.manual_seed(0)
    return tf.SiglipModel(config).eval(), tf.SiglipImageProcessor(size={"height": 16, "width": 16}), tok


def picture(seed):
    height, width = [(16, 32), (32, 32), (32, 16), (24, 24)][seed % 4]
    return Image.fromarray(np.random.default_rng(seed).integers(0, 256, (height, width, 3), dtype=np.uint8))


def pictures(count, first=0):
    return [picture(seed) for seed in range(first, first + count)]


def chat(images, text="Which image shows the thing?"):
    return [
        {
            "role": "user",
            "content": [*({"type": "image", "image": image} for image in images), {"type": "text", "text": text}],
        }
    ]


def plain_inputs(processor, chats, **keywords):
    """What a user's own code gives `generate`."""
    texts = [processor.apply_chat_template(one, add_generation_prompt=True, tokenize=False) for one in chats]
    images = [images_of(one) for one in chats]
    keywords = {"padding": True, "padding_side": "left", **keywords}
    return processor(text=texts, images=images if any(images) else None, return_tensors="pt", **keywords)


def images_of(one_chat):
    return [part["image"] for turn in one_chat for part in turn["content"] if part["type"] == "image"]
