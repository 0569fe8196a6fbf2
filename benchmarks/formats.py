"""How long one table takes to read as .xlsx, .xls and .ods, beside pandas.

    python benchmarks/formats.py [--rows N]

LibreOffice makes the files. pandas needs `pip install odfpy` for .ods.
"""

import argparse
import subprocess
import time
from collections.abc import Callable
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from autograms_sheet.sheets.read import read_book


def ours(path: Path) -> int:
    return sum(1 for _ in read_book(path).tabs[0].rows())


def seconds(work: Callable[[], object]) -> float:
    """Processor time, the best of three."""
    times = []
    for _ in range(3):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000)
    count = parser.parse_args().rows
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        lines = (f"Item {n},{n},{n / 8},{date(2027, 1, 1) + timedelta(n % 365)}" for n in range(count))
        (folder / "table.csv").write_text("\n".join(["name,count,price,day", *lines]))
        print("| format | seconds | to .xlsx | to pandas |\n|---|---|---|---|")
        times = {}
        for suffix in ("xlsx", "xls", "ods"):
            profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
            command = ["soffice", "--headless", profile, "--convert-to", suffix, "table.csv"]
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
            path = folder / f"table.{suffix}"
            assert ours(path) == count + 1
            own = times[suffix] = seconds(partial(ours, path))
            peer = seconds(partial(pd.read_excel, path))
            print(f"| .{suffix} | {own:.2f} | {own / times['xlsx']:.1f} | {own / peer:.2f} |")


if __name__ == "__main__":
    main()
