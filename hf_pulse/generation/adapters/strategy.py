"""PulseFocus as a `custom_generate` strategy."""

from collections.abc import Mapping
from typing import Any

import torch
from transformers import PreTrainedModel, ProcessorMixin
from transformers.generation.streamers import BaseStreamer

from ...inputs.answers.result import Result
from ...models.backend import Backend
from ...models.passes.loop import Output
from ...models.spans import Spans
from ..attention.caller import image_digests
from ..focus.config import PulseFocusConfig
from ..focus.loop import PulseFocusLoop
from .opening import Choices, Plans, open_session, require_own_images


class PulseFocus(PulseFocusLoop):
    """Applies the logits processor's format and gate, and feeds each run of forced tokens in one pass.

    It takes the same arguments, and reads the token budget from `generate`. A `streamer` may be given to either.

    Example:
        strategy = PulseFocus(model, processor, inputs, config)
        output = model.generate(**inputs, custom_generate=strategy, max_new_tokens=512)
        print(strategy.results(output)[0].answer)
    """

    def __init__(
        self,
        model: PreTrainedModel,
        processor: ProcessorMixin,
        inputs: Mapping[str, Any],
        config: PulseFocusConfig | None = None,
        *,
        choices: Choices = None,
        spans: Spans | None = None,
        streamer: BaseStreamer | None = None,
        plan: Plans = None,
        several: bool = False,
    ) -> None:
        super().__init__(
            open_session(Backend(model, processor), inputs, config, choices, spans, plan, several), streamer
        )
        self._digests = image_digests(self._session.backend.model, inputs)

    def __call__(self, model: PreTrainedModel, input_ids: torch.Tensor, *arguments: Any, **keywords: Any) -> Output:
        require_own_images(self._session, self._digests)
        return super().__call__(model, input_ids, *arguments, **keywords)

    def results(self, output: Output) -> list[Result]:
        """Returns one `Result` for each row of what `generate` returned."""
        return self._session.results(output)
