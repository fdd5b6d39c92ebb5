"""Log-mel features of sound files, against scipy and librosa."""

import json

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose
from scipy import signal

from adahmm import core
from adahmm._support.resources import kernel_threads
from adahmm.features import mel_features
from adahmm.io import audio_frame_rate, read_recording


@pytest.fixture
def noise(rng):
    return signal.lfilter([0.02], [1, -0.9], rng.normal(size=16000)).astype(np.float32)


def test_bands_are_means_of_scipys_power_density(noise):
    # Frame 1 is centred on sample 240, so its window starts at 40.
    hertz, _, power = signal.spectrogram(noise[40:], 16000, "hann", 400, 240, 512, detrend=False)
    edges = 700 * (10 ** (np.linspace(0, 2595 * np.log10(1 + 8000 / 700), 42) / 2595) - 1)
    ramps = (hertz[:, None] - edges[:-2]) / np.diff(edges)[:-1]
    weights = np.minimum(ramps, (edges[2:] - hertz[:, None]) / np.diff(edges)[1:]).clip(0)
    expected = 10 * np.log10(power.T @ (weights / weights.sum(axis=0)))
    features = mel_features(noise, 16000)
    assert (features.frame_rate, features.shape) == (100, (100, 40))
    assert_allclose(features.values[1:99], expected, atol=1e-3)


def test_bands_and_cepstra_are_librosas(noise):
    librosa = pytest.importorskip("librosa")
    shared = {"sr": 16000, "n_fft": 512, "win_length": 400, "hop_length": 160, "center": False}
    power = librosa.feature.melspectrogram(y=noise[144:], n_mels=40, htk=True, norm=1, **shared)
    bands = librosa.power_to_db(power * 2 / 16000 / 150, amin=1e-20, top_db=None)
    assert_allclose(mel_features(noise, 16000).values[2:98], bands.T, atol=1e-3)
    cepstra = librosa.feature.mfcc(S=bands, n_mfcc=13).T
    assert_allclose(mel_features(noise, 16000, n_cepstra=13).values[2:98], cepstra, atol=2e-3)


@pytest.mark.parametrize(
    ("sample_rate", "frame_rate", "pitch"),
    [(500, None, 20), (44100, 29.97, 3000), (44100, 0.5, 3000), (384000, None, 45000)],
)
def test_a_call_is_found_at_its_time_and_pitch(tmp_path, sample_rate, frame_rate, pitch):
    rate = mel_features(np.zeros(2 * sample_rate), sample_rate, frame_rate=frame_rate).frame_rate
    n_frames = max(9, round(6e5 / sample_rate * rate)) if sample_rate > 500 else 99  # Two blocks.
    times = np.arange(round(n_frames / rate * sample_rate)) / sample_rate
    call = np.sin(2 * np.pi * pitch * times) * (abs(times * rate - (n_frames - 3.5)) < 1.5)
    soundfile.write(tmp_path / "a.wav", np.column_stack([call, -call]) / 2, sample_rate)
    features = read_recording(tmp_path / "a.wav", frame_rate)
    frame, band = np.unravel_index(features.values.argmax(), features.shape)
    assert len(features) == n_frames
    assert abs(frame - (n_frames - 4)) <= 1
    assert float(features.names[band].split()[0]) == pytest.approx(pitch, rel=0.2)


def test_blocks_leave_no_seam(rng):
    sound = np.tile(rng.normal(size=1600), 700)
    values = mel_features(sound, 16000, frame_rate=10).values
    assert_allclose(values[1:-1], np.tile(values[1], (698, 1)), atol=1e-3)


def test_a_recipe_suits_another_sample_rate(tmp_path, noise):
    for name, rate in [("a.wav", 16000), ("b.flac", 48000), ("c.wav", 8000)]:
        soundfile.write(tmp_path / name, signal.resample(noise, rate), rate)
    first = read_recording(tmp_path / "a.wav")
    recipe = json.loads(json.dumps(first.recipe))
    finer, coarser = (read_recording(tmp_path / n, recipe=recipe) for n in ["b.flac", "c.wav"])
    assert finer.names == coarser.names == first.names
    assert np.abs(finer.values - first.values).mean() < 0.3
    assert_allclose(coarser.values[1:-1, :29], first.values[1:-1, :29], atol=0.05)
    assert np.isnan(coarser.values[:, 30:]).all()


