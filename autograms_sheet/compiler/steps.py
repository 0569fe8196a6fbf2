"""What a Python agent calls. The compiler reads these signatures and makes rows; a step's body never runs."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, NoReturn, TypeVar, overload

from autograms_sheet.problems import AutogramsError

F = TypeVar("F", bound=Callable[..., Any])
ConversationScope = Literal["global", "normal", "local"]

SCOPE_ATTRIBUTE = "_conversation_scope"
NODE_ATTRIBUTE = "_takes_an_address"


@overload
def autograms_function(conv_scope: ConversationScope = "global") -> Callable[[F], F]: ...
@overload
def autograms_function(conv_scope: F) -> F: ...
def autograms_function(conv_scope: Any = "global") -> Any:
    """Marks a function to be compiled. `conv_scope` says how much of the conversation it shares."""
    if callable(conv_scope):
        return autograms_function()(conv_scope)
    if conv_scope not in ("global", "normal", "local"):
        raise AutogramsError(f'conv_scope must be "global", "normal" or "local", not {conv_scope!r}.')

    def mark(function: F) -> F:
        setattr(function, SCOPE_ATTRIBUTE, conv_scope)
        return function

    return mark


def autograms_node(function: F) -> F:
    """Lets a call of the function take an ADDRESS."""
    setattr(function, NODE_ATTRIBUTE, True)
    return function


def extract_code(input_string: str, code_type: str = "python", merge_blocks: bool = True) -> str | list[str]:
    """The fenced blocks in that language. It is an ordinary function, and no step."""
    blocks = re.findall(rf"(?s)```{re.escape(code_type)}[ \t\r]*\n(.*?)```", input_string)
    return "\n".join(blocks) if merge_blocks else blocks


def _outside_an_agent(name: str) -> AutogramsError:
    return AutogramsError(
        f"{name}() works only in an @autograms_function() that an agent is running. Run it with "
        "Autogram(root_function=...), or with the chat command."
    )


def reply(text: object, *, ADDRESS: str | None = None) -> str:
    """Says the text as it is, and gives the user's next message."""
    raise _outside_an_agent("reply")


def reply_instruction(
    instruction: str,
    *,
    ADDRESS: str | None = None,
    model: str | None = None,
    temperature: float | None = None,
) -> str:
    """The model writes a reply by the instruction. Gives the user's next message."""
    raise _outside_an_agent("reply_instruction")


def reply_suffix(
    instruction: str,
    *,
    ADDRESS: str | None = None,
    model: str | None = None,
    temperature: float | None = None,
) -> str:
    """The model writes a reply that ends with this text. Gives the user's next message."""
    raise _outside_an_agent("reply_suffix")


def thought(
    instruction: str,
    *,
    ADDRESS: str | None = None,
    model: str | None = None,
    temperature: float | None = None,
) -> str:
    """Gives text that the model writes and the user does not see."""
    raise _outside_an_agent("thought")


@autograms_function(conv_scope="normal")
def silent_thought(instruction: str) -> str:
    """As thought, but the model is not shown it again."""
    return thought(instruction)


def generate_list(
    instruction: str,
    *,
    ADDRESS: str | None = None,
    model: str | None = None,
    temperature: float | None = None,
) -> list[str]:
    raise _outside_an_agent("generate_list")


def generate_fixed_list(
    instruction: str,
    num_items: int,
    *,
    ADDRESS: str | None = None,
    model: str | None = None,
    temperature: float | None = None,
) -> list[str]:
    raise _outside_an_agent("generate_fixed_list")


def generate_fixed_dict(
    instruction: str,
    keys: Iterable[str],
    *,
    ADDRESS: str | None = None,
    model: str | None = None,
    temperature: float | None = None,
) -> dict[str, str]:
    raise _outside_an_agent("generate_fixed_dict")


def generate_list_of_dicts(
    instruction: str,
    keys: Iterable[str],
    *,
    ADDRESS: str | None = None,
    model: str | None = None,
    temperature: float | None = None,
) -> list[dict[str, str]]:
    raise _outside_an_agent("generate_list_of_dicts")


def generate_object(
    instruction: str,
    obj_structure: Any,
    *,
    ADDRESS: str | None = None,
    model: str | None = None,
    temperature: float | None = None,
) -> Any:
    """Gives an instance of a pydantic model or, for a JSON schema, JSON text."""
    raise _outside_an_agent("generate_object")


def yes_or_no(
    question: str, max_turns: int = 1, *, ADDRESS: str | None = None, model: str | None = None
) -> bool:
    """Asks the model about the last `max_turns` exchanges."""
    raise _outside_an_agent("yes_or_no")


def multiple_choice(
    question: str,
    choices: Sequence[str],
    max_turns: int = 1,
    *,
    ADDRESS: str | None = None,
    model: str | None = None,
) -> int:
    """Gives the index of the choice that the model picks."""
    raise _outside_an_agent("multiple_choice")


def set_system_prompt(text: str, *, ADDRESS: str | None = None) -> None:
    """Holds in this function and those it calls."""
    raise _outside_an_agent("set_system_prompt")


def append_system_prompt(text: str, *, ADDRESS: str | None = None) -> None:
    raise _outside_an_agent("append_system_prompt")


def extract_last_user_reply() -> str:
    raise _outside_an_agent("extract_last_user_reply")


def location(ADDRESS: str) -> None:
    """A place to jump to, which does nothing."""
    raise _outside_an_agent("location")


def GOTO(destination: str) -> NoReturn:
    """Jumps to an ADDRESS in this function."""
    raise _outside_an_agent("GOTO")


def TRANSITION(
    transition_question: str,
    transitions: Mapping[str, str],
    max_turns: int = 1,
    *,
    ADDRESS: str | None = None,
    model: str | None = None,
) -> NoReturn:
    """The model picks one of the keys, and the agent jumps to the ADDRESS beside it."""
    raise _outside_an_agent("TRANSITION")


def RETURNTO(destination: str) -> NoReturn:
    """Leaves this function, for an ADDRESS in the nearest caller that has it."""
    raise _outside_an_agent("RETURNTO")


def EXIT(data: Mapping[str, str] | None = None) -> NoReturn:
    """Ends the conversation. `{"reply": text}` gives it last words."""
    raise _outside_an_agent("EXIT")


STEPS: dict[str, Callable[..., Any]] = {
    step.__name__: step
    for step in (
        reply, reply_instruction, reply_suffix, thought, yes_or_no, multiple_choice, set_system_prompt,
        append_system_prompt, extract_last_user_reply, location, GOTO, TRANSITION, RETURNTO, EXIT,
        generate_list, generate_fixed_list, generate_fixed_dict, generate_list_of_dicts, generate_object,
    )
}  # fmt: skip
