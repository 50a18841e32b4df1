"""Exported models, run by onnxruntime on the columns as they stand."""

import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest

from credence import nn

PROGRAM = "from credence._programs import nn; raise SystemExit(nn())"

pytestmark = pytest.mark.filterwarnings("ignore::credence.DataWarning")


def parcels(rows: int, seed: int) -> pd.DataFrame:
    """A column of each kind, with gaps and a stray number. One has the name of an output."""
    rng = np.random.default_rng(seed)
    kg, day = rng.gamma(2, 5, rows), pd.to_datetime(rng.integers(-(10**7), 10**8, rows), unit="s")
    frame = pd.DataFrame({"kg": kg, "day": day, "low": rng.integers(2, size=rows)})
    frame["town"] = rng.choice(["Ely", "Hull", "Åre", ""], rows)
    frame["price"] = kg * rng.uniform(1, 2, rows) + 9 * (day.day_of_week > 4)
    frame["stars"] = np.digitize(frame["price"], [10, 20, 30]) + 1
    frame.loc[::9, "kg"], frame.loc[1, "kg"] = np.nan, 1e6
    return frame


def run(path: Path, frame: pd.DataFrame) -> dict[str, Any]:
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path)
    frame = frame.assign(day=(frame["day"] - pd.Timestamp(0)).dt.total_seconds())
    types = {"tensor(string)": object, "tensor(double)": float}
    inputs = {it.name: frame[it.name].to_numpy(types[it.type]) for it in session.get_inputs()}
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, inputs), strict=True))


NEW = parcels(200, 1).replace({"town": {"Hull": "York"}, "low": {1: np.nan}})
NETWORKS: list[dict[str, Any]] = [
    {},
    {"hidden": ()},
    {"hidden": (8, 8), "activation": "gelu", "layer_norm": True},
    {"activation": "silu"},
]


@pytest.mark.parametrize("loss", ["squared-error", "gaussian-likelihood"])
@pytest.mark.parametrize("network", NETWORKS, ids=str)
def test_a_regressor(network: dict[str, Any], loss: str, tmp_path: Path) -> None:
    model = nn.Regressor(**network, loss=loss, epochs=5, ignore=["stars"])
    model.fit(parcels(600, 0), "price").export_onnx(tmp_path / "m.onnx", 0.9)
    found, (low, high) = run(tmp_path / "m.onnx", NEW), model.predict_interval(NEW, 0.9)
    expected = {"prediction": model.predict(NEW), "low_": low, "high": high}
    if loss == "gaussian-likelihood":
        expected["std_dev"] = model.predict(NEW, return_std=True)[1]
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        assert found[name] == pytest.approx(values, rel=1e-4, abs=1e-3), name


@pytest.mark.parametrize("network", NETWORKS[:2], ids=str)
def test_a_classifier(network: dict[str, Any], tmp_path: Path) -> None:
    frame = parcels(600, 0)
    model = nn.Classifier(**network, balance=True, epochs=5, ignore=["price", "stars"])
    model.fit(frame, np.where(frame["stars"] > 3, "dear", "cheap")).export_onnx(tmp_path / "m.onnx")
    found = run(tmp_path / "m.onnx", NEW)
    assert found["probabilities"] == pytest.approx(model.predict_proba(NEW), abs=1e-4)
    assert found["prediction"].tolist() == model.predict(NEW).tolist()


def test_the_program_exports_several_targets_with_ratings(tmp_path: Path) -> None:
    parcels(600, 0).to_csv(tmp_path / "old.csv", index=False)
    NEW.to_csv(tmp_path / "new.csv", index=False)
    for line in [
        "train @old.csv --target price --target stars --epochs 5 -o @m",
        "predict @m @new.csv -o @found.csv",
        "export @m -o @m.onnx",
    ]:
        words = [word.replace("@", f"{tmp_path}/") for word in line.split()]
        subprocess.run([sys.executable, "-c", PROGRAM, *words], check=True, capture_output=True)
    found, expected = run(tmp_path / "m.onnx", NEW), pd.read_csv(tmp_path / "found.csv")
    shares = expected.filter(like="stars_p(")
    assert found.pop("stars_probabilities") == pytest.approx(shares.to_numpy(), abs=1e-4)
    assert list(found) == list(expected.columns.drop(shares.columns)) and len(found) == 7
    for name, values in found.items():
        assert values.astype(float) == pytest.approx(expected[name], rel=1e-4, abs=1e-3), name
