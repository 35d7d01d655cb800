"""From either harness's `--model_args` to a runner."""

import logging
from collections.abc import Mapping
from typing import Any

from ..evaluation.runner import Protocol, Runner
from ..inputs.files.frames import require_fps
from ..measuring.engines.served.server import CONCURRENCY, Server
from ..methods.options import configure, option_names, with_adapter
from ..methods.served import require_served
from ..methods.table import METHODS
from ..models.adapters import model_for, taught_config
from ..models.backend import Backend
from ..models.loading import describe_placement, leave_whole, load_model
from ..models.prompting.chat_videos import MOST_FRAMES
from ..models.prompting.image_settings import IMAGE_SETTINGS, set_images
from ..models.published import Published
from ..settings import read_json, read_value, refuse_unknown
from ..storage.cache import user_cache

_LOADING = ("device", "dtype", "device_map", "revision", "attn_implementation", "adapter")
_COUNTS = ("batch_size", "max_new_tokens", "total_patches", "max_frames", "concurrency")
_SWITCHES = ("trace", "published", "labels", "stock_replies")
_OTHERS = ("pretrained", "method", "config", "journal", "max_batch_size", "system_prompt", "fps", "server")


def config_fields() -> set[str]:
    return {name for method in METHODS for name in option_names(method)}


class ModelArguments:
    """The arguments are checked at once, so that the model need not load until everything else has been checked too."""

    def __init__(self, arguments: Mapping[str, Any], published: Published | None = None) -> None:
        fields = config_fields()
        known = [*_OTHERS, *_COUNTS, *_SWITCHES, *_LOADING, *IMAGE_SETTINGS, *sorted(fields)]
        refuse_unknown(arguments, known, "model argument")
        self.given = given = {
            name: read_value(value) if isinstance(value, str) else value for name, value in arguments.items()
        }
        given["batch_size"] = None if given.get("batch_size") == "auto" else given.get("batch_size")
        if adapter := str(arguments["adapter"]) if given.get("adapter") else None:
            given |= {"adapter": adapter, "pretrained": model_for(given.get("pretrained"), adapter)}
        if not given.get("pretrained"):
            raise ValueError("model_args needs pretrained=<a model's name or folder>")
        server = given.get("server")
        saved = read_json(str(given["config"])) if given.get("config") else {}
        changes = {name: value for name, value in given.items() if name in fields}
        method = given.get("method") or ("pulse_measured" if server else "pulse")
        self.method = configure(*with_adapter(method, saved | changes, adapter))
        if server:
            require_served(self.method, given.get("trace"))
        for name in (*_LOADING, *IMAGE_SETTINGS, "total_patches") if server else ("concurrency",):
            if given.get(name) not in (None, "auto") and name != "device":  # a harness sets that by itself
                raise ValueError(f"{name} does not go with a server" if server else f"{name} needs a server")
        for name in _COUNTS:
            if given.get(name) is not None and (not str(given[name]).isdecimal() or int(given[name]) < 1):
                raise ValueError(f"{name} must be a whole number from 1 up, got {given[name]!r}")
        for name in _SWITCHES:
            if given.get(name) not in (None, True, False):
                raise ValueError(f"{name} must be true or false, got {given[name]!r}")
        self.sampling = {"fps": given.get("fps", 1.0), "num_frames": int(given.get("max_frames") or MOST_FRAMES)}
        require_fps(self.sampling["fps"])
        # A taught model keeps the prompt and the image settings that it was taught with.
        is_published = given.get("published", not taught_config(adapter)) is not False and not server
        self.published = published if published and is_published else Published()

    def runner(self) -> Runner:
        """Loads the model, or reaches its server."""
        given, concurrency = self.given, int(self.given.get("concurrency") or CONCURRENCY)
        server = given.get("server") and Server(
            str(given["server"]), str(given["pretrained"]), user_cache(), concurrency
        )
        backend, published = server or self._loaded(), self.published
        protocol = Protocol(
            system_prompt=str(given.get("system_prompt") or ""),
            default_system_prompt="" if "system_prompt" in given else published.system_prompt,
            total_patches=given.get("total_patches", published.total_patches),
            labels=bool(given.get("labels")),
            wraps_up=not given.get("stock_replies"),
        )
        journal, batch_size = str(given.get("journal") or "pulse_journal"), given["batch_size"]
        options = {"max_new_tokens": given["max_new_tokens"]} if given.get("max_new_tokens") else {}
        return Runner(backend, self.method, journal, batch_size, bool(given.get("trace")), options, protocol)

    def _loaded(self) -> Backend:
        given, loading = self.given, {name: self.given[name] for name in _LOADING if self.given.get(name) is not None}
        backend = Backend(*load_model(str(given["pretrained"]), **loading))
        self.published = published = self.published.for_model(backend)
        images = {name: given[name] for name in IMAGE_SETTINGS if name in given}
        if images.get("do_image_splitting") == "auto":
            del images["do_image_splitting"]
            leave_whole(backend.model, backend.processor)
        set_images(backend.processor, published.images_beside(images))
        logging.getLogger(__name__).warning("Running %s.", describe_placement(backend.model, backend.processor))
        return backend
