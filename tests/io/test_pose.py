"""Pose tracks, in each form that DeepLabCut and SLEAP save."""

import json
import os
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from adahmm.features import pose_features
from adahmm.io import MissingFrameRate, file_kind, read_labels, read_recording

PARTS, ANIMALS = ["nose", "ear", "tail"], ["track_0", "track_1"]


@pytest.fixture
def points(rng):
    """(frames, animals, parts, x y score), with one doubtful point."""
    walks = rng.normal(size=(30, 2, 1, 2)).cumsum(axis=0) + np.array([[[0, 0]], [[40, 9]]])
    places = walks + np.array([[10, 0], [7, 2], [0, 0]]) + rng.normal(0, 0.2, (30, 2, 3, 2))
    points = np.concatenate([places, np.full((30, 2, 3, 1), 0.9)], axis=3).round(2)
    points[5, 0, 1, 2] = 0.1
    return points


def deeplabcut(points, animals=ANIMALS):
    levels = {"scorer": ["net"], "individuals": animals, "bodyparts": PARTS}
    levels["coords"] = ["x", "y", "likelihood"]
    columns = pd.MultiIndex.from_product(levels.values(), names=list(levels))
    return pd.DataFrame(points.reshape(len(points), -1), columns=columns)


def save_deeplabcut_hdf5(path, points, names=None):
    table = deeplabcut(points)
    rows = np.rec.fromarrays([table.index, table], [("index", int), ("values_block_0", float, 18)])
    with pytest.importorskip("h5py").File(path, "w") as file:
        attributes = file.create_dataset("df_with_missing/table", data=rows).attrs
        attributes["values_block_0_kind"] = np.bytes_(pickle.dumps(names or list(table), 0))


def save_sleap_hdf5(path, points):
    with pytest.importorskip("h5py").File(path, "w") as file:
        file["tracks"] = points[..., :2].transpose(1, 3, 2, 0)
        file["point_scores"] = points[..., 2].transpose(1, 2, 0)
        file["node_names"] = np.bytes_(PARTS)
        file["track_names"] = np.bytes_([f"track_{i}" for i in range(points.shape[1])])


def save_sleap_csv(path, points):
    names = [f"{part}.{axis}" for part in PARTS for axis in ("x", "y", "score")]
    index = pd.MultiIndex.from_product([range(30), ANIMALS], names=["frame_idx", "track"])
    pd.DataFrame(points.reshape(60, 9), index, names).swaplevel().to_csv(path)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.csv", lambda path, points: deeplabcut(points).to_csv(path)),
        ("a.csv", lambda path, points: deeplabcut(points).to_csv(path, sep=";", decimal=",")),
        ("a.h5", save_deeplabcut_hdf5),
        ("a.h5", save_sleap_hdf5),
        ("a.csv", save_sleap_csv),
    ],
)
def test_each_form_gives_the_features_of_its_trusted_points(tmp_path, points, name, save):
    save(path := tmp_path / name, points)
    trusted = np.where(points[..., 2:] > 0.5, points[..., :2], np.nan)
    expected = pose_features(trusted, 30, animals=ANIMALS, parts=PARTS)
    features = read_recording(path, 30)
    assert (file_kind(path), features.names) == ("pose", expected.names)
    assert_array_equal(features.values, expected.values)
    assert np.flatnonzero(np.isnan(features["track_0: nose to ear"])).tolist() == [5]
    with pytest.raises(MissingFrameRate):
        read_recording(path)


def test_sleaps_own_library_writes_what_we_read(tmp_path, points):
    sleap = pytest.importorskip("sleap_io")
    save_sleap_hdf5(tmp_path / "a.h5", points)
    expected = read_recording(tmp_path / "a.h5", 30)
    project = sleap.Labels.from_numpy(
        points,
        videos=[sleap.Video("v.mp4", open_backend=False)],
        skeletons=sleap.Skeleton(list(PARTS)),
        tracks=[sleap.Track(name) for name in ANIMALS],
        return_confidence=True,
    )
    sleap.save_slp(project, str(tmp_path / "b.slp"))
    sleap.save_csv(project, tmp_path / "b.csv")
    sleap.save_analysis_h5(project, tmp_path / "b.h5")
    sleap.save_analysis_h5(project, tmp_path / "c.h5", preset="standard")
    for name in ["b.slp", "b.csv", "b.h5", "c.h5"]:
        features = read_recording(tmp_path / name, recipe=expected.recipe)
        assert_array_equal(features.values, expected.values)


def test_pandas_writes_the_hdf5_that_we_read(tmp_path, points):
    pytest.importorskip("tables")
    deeplabcut(points).to_hdf(tmp_path / "a.h5", key="df_with_missing", format="table")
    save_deeplabcut_hdf5(tmp_path / "b.h5", points)
    assert_array_equal(*(read_recording(tmp_path / name, 30).values for name in ["a.h5", "b.h5"]))


