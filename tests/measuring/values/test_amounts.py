"""Amounts are read as they are meant, and only like is added to like."""

import random
from decimal import Decimal

import pytest
from babel.numbers import format_currency, get_currency_precision
from num2words import num2words

from hf_pulse.measuring.values.amounts import (
    Quantity,
    converted,
    currency_of,
    decimal_mark,
    find_quantities,
    is_currency,
    read_quantity,
    totals,
)
from hf_pulse.measuring.values.units import _MEASURE_NAMES

READINGS = {
    "-12.50": ["(12.50)", "12.50-", "−12.50", "Discount  - 12.50", "Refund: 12.50", "12.50 CR", "minus 12.50"],
    "12.50": ["Total - 12.50", "Total-12.50", "12.50 S", "TOTAL12.50", "12,50", "12.50 in all", "12. 50", "１２．５０"],
    "-12.50 €": ["12,50 €-", "minus twelve euros and fifty cents"],
    "12.50 €": ["12€50", "12 , 50 €", "12 euros and 50 cents", "zwölf Euro und fünfzig Cent"],
    "12.5": ["twelve and a half", "twelve point five", "zwölf Komma fünf", "١٢٫٥"],
    "1500000 €": ["1,5 Mio. €", "one and a half million euros"],
    "200000 Rs": ["Rs 2 lakh"],
    "30000 JPY": ["3万円", "３０，０００円"],
    "1.5 kg": ["1 1/2 kg", "1 kg 500 g", "1.5 kg 3.3 lb"],
    "2.25 lb": ["2 lb 4 oz"],
    "-12.50 MYR": ["-RM 12.50", "RM -12.50", "(RM12.50)", "RM (12.50)", "MYR 12.50-"],
    "$-20.00": ["Refund $20.00", "($20.00)"],
    "2340.50 CHF": ["CHF 2’340.50", "Fr. 2'340.50", "2340.50 Swiss francs"],
    "2340.50": ["2 340,50", "2.340,50", "2,340.50"],
    "$47.25": ["$47. 25", "$47 .25", "TOTAL$47.25", "47.25 dollars", "It was quite cheap ($47.25)"],
    "45000 IDR": ["Rp 45.000", "Rp.45.000,-"],
    "450 Rs": ["Rs.450", "Rs. 450/-"],
    "1000 €": ["über 1.000 Euro", "EUR 1,000", "€1k", "1.000,- €", "a thousand euros"],
    "$18.40": ["The total for 2 items is $18.40", "2 x $9.20 = $18.40", "On 22/04/2018 at 8:13, $18.40 with $1 tax"],
    "2500": ["two thousand five hundred", "2.5k", "The total for 2 items is 2500"],
    "9011107.61": ["9011107.61 Aizaz"],
    "5 USD": ["US$5", "USD5", "$5 USD", "5 US dollars"],
    "5 HKD": ["HK$5", "5 Hong Kong dollars"],
    "$3.459": ["$3.459"],
    "1.250 KWD": ["KWD 1.250"],
    "1.250 kg": ["1.250 kilograms", "1.250KG"],
    "$1200000": ["$1.2M", "$1.2 million"],
    "0.50": ["50 cents", ".50"],
    "20 PEN": ["PEN 20"],
    "7": ["007", "7 cats", "7 in the box"],
    "None": ["", "22/04/2018", "no idea", "ein Hund", "the first image"],
}


@pytest.mark.parametrize(("text", "meant"), [(text, meant) for meant, texts in READINGS.items() for text in texts])
def test_a_reply_means_one_amount(text, meant):
    assert str(read_quantity(text)) == meant


