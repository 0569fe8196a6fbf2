"""Works out what a model server is complaining about, and says it plainly."""

import re
from collections.abc import Iterable
from typing import Any, Literal

from autograms_sheet.llm.openai.request import FEATURES

Kind = Literal[
    "unreachable", "timeout", "broken", "unreadable", "key", "quota", "busy", "failing",
    "unknown model", "wrong address", "overflow", "output limit", "responses only", "rejected",
    "too large",
]  # fmt: skip

WORTH_RETRYING: set[Kind] = {"unreachable", "broken", "busy", "failing"}

ADVICE: dict[Kind, str] = {
    "unreachable": "Could not connect to the model server at {url}. "
    "Check that it is running and that the address (--base-url) is right.",
    "timeout": "The model server at {url} did not answer in time. Try again, or choose a faster model.",
    "broken": "The model server at {url} broke off in the middle of its reply. Try again.",
    "too large": "The model server at {url} sent far more than any reply needs, so it was cut off. "
    "Try again, or choose another model.",
    "unreadable": "The server at {url} did not answer like an OpenAI-compatible server. "
    "Check the address (--base-url): it usually ends in /v1.",
    "key": "The model server at {url} refused access. Set OPENAI_API_KEY to a valid key for that server.",
    "quota": "The account at {url} has run out of credit. Add some, or use --model local, which is free.",
    "busy": "The model server at {url} is getting too many requests. Wait a minute and try again.",
    "failing": "The model server at {url} is having trouble. Try again later.",
    "unknown model": 'The server at {url} has no model named "{name}". Check the name given as the model.',
    "wrong address": "There is no chat service at {url}. "
    "Check the address (--base-url): it usually ends in /v1.",
    "overflow": 'The text is too long for the model "{name}". Shorten it, or choose a model that reads more.',
    "output limit": 'The model "{name}" reached its length limit. Try again, or choose another model.',
    "responses only": 'The model "{name}" does not take chat requests: it is served only by another API, '
    "such as OpenAI's Responses API. Choose another model with --model.",
    "rejected": "The model server at {url} rejected the request.",
}

OVERFLOW = re.compile(
    r"context[ _](length|size|window)|(prompt|input) is too long|maximum (model|prompt) length"
    r"|input token count|too many (input )?tokens"
)
UNKNOWN_MODEL = re.compile(
    r"model_not_found|deploymentnotfound|(invalid|unknown) model|model\b.*(not found|not exist)|valid model"
)
CONTEXT_LIMIT = re.compile(
    r"(?:context (?:length|size|window)|(?:model|prompt) length|n_ctx|tokens allowed)"
    r"(?: is| of| only|:|\s|\()*(\d{3,})|tokens > (\d{3,})"
)


class Fault(Exception):
    def __init__(self, kind: Kind, said: str = "", clues: str = "", retry_after: float | None = None) -> None:
        super().__init__(kind)
        self.kind = kind
        self.said = said
        self.clues = clues
        self.retry_after = retry_after

    @classmethod
    def from_error(cls, status: int | None, body: Any, retry_after: str = "") -> "Fault":
        """`status` is None for an error inside an answer that began well."""
        clues = " ".join(_strings(body, ("message", "msg", "code", "type", "param", "loc"))).lower()
        said = " ".join(_strings(body, ("message", "msg")))
        wait = float(retry_after) if re.fullmatch(r"\d+(\.\d+)?", retry_after) else None
        return cls(_kind(status, clues), "" if said.lstrip().startswith("<") else said, clues, wait)

    def refused_feature(self, sent: Iterable[str]) -> str | None:
        if self.kind != "rejected":
            return None
        return next((name for name in sent if any(word in self.clues for word in FEATURES[name])), None)

    @property
    def is_about_tools(self) -> bool:
        may_be = self.kind in ("rejected", "failing", "wrong address", "unknown model")
        return may_be and re.search(r"tool|function", self.clues) is not None

    @property
    def may_be_about_photos(self) -> bool:
        """Some servers only say that the content must be text, and llama.cpp complains with a 500."""
        is_named = re.search(r"image|vision|multimodal|multi-modal", self.clues) is not None
        return self.kind in ("rejected", "overflow") or is_named

    def context_limit(self) -> int | None:
        match = CONTEXT_LIMIT.search(self.clues)
        return int(match[1] or match[2]) if match else None

    def explain(self, url: str, name: str, key: str | None) -> str:
        advice = ADVICE[self.kind].format(url=url, name=name)
        # A complaint about a key often quotes part of it.
        if not self.said or self.kind == "key":
            return advice
        said = " ".join((self.said.replace(key, "[key]") if key else self.said).split())
        return f"{advice} The server said: {said[:300]}"


def _strings(value: Any, keys: tuple[str, ...]) -> Iterable[str]:
    """Other keys are skipped because some servers echo the whole request, with every field's name."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item, keys)
    elif isinstance(value, dict):
        for key in ("error", "detail", *keys):
            yield from _strings(value.get(key), keys)


def _kind(status: int | None, clues: str) -> Kind:
    if status == 402 or "insufficient_quota" in clues:
        return "quota"
    if status == 429:
        return "busy"
    if "output limit was reached" in clues:
        return "output limit"
    if re.search(r"only (supported|available) (in|on|via|through) (the )?/?(v1/)?responses", clues) or (
        "not a chat model" in clues or "unsupported_api_for_model" in clues
    ):
        return "responses only"
    if status == 413 or OVERFLOW.search(clues):
        return "overflow"
    if UNKNOWN_MODEL.search(clues):
        return "unknown model"
    # OpenAI forbids logprobs on some models, with a key that is good.
    if status == 401 or (status == 403 and "logprob" not in clues):
        return "key"
    if status in (404, 405):
        return "wrong address"
    return "failing" if status is None or status >= 500 or status == 408 else "rejected"
