"""What `optimize` gains with the embedded models: on routers and an instruction.

    python benchmarks/optimize.py --work FOLDER --tasks labels [--seeds 1 2 3]
    python benchmarks/optimize.py --work FOLDER --data FOLDER --tasks router answer

`labels` runs the whole command, start-up included, on three routers with conditions such as "team one",
and then says fresh messages to each copy. It needs no language model. The others count held-out cases.

--data holds banking.dev.jsonl. --work gets the response cache and each improved
workbook. A run that is stopped goes on from the cache. Each seed splits the same cases differently.
The cost on a Report tab includes that of the seeds before it.
"""

import argparse
import json
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import optimize_tasks

from autograms_sheet.engine.interpreter import Interpreter
from autograms_sheet.llm.cache import ResponseCache
from autograms_sheet.optimize import sources
from autograms_sheet.optimize.meter import Meter
from autograms_sheet.optimize.parts import Kind
from autograms_sheet.optimize.report import write_result
from autograms_sheet.optimize.run import Plan, optimize
from autograms_sheet.optimize.summary import Summary
from autograms_sheet.runtime.loading import load_graph
from autograms_sheet.sheets.write import write_tabs
from autograms_sheet.tasks.choose import Models
from autograms_sheet.util.blocking import wait_for

TASKS = {
    "router": (optimize_tasks.router, Kind.EXAMPLES, 1),
    "answer": (optimize_tasks.short_answer, Kind.INSTRUCTIONS, 2),
}


async def fresh_results(name: str, file: Path, model: str) -> Counter[str]:
    graph, results = load_graph(file)[0], Counter[str]()
    models = Models(graph, model)
    try:
        for message, row in optimize_tasks.fresh_messages(name):
            interpreter = Interpreter(graph, models)
            outcome = await interpreter.send((await interpreter.start()).state, message)
            has_left = outcome.state.done
            results["right" if row in outcome.visited else "wrong" if has_left else "asked back"] += 1
    finally:
        await models.close()
    return results


def run_labels(options: argparse.Namespace) -> None:
    print("| router | seed | held out | right | asked back | wrong | seconds | model calls |")
    print("|---" * 8 + "|")
    for name in optimize_tasks.ROUTERS:
        source = options.work / f"{name}.xlsx"
        write_tabs(optimize_tasks.labelled_router(name), source)
        for seed in options.seeds:
            out, started = options.work / f"{name}-{seed}.xlsx", time.perf_counter()
            command = [sys.executable, "-m", "autograms_sheet", "optimize", source, "-o", out, "--json"]
            command += ["--no-cache", "--seed", str(seed), "--model", options.model]
            ran = subprocess.run(command, capture_output=True, text=True, check=False)
            if ran.returncode:
                sys.exit(ran.stdout + ran.stderr)
            seconds, report = time.perf_counter() - started, json.loads(ran.stdout)
            held_out, fresh = report["held_out"], wait_for(fresh_results(name, out, options.model))
            print(
                f"| {name} | {seed} | {held_out['after']['passed']} of {held_out['cases']} "
                f"| {fresh['right']} | {fresh['asked back']} | {fresh['wrong']} | {seconds:.0f} "
                f"| {report['model_calls']} |",
                flush=True,
            )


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
    finally:
        wait_for(models.close())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--tasks", nargs="+", choices=["labels", *TASKS], default=["labels", *TASKS])
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    parser.add_argument("--rounds", type=int)
    parser.add_argument("--model", default="local")
    arguments = parser.parse_args()
    if not arguments.data and "router" in arguments.tasks:
        parser.error("router needs --data")
    arguments.work.mkdir(parents=True, exist_ok=True)
    for name in arguments.tasks:
        if name == "labels":
            run_labels(arguments)
        else:
            run(name, arguments)
