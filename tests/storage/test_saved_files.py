"""The files of every released format give the answers that they gave when they were written."""

import re
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import adahmm
from saved import make, recognizers

each_file = pytest.mark.parametrize(
    "file",
    sorted(make.FOLDER.rglob("*.adahmm")),
    ids=lambda file: f"{file.parent.name}/{file.stem}",
)


def assert_same_answers(file):
    with np.load(file.with_suffix(".npz")) as arrays:
        expected = dict(arrays)
    answers = recognizers.answers if "whole segment" in expected else make.answers
    found = answers(adahmm.load(file), expected.pop("X"))
    assert expected
    for method, values in expected.items():
        if values.dtype.kind == "f":  # Banks and recognisers may compute in float32.
            assert_allclose(found[method], values, rtol=1e-4, atol=1e-4, err_msg=method)
        else:
            assert_array_equal(found[method], values, err_msg=method)


@each_file
def test_a_file_gives_its_answers(file, each_build):
    assert_same_answers(file)


@each_file
def test_retuning_every_constant_changes_no_answer(file, monkeypatch):
    adahmm.load(file)
    modules = [module for name, module in sys.modules.items() if re.match(r"adahmm\.events", name)]
    constants = [
        (module, name, value)
        for module in modules
        for name, value in vars(module).items()
        if name.isupper() and type(value) in (int, float) and name != "UNKNOWN"
    ]
    assert len(constants) > 10
    for module, name, value in constants:
        monkeypatch.setattr(module, name, 3 * value + 1)
    assert_same_answers(file)


@pytest.mark.parametrize("name", ["self-trained", "supervised-rules"])
def test_an_old_file_can_be_saved_again(name, tmp_path):
    old = make.FOLDER / "format1" / f"{name}.adahmm"
    adahmm.load(old).save(tmp_path / old.name)
    (tmp_path / f"{name}.npz").write_bytes(old.with_suffix(".npz").read_bytes())
    assert_same_answers(tmp_path / old.name)
