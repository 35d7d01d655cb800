"""Any query over typed columns: its answer, its confidence, its doubts and its limits."""

import itertools
import json
import math
import random
import statistics
from pathlib import Path

import pytest

from fakes import FakeEngine, result_of
from hf_pulse import Check, Plan
from hf_pulse.inputs.questions.asked import TextQuestion
from hf_pulse.measuring.engines.protocol import Written
from hf_pulse.measuring.plans.saved import as_plan, plan_file
from hf_pulse.measuring.plans.templates import as_query
from hf_pulse.measuring.query import database
from hf_pulse.measuring.query.files import FilesTable, checked_statement

CAT, SHOP = Check("cat", name="cat"), Check("shop", "text", name="shop")
TOTAL, DAY = Check("total", "number", name="total"), Check("day", "date", name="day")
BILLS = [
    {"shop": "Aldi", "day": "2018-04-22", "total": "$10.10"},
    {"shop": "ALDI", "day": "2018-05-23", "total": "$20.20"},
    {"shop": "Lidl", "day": "2019-01-24", "total": "$4.05"},
    {"shop": "Aldi", "day": "2018-12-25", "total": "$1.00"},
]


class Knows(FakeEngine):
    """Each file is a dict by the first word of a question. A value may come with its certainty."""

    def __init__(self, files):
        self.files, self.asked = dict(enumerate(files, 1)), []

    def _values(self, question, numbers):
        self.asked += [(question.split()[0], number) for number in numbers]
        return [self.files[number][question.split()[0]] for number in numbers]

    def check(self, question, numbers):
        return [math.log(chance / (1 - chance)) for chance in self._values(question, numbers)]

    def read(self, question, numbers, budget):
        values = self._values(question, numbers)
        return [Written(*(one if isinstance(one, tuple) else (one, 1.0)), True) for one in values]


def run(plan, files, engine=None, names=None, choices=()):
    sources = names or [f"in/{number}.png" for number in range(1, len(files) + 1)]
    asked = TextQuestion(range(1, len(files) + 1), dict(zip("ABCD", choices, strict=False)), "?", sources=sources)
    return result_of(asked, engine or Knows(files), plan)


def query(sql, files=BILLS, columns=(SHOP, DAY, TOTAL), **more):
    return run(Plan("query", columns=columns, sql=sql), files, **more)


@pytest.mark.parametrize(
    ("sql", "answer"),
    [
        ("SELECT median(total) FROM files", "$7.075"),
        ("select sum(total) = 35.35 from FILES;", "yes"),
        ("SELECT sum(if(total > 5, total, 0)) FROM files", "$30.30"),
        ("SELECT max(total) / min(total) FROM files", "20.20"),
        (
            "SELECT year(day), count(*), median(total) FROM files GROUP BY 1 ORDER BY 1",
            "2018: 3; $10.10\n2019: 1; $4.05",
        ),
        ("SELECT shop, sum(total) FROM files GROUP BY ALL ORDER BY 2 DESC", "Aldi: $31.30\nLidl: $4.05"),
        ("WITH t AS (SELECT sum(total) AS s FROM files GROUP BY shop) SELECT max(s) FROM t", "$31.30"),
        ("SELECT count(*), min(day) AS first FROM files", "4; first 2018-04-22"),
        ("SELECT name FROM files WHERE total > 10", "1.png\n2.png"),
        ("SELECT image, total FROM files WHERE shop = 'Lidl'", "Image 3: $4.05"),
        ("SELECT sum(total) FROM files WHERE shop = 'Tesco'", "none"),
    ],
)
def test_answers(sql, answer):
    result = query(sql)
    assert (result.answer, result.confidence) == (answer, 1.0)


def test_one_value_is_the_answer_and_more_are_rows():
    assert query("SELECT count(*) FROM files").rows is None
    result = query("SELECT image, source, day, total FROM files WHERE day >= '2018-12-01'")
    assert result.images == [3, 4]
    assert json.loads(json.dumps(result.to_dict()))["rows"][0] == {
        "image": 3,
        "source": "in/3.png",
        "day": "2019-01-24",
        "total": 4.05,
    }


def test_a_median_agrees_with_the_standard_library():
    chance = random.Random(0)
    for count in (1, 2, 7, 10):
        cents = [chance.randrange(-500, 99999) for _ in range(count)]
        result = run(Plan("median", value=TOTAL), [{"total": f"{one / 100:.2f}"} for one in cents])
        assert float(result.answer) == pytest.approx(statistics.median(cents) / 100)


@pytest.mark.parametrize(
    ("sql", "answer"),
    [
        ("SELECT median(total) FROM files", "$15.15 and 4.05 € and 1000 JPY"),
        ("SELECT count(*) FROM files", "4"),
        ("SELECT count(*) FROM files WHERE total > 15", "1 (in $) and 0 (in €) and 1 (in JPY)"),
        ("SELECT total FROM files ORDER BY day DESC LIMIT 1", "4.05 €"),
        ("SELECT bool_and(total > 1) FROM files", "yes"),
        ("SELECT shop, sum(total) FROM files GROUP BY 1", "Aldi: $30.30\nLidl: 4.05 €\nAldi: 1000 JPY"),
    ],
)
def test_currencies_stay_apart_wherever_amounts_meet(sql, answer):
    mixed = [*BILLS[:2], BILLS[2] | {"total": "4,05 €"}, BILLS[3] | {"total": "JPY 1000"}]
    assert query(sql, mixed).answer == answer


