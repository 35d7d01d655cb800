"""Dates are found however they are written, and their neighbours say whether the day comes first."""

import random
from datetime import date, timedelta

import pytest
from babel.dates import format_date

from hf_pulse.measuring.values.dates import find_dates, orders_in, settled


def readings(line):
    return [" ".join(map(str, found.readings)) for found in find_dates(line)]


@pytest.mark.parametrize(
    ("line", "meant"),
    [
        ("03/04/2018", ["2018-04-03 2018-03-04"]),
        ("２０１８／４／２２", ["2018-04-22"]),
        ("04/04/18", ["2018-04-04"]),
        ("22.04.2018, 2018-04-22T10:00, 4/22/18, 2018年4月22日", ["2018-04-22"] * 4),
        ("22-MAR-18; 22 März 2018; 22MAR2018; 22. Marz 2018", ["2018-03-22"] * 4),
        ("on March 3rd, 2018 or the 3rd of March 2018", ["2018-03-03"] * 2),
        ("3 de abril de 2018", ["2018-04-03"]),
        ("98/04/22", ["1998-04-22"]),
        ("Date:25/12/20188:13:39PM", ["2018-12-25"]),
        ("25/12/1810:13", ["2018-12-25"]),
        ("22.04.2018-23.04.2018", ["2018-04-22", "2018-04-23"]),
        (
            "this 11th day of June, 2012; the 11 th day of  June in the year 2012; 11 day of JUNE 2012",
            ["2012-06-11"] * 3,
        ),
        ("a los 11 días del mes de junio de 2012", ["2012-06-11"]),
        ("平成30年4月12日 H30.4.12 民國107年4月12日 107年04月12日 12 Apr 2561", ["2018-04-12"] * 5),
        (
            "令和元年5月1日、令和６年３月４日、R6/3/4、昭和64年1月7日",
            ["2019-05-01", "2024-03-04", "2024-03-04", "1989-01-07"],
        ),
        ("22/04/2561", ["2018-04-22"]),
        ("Table 12 March 3, 2018", ["2018-03-03"]),
        ("31/02/2018  192.168.1.10  10.1.12.15  12.50 25.00  03-3271-9556  2 MAY 12.50  3 cats 2018  v1.2.10", []),
    ],
)
def test_every_reading_is_kept(line, meant):
    assert readings(line) == meant


def test_a_place_leaves_out_what_is_glued_on():
    assert [found[1:3] for found in find_dates("Date:25/12/20188:13:39PM")] == [(5, 15)]


@pytest.mark.parametrize(
    ("beside", "meant"),
    [
        ("22/04/2018", (date(2018, 4, 3), False)),
        ("04/22/2018", (date(2018, 3, 4), False)),
        ("22.04.2018, 04-22-2018", (date(2018, 4, 3), True)),
        ("", (date(2018, 4, 3), True)),
        ("2018-04-22, March 22, 2018, 05/05/2018", (date(2018, 4, 3), True)),
        ("22/04/2018, 04/22/2018", (date(2018, 4, 3), True)),
    ],
)
def test_the_others_decide_the_order(beside, meant):
    dates = find_dates(f"03/04/2018, {beside}")
    first, *others = (settled(one, orders_in(dates, "/")) for one in dates)
    assert first == meant
    assert not any(ambiguous for _, ambiguous in others)


@pytest.mark.parametrize("locale", "en_US en_GB de fr es it pt nl sv da nb pl cs ro tr ru el fi hu ja zh ko".split())
def test_dates_are_read_back_from_any_locale(locale):
    rng = random.Random(locale)
    days = [date(1990, 1, 1) + timedelta(rng.randrange(15000)) for _ in range(40)]
    for form in ("medium", "long", "full", *(["short"] if locale != "ko" else [])):
        lines = [f"No 7  {format_date(day, form, locale)}  12.50" for day in days]
        found = [one for line in lines for one in find_dates(line)]
        assert [settled(one, orders_in(found, one.mark)) for one in found] == [(day, False) for day in days], lines


def test_no_text_is_an_error():
    rng = random.Random(0)
    numbers = [str(number) for number in (0, 1, 4, 12, 29, 31, 99, 107, 999, 1800, 2018, 2561, 9999)]
    pieces = [*numbers * 3, *"./- ,:年月日元RHhſ²٣３" * 2, "平成", "民国", "th", " day of ", "May", "ǅ"]
    lines = ["".join(rng.choices(pieces, k=rng.randint(3, 12))) for _ in range(4000)]
    lines += [
        f"{era}{rng.choice(numbers)}年{rng.choice(numbers)}月{day}日" for era in ("", "令和", "H") for day in numbers
    ]
    for line in lines:
        places = [place for one in find_dates(line) for place in (one.start, one.end)]
        assert places == sorted(places), line
