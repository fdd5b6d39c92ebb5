from fractions import Fraction

import cv2
import numpy as np
import pytest
from matplotlib.cbook import get_sample_data
from numpy.testing import assert_allclose, assert_array_equal

from adahmm import Event
from adahmm.features.lips import mouth
from adahmm.features.lips.reading import lip_features, track_mouth, viseme_samples
from adahmm.visemes import SILENCE, VISEMES, viseme_of
from features.video_drawing import DARK_SKIN, LIGHT_SKIN, draw_ellipse, read_video, write_video

# The middle of the mouth in frame 35, model-labelled from the bare pictures.
MOUTHS = {
    "bbaf2n": (157, 216),
    "brbk7n": (169, 225),
    "id2_vcd_swwp2s": (174, 215),
    "lbax4n": (196, 201),
    "lbbc2a": (189, 233),
    "lrwp9a": (189, 220),
    "lwbsza": (166, 217),
    "pwij3p": (180, 209),
    "sbia1a": (181, 211),
    "sbwe5n": (182, 206),
    "swiz3n": (168, 211),
}
PORTRAIT_MOUTH = (132, 140)


@pytest.fixture(scope="module")
def portrait():
    """The public-domain photograph of Grace Hopper that comes with matplotlib, at half size."""
    picture = cv2.imread(str(get_sample_data("grace_hopper.jpg", asfileobj=False)))
    return cv2.resize(picture[..., ::-1], (256, 300), interpolation=cv2.INTER_AREA)


def test_the_mouth_is_found_in_every_frame_of_every_real_clip(shared_data):
    for name, centre in MOUTHS.items():
        mouths = list(track_mouth(shared_data / f"media/faces/{name}.mpg"))
        assert len(mouths) == 75
        assert all(found is not None and len(found.outline) for found in mouths), name
        outline = mouths[35].outline
        assert_allclose((outline.min(0) + outline.max(0)) / 2, centre, atol=6, err_msg=name)


def test_real_lips_move_in_speech_and_rest_in_silence(shared_data):
    features = lip_features(shared_data / "media/faces/id2_vcd_swwp2s.mpg")
    assert (features.shape, features.frame_rate) == ((75, 50), 25)
    change = np.linalg.norm(features.values[:, 29:], axis=1)
    # The corpus's word times put the sentence between frames 12 and 55.
    assert change[13:55].mean() > 2 * change[62:].mean()


def test_the_patch_follows_a_known_shift_tilt_and_zoom(tmp_path, portrait):
    moves = [
        cv2.getRotationMatrix2D((128, 110), 15 * step, 1 + 0.2 * step)
        + np.outer([25, 15], [0, 0, step])
        for step in np.sin(np.arange(30) / 4)
    ]
    pictures = (cv2.warpAffine(portrait, move, (256, 300)) for move in moves)
    mouths = list(track_mouth(write_video(tmp_path / "a.mp4", pictures)))
    assert_allclose(mouths[0].corners.mean(axis=0), PORTRAIT_MOUTH, atol=6)
    for move, found in zip(moves, mouths, strict=True):
        assert_allclose(found.corners, mouths[0].corners @ move[:, :2].T + move[:, 2], atol=2)


@pytest.mark.parametrize("pixel", [Fraction(4, 3), Fraction(3, 4)])
def test_pixels_that_are_not_square_give_the_same_lips(tmp_path, portrait, pixel):
    squeezed = cv2.resize(portrait, (2 * round(128 / pixel), 300), interpolation=cv2.INTER_CUBIC)
    (plain,) = track_mouth(write_video(tmp_path / "a.mp4", [portrait], qp="1"))
    (found,) = track_mouth(write_video(tmp_path / "b.mp4", [squeezed], pixel=pixel, qp="1"))
    assert found.shape[0] / found.shape[1] == pytest.approx(plain.shape[0] / plain.shape[1], 0.05)
    assert_allclose(found.corners * [float(pixel), 1], plain.corners, atol=3)


def test_a_face_that_leaves_is_nan_until_it_returns(tmp_path, portrait):
    elsewhere = np.roll(portrait, 50, axis=1)
    path = write_video(tmp_path / "a.mp4", [portrait] * 4 + [portrait * 0] * 3 + [elsewhere] * 4)
    features = lip_features(path)
    assert list(np.flatnonzero(np.isnan(features["dct_v0_h0"]))) == [4, 5, 6]
    assert list(np.flatnonzero(np.isnan(features["delta_dct_v0_h0"]))) == [3, 4, 5, 6, 7]
    assert_allclose(np.nanmean(features["dct_v1_h0"]), 0, atol=1e-5)


