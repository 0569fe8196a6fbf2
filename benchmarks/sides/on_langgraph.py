import operator
from pathlib import Path
from typing import Annotated, Any, TypedDict

import common
from langgraph.channels.delta import DeltaChannel
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph


class Count(TypedDict):
    n: int


def extend(messages: list[Any], writes: Any) -> list[Any]:
    return [*messages, *(message for write in writes for message in write)]


class WholeList(TypedDict, total=False):
    turns: int
    messages: Annotated[list[Any], operator.add]


class Deltas(TypedDict, total=False):
    turns: int
    messages: Annotated[list[Any], DeltaChannel(extend)]


def step_seconds() -> float:
    builder = StateGraph(Count)
    builder.add_node("add", lambda state: {"n": state["n"] + 1})
    builder.add_edge(START, "add")
    builder.add_conditional_edges("add", lambda state: "add" if state["n"] < common.STEPS else END)
    graph, config = builder.compile(), {"recursion_limit": 2 * common.STEPS}
    return common.typical_seconds(lambda: graph.invoke({"n": 0}, config)["n"], common.STEPS) / common.STEPS


def stored(schema: type, path: Path) -> dict[str, float]:
    def answer(state):  # An annotation here would be taken for the node's own schema.
        turns = state.get("turns", 0) + 1
        return {"turns": turns, "messages": [f"{common.REPLY} {turns}"]}

    builder = StateGraph(schema)
    builder.add_node("answer", answer)
    builder.add_edge(START, "answer")
    connection = common.connect(path)
    graph, config = builder.compile(SqliteSaver(connection)), {"configurable": {"thread_id": "one"}}
    # Plain text, since LangGraph would turn role and content into objects that cost it more.
    message = {"messages": [common.MESSAGE]}
    # "exit" saves once a turn, as the other sides do, and is LangGraph's cheapest setting.
    turn = common.late_turn_seconds(lambda: graph.invoke(message, config, durability="exit")["messages"][-1])
    connection.close()
    return {"turn": turn, "bytes": common.stored_bytes(path)}


common.report(
    lambda scratch, _: {
        "LangGraph": {"step": step_seconds(), **stored(WholeList, scratch / "whole.db")},
        "LangGraph, delta channels": stored(Deltas, scratch / "deltas.db"),
    }
)
