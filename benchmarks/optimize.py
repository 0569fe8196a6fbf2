"""What `optimize` gains on held-out cases with the embedded model: a router, an instruction and a swarm.

    python benchmarks/optimize.py --data FOLDER --work FOLDER [--tasks router answer swarm] [--seeds 1 2 3]

--data holds banking.dev.jsonl and circa.dev.jsonl. --work gets the response cache and each improved
workbook. A run that is stopped goes on from the cache. Each seed splits the same cases differently.
The cost on a Report tab includes that of the seeds before it.
"""

import argparse
import random
from pathlib import Path

import optimize_tasks

from autograms_sheet.blocking import wait_for
from autograms_sheet.engine.interpreter import Interpreter
from autograms_sheet.loading import load_graph
from autograms_sheet.models.cache import ResponseCache
from autograms_sheet.models.choose import Models
from autograms_sheet.optimize import sources
from autograms_sheet.optimize.edges import RUNS_A_ROUND
from autograms_sheet.optimize.meter import Meter
from autograms_sheet.optimize.parts import Kind
from autograms_sheet.optimize.report import write_result
from autograms_sheet.optimize.run import Plan, Result, optimize
from autograms_sheet.optimize.search import Search, passes
from autograms_sheet.optimize.summary import Summary
from autograms_sheet.sheets.write import write_tabs

TASKS = {
    "router": (optimize_tasks.router, Kind.EXAMPLES, 1),
    "answer": (optimize_tasks.short_answer, Kind.INSTRUCTIONS, 2),
    "swarm": (optimize_tasks.swarm, Kind.EDGES, 10),
}


def random_search(result: Result, runs: int, seed: int) -> tuple[int, int]:
    """Held-out passes of the best among graphs drawn at even odds, and how many graphs `runs` paid for."""
    scorer, wiring = result.search.scorer, result.wiring
    search = Search(scorer, result.search.cases, random.Random(seed), rounds=0)
    graphs = runs // len(search.cases)
    for _ in range(graphs):
        drawn = wiring.sample(search, dict.fromkeys(wiring.edges, 0.5))
        search.offer(Kind.EDGES, wiring.version({}, drawn))
    return passes(scorer.trials(search.best, [trial.case for trial in result.before])), graphs


def beside_the_swarm(result: Result, rounds: int, seed: int) -> str:
    scorer, held_out = result.search.scorer, [trial.case for trial in result.before]
    # REINFORCE ran some cases on each sampled graph, and all the search cases on each version it offered.
    runs = rounds * RUNS_A_ROUND + (len(result.search.steps) - 1) * len(result.search.cases)
    by_chance, graphs = random_search(result, runs, seed)
    truthful = [edge for edge in result.wiring.edges if edge.source.startswith("truthful")]
    alone = [passes(scorer.trials(result.wiring.changes({edge}), held_out)) for edge in truthful]
    return f"random search {by_chance} ({graphs} graphs, {runs} runs); truthful agents alone {alone}"


def run(task: str, options: argparse.Namespace) -> None:
    make, kind, rounds = TASKS[task]
    source = options.work / f"{task}.xlsx"
    write_tabs(make(options.data), source)
    graph, meter = load_graph(source)[0], Meter(ResponseCache(options.work / "cache"))
    models = Models(graph, options.model, None, meter.wrap)
    if task == "router":
        cases = sources.read_conversations(graph)[0]
    else:
        cases = sources.read_table_cases(graph, graph.book, sources.Task("answer", "expected"))[0]
    try:
        for seed in options.seeds:
            plan = Plan([kind], rounds=options.rounds or rounds, seed=seed)
            result = optimize(Interpreter(graph, models), cases, meter, models.main.language_model, plan)
            summary = Summary(result, {"Model": options.model, "Seed": str(seed)})
            write_result(source, summary, options.work / f"{task}-{seed}.xlsx")
            print(f"{task}, seed {seed}: {summary.headline}", *summary.remarks(), flush=True)
            print(f"  95%: {summary.before.likely} before, {summary.after.likely} after")
            for change in summary.changes if task != "router" else ():
                print(f"  {change.new!r}")
            if task == "swarm":
                print(f"  {beside_the_swarm(result, plan.rounds, seed)}", flush=True)
    finally:
        wait_for(models.close())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    parser.add_argument("--rounds", type=int)
    parser.add_argument("--model", default="local")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    for name in arguments.tasks:
        run(name, arguments)
