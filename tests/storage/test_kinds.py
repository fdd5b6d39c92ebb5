"""Stored names are declared, and stay as they are whatever the code calls things."""

import functools
import json
from dataclasses import dataclass
from pathlib import Path

import pytest

import adahmm
from adahmm import GaussianHMM
from adahmm.storage import kinds, stored

SAVED = Path(__file__).parents[1] / "saved"


@pytest.fixture
def own_kinds(monkeypatch):
    """Forget the kinds that a test declares."""
    monkeypatch.setattr(kinds, "_CLASSES", dict(kinds._CLASSES))


def test_the_stored_names_are_the_pinned_ones():
    adahmm.load(SAVED / "quantizer.adahmm")  # This imports all that `load` knows of.
    pinned = json.loads((SAVED / "names.json").read_text())
    declared = {kind: sorted(fields) for kind, fields in kinds.declared().items()}
    assert declared == pinned, "users' files hold these names: see docs/contributing.md"


def test_a_class_and_its_attributes_can_be_renamed(own_kinds, tmp_path):
    @stored("Band", "low", "high")
    @dataclass
    class Before:
        low: int
        high: int

        @functools.cached_property
        def width(self):
            return self.high - self.low

    band = Before(1, 3)
    assert band.width == 2
    GaussianHMM(init={"band": band}).save(tmp_path / "model")
    del kinds._CLASSES["Band"]

    @stored("Band", low="floor", high="ceiling")
    @dataclass
    class After:
        floor: int
        ceiling: int

    assert adahmm.load(tmp_path / "model").init == {"band": After(1, 3)}


def test_two_classes_cannot_share_a_stored_name():
    with pytest.raises(TypeError, match="GaussianHMM is taken"):
        stored("GaussianHMM")(type("Other", (), {}))


@pytest.mark.parametrize("name", ["surprise_", "_surprise"])
def test_an_undeclared_attribute_is_refused_rather_than_lost(name, tmp_path):
    model = GaussianHMM()
    setattr(model, name, 1)
    with pytest.raises(ValueError, match=f"{name} is not among the stored fields"):
        model.save(tmp_path / "model")
