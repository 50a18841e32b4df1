"""Neural networks for tables, as scikit-learn estimators. They need no scikit-learn to run."""

import inspect
import os
import re
import sys
import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _frames
from ._native import TableModel, is_missing

__all__ = ["Classifier", "Regressor"]

_PARAMETERS = """

    X is a data frame, an array or a file. It may hold text, categories, dates and missing values,
    and needs no scaling. y is a value for each row, or the name of one of X's columns.

    A parameter that is None is chosen to suit the data, as `nn train --help` describes. The
    model is an ensemble, unless hidden, activation, dropout, layer_norm or SGD asks for a plain MLP.

    hidden: the widths of the hidden layers. With (), it is linear or logistic regression.
    activation: sigmoid, tanh, relu, gelu or silu.
    optimizer: adam, adamw, sgd or nesterov.
    hold_out: the share of the rows that each network holds out, for prediction intervals and for
        early stopping after `patience` epochs.
    split_by_group, split_by_time: the column by which whole groups, or the latest rows, are held
        out. A group's column is no input.
    ignore, categorical, numeric: the columns to leave out, those whose numbers are categories, and
        those that are measurements although they count the rows. An array's are x0, x1 and so on.

    After `fit`, `notes_` says what was decided about each column, and `loss_curve_` and
    `held_out_curve_` hold each epoch's losses.
    """


