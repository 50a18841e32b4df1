from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Literal, Self, TypeAlias, TypedDict, Unpack, final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._answers import Explanation as Explanation
from .._answers import Posterior as Posterior
from .._native import _Frame, _Path, _Table
from . import dist as dist

__all__ = [
    "Explanation",
    "FactorGraph",
    "Posterior",
    "Sensitivity",
    "Structure",
    "Table",
    "bootstrap",
    "cross_validate",
    "dist",
    "learn",
    "pc",
]

_Names: TypeAlias = str | Iterable[str]
_State: TypeAlias = str | float
_Evidence: TypeAlias = Mapping[str, _State | None]
_Weights: TypeAlias = str | Literal[False]

class _Given(TypedDict, total=False):
    do: _Evidence | None
    soft: Mapping[str, Sequence[float]] | None
    memory: float | None

class _Reading(TypedDict, total=False):
    weights: _Weights | None
    missing: _Names | None

class _Fitting(_Reading, total=False):
    prior: float | None
    prior_total: float | None

class _Columns(_Fitting, total=False):
    ignore: _Names | None
    categorical: _Names | None
    numeric: _Names | None
    bins: int | None
    edges: Mapping[str, Sequence[float]] | None

class _Learning(_Columns, total=False):
    target: str | None
    algorithm: Literal["tabu", "pc", "pc-tabu", "hybrid", "naive-bayes", "tan", "ban"] | None
    score: Literal["bic", "bdeu"]
    ess: float | None
    alpha: float | None
    require: Sequence[tuple[str, str]] | None
    forbid: Sequence[tuple[str, str]] | None
    tiers: Sequence[_Names] | None
    max_parents: int | None
    tabu: int | None
    restarts: int | None
    seed: int

def learn(data: _Table, **options: Unpack[_Learning]) -> FactorGraph: ...
def pc(data: _Table, **options: Unpack[_Learning]) -> Structure: ...
def cross_validate(data: _Table, folds: int, **options: Unpack[_Learning]) -> dict[str, float]: ...
def bootstrap(
    data: _Table,
    resamples: int | None = None,
    *,
    threshold: float | None = None,
    **options: Unpack[_Learning],
) -> tuple[_Frame, FactorGraph]: ...

@final
class Structure:
    __hash__: ClassVar[None]  # type: ignore[assignment]
    def __new__(
        cls,
        arcs: Iterable[Sequence[str]] | None = None,
        edges: Iterable[Sequence[str]] | None = None,
        nodes: _Names | None = None,
    ) -> Self: ...
    @staticmethod
    def load(path: _Path) -> Structure: ...
    @staticmethod
    def parse(text: str) -> Structure: ...
    def save(self, path: _Path) -> None: ...
    @property
    def nodes(self) -> list[str]: ...
    @property
    def arcs(self) -> list[tuple[str, str]]: ...
    @property
    def edges(self) -> list[tuple[str, str]]: ...
    def fit(self, data: _Table, **options: Unpack[_Columns]) -> FactorGraph: ...
    def cpdag(self) -> Structure: ...
    def compare(self, reference: Structure, *, dag: bool = False) -> dict[str, Any]: ...
    def adjustment_sets(
        self, cause: str, effect: str, *, unobserved: _Names | None = None
    ) -> list[list[str]]: ...
    def to_svg(self) -> str: ...
    def to_dot(self) -> str: ...
    def _repr_svg_(self) -> str | None: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __getnewargs__(self) -> tuple[Any, ...]: ...

@final
class Sensitivity:
    @property
    def probability(self) -> float: ...
    @property
    def parameters(self) -> list[dict[str, Any]]: ...
    def to_svg(self) -> str: ...
    def _repr_svg_(self) -> str | None: ...

@final
class Table:
    @property
    def variables(self) -> list[str]: ...
    @property
    def given(self) -> list[str]: ...
    @property
    def states(self) -> list[list[str]]: ...
    @property
    def values(self) -> NDArray[np.float64]: ...
    def __getitem__(self, key: _State | tuple[_State, ...], /) -> float: ...

