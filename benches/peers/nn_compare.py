"""Times nn beside its peers, each in a process of its own, one epoch at a time in turn.

All start from the same weights and take the same rows in the same order, in f32. The first
epoch is not timed, since it compiles; its mean loss must agree.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

REFERENCE = {"sizes": [784, 625, 10], "activation": "sigmoid", "bias": False}
SGD = {"optimizer": "sgd", "rate": 0.05, "batch": 128}
ADAM = {"activation": "relu", "bias": True, "optimizer": "adam", "rate": 1e-3}

# A case without rows takes MNIST. The generative ones run on one thread.
CASES: dict[str, dict[str, Any]] = {
    "reference, MNIST": REFERENCE | SGD,
    "reference, dense inputs": REFERENCE | SGD | {"rows": 60_000},
    "784-256-128-10, Adam, MNIST": ADAM | {"sizes": [784, 256, 128, 10], "batch": 128},
    "small: 32-64-64-1, Adam": ADAM | {"sizes": [32, 64, 64, 1], "batch": 32, "rows": 16_000},
    "wide: 1024-4096-4096-10, Adam": ADAM
    | {"sizes": [1024, 4096, 4096, 10], "batch": 1024, "rows": 4096, "rate": 1e-5},
    "one row of the reference": REFERENCE | {"optimizer": None, "rate": 0, "batch": 1},
    "generative: p5, batch 1": {"model": "p5", "batch": 1},
    "generative: p5, batch 1,024": {"model": "p5", "batch": 1024},
    "generative: VAE step": {"model": "vae", "batch": 128},
}


class Side:
    """A process that runs one epoch for each line that it is sent."""

    def __init__(self, command: list[str], env: dict[str, str]) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=env)
        self.first_loss = self.epoch()[1]
        self.seconds: list[float] = []

    def epoch(self) -> tuple[float, float]:
        assert self.process.stdin and self.process.stdout
        print(file=self.process.stdin, flush=True)
        seconds, loss = self.process.stdout.readline().split()
        return float(seconds), float(loss)

    def finish(self) -> str:
        """Ends the process, and gives its median step and its peak of host memory."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        mebibytes = int(status.split("VmHWM:")[1].split()[0]) // 1024
        self.process.communicate()
        return f"{self.median() * 1e6:,.1f} | {mebibytes:,}"

    def median(self) -> float:
        return statistics.median(self.seconds)


def compare(name: str, case: dict[str, Any], args: argparse.Namespace) -> None:
    ours, peers, script, env = args.ours, ["torch"], "nn_peers.py", dict(os.environ)
    if "model" in case:
        ours, peers, script = args.generative, ["torch", "pixyz"], "nn_generative.py"
        env |= {"OMP_NUM_THREADS": "1", "RAYON_NUM_THREADS": "1"}
    elif case["optimizer"]:
        on_gpu = args.device != "cpu"
        peers += ["torch-graph", "torch-compile-graph"] if on_gpu else ["torch-compile"]
        peers += ["jax"]
    script = str(Path(__file__).with_name(script))
    with tempfile.TemporaryDirectory() as folder:
        spec = json.dumps(case)
        sides = {"nn": Side([ours, spec, folder, args.mnist, args.device], env)}
        for peer in filter(lambda peer: not args.peers or peer in args.peers, peers):
            sides[peer] = Side([sys.executable, script, peer, spec, folder, args.device], env)
    # Rounding differs between the sides, and an epoch of steps amplifies it.
    report(name, sides, args.repeats, tolerance=0.01)


def report(name: str, sides: dict[str, Side], repeats: int, tolerance: float) -> None:
    """Times the sides in turn, and prints a row for each. The first is ours."""
    for _ in range(repeats):
        for side in sides.values():
            side.seconds.append(side.epoch()[0])
    ours = next(iter(sides.values()))
    for label, side in sides.items():
        ratio = side.median() / ours.median()
        print(f"| {name} | {label} | {side.finish()} | {ratio:.2f} |", flush=True)
        if not math.isclose(side.first_loss, ours.first_loss, rel_tol=tolerance):
            sys.exit(f"{label} has a first loss of {side.first_loss}, and we {ours.first_loss}")


def run_cases(
    parser: argparse.ArgumentParser,
    cases: dict[str, dict[str, Any]],
    run_one: Callable[[str, dict[str, Any], argparse.Namespace], None],
) -> None:
    """Adds the options that xtask gives every comparison, and prints the chosen cases' table."""
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--only", default="", help="run the cases whose names contain this")
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    print(f"| on {args.device} | side | us a step | peak MiB on the host | time over ours |")
    print("|---|---|---|---|---|")
    for name, case in cases.items():
        if args.only in name:
            run_one(name, case, args)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ours", help="the program compare_nn")
    parser.add_argument("generative", help="the program compare_generative")
    parser.add_argument("mnist", help="the folder of MNIST's IDX files")
    parser.add_argument("--peers", nargs="*", help="run only these peers")
    run_cases(parser, CASES, compare)


if __name__ == "__main__":
    main()
