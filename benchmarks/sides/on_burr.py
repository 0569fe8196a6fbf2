from pathlib import Path

import common
from burr.core import ApplicationBuilder, State, action, default, expr
from burr.core.persistence import SQLitePersister


@action(reads=["n"], writes=["n"])
def add(state: State) -> State:
    return state.update(n=state["n"] + 1)


@action(reads=[], writes=[])
def finish(state: State) -> State:
    return state


@action(reads=["turns"], writes=["turns", "messages"])
def answer(state: State, message: str) -> State:
    turns = state["turns"] + 1
    said = [{"role": "user", "content": message}, {"role": "assistant", "content": f"{common.REPLY} {turns}"}]
    return state.update(turns=turns).extend(messages=said)


def loop() -> int:
    builder = ApplicationBuilder().with_actions(add, finish).with_state(n=0).with_entrypoint("add")
    builder = builder.with_transitions(
        ("add", "add", expr(f"n < {common.STEPS}")), ("add", "finish", default)
    )
    return builder.build().run(halt_after=["finish"])[2]["n"]


def stored(path: Path) -> dict[str, float]:
    connection = common.connect(path)
    persister = SQLitePersister(str(path), connection=connection)
    persister.initialize()
    builder = ApplicationBuilder().with_actions(answer).with_transitions(("answer", "answer"))
    app = (
        builder.with_state(turns=0, messages=[])
        .with_entrypoint("answer")
        .with_state_persister(persister)
        .build()
    )
    turn = common.late_turn_seconds(
        lambda: app.step(inputs={"message": common.MESSAGE})[2]["messages"][-1]["content"]
    )
    connection.close()
    return {"turn": turn, "bytes": common.stored_bytes(path)}


common.report(
    lambda scratch, _: {
        "Burr": {
            "step": common.typical_seconds(loop, common.STEPS) / common.STEPS,
            **stored(scratch / "burr.db"),
        }
    }
)
