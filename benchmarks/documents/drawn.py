"""Made-up pages of text with their true values: invoices in six languages, till receipts, forms and signs.

They give the reader's weights the cases that the labelled receipts lack, such as a customer who stands first, a credit
note, or a column that no word list knows. Some labels are unknown or misread, as on real pages.
"""

import random
from datetime import date, timedelta
from decimal import Decimal

from babel.dates import format_date
from babel.numbers import format_currency, format_decimal

KEYS = "title credit number seller customer date order due id net tax total card transfer"
# A "/" parts the wordings among which one is drawn.
WORDS = {
    "en_US": "Invoice/INVOICE|Credit memo|Invoice #/Invoice No./Number/Our ref|From/Vendor/Remit to"
    "|Bill to/Sold to/To/Client"
    "|Date/Invoice date/Issued|Order date/Ship date|Due date/Due/Pay by|Tax ID/EIN|Subtotal/Net/Merchandise"
    "|Tax/Sales tax|Total/Balance due/Amount due/Please pay|Visa/Credit card|Bank transfer",
    "en_GB": "Invoice/Tax invoice|Credit note|Invoice number/Invoice/Invoice no|Supplier/From"
    "|Invoice to/Customer/Billed to"
    "|Date/Invoice date/Tax point|Order date/Delivered|Due date/Payment due|VAT no/VAT Reg. No./VAT ID/VAT"
    "|Subtotal/Net amount/Total excl. VAT|VAT/Total VAT|Total/Total incl. VAT/Total due|Card/Mastercard|Bank transfer",
    "de_DE": "Rechnung|Gutschrift|Rechnungsnummer/Rechnung Nr./Beleg|Verkäufer|An/Kunde/Rechnungsempfänger"
    "|Datum/Rechnungsdatum|Bestelldatum/Lieferdatum|Fällig am/Zahlbar bis|USt-IdNr./UID"
    "|Nettobetrag/Zwischensumme/Warenwert"
    "|MwSt./zzgl. USt./Umsatzsteuer|Gesamtbetrag/Summe/Rechnungsbetrag/Brutto|EC-Karte|Überweisung",
    "fr_FR": "Facture|Avoir|Facture n°/N° de facture|Vendeur/Émetteur|Client/Facturé à|Date/Date de facture"
    "|Date de commande"
    "|Échéance/Date d'échéance|N° TVA/TVA intracommunautaire|Total HT/Sous-total|TVA|Total TTC/Net à payer|CB|Virement",
    "es_ES": "Factura|Factura rectificativa|Factura nº/Número|Emisor|Cliente|Fecha/Fecha de factura|Fecha de pedido"
    "|Vencimiento|NIF/CIF|Base imponible/Subtotal|IVA|Total/Total factura|Tarjeta|Transferencia",
    "nl_NL": "Factuur|Creditnota|Factuurnummer|Leverancier|Aan/Klant|Factuurdatum/Datum|Besteldatum"
    "|Vervaldatum|Btw-nummer/BTW"
    "|Subtotaal/Totaal excl. btw|Btw|Te betalen/Totaal|Maestro|Bank transfer",
}
# The currency, a legal form, and an address with a name, a number and a postcode in it.
PLACES = {
    "en_US": ("USD", "LLC/Inc.", "{1} {0} Street/Suite {1}, {0} Ave|{3}, OR {2}"),
    "en_GB": ("GBP", "Ltd/Limited", "{1} {0} Road/Unit {1}, {0} Park|{3} LS{1:.1} 4AB"),
    "de_DE": ("EUR", "GmbH/AG", "{0}straße {1}/Am {0} {1}|{2} {3}"),
    "fr_FR": ("EUR", "SARL/SAS", "{1} rue {0}|{2} {3}"),
    "es_ES": ("EUR", "S.L.", "Calle {0} {1}|{2} {3}"),
    "nl_NL": ("EUR", "B.V.", "{0}laan {1}|{2:.4} AB {3}"),
}
# A sentence that gives the due date, and one whose date is none.
TERMS = {
    "en": "Please pay the full amount to our account by {}./Kindly remit by {}|Goods may be returned until {}",
    "de": "Bitte überweisen Sie den Betrag ohne Abzug bis zum {}./Bitte zahlen Sie bis {}|Umtausch bis {}",
    "fr": "Merci de régler cette facture au plus tard le {}./À régler avant le {}|Offre valable jusqu'au {}",
    "es": "Rogamos pagar el importe de esta factura antes del {}.|Garantía hasta el {}",
    "nl": "Wij verzoeken u het bedrag te voldoen voor {}.|Ruilen kan tot {}",
}
NAMES = "Norvia Altamar Brixel Corvane Deltora Fenwick Galdon Helvia Isolda Juventa Kestrel Lumera".split()
GOODS = "Paper Toner Hosting Repair Tea Soup Cable Bread Design Lamp".split()
# For columns that no word list knows: the column, its labels, and how a value is written.
OTHERS = [
    ("volume:number", "Volume/Contents/", "{n} l/{n} L/{n}0 ml"),
    ("weight:number", "Weight/Net weight/Net wt/", "{n} kg/{n}.5 kg/{n}0 g"),
    ("quantity:number", "Quantity/Quantity shipped", "{n}"),
    ("meter reading:number", "Meter reading/Reading", "{n}41/{n}07 kWh"),
    ("temperature:number", "Temperature/Temp/", "{n} °C"),
    ("handling fee:number", "Handling fee/Handling", "${n}.50/{n}.25"),
    ("room number", "Room/Room no./Room number", "{n}/B{n}"),
    ("batch code", "Batch/Batch code", "K{n}-7/{n}0913"),
    ("policy number", "Policy no/Policy number", "PL-{n}88/{n}55102"),
    ("driver", "Driver/Driver name", "Ada {name}/{name}"),
    ("project", "Project", "{name} rollout/{name}"),
    ("destination", "Destination", "{name}/Port {name}"),
    ("inspection date:date", "Inspection date/Inspected/Date of inspection", "{day}"),
    ("packing date:date", "Packing date/Packing", "{day}"),
]


