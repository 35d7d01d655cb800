"""A measured reply in the plan-and-focus format, written out with no tokenizer."""

import re

from ...measuring.query.outcome import MeasuredAnswer, by_relevance


def transcript(outcome: MeasuredAnswer, most_blocks: int | None) -> str:
    assert outcome.finding is not None
    text = f"<plan>{_quoted(str(outcome.planned.plan or 'None.'))} "
    for number in sorted(by_relevance(outcome, list(outcome.taken))[:most_blocks]):
        values = "\n".join(f"{question} {measured.shown}" for question, measured in outcome.taken[number].items())
        text += f"Next focus: I{number}</plan>\n<focus:I{number}>{_quoted(values)}</focus>\n<plan>"
    summary, answer = map(_quoted, (outcome.finding.summary, outcome.finding.answer))
    return f"{text}END</plan>\nSummary: {summary}\n<answer>{answer}</answer>"


def _quoted(text: str) -> str:
    """Text from a page or a question must not act as a tag."""
    return re.sub(r"<(?=/?(?:plan|focus|answer|think))", "<\u200b", text)