class _Estimator:
    """What the two have in common."""

    n_features_in_: int
    feature_names_in_: NDArray[np.object_]
    notes_: list[str]
    random_state: int | np.random.RandomState | None

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Opens a file that `save` or `nn train` wrote."""
        estimator, model = cls(), TableModel.load(path)
        classifies = any(model.classes)
        if classifies and len(model.classes) > 1:
            raise ValueError(f"{path} predicts classes among several targets; use `nn predict`")
        if classifies != isinstance(estimator, Classifier):
            raise ValueError(f"{path} holds a {'classifier' if classifies else 'regressor'}")
        estimator._adopt(model)
        return estimator

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a safetensors file, which the program `nn` reads too."""
        self._fitted().save(path)

    def export_onnx(self, path: str | os.PathLike[str], level: float | None = None) -> None:
        """Writes an ONNX model with the preprocessing inside, and an input for each column.

        A regressor's gives its prediction intervals too, of this `level` or else of 0.95.
        """
        self._fitted().export_onnx(path, level)

    def coefficients(self) -> dict[str, dict[str, float]]:
        """For a model with no hidden layer, each output's coefficients in the data's units."""
        found = self._fitted().coefficients()
        if found is None:
            raise ValueError("only a model with hidden=() has coefficients")
        return {output: dict(terms) for output, terms in found}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters, by name."""
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **parameters: Any) -> Self:
        """Sets some of the parameters."""
        for name, value in parameters.items():
            if name not in self.get_params():
                raise ValueError(f"Invalid parameter {name!r} for estimator {self}")
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        changed = (
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(defaults[name].default)
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, RegressorTags, Tags, TargetTags

        classifies = isinstance(self, Classifier)
        return Tags(
            estimator_type="classifier" if classifies else "regressor",
            target_tags=TargetTags(required=True, multi_output=not classifies),
            classifier_tags=ClassifierTags() if classifies else None,
            regressor_tags=None if classifies else RegressorTags(),
            input_tags=InputTags(allow_nan=True, categorical=True, sparse=True, string=True),
        )

    def _fit(self, X: Any, targets: dict[str, _frames.Column | None], weights: Any) -> None:
        """A target with no values, and weights that are a string, name columns of X."""
        settings: dict[str, Any] = {"loss": None, "balance": False} | self.get_params()
        for key in ("ignore", "categorical", "numeric"):
            names = settings[key]
            settings[key] = (
                [names] if isinstance(names, str) else [] if names is None else list(names)
            )
        table, names = _as_table(X)
        if isinstance(table, np.ndarray):
            # An array has no names to show that a column only counts the rows.
            settings["numeric"] = _frames.default_names(table.shape[1])
        added: dict[str, _frames.Column] = {}

        def add(name: str, values: _frames.Column | None) -> str:
            if values is not None:
                if _frames.is_file(table):
                    raise ValueError("X is a file, so name its columns in place of giving values")
                while name in added or name in (names or _frames.default_names(table.shape[1])):
                    name += "_"
                added[name] = values
            return name

        columns = [add(name, values) for name, values in targets.items()]
        if isinstance(self, Classifier) and not added:
            settings["categorical"] += columns
        if weights is not None and not isinstance(weights, str):
            weights = add("sample_weight", _as_weights(weights))
        if isinstance(settings["hidden"], int):
            settings["hidden"] = [settings["hidden"]]
        settings |= {"seed": self._seed(), "weights": weights}
        model, notes = TableModel.fit(table, columns, list(added.items()), settings)
        self._adopt(model)
        self.notes_ = notes
        if names is not None:
            self._name_inputs([name for name in names if name not in [*columns, weights]])
        elif isinstance(table, np.ndarray):
            self.n_features_in_ = table.shape[1]

    def _adopt(self, model: TableModel) -> None:
        self._model = model
        self.loss_curve_ = [loss for loss, _ in model.losses]
        self.held_out_curve_ = [loss for _, loss in model.losses if loss is not None]
        for name in ("feature_names_in_", "n_features_in_"):
            vars(self).pop(name, None)
        if not all(re.fullmatch(r"x\d+", name) for name in model.columns):
            self._name_inputs(model.columns)

    def _name_inputs(self, names: list[str]) -> None:
        self.feature_names_in_, self.n_features_in_ = np.array(names, object), len(names)

    def _seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int((self.random_state or np.random).randint(2**31))

    def _fitted(self) -> TableModel:
        if not self.__sklearn_is_fitted__():
            error = _of_sklearn("NotFittedError", ValueError)
            raise error(f"This {type(self).__name__} is not fitted yet; call `fit` first.")
        return self._model

    def _predict(self, X: Any, level: float | None = None) -> NDArray[np.float64]:
        """A table's columns are matched by name, and an array's by position."""
        model, (table, names) = self._fitted(), _as_table(X)
        known = getattr(self, "feature_names_in_", None)
        if known is None and names is not None and not set(model.columns) <= set(names):
            table = np.asarray(table)
        if isinstance(table, np.ndarray):
            expected = getattr(self, "n_features_in_", table.shape[1])
            if table.shape[1] != expected:
                raise ValueError(
                    f"X has {table.shape[1]} features, but {type(self).__name__} is expecting "
                    f"{expected} features as input"
                )
            table = table if known is None else dict(zip(known, table.T, strict=True))
        return model.predict(table, level)


class Classifier(_Estimator):
    """Predicts a class. With `balance`, it chooses one as if all were equally common."""

    __doc__ = (__doc__ or "") + _PARAMETERS

    classes_: NDArray[Any]

    def __init__(
        self,
        hidden: Sequence[int] | None = None,
        *,
        activation: str | None = None,
        dropout: float | None = None,
        layer_norm: bool = False,
        epochs: int | None = None,
        batch_size: int | None = None,
        optimizer: str | None = None,
        learning_rate: float | None = None,
        weight_decay: float | None = None,
        hold_out: float | None = None,
        patience: int | None = None,
        ignore: Sequence[str] | None = None,
        categorical: Sequence[str] | None = None,
        numeric: Sequence[str] | None = None,
        split_by_group: str | None = None,
        split_by_time: str | None = None,
        balance: bool = False,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        _keep_parameters(self, locals())

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learns to predict the class y. The weights may be a column's name too."""
        if isinstance(y, str):
            self._fit(X, {y: None}, sample_weight)
            return self
        labels = _as_vector(y)
        if any(map(_frames.is_null, labels)):
            raise ValueError("Input y contains NaN; leave out the rows that have no class.")
        if labels.dtype.kind == "f" and not np.all(
            np.isfinite(labels) & (labels == labels.round())
        ):
            raise ValueError("Unknown label type: continuous. A Regressor predicts numbers.")
        classes, codes = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise ValueError("y has only one class, and a classifier needs two")
        texts = np.array([_class_text(label) for label in classes], object)
        self._fit(X, {_name_of(y): tuple(texts[codes])}, sample_weight)
        self.classes_ = classes
        self._order = [self._model.classes[0].index(text) for text in texts]
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float32]:
        """The probability of each of `classes_`, for each row."""
        return self._predict(X)[:, 1:][:, self._order].astype(np.float32)

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable class of each row, unless the classes are balanced."""
        chosen = self._predict(X)[:, 0].astype(np.intp)
        return self.classes_[np.argsort(self._order)[chosen]]

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy."""
        return _mean(self.predict(X) == _as_vector(y), sample_weight)

    def _adopt(self, model: TableModel) -> None:
        super()._adopt(model)
        classes = np.array(model.classes[0], object)
        if all(re.fullmatch(r"0|-?[1-9]\d{0,17}", text) for text in classes):
            classes = classes.astype(np.int64)
        elif set(classes) == {"false", "true"}:
            classes = classes == "true"
        self._order = list(np.argsort(classes))
        self.classes_ = classes[self._order]