class Chance(random.Random):
    def word(self, wordings):
        return self.choice(wordings.split("/"))

    def often(self, share):
        return self.random() < share

    def label(self, wordings):
        """One in twenty-five has lost a letter."""
        word = self.word(wordings)
        return word[:1] + word[2:] if self.often(0.04) else word

    def price(self, most):
        return Decimal(self.randrange(100, most * 100)) / 100 + Decimal("0.00")

    def day(self):
        return date(2023, 1, 1) + timedelta(self.randrange(700))


def party(chance, locale, name):
    _, forms, address = PLACES[locale]
    parts = chance.choice(NAMES), str(chance.randint(1, 240)), str(chance.randrange(10**4, 10**5)), chance.choice(NAMES)
    name = " ".join(filter(None, [name, chance.word("Print/Media/Studio/"), chance.word(forms) * chance.often(0.7)]))
    return [name, *(chance.word(line).format(*parts) for line in address.split("|"))]


def entries(chance, pairs):
    """Labels and their values: in rows, two to a row, or the labels above the values."""
    between, layout = chance.choice([": ", ":  ", "  ", " "]), chance.random()
    rows = [f"{label}{between}{value}" if label else value for label, value in pairs]
    if layout < 0.15 and 1 < len(pairs) < 6 and all(label for label, _ in pairs):
        return ["  ".join(column) for column in zip(*pairs, strict=True)]
    if layout < 0.25:
        return [text for pair in pairs for text in pair if text]
    return ["  ".join(rows[at : at + 2]) for at in range(0, len(rows), 2)] if layout < 0.4 else rows


def others(chance, count):
    """Some entries for unknown columns. One more such column is asked for, which the page does not state."""
    absent, *stated = chance.sample(OTHERS, count + 1)
    pairs, truth = [], {absent[0]: []}
    for column, labels, values in stated:
        value = chance.word(values).format(n=chance.randint(2, 99), name=chance.choice(NAMES), day=chance.day())
        pairs.append((chance.label(labels), value))
        truth[column] = [value]
    return pairs, truth


