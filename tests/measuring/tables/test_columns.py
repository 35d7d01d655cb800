import pytest

from hf_pulse.measuring.plans.columns import Column, parse_columns


@pytest.mark.parametrize(
    ("spec", "name", "kind"),
    [
        ("shop", "shop", "text"),
        ("date:date", "date", "date"),
        (" total : Number ", "total", "number"),
        ("Was it paid by card?:bool", "Was it paid by card?", "bool"),
        ("items:count", "items", "count"),
        ("Open at 12:30", "Open at 12:30", "text"),
        ("Time (hh:mm)", "Time (hh:mm)", "text"),
        ("Ref:number:text", "Ref:number", "text"),
        (Column("a:b"), "a:b", "text"),
    ],
)
def test_a_column_has_a_name_and_a_kind(spec, name, kind):
    assert parse_columns([spec]) == parse_columns(spec) == (Column(name, kind),)


@pytest.mark.parametrize(
    ("spec", "column"),
    [
        ("cat=Does it show a cat?:bool", Column("cat", "bool", "Does it show a cat?")),
        ("due date=When is it due?:date", Column("due date", "date", "When is it due?")),
        ("shop = supplier", Column("shop", "text", "supplier")),
        ("Is status=paid?:bool", Column("Is status=paid?", "bool")),
        ("Is x = y?", Column("Is x = y?")),
        ("category: food | eating out", Column("category", "choice", "", ("food", "eating out"))),
        ("rate=Which rate?:7%|19%", Column("rate", "choice", "Which rate?", ("7%", "19%"))),
        ("tags:list", Column("tags", "list")),
    ],
)
def test_a_column_may_have_a_question_or_choices(spec, column):
    assert parse_columns(spec) == (column,)


@pytest.mark.parametrize(
    ("specs", "message"),
    [
        ([], "at least one"),
        (["total:float64"], "unknown type 'float64'.*text, number, date, count, bool"),
        (["total:"], "unknown type ''"),
        (["a:food|"], "two or more different choices"),
        (["a:food|Food"], "two or more different choices"),
        (["a:choice"], "as in food.travel"),
        (["a=:bool"], "needs a question after"),
        ([" "], "needs a name"),
        ([":number"], "needs a name"),
        (["total", "Total:number"], "given twice"),
        (["Source"], "own column 'source'"),
        (["note"], "own column 'note'"),
        (["total:number", "total_unit"], "clashes with the heading 'total_unit'"),
        (["shop_confidence", "shop"], "clashes"),
    ],
)
def test_a_bad_column_is_named(specs, message):
    with pytest.raises(ValueError, match=message):
        parse_columns(specs)
