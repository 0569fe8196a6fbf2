"""When a conversation's timer is due, and how late is too late."""

from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from typing import Any

from autograms_sheet.engine.events import Fired, Noted
from autograms_sheet.engine.state import State, Timer
from autograms_sheet.engine.turn import TurnContext
from autograms_sheet.graph.model import Node
from autograms_sheet.graph.vocabulary import ALWAYS_SET
from autograms_sheet.language.clock import Clock, real_time, telling_time
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.formula.serials import from_cell
from autograms_sheet.language.lengths import DAY, MOST_YEARS, Length, looks_like_length, read_length

MINUTE, HOUR = 60, 3600
# A nudge that leads back to its question would otherwise go out for ever.
MOST_SILENCES = 10
# How long a user has to finish an interjection, before the wait that it broke into cuts in.
_TO_FINISH = 5 * MINUTE
# Excel's numbers for the years 2000 to 2199. No other number is taken for a moment.
_SERIALS = range(36_526, 109_575)


def _as_moment(value: Any, node: Node, start: datetime) -> Length | datetime:
    assert node.code
    if isinstance(value, str):
        with suppress(ValueError):
            return datetime.fromisoformat(value.strip())
        if looks_like_length(value):
            return read_length(value)
    elif isinstance(value, date):
        return value if isinstance(value, datetime) else datetime.combine(value, time())
    elif isinstance(value, time) and node.code.source.lstrip("=$ ").isidentifier():
        moment = datetime.combine(start.date(), value)
        return moment if moment > start else moment + timedelta(days=1)
    elif isinstance(value, timedelta) and not node.code.formula:
        return Length(0, value.days, value.seconds)
    elif isinstance(value, int | float) and int(value) in _SERIALS:
        return from_cell(float(value), start)  # type: ignore[no-any-return]
    given = "nothing" if value in (None, "") else f'"{str(value)[:60]}"'
    raise CellFault(
        f"This gives {given}, which is no moment to wait for. It needs a day and a time, as in "
        'visit + TIME(9, 0, 0), or a length in words, as in n & " days".'
    )


async def timed(turn: TurnContext, node: Node, begun: Timer | None = None) -> Timer:
    """The row's timer. One already `begun` is worked out as of its start, so only a change moves it."""
    clock = turn.clock()
    since, until = begun.since if begun else clock.instant(), node.length
    if until is None:
        assert node.code
        if begun and node.code.uses & {"random", *ALWAYS_SET}:
            return begun
        with telling_time(lambda: clock._replace(stands_at=since)):
            value = await turn.evaluate(node, node.code, "instruction")
        moment = _as_moment(value, node, clock.local(since))
        if isinstance(moment, datetime):
            return _for_moment(node, moment, since, clock, begun)
        until = moment
    return _for_length(node, until, since, clock)


def _for_length(node: Node, length: Length, since: float, clock: Clock) -> Timer:
    ends = length.after(since, clock)
    kind: Any = "wait" if node.is_wait else "reply"
    return Timer(ends - clock.ahead, node.id, kind, since, ends, max(HOUR, (ends - since) / 2))


def _for_moment(node: Node, moment: datetime, since: float, clock: Clock, begun: Timer | None) -> Timer:
    """A reminder says "tomorrow" or "today", so it holds no later than its own day."""
    if moment.year > clock.local(since).year + MOST_YEARS:
        raise CellFault(f"This gives {moment:%Y-%m-%d}. A wait can last {MOST_YEARS} years at most.")
    # Windows knows no local time before 1970.
    ends = clock.instant_of(moment, since) if moment.year > 1970 else 2.0 * DAY
    midnight = clock.instant_of(datetime.combine(clock.local(ends).date() + timedelta(days=1), time()))
    known_at = clock.instant() if begun and begun.ends != ends else since
    grace = midnight - ends if ends <= known_at else min(midnight - ends, 3 * HOUR)
    return Timer(ends - clock.ahead, node.id, "wait", since, ends, max(grace, 10 * MINUTE))


def written(clock: Clock, instant: float) -> str:
    return f"{clock.aware(instant):%a %Y-%m-%d %H:%M:%S %Z}"


def is_missed(turn: TurnContext, node: Node, timer: Timer) -> bool:
    clock = turn.clock()
    if clock.instant() <= timer.ends + timer.grace:
        if turn.is_fired:
            turn.emit(Fired(node, timer.ends + timer.grace - clock.ahead))
        return False
    turn.emit(Noted(node, f"missed: it was due at {written(clock, timer.ends)}, which is too long ago"))
    return True


def _timeout(turn: TurnContext, node: Node) -> Timer | None:
    """Any message starts it afresh. At a handoff it is the person who must reply."""
    state, clock = turn.state, turn.clock()
    if not node.length or node.is_wait or (state.doubt and state.doubt.kind == "unasked"):
        return None
    if turn.keeps_timeout:
        return state.timer
    if state.silences.get(node.id, 0) >= MOST_SILENCES:
        turn.emit(Noted(node, f"no timeout this time: there has been no reply {MOST_SILENCES} times running"))
        return None
    return _for_length(node, node.length, clock.instant(), clock)


def _stands(turn: TurnContext, node: Node, timer: Timer) -> bool:
    if turn.keeps_timeout and not turn.state.with_person:
        return True
    return node.is_wait and (timer.kind, timer.row) == ("wait", node.id)


def set_timer(turn: TurnContext) -> None:
    """Once the turn has come to rest."""
    state = turn.state
    node = turn.graph.nodes.get(state.waiting_at or "")
    if state.done or node is None:
        state.timer = None
    elif not (state.timer and _stands(turn, node, state.timer)):
        timers = [_timeout(turn, node)]
        for wait in (each.timer for each in state.interruptions if each.timer and not state.with_person):
            due = max(wait.ends - state.clock_ahead, real_time() + _TO_FINISH)
            timers.append(replace(wait, due=due, kind="cut in"))
        state.timer = min(filter(None, timers), key=lambda timer: timer.due, default=None)


def move_clock(state: State, instant: float) -> None:
    """Only forward. The timer comes as much nearer, by the real clock."""
    seconds = max(0.0, instant - real_time() - state.clock_ahead)
    state.clock_ahead += seconds
    for timer in filter(None, (state.timer, *(each.timer for each in state.interruptions))):
        timer.due -= seconds
