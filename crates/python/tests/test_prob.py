import gzip
import json
import math
import pickle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import credence
from credence import prob


def cells(frame: Any, name: str) -> list[Any]:
    column = frame[name]
    return column.to_pylist() if hasattr(column, "to_pylist") else list(column)


def test_every_kind_of_query(pump: prob.FactorGraph) -> None:
    seen = {"loud": "yes", "hot": "yes"}
    posterior = pump.query(seen, targets="worn")
    assert posterior == {"worn": {"no": approx(3 / 13), "yes": approx(10 / 13)}}
    assert posterior.ln_evidence == approx(math.log(0.0702)) == pump.ln_evidence(seen)
    assert pump.query(do={"loud": "yes"})["worn"]["yes"] == approx(0.1)
    assert pump.query(soft={"hot": [0, 1]})["worn"]["yes"] == approx(0.4)
    assert pump.query({"hot": None, "loud": math.nan})["worn"]["yes"] == approx(0.1)

    best = pump.map(seen)
    assert best == {"worn": "yes", "air": "no"} | seen and best.probability == approx(8 / 13)
    assert pump.map(seen, ["air"]) == {"air": "no"}
    table = pump.joint("worn", given="hot")
    assert table["yes", "yes"] == approx(0.4) == table.values[1, 1]
    assert pump.d_separated("worn", "air") and not pump.d_separated("worn", "air", "loud")
    assert pump.independence("hot", "loud", "worn")["independent"]
    assert list(pump.most_informative("worn", {"loud": "yes"}, among=["air", "hot"])) == [
        "air",
        "hot",
    ]


@pytest.mark.parametrize("method", ["propagation", "weighting", "gibbs"])
def test_approximations(pump: prob.FactorGraph, method: Any) -> None:
    posterior = pump.query({"hot": "yes"}, method=method, seed=1)
    assert posterior["worn"]["yes"] == approx(0.4, abs=0.02) and posterior.converged
    with pytest.warns(credence.DataWarning, match="has not converged"):
        assert not pump.query({"hot": "yes"}, method=method, samples=8, iterations=1).converged


def test_a_number_is_a_value_and_never_an_index() -> None:
    network = prob.FactorGraph()
    for name, states in {"n": [1, 2, 3], "kg": ["<5", ">=5"], "on": [False, True]}.items():
        network.add_variable(name, states)  # type: ignore[arg-type]
        network.add_factor(name, np.ones(len(states)))  # type: ignore[arg-type]
    best = network.map({"n": np.int64(1), "kg": 7.5, "on": True})  # type: ignore[dict-item]
    assert best == {"n": "1", "kg": ">=5", "on": "True"}


def test_errors_have_the_usual_classes(pump: prob.FactorGraph, tmp_path: Path) -> None:
    with pytest.raises(ValueError, match="did you mean `loud`"):
        pump.query({"lound": "yes"})
    with pytest.raises(TypeError, match="'evidnce'"):
        pump.query(evidnce={"loud": "yes"})  # type: ignore[call-arg]
    with pytest.raises(credence.ImpossibleEvidenceError):
        pump.query(soft={"hot": [1, 0]}, evidence={"hot": "yes"})
    with pytest.raises(MemoryError):
        pump.query(memory=1)
    with pytest.raises(FileNotFoundError):
        prob.FactorGraph.load(tmp_path / "absent.bif")
    with pytest.raises(ValueError, match="has shape"):
        pump.set_conditional("hot", "worn", [[0.9], [0.1], [0.4], [0.6]])


def test_editing_changes_later_answers_only(pump: prob.FactorGraph) -> None:
    before, copy = pump.query(), pump.copy()
    pump.add_arc("air", "hot")
    assert pump.parents("hot") == ["air", "worn"] and pump.query()["hot"] == approx(before["hot"])
    pump.remove_arc("worn", "hot")
    assert pump.query()["hot"]["yes"] == approx(0.35) and copy.query() == before
    with pytest.raises(ValueError, match="cycle"):
        pump.add_arc("hot", "air")
    assert pump.arcs == [("worn", "loud"), ("air", "loud"), ("air", "hot")]