@pytest.mark.parametrize(
    ("line", "amounts"),
    [
        ("2 12.50 25.00", "2; 12.50; 25.00"),
        ("2 125.00 250.00", "2; 125.00; 250.00"),
        ("2  340,50", "2; 340.50"),
        ("Summe  2 340,50  19%", "2340.50; 19 %"),
        ("2 RM 12.50 RM 25.00", "2; 12.50 MYR; 25.00 MYR"),
        ("2,00 € 4,00 €", "2.00 €; 4.00 €"),
        ("$2.00 $4.00", "$2.00; $4.00"),
        ("2x12.50  25.00SR", "2; 12.50; 25.00"),
        ("1 PEN 2.50", "1; 2.50"),
        ("Flour 500g  1.20", "500 g; 1.20"),
        ("Total (RM): 9.00", "9.00 MYR"),
        ("AIK HUAT SDN BHD 789417-W", ""),
        ("MR DIY SDN. BHD. (860671)  SDN BHD 12, JALAN 5", "860671; 12; 5"),
        ("Maybank BHD  12.50", "12.50"),
        ("Total BHD 12.500", "12.500 BHD"),
        ("RON 95  50.00", "95; 50.00"),
        ("2 AMD RYZEN  199.00", "2; 199.00"),
        ("Total AED 500  SEK 20 per day", "500 AED; 20 SEK"),
        ("101 102 103 104 105 106 107 108 109 110 111 112", "; ".join(map(str, range(101, 113)))),
        ("TOTAL:12.50", "12.50"),
        ("Date:25/12/20188:13:39PM  9.00", "9.00"),
        ("INV-2018-001  #12  221B  007  Tel 07-388 2218  9556001234  (789417-W)  v1.2.3  8.30 pm", ""),
    ],
)
def test_a_line_holds_several(line, amounts):
    assert "; ".join(str(found.quantity) for found in find_quantities(line)) == amounts


@pytest.mark.parametrize(
    ("page", "line", "meant"),
    [
        ("Summe 71,96", "1,799 €", "1.799 €"),
        ("2,99 €/kg  3,74", "1,250 kg", "1.250 kg"),
        ("Nasi 25.000|Teh 18.500", "43.500", "43500"),
        ("Nasi Rp 25.000|Teh 18.500|PPN 10.0%|Kopi 7.000|Air 5.000", "Rp 55.500", "55500 IDR"),
        ("Fuel 41.25", "1.799 €", "1.799 €"),
        ("Tax 100.00", "1,250", "1250"),
        ("Tea 0.750", "2.500", "2.500"),
        ("Weight 1.500 kg|Tare 0.200 kg", "1.300", "1.300"),
        ("Tax 8.0%|Rate 1.5", "¥1.200", "1200 ¥"),
        ("", "1,250", "1250"),
        ("Pan $1.990|Leche $1.250|Total $3.240", "3.240", "3240"),
        ("", "43.500", "43.500"),
    ],
)
def test_the_page_shows_its_decimal_mark(page, line, meant):
    mark = decimal_mark([*page.split("|"), line])
    assert [str(read_quantity(line, mark)), str(find_quantities(line, mark)[0].quantity)] == [meant] * 2


def test_a_place_covers_the_sign_and_the_unit():
    line = "Rounding -RM 0.02  (1.50)  3 kg net"
    assert [line[start:end] for _, start, end in find_quantities(line)] == ["-RM 0.02", "(1.50)", "3 kg"]


@pytest.mark.parametrize(
    ("text", "unit", "meant"),
    [
        ("500 g", "kg", "0.5 kg"),
        ("2 km", "m", "2000 m"),
        ("212 °F", "°C", "100 °C"),
        ("¥500", "$", "None"),
        ("US$5", "HKD", "None"),
        ("$5", "HKD", "5 HKD"),
        ("5 €", "EUR", "5 €"),
        ("5 kg", "m", "None"),
        ("5 kg", "£", "None"),
        ("5%", "kg", "None"),
        ("5", "kg", "5"),
        ("5 kg", "", "5 kg"),
    ],
)
def test_converting(text, unit, meant):
    assert str(converted(read_quantity(text), unit)) == meant


