"""The members that learn by filling a memory of fixed size."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

from numpy.typing import NDArray
from sklearn.utils import Tags

from mark1_golden.choices import RuleName
from mark1_golden.config import MAX_EXACT_BITS, MAX_FEATURES, MAX_WEIGHT_BITS, Config, Layer, require_integer
from mark1_golden.errors import InputError
from mark1_golden.formats import Format

from ..base import plain
from ..classifier import FixedPointClassifier
from ..front import Front
from ..scaling import Numbers
from ..trained import Trained

# Beyond an input's width. With 8-bit inputs, a product then takes one DSP.
VOTED_HEADROOM_BITS = 10


@dataclass(kw_only=True, eq=False, repr=False)
class KernelPerceptron(FixedPointClassifier):
    """Keeps its latest `budget` mistakes as support vectors, under the kernel `(x · v + 1) ** degree`.

    `Perceptron` documents the other parameters.

    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> KernelPerceptron().fit(X, y).predict(X)
    array([0, 1, 1, 0])
    """

    rule: ClassVar[RuleName] = "kernel"

    budget: int = 512
    degree: int = 2

    def _front(self, bare: Trained, X: Numbers, y: NDArray[Any]) -> Front:
        config = bare.config
        layers = (Layer(_slots(self.budget), _row_bits(config), "power", degree=plain(self.degree)),)
        try:
            replace(config, layers=layers)
        except InputError:
            raise InputError(
                f"degree {self.degree} needs over {MAX_EXACT_BITS} bits to be exact on {config.features} features of "
                f"{config.input_bits} bits: lower degree, input_bits or budget"
            ) from None
        return Front(layers)


@dataclass(kw_only=True, eq=False, repr=False)
class VotedPerceptron(FixedPointClassifier):
    """Keeps the `budget` weight vectors that survived longest, and gives each a vote for every row it survived.

    It tells two classes apart. `weight_bits` is the vectors' width. `Perceptron` documents the other parameters.

    >>> VotedPerceptron().fit([[0], [1], [4], [5]], [0, 0, 1, 1]).predict([[0], [5]])
    array([0, 1])
    """

    rule: ClassVar[RuleName] = "voted"

    budget: int = 64
    weight_bits: int | None = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _front(self, bare: Trained, X: Numbers, y: NDArray[Any]) -> Front:
        if bare.config.classes > 2:
            # scikit-learn looks for these first words.
            raise InputError(
                f"Only binary classification is supported by the voted perceptron, and there are {bare.config.classes} "
                "classes: the averaged perceptron takes any number"
            )
        least = _row_bits(bare.config)
        bits = least + VOTED_HEADROOM_BITS if self.weight_bits is None else plain(self.weight_bits)
        require_integer("weight_bits", bits, least, MAX_WEIGHT_BITS)
        return Front((Layer(_slots(self.budget), bits, "sign"),))


def _slots(budget: int) -> int:
    require_integer("budget", plain(budget), 1, MAX_FEATURES)
    return int(budget)


def _row_bits(config: Config) -> int:
    """The width that holds any input, the bias's included."""
    return Format.holding(config.input.min, max(config.input.max, config.one)).bits
