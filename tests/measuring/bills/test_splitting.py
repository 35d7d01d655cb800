"""Several bills in one file, or on one page."""

from pathlib import Path

import pytest

import hf_pulse
import tiny
from fakes import FakePages
from hf_pulse.measuring.bills.splitting import SEVERAL_BILLS, holds_several_bills, split_bills
from hf_pulse.measuring.sources.texts import Texts
from paper import drawn, rows, typed, write_pdf

NORVIA = "Norvia Ltd\n22/04/2024\nTea  3.00\nCake  7.00\nTotal  $10.00"
ALTAMAR = "Altamar Deli\n22/04/2024\nSoup  2.50\nRoll  0.50\nTotal  $3.00\nCash  10.00\nChange  7.00"
QUILL = "Quill Books\n25/04/2024\nAtlas  13.00\nTotal  $13.00"
INVOICE = "Norvia Ltd\nInvoice No. A-17\nDate: 22/04/2024\nDesign  400.00\nPrint  100.00\n"
TERMS = "Terms of sale\nGoods remain ours until they are paid for.\nA reminder costs $5.00."


def undated(bill):
    return "\n".join(line for line in bill.splitlines() if "/2024" not in line)


FILES = {
    "three shops": [[NORVIA], [ALTAMAR], [QUILL]],
    "three shops with no dates": [[undated(NORVIA)], [undated(ALTAMAR)], [undated(QUILL)]],
    "an item that costs what the last bill did": [[ALTAMAR], [NORVIA]],
    "one shop on one day": [[NORVIA], [NORVIA.replace("7.00", "5.50").replace("10.00", "8.50")]],
    "one price on two days": [[NORVIA], [NORVIA.replace("22/04", "23/04")]],
    "one price in two shops": [[NORVIA], [QUILL.replace("13.00", "10.00")]],
    "one price under two numbers": [[f"{NORVIA}\nReceipt #{number}"] for number in (101, 102)],
    "a total with no label": [[NORVIA], ["Quill Books\n25/04/2024 14:05\nAtlas  13.00\nVisa  13.00"], [ALTAMAR]],
    "a list of calls": [[NORVIA, "Your calls\n" + "\n".join(f"1{day}/03/2024 09:1{day}  0.40" for day in range(5))]],
    "whole numbers": [["さくら商店\n2024/04/22\n合計  ¥1,200"], ["みどり薬局\n2024/04/23\n合計  ¥860"]],
    "a scan that numbers its pages": [[f"{NORVIA}\nPage 1 of 2"], [f"{QUILL}\nPage 2 of 2"]],
    "blank backs and terms": [[NORVIA, ""], [QUILL, TERMS], [ALTAMAR]],
    "a receipt, and an invoice of two pages": [[QUILL], [INVOICE, "Post  20.00\nTotal  $520.00"]],
    "two invoices of two pages": [
        [INVOICE, "Post  20.00\nTotal  $520.00"],
        [INVOICE.replace("A-17", "A-18"), "Post  30.00\nTotal  $530.00"],
    ],
    "a copy": [[NORVIA, f"{NORVIA}\nCustomer copy"]],
    "a card slip": [[NORVIA, "Hansa Bank\n22/04/2024\nReceipt No. 884\nTotal  $10.00"], [QUILL]],
    "a payment slip": [[f"{INVOICE}Total  $500.00", "Payment advice\nPay by 22/05/2024\nAmount due  $500.00"]],
    "a sum carried forward": [
        [f"{INVOICE}Total  500.00", "Norvia Ltd\nBrought forward  500.00\nPost  20.00\nInk  5.00\nTotal  525.00"]
    ],
    "page totals": [[f"{INVOICE}Total  500.00", "Norvia Ltd\nInk  5.00\nPost  20.00\nTotal  25.00\nPage 2 of 2"]],
    "a number on each page": [[f"{INVOICE}Total  500.00", "Invoice A-17\n30/04/2024\nPost  20.00\nTotal  20.00"]],
    "details of a summary": [[f"{INVOICE}Total  500.00", "Print in detail\nInk  60.00\nPaper  40.00\nTotal  100.00"]],
    "a claim with its receipts": [["Expenses\n30/04/2024\nLunch  10.00\nBook  13.00\nTotal  $23.00", NORVIA, QUILL]],
    "one rent in three months": [
        [f"Acme Ltd\nInvoice {month}\nDate: 14/0{month}/2024\nRent  400.00\nTotal  $400.00"] for month in (3, 2, 1)
    ],
    "items that cost what later bills do": [[NORVIA], [ALTAMAR], [QUILL.replace("13.00", "7.00")]],
    "a payment with no total": [[NORVIA], ["City Taxi\n26/04/2024\nFare  $18.00\nPaid by card  $18.00"]],
    "a report": [["Annual report", "Contents", "Our year", "Outlook", NORVIA, QUILL]],
}


