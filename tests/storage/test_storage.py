"""Saved models come back with the same bits, and a failed save or a bad file loses nothing."""

import collections
import functools
import io
import json
import pickle
import signal
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB

import adahmm
from adahmm import EventRecognizer, GaussianHMM, GaussianMixture, HMMClassifier
from adahmm._support import resources
from saved import make

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
NAMES = list(make.recipes())


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.adahmm"


@pytest.fixture
def saved(path):
    model = make.fit("hmm-full")[0]
    model.save(path)
    return model


def reloaded(model, path):
    model.save(path)
    return adahmm.load(path)


def attributes(instance):
    """Without the cached properties, which are not stored."""
    return sorted(
        (name, value)
        for name, value in vars(instance).items()
        if not isinstance(getattr(type(instance), name, None), functools.cached_property)
    )


def assert_identical(found, expected):
    assert type(found) is type(expected)
    if isinstance(expected, np.ndarray) and expected.dtype != object:
        assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
        assert found.tobytes() == expected.tobytes()
    elif isinstance(expected, list | tuple | np.ndarray):
        for pair in zip(found, expected, strict=True):
            assert_identical(*pair)
    elif isinstance(expected, dict):
        assert_identical(list(found.items()), list(expected.items()))
    elif hasattr(expected, "__dict__"):
        assert_identical(attributes(found), attributes(expected))
    else:
        assert repr(found) == repr(expected)


def rewrite(path, name, change, compression=zipfile.ZIP_STORED):
    """Change one member of a saved file, and keep the zip itself valid."""
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    members[name] = change(members[name])
    with zipfile.ZipFile(path, "w", compression) as archive:
        for member, content in members.items():
            archive.writestr(member, content)


def test_the_recipes_cover_every_estimator():
    public = {name for name in adahmm.__all__ if hasattr(getattr(adahmm, name), "fit")}
    assert {type(recipe[0]).__name__ for recipe in make.recipes().values()} >= public


@pytest.mark.parametrize("name", NAMES)
def test_a_loaded_estimator_has_the_same_bits(name, path):
    unfitted = make.recipes()[name][0]
    assert_identical(reloaded(unfitted, path), unfitted)
    model, X = make.fit(name)
    expected = make.answers(model, X)
    loaded = reloaded(model, path)
    assert_identical(loaded, model)
    assert_identical(make.answers(loaded, X), expected)
    if (old := make.FOLDER / f"{name}.adahmm").exists():
        assert set(vars(adahmm.load(old))) >= set(vars(model)), "format1.py must supply the rest"


@pytest.mark.parametrize(
    "labels",
    [
        ["0", "é\n\udc80"],
        [np.str_("0"), np.str_("1")],
        [1, "1"],
        [False, True],
        [-(2**70), 2**70],
        [0.1, np.inf],
        [b"", b"\xff"],
        [("float", "0x1p0"), ("array", 0)],
        [np.uint8(3), np.uint8(200)],
        [np.datetime64("2020-01-01"), np.datetime64("2021-01-01")],
    ],
    ids=ascii,
)
def test_odd_labels_keep_their_values_and_types(labels, path, rng):
    X = [rng.normal(9 * (index % 2), 1, (10, 2)) for index in range(6)]
    model = HMMClassifier(GaussianHMM(), random_state=0).fit(X, labels * 3)
    found = reloaded(model, path).predict(X)
    assert_identical(found, model.predict(X))
    assert list(found) == labels * 3


@pytest.mark.parametrize("kind", [np.random.Generator, np.random.RandomState])
@pytest.mark.parametrize("bits", ["PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64"])
def test_a_generator_carries_on_where_it_was(kind, bits, path):
    generator = kind(getattr(np.random, bits)(7))
    generator.standard_normal(3)  # An odd count leaves a spare value in a RandomState.
    loaded = reloaded(GaussianHMM(random_state=generator), path).random_state
    assert type(loaded) is kind
    assert_array_equal(loaded.standard_normal(5), generator.standard_normal(5))


def test_tables_as_data_and_arguments_survive(path, rng):
    X = pd.DataFrame(rng.normal(size=(50, 2)), columns=["x", "y"])
    init = collections.OrderedDict(means=X[:2])
    model = GaussianMixture(2, init=init, variance_floor=X.var() / 2).fit(X)
    loaded = reloaded(model, path)
    assert_array_equal(clone(loaded).fit(X).covariances_, model.covariances_)
    with pytest.raises(ValueError, match="columns"):
        loaded.score(X[["y", "x"]])


class OwnHMM(GaussianHMM):
    pass


@pytest.mark.parametrize(
    ("model", "place"),
    [
        (OwnHMM(), "OwnHMM"),
        (HMMClassifier(OwnHMM()), "HMMClassifier.hmm"),
        (EventRecognizer(classifier=GaussianNB()), "EventRecognizer.classifier"),
    ],
)
def test_a_users_own_estimator_is_refused_with_advice(model, place, path, saved):
    with pytest.raises(ValueError, match=rf"cannot save {place}:.*joblib\.dump"):
        model.save(path)
    assert_identical(adahmm.load(path), saved)


