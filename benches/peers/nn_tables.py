"""`nn train` beside CatBoost and LightGBM, all with their default settings and on one thread.

The folder holds NAME.train.csv.gz, NAME.test.csv.gz, and a scores.json that gives each table's
`target` and its `metric`: rmse or log_loss. Times are CPU seconds, with reading included.
"""

import argparse
import json
import resource
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeAlias

import catboost
import lightgbm
import numpy as np
import pandas as pd
from commands import process
from sklearn.metrics import log_loss, root_mean_squared_error

Model: TypeAlias = catboost.CatBoost | lightgbm.LGBMModel

PREDICTED = 100_000
COLUMNS = ["ours", "over CatBoost", "over LightGBM", "coverage"]
TIMES = ["train", "CatBoost", "LightGBM", f"predict {PREDICTED:,}", "CatBoost"]


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    def seconds() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start, result = seconds(), work()
    return result, seconds() - start


def read(path: Path, target: str) -> tuple[pd.DataFrame, pd.Series]:
    frame = pd.read_csv(path)
    y, texts = frame.pop(target), frame.select_dtypes(exclude=["number", "bool"]).columns
    frame[texts] = frame[texts].fillna("NA").astype("category")
    return frame, y


def peer(name: str, files: list[Path], table: dict[str, str], seed: int) -> list[float]:
    """Its test loss, and the seconds to train and to predict the third file."""
    regresses, target = table["metric"] == "rmse", table["target"]

    def fit() -> Model:
        x, y = read(files[0], target)
        if name == "lightgbm":
            kind = lightgbm.LGBMRegressor if regresses else lightgbm.LGBMClassifier
            return kind(random_state=seed, n_jobs=1, verbose=-1).fit(x, y)
        model = (catboost.CatBoostRegressor if regresses else catboost.CatBoostClassifier)(
            random_seed=seed, thread_count=1, verbose=0, allow_writing_files=False
        )
        return model.fit(x, y, cat_features=list(x.select_dtypes("category")))

    def predict(path: Path) -> tuple[Any, pd.Series]:
        (x, y), threads = read(path, target), {"thread_count": 1} if name == "catboost" else {}
        return (model.predict if regresses else model.predict_proba)(x, **threads), y

    model, seconds = timed(fit)
    found, y = predict(files[1])
    if regresses:
        loss = root_mean_squared_error(y, found)
    else:
        loss = log_loss(y, found, labels=model.classes_)
    return [loss, seconds, timed(lambda: predict(files[2]))[1] if name == "catboost" else 0]


def one_seed(program: Path, files: list[Path], table: dict[str, str], seed: int) -> list[float]:
    def nn(*words: str | Path) -> tuple[str, float]:
        return timed(process(program, *words, "--threads", "1", "--device", "cpu"))

    model, results = files[2].with_name("model"), files[2].with_name("results.csv")
    _, train = nn("train", files[0], "--target", table["target"], "--seed", f"{seed}", "-o", model)
    scores = json.loads(nn("eval", model, files[1], "--json")[0])
    _, predict = nn("predict", model, files[2], "-o", results)
    loss, coverage = scores["rmse" if table["metric"] == "rmse" else "loss"], scores.get("coverage")
    cat, light = (peer(name, files, table, seed) for name in ("catboost", "lightgbm"))
    return [loss, cat[0], light[0], coverage or np.nan, train, cat[1], light[1], predict, cat[2]]


def show(name: str, figures: Iterable[float]) -> None:
    formats = [".5g", ".3f", ".3f", ".3f", ".1f", ".1f", ".1f", ".2f", ".2f"]
    cells = ("" if np.isnan(x) else f"{x:{how}}" for x, how in zip(figures, formats, strict=True))
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="", help="run the tables whose names contain this")
    parser.add_argument("--repeats", type=int, default=3, help="how many seeds to average over")
    args, rows = parser.parse_args(), []
    print(f"| table | {' | '.join(COLUMNS + TIMES)} |\n{'|---' * 10}|")
    for name, table in json.loads((args.folder / "scores.json").read_text()).items():
        if args.only not in name:
            continue
        with tempfile.TemporaryDirectory() as folder:
            files = [args.folder / f"{name}.{part}.csv.gz" for part in ("train", "test")]
            files.append(Path(folder, "many.csv"))
            many = pd.read_csv(files[1], dtype=str).sample(PREDICTED, replace=True, random_state=0)
            many.to_csv(files[2], index=False)
            runs = [one_seed(args.program, files, table, seed) for seed in range(args.repeats)]
        rows.append(np.mean(runs, axis=0))
        rows[-1][1:3] = rows[-1][0] / rows[-1][1:3]
        show(name, rows[-1])
    ratios, times = np.array(rows)[:, 1:3], np.array(rows)[:, 4:]
    show("geometric mean, or sum", [np.nan, *np.exp(np.log(ratios).mean(0)), np.nan, *times.sum(0)])


if __name__ == "__main__":
    main()
