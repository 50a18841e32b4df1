"""What `prob` learns, and how fast, beside pyAgrum, pgmpy and bnlearn.

bnlearn needs an `Rscript` on the path that has it, such as that of conda-forge's `r-bnlearn`.
Times are CPU seconds on one thread. Ours is the whole program, and a peer's is one call.
"""

import json
import os
import resource
import shutil
import statistics
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import pandas as pd
import pyagrum as gum
from commands import options, process
from pgmpy.causal_discovery import PC
from pyagrum.skbn import createBNClassifier
from sklearn.metrics import log_loss, roc_auc_score

SAMPLES, ROWS = 5, 5000


class Bench:
    def __init__(self, program: Path, data: Path, repeats: int) -> None:
        self.program, self.data, self.repeats = program, data, repeats
        self.has_r = shutil.which("Rscript") is not None

    def ours(self, *arguments: str | Path) -> str:
        return process(self.program, *arguments, "--threads", "1")()

    def our_seconds(self, *arguments: str | Path) -> float:
        def spent() -> float:
            usage = resource.getrusage(resource.RUSAGE_CHILDREN)
            return usage.ru_utime + usage.ru_stime

        before = spent()
        self.ours(*arguments)
        return spent() - before

    def structures(self) -> None:
        print("Structural Hamming distance between equivalence classes, as a mean.\n")
        print("| network | ours | pyAgrum's MIIC | bnlearn's tabu |\n|---|---|---|---|")
        for name in ["asia", "alarm", "insurance", "hailfinder"]:
            truth, distances = self.data / f"networks/bif/{name}.bif.gz", []
            for seed in range(1, SAMPLES + 1):
                self.ours("sample", truth, "-n", str(ROWS), "--seed", str(seed), "-o", "rows.csv")
                self.ours("learn", "rows.csv", "-o", "ours.bif")
                Path("miic.txt").write_text(miic(labels("rows.csv")))
                graphs = ["ours.bif", "miic.txt"]
                if self.has_r:
                    Path("tabu.txt").write_text(bnlearn("rows.csv", "cat(modelstring(tabu(d)))"))
                    graphs.append("tabu.txt")
                found = [self.ours("compare", graph, truth, "--json") for graph in graphs]
                distances.append([json.loads(text)["shd"] for text in found])
            means = [f"{statistics.mean(each):.1f}" for each in zip(*distances, strict=True)]
            print(f"| {name} | {' | '.join(means)} |", flush=True)

    def classifiers(self) -> None:
        print("\n| table | AUC, ours / pyAgrum's | log-loss | seconds |\n|---|---|---|---|")
        for name, target in [("pima", "Outcome"), ("german", "credit_risk")]:
            train, test = (
                self.data / f"tables/classify/{name}.{it}.csv.gz" for it in ["train", "test"]
            )
            seconds = self.our_seconds("learn", train, "--target", target, "-o", "ours.bif")
            ours = json.loads(self.ours("eval", "ours.bif", test, "--target", target, "--json"))
            known, new, peer = pd.read_csv(train), pd.read_csv(test), createBNClassifier()
            their_seconds = cpu_seconds(peer.fit, known.drop(columns=target), known[target])
            chances = peer.predict_proba(new.drop(columns=target))[:, 1]
            auc, loss = roc_auc_score(new[target], chances), log_loss(new[target], chances)
            print(
                f"| {name} | {ours['auc']:.3f} / {auc:.3f} | {ours['log_loss']:.3f} / {loss:.3f} "
                f"| {seconds:.2f} / {their_seconds:.2f} |"
            )

    def speeds(self) -> None:
        print("\n| case | peer, s | ours, s | ratio |\n|---|---|---|---|")
        sachs = self.data / "tables/sachs_discrete.tsv.gz"
        alarm = self.data / "tables/alarm20k.csv.gz"
        bootstrap: list[str | Path] = ["bootstrap", sachs, "-n", "200"]
        pc: list[str | Path] = ["learn", alarm, "--algorithm", "pc", "-o", "ours.bif"]
        if self.has_r:
            for search in ["hc", "tabu"]:
                call = f'boot.strength(d, R=200, algorithm="{search}")'
                self.race(f"bootstrap on Sachs, bnlearn's {search}", bootstrap, timed(sachs, call))
            self.race("PC on alarm20k, bnlearn", pc, timed(alarm, "pc.stable(d)"))
        peer = PC("stable", "g_sq", significance_level=0.05, n_jobs=1, show_progress=False)
        self.race("PC on alarm20k, pgmpy", pc, lambda: cpu_seconds(peer.fit, labels(alarm)))

    def race(self, name: str, arguments: list[str | Path], peer: Callable[[], float]) -> None:
        rounds = [(peer(), self.our_seconds(*arguments)) for _ in range(self.repeats)]
        theirs, ours = (statistics.median(times) for times in zip(*rounds, strict=True))
        print(f"| {name} | {theirs:.2f} | {ours:.3f} | {theirs / ours:.1f} |", flush=True)


def labels(table: str | Path) -> pd.DataFrame:
    """Categories that no peer can take for numbers or for missing values."""
    rows = pd.read_csv(table, dtype=str, keep_default_na=False)
    return rows.apply(lambda column: "s" + pd.Series(pd.factorize(column)[0]).astype(str))


def miic(rows: pd.DataFrame) -> str:
    learner = gum.BNLearner(rows)
    learner.useMIIC()
    learner.useSmoothingPrior(1e-5)
    arcs = (" -> ".join(map(learner.nameFromId, arc)) for arc in learner.learnDAG().arcs())
    return "\n".join([*rows.columns, *arcs])


def bnlearn(table: str | Path, code: str) -> str:
    """What `code` prints, with the table as `d`."""
    read = "read.delim" if ".tsv" in str(table) else "read.csv"
    start = f'd <- {read}(commandArgs(TRUE), colClasses="factor", na.strings="", check.names=FALSE)'
    return process("Rscript", "-e", f"library(bnlearn); {start}; {code}", table)()


def timed(table: Path, call: str) -> Callable[[], float]:
    return lambda: float(bnlearn(table, f"cat(sum(system.time({call})[1:2]))"))


def cpu_seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def main() -> None:
    args = options()
    bench = Bench(args.program.resolve(), args.data.resolve(), args.repeats)
    if not bench.has_r:
        print("bnlearn is left out, since there is no Rscript.\n")
    warnings.simplefilter("ignore")
    gum.setNumberOfThreads(1)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        bench.structures()
        bench.classifiers()
        bench.speeds()


if __name__ == "__main__":
    main()
