"""Audio features of rendered sound, against what was rendered."""

import numpy as np
import pytest

from adahmm.features import MicrophoneArray, meeting_features, sift_pitch, strongest_direction
from features.audio_rendering import RATE, RING, heard_at, save_wav, voice, with_noise


@pytest.mark.parametrize("rate", [16_000, 44_100])
@pytest.mark.parametrize("pitch", [70, 110, 165, 230, 350, 440])
def test_pitch_of_a_vowel(pitch, rate):
    found = sift_pitch(with_noise(voice(1, [(0.3, 0.8)], pitch, rate=rate)), rate)
    assert found[35:75] == pytest.approx(pitch, rel=0.03)
    assert not found[:26].any() and not found[84:].any()


def test_noise_and_silence_have_no_pitch():
    assert not sift_pitch([np.zeros(5 * RATE), with_noise(np.zeros(5 * RATE), 0.1)], RATE).any()


@pytest.mark.parametrize(("noise", "gains"), [(2e-4, [1, 8, 0.3]), (0, [1, 1, 1])])
def test_lapels_hear_their_wearer_and_not_the_neighbours(tmp_path, noise, gains):
    voices = [voice(9, [(1, 3), (6, 8)], 110), voice(9, [(3.6, 8)], 210), np.zeros(9 * RATE)]
    leaks = 0.15 + 0.85 * np.eye(3)
    path = save_wav(tmp_path / "a.wav", with_noise(leaks @ voices, noise) * np.c_[gains])
    found = meeting_features(lapels={name: (path, i) for i, name in enumerate("abc")})
    assert np.flatnonzero(found["a_speech"] > 0.5).tolist() == [*range(5, 15), *range(30, 40)]
    assert np.flatnonzero(found["b_speech"] > 0.5).tolist() == [*range(18, 40)]
    assert found["a_pitch"][5:15] == pytest.approx(110, rel=0.03)
    assert found["b_pitch"][18:40] == pytest.approx(210, rel=0.03)
    assert not found.values[:, 8:].any()
    assert not found.values[:4].any()


def test_a_turn_lasts_through_a_pause_unless_another_speaks_in_it(tmp_path):
    first = voice(8, [(1, 2), (2.8, 4), (4.8, 6)], 110)
    voices = [first, voice(8, [(4.2, 4.6)], 210)]
    path = save_wav(tmp_path / "a.wav", with_noise((0.15 + 0.85 * np.eye(2)) @ voices))
    found = meeting_features(lapels={"a": (path, 0), "b": (path, 1)})
    assert np.flatnonzero(found["a_speech"] > 0.5).tolist() == [*range(5, 20), *range(24, 30)]
    assert np.flatnonzero(found["b_speech"] > 0.5).tolist() == [21, 22]


def test_energy_follows_the_voice_in_decibels(tmp_path):
    sound = with_noise(voice(6, [(1, 2)]) + 10 * voice(6, [(4, 5)]))
    energy = meeting_features(lapels={"a": save_wav(tmp_path / "a.wav", sound)})["a_energy"]
    assert energy[21:24] - energy[6:9] == pytest.approx(20, abs=0.2)


@pytest.mark.parametrize("syllables", [2.5, 4, 6])
def test_speaking_rate(tmp_path, syllables):
    path = save_wav(tmp_path / "a.wav", with_noise(voice(7, [(1, 6)], syllables=syllables)))
    rate = meeting_features(lapels={"a": path})["a_rate"]
    assert rate[11:24] == pytest.approx(syllables, abs=0.4)


def test_loud_noise_is_not_speech(tmp_path):
    sound = with_noise(np.zeros(4 * RATE))
    sound[RATE : 2 * RATE] *= 300
    assert not meeting_features(lapels={"a": save_wav(tmp_path / "a.wav", sound)}).values.any()


def test_a_seat_is_active_while_its_occupant_speaks(tmp_path):
    seats = {"a": (0.8, 0.6, 0.3), "b": (-0.8, 0.6, 0.3), "c": (0, -1, 0.3)}
    sources = [(seats["a"], voice(4, [(1, 2)])), (seats["b"], voice(4, [(2, 3)], 200))]
    array = MicrophoneArray(save_wav(tmp_path / "a.wav", heard_at(RING, sources)), RING)
    found = meeting_features(array=array, seats=seats)
    assert found.names == ("a_srp", "b_srp", "c_srp")
    assert (found.values > 0.2).T.tolist() == [
        [frame in spoken for frame in range(20)] for spoken in (range(5, 10), range(10, 15), ())
    ]
    assert found.values[:4] == pytest.approx(0, abs=0.02)


def test_direction_from_a_file_for_each_microphone(tmp_path):
    channels = heard_at(RING, [((3, -4, 2), voice(1, [(0, 1)]))])
    files = [save_wav(tmp_path / f"{i}.wav", channel) for i, channel in enumerate(channels)]
    expected = np.degrees([np.arctan2(-4, 3) + 2 * np.pi, np.arctan2(2, 5)])
    assert strongest_direction(MicrophoneArray(files, RING)) == pytest.approx(expected, abs=2)


def test_a_steady_voice_between_digital_silences(tmp_path):
    time = np.arange(3 * RATE) / RATE
    buzz = 0.1 * (125 * time % 1 - 0.5) * ((time >= 1) & (time < 2))
    found = meeting_features(lapels={"a": save_wav(tmp_path / "a.wav", buzz[None])})
    assert found["a_pitch"][[2, 7, 12]].round().tolist() == [0, 125, 0]
