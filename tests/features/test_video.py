import tracemalloc

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

from adahmm.features.video.cameras import Camera, camera_features, track_people
from adahmm.features.video.skin import SkinModel
from features.video_drawing import (
    DARK_SKIN,
    LIGHT_SKIN,
    WALL,
    draw_ellipse,
    hand_at,
    head_at,
    person,
    read_video,
    room,
    with_noise,
    write_video,
)

WHOLE = {"ann": (0, 0, 320, 240)}
SECONDS = (np.arange(30) + 0.5) / 5
HEADS = np.array([head_at(second) for second in SECONDS])
HANDS = np.array([hand_at(second) for second in SECONDS])
PALEST, DARKEST = (246, 237, 228), (41, 36, 32)


def film(tmp_path, pictures):
    return write_video(tmp_path / "camera.mp4", pictures, rate=5)


def eccentricity(ellipses):
    return np.sqrt(1 - (ellipses[:, 3] / ellipses[:, 2]) ** 2)


@pytest.mark.parametrize("colour", [PALEST, LIGHT_SKIN, DARK_SKIN, DARKEST])
def test_drawn_blobs_are_measured(tmp_path, colour):
    path = film(tmp_path, with_noise(person(second, colour) for second in SECONDS))
    features = camera_features(Camera(path, {"ann": (20, 10, 300, 240)}))
    assert features.shape == (30, 7)
    assert_allclose(features["ann_head_y"], HEADS[:, 1], atol=2)
    assert_allclose(features["ann_hand_x"], HANDS[:, 0], atol=2)
    assert_allclose(features["ann_hand_angle"], HANDS[:, 4], atol=5)
    for part, truth in (("head", HEADS), ("hand", HANDS)):
        assert_allclose(features[f"ann_{part}_eccentricity"], eccentricity(truth), atol=0.06)
        speed = 5 * np.hypot(*np.diff(truth[:, :2], axis=0).T)
        assert_allclose(features[f"ann_{part}_motion"], [np.nan, *speed], atol=10)


def test_large_pictures_are_reported_in_their_own_pixels(tmp_path):
    path = film(tmp_path, (person(second, zoom=4) for second in SECONDS[:8]))
    bodies = [each["ann"] for each in track_people(Camera(path, {"ann": (101, 51, 1280, 960)}))]
    assert_allclose([(body.head.x, body.head.y) for body in bodies], 4 * HEADS[:8, :2], atol=2)
    assert_allclose([(body.hand.x, body.hand.y) for body in bodies], 4 * HANDS[:8, :2], atol=2)
    assert bodies[0].head.area == pytest.approx(np.pi * 34 * 25 * 16, rel=0.05)


def test_wide_pixels_give_true_shapes_at_the_files_own_positions(tmp_path):
    pictures = [np.ascontiguousarray(person(second)[:, ::2]) for second in SECONDS[:8]]
    path = write_video(tmp_path / "a.mp4", pictures, rate=5, pixel=2)
    empty = write_video(tmp_path / "empty.mp4", [room(160)])
    features = camera_features(Camera(path, {"ann": (10, 10, 160, 240)}, background=empty))
    assert_allclose(features["ann_hand_x"], HANDS[:8, 0] / 2, atol=1)
    assert_allclose(features["ann_hand_angle"], HANDS[:8, 4], atol=5)
    assert_allclose(features["ann_head_eccentricity"], eccentricity(HEADS[:8]), atol=0.06)


def test_what_is_not_seen_is_nan_and_the_table_is_nobody(tmp_path):
    pictures = [person(second) for second in SECONDS]
    pictures[10] = room()
    pictures[20][120:] = room()[120:]
    features = camera_features(Camera(film(tmp_path, pictures), WHOLE))
    missing = {name: list(np.flatnonzero(np.isnan(features[name]))) for name in features.names}
    assert missing["ann_head_y"] == [10]
    assert missing["ann_hand_x"] == [10, 20]
    assert missing["ann_hand_motion"] == [0, 10, 11, 20, 21]


def test_someone_who_never_moves_is_not_background(tmp_path):
    features = camera_features(Camera(film(tmp_path, [person(0)] * 5), WHOLE))
    assert_allclose(features["ann_head_y"], head_at(0)[1], atol=2)
    assert_allclose(features["ann_head_motion"][1:], 0, atol=1)


def test_a_change_of_exposure_does_not_raise_the_furniture(tmp_path):
    pictures = [person(second) for second in SECONDS]
    pictures[22:] = [(picture * 0.75).astype(np.uint8) for picture in pictures[22:]]
    features = camera_features(Camera(film(tmp_path, pictures), WHOLE))
    assert_allclose(features["ann_head_y"], HEADS[:, 1], atol=2)
    assert_allclose(features["ann_hand_x"], HANDS[:, 0], atol=2)


def test_a_raised_hand_is_no_head_and_two_hands_do_not_swap(tmp_path):
    pictures = [room() for _ in range(10)]
    for index, picture in enumerate(pictures):
        draw_ellipse(picture, 160, 90, 34, 25, 90, DARK_SKIN)
        draw_ellipse(picture, 80, 30, 20, 10, 70, DARK_SKIN)
        draw_ellipse(picture, 250, 160, 18 + 4 * (index % 2), 10, 0, DARK_SKIN)
    features = camera_features(Camera(film(tmp_path, pictures), WHOLE))
    assert_allclose(features["ann_head_y"], 90, atol=2)
    assert_allclose(features["ann_hand_x"], 80, atol=2)


