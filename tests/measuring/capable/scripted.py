"""An engine whose JSON comes from a function of the request's text."""

import re

from fakes import FakeEngine, FakePages
from hf_pulse.measuring.capable.reader import CapableReader
from hf_pulse.measuring.engines.protocol import JsonReply

FILLER = "\n".join(["Work on the harbour went on as it was planned through the whole of the long winter."] * 7)


def report(count=30, **extra):
    return {page: f"{FILLER}\n{extra.get(f'p{page}', '')}".strip() for page in range(1, count + 1)}


def shown(text):
    """Each page's text, by its number."""
    found = re.findall(r"Page (\d+)[^\n]*:(?:<picture>)?\n```\n(.*?)\n```", text, re.DOTALL)
    return {int(page): "".join(own for other, own in found if other == page) for page, _ in found}


def finds(pattern, count=1, plan=None, **more):
    """A model that notes each match, and answers once it knows of `count`."""

    def reply(text):
        if "Plan how" in text:
            return plan or {}
        here = {page: match for page, own in shown(text).items() if (match := re.search(pattern, own))}
        known = {int(page): value for page, value in re.findall(r"\[(\d+) (.*?)\]", text)}
        known = dict(sorted((known | {page: match[1] for page, match in here.items()}).items()))
        said = {"notes": "".join(f"[{page} {value}]" for page, value in known.items()), "pages": list(known)}
        said["quote"] = "\n".join(match[0] for match in here.values())
        return said | ({"answer": "; ".join(known.values()), **more} if len(known) >= count else {})

    return reply


class Scripted(FakeEngine):
    """Refuses a request that overflows its context, at 3 characters for a token and 1,300 tokens for a picture."""

    def __init__(self, reply, context_length=32768, most_pictures=99):
        self.reply, self.context_length, self.most_pictures = reply, context_length, most_pictures
        self.calls, self.overflows = [], 0

    @property
    def texts(self):
        return [text for call in self.calls for text in call]

    def write_json(self, requests):
        texts = ["".join(part if isinstance(part, str) else "<picture>" for part in one.parts) for one in requests]
        self.calls.append(texts)
        return [self._reply(text, request) for text, request in zip(texts, requests, strict=True)]

    def _reply(self, text, request):
        if len(text) / 3 + 1300 * text.count("<picture>") + request.budget > self.context_length:
            self.overflows += 1
            return JsonReply(None, failure="too long")
        said = self.reply(text) if text.count("<picture>") <= self.most_pictures else None
        if said is None:
            return JsonReply(None, failure="refused")
        return JsonReply({name: said.get(name) for name in request.schema["properties"]}, 10)


def reader_of(engine, texts, detail="auto", **keywords):
    return CapableReader(engine, FakePages(texts), 64, detail, **keywords)
