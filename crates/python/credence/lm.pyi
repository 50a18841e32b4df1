from collections.abc import Iterable, Sequence
from os import PathLike
from typing import TypeAlias, final, overload

import numpy as np
from numpy.typing import NDArray

from ._native import _Frame, _Path

__all__ = ["Filter", "Model", "State", "convert", "mix", "train"]

_Documents: TypeAlias = Iterable[str | bytes | None]
_Files: TypeAlias = _Path | Iterable[PathLike[str]]
_Text: TypeAlias = _Files | _Documents

def train(
    text: _Text,
    order: int,
    *,
    tokenizer: _Path | None = None,
    normalize: str | None = None,
    sentence_markers: bool | None = None,
    smoothing: str | None = None,
    weight: float | None = None,
    discount: float | None = None,
    tune_on: _Text | None = None,
    prune: Sequence[int] | None = None,
    min_count: int | None = None,
    vocabulary_size: int | None = None,
    vocabulary: Iterable[str] | None = None,
    memory: int | None = None,
    temp_dir: _Path | None = None,
    output: _Path | None = None,
    field: str | None = None,
    bad_records: _Path | None = None,
) -> Model: ...
def convert(
    source: _Path,
    target: _Path,
    *,
    bits: int | None = None,
    max_size: int | None = None,
    tokenizer: _Path | None = None,
    normalize: str | None = None,
    memory: int | None = None,
    temp_dir: _Path | None = None,
) -> None: ...
def mix(
    models: Sequence[Model],
    *,
    tune_on: _Text | None = None,
    weights: Sequence[float] | None = None,
    field: str | None = None,
) -> tuple[Model, list[float]]: ...

@final
class State:
    def __hash__(self) -> int: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __copy__(self) -> State: ...
    def __deepcopy__(self, _memo: object) -> State: ...

@final
class Model:
    @staticmethod
    def load(
        path: _Path, tokenizer: _Path | None = None, normalize: str | None = None
    ) -> Model: ...
    def save(self, path: _Path) -> None: ...
    @property
    def order(self) -> int: ...
    @property
    def ngrams(self) -> list[int]: ...
    @property
    def tokenizer(self) -> str: ...
    def words(self) -> list[str]: ...
    def tokenize(self, text: str | bytes) -> list[str]: ...
    @overload
    def perplexity(self, texts: str | bytes, *, unseen_words: int | None = None) -> float: ...  # type: ignore[overload-overlap]
    @overload
    def perplexity(
        self, texts: _Documents, *, unseen_words: int | None = None
    ) -> NDArray[np.float64]: ...
    @overload
    def score(self, texts: str | bytes, *, unseen_words: int | None = None) -> float: ...  # type: ignore[overload-overlap]
    @overload
    def score(
        self, texts: _Documents, *, unseen_words: int | None = None
    ) -> NDArray[np.float64]: ...
    def score_documents(
        self,
        texts: _Documents,
        *,
        against: Model | None = None,
        buckets: bool = False,
        cutoffs: Sequence[float] | None = None,
        unseen_words: int | None = None,
    ) -> _Frame: ...
    def annotate(
        self,
        files: _Files,
        output: _Path,
        *,
        against: Model | None = None,
        buckets: bool = False,
        cutoffs: Sequence[float] | None = None,
        prefix: str = "",
        field: str | None = None,
        bad_records: _Path | None = None,
        unseen_words: int | None = None,
    ) -> None: ...
    def score_words(self, sentence: str | bytes) -> list[tuple[str, float, int, bool]]: ...
    def evaluate(
        self, text: _Text, *, field: str | None = None, bad_records: _Path | None = None
    ) -> dict[str, float]: ...
    def state_after(self, prompt: str = "") -> State: ...
    def score_word(self, state: State, word: str | bytes) -> tuple[float, State]: ...
    def score_text(self, state: State, text: str | bytes) -> tuple[float, State]: ...
    def score_beam(
        self, hypotheses: Sequence[tuple[State, str | bytes]]
    ) -> list[tuple[float, State]]: ...
    def next_words(self, prompt: str | State, top: int = 10) -> list[tuple[str, float]]: ...
    def next_log10_probs(self, prompt: str | State) -> NDArray[np.float32]: ...
    def generate(
        self,
        prompt: str = "",
        count: int = 1,
        *,
        max_tokens: int = 200,
        temperature: float = 1.0,
        top_k: int | None = None,
        seed: int | None = None,
    ) -> list[str]: ...
    def __contains__(self, word: str | bytes, /) -> bool: ...

@final
class Filter:
    def __new__(
        cls,
        model: Model,
        *,
        like: _Path | _Documents | None = None,
        keep: float | None = None,
        against: Model | None = None,
        min_perplexity: float | None = None,
        max_perplexity: float | None = None,
        max_unknown: float | None = None,
        max_repetition: float | None = None,
        min_context_gain: float | None = None,
        max_difference: float | None = None,
        field: str | None = None,
        unseen_words: int | None = None,
    ) -> Filter: ...
    @property
    def bounds(self) -> dict[str, float]: ...
    @overload
    def keeps(self, texts: str | bytes) -> bool: ...  # type: ignore[overload-overlap]
    @overload
    def keeps(self, texts: _Documents) -> NDArray[np.bool_]: ...
    def filter_files(
        self,
        files: _Files,
        output: _Path,
        *,
        rejected: _Path | None = None,
        bad_records: _Path | None = None,
    ) -> tuple[int, int]: ...
