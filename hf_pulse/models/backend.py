"""The one object through which the rest of the package reaches a model and its processor."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import TYPE_CHECKING, Any

import torch
from transformers import BatchFeature, PreTrainedModel, ProcessorMixin

from ..inputs.files.names import ImageSource
from ..inputs.questions.chat import Chat
from . import ContextError, require_batch_size
from .families import Family, family_of, refuse_remote_internvl
from .layers import cross_attends, decoder_layers, layer_types, recurrent_layers
from .prompting.prompts import STREAMING_HINT, Inputs, Prompts
from .spans import ImageTokens, Spans
from .switch import GATED, decoder_attention, switched_to_gated
from .versions import accepts_features, misplaces_copies

if TYPE_CHECKING:  # gating a `generate` call needs no cache
    from ..storage.cache import ImageCache


class Backend:
    """`model` is the transformers model inside any wrapper. With a `cache`, an image is encoded only once.

    `batch_size` is the most pictures or pages in one pass of the model. None leaves that to the device.
    """

    def __init__(
        self,
        model: torch.nn.Module,
        processor: ProcessorMixin,
        cache: "ImageCache | None" = None,
        batch_size: int | None = None,
    ) -> None:
        require_batch_size(batch_size)
        self.model, self.processor, self.cache, self.batch_size = _unwrap(model), processor, cache, batch_size
        _require_chat_model(self.model)
        self.prompts = Prompts(processor)
        self.vocabulary = self.prompts.vocabulary
        self.padding: int | None = processor.tokenizer.pad_token_id

    def with_cache(self, cache: "ImageCache | None") -> "Backend":
        return Backend(self.model, self.processor, cache, self.batch_size)

    @property
    def device(self) -> torch.device:
        return self.model.device

    @property
    def end_tokens(self) -> tuple[int, ...]:
        """Returns the ids that end a reply, the one that stops `generate` first."""
        configured = self.model.generation_config.eos_token_id
        ids = configured if isinstance(configured, list | tuple) else [configured]
        return tuple(dict.fromkeys(one for one in (*ids, self.processor.tokenizer.eos_token_id) if one is not None))

    @property
    def context_length(self) -> int:
        return getattr(self.model.config.get_text_config(), "max_position_embeddings", None) or 2**31

    @property
    def decoder_layers(self) -> torch.nn.ModuleList:
        return decoder_layers(self.model)

    def encode(self, chats: Sequence[Chat], **template_kwargs: Any) -> BatchFeature:
        """Returns left-padded inputs for `generate`, on the model's device, refused if they are too long."""
        return self._placed(self.prompts.encode(chats, **template_kwargs))

    def tokenize(self, texts: Sequence[str], images: Sequence[Sequence[ImageSource]]) -> BatchFeature:
        return self._placed(self.prompts.tokenize(texts, images))

    def _placed(self, inputs: BatchFeature) -> BatchFeature:
        self.require_fit(inputs["input_ids"].shape[1])
        return inputs.to(self.device)

    def is_visual(self, ids: torch.Tensor) -> torch.Tensor:
        return torch.isin(ids, torch.tensor(list(self.image_tokens.visual), device=ids.device))

    @cached_property
    def image_tokens(self) -> ImageTokens:
        return ImageTokens(self.model.config, self.prompts)

    def image_map(
        self, inputs: Inputs, spans: Spans | None = None, counts: Sequence[int] | None = None
    ) -> torch.Tensor:
        """Returns [batch, length] on the CPU: each visual token's image number, from 1 in its row, and 0 for text."""
        return self.image_tokens.owners(inputs, spans, counts)

    def delimiters(self, inputs: Inputs) -> torch.Tensor:
        """Returns, as [batch, length] on the CPU, the tokens that enclose images, or else each image's last."""
        layout = self.image_tokens.layout
        if ids := [token for token in (layout.opening, layout.closing) if token is not None]:
            return torch.isin(inputs["input_ids"].cpu(), torch.tensor(ids))
        images = self.image_map(inputs)
        return (images > 0) & (images != images.roll(-1, 1))

    @property
    def keeps_features(self) -> bool:
        """Tells whether encoded images can stand in for pixels."""
        has_encoder = hasattr(self.model.base_model, "get_image_features")
        return accepts_features(self.model) and has_encoder and not self.ungateable

    @cached_property
    def ungateable(self) -> str:
        """Returns why the images cannot be told apart inside the decoder's attention, or "" if they can."""
        if cross_attends(self.model):
            return "it reads images through cross-attention"
        if not self.image_tokens.image:
            return "it puts no image tokens in its decoder's input"
        return self.family.ungateable

    @property
    def family(self) -> Family:
        return family_of(self.model.config)

    @property
    def is_recurrent(self) -> bool:
        return bool(recurrent_layers(self.model.config))

    @property
    def ungated_layers(self) -> str:
        """Returns a note on a hybrid model, or ""."""
        count, depth = len(recurrent_layers(self.model.config)), len(layer_types(self.model.config))
        return f"{count} of {depth} layers have a linear or recurrent state, which is not gated" if count else ""

    def gating(self) -> AbstractContextManager[None]:
        """Returns a context in which the decoder runs the gated attention."""
        self.require_gateable()
        return switched_to_gated(self.model)

    def require_fit(self, length: int) -> None:
        if length >= self.context_length:
            raise ContextError(
                f"the prompt has {length:,} or more tokens, but the model's context holds {self.context_length:,}: "
                f"shorten it, or lower the image resolution; {STREAMING_HINT}"
            )

    def require_prompt(self, inputs: Inputs) -> torch.Tensor:
        """Returns the prompt's token ids, after checking that generation can continue from them."""
        ids, mask = inputs.get("input_ids"), inputs.get("attention_mask")
        if not isinstance(ids, torch.Tensor) or ids.ndim != 2 or not ids.numel():
            raise ValueError('inputs needs input_ids as a [batch, length] tensor: use return_tensors="pt"')
        if mask is not None and not mask[:, -1].all():
            raise ValueError('the batch has right padding: pass padding_side="left", or use hf_pulse.prepare_inputs')
        self.require_fit(ids.shape[1])
        return ids

    def require_copyable(self, inputs: Inputs) -> None:
        if misplaces_copies(self.model, inputs):
            raise ValueError(
                "with num_return_sequences or beam search, this transformers mixes up the images: "
                "use num_beams=1, and repeat the chat for more replies"
            )

    def require_gateable(self) -> None:
        if reason := self.ungateable:
            raise ValueError(
                f"{type(self.model).__name__} cannot be gated or traced: {reason}. "
                "The methods pulse_measured, scan, direct and cot work with it, without a trace"
            )

    def require_teachable(self) -> None:
        if reason := self.ungateable or self.family.unteachable:
            raise ValueError(f"{type(self.model).__name__} cannot be taught: {reason}")

    def require_gating(self) -> None:
        self.require_gateable()
        if (current := decoder_attention(self.model)) != GATED:
            raise ValueError(
                f'the gate cannot apply with attn_implementation="{current}": load the model with '
                f'attn_implementation="{GATED}", or call model.set_attn_implementation({{"text_config": "{GATED}"}})'
            )


def _require_chat_model(model: PreTrainedModel) -> None:
    reason = family_of(model.config).refused
    if model.config.is_encoder_decoder:
        reason = reason or "it is an encoder-decoder, whose reply does not continue its prompt"
    if reason:
        raise ValueError(f"{type(model).__name__} is not supported: {reason}")


def _unwrap(model: torch.nn.Module) -> PreTrainedModel:
    """Returns the transformers model inside any wrapper, such as PEFT's or torch.compile's."""
    if getattr(getattr(model, "active_peft_config", None), "is_prompt_learning", False):
        raise ValueError("PEFT prompt-learning adapters are not supported, because they move the image tokens")
    for module in model.modules():
        if isinstance(module, PreTrainedModel):
            refuse_remote_internvl(type(module.config).model_type, module.name_or_path)
            return module
    raise TypeError(f"expected a transformers model, got {type(model).__name__}")
