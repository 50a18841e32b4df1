"""Between the users' kinds of table and the extension module's. No frame library is required."""

import importlib
import importlib.util
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._native import TableSource

LIBRARIES = ("pandas", "polars", "pyarrow")

Column = NDArray[Any] | list[str | None] | tuple[str | None, ...]
"""Numbers, texts, or as a tuple the texts of categories."""


class Kind:
    """A kind of frame to build. Without a name, it is that of the first library that is installed."""

    def __init__(self, name: str | None) -> None:
        self.name = name or next(filter(importlib.util.find_spec, LIBRARIES), "dict")
        if self.name not in (*LIBRARIES, "dict"):
            raise ValueError(f"the frame is pandas, polars, pyarrow or dict, not {name!r}")


def kind_of(data: object) -> str | None:
    if isinstance(data, Kind):
        return data.name
    if isinstance(data, Mapping | np.ndarray):
        return "dict"
    packages = (base.__module__.partition(".")[0] for base in type(data).__mro__)
    return next((package for package in packages if package in LIBRARIES), None)


def is_file(data: object) -> bool:
    return isinstance(data, str | os.PathLike | TableSource)


def is_null(value: object) -> bool:
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return True
    return isinstance(value, float | np.floating | np.datetime64) and bool(np.isnan(value))


def prepare(data: Any, wanted: Sequence[str]) -> object:
    """The capsule of an Arrow stream, or else a list of named columns."""
    if kind_of(data) == "pandas" and data.ndim == 2:
        levels = [name for name in data.index.names if name in wanted and name not in data]
        data = (data.reset_index(levels) if levels else data).reset_index(drop=True)
        try:
            return data.rename(columns=str).__arrow_c_stream__()
        # pandas needs pyarrow for that, and one type in each column.
        except (ImportError, AttributeError, TypeError, ValueError):
            columns = list(data.items())
    elif hasattr(data, "__arrow_c_stream__"):
        return data.__arrow_c_stream__()
    elif isinstance(data, Mapping):
        columns = list(data.items())
    elif isinstance(data, np.ndarray) and data.dtype.names:
        columns = [(name, data[name]) for name in data.dtype.names]
    elif isinstance(data, np.ndarray) and data.ndim == 2:
        columns = list(zip(default_names(data.shape[1]), data.T, strict=True))
    elif isinstance(data, list) and data and all(isinstance(row, Mapping) for row in data):
        names = dict.fromkeys(name for row in data for name in row)
        columns = [(name, [row.get(name) for row in data]) for name in names]
    else:
        raise TypeError(
            "a table is a path, a data frame, a dict of columns, a list of dicts or a 2-D array, "
            f"not a {type(data).__name__}"
        )
    prepared = [(str(name), column(values, str(name))) for name, values in columns]
    if not prepared:
        raise ValueError("the table has no columns")
    for name, values in prepared:
        if len(values) != len(prepared[0][1]):
            first, rows = prepared[0][0], len(prepared[0][1])
            raise ValueError(f"`{name}` has {len(values)} rows, but `{first}` has {rows}")
    return prepared


def default_names(count: int) -> list[str]:
    return [f"x{index}" for index in range(count)]


def column(values: Any, name: str) -> Column:
    is_categorical = str(getattr(values, "dtype", "")) == "category"
    # NumPy would turn a list's long integers into floats, and its numbers among texts into texts.
    array = np.asarray(values, None if hasattr(values, "dtype") and not is_categorical else object)
    if array.ndim != 1 or array.dtype.kind == "c":
        raise ValueError(f"the column `{name}` is not a list of real numbers, texts or dates")
    if isinstance(values, np.ma.MaskedArray):
        array = np.where(np.ma.getmaskarray(values), np.asarray(None), array.astype(object))
    if array.dtype in (np.float32, np.float64):
        return array
    if array.dtype.kind in "iu" and np.can_cast(array.dtype, np.int64):
        return array.astype(np.int64)
    texts = [None if is_null(value) else _text(value) for value in array]
    return tuple(texts) if is_categorical else texts


def _text(value: object) -> str:
    """A cell as Arrow writes it."""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    return value.decode() if isinstance(value, bytes) else str(value)


def as_table(places: Any, names: Sequence[str]) -> object:
    """`places` if it is a table, and otherwise one that has them as its columns `names`."""
    if is_file(places) or isinstance(places, Mapping) or hasattr(places, "columns"):
        return places
    if np.ndim(places) == 2:
        return dict(zip(names, np.asarray(places).T, strict=True))
    if len(names) > 1:
        raise ValueError(f"give a table with the columns {', '.join(names)}")
    return {names[0]: places if np.ndim(places) else [places]}