def test_a_phones_recording_keeps_its_time(tmp_path):
    av = pytest.importorskip("av")
    tone = np.float32(np.sin(np.arange(44100)) * (np.arange(44100) > 22050))
    frame = av.AudioFrame.from_ndarray(tone[None] / 2, format="fltp", layout="mono")
    frame.sample_rate, frame.pts = 44100, 0
    with av.open(tmp_path / "a.m4a", "w") as file:
        stream = file.add_stream("aac", 44100, layout="mono")
        file.mux([*stream.encode(frame), *stream.encode(None)])
    level = read_recording(tmp_path / "a.m4a", 100).values.max(axis=1)
    assert np.argmax(level > level.max() - 6) == 50


def test_the_labels_choose_a_frame_rate():
    assert [audio_frame_rate(d) for d in ([0.04, 0.1], [0.004], [90, 0], [0])] == [
        200,
        2000,
        0.1,
        None,
    ]


def test_a_file_without_sound_is_named(saved, tmp_path):
    with pytest.raises(ValueError, match=r"a\.wav is damaged"):
        read_recording(saved("hello", "a.wav"))
    soundfile.write(tmp_path / "b.wav", np.zeros(3), 16000)
    with pytest.raises(ValueError, match=r"b\.wav: the sound is shorter than a frame"):
        read_recording(tmp_path / "b.wav")


def test_a_few_slips_of_the_mouse_do_not_choose_the_rate():
    assert audio_frame_rate([2.0] * 6 + [0.001] * 2) == audio_frame_rate([2.0]) == 5


def test_an_mp3_in_blocks_is_the_same_as_in_one_read(tmp_path, rng):
    sound = rng.normal(0, 0.05, 1_200_000) * np.sin(np.arange(1_200_000) / 9000)
    soundfile.write(path := tmp_path / "a.mp3", sound, 16000, compression_level=0.9)
    whole = mel_features(soundfile.read(path, dtype="float32")[0], 16000)
    assert_allclose(read_recording(path).values, whole.values, atol=0.01)


def test_an_mp3_that_states_no_length_is_read_to_its_end(tmp_path, rng):
    sound = np.r_[rng.normal(0, 0.3, 44100), np.sin(np.arange(19 * 44100) * 0.05) * 0.1]
    soundfile.write(
        path := tmp_path / "a.mp3", sound, 44100, bitrate_mode="VARIABLE", compression_level=0.5
    )
    data = path.read_bytes()
    path.write_bytes(data[data.index(data[:2], data.index(b"Xing") + 200) :])
    assert soundfile.info(path).duration < 15
    assert len(read_recording(path, 10)) == pytest.approx(200, abs=1)


@pytest.mark.parametrize("name", ["a.wav", "a.aiff"])
def test_a_sound_that_is_cut_short_is_named(tmp_path, name):
    soundfile.write(path := tmp_path / name, np.zeros(60 * 8000), 8000)
    path.write_bytes(path.read_bytes()[: 20 * 16000 + 60])
    with pytest.warns(UserWarning, match=rf"{name} is cut short: it holds 20 s of a stated 60 s"):
        assert len(read_recording(path, 1)) == 20


@pytest.mark.parametrize(("width", "size"), [(3, 4), (8, 8), (17, 32), (64, 64), (601, 2048)])
def test_the_kernels_powers_are_numpys(each_build, rng, width, size):
    sound, starts = rng.normal(size=(2, 3000)), np.r_[0, rng.integers(2000, size=35), 3000 - width]
    taper, filters = rng.random(width), np.eye(size // 2 + 1)
    windows = sound[:, starts[:, None] + np.arange(width)] * taper
    expected = (np.abs(np.fft.rfft(windows, size)) ** 2).mean(axis=0)
    one, two = (
        core.native.band_powers(sound, starts, taper, filters, kernel_threads(n)) for n in (1, 2)
    )
    assert_allclose(one, expected, rtol=1e-4, atol=1e-6 * width)
    assert (one == two).all()
    with pytest.raises(ValueError, match="starts are out of range"):
        core.native.band_powers(sound, starts + 1, taper, filters, kernel_threads(1))
