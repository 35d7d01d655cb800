"""What reading costs, in CPU seconds, each with an empty cache and the model loaded.

python benchmarks/documents/timing.py ask RECEIPT... --pdf PDF --question QUESTION
python benchmarks/documents/timing.py table RECEIPT...

`ask` also runs on release 0.2. `table` compares three columns with one, and then ten times the files with one time.
"""

import argparse
import resource
import time

import hf_pulse
from replies import loaded

THREE = ["total:number", "date:date", "shop"]


def seconds(work):
    start = time.process_time()
    work(hf_pulse.ImageCache())
    return time.process_time() - start


def asking(model, processor, arguments):
    def ask(files, question):
        return seconds(lambda cache: hf_pulse.ask(model, processor, files, question, cache=cache))

    ask(arguments.receipts[:2], question := "What is the total on each receipt?")  # to load whatever is loaded once
    print(f"a receipt: {ask(arguments.receipts, question) / len(arguments.receipts):.1f} s", flush=True)
    print(f"a first question about the PDF: {ask(arguments.pdf, arguments.question):.1f} s")


def tables(model, processor, arguments):
    def table(files, columns):
        spent = seconds(lambda cache: hf_pulse.Pulse(model, processor, cache).table(files, columns))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        print(
            f"{len(files)} files, {len(columns)} columns: {spent:.1f} s; peak memory so far {peak:.2f} GiB", flush=True
        )

    tenth = arguments.receipts[::10]
    for files, columns in ((tenth[:1], THREE), (tenth, THREE[:1]), (tenth, THREE), (arguments.receipts, THREE)):
        table(files, columns)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["ask", "table"])
    parser.add_argument("receipts", nargs="+")
    parser.add_argument("--pdf")
    parser.add_argument("--question")
    arguments = parser.parse_args()
    (asking if arguments.what == "ask" else tables)(*loaded()[:2], arguments)
