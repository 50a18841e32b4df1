"""Scores and times `cnp forecast` beside statsforecast, on one thread.

Each side reads the past from a file and forecasts the held-out future. A time is CPU time: for
ours that of the whole program, and for the peers that of the forecast alone, after a warm-up.
"""

import argparse
import io
import json
import os
import resource
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from statsforecast.models import AutoETS, SeasonalNaive

Floats = NDArray[np.float64]

AIR_1960 = [417, 391, 419, 461, 472, 535, 622, 606, 508, 461, 390, 432]
"""The last year of Box and Jenkins' series, which the file leaves out."""


@dataclass
class Case:
    name: str
    series: str
    x: str
    y: str
    period: int
    past: pd.DataFrame
    future: pd.DataFrame

    def split(self, frame: pd.DataFrame, columns: list[str]) -> list[Floats]:
        groups = dict(list(frame.groupby(self.series, sort=False)))
        return [groups[name][columns].to_numpy(float) for name in self.past[self.series].unique()]

    def horizon(self) -> int:
        return int(self.future.groupby(self.series).size().max())


def cases(folder: Path) -> list[Case]:
    found = []
    for name, about in json.loads((folder / "scores.json").read_text()).items():
        if "period" in about:
            past, future = (pd.read_csv(folder / f"{name}.{it}.csv.gz") for it in ("train", "test"))
            columns = about["series"], about["x"][0], about["y"][0]
            found.append(Case(name, *columns, about["period"], past, future))
    if (folder / "air_passengers.csv").exists():
        air = pd.read_csv(folder / "air_passengers.csv")
        last = pd.DataFrame({"id": "air", "y": AIR_1960})
        found.append(Case("air_passengers, 1960", "id", "date", "y", 12, air, last))
        found.append(Case("air_passengers, 1959", "id", "date", "y", 12, air[:-12], air[-12:]))
    return found


def score(case: Case, forecasts: list[Floats]) -> list[float]:
    """MASE, MSIS, coverage and RMSE, of a median, a low and a high end for each time."""
    rows = []
    for past, future, found in zip(
        case.split(case.past, [case.y]), case.split(case.future, [case.y]), forecasts, strict=True
    ):
        unit = np.abs(past[case.period :] - past[: -case.period]).mean()
        y, (median, low, high) = future[:, 0], found[: len(future)].T
        outside = np.maximum(np.maximum(low - y, y - high), 0)
        interval = high - low + 40 * outside
        rows.append([abs(y - median) / unit, interval / unit, outside == 0, (y - median) ** 2])
    mase, msis, coverage, square = np.concatenate(rows, axis=1).mean(axis=1)
    return [mase, msis, coverage, square**0.5]


def peer(case: Case, kind: type) -> list[float]:
    def forecast(past: Floats) -> Floats:
        found = kind(season_length=case.period).forecast(past[:, 0], horizon, level=[95])
        return np.stack([found["mean"], found["lo-95"], found["hi-95"]], axis=1)

    pasts, horizon = case.split(case.past, [case.y]), case.horizon()
    forecast(pasts[0])
    start = time.process_time()
    forecasts = [forecast(past) for past in pasts]
    seconds = time.process_time() - start
    return [*score(case, forecasts), seconds]


def ours(case: Case, program: Path, options: list[str]) -> list[float]:
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        case.past.to_csv(file.name, index=False)
        command = [str(program), "forecast", file.name, "--series", case.series, "--x", case.x]
        command += ["--y", case.y, "--horizon", str(case.horizon())]
        command += ["--threads", "1", "--device", "cpu", *options]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode:
        raise SystemExit(done.stderr)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    columns = [f"{case.y}_{end}" for end in ("median", "low", "high")]
    return [*score(case, case.split(pd.read_csv(io.StringIO(done.stdout)), columns)), seconds]


def show(case: Case, side: str, runs: list[list[float]]) -> None:
    cells = []
    for values, digits in zip(zip(*runs, strict=True), (3, 2, 3, 1, 2), strict=True):
        low, middle, high = (f"{pick(values):.{digits}f}" for pick in (min, statistics.median, max))
        cells.append(middle if low == high else f"{middle} ({low} to {high})")
    print(f"| {case.name} | {side} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    print("| Data | Forecast by | MASE | MSIS | Coverage | RMSE | CPU seconds |")
    print("|---" * 7 + "|")
    for case in cases(args.folder):
        if args.only in case.name:
            show(case, "seasonal naive", [peer(case, SeasonalNaive)])
            show(case, "AutoETS", [peer(case, AutoETS)])
            seeds = [["--seed", str(seed)] for seed in range(args.repeats)]
            show(case, "cnp --no-fit", [ours(case, args.program, ["--no-fit"]) for _ in seeds])
            show(case, "cnp", [ours(case, args.program, seed) for seed in seeds])


if __name__ == "__main__":
    main()
