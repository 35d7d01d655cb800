"""An OpenAI-compatible server whose model knows colours and totals, with the faults and habits of real ones."""

import base64
import contextlib
import io
import json
import math
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from PIL import Image

from hf_pulse.measuring.engines.served.dialect import QUESTION
from hf_pulse.measuring.engines.served.server import OPEN_QUESTION
from local_server import serving

MODEL = "colours"
COLOURS = {"red": (255, 0, 0), "green": (0, 128, 0), "blue": (0, 0, 255)}
SURE = 0.9


def parts_of(body, kind):
    turns = [turn["content"] for turn in body["messages"] if isinstance(turn["content"], list)]
    return [part[kind] for turn in turns for part in turn if part["type"] == kind]


def pictures_of(body):
    urls = [part["url"] for part in parts_of(body, "image_url")]
    return [Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))) for url in urls]


def is_probe(body):
    return "".join(parts_of(body, "text")).startswith((QUESTION, OPEN_QUESTION))


def colour_of(picture):
    picture.draft("RGB", (1, 1))
    return min(COLOURS, key=lambda name: math.dist(COLOURS[name], picture.getpixel((0, 0))))


def reply_to(text, colours):
    if "yes or no" in text:
        return "Yes." if colours and re.search(rf"\b{colours[0]}\b", text) else "No."
    if "How alike" in text:
        return "9" if len(set(colours)) == 1 else "2"
    if "with a number" in text:
        return {"red": "12", "green": "Two.", "blue": "0"}[colours[0]]
    if total := re.search(r"TOTAL\s+(\S+)", text):
        return total[1]
    return " and ".join(colours) or "Hello."


@dataclass
class Mock:
    """
    logprobs, schema: whether it honours those fields. rejects: fields that it answers with 422.
    vision: True, or what it does with a picture: "refuses" or "drops". any_name: it answers to any model's name.
    lists: it gives a list of its models, or else the status of its refusal. context: its `max_model_len`.
    thinks: where its thoughts go: in "tags", after a tag that the template "opened", or in a "field". Or they are
        "hidden", "counted" in the usage alone, or "refused" with a 400 when they use up the budget.
    sure: the probability of each token that it writes.
    fault: takes a request's body, and may give a status, a reply's text or a whole body in place of the usual.
    bodies, probes: the requests about the user's files, and the client's own. written: the tokens of the former.
    """

    logprobs: bool = True
    schema: bool = True
    rejects: tuple[str, ...] = ()
    vision: bool | str = True
    any_name: bool = False
    lists: bool | int = True
    context: int | None = None
    sure: float = SURE
    thinks: str = ""
    fault: Callable = lambda body: None
    url: str = ""
    bodies: list = field(default_factory=list)
    probes: list = field(default_factory=list)
    headers: list = field(default_factory=list)
    written: list = field(default_factory=list)
    most_at_once: int = 0
    _at_once: int = 0
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @contextlib.contextmanager
    def running(self):
        with serving(self._respond) as url:
            self.url = f"{url}/v1"
            yield self

    def _respond(self, request):
        self.headers.append(request.headers)
        with self._lock:
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        if request.path == "/v1/models":
            listed = {"data": [{"id": MODEL, "root": "/models/tuned", "max_model_len": self.context}]}
            status, reply = (200, listed) if self.lists is True else (self.lists or 404, "Not for you")
        else:
            body = json.loads(request.body)
            (self.probes if is_probe(body) else self.bodies).append(body)
            status, reply = self._completion(body) if request.path == "/v1/chat/completions" else (404, "Not Found")
        with self._lock:
            self._at_once -= 1
        request.send_response(status)
        request.send_header("Retry-After-Ms", "1")
        request.end_headers()
        request.wfile.write(json.dumps(reply if status == 200 else {"error": {"message": reply}}).encode())

    def _completion(self, body):
        colours, text = list(map(colour_of, pictures_of(body))), "".join(parts_of(body, "text"))
        if body["model"] != MODEL and not self.any_name:
            return 404, "no such model"
        if unknown := set(body) & set(self.rejects):
            return 422, f"unexpected fields: {unknown}"
        if colours and self.vision == "refuses":
            return 400, "not a multimodal model"
        prompt = len(text) // 4 + sum(1 + picture.width * picture.height // 784 for picture in pictures_of(body))
        budget = body.get("max_tokens") or body["max_completion_tokens"]
        if self.context and prompt + budget > self.context:
            return 400, f"Requested token count exceeds the model's maximum context length of {self.context} tokens."
        if isinstance(fault := self.fault(body), int):
            return fault, f"fault for {self.headers[-1]['Authorization']}"
        if isinstance(fault, dict):
            return 200, fault
        colours, prompt = (colours, prompt) if self.vision is True else ([], len(text) // 4)
        said = reply_to(text, colours) if fault is None else fault
        if self.schema and "response_format" in body and said:
            allowed = body["response_format"]["json_schema"]["schema"].get("properties", {}).get("answer", {})
            said = said if said.startswith("{") else json.dumps({"answer": allowed.get("enum", [said])[-1]})
        choice, written = self._choice(said, budget, body)
        if self.thinks == "refused" and choice["finish_reason"] == "length":
            return 400, "Could not finish the message because max_tokens or model output limit was reached."
        self.written.append(0 if is_probe(body) else written)
        details = {"reasoning_tokens": 200 * (self.thinks == "counted")}
        usage = {"prompt_tokens": prompt, "completion_tokens": written, "completion_tokens_details": details}
        return 200, {"choices": [choice], "usage": usage}

    def _choice(self, said, budget, body):
        thoughts = {"": [], "opened": ["No", *[" hm"] * 200, "</think>"]}.get(self.thinks)
        thoughts = ["<think>", "No", *[" hm"] * 200, "</think>"] if thoughts is None else thoughts
        whole = [*thoughts, *re.findall(r" ?[A-Za-z]+|\s|\S", said)]
        tokens = whole[:budget]
        shown = tokens[len(thoughts) :] if self.thinks in ("hidden", "counted", "refused") else tokens
        message = {"content": "".join(shown)}
        if self.thinks == "field":
            message = {"content": "".join(tokens[len(thoughts) :]) or None, "reasoning_content": "No hm"}
        choice = {"message": message, "finish_reason": "stop" if tokens == whole else "length"}
        if self.logprobs and body.get("logprobs"):
            choice["logprobs"] = {"content": [_with_rival(token, self.sure) for token in shown]}
        return choice, len(tokens)


def _with_rival(token, sure):
    rival = {"Yes": " no", "No": " yes"}.get(token, "7" if token.isdigit() else "the")
    own, other = ({"token": one, "logprob": math.log(chance)} for one, chance in ((token, sure), (rival, 1 - sure)))
    return own | {"top_logprobs": [own, other]}
