"""The options of PulseFocus."""

from dataclasses import dataclass
from typing import Any

from ...settings import Settings, refuse_unknown

DETAILS = ("auto", "text", "low", "high")


@dataclass(frozen=True)
class PulseFocusConfig(Settings):
    """The defaults are the paper's. A budget counts the tokens that the model chooses, and None switches it off.

    gate_strength: λ, subtracted from the attention logits of images out of focus. 0 switches the gate off.
    max_cycles: the most focus blocks in a reply.
    summary_budget, answer_budget, think_budget: not in the paper; they make sure that a reply ends.
    lead_in: text that opens each focus block, with `{image}` for the image's number.
    one_sentence: end each focus block with its first sentence.
    blind: hide the question and the earlier blocks from a focus block, and the blocks from a recalled summary.
    sweep: visit every image in turn, in place of the model's plans.
    recall: make the summary repeat the observations and the question, and have the model answer in words first.
    taught: the model has learnt the format, as from `hf-pulse teach`, so the prompt only names the images.
    side_by_side: write a blind sweep's blocks at the same time. Only `PulseFocus` and `ask` can.
    measures: measured focus, in which the model checks each image apart and code combines the results.
    planner: who turns a question into a plan: the built-in "reader", the "model", or by `capable` if "auto".
    capable: whether the model plans and reads by itself. None finds out, with a few short tasks.
    page_budget: the most pages that a capable model reads for one question, or of one document in a table.
    shared_prefill: measure in one gated prefill of all the images, rather than in one for each.
    threshold: the logit of Yes against No above which a check holds.
    detail: what a value is read from: a page's "text", the picture at "low" or "high" detail, or "auto".
    """

    gate_strength: float = 2.0
    plan_budget: int | None = 256
    focus_budget: int | None = 192
    max_cycles: int | None = 12
    summary_budget: int | None = 192
    answer_budget: int | None = 64
    think_budget: int | None = 2048
    lead_in: str = ""
    one_sentence: bool = False
    blind: bool = False
    sweep: bool = False
    recall: bool = False
    side_by_side: bool = False
    measures: bool = False
    planner: str = "auto"
    shared_prefill: bool = False
    threshold: float = 0.0
    detail: str = "auto"
    taught: bool = False
    capable: bool | None = None
    page_budget: int = 200

    @classmethod
    def measured(cls, **changes: Any) -> "PulseFocusConfig":
        """Each focus block is a measurement of one image, and the answer is computed from them."""
        fields = cls(gate_strength=4.0, focus_budget=32, max_cycles=32, answer_budget=256, blind=True, measures=True)
        return fields.replace(**changes)

    @classmethod
    def grounded(cls, **changes: Any) -> "PulseFocusConfig":
        """Returns the config with this project's additions for small models."""
        return cls(
            gate_strength=4.0,
            focus_budget=24,
            max_cycles=None,
            summary_budget=0,
            lead_in="Image {image} shows",
            one_sentence=True,
            blind=True,
            sweep=True,
            recall=True,
            side_by_side=True,
        ).replace(**changes)

    def validate(self) -> None:
        refuse_unknown([self.planner], ("auto", "reader", "model"), "planner")
        refuse_unknown([self.detail], DETAILS, "detail")
        self._require_range("gate_strength", "summary_budget", "think_budget", low=0)
        self._require_range("plan_budget", "focus_budget", "answer_budget", "max_cycles", "page_budget", low=1)
        if "<" in self.lead_in:
            raise ValueError(f"lead_in must not hold '<', which could start a tag, got {self.lead_in!r}")

    @property
    def steers(self) -> bool:
        """Tells whether focus blocks change attention at all."""
        return self.gate_strength > 0 or self.blind
