"""What one file does to the values of the others."""

import pytest

from fakes import FakeEngine, FakePages
from hf_pulse import Check
from hf_pulse.measuring.reading.measurement import Measurement
from hf_pulse.measuring.reading.reader import Reader
from hf_pulse.measuring.running.evidence import Evidence
from hf_pulse.measuring.values.dates import find_dates


class FirstLine(Reader):
    """Takes the date on a page's first line."""

    def read(self, check, units, present):
        dates = [find_dates(self.lines(unit[0])[0].text)[0] for unit in units]
        return [Measurement(str(one.readings[0]), "", 0.95, date=one) for one in dates]


def dates_of(*texts, reader=FirstLine):
    pages = dict(enumerate(texts, 1))
    evidence = Evidence(reader(FakeEngine(), FakePages(pages), 9, "auto"), 0.0, {})
    evidence.measure(check := Check("What is the date?", "date"), units := [(number,) for number in pages])
    return [evidence.value(check, unit) for unit in units]


@pytest.mark.parametrize(
    ("texts", "day", "is_doubtful"),
    [
        (["03/04/2024\n$5.00", "03/11/2024\n$6.00", "22.04.2024\n7,00 €"], "2024-03-04", True),
        (["03/04/2024\n$5.00", "22/04/2024\n£7.00"], "2024-03-04", True),
        (["03/04/2024\n$5.00", "03/22/2024\n$6.00", *["22/04/2024\n£7.00"] * 3], "2024-03-04", False),
        (["03/04/2024\n£5.00", "03/22/2024\n$6.00"], "2024-04-03", True),
        (["03/04/2024\n$5.00", "22/04/2024\n$6.00"], "2024-03-04", True),
        (["03/04/2024\n$5.00", "22/04/2024\n$6.00", "23/04/2024\n$7.00"], "2024-04-03", False),
        (["03/04/2024\nDue 17/04/2024\n$5.00", "03/22/2024\n$6.00"], "2024-04-03", False),
    ],
)
def test_only_bills_of_one_style_show_the_order_of_day_and_month(texts, day, is_doubtful):
    first = dates_of(*texts)[0]
    assert (first.value, first.is_doubtful) == (day, is_doubtful)


def test_a_file_that_makes_the_reader_fail_costs_one_cell():
    found = dates_of("2024-01-02", "no date", "2024-01-03")
    assert [one.value for one in found] == ["2024-01-02", None, "2024-01-03"]
    assert "reading it failed (IndexError" in found[1].note


def test_a_failing_server_still_ends_the_run():
    class Unreachable(Reader):
        def read(self, check, units, present):
            raise ConnectionError("refused")

    with pytest.raises(ConnectionError):
        dates_of("2024-01-02", reader=Unreachable)