def test_an_empty_room_picture_removes_an_oval_ornament(tmp_path):
    def decorate(picture):
        draw_ellipse(picture, 260, 40, 36, 28, 90, LIGHT_SKIN)
        return picture

    cv2.imwrite(str(tmp_path / "empty.png"), decorate(room())[..., ::-1])
    path = film(tmp_path, (decorate(person(second)) for second in SECONDS))
    features = camera_features(Camera(path, WHOLE, background=tmp_path / "empty.png"))
    assert_allclose(features["ann_head_y"], HEADS[:, 1], atol=2)


def test_areas_give_the_mean_difference_from_the_background(tmp_path):
    pictures = [room() for _ in range(20)]
    for picture in pictures[15:]:
        picture[20:60, 20:120] = np.subtract(WALL, 80)  # half of the board
    areas = {"board": (20, 20, 120, 100), "screen": (200, 20, 300, 100)}
    features = camera_features(Camera(film(tmp_path, pictures), areas=areas))
    assert features.names == ("board_difference", "screen_difference")
    assert_allclose(features.values, [[0, 0]] * 15 + [[40, 0]] * 5, atol=1.5)


def test_a_skin_model_can_be_fitted_to_unusual_light(tmp_path):
    green = (90, 170, 110)
    path = film(tmp_path, (person(second, green) for second in SECONDS[:10]))
    assert np.isnan(camera_features(Camera(path, WHOLE)).values).all()
    features = camera_features(Camera(path, WHOLE, skin=SkinModel([green], room())))
    assert_allclose(features["ann_head_y"], HEADS[:10, 1], atol=2)


def test_the_general_skin_model_takes_skin_in_shade_but_no_grey_or_cool_colour():
    shaded = np.multiply.outer([0.5, 0.75, 1, 1.25], [LIGHT_SKIN, DARK_SKIN]).astype(np.uint8)
    assert SkinModel().mask(shaded).all()
    others = [[level] * 3 for level in range(256)] + [WALL, (40, 160, 60), (220, 20, 30)]
    assert not SkinModel().mask(np.array(others, np.uint8)).any()


@pytest.mark.parametrize(
    ("examples", "message"),
    [
        ({"skin": [LIGHT_SKIN]}, "both"),
        ({"skin": [1, 2], "other": [WALL]}, "shape"),
        ({"skin": [(0.7, 0.6, 0.5)], "other": [WALL]}, "0 to 255"),
    ],
)
def test_bad_skin_examples_are_refused(examples, message):
    with pytest.raises(ValueError, match=message):
        SkinModel(**examples)


@pytest.mark.parametrize("box", [(0, 0, 10), (50, 0, 20, 10), (-1, 0, 9, 9), (0, 0, 0.5, 0.5)])
def test_a_bad_box_is_named(box):
    with pytest.raises(ValueError, match=r"'ann' in left\.avi"):
        Camera("left.avi", {"ann": box})


def test_a_layout_for_another_camera_is_refused(tmp_path):
    path = film(tmp_path, [room()] * 2)
    with pytest.raises(ValueError, match=r"'ann'.*camera\.mp4.*320 x 240"):
        camera_features(Camera(path, {"ann": (0, 0, 720, 576)}))
    cv2.imwrite(str(tmp_path / "empty.png"), room(160, 120))
    with pytest.raises(ValueError, match=r"empty\.png is 160 x 120"):
        camera_features(Camera(path, WHOLE, background=tmp_path / "empty.png"))


def test_memory_does_not_grow_with_length(tmp_path):
    def peak(frames):
        camera = Camera(film(tmp_path, [person(0)] * frames), WHOLE)
        tracemalloc.start()
        assert len(camera_features(camera)) == frames
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    short = peak(62)
    assert peak(496) < short + 2 * room().nbytes


def test_progress_is_shown_only_on_request(tmp_path, capsys):
    camera = Camera(film(tmp_path, [room()] * 2), areas={"board": (0, 0, 9, 9)})
    camera_features(camera)
    assert capsys.readouterr().err == ""
    camera_features(camera, verbose=True)
    assert "camera.mp4" in capsys.readouterr().err


def test_the_head_is_found_in_every_real_clip(shared_data):
    clips = sorted((shared_data / "media/faces").glob("*.mpg"))
    assert len(clips) == 11
    for clip in clips:
        # The backdrop is blue or green, so the person is whatever is redder than it.
        middle = read_video(clip)[37][100:200].astype(int)
        person_x = np.nonzero(middle[..., 0] > middle[..., 2] + 30)[1].mean()
        for bodies in track_people(Camera(clip, {"speaker": (0, 0, 360, 288)})):
            head, hand = bodies["speaker"]
            assert abs(head.x - person_x) < 15, clip
            assert 140 < head.y < 220, clip
            assert 8000 < head.area < 32000, clip
            assert hand is None, clip