@pytest.mark.parametrize(("bare", "answer"), [(3, "10.00 €"), (4, "4.00 € and 8.00")])
def test_amounts_without_a_unit_join_a_currency_only_if_enough_name_it(bare, answer):
    result = query("SELECT sum(total) FROM files", [BILLS[0] | {"total": one} for one in ["4,00 €", *["2.00"] * bare]])
    assert (result.answer, "taken to be in €" in str(result.notes)) == (answer, bare == 3)


@pytest.mark.parametrize(
    ("sql", "holds"),
    [
        ("SELECT count(*) FILTER (cat) FROM files", sum),
        ("SELECT count(*) FILTER (cat) >= 2 FROM files", lambda cats: sum(cats) >= 2),
        ("SELECT bool_or(cat) FROM files", any),
        ("SELECT image FROM files WHERE cat", tuple),
    ],
)
def test_confidence_agrees_with_going_through_every_world(sql, holds):
    chances = [0.9, 0.7, 0.35, 0.6, 0.05]
    exact = sum(
        math.prod(chance if cat else 1 - chance for cat, chance in zip(cats, chances, strict=True))
        for cats in itertools.product([False, True], repeat=len(chances))
        if holds(cats) == holds([chance > 0.5 for chance in chances])
    )
    assert query(sql, [{"cat": one} for one in chances], [CAT]).confidence == pytest.approx(exact, abs=0.06)


def test_a_value_is_doubtful_only_where_it_changes_the_answer():
    files = [*BILLS[:2], BILLS[2] | {"total": ("$4.05", 0.3)}, BILLS[3]]
    whole = query("SELECT sum(total) FROM files", files)
    assert (whole.doubtful, whole.confidence) == ([3], pytest.approx(0.3))
    part = query("SELECT sum(total) FROM files WHERE year(day) = 2018", files)
    assert (part.doubtful, part.confidence) == ([], 1.0)


def test_a_yes_or_no_that_rests_on_a_missing_value_is_not_given():
    files = [*BILLS[:3], BILLS[3] | {"total": "smudged"}]
    assert query("SELECT bool_and(total < 50) FROM files", files).answer is None
    assert query("SELECT bool_or(total > 20) FROM files", files).answer == "yes"


def test_values_are_read_only_where_the_query_can_see_them():
    files = [bill | {"cat": chance} for bill, chance in zip(BILLS, (0.99, 0.01, 0.99, 0.01), strict=True)]
    for sql, answer, read in [
        ("SELECT sum(total) FROM files WHERE cat AND total > 0", "$14.15", [1, 3]),
        ("SELECT sum(total) FROM files WHERE cat OR total > 15", "$34.35", [1, 2, 3, 4]),
        ("SELECT sum(total) - (SELECT sum(total) FROM files) FROM files WHERE cat", "$-21.20", [1, 2, 3, 4]),
    ]:
        assert query(sql, files, [CAT, TOTAL], engine=(engine := Knows(files))).answer == answer
        assert [number for name, number in engine.asked if name == "total"] == read


def test_a_lookup_reads_only_the_image_that_fits_best():
    files = [bill | {"cat": chance} for bill, chance in zip(BILLS, (0.8, 0.1, 0.99, 0.7), strict=True)]
    assert run(Plan("lookup", [CAT], value=SHOP), files, engine := Knows(files)).answer == "Lidl"
    assert [number for name, number in engine.asked if name == "shop"] == [3]


def test_the_best_of_pictures_that_all_fail_is_none():
    assert run(Plan("largest", value=CAT), [{"cat": 0.01}, {"cat": 0.2}]).answer == "none"
    assert run(Plan("largest", value=CAT), [{"cat": 0.6}, {"cat": 0.9}]).answer == "Image 2"


def test_a_tie_halves_the_confidence():
    result = run(Plan("largest", value=TOTAL), [{"total": "$5"}, {"total": "$1"}, {"total": "$5"}])
    assert (result.answer, result.confidence, result.notes) == ("Image 1", 0.5, ["the same value was found in Image 3"])


