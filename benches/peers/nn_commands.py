"""The program `nn` on made-up tables, beside `nn_by_hand.py`. Both are whole processes."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from commands import Case, main, process

BY_HAND = Path(__file__).resolve().with_name("nn_by_hand.py")


def write_table(rows: int, numbers: int) -> None:
    """Beside the numbers it has three columns of 12 categories, and a y of five classes."""
    rng = np.random.default_rng(0)
    x, codes = rng.normal(size=(rows, numbers)).round(4), rng.integers(12, size=(rows, 3))
    texts = {f"kind {at}": np.char.add("k", codes[:, at].astype(str)) for at in range(3)}
    y = np.char.add("class ", (abs(3 * x[:, 0] + codes[:, 0]).astype(int) % 5).astype(str))
    pl.DataFrame(x).hstack(pl.DataFrame(texts | {"y": y})).write_csv("table.csv")


def cases(program: Path, _data: Path) -> Iterator[Case]:
    # The peer's modules are installed uncompiled, which would add seconds to each of its starts.
    os.environ |= {
        "PYTHONPYCACHEPREFIX": os.path.abspath("compiled"),
        "PYTHONDONTWRITEBYTECODE": "",
    }
    write_table(10, 1)
    process(sys.executable, BY_HAND, "train", "table.csv", "theirs", "1", "1")()
    # The widths and batches are the defaults of a plain MLP in `nn train`.
    for rows, numbers, width, batch in [
        (500, 20, 64, 32),
        (100_000, 20, 64, 128),
        (1_000_000, 20, 64, 128),
        (2_000, 5_000, 256, 32),
    ]:
        write_table(rows, numbers)
        ours = f"train table.csv --target y --hidden {width},{width} --epochs 1 --hold-out 0"
        ours += " -o ours --device cpu"
        theirs = f"train table.csv theirs {width} {batch}"
        for line, by_hand in [
            (ours, theirs),
            ("predict ours table.csv -o out.csv --device cpu", "predict theirs table.csv out.csv"),
        ]:
            name = f"{line.split()[0]}, {rows:,} rows of {numbers + 4:,} columns"
            peer = process(sys.executable, BY_HAND, *by_hand.split())
            yield name, process(program, *line.split()), peer


if __name__ == "__main__":
    main(cases)
