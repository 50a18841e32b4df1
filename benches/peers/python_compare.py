"""Times the Python package beside pyAgrum, KenLM and SciPy, in one process on one core.

The sides run in turn, and their answers must agree.
"""

import argparse
import gzip
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import kenlm
import numpy as np
import pandas as pd
import pyagrum as gum
from scipy import stats

import credence
from credence import lm, prob
from credence.prob import dist

NETWORKS = "alarm hepar2 win95pts pathfinder andes pigs water mildew barley diabetes munin link"
FAMILIES = [
    (dist.Bernoulli(0.3), stats.bernoulli(0.3)),
    (dist.Beta(2.5, 4), stats.beta(2.5, 4)),
    (dist.Binomial(200, 0.3), stats.binom(200, 0.3)),
    (dist.Categorical([0.1] * 10), stats.randint(0, 10)),
    (dist.Exponential(2), stats.expon(scale=0.5)),
    (dist.Gamma(3.5, 2), stats.gamma(3.5, scale=0.5)),
    (dist.Geometric(0.1), stats.geom(0.1)),
    (dist.Laplace(1, 2), stats.laplace(1, 2)),
    (dist.LogNormal(0, 0.5), stats.lognorm(0.5)),
    (dist.Normal(1, 2), stats.norm(1, 2)),
    (dist.Poisson(40), stats.poisson(40)),
    (dist.StudentT(7), stats.t(7)),
    (dist.Uniform(1, 3), stats.uniform(1, 2)),
]

Work = Callable[[], Any]
Case = tuple[str, Work, list[Work], Callable[[Any], Any]]
"""A name, our side, the peer's sides, and what turns our answer into theirs."""


def same(answer: object) -> object:
    return answer


def read(path: Path) -> bytes:
    packed = path.with_name(path.name + ".gz")
    return path.read_bytes() if path.exists() else gzip.decompress(packed.read_bytes())


def open_network(data: Path, name: str) -> tuple[prob.FactorGraph, Any]:
    with tempfile.NamedTemporaryFile(suffix=".bif") as file:
        Path(file.name).write_bytes(read(data / f"networks/bif/{name}.bif"))
        return prob.FactorGraph.load(file.name), gum.loadBN(file.name)


def by_pyagrum(engine: Any, network: Any, names: list[str], cases: list[Any]) -> list[list[float]]:
    inference, nodes, rows = engine(network), [network.idFromName(name) for name in names], []
    inference.setNumberOfThreads(1)
    for evidence in cases:
        inference.setEvidence(evidence)
        inference.makeInference()
        rows.append([p for node in nodes for p in inference.posterior(node).tolist()])
    return rows


def by_us(network: prob.FactorGraph, cases: list[Any]) -> list[prob.Posterior]:
    fresh = network.copy()  # It has compiled nothing yet.
    return [fresh.query(evidence) for evidence in cases]


def flattened(posteriors: list[prob.Posterior]) -> list[list[float]]:
    return [[p for row in posterior.values() for p in row.values()] for posterior in posteriors]


def marginals(data: Path) -> Iterator[Case]:
    for name in NETWORKS.split():
        ours, theirs = open_network(data, name)
        cases = json.loads(read(data / f"networks/queries/{name}.json"))["cases"]
        # pyAgrum takes seconds for each case of link, and runs out of memory on the eighth.
        cases = [case["evidence"] for case in cases[: 2 if name == "link" else None]]
        engines = [gum.LazyPropagation] + [gum.ShaferShenoyInference] * (name != "link")
        peers: list[Work] = [
            partial(by_pyagrum, it, theirs, ours.variables, cases) for it in engines
        ]
        yield name, partial(by_us, ours, cases), peers, flattened


def frames(data: Path) -> Iterator[Case]:
    """A quarter of the variables are columns, and a tenth of their cells are empty."""
    for name in ("alarm", "insurance"):
        ours, theirs = open_network(data, name)
        frame = ours.sample(10_000, seed=0, frame="pandas")[ours.variables[::4]]
        frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.1)

        def loop(frame: Any = frame, theirs: Any = theirs, names: Any = ours.variables) -> object:
            rows = frame.to_dict("records")
            cases = [{key: cell for key, cell in row.items() if pd.notna(cell)} for row in rows]
            return by_pyagrum(gum.LazyPropagation, theirs, names, cases)

        yield name, partial(ours.query_cases, frame), [loop], lambda found: found.iloc[:, 1:-1]


def word_by_word(module: Any, model: Any, sentences: list[list[str]]) -> list[float]:
    totals, state, other = [], module.State(), module.State()
    for words in sentences:
        model.BeginSentenceWrite(state)
        total = 0.0
        for word in words:
            total += model.BaseScore(state, word, other)
            state, other = other, state
        totals.append(total)
    return totals