def test_a_users_words_stay_a_name():
    column = Check('total "); DROP TABLE variants; --', "number")
    assert run(Plan("sum", value=column), BILLS).answer == "$35.35"
    assert (
        run(Plan("each", value=Check("shop", "text", name="name")), BILLS[:1] * 2).answer
        == "Image 1: Aldi\nImage 2: Aldi"
    )


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("SELECT totl FROM files", '"totl" not found'),
        ("SELEC 1", "syntax error"),
        ("SELECT year(shop) FROM files", "No function matches"),
        ("SELECT 1; SELECT 2", "one SELECT"),
        ("DROP VIEW files", "one SELECT"),
        ("COPY (SELECT 1) TO '{folder}/out.csv'", "one SELECT"),
        ("SET enable_external_access = true", "one SELECT"),
        ("DESCRIBE files", "one SELECT"),
        ("FROM '{folder}/own.csv'", "only the table files"),
        ("SELECT (SELECT content FROM read_text('{folder}/own.csv'))", "only the table files"),
        ("SELECT * FROM variants", "only the table files"),
        ('WITH a AS (FROM "{folder}/own.csv"), "{folder}/own.csv" AS (SELECT 1) FROM a', "not valid"),
        ("SELECT length(repeat('abcd', 1000000000)) FROM range(2)", "memory"),
    ],
)
def test_a_query_reads_only_files_and_is_refused_in_one_line(sql, cause, tmp_path):
    (tmp_path / "own.csv").write_text("a\n1\n")
    with pytest.raises(ValueError, match=cause) as refusal:
        checked_statement(sql.replace("{folder}", str(tmp_path)), [SHOP, TOTAL])
    assert "\n" not in str(refusal.value) and not (tmp_path / "out.csv").exists()


def test_an_endless_query_is_stopped_and_the_next_one_runs(monkeypatch):
    endless = "WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n FROM t) SELECT count(*) FROM t"
    checked_statement("SELECT 1", [])
    with monkeypatch.context() as patch, pytest.raises(ValueError, match="stopped after"):
        patch.setattr(database, "SECONDS", 1)
        checked_statement(endless, [])
    assert query("SELECT count(*) FROM files").answer == "4"


@pytest.mark.parametrize(
    "plan",
    [
        Plan("sum", value=TOTAL, group_by=SHOP),
        Plan("largest", value=TOTAL, offset=1),
        Plan("mean", [Check("day", "date", compare="<", bound="2019")], value=TOTAL),
        Plan("count", value=None, group_by=Check("day", "date", unit="quarter")),
        Plan(
            "all",
            [Check("total", "number", compare=">", bound=5)],
            scope=[Check("shop", "text", compare="=", bound="Lidl")],
        ),
    ],
)
def test_the_saved_query_gives_what_its_operator_gives(plan):
    sources = {number: f"in/{number}.png" for number in range(1, 5)}
    written = json.loads(json.dumps(plan_file(as_query(plan, list(sources.values()), False), sources)))
    short, saved = run(plan, BILLS), run(as_plan(written), BILLS)
    assert written["operator"] == "query" and short.answer not in (None, "none")
    assert (saved.answer, saved.images, saved.rows) == (short.answer, short.images, short.rows)


def test_a_saved_plan_keeps_to_its_files_after_one_is_added():
    sources = {1: "in/2.png", 2: "in/3.png", 3: "in/4.png"}
    without, among = (
        as_plan(plan_file(Plan("sum", value=TOTAL, **{key: [2]}), sources)) for key in ("without", "among")
    )
    assert (run(without, BILLS).answer, run(among, BILLS).answer) == ("$31.30", "$4.05")
    assert run(among, BILLS, names=[f"moved/{number}.png" for number in range(1, 5)]).answer == "$4.05"
    with pytest.raises(ValueError, match=r"in/3\.png, which is not among the files"):
        run(among, BILLS[:2])


def test_a_plan_file_of_version_1_opens():
    released = (Path(__file__).parents[2] / "formats/plan-1.json").read_text()
    # The fake engine knows a question by its first word.
    for question, word in {"the date": "day", "the total": "total", "the shop": "shop"}.items():
        released = released.replace(f"What is {question}?", word)
    assert run(as_plan(json.loads(released)), [bill | {"Is": 0.99} for bill in BILLS]).answer == "Aldi: $11.10"


@pytest.mark.parametrize(
    ("plan", "totals", "answer"),
    [
        (Plan("mean", value=TOTAL), ["$30.21", "$36.78"], "$33.50"),  # as floats, they give 33.4949…
        (Plan("difference", value=TOTAL), ["$30.21"], None),
        (Plan("maximum", value=TOTAL, offset=1), ["$5.00", "€9.00"], None),
        (Plan("maximum", value=TOTAL, offset=1), ["$5.00", "$1.00", "€9.00"], None),
        (Plan("maximum", value=TOTAL, offset=1), ["$5.00", "$1.00", "$9.00"], "$5.00"),
    ],
)
def test_a_figure_is_exact_and_needs_values_that_can_be_compared(plan, totals, answer):
    assert run(plan, [{"total": total} for total in totals]).answer == answer


def test_draws_that_run_out_of_time_cost_the_confidence_and_not_the_answer(monkeypatch):
    def run_without_variants(table, variants=(), ignored=(), original=FilesTable.run):
        if variants:
            raise database.QueryError("the query was stopped")
        return original(table)

    monkeypatch.setattr(FilesTable, "run", run_without_variants)
    result = query("SELECT sum(total) FROM files", [{"total": ("$2.00", 0.9)}] * 2, [TOTAL])
    assert (result.answer, result.confidence) == ("$4.00", None)
