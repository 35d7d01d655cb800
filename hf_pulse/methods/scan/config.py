"""The options of `scan`."""

from dataclasses import dataclass, field
from typing import Any

from ...settings import Settings


@dataclass(frozen=True)
class ScanConfig(Settings):
    """
    answer_with: the method that answers on the shortlist.
    shortlist: the most images to keep.
    threshold: the score, Yes against No in logits, above which an image counts as a match.
    probe: the yes-or-no question put to each image. By default the model picks its subject from your question.
    shared_prefill: score a chunk's images from one prefill, gating to each in turn, rather than each alone.
    gate_strength: λ for `shared_prefill`.
    chunk_size: how many images share a prefill under `shared_prefill`.
    answer_options: changes to the answering method's config.
    """

    answer_with: str = "direct"
    shortlist: int = 8
    threshold: float = 0.0
    probe: str = ""
    shared_prefill: bool = False
    gate_strength: float = 4.0
    chunk_size: int = 10
    answer_options: dict[str, Any] = field(default_factory=dict, hash=False)

    def validate(self) -> None:
        self._require_range("shortlist", "chunk_size", low=1, high=256)
        self._require_range("gate_strength", low=0)
        if self.answer_with == "scan":
            raise ValueError("answer_with must be a method other than 'scan'")
