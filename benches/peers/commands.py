"""Times a program's commands beside a peer's way to the same result."""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path

Work = Callable[[], object]
# Its name, our side and the peer's.
Case = tuple[str, Work, Work]


def process(*command: str | Path) -> Callable[[], str]:
    """Work that runs a whole process, and gives its output."""
    return lambda: subprocess.run(command, check=True, capture_output=True, text=True).stdout


def seconds(work: Work) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    parser.add_argument("program", type=Path)
    parser.add_argument("data", type=Path, help="the folder of the full data sets")
    parser.add_argument("--repeats", type=int, default=3)
    return parser.parse_args()


def main(cases: Callable[[Path, Path], Iterable[Case]]) -> None:
    """Prints the table of `cases(program, data)`, which run in an empty folder."""
    args = options()
    program, data = args.program.resolve(), args.data.resolve()
    print("| command | peer, ms | ours, ms | ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name, *sides in cases(program, data):
            rounds = [[seconds(side) for side in sides] for _ in range(args.repeats)]
            ours, peer = (1e3 * statistics.median(times) for times in zip(*rounds, strict=True))
            print(f"| {name} | {peer:,.0f} | {ours:,.1f} | {peer / ours:.1f} |", flush=True)