@pytest.mark.parametrize(
    ("texts", "sums"),
    [
        ("$10; EUR 15; JPY 3000; 5 €; ¥1", "$10; 20 €; 3001 JPY"),
        ("US$1; HK$2; $4", "1 USD; 2 HKD; $4"),
        ("US$1; $4", "5 USD"),
        ("HK$2; $4", "2 HKD; $4"),
        ("1.50; RM 2.00; MYR 3", "6.50 MYR"),
        ("1; $2; 3 €", "1; $2; 3 €"),
        ("1 kg; 500 g; 2 l; 5%", "1.5 kg; 2 l; 5 %"),
    ],
)
def test_only_like_is_added_to_like(texts, sums):
    assert "; ".join(map(str, totals(map(read_quantity, texts.split("; "))))) == sums


def test_every_physical_unit_converts():
    for unit in set(_MEASURE_NAMES.values()):
        assert not is_currency(unit)
        assert (converted(Quantity(Decimal(1), unit), "kg") is not None) == (unit in "mg g kg tonne oz lb".split())


HOMES = (
    "en_US USD $; en_GB GBP £; de_DE EUR €; fr_FR EUR €; es_ES EUR €; it_IT EUR €; nl_NL EUR €; de_AT EUR €; "
    "de_CH CHF CHF; fr_CH CHF CHF; pt_BR BRL BRL; en_IN INR INR; ms_MY MYR MYR; id_ID IDR IDR; ja_JP JPY ¥; "
    "zh_CN CNY ¥; ko_KR KRW KRW; pl_PL PLN PLN; cs_CZ CZK CZK; sv_SE SEK kr; ru_RU RUB RUB; tr_TR TRY TRY; "
    "hu_HU HUF HUF; vi_VN VND VND; th_TH THB THB; en_US HKD HKD; en_GB USD USD; fr_FR USD USD; en_US NOK NOK"
)


@pytest.mark.parametrize(("locale", "currency", "unit"), [home.split() for home in HOMES.split("; ")])
def test_money_is_read_back_from_any_locale(locale, currency, unit):
    rng = random.Random(locale)
    for _ in range(60):
        size = rng.choice([1, -1]) * rng.randrange(1, 10 ** rng.randint(1, 9))
        amount = Decimal(size).scaleb(-get_currency_precision(currency))
        text = format_currency(amount, currency, locale=locale, format_type=rng.choice(["standard", "accounting"]))
        text = rng.choice([text, " ".join(text.split())])
        assert read_quantity(text) == (amount, unit), text
        assert [found.quantity for found in find_quantities(f"Tea  2  {text}")] == [(2, ""), (amount, unit)], text


@pytest.mark.parametrize("language", ["en", "de", "es"])
def test_numbers_are_read_back_from_words(language):
    rng = random.Random(0)
    for number in (rng.randrange(10 ** rng.randint(1, 9)) for _ in range(300)):
        assert read_quantity(words := num2words(number, lang=language)) == (number, ""), words


def test_no_text_is_an_error():
    rng = random.Random(0)
    pieces = [*"0123456789" * 2, *".,-−()/: '’$€%²٣x", "  ", "RM", "kg", "Mar", "million", "XAF", "BHD"]
    pieces += [" 123" * 12, ",000" * 12, "9" * 40, " 1/2 kg", " lb", "°F", "万", " and a half", "\u00a0000" * 9]
    lines = ["".join(rng.choices(pieces, k=rng.randint(1, 14))) for _ in range(1500)]
    for line in [*lines, "9" * 5000 + " 1/2 kg"]:
        mark = decimal_mark([line])
        read_quantity(line, mark)
        for amount, _ in totals(one.quantity for one in find_quantities(line, mark)):
            assert abs(amount * 100 % 1) < 1, line  # too many digits raise here
        places = [place for _, *span in find_quantities(line) for place in span]
        assert places == sorted(places), line


@pytest.mark.parametrize(
    ("lines", "currency"),
    [
        (["Item  Amount (RM)", "Tea  2.00"], "MYR"),
        (["Posten  Betrag [EUR]", "Tee  2,00"], "€"),
        (["Price (CHF)", "Tea  £2.00"], "£"),
        (["Hardware (M) SDN BHD", "Acme (R)", "Marker (PEN)  2.00"], ""),
    ],
)
def test_a_heading_names_the_currency_where_no_amount_does(lines, currency):
    assert currency_of(lines) == currency
