"""How texts are put to the reader's network. Training uses this too, so a change here needs new weights."""

from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

if TYPE_CHECKING:
    from tokenizers import Encoding, Tokenizer

# Talk is about the conversation itself, and is never an answer.
Talk = Literal["repeat", "wait", "why", "back", "skip", "stop", "restart"]
Act = Literal["answer", "yes", "no", "unsure", "other", Talk]
TALK: tuple[Talk, ...] = get_args(Talk)
ACTS: tuple[Act, ...] = get_args(Act)
Role = Literal["asked", "ahead", "earlier"]

_START, _SEPARATOR = 1, 2
_ASKED_TOKENS, _PROBE_TOKENS = 32, 40
_OPENING_TOKENS, _CLOSING_TOKENS = 64, 32
_CHARACTERS_A_TOKEN = 16


class Encoded(NamedTuple):
    """`places` maps the position of each of the message's tokens to its characters in the message."""

    ids: list[int]
    places: dict[int, tuple[int, int]]


def field_probe(role: Role, name: str, kind: str, question: str, current: str = "") -> str:
    """Asks for the words that answer a question."""
    described = f"{name.replace('_', ' ')} ({kind})"
    if role == "asked":
        return f"Now {described}"
    question = " ".join(question.split()[-16:])
    if role == "ahead":
        return f"Later {described} {question}"
    return f"Change {described} from {' '.join(current.split()[:8])}. {question}"


def encode(tokenizer: "Tokenizer", asked: str, message: str, probe: str = "") -> Encoded:
    """The end of what the agent said, the two ends of the message, and a condition or a field's probe."""

    def tokens(text: str) -> "Encoding":
        # A lone surrogate becomes one character, so places still count the message's own.
        return tokenizer.encode(text.encode("utf-8", "replace").decode(), add_special_tokens=False)

    def placed(start: int, end: int) -> list[tuple[int, tuple[int, int]]]:
        found = tokens(message[start:end])
        return [(id_, (start + a, start + b)) for id_, (a, b) in zip(found.ids, found.offsets, strict=True)]

    room = _OPENING_TOKENS + _CLOSING_TOKENS
    said = placed(0, room * _CHARACTERS_A_TOKEN)
    if len(message) > room * _CHARACTERS_A_TOKEN:
        said += placed(len(message) - _CLOSING_TOKENS * _CHARACTERS_A_TOKEN, len(message))
    if len(said) > room:
        said = said[:_OPENING_TOKENS] + said[-_CLOSING_TOKENS:]
    ids = [_START, *tokens(asked[-_ASKED_TOKENS * _CHARACTERS_A_TOKEN :]).ids[-_ASKED_TOKENS:], _SEPARATOR]
    places = {len(ids) + index: place for index, (_, place) in enumerate(said)}
    ids += [*(id_ for id_, _ in said), _SEPARATOR]
    if probe:
        ids += [*tokens(probe[: _PROBE_TOKENS * _CHARACTERS_A_TOKEN]).ids[:_PROBE_TOKENS], _SEPARATOR]
    return Encoded(ids, places)
