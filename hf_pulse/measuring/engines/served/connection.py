"""Requests to one OpenAI-compatible API. Nothing goes to any other host, and no message holds the key."""

import contextlib
import json
import os
import re
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from .completions import Completion

_RETRIES, _SECONDS, _SECONDS_TO_LIST = 4, 600.0, 15.0
_HEADERS = ("host", "accept", "accept-encoding", "connection", "content-length", "content-type", "user-agent")
_LEAST_SECRET = 8  # characters; a stand-in such as "none" may be a word of a reply


class ServerError(OSError):
    """`problem` is the message without the server's name, and `status` is that of a refusal, if it was one."""

    problem: str = ""
    status: int | None = None

    @property
    def is_about_request(self) -> bool:
        """Tells whether another request may fare better. A filter answers 400, 403 or 451."""
        return self.status in (400, 403, 413, 415, 422, 451)


class Connection:
    """Messages call the server by `name`. The environment variable `variable` holds any key."""

    def __init__(self, url: str, name: str, variable: str) -> None:
        self.url, self._name = url.rstrip("/").removesuffix("/chat/completions"), name
        if re.search(r"^[^/]*(?://[^/]*)?@|[?#]", url):
            raise ValueError(f"{name}'s URL must hold no password and no query: put a key in {variable}")
        if not re.fullmatch(r"https?://(?:\[[^]/]+\]|[^\s/:\[]+)(?::\d{1,5})?(?:/\S*)?", url):
            raise ValueError(f"{name}'s URL must look like http://localhost:8000/v1, got {url!r}")
        self._variable = variable if os.environ.get(variable) or not self._is_openai else "OPENAI_API_KEY"
        if not re.fullmatch("[!-~]*", self._key):
            raise ValueError(f"{self._variable} must be one word of ASCII characters")

    def complete(self, body: dict[str, Any]) -> Completion:
        """The library retries after 429, 5xx and a lost connection, and waits as long as the server asks."""
        reply = self._request("post", "/chat/completions", body=body)
        try:
            return Completion.of(reply)
        except (LookupError, TypeError, AttributeError):
            raise self.error("sent something that is not a chat completion") from None

    def models(self) -> dict[str, Any]:
        """Returns the listed models by name. Some servers give no list, or refuse it to a key that may chat."""
        try:
            models = self._request("get", "/models", options={"max_retries": 1, "timeout": _SECONDS_TO_LIST})["data"]
            return {name: one for one in models for name in (one["id"], *(one.get("aliases") or ()))}
        except ServerError as error:
            if error.status is None:
                raise
        except (LookupError, TypeError, AttributeError):
            pass
        return {}

    def error(self, problem: str, status: int | None = None) -> ServerError:
        """A server may quote the key that it refuses."""
        problem = problem.replace(self._key, "***") if self._key else problem
        problem = "".join(filter(str.isprintable, " ".join(problem.split())))[:500]
        error = ServerError(f"{self._name} at {self.url} {problem}")
        error.problem, error.status = problem, status
        return error

    @property
    def _is_openai(self) -> bool:
        return urlsplit(self.url)[:2] == ("https", "api.openai.com")

    @property
    def _key(self) -> str:
        return os.environ.get(self._variable, "").strip()

    @cached_property
    def _client(self) -> Any:
        import openai

        # A proxy could read plain HTTP, but only tunnels HTTPS.
        hooks: dict[str, list[Any]] = {"request": [self._sign], "response": [_correct_status]}
        http = openai.DefaultHttpxClient(follow_redirects=False, trust_env=self.url[:6] == "https:", event_hooks=hooks)
        timeout = openai.Timeout(_SECONDS, connect=5.0)
        return openai.OpenAI(base_url=self.url, api_key="none", max_retries=_RETRIES, timeout=timeout, http_client=http)

    def _sign(self, request: Any) -> None:
        """The library would add the OpenAI account and any headers that it finds in the environment."""
        for name in set(request.headers) - set(_HEADERS):
            del request.headers[name]
        if self._key:
            request.headers["Authorization"] = f"Bearer {self._key}"

    def _request(self, verb: str, path: str, **keywords: Any) -> Any:
        """Returns the reply as plain data, or None if it is not JSON."""
        import openai

        try:
            text = getattr(self._client, verb)(path, cast_to=str, **keywords)
            return json.loads(text.replace(self._key, "***") if self._key[_LEAST_SECRET - 1 :] else text)
        except json.JSONDecodeError:
            return None
        except openai.APIStatusError as error:
            failure = self.error(f"answered {error.status_code}: {self._complaint(error)}", error.status_code)
        except openai.OpenAIError as error:
            failure = self.error(f"does not answer: {str(error.__cause__ or '') or error}")
        raise failure  # out here it has no cause, whose traceback could show the key

    def _complaint(self, error: Any) -> str:
        if error.response.has_redirect_location:
            return f"it redirects to {error.response.headers['location']}, and redirects are not followed"
        said = error.body
        if isinstance(said, dict):
            said = _error_in(said) or said
            said = said.get("message") or said.get("detail") or said
        hint = f"; the key comes from {self._variable}" if error.status_code in (401, 403) else ""
        return f"{said or error.response.reason_phrase}{hint}"


def _correct_status(response: Any) -> None:
    """A router may send an error with the status 200. With the error's own code, it is retried or refused as usual."""
    with contextlib.suppress(ValueError, AttributeError, LookupError, TypeError):
        if response.status_code == 200 and (error := _error_in(json.loads(response.read()))):
            code = str(error.get("code"))
            response.status_code = int(code) if re.fullmatch(r"[45]\d\d", code) else 400


def _error_in(body: dict[str, Any]) -> dict[str, Any] | None:
    """Returns the error in a reply, or in its first choice. A reply that a filter ended counts as one."""
    choice = (body.get("choices") or [{}])[0]
    if error := body.get("error") or choice.get("error"):
        return error if isinstance(error, dict) else {"message": error}
    if str(choice.get("finish_reason")).startswith("content_filter") or body.get("choices") == []:
        return {"message": "its filter withheld the reply"}
    return None
