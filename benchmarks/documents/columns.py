"""Fits the column reader's weights on half of each labelled set, and measures it on the other half.

python benchmarks/documents/columns.py DATA --fit    # writes hf_pulse/measuring/reading/weights.json
python benchmarks/documents/columns.py DATA          # accuracy and calibration on the other half
python benchmarks/documents/columns.py DATA --without wildreceipt    # the same, with weights that never saw that set

OCR and the model's replies are kept in the usual cache, so a second run takes a minute.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import optimize, sparse

from hf_pulse.measuring.planning.columns import measure_for
from hf_pulse.measuring.plans.columns import parse_columns
from hf_pulse.measuring.reading import choice
from hf_pulse.measuring.reading.fields import field_for
from hf_pulse.measuring.reading.reader import Reader
from labelled import DRAWN, Pages, documents, is_right

PENALTY = {"all": 1.0, "any": 1.6, "field": 4.0}  # on a weight's square, so that fields share what they can
# Where the weights for all fields start. Few documents have each sign, and chance must not turn its direction round.
PRIOR = {
    3: ["label before", "label above", "in its part", "declared", "the unit fits"],
    2: [
        "hint before",
        "label over",
        "label after",
        "said",
        "registered",
        "return address",
        "the only company, at the top",
    ],
    -1: ["shared label before", "rival above", "rival over", "no label", "cut at the start", "cut at the end"],
    -2: ["has a heading's word", "beside a price", "words follow", "a date or a price"],
    -3: ["rival before", "a rate", "another unit", "no price, among prices", "in another part"],
}
DRAWN_ASKED = 4  # whole drawn bills that the model reads
AT_ONCE = 8


def reader_for(labelled, dtype):
    from hf_pulse.measuring.engines.local.engine import LocalEngine
    from hf_pulse.models.backend import Backend
    from hf_pulse.models.loading import DEFAULT_MODEL, load_for_command
    from hf_pulse.storage.cache import user_cache

    pages = Pages(labelled, cache := user_cache())
    pictures = pages.sources | dict.fromkeys(pages.drawn, Image.new("RGB", (64, 64), "white"))  # those are only text
    engine = LocalEngine(Backend(*load_for_command(DEFAULT_MODEL, dtype=dtype), cache), pictures).cached()
    return Reader(engine, pages, budget=32, detail="auto")


def by_column(labelled, reader):
    """A few documents at a time, so that the model reads each text once for all its columns."""
    for start in range(0, len(labelled), AT_ONCE):
        columns = defaultdict(list)
        for at in range(start, min(start + AT_ONCE, len(labelled))):
            for column in labelled[at].truth:
                columns[column].append(at)
        for column, places in columns.items():
            check = measure_for(parse_columns(column)[0], None, None)
            yield column, check, places, [reader.pages.units[at] for at in places]


def examples(labelled, reader):
    """For each cell, before and after the model's reply: its document, field, options, and which of them are right."""
    real = sum(one.group != "drawn" for one in labelled)

    def is_asked(at, field, unit):
        """Few weights rest on the model's reply, so it reads a sample, and more where it has more to say."""
        if at < real:
            is_chosen = at % (2 if field.name == "seller" else 3 if field.shape == "text" else 8) == 0
        else:
            is_chosen = at < real + DRAWN_ASKED or (len(labelled[at].content) < 4 and at < real + DRAWN["dev"][0] / 2)
        return is_chosen and reader.lines(unit[0]) and choice.heeds_a_reply(field, reader.page(field, unit))

    for column, check, places, units in by_column(labelled, reader):
        field = field_for(check.question, check.kind)
        asked = [unit for at, unit in zip(places, units, strict=True) if is_asked(at, field, unit)]
        replies = dict(zip(asked, reader.replies(check, field, asked), strict=True))
        for at, unit in zip(places, units, strict=True):
            page, document = reader.page(field, unit), labelled[at]
            for reply in dict.fromkeys([None, replies.get(unit)]):
                found, signs = choice.options_for(field, page, reply)
                right = [is_right(document, column, choice.measurement_of(field, page, one, 1.0)) for one in found]
                is_stated = bool(document.truth[column])
                yield document, field, signs, [*right, not is_stated, is_stated and not any(right)]


