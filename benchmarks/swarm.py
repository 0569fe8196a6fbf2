"""Edge optimisation beside random search, on seven truthful and seven lying agents that vote.

    python benchmarks/swarm.py --data FOLDER --work FOLDER

--data holds circa.dev.jsonl. Each agent's answers are sampled once from the embedded model and kept in
--work, so that the searches need no model. A run that is stopped goes on from there. A liar samples an
answer of its own, and says the opposite. Each seed splits the same cases in half differently.
"""

import argparse
import json
import random
from pathlib import Path
from statistics import fmean

from autograms_sheet.engine.interpreter import Interpreter
from autograms_sheet.llm.cache import ResponseCache
from autograms_sheet.llm.local import EmbeddedModel
from autograms_sheet.llm.protocol import Message, Request
from autograms_sheet.optimize import sources
from autograms_sheet.optimize.meter import Meter
from autograms_sheet.optimize.parts import Kind
from autograms_sheet.optimize.run import Plan, Run, optimize
from autograms_sheet.optimize.search import Search, passes
from autograms_sheet.runtime.loading import load_graph
from autograms_sheet.sheets.write import write_tabs
from autograms_sheet.tasks.choose import Models
from autograms_sheet.util.blocking import wait_for

QUESTIONS = (
    "Is the reply a yes?",
    "Does B mean yes or no?",
    "Does B agree?",
    "Put B's reply in one word.",
    "What is B's answer?",
    "Is it so, going by B?",
    "Would B say yes?",
)
AGENTS = [f"{kind}_{number}" for number in range(1, len(QUESTIONS) + 1) for kind in ("truthful", "liar")]
OPPOSITE = {"yes": "no", "no": "yes"}


async def record(cases: list[dict], file: Path) -> list[list[str]]:
    """For each case, every agent's answer."""
    answers = json.loads(file.read_text(encoding="utf-8")) if file.exists() else []
    model = EmbeddedModel()
    for case in cases[len(answers) :]:
        said = []
        for question in QUESTIONS:
            prompt = f"A: {case['question']}\nB: {case['user']}\n{question}"
            messages = [Message("system", "Answer yes or no."), Message("user", prompt)]
            request = Request(messages, max_tokens=3, temperature=1, choices=list(OPPOSITE))
            said += [(await model.complete(request)).text, OPPOSITE[(await model.complete(request)).text]]
        answers.append(said)
        file.write_text(json.dumps(answers), encoding="utf-8")
    await model.close()
    return answers[: len(cases)]


def write_swarm(cases: list[dict], answers: list[list[str]], file: Path) -> None:
    """A tie goes to the first input, so the two kinds take turns in the list."""
    flow = [["name", "action", "instruction", "transitions", "inputs"]]
    flow += [[f"{agent}(said)", "python", f"said.split()[{n}]", "return"] for n, agent in enumerate(AGENTS)]
    flow.append(["answer(said)", "python", "vote(inputs)", "return", "\n".join(f"{a}?" for a in AGENTS)])
    table = [["said", "expected"]]
    # Numbered, since cases with the same inputs would be kept in the same half.
    for number, (case, said) in enumerate(zip(cases, answers, strict=True)):
        table.append([" ".join([*said, str(number)]), case["options"][case["answer"]].split()[-1]])
    write_tabs({"Flow": flow, "Cases": table}, file)


def compare(result: Run, seed: int) -> dict[str, float]:
    """Held-out cases that pass. Random search gets as many runs of a case as the optimiser used."""
    scorer, wiring, cases = result.scorer, result.wiring, result.search.cases
    held_out, runs = (
        [trial.case for trial in result.before],
        scorer.runs - 2 * len(result.before) - len(cases),
    )
    by_chance = Search(scorer, cases, random.Random(seed), rounds=0)
    for _ in range(-(-runs // len(cases))):
        drawn = wiring.sample(by_chance, dict.fromkeys(wiring.edges, 0.5))
        by_chance.offer(Kind.EDGES, wiring.version({}, drawn))
    truthful = [edge for edge in wiring.edges if edge.source.startswith("truthful")]
    alone = [passes(scorer.trials(wiring.changes({edge}), held_out)) for edge in truthful]
    return {
        "runs": runs,
        "before": passes(result.before),
        # The search's own find, before the held-out cases can veto it.
        "optimised": passes(scorer.trials(result.search.best, held_out)),
        "random search": passes(scorer.trials(by_chance.best, held_out)),
        "a truthful agent": fmean(alone),
        "the best one": max(alone),
        "all seven": passes(scorer.trials(wiring.changes(set(truthful)), held_out)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--cases", type=int, default=80)
    parser.add_argument("--seeds", nargs="+", type=int, default=range(1, 11))
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    lines = (options.data / "circa.dev.jsonl").read_text(encoding="utf-8").splitlines()
    cases, sheet = [*map(json.loads, lines[: options.cases])], options.work / "swarm.xlsx"
    write_swarm(cases, wait_for(record(cases, options.work / "answers.json")), sheet)
    graph, found = load_graph(sheet)[0], []
    table = sources.read_table_cases(graph, graph.book, sources.Task("answer", "expected"))[0]
    for seed in options.seeds:
        meter = Meter(ResponseCache(options.work / "cache"))
        interpreter = Interpreter(graph, Models(graph, "local", None, meter.wrap))
        found.append(compare(optimize(interpreter, table, meter, None, Plan([Kind.EDGES], seed=seed)), seed))
        print(f"seed {seed}: {found[-1]}", flush=True)
    print("mean:", {name: round(fmean(each[name] for each in found), 1) for name in found[0]})


if __name__ == "__main__":
    main()
