"""The lmms-eval task behind every `pulse_*` YAML."""

from dataclasses import replace
from typing import Any

import datasets
from lmms_eval.api.task import ConfigurableMessagesTask

from ..baselines.stock import briefly
from ..evaluation.comparison import macro_accuracy
from ..evaluation.records import Record
from ..evaluation.sample import Sample
from ..evaluation.scoring.verdict import is_correct
from ..questions.answers import extract_answer
from ..sources.images import load_image

_MEANS = {"accuracy": True, "unanswered": False, "truncated": False, "failed": False, "tokens": False, "seconds": False}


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
        means = _MEANS | {f"accuracy_{sample.group}": True for sample in self.samples if self._by_group}
        metrics = [
            {"metric": name, "aggregation": "mean", "higher_is_better": higher} for name, higher in means.items()
        ]
        metrics.insert(1, {"metric": "accuracy_macro", "aggregation": macro_accuracy, "higher_is_better": True})
        super().__init__(
            config={
                **config,
                "output_type": "generate_until",
                "generation_kwargs": dict(self.own_generation),
                "doc_to_text": "question",
                "doc_to_target": lambda doc: doc["answer"],
                "process_results": self._score,
                "metric_list": metrics,
            }
        )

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
        sample, record, costs = self.samples[doc["index"]], self.records.get(doc["index"]), {}
        if record is None:
            answer = extract_answer(replies[0], sample.choices, sample.several)
            correct = is_correct(answer, str(sample.gold), sample.choices, sample.precision)
        else:
            answer, correct = record.answer, record.correct
            costs = {"failed": 100.0 * bool(record.error), "tokens": record.tokens, "seconds": record.seconds}
            costs["truncated"] = 100.0 * record.truncated
        return {
            "accuracy": 100.0 * correct,
            "accuracy_macro": (sample.group, correct),
            "unanswered": 100.0 * (answer is None),
            **costs,
            **({f"accuracy_{sample.group}": 100.0 * correct} if self._by_group else {}),
        }
