"""The words around an answer."""

import re
import unicodedata

# Words and signs that make a value a bound, a denial or one of several. Unlike nouns, these are a closed class.
_HEDGE = re.compile(
    r"\b(?:not|no|never|neither|nor|nicht|cannot|over|under|above|below|than|at least|at most|up to|between|beyond"
    r"|within|almost|nearly|except|or|oder|plus|minus|times|half|twice|double|squared|cubed|root|before|after|until"
    r"|ago|more|less|fewer)\b|n't|[<>≤≥±≠]|\\(?:[lg]eq?|neq?|pm)\b|\d\+$",
    re.IGNORECASE,
)
_LEAD_IN = re.compile(r"[^\W\d][^\d=]*?(?:\b(?:is|are|was|were|equals|be|reads|says|shows)\b|'s|:)\s+(?:(?:at|on) )?")
_SIGNS = str.maketrans({"−": "-", "–": "-", "²": "^2", "³": "^3", "’": "'", "\xa0": " ", "~": " ", "≈": "="})
_SAYINGS = {
    r"(?:^|(?<=is ))(?:negative|minus) (?=\d)": "-",
    r"^(?:noon|midday)$": "12:00 pm",
    r"^midnight$": "12:00 am",
    r"^\(([a-z]{2,})\)$": r"\1",
}


def plain(text: str) -> str:
    """Removes typesetting. A dollar sign stays only as a currency's."""
    text = unicodedata.normalize("NFC", text)  # a file saved on a Mac may spell "é" as "e" and a mark
    text = re.sub(r"\\[()\[\],;! ]|\\(?:left|right|displaystyle|quad)\b", " ", text.translate(_SIGNS))
    text = text.replace("\\approx", "=").replace("\\%", "%")
    if text.count("$") - text.count("\\$") > 1 and not re.search(r"\$\d[\d.,]*\W+(?:and )?\$\d", text):
        text = re.sub(r"(?<!\\)\$", " ", text)
    text = re.sub(r"\\(?:text|textbf|mathbf|mathrm|mbox)\s*\{([^{}]*)\}", r" \1 ", text.replace("\\$", "$"))
    text = re.sub(r"\^\s*\{?\s*\\circ\s*\}?|\\degree", "°", re.sub(r"^\s*\\boxed\{(.*)\}\s*$", r"\1", text))
    text = re.sub(r"\s*\^\s*\{(\d)\}", r"^\1", re.sub(r"[^\S\n]+", " ", text)).replace(" ^", "^")
    for saying, written in _SAYINGS.items():
        text = re.sub(saying, written, text, flags=re.IGNORECASE)
    return text.rstrip(" \n.").lstrip(": ").strip(" \n*`\"'").rstrip(" .") or text.strip()


def is_hedged(text: str) -> bool:
    return bool(_HEDGE.search(text))


def without_lead_in(text: str) -> str:
    """Turns "The code is AB12" into "AB12"."""
    lead_in = _LEAD_IN.match(text)
    return plain(text[lead_in.end() :]) if lead_in and not is_hedged(lead_in[0]) else text
