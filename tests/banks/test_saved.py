"""A saved classifier holds every number that its answers depend on."""

import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import adahmm
from banks.clips import KINDS, classifier_of, ramps

SAVED = Path(__file__).parents[1] / "saved"
MODULES = ("adahmm.banks", "adahmm._data.scaling", "adahmm._data.clocks")


def retune(monkeypatch):
    """Change every numeric constant of the banks."""
    changed = [
        monkeypatch.setattr(module, name, type(value)(3))
        for module_name, module in list(sys.modules.items())
        if module_name.startswith(MODULES)
        for name, value in list(vars(module).items())
        if name.isupper() and type(value) in (int, float)
    ]
    assert len(changed) > 20


def answers(path, X):
    model = adahmm.load(path)
    return model.transform(X) if hasattr(model, "transform") else model.predict_log_proba(X)


@pytest.mark.parametrize(
    "name", ["classifier", "boosted-adaboost", "boosted-discriminative", "quantizer"]
)
def test_files_of_format_1_answer_the_same_after_retuning(name, monkeypatch):
    X = np.load(SAVED / f"{name}.npz")["X"]
    X[0, :5], X[1, 3, 0] = 25, np.nan
    before = answers(SAVED / f"{name}.adahmm", X)
    retune(monkeypatch)
    assert_allclose(answers(SAVED / f"{name}.adahmm", X), before, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("kind", KINDS)
def test_new_files_answer_the_same_after_retuning(kind, monkeypatch, tmp_path):
    X, y = ramps()
    far = [*X[:6], X[0] + 15]
    model = classifier_of(kind, class_prior=[1, 1, 0]).fit(X, y)
    model.save(tmp_path / "model")
    before = model.predict_log_proba(far)
    retune(monkeypatch)
    assert_allclose(answers(tmp_path / "model", far), before, rtol=1e-9, atol=1e-12)
