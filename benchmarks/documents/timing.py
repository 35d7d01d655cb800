"""What reading costs, in CPU seconds, each with an empty cache and the model loaded.

python benchmarks/documents/timing.py ask RECEIPT... --pdf PDF --question QUESTION
python benchmarks/documents/timing.py table RECEIPT...

`table` compares all the files with a tenth of them, and three columns with one.
"""

import argparse
import resource
import time

import hf_pulse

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
        return seconds(lambda cache: hf_pulse.Pulse(model, processor, cache).table(files, columns))

    def show(what, spent):
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        print(f"{what}: {spent:.1f} s; peak memory so far {peak:.2f} GiB", flush=True)

    # Receipts differ in length, so every tenth of them takes its turn.
    tenths = [arguments.receipts[start::10] for start in range(10)]
    table(tenths[0][:1], THREE)  # to load whatever is loaded once
    three = [table(tenth, THREE) for tenth in tenths]
    show("a tenth of the files, on average", sum(three) / 10)
    show("all of the files", table(arguments.receipts, THREE))
    show("three tenths, with three columns", sum(three[:3]))
    show("the same with one column", sum(table(tenth, THREE[:1]) for tenth in tenths[:3]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["ask", "table"])
    parser.add_argument("receipts", nargs="+")
    parser.add_argument("--pdf")
    parser.add_argument("--question")
    arguments = parser.parse_args()
    pulse = hf_pulse.load()
    (asking if arguments.what == "ask" else tables)(pulse.model, pulse.processor, arguments)
