"""The perceptron rule in integers. This page is the specification: the gateware must give its bits.

Numba compiles these functions as they stand; `NUMBA_DISABLE_JIT=1` runs them as plain Python.
`w[k]` is neuron k's weights, whose last entry is the bias, and `x[i]` is sample i's input codes.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .compiled import compiled, inlined
from .config import CURSOR_BITS, DITHER_STEP
from .formats import Integers
from .gradient import Gradient, gain

UPDATED, REJECTED = 1, 2


class Rule(NamedTuple):
    """The configuration as the plain numbers that compiled code can take."""

    labels: int  # a label below this is known
    competitive: bool
    one: int
    step: int  # a weight moves by `x << step`
    fires_at: int
    margin: int  # negative for none
    weight_min: int
    weight_max: int
    average_limit: int
    gradient: Gradient


class Tally(NamedTuple):
    updates: int
    saturations: int
    averaged: int
    cursor: int
    peak: int  # has the bit length of the largest weight written


@inlined
def score(rule: Rule, w: Integers, k: int, x: Integers, i: int) -> int:
    features = x.shape[1]
    total: int = w[k, features] * rule.one
    if rule.weight_max < 1 << 31:
        # The same sum. Without AVX-512, a processor multiplies 32-bit numbers much faster than longer ones.
        for j in range(features):
            total += int(np.int64(np.int32(w[k, j])) * np.int64(x[i, j]))
    else:
        for j in range(features):
            total += w[k, j] * np.int64(x[i, j])
    return total


@inlined
def best(scores: Integers, without: int) -> int:
    """The class with the highest score, other than `without`. Equal scores go to the lowest."""
    winner = 1 if without == 0 else 0
    highest = scores[winner]
    for k in range(winner + 1, len(scores)):
        if k != without and scores[k] > highest:
            winner, highest = k, scores[k]
    return winner


@inlined
def predict(rule: Rule, scores: Integers) -> int:
    return int(scores[0] >= rule.fires_at) if len(scores) == 1 else best(scores, -1)


@inlined
def choose_directions(rule: Rule, scores: Integers, label: int, directions: Integers) -> bool:
    """Gives each neuron +1 to move towards the sample, -1 to move away, or 0. True if any moves."""
    if rule.competitive:
        rival = best(scores, label)
        lead = scores[label] - scores[rival]
        due = lead <= rule.margin or (lead == 0 and rival < label)
        if due:
            directions[:] = 0
            directions[label], directions[rival] = +1, -1
        return bool(due)

    any_due = False
    for k in range(len(scores)):
        wanted = label == (1 if len(scores) == 1 else k)
        sign = 2 * wanted - 1
        due = sign * scores[k] <= rule.margin if rule.margin >= 0 else (scores[k] >= rule.fires_at) != wanted
        directions[k] = sign * due
        any_due |= due
    return any_due


@inlined
def choose_gains(rule: Rule, scores: Integers, label: int, dither: int, gains: Integers) -> bool:
    """A gradient rule's directions, which are in proportion to each neuron's error."""
    any_due = False
    for k in range(len(scores)):
        gains[k] = gain(rule.gradient, scores[k], label, label == (1 if len(scores) == 1 else k), dither)
        any_due |= gains[k] != 0
    return any_due


@inlined
def move(rule: Rule, w: Integers, k: int, j: int, by: int) -> tuple[bool, int]:
    """Moves one weight, stopping at its limit. Returns whether it saturated, and its magnitude's bits."""
    exact = w[k, j] + (by << rule.step)
    held = min(max(exact, rule.weight_min), rule.weight_max)
    w[k, j] = held
    return held != exact, held ^ (held >> 63)


@inlined
def update(rule: Rule, w: Integers, k: int, direction: int, x: Integers, i: int) -> tuple[bool, int]:
    """w ← w + direction · x, with the bias on a constant input of one."""
    features = x.shape[1]
    saturated, peak = move(rule, w, k, features, direction * rule.one)
    for j in range(features):
        at_limit, magnitude = move(rule, w, k, j, direction * int(np.int64(x[i, j])))
        saturated |= at_limit
        peak |= magnitude
    return saturated, peak


@inlined
def catch_up(sums: Integers, w: Integers, k: int, summed_to: Integers, averaged: int) -> None:
    """Adds to the sums every sample through which neuron k has stood still.

    The sums hold the weights after each averaged sample but the latest, whose term is `w` itself.
    """
    terms = max(averaged - 1, 0)
    if terms > summed_to[k]:
        for j in range(w.shape[1]):
            sums[k, j] += w[k, j] * (terms - summed_to[k])
        summed_to[k] = terms


@compiled
def run(
    rule: Rule,
    w: Integers,
    sums: Integers,
    averaged: int,
    cursor: int,
    x: Integers,
    labels: Integers,
    learn: NDArray[np.bool_],
    order: Integers,
    predictions: Integers,
    all_scores: Integers,
    flags: Integers,
    scratch: Integers,
) -> Tally:
    """Presents the samples in `order`, one by one. Fills in the results, unless given no room for them."""
    scores, directions, summed_to = scratch[0], scratch[1], scratch[2]
    summed_to[:] = max(averaged - 1, 0)
    neurons, updates, saturations, peak = len(w), 0, 0, 0

    for i in order:
        for k in range(neurons):
            scores[k] = score(rule, w, k, x, i)

        flag = 0
        if learn[i] and labels[i] >= rule.labels:
            flag = REJECTED
        elif learn[i]:
            averaged = min(averaged + 1, rule.average_limit)
            if rule.gradient.kind:
                due = choose_gains(rule, scores, int(labels[i]), cursor, directions)
                cursor = (cursor + DITHER_STEP) % (1 << CURSOR_BITS)
            else:
                due = choose_directions(rule, scores, int(labels[i]), directions)
            if due:
                flag, saturated = UPDATED, False
                for k in range(neurons):
                    if directions[k]:
                        catch_up(sums, w, k, summed_to, averaged)
                        at_limit, magnitude = update(rule, w, k, directions[k], x, i)
                        saturated |= at_limit
                        peak |= magnitude
                updates += 1
                saturations += saturated

        if len(flags):
            predictions[i], flags[i] = predict(rule, scores), flag
            for k in range(neurons):
                all_scores[i, k] = scores[k]

    for k in range(neurons):
        catch_up(sums, w, k, summed_to, averaged)
    return Tally(updates, saturations, averaged, cursor, peak)
