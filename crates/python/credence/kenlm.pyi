from collections.abc import Iterator
from os import PathLike
from typing import Final, Self, final

from typing_extensions import disjoint_base

__all__ = [
    "ARPALoadComplain",
    "Config",
    "FullScoreReturn",
    "LanguageModel",
    "LoadMethod",
    "Model",
    "State",
    "install",
]

def install() -> None: ...

@final
class LoadMethod:
    LAZY: Final = 0
    POPULATE_OR_LAZY: Final = 1
    POPULATE_OR_READ: Final = 2
    READ: Final = 3
    PARALLEL_READ: Final = 4

@final
class ARPALoadComplain:
    ALL: Final = 0
    EXPENSIVE: Final = 1
    NONE: Final = 2

@final
class Config:
    load_method: int
    show_progress: bool
    arpa_complain: int

@final
class State:
    def __hash__(self) -> int: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __lt__(self, other: State, /) -> bool: ...
    def __le__(self, other: State, /) -> bool: ...
    def __gt__(self, other: State, /) -> bool: ...
    def __ge__(self, other: State, /) -> bool: ...
    def __copy__(self) -> State: ...
    def __deepcopy__(self, _memo: object = None) -> State: ...

@final
class FullScoreReturn:
    def __new__(cls, log_prob: float, ngram_length: int, oov: bool) -> Self: ...
    @property
    def log_prob(self) -> float: ...
    @property
    def ngram_length(self) -> int: ...
    @property
    def oov(self) -> bool: ...

@disjoint_base
class Model:
    def __new__(cls, path: str | bytes | PathLike[str], config: Config | None = None) -> Self: ...
    @property
    def order(self) -> int: ...
    @property
    def path(self) -> bytes: ...
    def score(self, sentence: str | bytes, bos: bool = True, eos: bool = True) -> float: ...
    def perplexity(self, sentence: str | bytes) -> float: ...
    def full_scores(
        self, sentence: str | bytes, bos: bool = True, eos: bool = True
    ) -> Iterator[tuple[float, int, bool]]: ...
    def BeginSentenceWrite(self, state: State) -> None: ...
    def NullContextWrite(self, state: State) -> None: ...
    def BaseScore(self, in_state: State, word: str | bytes, out_state: State) -> float: ...
    def BaseFullScore(
        self, in_state: State, word: str | bytes, out_state: State
    ) -> FullScoreReturn: ...
    def __contains__(self, word: str | bytes, /) -> bool: ...

LanguageModel = Model
