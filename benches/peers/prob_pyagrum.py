"""pyAgrum's side of `cargo xtask compare prob`. `compare_prob.rs` is ours, and prints the same.

prob_pyagrum.py ENGINE MODEL QUERIES   the seconds of each kind of query, and the last answers
prob_pyagrum.py learn DATA             the seconds from a CSV file to a network, and its BIC
"""

import json
import math
import resource
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyagrum as gum

# Quick work is repeated for so many seconds.
LEAST_SECONDS = 0.1
MOST_BYTES = 12 << 30


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    """The median seconds of `work`, and its result."""
    times: list[float] = []
    while sum(times) < LEAST_SECONDS:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def queries(engine: str, model: str, path: str) -> dict[str, Any]:
    cases = json.loads(Path(path).read_text())
    load, network = timed(lambda: gum.loadBN(model))
    nodes = sorted(network.nodes())

    def new_engine() -> gum.LazyPropagation | gum.ShaferShenoyInference:
        inference = getattr(gum, engine)(network)
        inference.setNumberOfThreads(1)
        return inference

    def all_marginals(some: list[Any], same_variables: bool = False) -> list[gum.Tensor]:
        inference = new_engine()
        for case in some:
            # Changing only the values keeps the junction tree.
            observe = inference.updateEvidence if same_variables else inference.setEvidence
            observe(case["evidence"])
            inference.makeInference()
            posteriors = [inference.posterior(node) for node in nodes]
        return posteriors

    def one_target(some: list[Any]) -> list[float]:
        inference = new_engine()
        for case in some:
            inference.setEvidence(case["evidence"])
            inference.setTargets({case["target"]})
            inference.makeInference()
            posterior = inference.posterior(case["target"])
        return posterior.tolist()

    new, same = cases["cases"], cases["same_vars"]
    first = timed(lambda: all_marginals(new[:1]))[0]
    every, posteriors = timed(lambda: all_marginals(new))
    marginals = [p for posterior in posteriors for p in posterior.tolist()]
    values = timed(lambda: all_marginals(same, True))[0]
    one, target = timed(lambda: one_target(new))
    seconds = [load, first, every / len(new), values / len(same), one / len(new)]
    return {"seconds": seconds, "answers": marginals + target}


def learn(path: str) -> dict[str, Any]:
    def climb() -> tuple[gum.BNLearner, gum.DAG]:
        learner = gum.BNLearner(path)
        learner.setNumberOfThreads(1)
        learner.useScoreBIC()
        learner.useNoPrior()
        learner.useGreedyHillClimbing()
        return learner, learner.learnDAG()

    seconds, (learner, graph) = timed(climb)
    name = learner.nameFromId
    bits = sum(
        learner.score(name(node), [*map(name, graph.parents(node))]) for node in graph.nodes()
    )
    return {"seconds": [seconds], "bic": bits * math.log(2)}


def main() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    gum.setNumberOfThreads(1)
    result = learn(sys.argv[2]) if sys.argv[1] == "learn" else queries(*sys.argv[1:])
    status = Path("/proc/self/status").read_text()
    result["peak_bytes"] = 1024 * int(status.split("VmHWM:")[1].split()[0])
    print(json.dumps(result))


if __name__ == "__main__":
    main()
