"""Probabilistic modelling.

- `prob`: Bayesian networks, Markov fields and distributions.
- `lm`: n-gram language models. `kenlm` has KenLM's interface to them.
- `nn`: neural networks for tables, as scikit-learn estimators.
- `cnp`: forecasting, and neural processes for many related series.
"""

import importlib
import sys
from types import ModuleType
from typing import TYPE_CHECKING

from . import _native
from ._native import TableSource, set_num_threads
from ._progress import show_progress

__version__: str = _native.VERSION
__all__ = [
    "DataWarning",
    "ImpossibleEvidenceError",
    "TableSource",
    "cnp",
    "kenlm",
    "lm",
    "nn",
    "prob",
    "set_num_threads",
    "show_progress",
]


class DataWarning(UserWarning):
    """Something about the input that may make a result less trustworthy."""


class ImpossibleEvidenceError(ValueError):
    """The model gives the evidence probability 0."""


if TYPE_CHECKING:
    from . import cnp, kenlm, lm, nn, prob
else:
    cnp, kenlm, lm, prob = _native.cnp, _native.kenlm, _native.lm, _native.prob
    # These lie inside the extension module, where `import credence.prob` would not look.
    sys.modules.update({module.__name__: module for module in (cnp, kenlm, lm, prob, prob.dist)})

    def __getattr__(name: str) -> ModuleType:
        # `nn` imports NumPy, which the programs can do without.
        if name == "nn":
            return importlib.import_module("credence.nn")
        raise AttributeError(f"module 'credence' has no attribute '{name}'")
