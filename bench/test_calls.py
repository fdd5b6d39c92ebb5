"""Every public model call, whole, on tiny, ragged and large float64 inputs."""

import functools
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import adahmm
from adahmm.models import score_bank

BUDGET = 0.1
FIT = {"max_iter": 10, "tol": 0, "random_state": 0}
# Each family changes the workload's shape, and names the calls that are timed on it.
FAMILIES = {
    "GaussianHMM": (
        lambda shape: shape,
        "fit score predict predict_proba filter sample adapt partial_fit score_bank save load",
    ),
    "GaussianHMM, left-right": (lambda shape: replace(shape, topology="left-right"), "fit score"),
    "GaussianHMM, 5% missing": (lambda shape: shape, "fit score"),
    "GaussianHMM, full": (
        lambda shape: replace(shape, covariance="full", mix=1),
        "fit score sample",
    ),
    "GaussianHMM, full, 5% missing": (
        lambda shape: replace(shape, covariance="full", mix=1),
        "fit score",
    ),
    "CategoricalHMM": (
        lambda shape: replace(shape, symbols=4 * shape.features),
        "fit score predict predict_proba sample",
    ),
    "GaussianMixture": (
        lambda shape: replace(
            shape, states=0, mix=shape.states * shape.mix, sequences=1, length=shape.frames
        ),
        "fit score predict predict_proba sample adapt",
    ),
}
STARTS = {
    "Python alone": "pass",
    "import adahmm": "import adahmm",
    "import scikit-learn": "import sklearn.base",
    "import and first fit": "import adahmm; adahmm.GaussianHMM(2).fit([0, 1, 0, 8, 9, 8])",
}


def make_call(name, shape, X, path):
    model = shape.model(random_state=0)
    if name == "fit":
        return lambda: shape.untrained(**FIT).fit(X)
    if name == "partial_fit":
        model.partial_fit(X)  # The first batch is a whole fit.
    if name == "sample":
        return lambda: model.sample(shape.frames)
    if name == "score_bank":
        bank = [model.adapt(X, alpha=alpha) for alpha in np.linspace(0.1, 0.9, 10)]
        return lambda: score_bank(bank, X)
    if name == "save":
        return lambda: model.save(path)
    if name == "load":
        model.save(path)
        return lambda: adahmm.load(path)
    return lambda: getattr(model, name)(X)


@pytest.mark.parametrize(
    "family, name",
    [(family, name) for family, (_, names) in FAMILIES.items() for name in names.split()],
)
@pytest.mark.parametrize("workload", ["tiny", "ragged", "large"], indirect=True)
def test_call(stopwatch, workload, family, name, tmp_path):
    shape = FAMILIES[family][0](workload)
    X = shape.data()
    if "missing" in family:
        rng = np.random.default_rng(0)
        X = [np.where(rng.random(part.shape) < 0.05, np.nan, part) for part in X]
    stopwatch.record.update(table="calls", family=family, job=name)
    stopwatch.time(make_call(name, shape, X, tmp_path / "model"), BUDGET)


@pytest.mark.parametrize("name", STARTS)
def test_fresh_interpreter(stopwatch, name, tmp_path_factory):
    # pip compiles what it installs. Where nothing has, this would time Python's compiler instead.
    cache = tmp_path_factory.getbasetemp() / "bytecode"
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(cache)}
    command = [sys.executable, "-c", STARTS[name]]
    run = functools.partial(subprocess.run, command, check=True, env=env)
    run()
    stopwatch.record.update(table="starts", job=name)
    stopwatch.time(run, 0.3)
