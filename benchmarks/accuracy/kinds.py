"""Methods against `direct` on the questions of `pulse_kinds`. A rerun resumes from the journal.

python benchmarks/accuracy/kinds.py COCO --ways direct pulse_measured given
"""

import argparse
import os
from dataclasses import replace

import hf_pulse
from hf_pulse.evaluation.runner import Protocol, Runner, now
from hf_pulse.evaluation.statistics import paired
from hf_pulse.evaluation.tables import markdown_table
from hf_pulse.measuring.planning.planner import plan_for
from hf_pulse.methods.options import configure
from hf_pulse.methods.table import METHODS
from hf_pulse.models.backend import Backend
from hf_pulse.models.loading import DEFAULT_MODEL, load_for_command
from lmms_tasks.kinds.drawing import KINDS, OPEN, WITH_CHOICES
from lmms_tasks.kinds.samples import EACH, questions

GROUPS = {kind: [kind] for kind in KINDS} | {"the ten with choices": WITH_CHOICES, "the open ones": OPEN, "all": KINDS}
# Beside each method as it is: measured focus with the right plan, in a shared prefill, and in one with no gate.
VARIANTS = {"given": {}, "shared": {"shared_prefill": True}, "ungated": {"gate_strength": 0}}


def moved(samples):
    """Each "which" question that has an answer, with its needle at each position in turn."""
    for sample in (sample for sample in samples if sample.gold != "E"):
        others = sample.images()
        needle = others.pop("ABCD".index(sample.gold))
        for at, letter in enumerate("ABCD"):
            images = [*others[:at], needle, *others[at:]]
            yield replace(sample, id=f"{sample.id}/{at}", images=images.copy, gold=letter, group=f"position {at + 1}")


def run(way, runner, samples):
    method = configure("pulse_measured", VARIANTS[way]) if way in VARIANTS else configure(way)
    records = (runner := replace(runner, method=method)).run(samples)
    if way != "given":
        return records
    # The same plan gives the same answer, so only the questions that the planner reads otherwise are run again.
    differing = [one for one in samples if plan_for(one.question().asked().with_choices_apart()).plan != one.plan]
    given = {
        one.key: one for one in replace(runner, protocol=replace(runner.protocol, given_plans=True)).run(differing)
    }
    return [given.get(record.key, record) for record in records]


def cell(records, direct):
    """The number right, and the gain in points over `direct` on the same questions."""
    ours = [record.correct for record in records]
    gain = "" if direct is None else f", {paired([direct[record.key] for record in records], ours)}"
    return f"{sum(ours)}/{len(ours)}{gain}"


def report(by_way):
    direct = {record.key: record.correct for record in by_way.get("direct", ())} or None
    present = {record.group for records in by_way.values() for record in records}
    groups = {name: kinds for name, kinds in GROUPS.items() if present & set(kinds)} or {
        name: [name] for name in sorted(present)
    }
    rows = [
        [
            name,
            *(
                cell([one for one in records if one.group in kinds], None if way == "direct" else direct)
                for way, records in by_way.items()
            ),
        ]
        for name, kinds in groups.items()
    ]
    print(markdown_table(["kind", *by_way], rows))
    for way, records in by_way.items():
        sure = [record.correct for record in records if (record.confidence or 0) > 0.9]
        counts = {name: sum(bool(getattr(record, name)) for record in records) for name in ("error", "truncated")}
        unanswered, tokens = sum(record.answer is None for record in records), sum(record.tokens for record in records)
        print(f"{way}: {counts}, {unanswered} unanswered, {tokens / len(records):.0f} tokens a reply;", end=" ")
        print(f"{sum(sure)} of {len(sure)} right with a confidence over 0.9")


def wordings(name):
    return os.path.abspath(name.removesuffix(".json")) if name.endswith(".json") else name


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument(
        "--ways", nargs="+", choices=[*METHODS, *VARIANTS], default=["direct", "pulse_measured", "given"]
    )
    parser.add_argument("--kinds", nargs="+", choices=[*KINDS, "ten", "moved"], default=KINDS)
    parser.add_argument("--each", type=int, default=EACH, help="questions of each kind")
    parser.add_argument("--split", choices=["dev", "report"], default="report")
    parser.add_argument("--worded", type=wordings, default="", help="unseen, or a JSON file of other phrasings")
    parser.add_argument("--language", choices=["en", "de", "es"], default="en")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--reasoning-budget", type=int, default=Protocol().reasoning_budget)
    parser.add_argument("--journal", default="runs/kinds")
    arguments = parser.parse_args()
    chosen = {"ten": WITH_CHOICES, "moved": ["which"]}.get(arguments.kinds[0], arguments.kinds)
    samples = questions(arguments.folder, arguments.language, arguments.each, arguments.split, chosen, arguments.worded)
    samples = list(moved(samples)) if arguments.kinds[0] == "moved" else samples
    backend = Backend(*load_for_command(arguments.model), hf_pulse.ImageCache(2**30, os.getenv("HF_PULSE_CACHE")))
    protocol = Protocol(reasoning_budget=arguments.reasoning_budget)
    runner = Runner(backend, configure("direct"), arguments.journal, protocol=protocol, started=now())
    report({way: run(way, runner, samples) for way in arguments.ways})


if __name__ == "__main__":
    main()
