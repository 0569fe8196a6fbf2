"""The sheets that benchmarks/optimize.py starts from, each with its cases as a tab."""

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

# Routers whose conditions say nothing. The messages are model-written. The first six of a branch are its
# tests. The rest, twelve to a router, are fresh: optimize never sees them.
TESTS_A_BRANCH = 6
_LABELS = ("team one", "team two", "team three", "team four")

_LETTINGS = {
    "repairs": """
        The boiler has stopped and we have no hot water
        there's a leak under the kitchen sink
        Our front door lock is jammed, can someone come out?
        Black mould is spreading across the bathroom ceiling
        half the sockets in the living room are dead
        The washing machine that came with the flat won't drain
        The toilet keeps running and won't flush properly
        radiators are stone cold in both bedrooms
        A window pane cracked in last night's storm
        Water is dripping through the ceiling from upstairs
        The oven trips the fuse whenever I turn it on
        hi, the extractor fan is making an awful grinding noise
    """,
    "accounts": """
        Can I pay my rent a week late this month?
        I think you took the direct debit twice
        When will I get my deposit back?
        need a statement of everything I've paid this year
        Why has the service charge gone up?
        I've changed banks, where do I send the new details?
        How much do I still owe for March?
        I got an arrears letter but I paid on the 1st
        can my flatmate and I split the monthly payment
        Could you send a receipt for last month's rent?
        What is this £35 late fee for?
        I'd like to move my payment date to after payday
    """,
}
_VETS = {
    "nurse": """
        My dog has been vomiting since last night
        the cat is limping and won't let me touch her paw
        Our rabbit hasn't eaten for two days
        He swallowed some chocolate, should I be worried?
        Her stitches look red and are oozing a bit
        my puppy keeps scratching his ears and shaking his head
        My spaniel has had diarrhoea all weekend
        found a lump on our cat's belly this morning
        She's breathing really fast and seems very weak
        His eye is swollen and weeping
    """,
    "reception": """
        I'd like to book Milo in for his annual booster
        Can I move Thursday's appointment to next week?
        do you have any slots on Saturday morning
        Please cancel our visit tomorrow
        What time are we booked in for on Monday?
        I need to arrange a nail trim for my dog
        We're running late, can we come at 4 instead?
        any availability for a check-up on Friday?
        I want to schedule our kitten's first vaccinations
        Something's come up and I can't make the 10th
    """,
    "dispensary": """
        I need a repeat prescription for Bella's thyroid tablets
        Is the flea treatment I ordered ready to collect?
        we're nearly out of his insulin
        Can I get another bottle of the pain relief?
        Could you post the worming pills to me?
        Do you have the 50mg capsules back in stock?
        Please refill Max's heart medication
        only three days of her steroids left, can I order more
        Has the ointment come in yet?
        I'd like a written prescription to buy his meds online
    """,
}
_OFFICE = {
    "it": """
        My laptop won't connect to the VPN
        I'm locked out of my email
        can you install Photoshop on my machine
        The shared drive says access denied
        Teams crashes every time I share my screen
        I need my password reset
        The wifi keeps dropping on my computer
        got a new phone and the authenticator app doesn't work
        Excel freezes when I open any file
    """,
    "payroll": """
        My salary was short this month
        Where can I find my payslips?
        I think I'm on the wrong tax code
        overtime from June hasn't been paid
        How do I increase my pension contribution?
        When does the bonus land in our accounts?
        Why was £200 deducted from my wages?
        my pay rise isn't showing yet
        I need my salary sent to a different bank account
    """,
    "facilities": """
        The air conditioning on the third floor is freezing
        my desk chair is broken
        There's no soap in the ground floor toilets
        A light is flickering above my desk
        The lift is stuck again
        Someone spilled coffee all over the meeting room carpet
        The kitchen tap is leaking
        bins haven't been emptied since Monday
        The blinds by the window won't close
    """,
    "leave": """
        How many holiday days do I have left?
        I'd like to take the first week of August off
        What is the policy on paternity leave?
        can I carry unused vacation into next year
        I'm ill and won't be in today
        I need time off for a funeral
        Can I book next Friday off?
        When should I tell you about my maternity dates?
        is it possible to take an unpaid sabbatical
    """,
}
ROUTERS = {
    name: {row: [line.strip() for line in said.strip().splitlines()] for row, said in branches.items()}
    for name, branches in {"lettings": _LETTINGS, "vets": _VETS, "office": _OFFICE}.items()
}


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


def labelled_router(name: str) -> Tabs:
    flow = [["name", "action", "instruction", "transitions", "conditions"]]
    tests = [["test", "user", "expect node"]]
    for label, (row, messages) in zip(_LABELS, ROUTERS[name].items(), strict=False):
        step = ["hello", "chat_exact", "How can I help?"] if len(flow) == 1 else ["", "", ""]
        flow.append([*step, row, label])
        tests += [[f"{row} {n}", message, row] for n, message in enumerate(messages[:TESTS_A_BRANCH], 1)]
    flow += [[row, "end", f"I am passing you to {row}."] for row in ROUTERS[name]]
    return {"Flow": flow, "Tests": tests}


def fresh_messages(name: str) -> list[tuple[str, str]]:
    """Each message, and the row that it should reach."""
    return [(message, row) for row, said in ROUTERS[name].items() for message in said[TESTS_A_BRANCH:]]
