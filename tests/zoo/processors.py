"""Assembles a model type's real processor around a small tokenizer."""

import copy
import inspect
import re

import transformers as tf
from transformers.models.auto import image_processing_auto, processing_auto, video_processing_auto

import tiny

CLASS_NAMES = {
    "processor": processing_auto.PROCESSOR_MAPPING_NAMES,
    "image_processor": image_processing_auto.IMAGE_PROCESSOR_MAPPING_NAMES,
    "video_processor": video_processing_auto.VIDEO_PROCESSOR_MAPPING_NAMES,
}


def class_of(role, model_type, recipe):
    name = recipe.classes.get(role) or CLASS_NAMES[role].get(model_type) or CLASS_NAMES[role].get(recipe.like)
    if isinstance(name, dict):  # one class for each imaging library
        name = name.get("torchvision") or name["pil"]
    return name and getattr(tf, name)


def tokenizer(recipe):
    written = re.findall(r"<[^<>\s]+>", f"{recipe.image} {recipe.video}")
    named = {f"{role}_token": token for role, token in recipe.tokens.items()}
    bos = named.pop("bos_token", None)
    tok = tiny.tokenizer(*written, *recipe.others, **named)
    if bos:
        tok.add_special_tokens({"bos_token": bos})
    if recipe.adds_bos:
        tok.add_bos_token = True
    return tok


def template(recipe):
    if recipe.image is None:
        return None
    video = "{% elif part.type == 'video' %}" + literal(recipe.video) if recipe.video else ""
    return tiny.template(literal(recipe.image) + video, recipe.images_first)


def literal(text):
    """Jinja drops a bare line break after a tag."""
    return "{{ " + repr(text) + " }}"


def video_processor(model_type, recipe):
    kind = class_of("video_processor", model_type, recipe)
    shared = {name: value for name, value in recipe.pixels.items() if hasattr(kind, name)}
    return kind(**copy.deepcopy(shared | recipe.frames))


def small_processor(model_type, recipe):
    kind = class_of("processor", model_type, recipe)
    makers = {
        "tokenizer": lambda: tokenizer(recipe),
        "qformer_tokenizer": tiny.tokenizer,
        "image_processor": lambda: class_of("image_processor", model_type, recipe)(**copy.deepcopy(recipe.pixels)),
        "video_processor": lambda: video_processor(model_type, recipe),
        "feature_extractor": lambda: getattr(tf, recipe.classes["feature_extractor"])(),
    }
    wanted = inspect.signature(kind.__init__).parameters
    processor = kind(**{name: make() for name, make in makers.items() if name in wanted}, **recipe.processor)
    processor.chat_template = template(recipe)
    return processor


def with_video(processor, model_type, recipe):
    """The processors in `tiny` are set up for images alone."""
    if recipe.video:
        processor.video_processor = video_processor(model_type, recipe)
        processor.chat_template = template(recipe)
    return processor
