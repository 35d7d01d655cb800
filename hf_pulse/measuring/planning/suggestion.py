"""A `hf-pulse query` command to start from, for a question that the rules decline."""

import os
import shlex

from .rules.draft import Draft
from .rules.values import is_about_values
from .words.sentence import Sentence, Word, as_word

_MOST_NAMED, _MOST_THINGS = 4, 3
_OF_BILLS = {"shop|name|went": "shop", "date|when|period|months|yearnumber|fulldate|dayname|ambiguous": "date:date"}


def things_in(sentence: Sentence) -> list[Word]:
    """Give each phrase that may name a thing, as one word with the tags of its first."""
    phrases = sentence.find_all("(a|the)? content&!comparative&!field+")
    return [as_word(found.words, *found.words[0].tags) for found in phrases]


def query_for(draft: Draft) -> str:
    """The columns are a guess from the question's words, and the query shows them all."""
    sentence, things = draft.sentence, things_in(draft.sentence)[-_MOST_THINGS:]
    if is_about_values(draft):
        columns = [column for pattern, column in _OF_BILLS.items() if sentence.has(pattern)]
        columns += [f"{word.text.lower()}:number" for word in sentence if word.is_("field")]
        columns += ["total:number"]
        columns += [f"fits=Is this a bill for {one.text}?:bool" for one in things if one.is_("category")][:1]
    elif sentence.has("howmany|counting|than|mean|computed"):
        columns = [f"count_{at}=How many {one.text} are in this image?:count" for at, one in enumerate(things, 1)]
    else:
        columns = [f"shows_{at}=Does this image show {one.text}?:bool" for at, one in enumerate(things, 1)]
    flags = (part for column in dict.fromkeys(columns or ["subject"]) for part in ("-c", column))
    return shlex.join(["hf-pulse", "query", *_paths(draft), *flags, "--sql", "SELECT * FROM files"])


def _paths(draft: Draft) -> list[str]:
    """Many files are named by their folder, if they share one."""
    paths = list(dict.fromkeys(draft.files.paths.values()))
    if len(paths) > _MOST_NAMED:
        paths = list({os.path.dirname(path) or "." for path in paths})
    is_usable = len(paths) <= _MOST_NAMED and all(draft.files.paths.values()) and not any("://" in one for one in paths)
    return [f"./{path}" if path.startswith("-") else path for path in sorted(paths)] if is_usable else ["FILES"]
