"""Rebuilds the reader's weights and calibration, in about two hours on two cores.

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
# Each pass's learning rate, and how many batches of its draw it takes.
PASSES = ((8e-5, 1440), (1.2e-4, 1664), (8e-5, 1800))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(SEED)
    network, tokenizer = from_base()
    for number, (rate, most) in enumerate(PASSES, 1):
        drawn = batches(Drawer(arguments.data / "reader", SEED + number).draw(), tokenizer, SEED + number)
        print(f"pass {number}: {sum(map(len, drawn[:most]))} examples of {sum(map(len, drawn))}", flush=True)
        fit(network, drawn[:most], rate, arguments.work / f"pass{number}.pt")
    export(network, tokenizer)
    calibrate(arguments.data, SEED)


if __name__ == "__main__":
    main()
