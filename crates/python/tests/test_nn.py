import datetime
import pickle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import check_estimator

import credence
from credence import nn

ROWS = range(240)
PARCELS = {
    "kg": [None if n % 17 == 0 else n * 7 % 60 + 0.5 for n in ROWS],
    "town": [["Ely", "Hull", "Rye"][n % 3] for n in ROWS],
    "day": [datetime.date(2024, 1, 1) + datetime.timedelta(n * 11 % 200) for n in ROWS],
    "rush": [n % 2 == 0 for n in ROWS],
}
VEHICLES = ["van" if n * 7 % 60 > 30 or n % 3 == 0 else "bike" for n in ROWS]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", [nn.Classifier(), nn.Regressor()], ids=repr)
def test_scikit_learns_checks(estimator: Any) -> None:
    # Repeating a row changes what is drawn and a weight does not, as in a random forest.
    drawn = {
        f"check_sample_weight_equivalence_on_{kind}_data": "batches and held-out rows are random"
        for kind in ("dense", "sparse")
    }
    results = check_estimator(estimator, expected_failed_checks=drawn, on_fail=None)
    failed = {it["check_name"]: it["exception"] for it in results if it["status"] == "failed"}
    assert len(results) > 40 and failed == {}


def test_a_frame_gives_the_model_that_its_file_does(make_frame: Any, tmp_path: Path) -> None:
    pd.DataFrame(PARCELS | {"by": VEHICLES}).to_csv(tmp_path / "parcels.csv", index=False)
    frame = make_frame(PARCELS)
    model = nn.Classifier(epochs=60).fit(frame, VEHICLES)
    assert model.score(frame, VEHICLES) > 0.9 and list(model.feature_names_in_) == list(PARCELS)
    from_file = nn.Classifier(epochs=60).fit(tmp_path / "parcels.csv", "by")
    backwards = make_frame(dict(reversed(PARCELS.items())))
    assert np.array_equal(from_file.predict_proba(backwards), model.predict_proba(frame))
    assert np.array_equal(model.predict(tmp_path / "parcels.csv"), model.predict(frame))


@pytest.mark.parametrize(
    "labels", [["NA", "", " a"], [10, 9, -1], [True, False, True], ["a", "A", "b"]]
)
def test_any_labels_come_back_as_they_were(labels: list[Any]) -> None:
    x, y = np.arange(90).reshape(-1, 1) // 30, np.repeat(labels, 30)
    model = pickle.loads(pickle.dumps(nn.Classifier().fit(x, y)))
    assert model.predict(x).tolist() == y.tolist() and list(model.classes_) == sorted(set(labels))


def test_files_keep_the_classes_and_the_columns(tmp_path: Path) -> None:
    frame, y = pd.DataFrame(PARCELS), np.where(np.array(VEHICLES) == "van", 10, 9)
    model = nn.Classifier(epochs=5).fit(frame, y)
    model.save(tmp_path / "model")
    loaded = nn.Classifier.load(tmp_path / "model")
    assert np.array_equal(loaded.predict_proba(frame), model.predict_proba(frame))
    assert loaded.classes_.tolist() == [9, 10]
    with pytest.raises(ValueError, match="holds a classifier"):
        nn.Regressor.load(tmp_path / "model")
    with pytest.warns(credence.DataWarning, match="`York`"):
        loaded.predict(frame.assign(town="York"))


def test_regression_in_the_datas_units() -> None:
    x = np.random.default_rng(0).normal(size=(400, 2))
    noise = np.random.default_rng(1).normal(size=400) / 2
    y = 1e9 + 3 * x[:, 0] + noise
    model = nn.Regressor((), loss="gaussian-likelihood").fit(x, y)
    mean, std_dev = model.predict(x, return_std=True)
    assert np.abs(mean - y).mean() < 0.5 and std_dev.mean() == pytest.approx(noise.std(), 0.02)
    (slopes,) = nn.Regressor(()).fit(x, y).coefficients().values()
    assert slopes["x0"] == pytest.approx(3, abs=0.1)


def test_pipelines_cross_validation_and_grid_search() -> None:
    frame = pd.DataFrame(PARCELS)
    encoder = make_column_transformer((OneHotEncoder(), ["town"]), ("passthrough", ["kg"]))
    pipeline = make_pipeline(encoder, nn.Classifier(epochs=40))
    assert cross_val_score(pipeline, frame, VEHICLES, cv=3, scoring="roc_auc").min() > 0.9
    search = GridSearchCV(nn.Classifier(), {"epochs": [1, 60]}, cv=3, n_jobs=2).fit(frame, VEHICLES)
    assert search.best_params_ == {"epochs": 60}


def test_intervals_weights_and_several_targets() -> None:
    rng = np.random.default_rng(0)
    x = rng.uniform(size=(3000, 1))
    y = np.hstack([10 * x, -5 * x]) + x * rng.normal(size=(3000, 2))
    model = nn.Regressor(epochs=10).fit(x[:1500], y[:1500])
    low, high = model.predict_interval(x[1500:], 0.8)
    assert ((low <= y[1500:]) & (y[1500:] <= high)).mean(0) == pytest.approx(0.8, abs=0.05)
    assert model.predict(x).shape == y.shape and model.score(x, y) > 0.8
    with pytest.raises(ValueError, match="no intervals"):
        model.predict_interval(x, 0.9999)

    rows = {"kind": ["a", "a", "b", "b"] * 50, "y": [0.0, 10.0, 20.0, 30.0] * 50}
    weighted = nn.Regressor(()).fit(rows, "y", sample_weight=[3, 1, 0, 2] * 50)
    assert weighted.predict({"kind": ["a", "b"]}) == pytest.approx([2.5, 30], abs=1e-3)


def test_balance_changes_the_choice_and_not_the_probabilities() -> None:
    x = np.repeat([[0], [1]], 200, axis=0)
    y = ["rare"] * 4 + ["usual"] * 196 + ["rare"] * 40 + ["usual"] * 160
    model = nn.Classifier(balance=True).fit(x, y)
    assert model.predict_proba([[0], [1]])[:, 0] == pytest.approx([0.02, 0.2], abs=0.04)
    assert model.predict([[0], [1]]).tolist() == ["usual", "rare"]
