"""Times cnp's training beside the same networks in PyTorch and JAX, 100 steps at a time in turn.

A step is Adam on 16 tasks in f32. The first 100 are not timed, since they compile. Every side
must give the same log-likelihood for the first weights on the first 16 tasks.
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from nn_compare import Side, report, run_cases

# The sizes are those of the context and the targets.
CASES: dict[str, dict[str, Any]] = {
    "plain": {"kind": "plain", "sizes": [25, 50]},
    "plain, peers as in the paper": {"kind": "plain", "sizes": [25, 50], "as_in_paper": True},
    "attentive": {"kind": "attentive", "sizes": [25, 25]},
    "convolutional": {"kind": "convolutional", "sizes": [25, 25]},
    "transformer": {"kind": "transformer", "sizes": [25, 25]},
    "predicting": {"kind": "plain", "sizes": [1000, 10_000], "predict": True},
}


def compare(name: str, case: dict[str, Any], args: argparse.Namespace) -> None:
    ours, peers = ["cnp", "cnp, drawing its tasks"], ["torch", "jax"]
    if args.device != "cpu":
        peers += ["torch-graph", "torch-compile-graph"]
    elif case["kind"] == "plain":
        peers += ["torch-compile"]
    if "predict" in case:
        ours, peers = ["cnp", "exact GP"], []
    script = str(Path(__file__).with_name("cnp_peers.py"))
    with tempfile.TemporaryDirectory() as folder:
        rest, env = [json.dumps(case), folder, args.device], dict(os.environ)
        sides = {side: Side([args.ours, side, *rest], env) for side in ours}
        sides |= {peer: Side([sys.executable, script, peer, *rest], env) for peer in peers}
    report(name, sides, args.repeats, tolerance=1e-4)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ours", help="the program compare_cnp")
    run_cases(parser, CASES, compare)


if __name__ == "__main__":
    main()
