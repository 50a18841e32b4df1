"""A network's answers, which are dicts with a few attributes."""

import math
from typing import Any, Protocol


class _Found(Protocol):
    def to_svg(self) -> str: ...
    def is_small(self) -> bool: ...


class Posterior(dict[str, dict[str, float]]):
    """The probability of each state of each target, as `posterior[variable][state]`."""

    __module__ = "credence.prob"

    ln_evidence: float | None = None
    """The natural logarithm of the probability of the evidence. Gibbs sampling gives none."""
    converged: bool = True
    diagnostics: dict[str, float] | None = None
    """What an approximation knows about its own error."""
    _found: _Found | None = None

    def to_svg(self) -> str:
        """A picture of the network, with a bar for each state of each target."""
        if self._found is None:
            raise ValueError("a copy of a posterior has no network to draw")
        return self._found.to_svg()

    def _repr_svg_(self) -> str | None:
        return self.to_svg() if self._found and self._found.is_small() else None

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_found"}


class Explanation(dict[str, str]):
    """The most probable combination of states, by variable."""

    __module__ = "credence.prob"

    ln_probability: float = math.nan
    """The natural logarithm of its probability, given the evidence."""
    ln_evidence: float = math.nan

    @property
    def probability(self) -> float:
        """Its probability, given the evidence."""
        return math.exp(self.ln_probability)
