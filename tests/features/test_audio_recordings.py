"""Audio features of real recordings. Run with -s to see the figures."""

import re

import numpy as np
import pytest

from adahmm.features import MicrophoneArray, meeting_features, sift_pitch, strongest_direction
from adahmm.features.audio.sound import SoundFile
from adahmm.io import read_events

SQUARE = 0.02285 * np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)])


def test_the_strongest_direction_is_a_stated_one(shared_data):
    errors = []
    for path in sorted((shared_data / "media/array").glob("*.wav")):
        azimuth, _ = strongest_direction(MicrophoneArray(path, SQUARE))
        errors.append(min(abs(azimuth - int(a)) for a in re.findall(r"_a(\d+)e", path.name)))
    print("azimuth errors:", errors)
    assert max(errors) <= 5


@pytest.mark.parametrize(("name", "least"), [("tst00", 0.85), ("tst01", 0.8)])
def test_speech_detection_agrees_with_the_speaker_turns(shared_data, name, least):
    folder = shared_data / "media/meeting"
    found = meeting_features(lapels={"mix": folder / f"{name}.wav"})["mix_speech"] > 0.5
    marked = np.zeros_like(found)
    for turn in read_events(folder / "debug.test.rttm", 5, recording=name):
        marked[turn.start : turn.stop] = True
    right, precision, recall = (found == marked).mean(), marked[found].mean(), found[marked].mean()
    print(f"{name}: {right=:.3f} {precision=:.3f} {recall=:.3f} speech={marked.mean():.3f}")
    assert right >= least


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
