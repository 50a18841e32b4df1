import os
import signal
from pathlib import Path
from typing import Any

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from credence import lm, prob


@pytest.fixture
def shared() -> Path:
    """The folder of the full data sets."""
    if "CREDENCE_DATA" not in os.environ:
        pytest.skip("needs --data")
    return Path(os.environ["CREDENCE_DATA"])


@pytest.fixture(params=["pandas", "pandas without pyarrow", "polars", "pyarrow", "dict"])
def make_frame(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> Any:
    """Makes each kind of table from a dict of lists."""

    def lack_pyarrow(_frame: object) -> None:
        raise ImportError

    if request.param == "pandas without pyarrow":
        monkeypatch.setattr(pd.DataFrame, "__arrow_c_stream__", lack_pyarrow)
    kinds = {"polars": pl.DataFrame, "pyarrow": pa.table, "dict": dict}
    return kinds.get(request.param, pd.DataFrame)


@pytest.fixture
def pump() -> prob.FactorGraph:
    network = prob.FactorGraph()
    for name in ("worn", "air", "loud", "hot"):
        network.add_variable(name, ["no", "yes"])
    network.set_conditional("worn", [], [0.9, 0.1])
    network.set_conditional("air", [], [0.8, 0.2])
    loud = [[[0.95, 0.05], [0.3, 0.7]], [[0.1, 0.9], [0.1, 0.9]]]
    network.set_conditional("loud", ["worn", "air"], loud)
    network.set_conditional("hot", "worn", [[0.9, 0.1], [0.4, 0.6]])
    return network


@pytest.fixture(scope="session")
def lines() -> list[str]:
    nouns, verbs = ["tide", "wind", "gull", "café", "boat"], ["turns", "rises", "waits"]
    return [
        f"the {nouns[n * n % 5]} {verbs[n % 3]} near the {nouns[n % 7 % 5]} {n % 41 // 20 * n}"
        for n in range(300)
    ]


@pytest.fixture(scope="session")
def tides(lines: list[str]) -> lm.Model:
    return lm.train(lines, 3, smoothing="witten-bell")


@pytest.fixture(autouse=True, scope="session")
def ctrl_c() -> None:
    """A shell's background job ignores SIGINT, and Python then leaves it so."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
