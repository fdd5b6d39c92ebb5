"""Which of a tracker's points are which animal's, in the less usual files."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from adahmm.features import pose_features
from adahmm.io import file_kind, read_recording
from adahmm.io.names import subject_of

PARTS = ["nose", "ear", "tail"]
CORNERS = {"tl": (0, 0), "tr": (400, 0), "bl": (0, 400), "br": (400, 400)}


def walk(turn=0.0):
    """(frames, parts, axes) of a body that goes round in a circle."""
    angles = turn + np.arange(200) / 20 - np.array([0, 0.05, 0.3])[:, None]
    return (200 + np.stack([np.cos(angles.T), np.sin(angles.T)], 2) * [[150], [160], [150]]).round(
        2
    )


def deeplabcut(points, parts=PARTS):
    levels = {"scorer": ["net"], "bodyparts": parts, "coords": ["x", "y", "likelihood"]}
    scored = np.concatenate([points, np.ones((*points.shape[:2], 1))], 2).reshape(len(points), -1)
    return pd.DataFrame(
        scored, columns=pd.MultiIndex.from_product(levels.values(), names=list(levels))
    )


def mixed(table):
    return table.astype({table.columns[2]: int, table.columns[5]: "float32"})


def anipose(table):
    flat = table.set_axis([f"{p}_{c.replace('likelihood', 'score')}" for _, p, c in table], axis=1)
    return flat.assign(nose_error=1.5, center_0=0, fnum=flat.index)


@pytest.mark.filterwarnings("ignore:serializing")
@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.h5", lambda table, path: table.to_hdf(path, key="df")),
        ("a.h5", lambda table, path: mixed(table).to_hdf(path, key="df")),
        ("a.h5", lambda table, path: mixed(table).to_hdf(path, key="df", format="table")),
        ("a.csv", lambda table, path: table.to_csv(path, index=False)),
        ("a.csv", lambda table, path: anipose(table).to_csv(path, index=False)),
    ],
)
def test_other_ways_of_saving_give_the_same_tracks(tmp_path, name, save):
    if name.endswith(".h5"):
        pytest.importorskip("tables")
    save(deeplabcut(walk()), path := tmp_path / name)
    features, expected = read_recording(path, 25), pose_features(walk()[:, None], 25, parts=PARTS)
    assert (file_kind(path), features.names) == ("pose", expected.names)
    assert_allclose(features.values, expected.values)


def test_fixed_points_are_the_arena_unless_the_user_says_otherwise(tmp_path, rng):
    corners = np.array(list(CORNERS.values())) + rng.normal(0, 0.5, (200, 4, 2))
    deeplabcut(np.hstack([corners, walk()]), [*CORNERS, *PARTS]).to_csv(path := tmp_path / "a.csv")
    features, alone = read_recording(path, 25), pose_features(walk()[:, None], 25, parts=PARTS)
    assert (features.recipe["arena"], features.assumed["fixed points"]) == (
        [*CORNERS],
        "tl, tr, bl, br",
    )
    assert_allclose([features[name] for name in alone.names], alone.values.T)
    length, nose = np.linalg.norm(walk()[0, 0] - walk()[0, 2]), walk()[:, 0]
    assert_allclose(
        features["nose to edge"] * length, np.minimum(nose, 400 - nose).min(1), atol=0.5
    )
    assert len(read_recording(path, 25, recipe={"arena": []}).recipe["parts"]) == 7


def test_the_face_of_an_animal_that_is_held_is_no_arena(tmp_path, rng):
    points = np.array([[0, 0], [30, -20], [60, -30], [20, 80], [70, 80], [40, 30.0]]) + rng.normal(
        0, 0.3, (200, 6, 2)
    )
    points[:, 3:] += rng.normal(0, 15, (200, 3, 2))
    deeplabcut(points, list("abcdef")).to_csv(tmp_path / "a.csv")
    assert read_recording(tmp_path / "a.csv", 25).recipe["arena"] == []


@pytest.mark.parametrize("form", ["{part}_{number}", "mouse{number}_{part}"])
def test_numbered_bodies_are_two_animals_unless_the_user_says_otherwise(tmp_path, form):
    names = [form.format(part=part, number=number) for number in "12" for part in PARTS]
    deeplabcut(np.hstack([walk(), walk(2)]), names).to_csv(path := tmp_path / "a.csv")
    features = read_recording(path, 25)
    expected = pose_features(np.stack([walk(), walk(2)], 1), 25, animals="12", parts=PARTS)
    assert (features.names, features.assumed["animals"]) == (expected.names, "1, 2")
    assert_allclose(read_recording(path, recipe=features.recipe).values, expected.values)
    assert read_recording(path, 25, recipe={"one_animal": True}).recipe["parts"] == names


def test_sleaps_untracked_animals_are_refused_and_its_frames_are_read(tmp_path):
    sleap = pytest.importorskip("sleap_io")
    points = np.stack([walk(), walk(2)], 1)
    project = sleap.Labels.from_numpy(
        points,
        videos=[sleap.Video("v.mp4", open_backend=False)],
        skeletons=sleap.Skeleton(list(PARTS)),
        tracks=[sleap.Track(name) for name in "ab"],
    )
    for frame in project.labeled_frames[::3]:
        frame.instances.reverse()
    sleap.save_csv(project, tmp_path / "a.csv", format="frames")
    expected = pose_features(points, 25, animals="ab", parts=PARTS)
    assert_allclose(read_recording(tmp_path / "a.csv", 25).values, expected.values)
    for instance in project.instances:
        instance.track = None
    project.tracks = []
    sleap.save_csv(project, tmp_path / "a.csv", format="frames")
    sleap.save_analysis_h5(project, tmp_path / "a.h5")
    sleap.save_slp(project, str(tmp_path / "a.slp"))
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match="run SLEAP's tracking"):
            read_recording(path, 25)


@pytest.mark.parametrize(
    "name",
    [
        *("labels.v001.000_v1.analysis.h5", "v1_superanimal_topviewmouse_hrnet_w32.h5"),
        *("v1_DLC_3D.h5", "v1DeepCut_resnet50_aMay9shuffle1_10.csv", "v1_filtered.h5"),
        *("v1.mp4.predictions.slp", "V1DLC_resnet50_a_el_filtered.h5"),
    ],
)
def test_a_trackers_name_for_a_file_is_its_videos(name):
    assert subject_of(Path(name)) == "v1"