def fitted(cells):
    """The weights under which the right options are likeliest."""
    names, rows, columns, strengths, right, starts = {}, [], [], [], [], []
    for _, field, signs, own in cells:
        starts.append(len(right))
        for row, one in enumerate(signs, len(right)):
            for group, sign, strength in choice.terms(field, one):
                rows.append(row)
                columns.append(names.setdefault((group, sign), len(names)))
                strengths.append(strength)
        right += own
    matrix, right = sparse.csr_matrix((strengths, (rows, columns))), np.array(right)
    cell = np.repeat(np.arange(len(starts)), np.diff([*starts, len(right)]))
    penalty = np.array([PENALTY.get(group.split()[0], PENALTY["field"]) for group, _ in names])
    priors = {("all", sign): weight for weight, signs in PRIOR.items() for sign in signs}
    prior = np.array([priors.get(name, 0.0) for name in names])

    def loss(shifts):
        scores = matrix @ (prior + shifts)
        odds = np.exp(scores - np.maximum.reduceat(scores, starts)[cell]) + 1e-300
        every, good = np.add.reduceat(odds, starts), np.add.reduceat(odds * right, starts)
        slope = matrix.T @ (odds * (1 / every[cell] - right / good[cell]))
        return np.log(every / good).sum() + penalty @ shifts**2 / 2, slope + penalty * shifts

    best = optimize.minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B", options={"ftol": 1e-8}).x
    weights = defaultdict(dict)
    for (group, sign), weight in sorted(zip(names, prior + best, strict=True)):
        if abs(weight) >= 0.03:
            weights[group][sign] = round(weight, 2)
    return dict(weights)


def marked(labelled, reader):
    """Each cell's document, column and value as a table has it, and whether that is right."""
    for column, check, places, units in by_column(labelled, reader):
        for at, value in zip(places, reader.read(check, units, None), strict=True):
            yield labelled[at], column, value, is_right(labelled[at], column, value)


def report(cells):
    groups = defaultdict(list)
    for document, column, value, right in cells:
        name = "every column" if document.group == "drawn" else column
        groups[document.group, name + ("" if document.truth[column] else ", not stated")].append((value, right))
    for (group, column), own in sorted(groups.items()):
        sure = [right for value, right in own if value.value is not None and value.certainty >= 0.9]
        print(f"{group}: {column}: {sum(right for _, right in own)} of {len(own)}", end="; ")
        print(f"at 0.9 or more, {sum(sure)} of {len(sure)}")
    real = [(value, right) for document, _, value, right in cells if document.group != "drawn"]
    filled = [(value.certainty, right) for value, right in real if value.value is not None]
    noted = [right for value, right in real if value.note]
    print(f"real documents: {len(real)} cells, of which {len(filled)} are filled")
    print(f"  with a note: {len(noted)} cells, of which {sum(noted)} are right")
    for low, high in [(0, 0.5), (0.5, 0.7), (0.7, 0.9), (0.9, 0.97), (0.97, 1.01), (0.9, 1.01)]:
        if own := [(chance, right) for chance, right in filled if low <= chance < high]:
            chance, share = np.mean(own, 0)
            print(f"  from {low} to {min(high, 1)}: {len(own)} cells, mean confidence {chance:.2f}, right {share:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--fit", action="store_true")
    parser.add_argument("--without", choices=["receipts", "wildreceipt", "contracts"])
    parser.add_argument("--dtype", default="bfloat16")
    arguments = parser.parse_args()
    if arguments.fit or arguments.without:
        developed = [one for one in documents(arguments.data, "dev") if one.group != arguments.without]
        weights = fitted(examples(developed, reader_for(developed, arguments.dtype)))
        choice.weights = lambda: weights
    if arguments.fit:
        groups = (f" {json.dumps(group)}: {json.dumps(own)}" for group, own in weights.items())
        Path(choice.__file__).with_name("weights.json").write_text("{\n" + ",\n".join(groups) + "\n}\n")
    else:
        held_out = [one for one in documents(arguments.data, "report") if arguments.without in (None, one.group)]
        report(list(marked(held_out, reader_for(held_out, arguments.dtype))))
