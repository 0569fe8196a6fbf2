import math
from pathlib import Path
from typing import Any

import common
from autograms import Autogram, AutogramConfig, read_autogram
from autograms.models import CHATBOT_TYPES, CLASSIFIER_TYPES, Chatbot, Classifier

requests = []


class Writer(Chatbot):
    def __init__(self, config: AutogramConfig, *_: Any, **__: Any) -> None:
        super().__init__(config)
        self.banned_phrases = config.banned_phrases

    def truncate_input(self, inputs: Any, outputs: Any, prefix: Any = None) -> Any:
        return inputs, outputs, prefix

    def generate_reply(self, inputs: Any, outputs: Any, prefix: Any = None) -> tuple[list[str], bool]:
        requests.append(inputs)
        return [common.REPLY], True


class Chooser(Classifier):
    def __init__(self, *_: Any, **__: Any) -> None:
        super().__init__()

    def truncate_input(self, content: str) -> str:
        return content

    def predict_class(self, content: str, answer_choices: list[str], class_biases: Any = None) -> Any:
        """The row's first branch; of the interjections, the last choice, which is "none"."""
        requests.append(content)
        return answer_choices[-1 if "parking" in content else 0], True


CHATBOT_TYPES["instant"], CLASSIFIER_TYPES["instant"] = Writer, Chooser


def load(path: Path) -> Autogram:
    config = AutogramConfig(
        chatbot_type="instant",
        classifier_type="instant",
        log_model_turns=False,
        python_modules={"math": math},
    )
    return read_autogram(str(path), autogram_config=config)


def requests_a_turn(path: Path, action: str) -> float:
    path.write_text(common.routed_sheet(action), encoding="utf-8")
    agent = load(path)
    memory = agent.reply()[1]
    requests.clear()
    for _ in range(common.ROUTED_TURNS):
        memory = agent.reply(common.MESSAGE, memory_object=memory)[1]
    return len(requests) / common.ROUTED_TURNS


def measure(scratch: Path, merge_sort: Path | None) -> dict[str, dict[str, float]]:
    (scratch / "loop.csv").write_text(common.LOOP_SHEET, encoding="utf-8")
    loop = load(scratch / "loop.csv")
    found = {
        "step": common.typical_seconds(lambda: loop.apply_fn("loop()", []), common.STEPS) / common.STEPS,
        "requests": requests_a_turn(scratch / "routed.csv", "chat_exact"),
        "requests with replies": requests_a_turn(scratch / "routed.csv", "chat"),
    }
    if merge_sort:
        agent = load(merge_sort)
        found["sort"] = common.typical_seconds(
            lambda: agent.apply_fn("merge_sort()", [list(common.NUMBERS)]), sorted(common.NUMBERS)
        )
    return {"AutoGRAMS 0.1.2": found}


common.report(measure)
