"""An engine and pages with no model behind them, for running plans."""

from hf_pulse import PulseFocusConfig
from hf_pulse.generation.decoding.replies import Reply
from hf_pulse.inputs.answers.result import build_result
from hf_pulse.measuring.running.pipeline import measure
from hf_pulse.measuring.sources.lines import Line
from hf_pulse.methods.measured.tasks import task_for


class FakeEngine:
    """A subclass adds `check`, `count`, `read` and `compare`, as far as its test needs them."""

    gives_probabilities = True
    read_at_once, is_on_cpu = 4, False

    def chunks(self, numbers, questions, done):
        return (list(numbers[start : start + 3]) for start in range(0, len(numbers), 3))


class FakePages:
    """`texts`, `dates` and `images` are by image number."""

    def __init__(self, texts=None, dates=None, images=None):
        self.texts, self.dates, self.images, self.skipped = texts or {}, dates or {}, images or {}, {}

    def lines(self, number):
        rows = self.texts.get(number, "").splitlines()
        return [Line(row.strip(), (0.1, at / len(rows), 0.9, (at + 1) / len(rows))) for at, row in enumerate(rows)]

    printed = lines

    def halves(self, number):
        return iter(())

    def taken(self, number):
        return self.dates.get(number)

    def small(self, numbers):
        return ((number, self.images[number]) for number in numbers if number in self.images)


def outcome_of(asked, engine, plan=None, pages=None, **config):
    pages = pages or FakePages()
    return measure([task_for(asked, plan, pages)], engine, pages, PulseFocusConfig.measured(**config))[0]


def result_of(asked, engine, plan=None, pages=None, **config):
    outcome = outcome_of(asked, engine, plan, pages, **config)
    return build_result(Reply([], "", outcome.answer, outcome.notes, outcome.found), asked)
