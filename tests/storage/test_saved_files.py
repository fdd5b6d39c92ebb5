"""The files of every released format give the answers that they gave when they were written."""

import json
import re
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import adahmm
from adahmm.storage.kinds import declared
from adahmm.storage.values import encode
from saved import make, recognizers

TUNED = r"adahmm\.(events|banks|models|emissions)"
# These say what a stored array means, as a field's name does.
STRUCTURAL = ("UNKNOWN", "N_PHASES")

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
    modules = [module for name, module in sys.modules.items() if re.match(TUNED, name)]
    constants = [
        (module, name, value)
        for module in modules
        for name, value in vars(module).items()
        if name.isupper() and type(value) in (int, float) and name not in STRUCTURAL
    ]
    assert len(constants) > 10
    for module, name, value in constants:
        monkeypatch.setattr(module, name, 3 * value + 1)
    assert_same_answers(file)


def test_the_files_hold_every_stored_kind():
    def kinds_in(file):
        document = json.dumps(encode(adahmm.load(file), [], file.name))
        return re.findall(r'\["object", "([^"]+)"', document)

    found = {kind for file in make.FOLDER.rglob("*.adahmm") for kind in kinds_in(file)}
    absent = {"Event"}  # No estimator holds one.
    assert set(declared()) - found == absent, "add a recipe to saved/make.py"


@pytest.mark.parametrize("name", ["self-trained", "supervised-rules"])
def test_an_old_file_can_be_saved_again(name, tmp_path):
    old = make.FOLDER / "format1" / f"{name}.adahmm"
    adahmm.load(old).save(tmp_path / old.name)
    (tmp_path / f"{name}.npz").write_bytes(old.with_suffix(".npz").read_bytes())
    assert_same_answers(tmp_path / old.name)
