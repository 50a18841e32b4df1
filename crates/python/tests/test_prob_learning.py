import pickle
from typing import Any

import pytest
from pytest import approx
from sklearn.metrics import accuracy_score, log_loss, roc_auc_score

import credence
from credence import prob


def test_an_experts_graph_is_fitted(pump: prob.FactorGraph, make_frame: Any) -> None:
    rows = pump.sample(4000, seed=0, frame="dict")
    rows = {name: list(column) for name, column in rows.items()} | {"kg": [0.5, 1.5] * 2000}
    arcs = prob.Structure.parse("worn -> hot, kg")
    assert (
        arcs
        == prob.Structure([("worn", "kg"), ("worn", "hot")])
        == pickle.loads(pickle.dumps(arcs))
    )
    with pytest.warns(credence.DataWarning, match="air, loud"):
        network = arcs.fit(make_frame(rows), edges={"kg": [1]}, prior=0)
    assert network.states("kg") == ["<1", ">=1"] and network.markov_blanket("hot") == ["worn"]
    assert network.table("hot")["yes", "yes"] == approx(0.6, abs=0.06)
    with pytest.raises(TypeError, match="bins"):
        pump.fit(rows, bins=3)  # type: ignore[call-arg]


def test_scores_are_scikit_learns(pump: prob.FactorGraph) -> None:
    train, test = (pump.sample(2000, seed=seed, frame="pandas") for seed in (0, 1))
    network = prob.learn(train, target="worn")
    answers = network.query_cases(test.drop(columns="worn"), "worn", likeliest=True)
    truth, scores = test["worn"] == "yes", network.evaluate(test, "worn")
    assert scores["auc"] == approx(roc_auc_score(truth, answers["worn=yes"].round(12)))
    assert scores["log_loss"] == approx(log_loss(truth, answers["worn=yes"]))
    assert scores["accuracy"] == approx(accuracy_score(truth, answers["worn"] == "yes"))
    assert list(network.map_cases(test.drop(columns="worn"), "worn")["worn"]) == list(
        answers["worn"]
    )
    for folded in (
        prob.cross_validate(train, 3, target="worn"),
        pump.cross_validate(train, 3, "worn"),
    ):
        assert folded["log_loss"] == approx(scores["log_loss"], abs=0.04)


def test_structures_are_found_and_compared(pump: prob.FactorGraph) -> None:
    rows, truth = pump.sample(5000, seed=0, frame="pandas"), pump.structure()
    assert prob.pc(rows, alpha=0.001) == truth.cpdag() and truth.cpdag().edges == [("worn", "hot")]
    strengths, averaged = prob.bootstrap(rows, 20, tiers=[["worn", "air"], "*"])
    assert list(strengths.columns) == ["from", "to", "strength", "direction"]
    assert averaged.structure().compare(truth, dag=True)["shd"] == 0
    assert prob.learn(rows, algorithm="hybrid").structure().compare(truth)["recall"] == 1


def test_asking_why(pump: prob.FactorGraph) -> None:
    effect = pump.causal_effect("worn", "hot")
    assert effect["average_effect"]["yes"]["yes"] == approx(0.5)
    assert pump.adjustment_sets("hot", "loud") == [["worn"]]
    found = pump.sensitivity("hot", "yes", top=None)
    slopes = {it["name"]: it["derivative"] for it in found.parameters}
    assert found.probability == approx(0.15) and slopes["P(worn=yes)"] == approx(0.5)
    assert "P(hot=no | worn=no)" in pump.sensitivity("hot", "yes", top=1).to_svg()
    assert "do(worn)" in pump.query(do={"worn": "yes"}).to_svg()


def test_a_wide_noisy_or_and_its_labels_are_pickled() -> None:
    network, faults = prob.FactorGraph(), [f"fault {index}" for index in range(40)]
    for name in ["alarm", *faults]:
        network.add_variable(name, ["no", "yes"])
    network.set_noisy_or("alarm", "yes", dict.fromkeys(faults, ("yes", 0.5)), leak=0.1)
    assert pickle.loads(pickle.dumps(network)) == network
    for name in faults:
        network.set_conditional(name, [], [0.98, 0.02])
    network.annotate("alarm", label="The alarm", position=(10, 20))
    copy = pickle.loads(pickle.dumps(network))
    assert copy.query(targets="The alarm")["alarm"]["no"] == approx(0.9 * 0.99**40)
    assert copy == network and copy.annotation("alarm")["position"] == [10, 20]
    copy.set_noisy_max("alarm", {"fault 0": [[1, 0], [0.5, 0.5]]}, [0.9, 0.1])
    assert copy.table("alarm")["yes", "no"] == approx(0.45) and copy.children("fault 1") == []