@final
class FactorGraph:
    __hash__: ClassVar[None]  # type: ignore[assignment]
    @staticmethod
    def load(path: _Path) -> FactorGraph: ...
    @staticmethod
    def parse(text: str) -> FactorGraph: ...
    def save(self, path: _Path) -> None: ...
    def copy(self) -> FactorGraph: ...
    def add_variable(self, name: str, states: Iterable[_State]) -> None: ...
    def set_conditional(self, child: str, parents: _Names, values: ArrayLike) -> None: ...
    def set_noisy_or(
        self,
        child: str,
        present: _State,
        causes: Mapping[str, tuple[_State, float]],
        leak: float = 0.0,
    ) -> None: ...
    def set_noisy_max(
        self,
        child: str,
        effects: Mapping[str, ArrayLike],
        leak: Sequence[float],
        *,
        absent_last: bool = False,
    ) -> None: ...
    def add_factor(self, variables: _Names, values: ArrayLike) -> None: ...
    def add_arc(self, parent: str, child: str) -> None: ...
    def remove_arc(self, parent: str, child: str) -> None: ...
    def confirm_arc(self, parent: str, child: str) -> None: ...
    @property
    def variables(self) -> list[str]: ...
    @property
    def arcs(self) -> list[tuple[str, str]]: ...
    @property
    def open_arcs(self) -> list[tuple[str, str]]: ...
    @property
    def is_bayesian_network(self) -> bool: ...
    @property
    def bic(self) -> float | None: ...
    def states(self, variable: str) -> list[str]: ...
    def parents(self, variable: str) -> list[str]: ...
    def children(self, variable: str) -> list[str]: ...
    def markov_blanket(self, variable: str) -> list[str]: ...
    def structure(self) -> Structure: ...
    def annotation(self, variable: str) -> dict[str, Any]: ...
    def annotate(
        self,
        variable: str,
        *,
        label: str | None = None,
        state_labels: Sequence[str] | None = None,
        comment: str | None = None,
        position: Sequence[float] | None = None,
    ) -> None: ...
    def table(self, variable: str) -> Table: ...
    def factors(self) -> list[tuple[list[str], NDArray[np.float64], bool]]: ...
    def query(
        self,
        evidence: _Evidence | None = None,
        targets: _Names | None = None,
        *,
        method: Literal["exact", "propagation", "weighting", "gibbs"] = "exact",
        samples: int | None = None,
        iterations: int | None = None,
        seed: int | None = None,
        **given: Unpack[_Given],
    ) -> Posterior: ...
    def query_cases(
        self,
        cases: _Table,
        targets: _Names | None = None,
        *,
        id: str | None = None,
        missing: _Names | None = None,
        likeliest: bool = False,
        evidence: _Evidence | None = None,
        **given: Unpack[_Given],
    ) -> _Frame: ...
    def map_cases(
        self,
        cases: _Table,
        variables: _Names | None = None,
        *,
        id: str | None = None,
        missing: _Names | None = None,
        evidence: _Evidence | None = None,
        **given: Unpack[_Given],
    ) -> _Frame: ...
    def ln_evidence(self, evidence: _Evidence | None = None, **given: Unpack[_Given]) -> float: ...
    def joint(
        self,
        variables: _Names,
        given: _Names | None = None,
        *,
        evidence: _Evidence | None = None,
        **others: Unpack[_Given],
    ) -> Table: ...
    def map(
        self,
        evidence: _Evidence | None = None,
        variables: _Names | None = None,
        **given: Unpack[_Given],
    ) -> Explanation: ...
    def d_separated(
        self,
        left: _Names,
        right: _Names,
        given: _Names | None = None,
        *,
        evidence: _Evidence | None = None,
        **others: Unpack[_Given],
    ) -> bool: ...
    def independence(
        self,
        left: _Names,
        right: _Names,
        given: _Names | None = None,
        *,
        evidence: _Evidence | None = None,
        **others: Unpack[_Given],
    ) -> dict[str, Any]: ...
    def most_informative(
        self,
        goal: str,
        evidence: _Evidence | None = None,
        *,
        among: _Names | None = None,
        **given: Unpack[_Given],
    ) -> dict[str, float]: ...
    def sample(
        self,
        count: int,
        evidence: _Evidence | None = None,
        *,
        seed: int | None = None,
        frame: Literal["pandas", "polars", "pyarrow", "dict"] | None = None,
        **given: Unpack[_Given],
    ) -> _Frame: ...
    def causal_effect(
        self,
        cause: str,
        effect: str,
        evidence: _Evidence | None = None,
        *,
        control: _State | None = None,
        **given: Unpack[_Given],
    ) -> dict[str, Any]: ...
    def adjustment_sets(
        self, cause: str, effect: str, *, unobserved: _Names | None = None
    ) -> list[list[str]]: ...
    def sensitivity(
        self,
        variable: str,
        state: _State,
        evidence: _Evidence | None = None,
        *,
        top: int | None = ...,
        spread: float | None = None,
        zeros: bool = False,
        **given: Unpack[_Given],
    ) -> Sensitivity: ...
    def fit(self, data: _Table, **options: Unpack[_Fitting]) -> FactorGraph: ...
    def ln_likelihood(self, data: _Table, **options: Unpack[_Reading]) -> float: ...
    def evaluate(
        self, data: _Table, target: str | None = None, **options: Unpack[_Reading]
    ) -> dict[str, float]: ...
    def cross_validate(
        self,
        data: _Table,
        folds: int,
        target: str | None = None,
        *,
        seed: int = 0,
        **options: Unpack[_Fitting],
    ) -> dict[str, float]: ...
    def to_svg(self, *, factors: bool = False) -> str: ...
    def to_dot(self, *, factors: bool = False) -> str: ...
    def _repr_svg_(self) -> str | None: ...
    def __len__(self) -> int: ...
    def __contains__(self, name: object, /) -> bool: ...
    def __eq__(self, other: object, /) -> bool: ...
