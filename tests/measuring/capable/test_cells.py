"""Code parses a capable model's value and looks for it on the page. It never puts another in its place."""

import pytest

from fakes import FakePages
from hf_pulse.measuring.capable.cells import measurement_of
from hf_pulse.measuring.plans.checks import Check
from hf_pulse.measuring.reading.passages import Placed

HEAD = "Norvia Ltd\n4 Quay Street\nHull\nEngland\nOpen every day\nThank you\n"


@pytest.mark.parametrize(
    ("column", "printed", "given", "value", "sureness"),
    [
        ("total:number", "Total 1.234,50 €", "1234.50", 1234.5, "sure"),
        ("total:number", "Total $12.40", 12.4, 12.4, "sure"),
        ("total:number", "Total $12.40", "12.04 USD", 12.04, "doubtful"),
        ("total:number", "Net 60.00\nVAT 11.40\nTotal 71.40", "60.00", 60.0, "doubtful"),
        ("total:number", "CREDIT NOTE\nTotal $12.40", "-12.40", -12.4, "sure"),
        ("total:number", "CREDIT NOTE\nTotal $12.40", "12.40", 12.4, "doubtful"),
        ("price:number", "Price 1,799 € a litre\nTotal 71,96", "1.799 EUR", 1.799, "sure"),
        ("weight:number", "Weight 12.500 kg\nTotal $3.50", "12.500 kg", 12.5, "sure"),
        ("date:date", "made this 11th day of June, 2012", "2012-06-11", "2012-06-11", "sure"),
        ("date:date", "Date 03/04/2024", "2024-03-04", "2024-03-04", "open"),
        ("date:date", "Date 03/04/2024", "2024-04-03", "2024-04-03", "open"),
        ("date:date", "Date 22/04/2024", "2024-04-23", "2024-04-23", "doubtful"),
        ("shop:text", "", "NORVIA LTD.", "NORVIA LTD.", "sure"),
        ("shop:text", "", "Tesco", "Tesco", "doubtful"),
    ],
)
def test_a_value_stays_and_only_its_certainty_moves(column, printed, given, value, sureness):
    lines = [Placed(1, line) for line in FakePages({1: HEAD + printed}).lines(1)]
    found = measurement_of(Check(*column.split(":")), given, 1.0, lines)
    assert found.value == value
    assert ("sure" if found.certainty > 0.9 else "open" if found.certainty > 0.5 else "doubtful") == sureness
    assert bool(found.note) == (sureness == "doubtful")