def invoice(chance):
    locale = chance.choice([*WORDS, "en_US", "en_GB"])
    words = dict(zip(KEYS.split(), WORDS[locale].split("|"), strict=True))
    seller, customer = (party(chance, locale, name) for name in chance.sample(NAMES, 2))
    style, has_sign, is_credit = chance.word("short/long/medium"), chance.often(0.8), chance.often(0.08)

    is_terse = chance.often(0.3)  # only the total has the currency

    def money(amount, is_total=False):
        written = format_currency(amount, PLACES[locale][0], locale=locale)
        return (
            written.replace("\xa0", " ")
            if has_sign and (is_total or not is_terse)
            else format_decimal(amount, "#,##0.00", locale=locale)
        )

    day, number = chance.day(), chance.word("INV-/2024-/R/") + str(chance.randrange(100, 10**5))
    facts = [("number", number), ("date", day), ("order", day - timedelta(9)), ("due", day + timedelta(30))]
    facts = {key: value for key, value in facts if chance.often(0.9 if key in ("number", "date") else 0.5)}
    pairs = [
        (chance.label(words[key]), format_date(one, style, locale) if key != "number" else one)
        for key, one in facts.items()
    ]
    if "date" in facts and "number" in facts and chance.often(0.2):  # "Invoice 17 of 3 May"
        pairs[:2] = [("", f"{' '.join(pairs[0])} {chance.word('of/du/vom/-')} {pairs[1][1]}")]
    chance.shuffle(pairs)
    extra, truth = others(chance, chance.randint(0, 2))
    tax_id = f"{locale[3:]}{chance.word(' /')}{chance.randrange(10**8, 10**9)}" * chance.often(0.6)
    id_line = [f"{chance.label(words['id'])}{chance.word(': / ')}{tax_id}"] * bool(tax_id)
    if tax_id and locale == "de_DE" and chance.often(0.6):
        id_line.insert(chance.randrange(2), f"Steuernummer: {chance.randrange(10**9, 10**10)}")
    phone = f"0{chance.randint(20, 99)} {chance.randrange(1000, 9999)} {chance.randrange(1000, 9999)}"
    phone *= chance.often(0.5)
    own = [*seller, *[f"Tel: {phone}"] * bool(phone)]
    theirs = [
        *customer,
        *[f"{chance.word(words['id'])}: {locale[3:]}{chance.randrange(10**8, 10**9)}"] * chance.often(0.2),
    ]
    to, by = (chance.word(words[key]) + chance.word(":/") for key in ("customer", "seller"))
    title, foot, layout = [chance.word(words["credit" if is_credit else "title"])], [], chance.randrange(10)
    if layout < 3:
        head = [*own, *id_line, *title, to, *theirs] if chance.often(0.6) else [*title, *own, *id_line, to, *theirs]
    elif layout == 3:
        head = [*title, *chance.choice([[to, theirs[0]], [f"{to.rstrip(':')}: {theirs[0]}"]]), *theirs[1:]]
        head += [*chance.choice([[by, own[0]], [f"{by.rstrip(':')}: {own[0]}"], own[:1]]), *own[1:], *id_line]
    elif layout == 4:
        sides = chance.sample([[by, *seller], [to, *customer]], 2)
        head, foot = [*title, *map("  ".join, zip(*sides, strict=True))], [*own[3:], *id_line]
    elif layout == 5:
        head, foot = [" · ".join(seller), *customer, *title], [*own[3:], *id_line]
    elif layout == 6:
        head = [*title, *[to] * chance.often(0.6), *customer]
        foot = [
            *own,
            *id_line,
            chance.word(f"www.{seller[0].split()[0].lower()}.com/Registered in {NAMES[0]} 4417/HRB 7716"),
        ]
    elif layout == 7:
        seller[0] = f"{seller[0].split()[0]} {chance.word(PLACES[locale][1])}"
        registered = chance.word("  Geschäftsführer: Ada Lind/ au capital de 900 € - RCS Lyon/  Registered in England")
        head, foot = [*title, *customer], [seller[0] + registered, *own[1:], *id_line]
    elif layout == 8:
        head = [*customer, *title, f"{chance.word('Sold by/Seller/' + words['seller'])}: {own[0]}", *own[1:], *id_line]
    else:
        head, foot = [*own, *customer, *title], id_line
    prices = [chance.price(900) for _ in range(chance.randint(1, 5))]
    rate = chance.choice([0, 0, 7, 10, 19, 20, 21, Decimal("8.25")])
    net, tax = sum(prices), round(sum(prices) * rate / 100, 2)
    shown_rate = f"{rate}%" * (bool(rate) and chance.often(0.8))
    sums = [(chance.label(words["net"]), money(net))] * (has_net := chance.often(0.9 if rate else 0.4))
    sums += [(f"{chance.label(words['tax'])} {shown_rate}".strip(), money(tax))] * bool(rate)
    sums += [(chance.label(words["total"]), money(net + tax, is_total=True))]
    way = chance.choice(["card", "transfer", "PayPal", "Paylio", None, None, None, None])
    paid = [f"{chance.word('Payment method: /Paid by ')}{chance.word(words.get(way, way))}"] if way else []
    foot += [f"{chance.word('Hansa Bank AG/Powered by Tillworks Ltd/Thank you for your business')}"] * chance.often(0.4)
    if "due" not in facts and chance.often(0.5):
        is_due, later = chance.often(0.6), day + timedelta(14)
        foot[:0] = [chance.word(TERMS[locale[:2]].split("|")[not is_due]).format(format_date(later, style, locale))]
        facts["due"] = is_due and later
    body = [f"{chance.choice(GOODS)}  1  {money(price)}" for price in prices]
    totals = entries(chance, sums) if chance.often(0.35) else [f"{label}  {value}" for label, value in sums]
    if rate and has_net and chance.often(0.2):  # a row for each of two rates, and one for their sums
        rows = [(net, f"{rate}%", tax), (low := chance.price(900), "5%", round(low / 20, 2))]
        net, tax, shown_rate = net + low, tax + rows[1][2], None
        totals = [f"{sums[0][0]}  %  {chance.word(words['tax'])}  {sums[-1][0]}"]
        totals += [f"{money(one)}  {share}  {money(its)}  {money(one + its, True)}" for one, share, its in rows]
        totals += [f"{money(net)}  {money(tax)}  {money(net + tax, True)}"]
        body += [f"{chance.choice(GOODS)}  1  {money(low)}"]
    lines = [*head, *entries(chance, pairs + extra), "Description  Qty  Amount", *body, *totals, *paid, *foot]
    sign = -1 if is_credit else 1
    stated = {
        "supplier": seller[0],
        "customer": customer[0],
        "supplier address": ", ".join(seller[1:]),
        "customer address": ", ".join(customer[1:]),
        "VAT id": tax_id,
        "phone": phone,
        "invoice number": facts.get("number"),
        "date:date": facts.get("date"),
        "due date:date": facts.get("due"),
        "subtotal:number": has_net and sign * net,
        "tax:number": rate and sign * tax,
        "total:number": sign * (net + tax),
        "payment method": way,
        "currency": has_sign and {"USD": "$", "GBP": "£", "EUR": "€"}[PLACES[locale][0]],
    }
    stated |= {} if shown_rate is None else {"tax rate:number": shown_rate}
    return lines, truth | {column: [str(value)] if value else [] for column, value in stated.items()}