def test_cases_come_back_as_the_kind_that_went_in(pump: prob.FactorGraph, make_frame: Any) -> None:
    cases = make_frame(
        {"site": [7, 8, 9], "loud": ["yes", None, "very"], "hot": ["yes", None, "no"]}
    )
    with pytest.warns(credence.DataWarning, match="1 of 3 cases"):
        answers = pump.query_cases(cases, "worn", id="site")
    assert type(answers) is type(cases) and cells(answers, "site") == [7, 8, 9]
    assert cells(answers, "worn=yes")[:2] == approx([10 / 13, 0.1])
    assert "`very`" in cells(answers, "error")[2]


def test_answers_keep_a_frames_index(pump: prob.FactorGraph) -> None:
    cases = pd.DataFrame({"hot": pd.Categorical([None, "yes", None])}, index=["c", "a", "b"])
    assert pump.query_cases(cases)["worn=yes"].to_dict() == approx({"c": 0.1, "a": 0.4, "b": 0.1})


def test_a_frame_learns_what_its_file_does(
    pump: prob.FactorGraph, make_frame: Any, tmp_path: Path
) -> None:
    rows = pump.sample(3000, seed=1, frame="pandas").astype(object)
    rows["kg"] = np.where(rows["hot"] == "yes", 9.0, 1.0) + np.arange(3000) % 47 / 16
    rows.loc[::10, "air"] = None
    rows.to_csv(tmp_path / "rows.csv", index=False)
    frame = make_frame({name: list(column) for name, column in rows.items()})
    learnt = prob.learn(frame, require=[("worn", "hot")])
    assert learnt == prob.learn(tmp_path / "rows.csv", require=[("worn", "hot")])
    assert learnt.query({"hot": "yes"})["worn"]["yes"] == approx(0.4, abs=0.06)
    assert type(learnt.sample(5)) is type(frame) and len(cells(learnt.sample(5), "kg")) == 5
    with pytest.warns(credence.DataWarning, match="ignored: kg"):
        assert pump.fit(frame).ln_likelihood(frame) > pump.ln_likelihood(frame)


def test_files_and_pickles_keep_everything(pump: prob.FactorGraph, tmp_path: Path) -> None:
    learnt = prob.learn(pump.sample(2000, seed=0)[["worn", "hot"]])
    learnt.save(tmp_path / "learnt.net")
    for copy in (
        prob.FactorGraph.load(tmp_path / "learnt.net"),
        pickle.loads(pickle.dumps(learnt)),
    ):
        assert copy == learnt and copy.open_arcs == learnt.open_arcs != []
    pump.add_factor(["air", "hot"], [[1, 2], [3, 4]])
    assert pickle.loads(pickle.dumps(pump)) == pump
    posterior = pump.query()
    assert pickle.loads(pickle.dumps(posterior)).ln_evidence == posterior.ln_evidence


def test_networks_and_posteriors_draw_themselves(pump: prob.FactorGraph) -> None:
    pump.add_variable("<b>", ["&"])
    pump.set_conditional("<b>", [], [1])
    for picture in (pump._repr_svg_(), pump.query({"hot": "yes"})._repr_svg_()):
        assert picture and "<svg" in picture and "&lt;b&gt;" in picture


def test_the_reference_answers_hold(shared: Path) -> None:
    files = sorted((shared / "networks/answers").iterdir())
    assert len(files) >= 19
    for path in files:
        text = gzip.decompress((shared / f"networks/bif/{path.stem}.bif.gz").read_bytes())
        network = prob.FactorGraph.parse(text.decode())
        for case in json.loads(path.read_text())["cases"]:
            posterior = network.query(case["evidence"], case["marginals"])
            assert posterior.ln_evidence == approx(case["log_evidence"], abs=1e-9)
            for name, row in case["marginals"].items():
                assert posterior[name] == approx(row, abs=1e-9), (path.stem, name)
