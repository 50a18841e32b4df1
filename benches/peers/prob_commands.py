"""The other commands of `prob`, as whole processes, beside one call each in a running pyAgrum."""

import gzip
import random
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pyagrum as gum
from commands import Case, main, process


def approximate(engine: type, network: gum.BayesNet, iterations: int | None) -> None:
    inference = engine(network)
    inference.setEvidence({"jaundice": "present", "alcoholism": "absent"})
    if iterations:
        inference.setEpsilon(1e-30)
        inference.setMinEpsilonRate(1e-30)
        inference.setMaxIter(iterations)
    inference.makeInference()


def fit(table: str, network: gum.BayesNet, em: bool = False) -> None:
    learner = gum.BNLearner(table, network)
    learner.setNumberOfThreads(1)
    learner.useSmoothingPrior(1)
    if em:
        learner.useEM(1e-4)
        learner.EMsetMaxIter(1)
    learner.learnParameters(network.dag())


def learn(table: str) -> None:
    learner = gum.BNLearner(table)
    learner.setNumberOfThreads(1)
    learner.useScoreBIC()
    learner.useGreedyHillClimbing()
    learner.learnDAG()


def cases(program: Path, data: Path) -> Iterator[Case]:
    def ours(line: str) -> Callable[[], str]:
        return process(program, *line.split(), "--threads", "1")

    gum.setNumberOfThreads(1)
    for name in ["hepar2", "insurance", "pigs"]:
        packed = (data / f"networks/bif/{name}.bif.gz").read_bytes()
        Path(f"{name}.bif").write_bytes(gzip.decompress(packed))
    hepar2, insurance = gum.loadBN("hepar2.bif"), gum.loadBN("insurance.bif")

    for method, engine, count in [
        ("propagation", gum.LoopyBeliefPropagation, None),
        ("weighting -n 5000", gum.WeightedSampling, 5000),
        ("gibbs -n 2000", gum.GibbsSampling, 2000),
    ]:
        query = ours(f"query hepar2.bif -e jaundice=present -e alcoholism=absent --method {method}")
        yield f"query --method {method}", query, partial(approximate, engine, hepar2, count)
    draw = partial(gum.generateSample, insurance, 50_000, "theirs.csv", with_labels=True)
    yield "sample -n 50000", ours("sample insurance.bif -n 50000 -o rows.csv"), draw

    ours("sample insurance.bif -n 500000 -o many.csv")()
    line = "fit insurance.bif {} --prior 1 -o fitted.bif"
    yield "fit", ours(line.format("many.csv")), partial(fit, "many.csv", insurance)
    header, *rows = Path("rows.csv").read_text().splitlines()[:1001]
    rng = random.Random(0)
    gaps = [",".join(c if rng.random() > 0.1 else "?" for c in row.split(",")) for row in rows]
    Path("gaps.csv").write_text("\n".join([header, *gaps]))
    yield "fit by EM", ours(line.format("gaps.csv")), partial(fit, "gaps.csv", insurance, em=True)

    ours("sample hepar2.bif -n 10000 -o patients.csv")()
    yield "learn", ours("learn patients.csv -o learnt.bif"), partial(learn, "patients.csv")
    convert = ours("convert pigs.bif -o pigs.net")
    yield "convert", convert, lambda: gum.saveBN(gum.loadBN("pigs.bif"), "theirs.net")


if __name__ == "__main__":
    main(cases)