def test_grey_video_has_appearance_but_no_shape(tmp_path, portrait):
    grey = np.repeat(portrait[..., 1:2], 3, axis=2)
    features = lip_features(write_video(tmp_path / "a.mp4", [grey] * 3), dct_order=2)
    assert np.isnan(features["mouth_width"]).all()
    assert np.isfinite(features["dct_v1_h0"]).all()


def test_deltas_are_central_differences(shared_data, tmp_path):
    pictures = read_video(shared_data / "media/faces/lbax4n.mpg")[20:30]
    values = lip_features(write_video(tmp_path / "a.mp4", pictures)).values
    assert_allclose(values[1:-1, 25:], (values[2:, :25] - values[:-2, :25]) / 2, atol=1e-6)


def test_a_video_without_a_face_is_named(tmp_path):
    path = write_video(tmp_path / "wall.mp4", [np.full((96, 96, 3), 90, np.uint8)] * 3)
    with pytest.raises(ValueError, match=r"no frontal face.*wall\.mp4"):
        lip_features(path)


@pytest.mark.parametrize(
    ("skin", "lips"), [(LIGHT_SKIN, (180, 105, 105)), (DARK_SKIN, (115, 68, 65))]
)
@pytest.mark.parametrize(("half_width", "half_height", "gap"), [(22, 7, 0), (18, 13, 6)])
def test_drawn_lips_are_measured(skin, lips, half_width, half_height, gap):
    patch = np.full((48, 64, 3), skin, np.uint8)
    draw_ellipse(patch, 32, 24, half_width, half_height, 0, lips)
    if gap:
        draw_ellipse(patch, 32, 24, 12, gap, 0, (200, 200, 190))
    width, height, area, opening = mouth.measure_shape(*mouth.outline_lips(patch))
    assert_allclose([128 * width, 128 * height], [2 * half_width, 2 * half_height], atol=2)
    assert 128**2 * area == pytest.approx(np.pi * half_width * half_height, rel=0.12)
    # Smoothing may move the gap's edge outwards, by up to two pixels.
    assert np.pi * 12 * gap <= 128**2 * opening <= np.pi * 14 * (gap + 2)


def test_the_dct_agrees_with_opencv():
    grey = np.random.default_rng(0).integers(0, 256, (48, 64), np.uint8)
    full = cv2.dct(grey / 255)
    expected = [full[0, 0], full[0, 1], full[1, 0], full[0, 2], full[1, 1], full[2, 0]]
    assert_allclose(mouth.measure_appearance(np.dstack([grey] * 3), 3), expected, atol=1e-4)


def test_samples_are_cut_with_context_and_named():
    values = np.arange(12.0)[:, None]
    phones = [Event(0, 1, "sil"), Event(1, 3, "B"), Event(3, 7, "ih1"), Event(10, 13, "N")]
    samples, labels = viseme_samples(values, phones)
    assert labels == ["p_b_m", "I", "n_l"]
    for sample, frames in zip(samples, [range(5), range(1, 9), range(8, 12)], strict=True):
        assert_array_equal(sample[:, 0], frames)
    assert viseme_samples(values, phones, keep_silence=True)[1][0] == "silence"


def test_unseen_phones_are_counted_and_misfits_refused():
    values = np.array([[0.0], [np.nan], [2.0]])
    with pytest.warns(UserWarning, match="left out 1 phones"):
        assert viseme_samples(values, [Event(0, 1, "F"), Event(1, 2, "S")])[1] == ["f_v"]
    with pytest.raises(ValueError, match="3 frames"):
        viseme_samples(values, [Event(40, 50, "F")])
    with pytest.raises(ValueError, match="'white'"):
        viseme_samples(values, [Event(0, 1, "white")])


def test_the_two_alphabets_are_kept_apart():
    assert [viseme.number for viseme in VISEMES] == list(range(1, 15))
    assert (viseme_of("T").number, viseme_of("T", "sampa").number) == (4, 3)
    assert viseme_of("") is SILENCE


def test_every_phone_of_the_cmu_dictionary_has_a_viseme():
    phones = (
        "AA AE AH AO AW AY B CH D DH EH ER EY F G HH IH IY JH K L M N NG OW OY P R S SH T TH UH "
        "UW V W Y Z ZH"
    )
    assert {viseme_of(phone) for phone in phones.split()} == set(VISEMES)


def test_the_table_agrees_with_the_viseme_corpus(shared_data):
    corpus = np.load(shared_data / "sequences/grid_visemes/grid_visemes.npz")
    for phone, name in set(zip(corpus["phone"], corpus["classes"][corpus["y"]], strict=True)):
        assert viseme_of(phone).name == name
