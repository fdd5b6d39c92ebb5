import wave
from fractions import Fraction

import av
import numpy as np
import pytest
from numpy.testing import assert_allclose

from adahmm.features.video.frames import Video
from features.video_drawing import person, with_noise, write_video


def ramp(frames):
    """Pictures whose grey level is four times their number."""
    return (np.full((48, 64, 3), 4 * index, np.uint8) for index in range(frames))


def numbers(pictures):
    return [round(picture.mean() / 4) for picture in pictures]


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.avi", "mpeg4"), *((f"a.{kind}", "libx264") for kind in ("mp4", "mkv", "ts", "avi"))],
)
def test_each_frame_takes_the_picture_at_its_middle(tmp_path, name, codec):
    video = Video(write_video(tmp_path / name, ramp(50), codec=codec, qmax="2", qmin="2"))
    assert numbers(video.pictures(5)) == list(range(2, 50, 5))
    assert numbers(video.pictures(25)) == list(range(50))
    assert numbers(video.pictures(50)) == list(np.repeat(range(50), 2))


def test_a_dropped_stretch_does_not_shift_later_pictures(tmp_path):
    with av.open(str(tmp_path / "gap.mkv"), "w") as container:
        stream = container.add_stream("ffv1", rate=10, width=64, height=48)
        for index, picture in enumerate(ramp(10)):
            frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
            frame.pts, frame.time_base = index, Fraction(1, 10)
            if index not in (3, 4, 5):
                container.mux(stream.encode(frame))
        container.mux(stream.encode())
    assert numbers(Video(tmp_path / "gap.mkv").pictures(10)) == [0, 1, 2, 2, 2, 2, 6, 7, 8, 9]


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4", "a.ts"])
def test_a_clock_may_start_after_zero(tmp_path, name):
    with av.open(str(tmp_path / name), "w") as container:
        stream = container.add_stream("libx264", rate=10, width=64, height=48, options={"qp": "2"})
        for index, picture in enumerate(ramp(10)):
            frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
            frame.pts, frame.time_base = 50 + index, Fraction(1, 10)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    assert numbers(Video(tmp_path / name).pictures(10)) == list(range(10))


@pytest.mark.parametrize("key_interval", ["2", "250"])
def test_samples_cover_the_whole_recording(tmp_path, key_interval):
    found = numbers(Video(write_video(tmp_path / "a.mp4", ramp(60), g=key_interval)).samples())
    assert 16 <= len(found) <= 32
    assert np.diff([0, *found, 60]).max() <= 4


@pytest.mark.parametrize("is_mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_a_phone_video_is_shown_as_a_player_shows_it(tmp_path, turns, is_mirrored):
    upright = person(0)
    stored = np.ascontiguousarray(np.rot90(upright[:, :: -1 if is_mirrored else 1], -turns))
    video = Video(write_video(tmp_path / "a.mp4", [stored], display=(90 * turns, is_mirrored)))
    assert video.size == (320, 240)
    assert_allclose(np.abs(next(video.pictures(25)) - upright.astype(int)).mean(), 0, atol=3)


@pytest.mark.parametrize(("name", "codec"), [("a.webm", "libvpx"), ("a.mp4", "libx264")])
def test_irregular_times_give_about_a_frame_for_each_picture(tmp_path, name, codec, rng):
    with av.open(str(tmp_path / name), "w") as container:
        stream = container.add_stream(codec, rate=1000, width=64, height=48)
        for picture, time in zip(ramp(50), np.cumsum(rng.integers(25, 55, 50)), strict=True):
            frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
            frame.pts, frame.time_base = int(time), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    video = Video(tmp_path / name)
    assert len(list(video.pictures(video.frame_rate))) == pytest.approx(50, abs=1)


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4", "a.ts"])
@pytest.mark.parametrize("rate", [Fraction(30_000, 1001), 120])
def test_a_regular_rate_is_kept_exactly(tmp_path, name, rate):
    assert Video(write_video(tmp_path / name, ramp(30), rate)).frame_rate == float(rate)


@pytest.mark.parametrize("is_full_range", [False, True])
@pytest.mark.parametrize(
    ("matrix", "red", "blue"), [(1, 0.2126, 0.0722), (5, 0.299, 0.114), (9, 0.2627, 0.0593)]
)
def test_colours_follow_the_stated_matrix_and_range(tmp_path, matrix, red, blue, is_full_range):
    """BT.709, BT.601 and BT.2020, by the standards' own formulas."""
    r, g, b = colour = np.array([220, 60, 40])
    luma = red * r + (1 - red - blue) * g + blue * b
    chroma = np.array([(b - luma) / (2 - 2 * blue), (r - luma) / (2 - 2 * red)])
    if not is_full_range:
        luma, chroma = 16 + luma * 219 / 255, chroma * 224 / 255
    planes = np.repeat(np.round([luma, *(128 + chroma)]), [64 * 48, 32 * 24, 32 * 24])
    frame = av.VideoFrame.from_ndarray(np.uint8(planes).reshape(-1, 64), format="yuv420p")
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        stream = container.add_stream("ffv1", rate=25, width=64, height=48)
        for tagged in (frame, stream.codec_context):
            tagged.colorspace, tagged.color_range = matrix, 1 + is_full_range
        container.mux([*stream.encode(frame), *stream.encode()])
    assert_allclose(next(Video(tmp_path / "a.mkv").pictures(25))[9, 9], colour, atol=3)


@pytest.mark.parametrize(
    ("name", "codec", "muxer"),
    [
        ("cut.mp4", "libx264", None),
        ("cut.mp4", "libx264", {"movflags": "faststart"}),
        ("cut.mkv", "libx264", None),
        ("cut.avi", "mpeg4", None),
    ],
)
def test_a_cut_file_is_named(tmp_path, name, codec, muxer):
    path = write_video(tmp_path / name, map(person, range(40)), 5, codec, muxer=muxer)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(ValueError, match=name):
        list(Video(path).pictures(5))


def test_a_hole_in_the_middle_is_named(tmp_path):
    path = write_video(tmp_path / "hole.mp4", with_noise(map(person, range(20))), 5)
    content = bytearray(path.read_bytes())
    content[len(content) // 3 : len(content) // 2] = bytes(len(content) // 2 - len(content) // 3)
    path.write_bytes(content)
    with pytest.raises(ValueError, match=r"hole\.mp4 is damaged"):
        list(Video(path).pictures(5))


def test_joined_files_whose_clock_restarts_are_refused(tmp_path):
    path = write_video(tmp_path / "twice.ts", ramp(50))
    path.write_bytes(path.read_bytes() * 2)
    with pytest.raises(ValueError, match=r"twice\.ts is damaged"):
        list(Video(path).pictures(5))


def test_other_files_are_named(tmp_path):
    (tmp_path / "notes.mp4").write_text("minutes of the meeting")
    with pytest.raises(ValueError, match=r"notes\.mp4"):
        Video(tmp_path / "notes.mp4")
    with wave.open(str(tmp_path / "lapel.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(1600))
    with pytest.raises(ValueError, match=r"lapel\.wav has no video"):
        Video(tmp_path / "lapel.wav")


@pytest.mark.parametrize("frame_rate", [0, -5, np.nan, 1e9])
def test_a_bad_frame_rate_is_refused_at_once(tmp_path, frame_rate):
    with pytest.raises(ValueError, match="frame_rate"):
        Video(write_video(tmp_path / "a.mp4", ramp(2))).pictures(frame_rate)