def test_column_names_cannot_run_code(tmp_path, points):
    save_deeplabcut_hdf5(tmp_path / "a.h5", points, names=["x", os.getcwd])
    with pytest.raises(ValueError, match="getcwd"):
        read_recording(tmp_path / "a.h5", 30)


def test_a_broken_track_is_joined_and_a_stray_one_left_out(tmp_path, points):
    pieces = np.concatenate([points, np.full_like(points, np.nan)], axis=1)
    pieces[20:, 2], pieces[20:, 0] = points[20:, 0], np.nan
    pieces[25, 3] = 99
    save_sleap_hdf5(tmp_path / "whole.h5", points)
    save_sleap_hdf5(tmp_path / "broken.h5", pieces)
    features = read_recording(tmp_path / "broken.h5", 30)
    assert_array_equal(features.values, read_recording(tmp_path / "whole.h5", 30).values)
    assert list(features.left_out) == ["track_3"]


def test_a_recipe_matches_animals_by_name_or_else_in_order(tmp_path, points):
    def read(table, **options):
        table.to_csv(tmp_path / "a.csv")
        return read_recording(tmp_path / "a.csv", 30, **options)

    first = read(deeplabcut(points, ["m", "f"]))
    recipe = json.loads(json.dumps(first.recipe))
    for table in [deeplabcut(points[:, ::-1], ["f", "m"]), deeplabcut(points, ["m7", "f9"])]:
        assert_array_equal(read(table, recipe=recipe).values, first.values)
    alone = deeplabcut(points[:, :1], ["m"]).droplevel("individuals", axis=1)
    assert "nose to tail" in read(alone).names
    with pytest.raises(ValueError, match=r"the recipe is for \['m', 'f'\]"):
        read(alone, recipe=recipe)


def test_features_ignore_place_direction_and_zoom(points):
    moved = 3 * points[..., :2] @ [[0.6, 0.8], [-0.8, 0.6]] + [200, -50]
    assert_allclose(*(pose_features(p, 30).values for p in (points[..., :2], moved)), atol=2e-3)


def test_features_of_a_chase_by_hand():
    body = np.array([[2.0, 0], [0, 0]])
    chaser = body + np.arange(5)[:, None, None] * [1, 0]
    still = np.broadcast_to(body[:, ::-1] + [20, -1], chaser.shape)
    features = pose_features(np.stack([chaser, still], 1), 10, animals="ab", parts=["nose", "tail"])
    expected = {"a: nose to tail": 1, "a: forward speed": 5, "b: speed": 0, "a: turning": 0}
    expected |= {"a: distance to other": 9.5, "a: bearing of other": 0}
    expected |= {"b: bearing of other": np.pi / 2, "a: speed towards other": 5}
    assert {name: features[name][0] for name in expected} == pytest.approx(expected)


def test_real_mice_are_close_when_they_interact(shared_data):
    labels = read_labels(shared_data / "media/mice/pair.boris.csv")
    features = read_recording(shared_data / "media/mice/pair.dlc.csv", labels.frame_rate)
    events, gap = labels.events(30, n_frames=len(features)), features["adult: gap to other"]
    assert (len(events), len(features), events[0].start) == (10, 5700, 896)
    assert np.nanmedian(np.concatenate([gap[e.start : e.stop] for e in events])) < 0.3
    assert np.nanmedian(gap) > 1


def test_only_a_brief_occlusion_is_bridged_and_only_between_animals():
    points = np.zeros((200, 2, 2, 2))
    points[:, :, 0, 1] = 1
    points[:, 1, :, 0] = np.arange(200)[:, None]
    points[10:40, 1] = points[100:170, 1] = points[195:, 1] = np.nan
    features = pose_features(points, 10, animals=["a", "b"], parts=["nose", "tail"])
    expected = np.arange(200.0)
    expected[100:170] = expected[195:] = np.nan
    assert_allclose(features["a: distance to other"], expected, rtol=1e-6)
    assert np.isnan(features["b: nose to tail"][10:40]).all()


def test_without_detail_the_whole_bodys_features_remain(tmp_path, points):
    deeplabcut(points).to_csv(path := tmp_path / "a.csv")
    full, coarse = (read_recording(path, 30, recipe={"detail": d}) for d in (True, False))
    assert all(
        "ear to" in n or "to ear" in n or "speed of" in n for n in {*full.names} - {*coarse.names}
    )
    assert not any("speed of" in name for name in coarse.names)
    assert_array_equal(coarse.values.T, [full[name] for name in coarse.names])
    assert read_recording(path, recipe=coarse.recipe).names == coarse.names
