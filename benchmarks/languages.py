"""Choosing a branch with no language model, in five languages. Run: python benchmarks/languages.py

The cases are model-written and model-translated. The thresholds were set on the rows marked "tune".
"""

import argparse
import asyncio
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from autograms_sheet.llm.protocol import Message
from autograms_sheet.phrases import Phrases, speaking
from autograms_sheet.tasks.classify.classifier import Classifier
from autograms_sheet.tasks.classify.setup import Setup
from autograms_sheet.tasks.protocol import SURE, Option, Question, Understanding

LANGUAGES = ("en", "es", "fr", "de", "pt")
OUTCOMES = ("right", "asks, with the right one on offer", "asks, without it", "missed", "wrong branch")


def cases(part: str, language: int, *, translated: bool) -> Iterator[tuple[Question, int | None]]:
    text = (Path(__file__).parent / "cases" / "languages.txt").read_text(encoding="utf-8")
    for block in text.split("# ")[1:]:
        (name, *asked), *lines = (line.split(" | ") for line in block.splitlines())
        options: list[Option] = []
        messages, meant = [], None
        for first, *others in lines if name == part else ():
            if first == "= none":
                meant = None
            elif first[0] in "=!":
                own = others[language - 1] if language and translated else ""
                meant = len(options)
                options.append(Option(f"row{meant}", first[2:], (), first[0] == "!", translation=own))
            else:
                messages.append(([first, *others][language], meant))
        for message, meant in messages:
            exchange = [Message("assistant", asked[language]), Message("user", message)]
            yield Question(exchange, options, may_ask_back=True), meant


def outcome(question: Question, found: Understanding, meant: int | None) -> str:
    """As the engine takes it, at a row that calls no tool. It always offers "Something else"."""
    offered = found.likely[:3]
    is_left_alone = found.choice is None and all(question.options[n].is_interjection for n in offered)
    if offered and found.confidence is not None and found.confidence < SURE and not is_left_alone:
        return OUTCOMES[1 if meant is None or meant in offered else 2]
    return OUTCOMES[0 if found.choice == meant else 3 if found.choice is None else 4]


async def measure(part: str, show: bool) -> None:
    # With no language model to call, any use of one fails the run.
    english, abroad = (
        Classifier(None, Setup(True, is_english=lambda own=own: own, is_at_hand=lambda: False))
        for own in (True, False)
    )
    print("language | conditions | " + " | ".join(OUTCOMES))
    for number, language in enumerate(LANGUAGES):
        for translated in (True, False) if number else (False,):
            counts: Counter[str] = Counter()
            for question, meant in cases(part, number, translated=translated):
                with speaking(lambda language=language: Phrases(language)):
                    found = await (abroad if number else english).understand(question)
                counts[result := outcome(question, found, meant)] += 1
                if show and result in OUTCOMES[2:]:
                    print(f"    {result}: {question.exchange[-1].content}")
            figures = " | ".join(str(counts[each]) for each in OUTCOMES)
            print(
                f"{language} | {'translated' if translated else 'English'} | {figures} (of {counts.total()})"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=("test", "tune"), default="test")
    parser.add_argument("--show", action="store_true", help="list the messages that went badly")
    arguments = parser.parse_args()
    asyncio.run(measure(arguments.part, arguments.show))
