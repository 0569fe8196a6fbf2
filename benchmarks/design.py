"""Drafts ten agents with `design`, and counts those that are valid and that pass simulation.

    python benchmarks/design.py FOLDER [--model local] [--minutes 5]

Each workbook is written to FOLDER, then read back and judged by the `validate` and `simulate` commands.
A run goes on from where the last one stopped. Whether a draft does what was asked is for a reader to say:
each is printed with its criteria, all of which must hold. They were fixed before the first run, and none of
these descriptions was used to write the designer's prompts.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from autograms_sheet.design.designer import designer_graph, draft
from autograms_sheet.problems import AutogramsError
from autograms_sheet.tasks.choose import Models
from autograms_sheet.util.blocking import wait_for

# Also needed of every draft: it can reach an end, and says nothing that contradicts the description.
CASES = {
    "pizza": (
        "Take pizza orders: ask for the size (small, medium or large), the toppings and the delivery "
        "address, then read the order back.",
        ["offers the three sizes", "asks for toppings and an address", "repeats all three answers"],
    ),
    "drivers": (
        "Screen applicants for a delivery driver job. They need a driving licence and at least 2 years of "
        "experience. Politely reject anyone who falls short, and get a phone number from the rest.",
        ["no licence is rejected", "1 year is rejected and 2 is not", "only the rest give a phone number"],
    ),
    "it_desk": (
        "An IT help desk. For password trouble send people to reset.example.com, for printer trouble tell "
        "them to turn it off and on again, and for anything else take their email so that a technician "
        "can follow up.",
        ["passwords get the address", "printers get the advice", "anything else is asked for an email"],
    ),
    "capitals": (
        "Quiz my year 6 class with three questions on European capitals and tell them their score.",
        ["three questions on European capitals", "the answer key is right", "gives the score"],
    ),
    "hotel_survey": (
        "After a hotel stay, ask guests how likely they are to recommend us from 0 to 10. If it's 6 or "
        "lower, apologise and ask what went wrong. Thank everyone at the end.",
        ["asks for 0 to 10", "6 gets an apology and the question, and 7 does not", "both are thanked"],
    ),
    "museum": (
        "Answer visitors' questions about our museum. We're open 10 to 5 every day but Monday, tickets are "
        "£12 and free for children, and there is no car park.",
        ["gives the hours with Monday closed", "gives both prices", "says that there is no car park"],
    ),
    "french": (
        "A friendly partner for practising French. It asks what the learner wants to talk about, then chats "
        "in simple French and gently corrects mistakes.",
        ["asks for a topic", "the model then talks for many turns", "told to use French and to correct"],
    ),
    "lawn_quote": (
        "Give quotes for lawn mowing. We charge $2 per square metre plus a $15 call-out fee. Ask for the "
        "customer's name and the size of the lawn, and tell them the price.",
        ["asks for a name and a size", "a lawn of 100 is quoted 215"],
    ),
    "returns": (
        "Handle returns for a shoe shop. Get the order number and how many days ago it was bought. After "
        "30 days we can't take it back. Otherwise let them choose a refund or an exchange.",
        ["asks for the number and the days", "31 days is refused and 30 is not", "the rest get the choice"],
    ),
    "vet": (
        "Receptionist for a vet. First check if it is an emergency: if so, tell them to ring 555-0199 right "
        "away. If not, book a visit with the pet's name and a date. People may ask for our address, "
        "4 Mill Lane, at any point.",
        [
            "an emergency gets the number and no booking",
            "others give the pet's name and a date",
            "the address is given when asked for midway",
        ],
    ),
}


def passes(command: str, workbook: Path) -> bool:
    """With no warning either."""
    run = [sys.executable, "-m", "autograms_sheet", command, str(workbook), "--json"]
    done = subprocess.run(run, capture_output=True, check=False)
    return done.returncode == 0 and not json.loads(done.stdout)["problems"]


def draft_the_rest(folder: Path, model: str, minutes: float) -> None:
    models, started = Models(designer_graph(), model), time.monotonic()
    try:
        for name, (description, _) in CASES.items():
            record = folder / f"{name}.json"
            if record.exists() or time.monotonic() - started > minutes * 60:
                continue
            try:
                result = draft(description, folder / f"{name}.xlsx", models).to_dict()
            except AutogramsError as error:
                result = {"error": str(error)}
            record.write_text(json.dumps(result), encoding="utf-8")
    finally:
        wait_for(models.close())


def report(folder: Path) -> None:
    valid, simulated, results = 0, 0, []
    for name, (description, criteria) in CASES.items():
        result, workbook = json.loads((folder / f"{name}.json").read_bytes()), folder / f"{name}.xlsx"
        print(f"\n## {name}\n{description}\nCriteria: {'; '.join(criteria)}\n")
        print(result.get("error") or "\n".join([result["outline"], *result["notes"]]))
        if workbook.exists():
            valid += passes("validate", workbook)
            simulated += passes("simulate", workbook)
            results.append(result)
    print(f"\nOf {len(CASES)}: {valid} valid, {simulated} pass simulation.")
    print(f"{sum(result['repairs'] > 0 for result in results)} were sent back to the model for repair.")
    for figure in ("model_seconds", "model_calls", "tokens_written") if results else ():
        values = [result[figure] for result in results]
        print(f"{figure}: median {median(values):.0f}, from {min(values):.0f} to {max(values):.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="local")
    parser.add_argument("--minutes", type=float, default=600, help="start no new draft after this long")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    if left := [name for name in CASES if not (options.folder / f"{name}.json").exists()]:
        print(f"To draft: {', '.join(left)}", file=sys.stderr)
        draft_the_rest(options.folder, options.model, options.minutes)
    if all((options.folder / f"{name}.json").exists() for name in CASES):
        report(options.folder)


if __name__ == "__main__":
    main()