@pytest.mark.parametrize("is_fitted", [False, True])
def test_requests_for_metadata_are_kept(is_fitted, path):
    model = make.fit("classifier")[0] if is_fitted else HMMClassifier(GaussianHMM())
    with config_context(enable_metadata_routing=True):
        model.set_fit_request(groups=True).set_score_request(sample_weight="weight")
    routing = clone(reloaded(model, path)).get_metadata_routing()
    assert routing.fit.requests["groups"] is True
    assert routing.score.requests["sample_weight"] == "weight"


def test_a_users_own_attributes_are_kept(path, saved):
    saved.note = {"subjects": [adahmm.Event(0, 9, "Ann")]}
    assert reloaded(saved, path).note == saved.note
    path.write_bytes((make.FOLDER / "hmm-full.adahmm").read_bytes())
    rewrite(path, "adahmm.json", lambda text: text.replace(b'"tol"', b'"note": 7, "tol"'))
    assert adahmm.load(path).note == 7


# Past the limit on file size, a write fails as on a full disk, or the signal kills the process.
CUT_SHORT = """
import resource, signal, sys, adahmm
model = adahmm.load(sys.argv[1]).set_params(max_iter=1)
signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[2]))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
model.save(sys.argv[1])
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs resource limits")
@pytest.mark.parametrize("is_killed", [False, True], ids=["full disk", "kill"])
def test_a_save_cut_short_leaves_the_earlier_file_whole(is_killed, path, saved):
    command = [sys.executable, "-c", CUT_SHORT, path, "SIG_DFL" if is_killed else "SIG_IGN"]
    child = subprocess.run(command, capture_output=True, text=True, timeout=120)
    if is_killed:
        assert child.returncode == -signal.SIGXFSZ
    else:
        assert "File too large" in child.stderr
        assert list(path.parent.iterdir()) == [path]
    assert_identical(adahmm.load(path), saved)


def test_foreign_files_are_refused(path, saved):
    arrays = io.BytesIO()
    np.savez(arrays, means=saved.means_)
    for content in (b"", b"start,stop\n0,1\n", pickle.dumps(saved), arrays.getvalue()):
        path.write_bytes(content)
        with pytest.raises(ValueError, match=r"model\.adahmm.*(another kind of file|has no)"):
            adahmm.load(path)


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"format": 4}, "format 4.*upgrade"),
        ({"format": 2, "model": ["object", "GaussianHMM", {"new": 1}]}, "unknown field, new"),
        ({"format": 2, "model": ["object", "Event", {"start": 1}]}, "Event has no stop"),
        ({"format": 1, "model": ["object", "Path", {}]}, "unknown entry"),
        ({"format": 1, "model": ["list", []]}, "no estimator"),
        ({"format": 1, "model": ["list", [["array", 0], ["array", 0]]]}, "damaged"),
        ({"format": 1, "model": ["Generator", ["dict", ["list", []]]]}, "damaged"),
        ([], "damaged"),
    ],
)
def test_newer_and_wrong_documents_are_refused(document, message, path, saved):
    rewrite(path, "adahmm.json", lambda _: json.dumps(document))
    with pytest.raises(ValueError, match=message):
        adahmm.load(path)


@pytest.mark.parametrize(("dtype", "shape"), [("<f8", (10**12,)), ("|O", (1,))])
def test_an_oversized_or_pickled_array_is_refused(dtype, shape, path, saved):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": dtype, "fortran_order": False, "shape": shape}
    )
    rewrite(path, "0.npy", lambda _: header.getvalue() + bytes(8))
    with pytest.raises(ValueError, match=r"cannot load.*(reshape|OBJECT)"):
        adahmm.load(path)


def test_a_file_that_would_not_fit_in_memory_is_refused(path, saved, monkeypatch):
    monkeypatch.setattr(resources, "memory_limit", lambda: 2**26)
    rewrite(path, "0.npy", lambda _: bytes(2**25))
    with pytest.raises(ValueError, match="GiB of memory"):
        adahmm.load(path)
    rewrite(path, "0.npy", lambda content: content, zipfile.ZIP_DEFLATED)
    with pytest.raises(ValueError, match="compressed"):
        adahmm.load(path)


def test_a_damaged_file_gives_the_original_model_or_a_value_error(path, saved, rng):
    whole = path.read_bytes()
    refused = 0
    for trial in range(3000):
        at, size = rng.integers(len(whole)), rng.integers(1, 40)
        flipped = bytes([whole[at] ^ 1 << rng.integers(8)])
        middle, resume = [
            (b"", len(whole)),
            (flipped, at + 1),
            (rng.bytes(size), at + size),
            (bytes(int(size)), at + size),
            (b"", at + size),
            (rng.bytes(size), at),
        ][trial % 6]
        path.write_bytes(whole[:at] + middle + whole[resume:])
        try:
            loaded = adahmm.load(path)
        except ValueError as error:
            assert path.name in str(error)
            refused += 1
        else:
            assert_identical(loaded, saved)
    assert refused > 2000