def decode(module: Any, path: Path, sentences: list[str]) -> list[Any]:
    """The beams that pyctcdecode, imported anew with this `kenlm`, finds in noisy spellings."""
    for name in [name for name in sys.modules if name.startswith("pyctcdecode")]:
        del sys.modules[name]
    sys.modules["kenlm"] = module
    import pyctcdecode

    labels, rng = ["", " ", *"abcdefghijklmnopqrstuvwxyz"], np.random.default_rng(0)
    decoder, beams = pyctcdecode.build_ctcdecoder(labels, str(path)), []
    for sentence in sentences:
        spoken = [at for sign in sentence if sign in labels for at in (labels.index(sign), 0)]
        logits = rng.normal(size=(len(spoken), len(labels))) + 5 * np.eye(len(labels))[spoken]
        beams += [(beam[0], beam[3], beam[4]) for beam in decoder.decode_beams(logits)]
    return beams


def language(data: Path) -> Iterator[Case]:
    """A 5-gram model of WikiText-2, which KenLM holds in its probing tables."""
    text = read(data / "wikitext-2/wiki.test.tokens").decode()
    documents = [line for line in text.splitlines() if line.strip()]
    sentences = [part for line in documents for part in line.split(" . ") if part.strip()]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "wiki.arpa")
        lines = read(data / "wikitext-2/wiki.train.tokens").splitlines()
        model = lm.train(lines, 5, output=path)
        ours, theirs = credence.kenlm.Model(path), kenlm.Model(str(path))
        spoken = [sentence.lower()[:80] for sentence in sentences[:30]]
        found, expected = (decode(module, path, spoken) for module in (credence.kenlm, kenlm))
    assert [beam[0] for beam in found] == [beam[0] for beam in expected]
    gap = np.abs(np.array([it[1:] for it in found]) - [it[1:] for it in expected]).max()
    assert gap < 1e-4, gap
    print(f"| pyctcdecode | the same {len(found)} beams, with scores within {gap:.1g} | | | |")

    def loop(model: Any, texts: list[str]) -> list[float]:
        return [model.score(text) for text in texts]

    words = [sentence.split() for sentence in sentences]
    yield (
        "score(sentence)",
        partial(loop, ours, sentences),
        [partial(loop, theirs, sentences)],
        same,
    )
    one_by_one = partial(word_by_word, credence.kenlm, ours, words)
    yield "BaseScore", one_by_one, [partial(word_by_word, kenlm, theirs, words)], same
    together = partial(model.score, documents, unseen_words=1)
    yield "a list of documents", together, [partial(loop, theirs, documents)], same


def distributions(_data: Path) -> Iterator[Case]:
    levels = np.random.default_rng(0).random(1_000_000)
    for ours, theirs in FAMILIES:
        name, values = type(ours).__name__, ours.sample(len(levels), seed=0)
        yield f"{name} CDF", partial(ours.cdf, values), [partial(theirs.cdf, values)], same
        yield (
            f"{name} quantile",
            partial(ours.quantile, levels),
            [partial(theirs.ppf, levels)],
            same,
        )


def race(case: Case, repeats: int) -> tuple[float, float]:
    """The median seconds of the fastest peer, and ours."""
    name, ours, peers, translate = case
    seconds: list[list[float]] = [[] for _ in range(len(peers) + 1)]
    for _ in range(repeats):
        answers = []
        for times, side in zip(seconds, [ours, *peers], strict=True):
            start = time.perf_counter()
            answers.append(side())
            times.append(time.perf_counter() - start)
    # pyAgrum does not renormalise the rounded rows of the files, and KenLM adds in 32 bits.
    for answer in answers[1:]:
        np.testing.assert_allclose(translate(answers[0]), answer, 1e-5, 1e-5, err_msg=name)
    return min(map(statistics.median, seconds[1:])), statistics.median(seconds[0])


def import_seconds() -> float:
    code = "import numpy, time; t = time.perf_counter(); from credence import *; "
    code += "print(time.perf_counter() - t)"
    return statistics.median(
        float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(9)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", default="")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    credence.set_num_threads(1)
    gum.setNumberOfThreads(1)
    warnings.simplefilter("ignore", credence.DataWarning)
    print("| work | case | the peer's ms | our ms | ratio |\n|---|---|---|---|---|")
    for group in (marginals, frames, language, distributions):
        if args.only not in group.__name__:
            continue
        ratios = []
        for case in group(args.data):
            theirs, ours = race(case, args.repeats)
            ratios.append(theirs / ours)
            cells = f"{case[0]} | {theirs * 1e3:.2f} | {ours * 1e3:.2f} | {ratios[-1]:.2f}"
            print(f"| {group.__name__} | {cells} |", flush=True)
        print(
            f"| {group.__name__} | geometric mean | | | {statistics.geometric_mean(ratios):.2f} |"
        )
    print(f"| import | every module, after NumPy | | {import_seconds() * 1e3:.1f} | |")


if __name__ == "__main__":
    main()
