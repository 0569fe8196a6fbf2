"""Rebuilds the reader's weights, on two cores.

    python benchmarks/training/train.py --data FOLDER --work FOLDER

The data folder holds `reader/` and `routing/`. Checkpoints go in the work folder, and a stopped run goes on.
"""

import argparse
from pathlib import Path

import torch
from examples import Drawer
from fitting import batches, fit
from network import from_base

SEED = 13
RATES = (8e-5,)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True)
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(SEED)
    network, tokenizer = from_base()
    for number, rate in enumerate(RATES, 1):
        examples = Drawer(arguments.data / "reader", SEED + number).draw()
        print(f"pass {number}: {len(examples)} examples", flush=True)
        fit(network, batches(examples, tokenizer, SEED + number), rate, arguments.work / f"pass{number}.pt")


if __name__ == "__main__":
    main()
