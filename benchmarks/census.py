"""Runs `hf-pulse check` on a tiny random model of every type that can be built, and writes the table in docs/models.md.

    PYTHONPATH=tests python benchmarks/census.py [TYPE ...]

With types, it prints their rows and writes nothing. It exits non-zero if any check fails.
"""

import re
import sys
from collections import defaultdict
from pathlib import Path

import transformers

import zoo
from hf_pulse.checking.findings import examine, faults, verdict
from hf_pulse.models.backend import Backend

PAGE = Path(__file__).parents[1] / "docs/models.md"
LEVELS = ("FAULTY", "exact", "works without the gate", "refused", "not built")
SIDE = 24  # some tiny processors do not scale an image down


def classify(kind):
    """Its level of support, and the remarks on it."""
    model, processor = zoo.build(kind)
    try:
        backend = Backend(model, processor)
        findings = list(examine(backend, SIDE))
    except ValueError as refusal:
        return "refused", str(refusal).partition(": ")[2]
    if wrong := faults(findings):
        return "FAULTY", "; ".join(f"{finding.check}: {finding.detail}" for finding in wrong)
    level, remark = verdict(backend, findings)
    return level, re.sub(r"\d+ of \d+", "some", remark)  # the count is the tiny model's


def table(found):
    groups = defaultdict(list)
    for kind, support in sorted(found.items()):
        groups[support].append(kind)
    counts = {level: sum(support[0] == level for support in found.values()) for level in LEVELS}
    rows = (
        f"| {level} | {', '.join(f'`{kind}`' for kind in groups[level, remark])} | {remark} |"
        for level, remark in sorted(groups, key=lambda support: (LEVELS.index(support[0]), support[1]))
    )
    tally = ", ".join(f"{level}: {count}" for level, count in counts.items() if count)
    head = f"Of {len(found)} types in transformers {transformers.__version__}, {tally}."
    return "\n".join([head, "", "| Support | Model types | Remark |", "| --- | --- | --- |", *rows])


if __name__ == "__main__":
    transformers.logging.set_verbosity_error()
    found = {}
    for kind in sys.argv[1:] or zoo.TYPES:
        found[kind] = classify(kind)
        print(kind, *found[kind], sep="\t", flush=True)
    if not sys.argv[1:]:
        written = table(found | {kind: ("not built", reason) for kind, reason in zoo.NOT_BUILT.items()})
        PAGE.write_text(
            re.sub(r"(?s)(?<=<!-- census -->\n).*(?=<!-- end -->)", lambda _: written + "\n", PAGE.read_text())
        )
    sys.exit(any(level == "FAULTY" for level, _ in found.values()))
