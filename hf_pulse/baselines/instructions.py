"""What `direct` and `cot` tell the model after the question."""

from ..inputs.questions.question import Question


def briefly(question: Question) -> str:
    return f"Answer with {question.wanted}." if question.choices else "Give a very brief answer."


def step_by_step(question: Question) -> str:
    return f"Think step by step, then give {question.wanted} in <answer></answer>."
