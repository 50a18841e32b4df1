from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, Protocol, Self, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from . import cnp as cnp
from . import kenlm as kenlm
from . import lm as lm
from . import prob as prob

__all__ = [
    "VERSION",
    "TableModel",
    "TableSource",
    "cnp",
    "is_missing",
    "kenlm",
    "lm",
    "prob",
    "run_program",
    "set_num_threads",
]

class _ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = ..., /) -> object: ...

_Path: TypeAlias = str | PathLike[str]
_Table: TypeAlias = (
    _Path
    | TableSource
    | _ArrowStream
    | Mapping[Any, Any]
    | Sequence[Mapping[Any, Any]]
    | NDArray[Any]
)
# A pandas, Polars or Arrow frame, or a dict of arrays.
_Frame: TypeAlias = Any  # noqa: PYI047

VERSION: str

@final
class TableSource:
    def __new__(
        cls,
        path: _Path,
        *,
        delimiter: str | None = None,
        decimal: str | None = None,
        date_order: str | None = None,
    ) -> Self: ...

@final
class TableModel:
    @staticmethod
    def fit(
        data: _Table,
        targets: Sequence[str],
        added: Sequence[tuple[str, object]],
        settings: Mapping[str, Any],
    ) -> tuple[TableModel, list[str]]: ...
    @staticmethod
    def load(path: _Path) -> TableModel: ...
    def save(self, path: _Path) -> None: ...
    def export_onnx(self, path: _Path, level: float | None = None) -> None: ...
    def predict(self, data: _Table, level: float | None = None) -> NDArray[np.float64]: ...
    def coefficients(self) -> list[tuple[str, list[tuple[str, float]]]] | None: ...
    @property
    def classes(self) -> list[list[str]]: ...
    @property
    def columns(self) -> list[str]: ...
    @property
    def losses(self) -> list[tuple[float, float | None]]: ...

def is_missing(text: str) -> bool: ...
def run_program(name: str, arguments: Sequence[str]) -> int: ...
def set_num_threads(threads: int | None) -> None: ...
