"""Layers in front of the one that learns, and the two rules that learn by filling a layer's rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .compiled import compiled, inlined
from .config import Config, Layer
from .formats import Integers
from .rule import REJECTED, UPDATED, Rule, Tally, predict, score, update

ROWS_AT_ONCE = 256


def outputs_of(layer: Layer, stage: Config, after: Config, w: Integers, x: Integers) -> Integers:
    """What a layer with the weights `w` passes on, for each row of input codes."""
    # Products of floats are many times faster, and as exact while every sum fits the mantissa.
    bits = stage.score.bits
    exact: Any = np.float32 if bits <= 24 else np.float64 if bits <= 53 else np.int64
    weights, biases = w[:, :-1].T.astype(exact), (w[:, -1] * stage.one).astype(exact)
    outputs = np.empty((len(x), layer.units), after.input.dtype)
    for start in range(0, len(x), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        outputs[rows] = activate(layer, x[rows].astype(exact) @ weights + biases)
    return outputs


def activate(layer: Layer, scores: NDArray[Any]) -> NDArray[Any]:
    if layer.activation == "threshold":
        return scores >= 0
    if layer.activation == "sign":
        return np.where(scores >= 0, 1, -1)
    if layer.activation == "relu":
        return np.asarray(np.clip(scores.astype(np.int64) >> layer.drop_bits, 0, (1 << layer.output_bits) - 1))
    return scores.astype(np.int64) ** layer.degree


@inlined
def remember(layer: Rule, rows: Integers, w: Integers, slot: int, x: Integers, i: int, label: int, wrong: int) -> None:
    """The kernel rule: a mistake becomes a support vector, for its label and against the prediction."""
    for j in range(x.shape[1]):
        rows[slot, j] = x[i, j]
    rows[slot, -1] = layer.one
    for k in range(len(w)):
        w[k, slot] = 2 * label - 1 if len(w) == 1 else int(k == label) - int(k == wrong)


@inlined
def succeed(
    layer: Rule, rows: Integers, w: Integers, current: int, x: Integers, i: int, label: int
) -> tuple[int, bool]:
    """The voted rule: the corrected vector takes the place of the one that survived least, with a count of 1."""
    place = 0
    for b in range(len(rows)):
        if w[0, b] < w[0, place]:
            place = b
    for j in range(rows.shape[1]):
        rows[place, j] = rows[current, j]
    saturated, _ = update(layer, rows, place, 2 * label - 1, x, i)
    w[0, place] = 1
    return place, saturated


@compiled
def memorize(
    layer: Rule,
    head: Rule,
    degree: int,
    rows: Integers,
    w: Integers,
    cursor: int,
    x: Integers,
    labels: Integers,
    learn: NDArray[np.bool_],
    order: Integers,
    predictions: Integers,
    all_scores: Integers,
    flags: Integers,
    outputs: Integers,
) -> Tally:
    """The kernel perceptron of this `degree` or, for degree 0, the voted one. Fills in every result."""
    updates = saturations = 0
    for i in order:
        for b in range(len(rows)):
            similarity = score(layer, rows, b, x, i)
            outputs[0, b] = similarity**degree if degree else 1 if similarity >= 0 else -1
        for k in range(len(w)):
            all_scores[i, k] = score(head, w, k, outputs, 0)
        label, predictions[i], flags[i] = int(labels[i]), predict(head, all_scores[i]), 0

        if learn[i] and label >= head.labels:
            flags[i] = REJECTED
        elif learn[i] and degree:
            if predictions[i] != label:
                remember(layer, rows, w, cursor, x, i, label, int(predictions[i]))
                cursor, flags[i] = (cursor + 1) % len(rows), UPDATED
        elif learn[i] and outputs[0, cursor] == 2 * label - 1:
            w[0, cursor] = min(w[0, cursor] + 1, head.weight_max)
        elif learn[i]:
            cursor, saturated = succeed(layer, rows, w, cursor, x, i, label)
            flags[i], saturations = UPDATED, saturations + saturated
        updates += flags[i] == UPDATED
    return Tally(updates, saturations, 0, cursor, 0)
