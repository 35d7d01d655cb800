"""Currencies, units, signs and dates keep their meaning from a page's text to the answer."""

import pytest

from fakes import FakeEngine, FakePages, result_of
from hf_pulse import Check, Plan
from hf_pulse.inputs.questions.question import Question
from hf_pulse.measuring.engines.protocol import Written


class Reads(FakeEngine):
    """Takes every page for what was asked, and says what follows the label."""

    def check(self, question, numbers):
        return [5.0] * len(numbers)

    def read(self, question, subjects, budget):
        return [Written(one.text.split(": ")[1].splitlines()[0], 0.95, True) for one in subjects]


def answered(question, values, label="Total", plan=None):
    pages = {number: f"Corner Shop\nMain Street\n{label}: {value}\nThank you" for number, value in enumerate(values, 1)}
    asked = Question.create([f"{number}.png" for number in pages], question).asked()
    return result_of(asked, Reads(), plan, FakePages(pages))


@pytest.mark.parametrize(
    ("values", "sums"),
    [
        (["$10.00", "EUR 15.00", "JPY 3000"], ["$10.00", "15.00 €", "3000 JPY"]),
        (["US$10.00", "HK$20.00"], ["10.00 USD", "20.00 HKD"]),
        (["RM 50.00", "-RM 12.50", "(RM 2.50)"], ["35.00 MYR"]),
        (["CHF 2’340.50", "CHF 9.50"], ["2350.00 CHF"]),
    ],
)
def test_there_is_a_sum_for_each_currency(values, sums):
    answer = answered("What did I spend in all?", values).answer
    assert [one for one in sums if one not in answer] == [], answer


def test_a_bound_is_converted_or_not_compared():
    def over(bound, unit, values):
        check = Check("What is the total?", "number", compare=">", bound=bound, unit=unit)
        return answered("Which are over it?", values, plan=Plan("list", [check]))

    assert over(1, "kg", ["500 g", "1500 g"]).images == [2]
    money = over(20, "$", ["¥500", "$25.00"])
    assert (money.images, money.doubtful) == ([2], [1])
    assert answered("Welche Belege liegen über 1.000 Euro?", ["999,00 €", "1.200,00 €"]).images == [2]


@pytest.mark.parametrize(("beside", "doubtful"), [("22/04/2018", []), ("2018-04-22", [1])])
def test_a_date_is_settled_by_its_neighbours_or_marked(beside, doubtful):
    plan = Plan("each", value=Check("What is the date?", "date"))
    result = answered("What is the date on each receipt?", ["03/04/2018", beside], "Date", plan)
    assert [cell.value for cell in result.cells] == ["2018-04-03", "2018-04-22"]
    assert result.doubtful == doubtful
