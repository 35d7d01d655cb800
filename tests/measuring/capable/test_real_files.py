"""A capable model, served or local, asked about real PDF files through `load` and the command."""

import contextlib
import json
import re

import pytest
from scripted import finds, report, shown

import hf_pulse
from hf_pulse.cli.main import main
from media import write_text_pages
from mock_server import MODEL, Mock, parts_of

PROBE = {"2015": None, "Brant Foods named": 2, "lease end": 2034, "magasin": "C", "fruit sold": "Plums"}
SEARCH = {"way": "search", "images": [], "columns": [], "per": "file", "sql": "", "reason": ""}
BILL = "Norvia Ltd\nInvoice 17 of 22 April 2024\nDiesel 1,799 € a litre\nNet 60,00 €\nVAT 11,40 €\nTotal 71,40 €"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pdfs")
    ardley = report(12, p2="Director: Ada", p7="Director: Bo", p11="Headcount: 410\nDirector: Cy")
    brant = report(6, p5="Headcount: 920")
    for name, texts in {"ardley": ardley, "brant": brant}.items():
        texts[1] = f"{name.title()} Mills, annual report\n{texts[1]}"
        write_text_pages(folder / f"{name}.pdf", texts.values())
    return folder


@pytest.fixture
def serve():
    """Gives a `Mock` whose model passes the probe, plans a search, and otherwise says `reply(text)`."""

    def start(reply, probe=PROBE, **habits):
        def said(body):
            wanted = body.get("response_format", {}).get("json_schema", {}).get("schema", {}).get("properties", {})
            text = "".join(parts_of(body, "text"))
            if 'as {"answer": ...}' in text:
                return json.dumps({"answer": next((right for word, right in probe.items() if word in text), 7)})
            if wanted.keys() - {"answer"}:
                return json.dumps(dict.fromkeys(wanted) | (SEARCH if "way" in wanted else reply(text)))
            return None

        return stack.enter_context(Mock(fault=said, **habits).running())

    with contextlib.ExitStack() as stack:
        yield start


def command(mock, *words):
    return main([*map(str, words), "--server", mock.url, "--model", MODEL])


def test_the_command_says_how_it_works_and_gives_each_page_with_its_line(serve, files, capsys):
    assert command(serve(finds("Director: (.*)")), "ask", files / "ardley.pdf", "-q", "List the directors.") == 0
    out, err = capsys.readouterr()
    assert "Working as a capable model" in err
    assert "Answer: Ada; Bo; Cy" in out
    assert re.findall(r'page (\d+).*: "(.*)"', out) == [
        ("2", "Director: Ada"),
        ("7", "Director: Bo"),
        ("11", "Director: Cy"),
    ]
    assert re.search(r"Read 12 pages, in [\d,]+ tokens", out)


@pytest.mark.parametrize(
    ("probe", "flags", "way"), [({}, [], "small"), (PROBE, ["--no-capable"], "small"), ({}, ["--capable"], "capable")]
)
def test_the_probe_decides_unless_a_flag_does(serve, files, capsys, probe, flags, way):
    command(serve(finds("(Ardley)"), probe), "ask", files / "ardley.pdf", "-q", "List the firms on page 1.", *flags)
    out, err = capsys.readouterr()
    assert f"Working as a {way} model" in err
    assert ("a larger model" in out + err) is (way == "small")


def test_other_words_find_the_page_of_the_firm_that_is_meant(serve, files):
    mock = serve(finds(r"(?s)begins: Brant.*Headcount: (\d+)", plan={"search": ["headcount"]}))
    result = hf_pulse.load(MODEL, server=mock.url).ask(files, "How many people work at Brant?")
    assert (result.answer, result.pages_read) == ("920", 3)
    assert [result.sources[number - 1] for number in result.images] == [f"{files / 'brant.pdf'}#page=5"]
    assert result.tokens_used > 3 * 1000


@pytest.mark.parametrize(("budget", "answer", "read"), [(None, "none", 6), (4, None, 4)])
def test_none_takes_every_page_and_each_request_fits_a_small_context(serve, files, budget, answer, read, recwarn):
    mock = serve(finds("(never)"), context=4096)
    pulse = hf_pulse.load(MODEL, server=mock.url, page_budget=budget)
    result = pulse.ask(files / "brant.pdf", "How many blogs mentioned Brant?")
    assert (result.answer, result.pages_read) == (answer, read)
    assert len({page for body in mock.bodies for page in shown("".join(parts_of(body, "text")))}) == read
    assert len(mock.written) == len(mock.bodies) + len(mock.probes)  # none was refused


def test_one_request_fills_a_row_and_no_value_is_replaced(serve, tmp_path):
    given = {"shop": "Norvia", "date": "2024-04-22", "litre": "1.799", "total": "60.00", "tax": "11.04", "iban": None}
    mock, path = serve(lambda _: given), write_text_pages(tmp_path / "bill.pdf", [BILL])
    columns = ["shop", "date:date", "litre:number", "total:number", "tax:number", "iban"]
    (row,) = hf_pulse.load(MODEL, server=mock.url, capable=True).table(path, columns).rows
    assert [str(row[name]) for name in given] == ["Norvia", "2024-04-22", "1.799", "60.0", "11.04", "None"]
    assert [name for name in given if (row[f"{name}_confidence"] or 1) < 0.5] == ["total", "tax"]
    assert (row["litre_unit"], len(mock.bodies), len(parts_of(mock.bodies[0], "image_url"))) == ("€", 1, 1)
    assert "sums give 71.40" in row["note"]


def test_a_local_model_is_held_to_the_schemas_and_reads_every_page(vlm, files):
    model, processor = vlm
    quote, bracket = processor.tokenizer.convert_tokens_to_ids(['"', "]"])

    def at_a_loss_for_words(_, __, logits):
        logits[..., quote] += 200
        logits[..., bracket] += 100

    pulse = hf_pulse.Pulse(model, processor, hf_pulse.ImageCache(), capable=True)
    with model.get_output_embeddings().register_forward_hook(at_a_loss_for_words):
        plan = hf_pulse.Plan("find", value=hf_pulse.Check("Who is the auditor?", "text"))
        result = pulse.ask(files / "brant.pdf", "Who is the auditor?", plan=plan)
        (row,) = pulse.table(files / "brant.pdf", ["auditor", "fee:number"]).rows
    assert (result.answer, result.pages_read, result.notes) == ("none", 6, ["all 6 pages were read"])
    assert (row["auditor"], row["fee"], row["note"]) == (None, None, None)
