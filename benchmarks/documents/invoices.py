"""Draws PDF invoices in six languages, for receipts.py: python benchmarks/documents/invoices.py FOLDER

Each has a customer, an order date and a due date, a net sum and a tax beside the values that are asked for. Some have a
second page that repeats the total. The layouts and wordings are this project's, so they are easier than real ones.
"""

import json
import random
import sys
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

import matplotlib as mpl
from babel.dates import format_date
from babel.numbers import format_currency
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

# The currency and legal form, then: invoice, to, its date, order date, due date, item, net, tax, total.
WORDS = {
    "en_GB": "GBP|Ltd|Invoice|Bill to|Invoice date|Order date|Due date|Item|Subtotal|VAT|Amount due",
    "de_DE": "EUR|GmbH|Rechnung|An|Rechnungsdatum|Bestelldatum|Fällig am|Artikel|Nettobetrag|MwSt.|Gesamtbetrag",
    "fr_FR": "EUR|SARL|Facture|Client|Date de facture|Date de commande|Échéance|Article|Total HT|TVA|Total TTC",
    "es_ES": "EUR|S.L.|Factura|Cliente|Fecha de factura|Fecha de pedido|Vencimiento|Artículo|Base imponible|IVA|Total",
    "it_IT": "EUR|S.r.l.|Fattura|Cliente|Data fattura|Data ordine|Scadenza|Articolo|Imponibile|IVA|Totale fattura",
    "nl_NL": "EUR|B.V.|Factuur|Aan|Factuurdatum|Besteldatum|Vervaldatum|Artikel|Subtotaal|Btw|Te betalen",
}
NAMES = "Norvia Altamar Brixel Corvane Deltora Fenwick Galdon Helvia Isolda Juventa Kestrel Lumera".split()
EACH = 10


def invoice(locale, chance):
    currency, form, title, to, issued, ordered, due, item, net, tax, total = WORDS[locale].split("|")
    seller, buyer = chance.sample(NAMES, 2)
    shop, style = f"{seller} {chance.choice(['Print', 'Media', 'Tech', ''])} {form}", chance.choice(["short", "long"])
    day = date(2023, 1, 1) + timedelta(chance.randrange(700))
    prices = [Decimal(chance.randrange(300, 120_000)) / 100 for _ in range(chance.randint(1, 6))]
    added = round(sum(prices) * Decimal("0.21"), 2)
    days = [(issued, day), (ordered, day - timedelta(9)), (due, day + timedelta(30))]
    amounts = [(f"{item} {chance.choice(NAMES)}", price) for price in prices]
    amounts += [(net, sum(prices)), (f"{tax} 21%", added), (total, sum(prices) + added)]
    heading = [(shop, ""), (f"{title} {chance.randrange(10**4, 10**5)}", "")]
    rows = [*chance.sample(heading, 2), (f"{to}:", ""), (f"{buyer} Studio {chance.choice([form, ''])}", "")]
    rows += [(name, format_date(one, style, locale)) for name, one in chance.sample(days, 3)]
    rows += [(name, format_currency(amount, currency, locale=locale)) for name, amount in amounts]
    label = {"company": shop, "date": day.isoformat(), "total": str(amounts[-1][1])}
    return [rows, *[[heading[1], rows[-1]]] * (chance.random() < 0.3)], label


def draw(pages, path):
    with mpl.rc_context({"pdf.fonttype": 42}), PdfPages(path) as pdf:
        for rows in pages:
            figure = Figure((8.27, 11.69))
            for at, (left, right) in enumerate(rows):
                figure.text(0.1, 0.92 - 0.03 * at, left)
                figure.text(0.9, 0.92 - 0.03 * at, right, ha="right")
            pdf.savefig(figure)


if __name__ == "__main__":
    (folder := Path(sys.argv[1])).mkdir(parents=True)
    chance = random.Random(0)
    with (folder / "labels.jsonl").open("w") as labels:
        for name in (f"{locale}-{at}.pdf" for locale in WORDS for at in range(EACH)):
            pages, label = invoice(name[:5], chance)
            draw(pages, folder / name)
            print(json.dumps({"image": name, **label}), file=labels)
