"""The table of actions. The validator, the drop-downs in new workbooks and the legend all read it."""
# ruff: noqa: E501

from dataclasses import dataclass
from enum import Enum, StrEnum, auto

from autograms_sheet.problems import fold


class Family(StrEnum):
    """Actions that look alike in a picture. The value is the legend's label."""

    EXACT = "says your words"
    WRITTEN = "model writes a reply"
    ASK = "asks for a value"
    THOUGHT = "thinks privately"
    DECISION = "decides"
    CODE = "works something out"
    CALL = "calls a function"
    TOOL = "uses tools"
    PROMPT = "changes the prompt"
    HANDOFF = "hands over to a person"
    WAIT = "waits for a time"
    END = "ends"


class Takes(Enum):
    """What the instruction cell holds."""

    TEXT = auto()
    FORMULAS = auto()
    TIME = auto()
    CODE = auto()
    CALL = auto()
    CALLS = auto()


@dataclass(frozen=True, slots=True)
class Action:
    name: str
    family: Family
    summary: str
    takes: Takes = Takes.TEXT
    waits: bool = False
    aliases: tuple[str, ...] = ()
    needs_instruction: bool = True
    # Whether an instruction that begins "x =" saves the row's output, as in AutoGRAMS 0.1.
    assigns: bool = True


_TABLE = (
    Action("chat", Family.WRITTEN, "The model writes a reply from your instruction, then waits.", waits=True),
    Action("chat_exact", Family.EXACT, "Says your text as written, then waits.", waits=True),
    Action("ask", Family.ASK, "Asks your question, checks the answer's type and saves it.", waits=True, assigns=False),
    Action("review", Family.ASK, "Reads the answers back, takes corrections, and goes on at a yes.", waits=True, needs_instruction=False, assigns=False),
    Action("say", Family.EXACT, "Says your text as written and goes on.", assigns=False),
    Action("tell", Family.WRITTEN, "The model writes a reply from your instruction and goes on.", assigns=False),
    Action("answer", Family.EXACT, "Answers the user's message, or your question, from the documents, and goes on.", needs_instruction=False, assigns=False),
    Action("end", Family.END, "Says your text, if any, and ends.", needs_instruction=False, assigns=False),
    Action("chat_suffix", Family.WRITTEN, "The model replies, ending with your text, then waits.", waits=True),
    Action("thought", Family.THOUGHT, "The model writes a note that the user does not see."),
    Action("thought_exact", Family.THOUGHT, "Records your text as a note that the user does not see."),
    Action("thought_qa", Family.THOUGHT, "As thought, but the result holds the question too."),
    Action("extract", Family.THOUGHT, "Pulls a value out of the conversation.", needs_instruction=False),
    Action("transition", Family.DECISION, "Only chooses a branch.", aliases=("decide",), needs_instruction=False, assigns=False),
    Action("set", Family.CODE, "Works out Excel formulas, one per line: total = price * guests", Takes.FORMULAS),
    Action("python_function", Family.CODE, "Runs Python: total = price * guests", Takes.CODE, aliases=("python",)),
    Action("search", Family.CODE, "Finds the rows of a table closest in meaning: FAQ(user_reply)", Takes.CALL),
    Action("function", Family.CALL, "Calls a callable row, which sees your variables.", Takes.CALL, aliases=("call",)),
    Action("talking_function", Family.CALL, "As function, but what it says stays in the model's memory.", Takes.CALL),
    Action("local_function", Family.CALL, "Calls a callable row, which sees only its arguments.", Takes.CALL),
    Action("global_function", Family.CALL, "Calls a callable row, and keeps all that it sets.", Takes.CALL),
    Action("parallel", Family.CALL, "Runs calls at once, one per line, and saves the list of results.", Takes.CALLS),
    Action("tool", Family.TOOL, "Calls one tool: weather(city=city)", Takes.CALL),
    Action("agent", Family.TOOL, "The model picks tools and calls them until your goal is met."),
    Action("handoff", Family.HANDOFF, "Passes the conversation to a person until it is given back.", waits=True, needs_instruction=False, assigns=False),
    Action("wait", Family.WAIT, "Goes on after a length of time, such as 3 days, or at the moment that a formula gives.", Takes.TIME, waits=True, assigns=False),
    Action("set_prompt", Family.PROMPT, "Replaces the agent's system prompt.", needs_instruction=False),
    Action("append_prompt", Family.PROMPT, "Adds a line to the agent's system prompt."),
    Action("set_user_prompt", Family.PROMPT, "Replaces the simulated user's prompt.", needs_instruction=False),
    Action("append_user_prompt", Family.PROMPT, "Adds a line to the simulated user's prompt."),
)  # fmt: skip

ACTIONS = {action.name: action for action in _TABLE}
SPELLINGS = {spelling: action for action in _TABLE for spelling in (action.name, *action.aliases)}
_BY_FOLDED = {fold(spelling): action for spelling, action in SPELLINGS.items()}


def find_action(written: str) -> Action | None:
    return SPELLINGS.get(written) or _BY_FOLDED.get(fold(written))
