"""Audio features of real recordings. Run with -s to see the figures."""

import re
from importlib.util import find_spec

import numpy as np
import pytest

from adahmm.features import MicrophoneArray, meeting_features, sift_pitch, strongest_direction
from adahmm.features.audio.sound import SoundFile
from adahmm.io import read_events
from features.audio_rendering import RATE, save_wav, with_noise

SQUARE = 0.02285 * np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)])
needs_silero = pytest.mark.skipif(not find_spec("silero_vad"), reason="needs the speech extra")


def test_the_strongest_direction_is_a_stated_one(shared_data):
    errors = []
    for path in sorted((shared_data / "media/array").glob("*.wav")):
        azimuth, _ = strongest_direction(MicrophoneArray(path, SQUARE))
        errors.append(min(abs(azimuth - int(a)) for a in re.findall(r"_a(\d+)e", path.name)))
    print("azimuth errors:", errors)
    assert max(errors) <= 5


@pytest.mark.parametrize(
    ("detector", "name", "least"),
    [
        ("voicing", "tst00", 0.95),
        ("voicing", "tst01", 0.8),
        pytest.param("silero", "tst00", 0.9, marks=needs_silero),
        pytest.param("silero", "tst01", 0.9, marks=needs_silero),
    ],
)
def test_speech_detection_agrees_with_the_speaker_turns(shared_data, detector, name, least):
    folder = shared_data / "media/meeting"
    features = meeting_features(lapels={"mix": folder / f"{name}.wav"}, detector=detector)
    found = features["mix_speech"] > 0.5
    marked = np.zeros_like(found)
    for turn in read_events(folder / "debug.test.rttm", 5, recording=name):
        marked[turn.start : turn.stop] = True
    right, precision, recall = (found == marked).mean(), marked[found].mean(), found[marked].mean()
    print(
        f"{detector} {name}: {right=:.3f} {precision=:.3f} {recall=:.3f} speech={marked.mean():.3f}"
    )
    assert right >= least


@needs_silero
def test_silero_gives_a_voice_to_the_lapel_that_hears_it_best(shared_data, tmp_path):
    (sentence,) = SoundFile(shared_data / "media/faces/id2_vcd_swwp2s.mpg").blocks()
    voices = np.kron(np.eye(2), sentence[0, : 3 * RATE])  # One says it, and then the other.
    path = save_wav(tmp_path / "a.wav", with_noise((0.15 + 0.85 * np.eye(2)) @ voices, 0.003))
    found = meeting_features(lapels={"a": (path, 0), "b": (path, 1)}, detector="silero")
    # The corpus's word times put the sentence between 0.5 s and 2.2 s.
    assert found["a_speech"][3:11].all() and not found["a_speech"][15:].any()
    assert found["b_speech"][18:26].all() and not found["b_speech"][:15].any()


@pytest.mark.parametrize("pattern", ["meeting/*.wav", "faces/*.mpg", "array/*.wav"])
def test_pitch_agrees_with_praat(shared_data, pattern):
    parselmouth = pytest.importorskip("parselmouth")
    pairs = []
    for path in (shared_data / "media").glob(pattern):
        samples = np.concatenate(list(SoundFile(path).blocks()), axis=1)[0]
        praat = parselmouth.Sound(samples.astype(float), 16_000).to_pitch(time_step=0.01)
        ours = sift_pitch(samples, 16_000)[(praat.xs() * 100).astype(int)]
        pairs.append([ours, praat.selected_array["frequency"]])
    ours, theirs = np.concatenate(pairs, axis=1)
    both = (ours > 0) & (theirs > 0)
    close, covered = (abs(ours - theirs) <= 0.2 * theirs)[both].mean(), both[theirs > 0].mean()
    print(f"{pattern}: {close=:.3f} of {both.sum()} steps, {covered=:.3f}")
    assert close >= 0.9
    assert covered >= 0.5
