"""Speed of reading a long table, beside pandas alone, a long sound and a long label file."""

import numpy as np
import pandas as pd
import pytest
import soundfile

from adahmm import Event
from adahmm.io import read_events, read_recording, write_events

ROWS = 100_000


@pytest.mark.parametrize("read", [pd.read_csv, read_recording])
def test_table_with_timestamps(benchmark, tmp_path, read):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(ROWS, 8)).round(4))
    table["timestamp"] = pd.date_range("2024", periods=ROWS, freq="20ms")
    table.to_csv(tmp_path / "a.csv", index=False)
    assert len(benchmark.pedantic(read, [tmp_path / "a.csv"], rounds=3)) == ROWS


def test_a_minute_of_sound(benchmark, tmp_path):
    soundfile.write(tmp_path / "a.wav", np.random.default_rng(0).normal(0, 0.1, 60 * 48000), 48000)
    assert len(benchmark.pedantic(read_recording, [tmp_path / "a.wav"], rounds=3)) == 60 * 200


def test_ten_thousand_labels(benchmark, tmp_path):
    events = [Event(i, i + 1, "abc"[i % 3]) for i in range(10_000)]
    write_events(tmp_path / "a.csv", events, 50)
    assert benchmark.pedantic(read_events, [tmp_path / "a.csv", 50], rounds=3) == events
