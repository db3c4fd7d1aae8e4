"""The main job from end to end, on the iris data."""

import logging
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split

from mark1_boards.catalog import BOARDS

from . import evidence
from .deploying import build_for, plans_for
from .estimator import Perceptron
from .files import write_atomically
from .report.page import write_report
from .verifying import scenarios_for, verify_core

log = logging.getLogger("mark1")

BOARD = BOARDS["icebreaker"]
# More would fit, but a fuller chip takes minutes to route.
LANES = 2


def demo(folder: Path) -> dict[str, Any]:
    folder.mkdir(parents=True, exist_ok=True)
    iris = load_iris(as_frame=True)
    X, y = iris.data, iris.target_names[iris.target]
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.25, stratify=y, random_state=0)

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning), ThreadPoolExecutor(2) as beside:
        golden = Perceptron().fit(X_train, y_train)
        expected, data = golden.model_, golden.samples(X, y)
        plans = plans_for(expected, BOARD, "folded", LANES)
        design = plans[0].design
        scenarios = scenarios_for(design, data, None, 0)
        verifying = beside.submit(verify_core, expected, design, scenarios, waves=folder / "mismatch.vcd")

        log.info("Training on the %s core under cocotb", design)
        chip = clone(golden).set_params(backend="cocotb", architecture="folded", lanes=LANES).fit(X_train, y_train)
        trained = chip.model_
        building = beside.submit(build_for, trained, BOARD, plans, folder)
        chip.save(folder / "iris.json")
        write_atomically(folder / "iris.csv", X.assign(species=y).to_csv(index=False))
        accuracy, tally, built = chip.score(X_test, y_test), verifying.result(), building.result()

    differing = (trained.weights != expected.weights).sum() + (trained.state.sums != expected.state.sums).sum()
    compared = {"samples": tally.samples, "mismatches": tally.mismatches + int(differing)}
    evidence.record(trained, "verify", {"level": "rtl", "design": str(design), "target": design.target, **compared})
    evidence.record(trained, "build", built)
    write_report(folder / "report.html", "iris.json", chip.saved(), data)
    return {
        "test_accuracy": accuracy,
        **compared,
        "first_mismatch": tally.first_mismatch,
        **built,
        "model": str(folder / "iris.json"),
        "report": str(folder / "report.html"),
    }
