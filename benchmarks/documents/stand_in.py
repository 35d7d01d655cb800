"""What the package makes of a model that is always right. A server on this machine answers from a data set's labels.

python benchmarks/documents/stand_in.py pdfs PDFS [--split dev] [--context 32768]
python benchmarks/documents/stand_in.py receipts RECEIPTS
python benchmarks/documents/stand_in.py contracts CONTRACTS

About a PDF it is right once a request has each labelled evidence page, whole or as a note that it made on that page.
It always chooses to search and names no pages, so the order of reading is the package's own. For a table it gives
each cell's label.
"""

import argparse
import json
import re
import statistics
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import hf_pulse
from replies import of_split, rows_of

NAME = "stand-in"
COLUMNS = {
    "receipts": {"company": "text", "date": "date", "address": "text", "total": "number"},
    "contracts": {"effective date": "date", "jurisdiction": "text", "party": "list", "term": "text"},
}


class StandIn(BaseHTTPRequestHandler):
    row, context = {}, 0

    def do_GET(self):
        self.send({"data": [{"id": NAME, "max_model_len": self.context}]})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        parts = [part for turn in body["messages"] if isinstance(turn["content"], list) for part in turn["content"]]
        text = "".join(part.get("text", "<picture>") for part in parts)
        wanted = body.get("response_format", {}).get("json_schema", {}).get("schema", {}).get("properties", {})
        known = about_pdf(self.row, text) if "evidence_pages" in self.row else self.row
        reply = json.dumps({name: known.get(name) for name in wanted}) if wanted else "Yes"
        usage = {"prompt_tokens": len(text) // 4 + 1300 * text.count("<picture>"), "completion_tokens": len(reply) // 4}
        self.send({"choices": [{"message": {"content": reply}, "finish_reason": "stop"}], "usage": usage})

    def send(self, data):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(data).encode())

    def log_message(self, *words):
        pass


def about_pdf(row, text):
    if text.endswith("Plan:"):
        return {"way": "search", "images": [], "columns": [], "per": "file", "sql": ""}
    evidence = set(row["evidence_pages"]) or set(range(1, row["pages"] + 1))
    shown = re.findall(r"Page (\d+):<picture>|\[evidence (\d+)\]", text)
    seen = sorted(evidence & {int(page or noted) for page, noted in shown})
    answer = row["answer"] if len(seen) == len(evidence) else None
    return {"notes": " ".join(f"[evidence {page}]" for page in seen), "pages": seen, "answer": answer}


def pdfs(pulse, folder, split):
    rows = rows_of(folder / "questions.jsonl")
    names = of_split(sorted({row["document"] for row in rows}), split)
    rows = [row for row in rows if row["document"] in names and row["format"] != "None"]
    right, single = 0, []
    for StandIn.row in rows:
        row = StandIn.row
        result = pulse.ask(str(folder / "documents" / row["document"]), row["question"])
        right += result.answer == row["answer"].strip()
        single += [result.pages_read] * (len(set(row["evidence_pages"])) == 1)
        if result.answer != row["answer"].strip():
            print("missed:", row["question"], row["evidence_pages"], result.answer, result.notes, flush=True)
    print(f"{right} of {len(rows)} answerable questions are right")
    print(f"for the {len(single)} about one page, a median of {statistics.median(single)} pages were read", end=" ")
    print(f"(mean {statistics.mean(single):.1f})")


def cells(pulse, folder, split, columns):
    same = []
    for row in of_split(rows_of(folder / "labels.jsonl"), split):
        StandIn.row = given = {name: as_given(row[name], kind) for name, kind in columns.items()}
        path = folder / row.get("image", row.get("document"))
        (found,) = pulse.table(str(path), [f"{name}:{kind}" for name, kind in columns.items()]).rows
        for name, kind in columns.items():
            same.append(is_same(found[name], given[name], kind))
            if not same[-1]:
                print("changed:", path.name, name, given[name], found[name], flush=True)
    print(f"{sum(same)} of {len(same)} cells arrive as the model gave them")


def as_given(label, kind):
    """In the form that the request asks for. The receipts write the day first."""
    from dateutil.parser import parse

    if not label or kind == "list":
        return label or None
    label = label[0] if isinstance(label, list) else label
    if kind == "date":
        return parse(label.strip("()"), dayfirst=not re.match(r"\d{4}", label)).date().isoformat()
    return re.sub(r"[^\d.-]", "", label) if kind == "number" else label.strip()


def is_same(found, given, kind):
    if given is None or found is None:
        return found is given
    return (
        float(found) == float(given)
        if kind == "number"
        else str(found) == ("; ".join(given) if kind == "list" else given)
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", choices=["pdfs", *COLUMNS])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--split", choices=["dev", "report", "all"], default="report")
    parser.add_argument("--context", type=int, default=32768)
    arguments = parser.parse_args()
    StandIn.context = arguments.context
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        pulse = hf_pulse.load(NAME, server=f"http://127.0.0.1:{server.server_port}/v1", capable=True)
        if arguments.data == "pdfs":
            pdfs(pulse, arguments.folder, arguments.split)
        else:
            cells(pulse, arguments.folder, arguments.split, COLUMNS[arguments.data])