def receipt(chance):
    shop, day = party(chance, "en_US", chance.choice(NAMES)), chance.day()
    prices = [chance.price(30) for _ in range(chance.randint(1, 6))]
    discount = round(sum(prices) / 10, 2) * chance.often(0.25)
    rate = chance.choice([0, 0, 6, Decimal("8.25"), 23])
    tax, tip = round((sum(prices) - discount) * rate / 100, 2), chance.price(6) * chance.often(0.2)
    total = sum(prices) - discount + tax
    goods = [*GOODS, "Gift card", "Bar", "Birthday card"]
    lines = [chance.word("Copy for Ada/Duplicate/Open daily")] * (
        shop[0].endswith(("LLC", "Inc.")) and chance.often(0.3)
    )
    lines += [*shop[: chance.randint(1, 3)], *["Loyalty Card No: 7710"] * chance.often(0.2), f"{day:%m/%d/%Y} 12:40"]
    lines += [f"{chance.choice(goods)}  {price}" for price in prices]
    lines += [f"{chance.label('Subtotal/Sub total')}  {sum(prices)}"] * (has_net := chance.often(0.5))
    lines += [f"{chance.label('Discount/Disc')}  -{discount}"] * bool(discount)
    if is_foreign := bool(rate) and chance.often(0.15):  # the word for a total stands beside the tax too
        total, tip = total - tax, 0
        tax = round(total * rate / (100 + rate), 2)
        lines += [f"SUMA {chance.word('DAN/ADO')}  {tax}", f"SUMA {chance.word('PLN/KC')}  {total}"]
    else:
        lines += [f"{chance.label('Tax/Sales Tax')}{chance.word(f' {rate}%/')}  {tax}"] * bool(rate)
        lines += [f"Total  {total}"] * (bool(tip) and chance.often(0.5)) + [
            f"{chance.word('Tip/Gratuity')}  {tip}"
        ] * bool(tip)
        lines += [f"{chance.label('Total/TOTAL/Amount due/Amount')}  {chance.word('$/')}{(total := total + tip)}"]
    given = total // 10 * 10 + Decimal("10.00")
    way, paid = chance.choice(
        [
            ("cash", [f"Cash  {given}", f"Change  {given - total}"]),
            ("cash", [f"{chance.word('Paid/Tendered')}  {given}", f"Change  {given - total}"]),
            ("cash", [f"Cash  {chance.choice([given, total])}"]),
            ("card", [f"{chance.word('Visa/Debit/Hansa Mastercard/Card')}  {total}"]),
            ("card", ["Cash  0.00", f"Credit card  {total}"]),
            ("card", chance.choice([["AMEX", str(total)], ["VISA ************4417"]])),
            (name := chance.word("PayPal/Paylio/Apple Pay"), [f"{name}  {total}"]),
            (None, []),
            (None, chance.choice([[], ["We accept Visa and cash"], ["Win 500 in cash"]])),
        ]
    )
    lines += [
        *paid,
        chance.word("Thank you/No cash refunds/We accept Visa and cash/Suggested tip 15%: 3.00/See you soon"),
    ]
    stated = {"shop": shop[0], "date:date": day, "total:number": total, "tip:number": tip, "payment method": way}
    stated |= {"discount:number": discount and -discount, "subtotal:number": has_net and sum(prices)}
    stated |= {"due date:date": None, "VAT id": None, "invoice number": None, "customer": None}
    stated |= {"supplier address": None} if shop[1] not in lines else {}
    stated |= {} if is_foreign else {"tax:number": tax}
    return lines, others(chance, 0)[1] | {column: [str(value)] if value else [] for column, value in stated.items()}


