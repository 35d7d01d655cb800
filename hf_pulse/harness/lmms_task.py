"""The lmms-eval task behind every `pulse_*` YAML."""

from dataclasses import replace
from typing import Any

import datasets
from lmms_eval.api.task import ConfigurableMessagesTask

from ..baselines.instructions import briefly
from ..evaluation.comparison import macro_accuracy
from ..evaluation.marking import is_right, points, said_in
from ..evaluation.records import Record
from ..evaluation.sample import Sample
from ..evaluation.scoring.mmlongbench import abstains, f1
from ..generation.decoding.replies import UNREAD
from ..inputs.answers.extraction import extract_answer
from ..inputs.files.images import load_image

_COSTS = ("unanswered", "truncated", "failed", "tokens", "seconds")


class PulseTask(ConfigurableMessagesTask):
    """`process_docs` in the YAML names a function from the task's config to its samples.

    The pulse models read `samples` and fill `records`. Any other chat model gets messages, and the same scorer.
    With `row_for_each_group` in its metadata, each group's accuracy is a metric too.
    """

    def __init__(self, config: dict[str, Any]) -> None:
        config = {name: value for name, value in config.items() if name != "class"}
        self.samples: list[Sample] = [replace(one, task=config["task"]) for one in config.pop("process_docs")(config)]
        self.records: dict[int, Record] = {}
        if not self.samples:
            raise ValueError(f"{config['task']} has no questions")
        self._by_group = bool(config.get("metadata", {}).get("row_for_each_group"))
        self.own_generation = {"until": [], "temperature": 0, **config.get("generation_kwargs", {})}
        super().__init__(
            config={
                **config,
                "output_type": "generate_until",
                "generation_kwargs": dict(self.own_generation),
                "doc_to_text": "question",
                "doc_to_target": lambda doc: doc["answer"],
                "process_results": self._score,
                "metric_list": [
                    {"metric": name, "aggregation": aggregation, "higher_is_better": name not in _COSTS}
                    for name, aggregation in self._aggregations().items()
                ],
            }
        )

    def _aggregations(self) -> dict[str, Any]:
        groups = [f"accuracy_{sample.group}" for sample in self.samples if self._by_group]
        return {"accuracy": "mean", "accuracy_macro": macro_accuracy} | dict.fromkeys([*_COSTS, *groups], "mean")

    def download(self, dataset_kwargs: Any = None) -> None:
        rows = [
            {"index": index, "id": sample.id, "question": sample.text, "answer": sample.gold, "group": sample.group}
            for index, sample in enumerate(self.samples)
        ]
        self.dataset = self.dataset_no_image = datasets.DatasetDict(
            {self.config.test_split: datasets.Dataset.from_list(rows)}
        )

    def doc_to_messages(self, doc: dict[str, Any], **rounds: Any) -> list[dict[str, Any]]:
        question = self.samples[doc["index"]].question()
        chat = question.chat(briefly(question))
        for turn in chat:
            turn["content"] = [
                {"type": "image", "url": load_image(part["image"])} if "image" in part else part
                for part in turn["content"]
            ]
        return chat

    def _score(self, doc: dict[str, Any], replies: list[str]) -> dict[str, Any]:
        sample, costs = self.samples[doc["index"]], {}
        if record := self.records.get(doc["index"]):
            costs = {"failed": 100.0 * bool(record.error), "tokens": record.tokens, "seconds": record.seconds}
            costs["truncated"] = 100.0 * record.truncated
        else:
            answer = extract_answer(replies[0], sample.choices, sample.several)
            record = sample.record({}, answer=answer, text=replies[0], notes=[UNREAD] if answer is None else [])
            record.correct = is_right(record)
        return self._marks(record) | costs

    def _marks(self, record: Record) -> dict[str, Any]:
        return {
            "accuracy": 100.0 * record.correct,
            "accuracy_macro": (record.group, record.correct),
            "unanswered": 100.0 * (record.answer is None),
            **({f"accuracy_{record.group}": 100.0 * record.correct} if self._by_group else {}),
        }


class MMLongBenchTask(PulseTask):
    """Adds the benchmark's own figures, in which an answer that is nearly right counts in part."""

    def _aggregations(self) -> dict[str, Any]:
        groups = [f"score_{sample.group}" for sample in self.samples]
        return super()._aggregations() | dict.fromkeys(["score", *groups], "mean") | {"f1": f1}

    def _marks(self, record: Record) -> dict[str, Any]:
        earned = points(record)
        scores = dict.fromkeys(["score", f"score_{record.group}"], 100 * earned)
        answered = not abstains(said_in(record)) or (record.rule != "None" and earned > 0)
        return super()._marks(record) | scores | {"f1": (earned, record.rule != "None", answered)}