def documents(texts: Any) -> Iterable[object]:
    if isinstance(texts, Mapping) or hasattr(texts, "columns"):
        raise TypeError("give one column of texts, and not a whole table")
    return _scalars(texts) if kind_of(texts) == "pyarrow" else texts


def _scalars(array: Any) -> Iterator[object]:
    return (scalar.as_py() for scalar in array)


def build(columns: list[tuple[str, Any]], like: Any, keys: int, same_rows: bool) -> object:
    """See `frame.rs`. A column is an array, a list of texts, or a tuple of codes and their names."""
    kind, by_name = Kind(kind_of(like)).name, dict(columns)
    if len(by_name) < len(columns):
        twice = next(name for name, values in columns if by_name[name] is not values)
        raise ValueError(f"the results would have two columns named `{twice}`")
    if kind == "dict":
        types = _types(like, kind, list(by_name)[:keys])
        return {name: _for_numpy(values, types.get(name)) for name, values in columns}
    library = importlib.import_module(kind)
    convert = {"pandas": _for_pandas, "polars": _for_polars, "pyarrow": _for_arrow}[kind]
    types = _types(like, kind, list(by_name)[:keys])
    by_name = {name: convert(library, values, types.get(name)) for name, values in columns}
    if kind != "pandas":
        return (library.DataFrame if kind == "polars" else library.table)(by_name)
    frame = library.DataFrame(by_name, copy=False)
    # A level of the index that has become a column would be there twice.
    has_index = same_rows and isinstance(like, library.DataFrame | library.Series)
    if has_index and len(like) == len(frame) and not set(like.index.names) & set(by_name):
        frame.index = like.index
    return frame


def _types(like: Any, kind: str, names: list[str]) -> dict[str, Any]:
    """The types that these columns have in `like`, where it has them."""
    if not names or kind_of(like) is None or isinstance(like, np.ndarray):
        return {}
    if kind == "dict":
        return {name: np.asarray(like[name]).dtype for name in names if name in like}
    if kind == "pandas":
        levels = {
            name: like.index.get_level_values(name).dtype for name in like.index.names if name
        }
        types = levels | dict(like.dtypes)
    else:
        types = like.schema if kind == "polars" else {it.name: it.type for it in like.schema}
    return {name: types[name] for name in names if name in types}


def _is_whole(values: Any) -> bool:
    """Whether a cast to integers would lose nothing."""
    is_float = isinstance(values, np.ndarray) and values.dtype.kind == "f"
    return not is_float or bool(np.all(values == np.round(values)))


def _for_numpy(values: Any, like: Any) -> Any:
    if isinstance(values, tuple):
        return np.array(values[1], object)[values[0]]
    array = np.array(values, object) if isinstance(values, list) else values
    return (
        array.astype(like)
        if like is not None and like.kind in "iuM" and _is_whole(array)
        else array
    )


def _for_pandas(pandas: Any, values: Any, like: Any) -> Any:
    if isinstance(values, tuple):
        return pandas.Categorical.from_codes(*values)
    if isinstance(like, pandas.CategoricalDtype):
        return pandas.Series(_for_pandas(pandas, values, like.categories.dtype), dtype="category")
    if getattr(like, "tz", None):
        return pandas.to_datetime(values, utc=True).tz_convert(like.tz).astype(like)
    if (
        like is not None
        and like.kind in "iufM"
        and _is_whole(values)
        and not any(pandas.isna(values))
    ):
        return pandas.Series(values).astype(like if like.kind != "f" else float)
    return (
        pandas.Series(values, dtype="str") if isinstance(values, list) and any(values) else values
    )


def _for_polars(polars: Any, values: Any, like: Any) -> Any:
    if isinstance(values, tuple):
        return polars.Series(values[1], dtype=polars.Enum(values[1])).gather(values[0])
    if isinstance(values, list):
        series = polars.Series(values, dtype=polars.String)
        return series.cast(like) if like is not None and like.is_integer() else series
    series = polars.Series(values, nan_to_null=True)
    if like is None or not (like.is_temporal() or (like.is_integer() and _is_whole(values))):
        return series
    return (
        series.dt.replace_time_zone("UTC") if getattr(like, "time_zone", None) else series
    ).cast(like)


def _for_arrow(arrow: Any, values: Any, like: Any) -> Any:
    if isinstance(values, tuple):
        return arrow.DictionaryArray.from_arrays(*values)
    array = arrow.array(
        values, arrow.string() if isinstance(values, list) else None, from_pandas=True
    )
    if like is None:
        return array
    is_time = arrow.types.is_timestamp(like) or arrow.types.is_date(like)
    return (
        array.cast(like)
        if is_time or (arrow.types.is_integer(like) and _is_whole(values))
        else array
    )
