"""What Python's users expect of any package."""

import multiprocessing
import os
import re
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import credence
from credence import lm, nn, prob

ROOT = Path(__file__).parents[3]
X = np.random.default_rng(0).normal(size=(400, 3))


def train_until_stopped() -> None:
    nn.Regressor(epochs=10**9, hold_out=0).fit(X, X[:, 0])


def test_other_threads_run_and_ctrl_c_stops_the_work(capsys: pytest.CaptureFixture[str]) -> None:
    def interrupt_once_the_bar_shows() -> None:
        while "training [" not in capsys.readouterr().err:
            time.sleep(0.05)
        os.kill(os.getpid(), signal.SIGINT)

    credence.show_progress(True)
    threading.Thread(target=interrupt_once_the_bar_shows, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        train_until_stopped()
    credence.show_progress(None)
    assert nn.Regressor(()).fit(X, X[:, 0]).score(X, X[:, 0]) > 0.99


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_can_go_on(tides: lm.Model, lines: list[str]) -> None:
    expected = tides.perplexity(lines * 50)

    def score() -> None:
        sys.exit(int(not np.array_equal(tides.perplexity(lines * 50), expected)))

    child = multiprocessing.get_context("fork").Process(target=score, daemon=True)
    child.start()
    child.join(timeout=120)
    assert child.exitcode == 0


def test_the_thread_count_changes_no_sample(pump: prob.FactorGraph) -> None:
    samples = []
    for threads in (1, 3, None):
        credence.set_num_threads(threads)
        samples.append(pump.sample(50_000, seed=1))
    assert samples[0].equals(samples[1]) and samples[0].equals(samples[2])


def test_importing_brings_no_other_package() -> None:
    code = "import sys; from credence import *; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "credence.nn" in modules and not {"pandas", "polars", "pyarrow", "sklearn"} & set(
        modules
    )


def run(program: str, *arguments: object) -> subprocess.CompletedProcess[str]:
    code = f"import sys, credence._programs as programs; sys.exit(programs.{program}())"
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_the_programs_read_our_files(
    pump: prob.FactorGraph, tides: lm.Model, tmp_path: Path
) -> None:
    pump.save(tmp_path / "pump.bif")
    assert "0.400000" in run("prob", "query", tmp_path / "pump.bif", "-e", "hot=yes").stdout
    tides.save(tmp_path / "lm")
    drawn = run("lm", "generate", tmp_path / "lm", "-n", 3, "--seed", 5).stdout
    assert drawn.splitlines() == tides.generate(count=3, seed=5)
    nn.Classifier().fit({"kg": X[:, 0]}, np.where(X[:, 0] > 0, "van", "bike")).save(tmp_path / "nn")
    (tmp_path / "new.csv").write_text("kg\n2\n")
    assert "\nvan," in run("nn", "predict", tmp_path / "nn", tmp_path / "new.csv").stdout
    assert [
        run("cnp", *line.split()).returncode for line in ("-V", "eval a b --context 1", "x")
    ] == [0, 1, 2]


@pytest.mark.filterwarnings("ignore::credence.DataWarning")
@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_manuals_examples(page: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "kenlm", sys)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert examples
    exec("\n".join(examples), {})  # noqa: S102
