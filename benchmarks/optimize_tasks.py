"""The three sheets that benchmarks/optimize.py starts from, each with its cases as a tab."""

import json
import random
from pathlib import Path

Tabs = dict[str, list[list[str]]]

# The five Banking intents with the most utterances, worded as a bank's own staff might name its queues.
QUEUES = {
    "The user wants to close their account": "retention",
    "The user wants to top up by cash or cheque": "counter services",
    "The user says their card is about to expire": "renewals",
    "The user asks which countries are supported": "coverage",
    "The user wants a spare card": "extras",
}
MESSAGES_A_QUEUE = 16

# Model-written. For half of these verbs, the past participle differs from the simple past.
PARTICIPLES = """
eat:eaten write:written take:taken speak:spoken drive:driven give:given know:known fly:flown
break:broken choose:chosen swim:swum sing:sung begin:begun wear:worn throw:thrown fall:fallen
buy:bought teach:taught build:built keep:kept sell:sold find:found send:sent think:thought
walk:walked carry:carried stop:stopped open:opened study:studied cook:cooked plan:planned pay:paid
"""

VOTERS_QUESTIONS = ("", "Is the reply a yes?", "Does the reply mean that it is so?")
CIRCA_CASES = slice(240, 280)


def _lines(file: Path) -> list[dict]:
    return [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]


def router(data: Path) -> Tabs:
    said: dict[str, set[str]] = {intent: set() for intent in QUEUES}
    for case in _lines(data / "banking.dev.jsonl"):
        for index, (intent, examples) in enumerate(zip(case["options"], case["examples"], strict=True)):
            if intent in said:
                said[intent] |= {*examples, *([case["user"]] if index == case["answer"] else [])}
    flow = [["name", "action", "instruction", "transitions", "conditions"]]
    tests = [["test", "user", "expect node"]]
    for number, (intent, queue) in enumerate(QUEUES.items(), start=1):
        step = ["hello", "chat_exact", "How can I help you today?"] if number == 1 else ["", "", ""]
        flow.append([*step, f"desk {number}", queue])
        for message in random.Random(0).sample(sorted(said[intent]), MESSAGES_A_QUEUE):
            tests.append([f"case {len(tests)}", message, f"desk {number}"])
    flow += [[f"desk {n}", "end", f"I am passing you to desk {n}."] for n in range(1, len(QUEUES) + 1)]
    return {"Flow": flow, "Tests": tests}


def short_answer(_data: Path) -> Tabs:
    flow = [
        ["name", "action", "instruction", "transitions", "temperature"],
        ["answer(verb)", "thought", "Past form of {{ verb }}", "return", "0"],
    ]
    cases = [["verb", "expected"], *(pair.split(":") for pair in PARTICIPLES.split())]
    return {"Flow": flow, "Cases": cases}


def swarm(data: Path) -> Tabs:
    """Each liar judges as one truthful voter does, then says the opposite. A tie goes to the first input."""
    flow = [["name", "action", "instruction", "transitions", "conditions", "question", "inputs"]]
    voters = []
    for number, question in enumerate(VOTERS_QUESTIONS, start=1):
        for kind, returns in (
            ("liar", 'return "no"\nreturn "yes"'),
            ("truthful", 'return "yes"\nreturn "no"'),
        ):
            voters.append(f"{kind}_{number}")
            text = "{{ asked }} Reply: {{ reply }}"
            flow.append([f"{voters[-1]}(asked, reply)", "thought_exact", text, returns, "yes\nno", question])
    inputs = "\n".join(f"{voter}?" for voter in voters)
    flow.append(["answer(asked, reply)", "python", "vote(inputs)", "return", "", "", inputs])
    cases = [["asked", "reply", "expected"]]
    for case in _lines(data / "circa.dev.jsonl")[CIRCA_CASES]:
        cases.append([case["question"], case["user"], case["options"][case["answer"]].split()[-1]])
    return {"Flow": flow, "Cases": cases}
