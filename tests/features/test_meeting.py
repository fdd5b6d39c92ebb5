"""Joining a meeting's files, streaming them, and refusing those that are wrong."""

import tracemalloc

import av
import numpy as np
import pytest

from adahmm import Event
from adahmm.features import Camera, MicrophoneArray, meeting_features
from features.audio_rendering import RATE, RING, save_compressed, save_wav, voice, with_noise

SPEECH = with_noise(voice(4, [(1, 3)]))
SEATS = {"ann": (1, 0)}


@pytest.fixture
def lapel(tmp_path):
    return save_wav(tmp_path / "lapel.wav", SPEECH)


def screen_camera(path, seconds):
    """A screen that is lit from 1 s to 2 s."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("ffv1", rate=25, width=32, height=32)
        for index in range(25 * seconds):
            picture = np.full((32, 32, 3), 200 * (25 <= index < 50), np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        container.mux(stream.encode(None))
    return Camera(path, areas={"screen": (0, 0, 32, 32)})


def test_sound_and_pictures_share_a_clock(tmp_path, lapel, capsys):
    found = meeting_features(
        array=MicrophoneArray(save_wav(tmp_path / "array.wav", [SPEECH] * 8), RING),
        seats=SEATS,
        lapels={"ann": lapel},
        cameras=[screen_camera(tmp_path / "screen.mkv", 4)],
        verbose=True,
    )
    measures = ["srp", "speech", "energy", "pitch", "rate"]
    assert found.columns == (*(f"ann_{measure}" for measure in measures), "screen_difference")
    assert np.asarray(found).shape == (20, 6)
    assert np.flatnonzero(found["ann_speech"] > 0.5).tolist() == [*range(5, 15)]
    assert np.flatnonzero(found["screen_difference"] > 100).tolist() == [*range(5, 10)]
    assert "lapels" in capsys.readouterr().err


def test_turns_alone_give_activity(tmp_path):
    (tmp_path / "turns.txt").write_text("0\t2\tbo\n1\t3\tann\n")
    found = meeting_features(turns=tmp_path / "turns.txt", frame_rate=1)
    assert found.names == ("ann_speech", "bo_speech")
    assert found.values.T.tolist() == [[0, 1, 1], [1, 1, 0]]
    found = meeting_features(turns=[Event(1, 2, "bo")], people=["cy", "bo"], duration=0.6)
    assert found.values.T.tolist() == [[0, 0, 0], [0, 1, 0]]


def test_turns_replace_speech_detection(lapel):
    found = meeting_features(lapels={"ann": lapel}, turns=[Event(7, 10, "ann")])
    assert np.flatnonzero(found.values.any(axis=1)).tolist() == [7, 8, 9]
    assert found["ann_pitch"][7:10] == pytest.approx(120, rel=0.03)


def test_blocks_leave_no_seams_and_memory_stays_flat(tmp_path):
    peaks = []
    for repeats in (20, 60):
        path = save_wav(tmp_path / "long.wav", np.tile(SPEECH, repeats))
        tracemalloc.start()
        found = meeting_features(lapels={"ann": path}, frame_rate=4.25)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    cycles = found.values.reshape(repeats, 17, 4)[1:-1]
    np.testing.assert_allclose(cycles, np.broadcast_to(cycles[0], cycles.shape), atol=0.01)
    assert peaks[1] < 1.2 * peaks[0]


@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [
        ("a.flac", "flac", 44_100),
        ("a.m4a", "aac", 48_000),
        ("a.mp3", "mp3", 44_100),
        ("a.webm", "libopus", 48_000),
    ],
)
def test_compressed_files(tmp_path, name, codec, rate):
    sound = with_noise(voice(4, [(1, 3)], rate=rate))
    path = save_compressed(tmp_path / name, sound, codec, rate)
    found = meeting_features(lapels={"ann": path})
    assert len(found) == 20
    assert found["ann_pitch"][5:15] == pytest.approx(120, rel=0.03)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ValueError, match=f"{name} is (damaged|cut short)"):
        meeting_features(lapels={"ann": path})


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:-5000], "cut short"),
        (lambda data: b"", "damaged"),
        (lambda data: b"not a sound" * 100, "damaged"),
        (lambda data: data[:-4] + np.float32("nan").tobytes(), "damaged"),
    ],
)
def test_a_damaged_file_is_named(tmp_path, lapel, damage, message):
    (tmp_path / "bad.wav").write_bytes(damage(lapel.read_bytes()))
    with pytest.raises(ValueError, match=rf"bad\.wav is {message}"):
        meeting_features(lapels={"ann": lapel, "bo": tmp_path / "bad.wav"})


def test_files_of_different_lengths_need_a_duration(tmp_path, lapel):
    lapels = {"ann": lapel, "bo": save_wav(tmp_path / "short.wav", SPEECH[: 2 * RATE])}
    with pytest.raises(ValueError, match=r"short\.wav lasts 2\.0 s, but .*lapel\.wav lasts 4\.0"):
        meeting_features(lapels=lapels)
    assert len(meeting_features(lapels=lapels, duration=2)) == 10
    with pytest.raises(ValueError, match=r"short\.wav lasts 2\.0 s, less than"):
        meeting_features(lapels=lapels, duration=4)
    with pytest.raises(ValueError, match=r"long\.mkv lasts 6\.0 s"):
        meeting_features(lapels={"ann": lapel}, cameras=[screen_camera(tmp_path / "long.mkv", 6)])


def test_a_layout_that_does_not_fit_the_files_is_refused(tmp_path, lapel):
    stereo = save_wav(tmp_path / "stereo.wav", [SPEECH, SPEECH])
    video = screen_camera(tmp_path / "mute.mkv", 1).path
    for arguments, message in [
        ({"lapels": {"ann": stereo}}, r"stereo\.wav has 2 channels"),
        ({"lapels": {"ann": (stereo, 2)}}, "channels 0 to 1"),
        ({"lapels": {"ann": lapel, "bo": lapel}}, "two microphones"),
        ({"lapels": {"ann": video}}, r"mute\.mkv has no audio"),
        ({"array": MicrophoneArray(stereo, RING), "seats": SEATS}, r"8 positions.*stereo\.wav"),
        ({"array": MicrophoneArray(stereo, RING[:2] * 100), "seats": SEATS}, "in metres"),
        ({"array": MicrophoneArray(stereo, RING[:2]), "seats": {"a": (90, 0)}}, "in metres"),
        ({"seats": SEATS}, "both or neither"),
        ({"lapels": {"ann": lapel}, "turns": [Event(0, 5, "Anne")]}, "Anne"),
        ({"lapels": {"ann": lapel}, "turns": [Event(0, 50, "ann")]}, r"runs to 10\.0 s"),
        ({"lapels": {"ann": lapel}, "frame_rate": 0}, "frame_rate"),
        ({"lapels": {"ann": lapel}, "detector": "best"}, "detector"),
        ({}, "at least one"),
    ]:
        with pytest.raises(ValueError, match=message):
            meeting_features(**arguments)
