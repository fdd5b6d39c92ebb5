"""Features that are kept on disk are those that would be made."""

import os
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from adahmm._data.spans import Spans
from adahmm.folders import read_folder
from adahmm.folders.cache import FeatureCache
from adahmm.io.recordings.files import RecordingFile
from folders.logs import make_folder, settle, simulate, write_log


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ADAHMM_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def folder(tmp_path, cache):
    return settle(make_folder(tmp_path / "logs"))


def assert_same(first, second):
    for x, other in zip(first.X, second.X, strict=True):
        assert_array_equal(x.values, other.values, strict=True)
        assert repr(vars(x) | {"values": 0}) == repr(vars(other) | {"values": 0})


@pytest.mark.parametrize(
    ("form", "zone"),
    [
        ("%Y-%m-%d %H:%M:%S.%f", None),
        ("%Y-%m-%d %H:%M:%S.%f", "Europe/London"),
        ("%Y-%m-%dT%H:%M:%S.%f+02:00", None),
        ("%H:%M:%S.%f", None),
        (None, None),
    ],
)
def test_a_second_reading_opens_no_file_and_is_the_same(tmp_path, cache, monkeypatch, form, zone):
    (folder := tmp_path / "logs").mkdir()
    clock = pd.date_range("2024-06-01 04:30", periods=240, freq="100ms")
    times = clock.strftime(form) if form else [time.timestamp() for time in clock]
    table = pd.DataFrame(simulate(0)[0], pd.Index(times, name="time"), ["x", "y"])
    table.assign(note="text").to_csv(folder / "a.csv")

    def read():
        with warnings.catch_warnings(record=True, action="always") as notes:
            return read_folder(folder, time_zone=zone), [str(note.message) for note in notes]

    settle(folder)
    with monkeypatch.context() as patch:
        patch.setenv("ADAHMM_CACHE_GB", "0")
        fresh, notes = read()
    assert not cache.exists() and fresh.X[0].start is not None
    read()
    monkeypatch.delattr(RecordingFile, "_open")
    assert_same(read()[0], fresh)
    assert read()[1] == notes != []


def test_a_changed_file_or_option_is_noticed(folder):
    read_folder(folder)
    assert read_folder(folder, features=["y"]).X[0].names == ("y",)
    text = (folder / "c.csv").read_text()
    (folder / "c.csv").write_text(text.replace("x,y", "y,x"))  # the same size, and then time
    assert_array_equal(
        read_folder(settle(folder)).X[2].values, simulate(2)[0][:, ::-1].astype("f4")
    )


def test_a_file_that_may_still_be_changing_is_not_kept(tmp_path, cache):
    write_log(tmp_path / "a.csv", 0)
    read_folder(tmp_path)
    assert not cache.exists()


@pytest.mark.parametrize("place", [0, 12, 0.5, -1])
@pytest.mark.parametrize("is_cut", [False, True])
def test_damage_is_mended(folder, cache, place, is_cut):
    first = read_folder(folder)
    whole = {path: path.read_bytes() for path in cache.iterdir()}
    assert len(whole) == 6
    for path, data in whole.items():
        at = int(place * len(data)) if place == 0.5 else place % len(data)
        path.write_bytes(data[:at] + (b"" if is_cut else bytes([data[at] ^ 1]) + data[at + 1 :]))
    assert_same(read_folder(folder), first)
    assert {path: path.read_bytes() for path in cache.iterdir()} == whole


def test_it_keeps_to_its_limit_and_needs_no_place(folder, cache, monkeypatch):
    monkeypatch.setenv("ADAHMM_CACHE_GB", "0.00001")
    for name in ("x", "y", "x"):
        first = read_folder(folder, features=[name])
    assert 0 < sum(path.stat().st_size for path in cache.iterdir()) <= 10_000
    monkeypatch.setenv("ADAHMM_CACHE", str(folder / "a.csv" / "no"))
    assert_same(read_folder(folder, features=["x"]), first)


def test_rows_are_read_alone_and_only_their_damage_counts(folder, cache):
    store, values = FeatureCache(), np.random.default_rng(0).random((100_000, 7), np.float32)
    store.write(key := store.key(folder / "a.csv", None), ({"a": 1}, values))
    rows = Spans.of([(3, 20_000), (50_000, 50_001)])
    with (cache / key).open("r+b") as file:
        file.seek(-5, os.SEEK_END)
        file.write(b"wrong")
    facts, some = store.read(key, rows)
    assert facts == {"a": 1}
    assert_array_equal(some, values[np.r_[3:20_000, 50_000]], strict=True)
    assert store.read(key) is store.read(key, Spans.of([(99_990, 99_991)])) is None


def test_a_folder_larger_than_the_cache_keeps_finding_part_of_itself(folder, cache, monkeypatch):
    monkeypatch.setenv("ADAHMM_CACHE_GB", "0.000007")
    read_folder(folder)
    kept = set(cache.iterdir())
    assert 2 <= len(kept) < 6
    read_folder(folder)
    assert set(cache.iterdir()) == kept
