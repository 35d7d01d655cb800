"""A capable model writes the plan: the columns and the query, or else a way that needs neither. Code checks it."""

import json
import os
import unicodedata
from datetime import date
from typing import Any

from ...inputs.files.names import split_source
from ...inputs.questions.asked import TextQuestion
from ..engines.json_requests import object_schema
from ..engines.protocol import Engine, Request
from ..plans.checks import OF_PIXELS, Check
from ..plans.plan import Plan, Planned
from ..query.files import checked_statement
from ..sources.lines import LEAST_LINES
from ..sources.texts import Pages

_BUDGET, _MOST_NAMED, _MOST_COLUMNS, _MOST_IN_VIEW = 1024, 30, 16, 20
_TYPES = ("bool", "count", "number", "date", "text", "choice", "list", "caption", *OF_PIXELS)
_OPERATORS = {"search": "find", "summary": "summary", "duplicates": "duplicates", "scenes": "scenes"}
_TEXT = {"type": "string"}
_COLUMN = object_schema(
    name=_TEXT, type={"enum": list(_TYPES)}, question=_TEXT, options={"type": "array", "items": _TEXT}
)
_SCHEMA = object_schema(
    way={"enum": ["query", "look", "explain", "cannot", *_OPERATORS]},
    images={"type": "array", "items": {"type": "integer"}},
    columns={"type": "array", "items": _COLUMN},
    per={"enum": ["file", "page"]},
    sql=_TEXT,
    reason=_TEXT,
)
_TASK = """Plan how to answer a question about some files. You cannot see them yet. Reply with one JSON object:

way:
- "query": each file is shown to you alone, you fill in the columns for it, and one SQL query combines the rows. \
Choose this wherever it can answer: which, how many, whether any or all, sums, ranks, groups, and statements about \
each image.
- "look": you are shown the images together, and give a short answer. Choose this to compare or match images, for a \
fact that one of up to {in_view} pictures shows, and for what happens in a video. "explain" is the same, but \
in sentences. With more than {in_view} images, give one bool column that picks those to show, or give their numbers.
- "search": you look through the documents page by page, and answer from them. Choose this for a fact, a list or a \
count that stands somewhere inside documents, or in one of more than {in_view} files.
- "cannot": a condition needs something that these files cannot hold, such as sound or a database. Never drop a \
condition. You may use general knowledge.
- "summary" summarises documents, "duplicates" finds copies, and "scenes" describes a video scene by scene.
images: the numbers of the only images that matter, or [] for all. They keep their numbers, and the left one is 1. \
One page stands for its whole document in a search.
columns: each has a short name in snake_case, a type, a question about one file that keeps every word which matters, \
and options ([] unless the type is choice). The types are bool, count (of things pictured), number (as printed), \
date, text, choice, list, caption, and, computed from the pixels, {qualities}.
per: in a query, "file" gives a row for each file, and "page" one for each page and each frame of a video.
sql: one DuckDB SELECT on the table files, or "" unless the way is query. Besides your columns it has image (its \
number), name (the file's name), page, seconds and duration (of a frame), taken (when a photograph was taken), and \
NAME_probability for each bool. A value that a file lacks is NULL, but a count of nothing is 0. Currencies are kept \
apart for you. Select only what answers the question: a boolean for a yes-or-no question or a statement, \
and the column image where it asks which files or when in a video.{choices}
reason: why, if the way is cannot; otherwise "".

{examples}
Today is {today}. The files: {files}
{earlier}Question: {question}
Plan:"""
_CHOICES = " The result is matched with the choices, so make it one of them: an image, a number, a boolean or a text."
_CAT = ("fits", "bool", "Does this image show a cat on a sofa?")
_TOTAL = ("total", "number", "What is the total that was paid?")
_EXAMPLES: list[tuple[str, str, list[tuple[str, ...]], str, str]] = [
    ("Which photos show a cat on a sofa?", "query", [_CAT], "file", "SELECT image FROM files WHERE fits"),
    (
        "Which photo shows a cat on a sofa?",
        "query",
        [_CAT],
        "file",
        "SELECT image FROM files WHERE fits ORDER BY fits_probability DESC, image LIMIT 1",
    ),
    (
        "Combien ai-je dépensé au restaurant par mois ?",
        "query",
        [("restaurant", "bool", "Is this a restaurant's bill?"), ("day", "date", "What is the bill's date?"), _TOTAL],
        "file",
        "SELECT strftime(day, '%Y-%m') AS month, sum(total) FROM files WHERE restaurant GROUP BY 1 ORDER BY 1",
    ),
    (
        "True or false: the left image has more boats than the right one.",
        "query",
        [("boats", "count", "How many boats are in this image?")],
        "file",
        "SELECT sum(boats) FILTER (image = 1) > sum(boats) FILTER (image = 2) FROM files",
    ),
    (
        "When does the door first stand open?",
        "query",
        [("fits", "bool", "Is the door open in this image?")],
        "page",
        "SELECT image FROM files WHERE fits ORDER BY seconds LIMIT 1",
    ),
    ("Is it the same dog in both?", "look", [], "file", ""),
    ("How has the garden changed?", "explain", [], "file", ""),
    ("Who audited the accounts, and for what fee?", "search", [], "file", ""),
]


class ModelPlanError(ValueError):
    """The model wrote no plan that runs."""