class Regressor(_Estimator):
    """Predicts one number or several. The loss gaussian-likelihood adds a standard deviation."""

    __doc__ = (__doc__ or "") + _PARAMETERS

    loss: str

    def __init__(
        self,
        hidden: Sequence[int] | None = None,
        *,
        activation: str | None = None,
        dropout: float | None = None,
        layer_norm: bool = False,
        epochs: int | None = None,
        batch_size: int | None = None,
        optimizer: str | None = None,
        learning_rate: float | None = None,
        weight_decay: float | None = None,
        hold_out: float | None = None,
        patience: int | None = None,
        ignore: Sequence[str] | None = None,
        categorical: Sequence[str] | None = None,
        numeric: Sequence[str] | None = None,
        split_by_group: str | None = None,
        split_by_time: str | None = None,
        loss: str = "squared-error",
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        _keep_parameters(self, locals())

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Learns to predict y: a number, a row of them, or one or more names of X's columns.

        The weights may be a column's name too.
        """
        if self.loss not in ("squared-error", "gaussian-likelihood"):
            raise ValueError(f"the loss is squared-error or gaussian-likelihood, not {self.loss!r}")
        named = [y] if isinstance(y, str) else y if isinstance(y, list | tuple) else []
        if named and all(isinstance(name, str) for name in named):
            self._fit(X, dict.fromkeys(named), sample_weight)
            return self
        values = _as_columns(y)
        if not np.isfinite(values).all():
            raise ValueError("Input y contains NaN or infinity; leave out those rows.")
        if len(values) == 1:
            raise ValueError("there is 1 sample, and a regressor needs two")
        names = [str(name) for name in getattr(y, "columns", [])]
        if len(set(names)) != values.shape[1]:
            names = [f"{_name_of(y)}{index or ''}" for index in range(values.shape[1])]
        self._fit(X, dict(zip(names, values.T.copy(), strict=True)), sample_weight)
        return self

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The mean for each row, and with `return_std` the standard deviations as well."""
        mean, std_dev, _, _ = self._numbers(X, None)
        if return_std and np.isnan(std_dev).any():
            raise ValueError('standard deviations need a model with loss="gaussian-likelihood"')
        return (mean, std_dev) if return_std else mean

    def predict_interval(
        self, X: Any, level: float | None = None
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The low and high ends of conformal intervals that hold the share `level`, or 0.95."""
        _, _, low, high = self._numbers(X, level)
        if np.isnan(low).any():
            raise ValueError(
                "the model has no intervals of this level, which must be in (0, 0.999] and needs "
                "at least level / (1 - level) held-out rows"
            )
        return low, high

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The coefficient of determination, R², as a mean over the targets."""
        values, scores = _as_columns(y), []
        for actual, predicted in zip(values.T, np.atleast_2d(self.predict(X).T), strict=True):
            error = _mean((actual - predicted) ** 2, sample_weight)
            variance = _mean((actual - _mean(actual, sample_weight)) ** 2, sample_weight)
            scores.append(1 - error / variance if variance else float(error == 0))
        return float(np.mean(scores))

    def _numbers(self, X: Any, level: float | None) -> list[NDArray[np.float64]]:
        """The means, standard deviations, lows and highs. Several targets have a column each."""
        found = self._predict(X, level)
        return [found[:, at::4] if found.shape[1] > 4 else found[:, at] for at in range(4)]


def _keep_parameters(estimator: _Estimator, arguments: dict[str, Any]) -> None:
    vars(estimator).update((name, value) for name, value in arguments.items() if name != "self")


def _as_table(X: Any) -> tuple[Any, list[str] | None]:
    """X as a file, as a table with the names of its columns, or as a 2-D array."""
    if _frames.is_file(X):
        return X, None
    if hasattr(X, "toarray"):
        X = X.toarray()
    elif isinstance(X, dict) or hasattr(X, "columns"):
        return X, [str(name) for name in getattr(X, "column_names", getattr(X, "columns", X))]
    array = np.asanyarray(X)
    if array.dtype.names:
        return _as_table({name: array[name] for name in array.dtype.names})
    # The wording is scikit-learn's, whose users search for it and whose checks match it.
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    if array.ndim != 2:
        raise ValueError(f"X has {array.ndim} dimensions, not 2. Reshape your data.")
    if array.shape[1] == 0:
        raise ValueError(
            f"X has 0 feature(s) (shape={array.shape}) while a minimum of 1 is required."
        )
    return array if isinstance(array, np.ma.MaskedArray) else np.asarray(array), None


def _as_vector(y: Any) -> NDArray[Any]:
    if y is None:
        raise ValueError("fitting requires y to be passed, but the target y is None")
    values = np.asarray(y)
    if values.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    if values.ndim == 2 and values.shape[1] == 1:
        category = _of_sklearn("DataConversionWarning", UserWarning)
        warnings.warn("A column-vector y was passed when a 1d array was expected.", category, 3)
        return values[:, 0]
    if values.ndim != 1:
        raise ValueError(f"y should be a 1d array, but has shape {values.shape}")
    return values


def _as_columns(y: Any) -> NDArray[np.float64]:
    values = None if y is None else np.asarray(y)
    if values is not None and values.ndim == 2 and values.dtype.kind != "c":
        return values.astype(np.float64)
    return _as_vector(values).astype(np.float64)[:, None]


def _as_weights(weights: Any) -> NDArray[np.float64]:
    values = np.asarray(weights, np.float64)
    if values.ndim != 1:
        raise ValueError(f"sample_weight should be a 1d array, but has shape {values.shape}")
    return values


def _name_of(y: object) -> str:
    name = getattr(y, "name", None)
    return name.strip() if isinstance(name, str) and name.strip() else "target"


def _class_text(label: object) -> str:
    """A class as the model's file names it. Quotes keep a label that a table would trim or drop."""
    text = str(label).lower() if isinstance(label, bool | np.bool_) else str(label)
    return f'"{text}"' if is_missing(text) or text != text.strip() else text


def _mean(values: NDArray[Any], weights: Any) -> float:
    return float(np.average(values, weights=weights))


def _of_sklearn(name: str, otherwise: type[Exception]) -> Any:
    """One of scikit-learn's classes if that is in use, so that its callers can catch it."""
    return getattr(sys.modules.get("sklearn.exceptions"), name, otherwise)
