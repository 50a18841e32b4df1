from collections.abc import Iterable
from typing import Any, final

from ._native import _Frame, _Path, _Table

__all__ = ["Cnp", "fit", "forecast"]

def forecast(
    data: _Table,
    *,
    x: str,
    y: str,
    horizon: int,
    series: str | Iterable[str] | None = None,
    season: float | None = None,
    covariates: str | Iterable[str] | None = None,
    fit: bool = True,
    steps: int | None = None,
    level: float = 0.95,
    seed: int = 0,
    return_backtest: bool = False,
) -> _Frame: ...
def fit(
    data: _Table,
    *,
    series: str | Iterable[str],
    x: str | Iterable[str],
    y: str | Iterable[str],
    covariates: str | Iterable[str] | None = None,
    group: str | None = None,
    valid: _Table | None = None,
    log_y: bool = False,
    allow_outliers: bool = False,
    model: str | None = None,
    steps: int | None = None,
    width: int | None = None,
    layers: int | None = None,
    seed: int = 0,
) -> Cnp: ...

@final
class Cnp:
    @staticmethod
    def load(path: _Path) -> Cnp: ...
    @staticmethod
    def pretrained(
        like: _Table | None = None, *, series: str = "series", x: str = "x", y: str = "y"
    ) -> Cnp: ...
    def save(self, path: _Path) -> None: ...
    @property
    def report(self) -> dict[str, dict[str, Any]] | None: ...
    def predict(
        self, context: _Table, at: _Table | Iterable[Any] | None = None, *, level: float = 0.95
    ) -> _Frame: ...
    def sample(
        self,
        context: _Table,
        at: _Table | Iterable[Any] | None = None,
        count: int = 10,
        *,
        seed: int | None = None,
    ) -> _Frame: ...
    def evaluate(
        self, data: _Table, context: int, *, draws: int = 100, seed: int = 0
    ) -> dict[str, Any]: ...
