"""Sound is read at the times that its file gives it."""

from fractions import Fraction

import av
import numpy as np
import pytest

from adahmm.features.audio.sound import SoundFile
from features.audio_rendering import save_compressed

RATE, PACKET = 48_000, 960
TIME = np.arange(4 * RATE) / RATE
# A hum, which is ten times as loud from 3 s on.
SOUND = np.float32(np.where(TIME < 3, 0.05, 0.5) * np.sin(2 * np.pi * 1000 * TIME))
FORMATS = [("a.mka", "pcm_f32le"), ("a.webm", "libopus"), ("a.ogg", "libopus"), ("a.ts", "mp2")]


def save(path, codec, stamp=lambda second: second, with_video=False):
    """`stamp` gives each packet's timestamp from its true time, or None to lose it."""
    # Ogg stamps only its pages, so each packet gets its own.
    options = {"page_duration": "1"} if path.suffix == ".ogg" else {}
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, rate=RATE, layout="mono")
        if with_video:
            video = container.add_stream("ffv1", rate=1, width=16, height=16)
            container.mux([*video.encode(av.VideoFrame(16, 16)), *video.encode()])
        packets = []
        for start in range(0, len(SOUND), PACKET):
            frame = av.AudioFrame.from_ndarray(SOUND[None, start : start + PACKET], "flt", "mono")
            frame.sample_rate, frame.pts, frame.time_base = RATE, start, Fraction(1, RATE)
            packets += stream.encode(frame)
        for packet in packets + stream.encode():
            if (second := stamp(float(packet.pts * packet.time_base))) is not None:
                packet.pts = packet.dts = round(second / packet.time_base)
                container.mux(packet)
    return path


def levels(path):
    """The amplitude in each millisecond."""
    samples = np.concatenate(list(SoundFile(path).blocks()), axis=1)[0]
    return np.abs(samples[: len(samples) // 16 * 16]).reshape(-1, 16).max(axis=1)


def loud_from(found):
    return np.argmax(found > 0.25)


@pytest.mark.parametrize(("name", "codec"), [*FORMATS, ("a.m4a", "aac")])
def test_a_clock_may_start_after_zero(tmp_path, name, codec):
    found = levels(save(tmp_path / name, codec, lambda second: second + 5))
    assert (len(found), loud_from(found)) == pytest.approx((4000, 3000), abs=45)


@pytest.mark.parametrize("gap", [0.06, 0.2, 0.38, 1.5])
@pytest.mark.parametrize(("name", "codec"), FORMATS)
def test_lost_packets_leave_silence(tmp_path, name, codec, gap):
    found = levels(save(tmp_path / name, codec, lambda t: None if 1 <= t < 1 + gap else t))
    assert loud_from(found) == pytest.approx(3000, abs=12)
    assert np.sum(found[900:2900] == 0) == pytest.approx(1000 * gap, abs=25)


def test_sound_that_starts_after_the_pictures_keeps_its_place(tmp_path):
    found = levels(save(tmp_path / "a.mkv", "pcm_f32le", lambda t: t + 2, with_video=True))
    assert (len(found), np.argmax(found > 0), loud_from(found)) == (6000, 2000, 5000)


def test_jitter_in_the_timestamps_changes_nothing(tmp_path, rng):
    def jittered(second):
        return second + 0.015 * rng.integers(2) * (0 < second < 3.9)

    found = levels(save(tmp_path / "a.mka", "pcm_f32le", jittered))
    assert np.array_equal(found, levels(save(tmp_path / "b.mka", "pcm_f32le")))


@pytest.mark.parametrize("pace", [0.9, 1.1])
def test_a_sound_card_that_drifts_is_kept_to_the_clock(tmp_path, pace):
    found = levels(save(tmp_path / "a.mka", "pcm_f32le", lambda second: second * pace))
    assert loud_from(found) == pytest.approx(3000 * pace, abs=70)


def test_a_tag_in_another_encoding_does_no_harm(tmp_path):
    path = save(tmp_path / "a.wav", "pcm_f32le")
    assert b"Lavf" in path.read_bytes()  # The name of the program that wrote it.
    path.write_bytes(path.read_bytes().replace(b"Lavf", "Zo\u00eb!".encode("latin-1")))
    assert len(levels(path)) == 4000


def test_a_leap_of_hours_is_damage(tmp_path):
    with pytest.raises(ValueError, match=r"a\.mka is damaged: its clock jumps at 1\.0 s"):
        levels(save(tmp_path / "a.mka", "pcm_f32le", lambda t: t + 10**5 * (t >= 1)))


@pytest.mark.parametrize("with_video", [False, True])
def test_a_cut_is_seen_whenever_the_clock_starts(tmp_path, with_video):
    path = save(tmp_path / "a.mkv", "pcm_f32le", lambda second: second + 5, with_video)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ValueError, match=r"a\.mkv is cut short"):
        levels(path)


def test_a_hole_in_a_format_that_has_no_gaps_is_damage(tmp_path):
    path = save_compressed(tmp_path / "a.flac", SOUND, "flac", RATE)
    content = path.read_bytes()
    path.write_bytes(content[: len(content) // 2] + content[len(content) * 6 // 10 :])
    with pytest.raises(ValueError, match=r"a\.flac is damaged"):
        levels(path)
