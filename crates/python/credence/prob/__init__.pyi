from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Literal, TypeAlias, TypedDict, Unpack, final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._answers import Explanation as Explanation
from .._answers import Posterior as Posterior
from .._native import _Frame, _Path, _Table
from . import dist as dist

__all__ = ["Explanation", "FactorGraph", "Posterior", "Table", "dist", "learn"]

_Names: TypeAlias = str | Iterable[str]
_State: TypeAlias = str | float
_Evidence: TypeAlias = Mapping[str, _State | None]
_Weights: TypeAlias = str | Literal[False]

class _Given(TypedDict, total=False):
    do: _Evidence | None
    soft: Mapping[str, Sequence[float]] | None
    memory: float | None

def learn(
    data: _Table,
    *,
    ignore: _Names | None = None,
    categorical: _Names | None = None,
    numeric: _Names | None = None,
    bins: int | None = None,
    score: Literal["bic", "bdeu"] = "bic",
    ess: float | None = None,
    require: Sequence[tuple[str, str]] | None = None,
    forbid: Sequence[tuple[str, str]] | None = None,
    max_parents: int | None = None,
    tabu: int | None = None,
    restarts: int | None = None,
    seed: int = 0,
    prior: float | None = None,
    prior_total: float | None = None,
    weights: _Weights | None = None,
    missing: _Names | None = None,
) -> FactorGraph: ...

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
    def fit(
        self,
        data: _Table,
        *,
        prior: float | None = None,
        prior_total: float | None = None,
        weights: _Weights | None = None,
        missing: _Names | None = None,
    ) -> FactorGraph: ...
    def ln_likelihood(
        self, data: _Table, *, weights: _Weights | None = None, missing: _Names | None = None
    ) -> float: ...
    def to_svg(self, *, factors: bool = False) -> str: ...
    def to_dot(self, *, factors: bool = False) -> str: ...
    def _repr_svg_(self) -> str | None: ...
    def __len__(self) -> int: ...
    def __contains__(self, name: object, /) -> bool: ...
    def __eq__(self, other: object, /) -> bool: ...
