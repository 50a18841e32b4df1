import datetime
import pickle
import warnings
from typing import Any

import numpy as np
import pandas as pd
import pytest

from credence import cnp

DAYS = [datetime.date(2024, 1, 1) + datetime.timedelta(day) for day in range(8)]


def plants(numbers: range) -> dict[str, list[Any]]:
    rows = [(n, day) for n in numbers for day in range(8)]
    return {
        "plant": [n for n, _ in rows],
        "day": [DAYS[day] for _, day in rows],
        "height": [day * (1 + n * 7 % 80 / 80) + (n + day) % 3 / 20 for n, day in rows],
    }


@pytest.fixture(scope="module")
def model() -> cnp.Cnp:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "the fitted GP does better")
        return cnp.fit(
            plants(range(80)), series="plant", x="day", y="height", steps=500, width=32, layers=2
        )


def test_predictions_keep_the_frames_kind_and_types(model: cnp.Cnp, make_frame: Any) -> None:
    known = make_frame({"plant": [7, 7, 300, 300], "day": DAYS[2:4] * 2, "height": [2, 3, 4, 6]})
    found = model.predict(known, at=DAYS[5:7])
    assert type(found) is type(known)
    found = pd.DataFrame(
        {name: np.asarray(found[name]) for name in ("plant", "day", "height_mean")}
    )
    assert list(found["plant"]) == [300, 300, 7, 7]
    assert list(pd.to_datetime(found["day"]).dt.date) == DAYS[5:7] * 2
    assert list(found["height_mean"]) == pytest.approx([10, 12, 5, 6], rel=0.25)


def test_gaps_are_filled_in_place(model: cnp.Cnp) -> None:
    known = pd.DataFrame({"height": [3, None, 6]}, pd.DatetimeIndex(DAYS[2:5], name="day"))
    found = model.predict(known, level=0.99)
    assert list(found["height"]) == [3, found["height_median"][1], 6]
    assert found["height_low"][1] < 4.5 < found["height_high"][1]
    assert pickle.loads(pickle.dumps(model)).predict(known, level=0.99).equals(found)


def test_samples_and_scores(model: cnp.Cnp) -> None:
    known = pd.DataFrame({"day": DAYS[2:4], "height": [3, 4.5]})
    curves = model.sample(known, DAYS[5:], 200, seed=0)
    assert curves.shape == (600, 3) and curves.equals(model.sample(known, DAYS[5:], 200, seed=0))
    assert list(curves.groupby("day")["height"].mean()) == pytest.approx([7.5, 9, 10.5], rel=0.2)
    assert model.report and model.report["ignoring_context"]["rmse"] > 3
    assert model.evaluate(plants(range(100, 120)), 3, draws=5)["rmse"] < 1