def plan_by_model(asked: TextQuestion, engine: Engine, pages: Pages) -> Planned:
    """A plan that does not run is sent back once, with the error. If the next fails too, this raises."""
    if not asked.numbers[1:] and not any(split_source(source or "")[1] for source in asked.sources):
        return Planned(None, reason="there are not several images")
    prompt, failure = _prompt(asked, pages), ""
    for _ in range(2):
        reply = engine.write_json([Request([prompt], _SCHEMA, _BUDGET, with_system=False)])[0]
        try:
            if reply.value is None:
                raise ValueError(reply.failure)
            return _planned(reply.value, asked)
        except (ValueError, TypeError, KeyError) as error:
            failure = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
            prompt += f" {json.dumps(reply.value, ensure_ascii=False)}\n\nThat plan fails: {failure}\nCorrected plan:"
    raise ModelPlanError(f"the model's plan fails: {failure}")


def _planned(written: dict[str, Any], asked: TextQuestion) -> Planned:
    way, images = written["way"], tuple(written.get("images") or ())
    if unknown := [number for number in images if number not in asked.numbers]:
        raise ValueError(f"there is no image {unknown[0]!r}")
    columns = tuple(map(_check, written.get("columns") or ()))
    if len(columns) > _MOST_COLUMNS:
        raise ValueError(f"it has more than {_MOST_COLUMNS} columns")
    if way == "query":
        sql = written["sql"]
        # A list of images is one answer, as "Image 1, Image 3".
        gives = "images" if sql.lower().split()[:3] == ["select", "image", "from"] else ""
        plan = Plan("query", columns=columns, sql=sql, among=images, per=written.get("per") or "file", gives=gives)
        checked_statement(sql, columns)
        return Planned(plan)
    if way == "cannot":  # with choices, one has to be picked all the same
        return Planned(
            None, reason=str(written.get("reason") or "the files cannot tell").rstrip("."), is_refused=not asked.choices
        )
    if way in ("look", "explain"):
        picks, prose = [column for column in columns if column.kind == "yes_no"], way == "explain" and not asked.choices
        if picks or 0 < len(images) < len(asked.numbers):
            return Planned(Plan("answer", tuple(picks), among=images), prose)
        if len(asked.numbers) > _MOST_IN_VIEW and not asked.choices:
            raise ValueError(
                f"{len(asked.numbers)} images are too many to see together: pick some, or choose another way"
            )
        return Planned(None, prose, "the model chose to look at the images together")
    if way not in _OPERATORS:
        raise ValueError(f"there is no way {way!r}")
    paths = {
        number: split_source(source or str(number))[0]
        for number, source in zip(asked.numbers, asked.sources, strict=False)
    }
    chosen = {paths.get(number) for number in images}
    whole = tuple(number for number, path in paths.items() if path in chosen)
    value = Check(asked.question, "text") if way in ("search", "summary") else None
    return Planned(Plan(_OPERATORS[way], value=value, among=whole or images))


def _check(column: dict[str, Any]) -> Check:
    if (kind := column["type"]) not in _TYPES:
        raise ValueError(f"there is no type {kind!r}")
    return Check(
        column.get("question") or column["name"],
        "yes_no" if kind == "bool" else kind,
        name=column["name"],
        options=column.get("options") or () if kind == "choice" else (),
        with_text=kind in ("bool", "choice", "list"),
    )


def _prompt(asked: TextQuestion, pages: Pages) -> str:
    examples = []
    for question, way, columns, per, sql in _EXAMPLES:
        fields = [{"name": name, "type": kind, "question": text, "options": []} for name, kind, text in columns]
        plan = {"way": way, "images": [], "columns": fields, "per": per, "sql": sql, "reason": ""}
        examples.append(f"Question: {question}\nPlan: {json.dumps(plan)}\n")
    choices = "".join(f"\n{letter}. {text}" for letter, text in asked.choices.items())
    return _TASK.format(
        in_view=_MOST_IN_VIEW,
        qualities=", ".join(OF_PIXELS),
        choices=_CHOICES if choices else "",
        examples="\n".join(examples),
        today=date.today(),
        files=_described(asked, pages),
        earlier="".join(f"Earlier question: {one}\nIts answer: {reply[-300:]}\n" for one, reply in asked.earlier),
        question=asked.question + choices,
    )


def _described(asked: TextQuestion, pages: Pages) -> str:
    """Say how many files there are of each kind, with their numbers. A name is told only if the question holds it."""
    files: dict[object, tuple[str, str, list[int]]] = {}
    for at, number in enumerate(asked.numbers):
        path, page, time = split_source((asked.sources[at] if asked.sources else None) or "")
        kind = "document" if page else "picture" if time is None else "video"
        files.setdefault(number if kind == "picture" else path, (kind, os.path.basename(path), []))[2].append(number)
    kinds = [kind for kind, _, _ in files.values()]
    lines = [
        ", ".join(f"{kinds.count(kind):,} {kind}{'s' * (kinds.count(kind) > 1)}" for kind in dict.fromkeys(kinds)) + "."
    ]
    if pictures := [numbers[0] for kind, _, numbers in files.values() if kind == "picture"]:
        has_print = [len(pages.lines(number)) >= LEAST_LINES for number in {pictures[0], pictures[len(pictures) // 2]}]
        what = "pages of print, such as bills or scans" if any(has_print) else "photographs or drawings"
        lines[0] += f" A sample of the pictures shows {what}."
    words = unicodedata.normalize("NFC", "\n".join([asked.question, *asked.choices.values()]))
    named = {number for _, _, numbers in asked._replace(question=words).files_named() for number in numbers}
    listed = [file for file in files.values() if file[0] != "picture" or file[2][0] in named]
    for kind, name, numbers in sorted(listed, key=lambda file: named.isdisjoint(file[2]))[:_MOST_NAMED]:
        images = f"Images {numbers[0]} to {numbers[-1]}" if numbers[1:] else f"Image {numbers[0]}"
        called = "" if named.isdisjoint(numbers) else f" called {json.dumps(name, ensure_ascii=False)}"
        lines.append(f"{images}: a {kind}{called}")
    return "\n".join(lines)