def sign(chance):
    """A label on a crate, a form, or a sign that has little but its number."""
    title = [chance.word(f"{chance.choice(NAMES)}/{chance.choice(NAMES).upper()} {chance.choice(GOODS)}/FRAGILE")]
    if chance.often(0.3):
        column, value = chance.choice(
            [("price", f"${chance.price(40)}"), ("number", 7), ("speed limit", 50), ("score", 18)]
        )
        return [*title * chance.often(0.6), str(value)], {f"{column}:number": [str(value)], "date:date": []}
    if chance.often(0.25):  # the column's name is not the page's word for it
        column, label = chance.choice([("age", "Years"), ("platform", "Track"), ("count", "Pieces"), ("seat", "Place")])
        value, other = chance.sample(range(2, 60), 2)
        lines = [*title, *chance.sample([f"{label} {value}", f"{chance.choice(NAMES)} {other}00"], 2)]
        return lines, {f"{column}:number": [str(value)]}
    if chance.often(0.15):  # a torn receipt
        return [f"{chance.choice(GOODS)} {chance.price(9)}", "Thank you"], {"total:number": [], "tax:number": []}
    pairs, truth = others(chance, chance.randint(1, 5))
    return [*title, *entries(chance, pairs)], truth | {"total:number": [], "due date:date": [], "payment method": []}


def pages(count, seed):
    """Each page's lines, and for each column the values that are right. There are none where it is not stated."""
    return [(invoice, receipt, invoice, sign)[at % 4](Chance(f"{seed} {at}")) for at in range(count)]
