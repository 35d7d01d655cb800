"""A user's own questions, from JSON Lines or CSV."""

import ast
import functools
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..inputs.files.listing import Listing, is_image_name, list_images
from ..inputs.files.names import is_url, split_source
from ..inputs.questions.asked import TextQuestion
from ..inputs.questions.choices import letters_for, listed_choices, read_letters
from ..inputs.questions.numerals import images_named
from ..measuring.plans.plan import image_names
from ..models.description import fingerprint
from .question_columns import Row, fields_of
from .question_rows import read_rows
from .sample import Sample, image_digest
from .scoring.verdict import read_verdict


def read_questions(path: str | os.PathLike[str]) -> list[Sample]:
    """Image paths are relative to the file. Any fault raises a ValueError that names the file and line."""
    path, samples = Path(path).expanduser(), dict[str, Sample]()
    listed = functools.cache(functools.partial(list_images, by_position=True))  # many questions may name one folder
    digests = dict[str, str]()
    try:
        for line, cells in read_rows(path):
            try:
                sample = _sample(fields_of(cells), path, len(samples) + 1, listed, digests)
                if samples.setdefault(sample.id, sample) is not sample:
                    raise ValueError(f"the id {sample.id!r} is used twice")
            except (ValueError, OSError) as error:
                raise ValueError(f"line {line}: {error}") from error
    except ValueError as error:
        raise ValueError(f"{path}, {error}") from error
    if not samples:
        raise ValueError(f"{path} holds no questions")
    # Allowing several letters only where several are right would give that away.
    several = any(sample.several for sample in samples.values())
    return [replace(sample, several=several and bool(sample.choices)) for sample in samples.values()]


def _sample(row: Row, path: Path, count: int, listed: Callable[[str], Listing], digests: dict[str, str]) -> Sample:
    listings = [listed(_locate(name, path.parent)) for name in _items(row.get("images", []), "images")]
    images = Listing(
        (image for one in listings for image in one), dict.fromkeys(note for one in listings for note in one.notes)
    )
    text, choices = _text(row["question"]), _items(row.get("choices", []), "choices")
    if len(choices) == 1:
        raise ValueError(f"there is only one choice, {choices[0]!r}; separate choices with |")
    content = fingerprint([image if is_url(image) else image_digest(image, digests) for image in images])
    name, group = _text(row.get("id", count)), _text(row.get("group", ""))
    sample = Sample(path.stem, name, text, lambda: images, None, choices, group, content=content)
    asked = sample.question().asked()
    if choices:
        gold = _letters(row["answer"], choices, asked)
        return replace(sample, gold=gold, several=len(gold) > 1)
    # Options that the question itself lists are its choices, if the answer is the letter of one.
    if len(letter := read_letters(str(row["answer"]), letters_for(options := listed_choices(text))) or "") == 1:
        return replace(sample, gold=letter, choices=options, listed=True)
    return replace(sample, gold=_free_gold(row["answer"], asked))


def _text(value: Any) -> str:
    if isinstance(value, list | tuple):
        raise ValueError(f"expected text or a number, got {value!r}")
    return ("yes" if value else "no") if isinstance(value, bool) else str(value).strip()


def _items(value: Any, name: str) -> list[str]:
    if isinstance(value, str) and value.strip().startswith("[") and "|" not in value:
        try:
            value = ast.literal_eval(value.strip())
        except (ValueError, SyntaxError) as error:
            raise ValueError(f"{name} is not a list; quote each item, or separate them with |") from error
    items = value if isinstance(value, list) else _text(value).split("|")
    if not all(texts := list(map(_text, items))):
        raise ValueError(f"{name} has an empty item")
    return texts


def _locate(name: str, folder: Path) -> str:
    if is_url(name):
        return name
    path = folder / Path(name.replace("\\", "/")).expanduser()
    if not os.path.exists(split_source(path)[0]) and re.search(r"\.\w{3,4}\s*[,; ]", name):
        raise ValueError(f"there is no file {name!r}; separate several images with |")
    return str(path.absolute())


def _files_named(answer: Any, asked: TextQuestion) -> tuple[int, ...]:
    """Returns the numbers of the images that an answer gives by file name, or none if it is not made of file names."""
    text = ", ".join(map(str, answer)) if isinstance(answer, list) else str(answer).strip(" []")
    if not is_image_name(text := text.strip("\"'")):
        return ()
    text = re.sub(r"""["']?\s*[|;,]\s*["']?""", ", ", text)
    text = re.sub(r"(?<!\S)\./", "", text.replace("\\", "/"))
    numbered = asked._replace(choices={"A": text}).with_files_numbered().choices["A"]
    videos = [path for path, _, time in map(split_source, filter(None, asked.sources)) if time is not None]
    if all(any(f"/{path}".endswith(f"/{name}") for path in videos) for name in text.split(", ")):
        return ()  # an answer gives a video by its name
    if not re.fullmatch(r"Image \d+(?:(?:,| and|, and)? Image \d+)*", numbered):
        raise ValueError(f"the answer {answer!r} names a file that is not among this question's images")
    return tuple(sorted({int(number) for number in re.findall(r"\d+", numbered)}))


def _free_gold(answer: Any, asked: TextQuestion) -> str:
    if numbers := _files_named(answer, asked):
        return f"{{{image_names(numbers)}}}" if numbers[1:] else image_names(numbers)
    return f"[{', '.join(map(_text, answer))}]" if isinstance(answer, list) else _text(answer)


def _letters(answer: Any, choices: Sequence[str], asked: TextQuestion) -> str:
    """An answer is one choice, or else several."""
    if not isinstance(answer, list) and (letter := _letter(answer, choices, asked)):
        return letter
    if numbers := _files_named(answer, asked):
        shown = {images_named(text, asked.numbers): letter for letter, text in asked.choices.items()}
        letters = [shown[numbers]] if numbers in shown else [shown.get((number,)) for number in numbers]
    elif isinstance(answer, str) and (named := read_letters(answer, "".join(asked.choices))):
        return named
    else:
        letters = [_letter(item, choices, asked) for item in _items(answer, "answer")]
    if None in letters:
        raise ValueError(f"the answer {answer!r} is neither a choice's letter nor its text")
    return "".join(sorted(set(map(str, letters))))


def _letter(answer: Any, choices: Sequence[str], asked: TextQuestion) -> str | None:
    text = _text(answer)
    readings = [
        letter
        for letter, choice in zip(asked.choices, choices, strict=True)
        if text.strip("().").upper() == letter
        or text.casefold() in (choice.casefold(), asked.choices[letter].casefold())
        or (choice.isalpha() and read_verdict(choice) is answer)
    ]
    if len(readings) > 1:
        raise ValueError(f"the answer {text!r} could be choice {' or '.join(readings)}")
    return readings[0] if readings else None
