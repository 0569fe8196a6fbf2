"""Reads a server's answer, whole or streamed, into the text that is meant for us."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from autograms_sheet.llm.openai.faults import Fault
from autograms_sheet.llm.protocol import OnText, Request, Usage

THINK, END_THINK = "<think>", "</think>"
AROUND_A_CHOICE = " \t\r\n.,:;!()[]*`\"'"


class Reply:
    """The pieces given to `on_text` add up to exactly `text`: no reasoning and no outer blank space.

    Without `has_room_to_reason`, text that follows reasoning may be cut short, and so waits for `show_rest`.
    """

    def __init__(self, on_text: OnText | None, *, has_room_to_reason: bool = True) -> None:
        self.text = ""
        self.shown = 0
        self.has_reasoned = False
        self.refusal = ""
        self.calls: list[dict[str, Any]] = []
        self.finish_reason: str | None = None
        self.usage = Usage(requests=1)
        self._on_text = on_text
        self._has_room_to_reason = has_room_to_reason
        self._held = ""
        self._is_whole = False
        self._tokens: list[Mapping[str, Any]] = []

    def read(self, part: str, answer: Any) -> None:
        """Takes each thing that `Client.chat` gives."""
        self._is_whole |= part != "delta"
        try:
            if answer.get("error"):
                raise Fault.from_error(None, answer)
            if usage := answer.get("usage"):
                self._count(usage)
            choices = answer["choices"] if part == "message" else answer.get("choices")
            if not choices:
                return
            message = choices[0].get(part) or {}
            self.finish_reason = choices[0].get("finish_reason") or self.finish_reason
            self.has_reasoned |= bool(message.get("reasoning_content") or message.get("reasoning"))
            self.refusal += message.get("refusal") or ""
            if part == "message":
                calls = message.get("tool_calls") or ()
                self.calls = [call for call in calls if isinstance(call["function"]["name"], str)]
            self._tokens += (choices[0].get("logprobs") or {}).get("content") or []
            content = message.get("content") or ""
            if isinstance(content, list):
                content = "".join(piece["text"] for piece in content if piece.get("type") == "text")
            if part == "message" and THINK not in content:
                # Some chat templates open the reasoning themselves, so that only its end is in the reply.
                content = content.split(f"{END_THINK}\n", 1)[-1]
            self._held += content
        except (ValueError, LookupError, TypeError, AttributeError):
            raise Fault("unreadable") from None
        self._release()

    def _count(self, usage: Mapping[str, Any]) -> None:
        read, written = usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0
        # Gemini counts its reasoning only in the total.
        unlisted = max((usage.get("total_tokens") or 0) - read - written, 0) if read else 0
        details = usage.get("completion_tokens_details") or {}
        self.has_reasoned |= bool(unlisted or details.get("reasoning_tokens"))
        self.usage = Usage(1, read, written + unlisted)

    def _release(self) -> None:
        while not self.text:
            self._held = self._held.lstrip()
            if THINK.startswith(self._held):
                return
            if not self._held.startswith(THINK):
                break
            if END_THINK not in self._held:
                return
            reasoning, self._held = self._held.removeprefix(THINK).split(END_THINK, 1)
            self.has_reasoned |= bool(reasoning.strip())
        self._show(self._held.rstrip())

    def end(self) -> None:
        if not self._is_whole and self.finish_reason is None:
            raise Fault("broken")
        if not self.text and not self._held.startswith(THINK):
            self._show(self._held)

    def _show(self, piece: str) -> None:
        self._held = self._held[len(piece) :]
        self.text += piece
        if self._has_room_to_reason or not self.has_reasoned:
            self.show_rest()

    def show_rest(self) -> None:
        if self._on_text and (piece := self.text[self.shown :]):
            self.shown = len(self.text)
            self._on_text(piece)

    def was_crowded_out(self, request: Request) -> bool:
        """Whether it was reasoning, and not the answer itself, that reached the limit."""
        # A token is a byte or more, so this tells on a server that hides its reasoning altogether.
        size = len(f"{self.text}{self._held}{self.calls or ''}".encode("utf-8", "replace"))
        is_too_short = size < request.max_tokens
        if self.finish_reason != "length":
            return False
        if self._has_room_to_reason:
            return is_too_short and (self.has_reasoned or bool(request.choices))
        return is_too_short or self.has_reasoned

    def confidence(self, choices: Sequence[str]) -> float | None:
        """How likely the answer was, out of the choices on offer."""
        answer = _bare(self.text)
        offered = {_bare(choice) for choice in choices}
        if answer not in offered:
            return None
        try:
            return _share(answer, offered, self._tokens)
        except (LookupError, TypeError, ZeroDivisionError, OverflowError):
            return None


def _bare(text: str) -> str:
    return text.strip(AROUND_A_CHOICE).casefold()


def _share(answer: str, offered: set[str], tokens: Sequence[Mapping[str, Any]]) -> float | None:
    if not tokens or _bare("".join(token["token"] for token in tokens)) != answer:
        return None
    share, so_far = 1.0, ""
    for token in tokens:
        spelled = _bare(so_far + token["token"])
        if spelled:
            rivals = {rival["token"]: rival["logprob"] for rival in token.get("top_logprobs") or ()}
            if rivals:
                rivals[token["token"]] = token["logprob"]
                share *= _share_of_token(answer, offered, so_far, token["token"], rivals)
            else:
                share *= math.exp(token["logprob"])
            if sum(choice.startswith(spelled) for choice in offered) == 1:
                break
        so_far += token["token"]
    return min(share, 1.0)


def _share_of_token(
    answer: str, offered: set[str], so_far: str, chosen: str, rivals: Mapping[str, float]
) -> float:
    agreeing = possible = 0.0
    for text, logprob in rivals.items():
        spelled = _bare(so_far + text)
        if text == chosen:
            leads_to = {answer}
        elif spelled == _bare(so_far):
            leads_to = offered & {spelled}
        else:
            leads_to = {choice for choice in offered if choice.startswith(spelled)}
        possible += math.exp(logprob) if leads_to else 0
        agreeing += math.exp(logprob) if answer in leads_to else 0
    return agreeing / possible
