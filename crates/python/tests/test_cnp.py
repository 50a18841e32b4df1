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


def test_forecast_gives_the_next_months_of_each_series(make_frame: Any) -> None:
    months = [datetime.date(2020 + at // 12, at % 12 + 1, 1) for at in range(48)]
    sales = [100 + at + 30 * (at % 12 == 1) + at * 7 % 5 / 5 for at in range(48)]
    table = {"shop": [9] * 48 + [2] * 48, "month": months * 2}
    past = make_frame(table | {"sales": sales + [10 * y for y in sales]})
    found, backtest = cnp.forecast(
        past, series="shop", x="month", y="sales", horizon=2, fit=False, return_backtest=True
    )
    assert type(found) is type(past) and list(np.asarray(found["shop"])) == [9, 9, 2, 2]
    assert str(np.asarray(found["month"])[1])[:10] == "2024-02-01"
    assert list(np.asarray(found["sales_median"])) == pytest.approx(
        [148, 179, 1480, 1790], rel=0.03
    )
    assert backtest["season"] == 12
    assert backtest["model"]["mase"] < backtest["seasonal_naive"]["mase"]


def test_the_pretrained_model_fills_the_gaps_of_one_series() -> None:
    known = pd.DataFrame({"day": DAYS, "height": [1, 2.1, 2.9, None, 5, 6.1, 7, 7.9]})
    model = pickle.loads(pickle.dumps(cnp.Cnp.pretrained(known, x="day", y="height")))
    assert model.predict(known)["height"][3] == pytest.approx(4, abs=0.3)


def test_covariates_come_from_the_context() -> None:
    table = pd.DataFrame(plants(range(40))).assign(soil=lambda it: np.where(it.plant % 2, "a", "b"))
    table["height"] += 10 * (table.soil == "b")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model = cnp.fit(table, series="plant", x="day", covariates="soil", y="height", steps=20)
        known = {"plant": [1, 2], "day": DAYS[:1] * 2, "soil": ["a", "b"], "height": [None, None]}
        found = model.predict(known, at=DAYS[:1])
    assert list(found["soil"]) == ["a", "b"]
    assert list(found["height_median"]) == pytest.approx([0, 10], abs=1)