@pytest.mark.parametrize("bills", FILES.values(), ids=FILES)
def test_a_file_is_split_into_its_bills(bills):
    texts = dict(enumerate((page for bill in bills for page in bill), 1))
    found = split_bills(FakePages(texts), tuple(texts))
    assert [[texts[number] for number in unit] for unit in found] == bills


TAXED = f"{NORVIA}\n\n\nTax summary\nStandard rate  0.50\nTotal  0.50\n\n\nPrinted on 22/04/2024"
HEADED = "Fern Grocers\n12 Mill Road\nTel 555 0123\nMilk  1.20\nEggs  2.10\nTax  0.30\nTotal  $3.60"
UNREAD = "Oak Tools\n7 Quay Street\nTel 555 0188\nNails  4.15\nGlue  3.05\nTape  2.25\nTo be p  9.45"
PAGES = {
    "one with no date, and one with no total": (rows(HEADED) + rows(UNREAD, top=200), True),
    "a summary of its tax, stamped later": (rows(TAXED.replace("Printed on 22", "Paid 24")), False),
    "side by side": (rows(NORVIA, tab=90) + rows(ALTAMAR, left=220, tab=90), True),
    "side by side with no dates": (rows(undated(QUILL), tab=90) + rows(undated(NORVIA), 220, 67, tab=90), True),
    "a large and a small one of one day": (
        rows(NORVIA.replace("7.00", "37.00").replace("10.00", "40.00"), tab=90)
        + rows("Altamar Deli\n22/04/2024\nSoup  2.50\nTotal  $2.50", left=220, tab=90),
        True,
    ),
    "one above the other": (rows(NORVIA) + rows(QUILL, top=200), True),
    "beside its copy": (rows(NORVIA, tab=90) + rows(NORVIA, left=220, tab=90), False),
    "with a summary of its tax": (rows(TAXED), False),
}


@pytest.mark.parametrize(("pieces", "is_several"), PAGES.values(), ids=PAGES)
def test_a_page_with_several_bills_is_noticed(tmp_path, pieces, is_several):
    assert holds_several_bills(Texts({1: write_pdf(tmp_path / "a.pdf", typed(pieces))}, None), 1) == is_several


def test_pages_that_cannot_be_split_are_doubted_if_each_has_its_own_letterhead_and_prices():
    pages = FakePages({1: HEADED, 2: UNREAD, 3: f"{UNREAD}\nPage 2 of 2", 4: f"{UNREAD}\nBalance  3.60"})
    assert split_bills(pages, (1, 2)) == [(1, 2)]
    assert [holds_several_bills(pages, 1, (1, later)) for later in (2, 3, 4)] == [True, False, False]


def test_two_receipts_on_a_skewed_scan_are_noticed():
    scan = drawn(PAGES["side by side"][0], (400, 200)).rotate(93, expand=True, fillcolor="white")
    assert holds_several_bills(Texts({1: scan}, None), 1)


def test_a_table_and_a_sum_take_each_bill_and_doubt_a_page_with_two(tmp_path):
    folder = tmp_path / "bills"
    folder.mkdir()
    write_pdf(folder / "a.pdf", *(typed(rows(page)) for page in (NORVIA, NORVIA, ALTAMAR, QUILL)))
    write_pdf(folder / "b.pdf", typed(rows(INVOICE)), typed(rows("Post  20.00\nTotal  $520.00")))
    pulse = hf_pulse.Pulse(*tiny.shared("idefics3"), hf_pulse.ImageCache())
    found = [(Path(row["source"]).name, row["total"]) for row in pulse.table(folder, ["total:number"]).rows]
    assert found == [("a.pdf#page=1", 10), ("a.pdf#page=3", 3), ("a.pdf#page=4", 13), ("b.pdf", 520)]
    assert pulse.ask(folder, "How much did I spend in total?").answer == "$546.00"
    (row,) = pulse.table(write_pdf(tmp_path / "c.pdf", typed(PAGES["side by side"][0])), ["total:number"]).rows
    assert SEVERAL_BILLS in row["note"]
