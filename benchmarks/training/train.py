"""Rebuilds the reader's weights and calibration, in about an hour and a half on two cores.

    python benchmarks/training/train.py --data FOLDER --work FOLDER

The data folder holds `reader/` and `routing/`. Checkpoints go in the work folder, and a stopped run goes on.
"""

import argparse
from pathlib import Path

import torch
from calibrate import calibrate
from examples import Drawer
from export import export
from fitting import batches, fit
from network import from_base

SEED = 13
# Written after reading the first passes' mistakes.
MENDS = ("routing_refusals", "routing_questions", "forms_short", "yes_no_casual")
# Each pass's learning rate, its share of all the examples, and the files that it goes over again.
PASSES = ((8e-5, 0.65, ()), (1.2e-4, 0.8, ()), (7e-5, 0.28, MENDS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(SEED)
    network, tokenizer = from_base()
    for number, (rate, share, again) in enumerate(PASSES, 1):
        examples = Drawer(arguments.data / "reader", SEED + number).draw(share, again)
        print(f"pass {number}: {len(examples)} examples", flush=True)
        fit(network, batches(examples, tokenizer, SEED + number), rate, arguments.work / f"pass{number}.pt")
    export(network, tokenizer)
    calibrate(arguments.data, SEED)


if __name__ == "__main__":
    main()
