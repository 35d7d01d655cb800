"""Find, then read, with a model that can only copy from what it is shown."""

import re

import pytest

from fakes import FakeEngine, FakePages, outcome_of, result_of
from hf_pulse.inputs.questions.asked import TextQuestion
from hf_pulse.measuring.engines.protocol import Written

TOPICS = "harbours railways orchards quarries bridges canals forests markets schools mills".split()
FILLER = "\n".join(["Work on the {0} went on as it was planned through the whole of the long winter."] * 7)


def report(count=30, **extra):
    """`p3="..."` adds lines to page 3."""
    return {
        page: "\n".join(filter(None, [FILLER.format(TOPICS[(page - 1) * len(TOPICS) // count]), extra.get(f"p{page}")]))
        for page in range(1, count + 1)
    }


class Copies(FakeEngine):
    """Says what follows `label` in the text that it is shown, or else `otherwise`."""

    def __init__(self, label="never", otherwise="Zanzibar", certainty=0.9):
        self.label, self.otherwise, self.certainty, self.shown = label, otherwise, certainty, []

    def read(self, question, subjects, budget):
        self.shown += subjects
        found = [re.search(f"{self.label} (.*)", getattr(one, "text", "")) for one in subjects]
        return [Written(one[1] if one else self.otherwise, self.certainty, True) for one in found]

    def check(self, question, subjects):
        return [3.0 if self.otherwise in question else -3.0] * len(subjects)


def of_pdf(question, texts, choices=()):
    sources = [f"report.pdf#page={page}" for page in texts]
    return TextQuestion(list(texts), dict(zip("ABC", choices, strict=False)), question, sources=sources)


def answered(question, texts, engine, choices=(), **config):
    return result_of(of_pdf(question, texts, choices), engine, pages=FakePages(texts), **config)


@pytest.mark.parametrize("count", [30, 2000])
def test_a_fact_comes_with_its_page_and_line_from_one_short_reading(count):
    engine = Copies("auditor was")
    result = answered("Who was the auditor?", report(count, p17="The auditor was Ilse Brandt"), engine)
    assert (result.answer, result.images) == ("Ilse Brandt", [17])
    assert [cell.line for cell in result.cells] == ["The auditor was Ilse Brandt"]
    assert [one.number for one in engine.shown] == [None]
    assert len(engine.shown[0].text) < 2000


@pytest.mark.parametrize("question", ["Who signed the opinion?", "What is the name of the person who signed it?"])
def test_a_signature_is_looked_for_where_a_text_signs_off(question):
    assert answered(question, report(p29="/s/ Ada Quill"), Copies("/s/")).answer == "Ada Quill"


@pytest.mark.parametrize(
    ("line", "signer"),
    [("Ada Quill, Chief Judge", "Ada Quill"), ("Printed in 2013 by Ada Quill and Sons, with all rights kept", None)],
)
def test_a_name_that_is_only_mentioned_has_not_signed(line, signer):
    assert answered("Who signed it?", report(p30=line), Copies(otherwise="Ada Quill")).answer == signer


@pytest.mark.parametrize(
    ("question", "cause"),
    [
        ("What was the budget?", "the question's words"),
        ("How long were the canals in Peru?", "'Peru'"),
        ("How long were the canals of Minter?", "'Minter'"),
        ("How long were the canals in 1987?", "'1987'"),
        ("What does Figure 9 say about canals?", "'Figure 9'"),
        ("What is the total on missing.pdf?", "'missing.pdf'"),
    ],
)
def test_words_that_no_page_has_prove_no_absence_and_are_not_put_to_the_model(question, cause):
    result = answered(question, report(), engine := Copies())
    assert (result.answer, engine.shown) == (None, [])
    assert cause in " ".join(result.notes)
    assert "a larger model" in " ".join(result.notes)


def test_a_page_that_is_not_there_holds_nothing():
    assert answered("Which canals are on page 31?", report(), Copies()).answer == "none"


def test_among_several_reports_only_that_of_the_firm_and_the_year_answers():
    texts = report(6, p1="Ardley, 2021", p2="People who work here: 410", p4="Brant, 2022, founded in 1990")
    texts[5] += "\nPeople here: 920\nIts income in 2022, shown here: 7"
    sources = [f"{name}.pdf#page={page}" for name in "ab" for page in (1, 2, 3)]

    def asked(question, label="here:"):
        return result_of(
            TextQuestion(list(texts), {}, question, sources=sources), Copies(label), pages=FakePages(texts)
        )

    assert asked("How many people work at Brant?").answer == "920"
    assert asked("What was the income of Brant in 2021?", "shown here:").answer is None
    other_year = asked("What was the income of Brant in 1990?", "shown here:")
    assert other_year.answer is None
    assert "of b.pdf" in " ".join(other_year.notes)


def test_a_number_of_something_else_is_no_count():
    assert answered("How many blogs named the canals?", report(p16="Canals lost 0"), Copies("lost")).answer is None


def test_a_date_comes_in_the_form_that_is_asked_for():
    texts = report(p9="The hearing is on 21/05/2022")
    assert answered("When is the hearing? Write it as YYYY-MM-DD.", texts, Copies("is on")).answer == "2022-05-21"


@pytest.mark.parametrize("written", ["U.S.A.", "the United States of America", "the USA"])
def test_a_name_is_known_by_its_initials(written):
    texts = report(p4=f"The tunnels in {written} measure 400 miles")
    assert answered("What do tunnels in the USA measure?", texts, Copies("measure")).answer == "400 miles"


@pytest.mark.parametrize(
    ("asked", "written"),
    [("CFO", "Chief Financial Officer"), ("Chief Financial Officer", "CFO"), ("chief financial officer", "C.F.O.")],
)
def test_an_abbreviation_leads_to_its_page_in_either_direction(asked, written):
    result = answered(f"Who is the {asked}?", report(p23=f"Our {written} is called Ada"), Copies("called"))
    assert (result.answer, result.images) == ("Ada", [23])


@pytest.mark.parametrize(
    ("question", "shown"), [("What is the rate on pages 10 and 11?", "ab"), ("What is the rate in Table II?", "c")]
)
def test_the_pages_and_the_table_that_are_named_are_shown(question, shown):
    texts = report(p3="Section II: the rate is x", p10="The rate is a", p11="The rate is b", p20="Table II: c is c")
    answered(question, texts, engine := Copies("rate is"))
    assert all(f" is {letter}" in engine.shown[0].text for letter in shown)


@pytest.mark.parametrize("reply", ["Zanzibar", "The canals.", "Not mentioned", ""])
def test_an_invention_an_echo_or_a_refusal_is_no_answer(reply):
    result = answered("Who planned the canals?", report(), Copies(otherwise=reply, certainty=0.55))
    assert result.answer is None
    assert "would be a guess" in " ".join(result.notes)


def test_a_named_page_is_the_only_one_read():
    texts = report(p4="The rate is 4%", p9="The rate is 9%", p30="The rate is 30%")
    for where, rate in {"page 4": "4%", "the ninth page": "9%", "the last page": "30%"}.items():
        assert answered(f"What is the rate on {where}?", texts, Copies("rate is")).answer == rate


def test_a_page_is_also_known_by_its_printed_number():
    texts = report(p6="The rate is 4%")
    texts = {page: f"{text}\n{FILLER.format('rest')}\n{page - 2}" if page > 2 else text for page, text in texts.items()}
    assert answered("What is the rate on page 4?", texts, Copies("rate is")).images == [6]


def test_a_question_about_looks_gets_a_close_look_unless_only_text_is_wanted():
    texts, question = report(p8="Figure 2: the flag of the port"), "What colour is the flag in Figure 2?"
    result = answered(question, texts, engine := Copies(otherwise="Green"))
    assert (result.answer, result.images, engine.shown[-1].number) == ("Green", [8], 8)
    assert answered(question, texts, engine := Copies(otherwise="Green"), detail="text").answer is None
    assert {one.number for one in engine.shown} == {None}


def test_choices_are_each_checked_against_the_passage():
    texts = report(p17="The auditor was Ilse Brandt")
    assert answered("Who was the auditor?", texts, Copies(otherwise="Ilse"), ["Otto", "Ilse", "Jan"]).answer == "B"


def test_a_named_file_is_searched_alone():
    texts = report(p2="The auditor was Otto Voss", p20="The auditor was Ilse Brandt")
    sources = [f"{name}.pdf#page={page}" for name in ("old", "new") for page in range(1, 16)]
    for name, auditor in {"old": "Otto Voss", "new": "Ilse Brandt"}.items():
        asked = TextQuestion(list(texts), question=f"Who was the auditor in {name}.pdf?", sources=sources)
        assert result_of(asked, Copies("auditor was"), pages=FakePages(texts)).answer == auditor


def test_a_summary_covers_the_whole_or_the_part_that_is_named():
    texts = {page: FILLER.format(topic).split("\n")[0] for page, topic in enumerate(TOPICS * 3, 1)}
    texts = {page: text.replace("long", "x" * page) for page, text in texts.items()}
    whole = answered("Summarize report.pdf", texts, engine := Copies())
    assert (whole.images[0] <= 4, whole.images[-1] >= 27, engine.shown) == (True, True, [])
    assert all(line.rpartition(" (page")[0] in texts.values() for line in whole.answer.splitlines())
    assert set(answered("Summarise pages 5-7", texts, engine).images) == {5, 6, 7}
    assert answered("Summarise the canals", texts, engine).images == [6, 16, 26]


def test_many_photographs_are_checked_and_the_likeliest_is_read():
    class Sees(FakeEngine):
        def check(self, question, numbers):
            return [2.0 if number == 23 else -2.0 for number in numbers]

        def read(self, question, numbers, budget):
            return [Written(f"Anna {number}", 0.9, True) for number in numbers]

    result = result_of(TextQuestion(range(1, 301), question="Who won the race?"), Sees())
    assert (result.answer, result.images) == ("Anna 23", [23])


@pytest.mark.parametrize(
    ("question", "sources"),
    [
        ("What differs between these?", ["a.pdf#page=1", "b.pdf#page=1"]),
        ("Who won the race?", ["a.jpg", "b.jpg"]),
        ("Tell me a story", ["a.pdf#page=1"]),
    ],
)
def test_a_few_pictures_that_go_together_keep_the_stock_reply(question, sources):
    assert (
        outcome_of(TextQuestion(range(1, len(sources) + 1), question=question, sources=sources), Copies()).finding
        is None
    )


def test_an_invoice_counts_once_and_its_own_total_is_typed():
    bill = "Norvia Ltd\nInvoice 17\nDate: 22/04/2024\nTotal: ${}\nThank you"
    texts = {1: bill.format("40.00"), 2: "Terms apply", 3: "Total: $40.00", 4: bill.format("2.50")}
    sources = ["a.pdf#page=1", "a.pdf#page=2", "a.pdf#page=3", "b.pdf#page=1"]

    def asked(question, count):
        given = TextQuestion(range(1, count + 1), question=question, sources=sources[:count])
        return result_of(given, Copies("Total:"), pages=FakePages(texts)).answer

    assert asked("How much did I spend in all?", 4) == "$42.50"
    assert (asked("What is the total?", 3), asked("What is the date?", 3)) == ("$40.00", "2024-04-22")


@pytest.mark.parametrize(
    "question",
    [
        "How many footnotes does it have?",
        "How many rows has the auditor's table?",
        "How many auditors are in the table?",
        "How often is the auditor mentioned?",
        "List every auditor.",
        "What are the duties of the auditor?",
        "Which auditor had the highest fee?",
        "How much higher was the fee of the auditor than that of the clerk?",
    ],
)
def test_what_stands_in_no_one_place_gets_no_answer(question):
    result = answered(question, report(p17="The auditor was 12"), Copies("auditor was"))
    assert result.answer is None and any("a search" in note for note in result.notes)


@pytest.mark.parametrize("question", ["How many staff has the auditor?", "What is the list price of the auditor?"])
def test_a_number_that_is_written_is_still_read(question):
    assert (
        answered(question, report(p17="List price and staff: the auditor had 12"), Copies("auditor had")).answer == "12"
    )


def test_a_german_company_is_no_spanish_signature():
    texts = report(p17="Nach langer Prüfung aller Angebote ging der Auftrag an die bekannte Firma Nordlicht")
    assert answered("Wie ist der Name der Firma?", texts, Copies("Firma")).answer == "Nordlicht"
