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

    A parameter that is None is chosen to suit the data, as `nn train --help` describes.

    hidden: the widths of the hidden layers. With (), it is linear or logistic regression.
    activation: sigmoid, tanh, relu, gelu or silu.
    optimizer: adam, adamw, sgd or nesterov.
    hold_out: the share of the rows that is held out for early stopping, after `patience` epochs.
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
        if bool(model.classes) != isinstance(estimator, Classifier):
            raise ValueError(f"{path} holds a {'classifier' if model.classes else 'regressor'}")
        estimator._adopt(model)
        return estimator

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a safetensors file, which the program `nn` reads too."""
        self._fitted().save(path)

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
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags() if classifies else None,
            regressor_tags=None if classifies else RegressorTags(),
            input_tags=InputTags(allow_nan=True, categorical=True, sparse=True, string=True),
        )

    def _fit(self, X: Any, target: str, values: _frames.Column | None) -> None:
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
        if values is not None:
            while target in (names or _frames.default_names(table.shape[1])):
                target += "_"
        elif isinstance(self, Classifier):
            settings["categorical"].append(target)
        if isinstance(settings["hidden"], int):
            settings["hidden"] = [settings["hidden"]]
        model, notes = TableModel.fit(table, target, values, settings | {"seed": self._seed()})
        self._adopt(model)
        self.notes_ = notes
        if names is not None:
            self._name_inputs([name for name in names if name != target])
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

    def _predict(self, X: Any) -> NDArray[np.float64]:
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
        return model.predict(table)


class Classifier(_Estimator):
    """An MLP that predicts a class. With `balance`, each class weighs the same in the loss."""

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
        balance: bool = False,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        _keep_parameters(self, locals())

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Learns to predict the class y."""
        if isinstance(y, str):
            self._fit(X, y, None)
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
        self._fit(X, _name_of(y), tuple(texts[codes]))
        self.classes_ = classes
        self._order = [self._model.classes.index(text) for text in texts]
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float32]:
        """The probability of each of `classes_`, for each row."""
        return self._predict(X)[:, self._order].astype(np.float32)

    def predict(self, X: Any) -> NDArray[Any]:
        """The most probable class of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy."""
        return _mean(self.predict(X) == _as_vector(y), sample_weight)

    def _adopt(self, model: TableModel) -> None:
        super()._adopt(model)
        classes = np.array(model.classes, object)
        if all(re.fullmatch(r"0|-?[1-9]\d{0,17}", text) for text in classes):
            classes = classes.astype(np.int64)
        elif set(classes) == {"false", "true"}:
            classes = classes == "true"
        self._order = list(np.argsort(classes))
        self.classes_ = classes[self._order]


class Regressor(_Estimator):
    """An MLP that predicts a number. The loss gaussian-likelihood adds a standard deviation."""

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
        loss: str = "squared-error",
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        _keep_parameters(self, locals())

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Learns to predict the number y."""
        if self.loss not in ("squared-error", "gaussian-likelihood"):
            raise ValueError(f"the loss is squared-error or gaussian-likelihood, not {self.loss!r}")
        if isinstance(y, str):
            self._fit(X, y, None)
            return self
        values = _as_vector(y).astype(np.float64)
        if not np.isfinite(values).all():
            raise ValueError("Input y contains NaN or infinity; leave out those rows.")
        if len(values) == 1:
            raise ValueError("there is 1 sample, and a regressor needs two")
        self._fit(X, _name_of(y), values)
        return self

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The mean for each row, and with `return_std` the standard deviations as well."""
        found = self._predict(X)
        if return_std and found.shape[1] < 2:
            raise ValueError('standard deviations need a model with loss="gaussian-likelihood"')
        return (found[:, 0], found[:, 1]) if return_std else found[:, 0]

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The coefficient of determination, R²."""
        values = _as_vector(y).astype(np.float64)
        error = _mean((values - self.predict(X)) ** 2, sample_weight)
        variance = _mean((values - _mean(values, sample_weight)) ** 2, sample_weight)
        return 1 - error / variance if variance else float(error == 0)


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
