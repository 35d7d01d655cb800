"""Writes labels.jsonl for a folder of Factur-X or ZUGFeRD invoices, from the XML that each PDF carries.

python benchmarks/documents/facturx.py FOLDER
"""

import json
import sys
from pathlib import Path
from xml.etree import ElementTree

import pypdfium2

FIELDS = {
    "company": ".//{*}SellerTradeParty/{*}Name",
    "total": ".//{*}GrandTotalAmount",
    "date": ".//{*}IssueDateTime/{*}DateTimeString",
}

if __name__ == "__main__":
    labels, folder = {}, Path(sys.argv[1])
    for path in sorted(folder.glob("*.pdf")):
        invoice = ElementTree.fromstring(bytes(pypdfium2.PdfDocument(path).get_attachment(0).get_data()))
        label = {name: invoice.findtext(place).strip() for name, place in FIELDS.items()}
        labels.setdefault(
            tuple(label.values()), {"image": path.name, **label}
        )  # one invoice may come in several profiles
    (folder / "labels.jsonl").write_text("".join(json.dumps(label) + "\n" for label in labels.values()))
