"""The scripts `prob`, `lm`, `nn` and `cnp`."""

import signal
import sys
from functools import partial

from ._native import run_program


def _run(name: str) -> int:
    # Python's own handler would only take note of Ctrl-C until the program is over.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return run_program(name, [name, *sys.argv[1:]])


prob, lm, nn, cnp = (partial(_run, name) for name in ("prob", "lm", "nn", "cnp"))
