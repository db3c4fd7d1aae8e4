"""The members that step in proportion to an error."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import RegressorMixin
from sklearn.utils import check_array

from mark1_golden.choices import RuleName
from mark1_golden.config import MAX_CLASSES

from ..base import FixedPointEstimator
from ..classifier import FixedPointClassifier
from ..losses import log_probabilities
from ..scaling import Floats, Numbers


@dataclass(kw_only=True, eq=False, repr=False)
class GradientDriven(FixedPointEstimator):
    average: bool | Literal["auto"] = "auto"
    weight_bits: int | None = None
    max_shift: int | None = None
    shift: int | None = None


class Adaline(FixedPointClassifier, GradientDriven):
    """Least mean squares on the linear score, towards +1 for a row's class and -1 for the others.

    The rate is `2**-shift`. None chooses the largest that cannot diverge on the rows given. `max_shift`
    is the same unless given. `Perceptron` documents the other parameters.

    >>> Adaline().fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 0, 1]).predict([[0, 1], [1, 1]])
    array([0, 1])
    """

    rule: ClassVar[RuleName] = "lms"


class Logistic(FixedPointClassifier, GradientDriven):
    """Logistic regression, with one sigmoid a class. It has `Adaline`'s parameters.

    >>> Logistic().fit([[0], [1], [2], [3]], [0, 0, 1, 1]).predict_proba([[1.5]]).round(1)
    array([[0.5, 0.5]])
    """

    rule: ClassVar[RuleName] = "logistic"

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The logistic function of each class's score, as a share of their sum."""
        scores = self.decision_function(X)
        return np.exp(log_probabilities(scores.reshape(len(scores), -1)))


class AdalineRegressor(RegressorMixin, GradientDriven):
    """`Adaline` with a number as its target, which the chip takes as one of 256 levels.

    The levels span the targets of `fit`, or of the first `partial_fit`, and later ones are clipped to them.

    >>> AdalineRegressor(max_iter=200).fit([[0], [1], [2], [3]], [10, 12, 14, 16]).predict([[2.5]]).round()
    array([15.])
    """

    rule: ClassVar[RuleName] = "regression"

    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learns from each row once, in order. The first call fixes the scaling, of the target too."""
        return self._learn_once(X, y, None)

    @property
    def coef_(self) -> Floats:
        return np.asarray(self.model_.coefficients[0])

    @property
    def intercept_(self) -> float:
        return float(self.model_.intercepts[0])

    def _validate(self, X: ArrayLike, y: ArrayLike, *, reset: bool) -> tuple[Numbers, NDArray[Any]]:
        rows, targets = super()._validate(X, y, reset=reset)
        return rows, check_array(targets, dtype=np.float64, ensure_2d=False, input_name="y")

    def _labels(self, y: NDArray[Any]) -> NDArray[Any]:
        low, high = y.min(), y.max()
        # As with a constant feature, a constant target gets room on the scale of its own size.
        room = max(abs(low), 1) * (low == high)
        return np.asarray(np.linspace(low - room, high + room, MAX_CLASSES))
