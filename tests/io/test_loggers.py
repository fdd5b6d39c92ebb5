"""Tables as loggers write them: their clocks, their settings, and what is no feature."""

import gzip
import json
import warnings
from datetime import datetime, time, timedelta

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from adahmm import Event, EventRecognizer
from adahmm.io import MissingFrameRate, file_kind, read_recording

pytestmark = pytest.mark.filterwarnings("error")
N = 1000
ROWS = np.arange(N)
VALUES = np.float32(np.random.default_rng(0).normal(0, 3, (N, 2)).round(3))
TABLE = pd.DataFrame(VALUES, columns=["x", "y"])
MOMENTS = pd.date_range("2024-05-17 10:25:02.5", periods=N, freq="10ms")
JITTER = np.random.default_rng(1).uniform(0, 1, N)


def text_of(table=TABLE, header=True, **columns):
    return pd.DataFrame(columns, table.index).join(table).to_csv(index=False, header=header)


@pytest.mark.parametrize(
    "seconds",
    [
        ROWS // 5 * 0.05 + ROWS % 5 * 0.0002,
        ROWS // 5 * 0.05,
        ROWS // 2 * 0.02 + ROWS % 2 * 0.00013,
        np.ceil(ROWS * 0.01 / 0.015625) * 0.015625,
        ROWS // 50 * 0.5 + JITTER[ROWS // 50] * 0.05,
        np.maximum.accumulate(ROWS * 0.01 + JITTER**8 * 0.04),
    ],
    ids=["packets", "shared stamps", "pairs", "coarse clock", "late packets", "stalls"],
)
def test_bunched_stamps_give_the_mean_rate_and_only_the_true_gap(saved, seconds):
    lines = text_of(**{"time (s)": seconds - seconds[0]}).splitlines(keepends=True)
    features = read_recording(saved("".join(lines)))
    assert features.frame_rate == pytest.approx(100, rel=0.003)
    assert_array_equal(features.values, VALUES)
    broken = read_recording(saved("".join(lines[:401] + lines[551:])))
    empty = np.flatnonzero(np.isnan(broken["x"]))
    assert empty[0] == 400 and empty[-1] - 399 == len(empty) == pytest.approx(150, abs=3)
    assert_array_equal(np.delete(broken.values, empty, 0), np.delete(VALUES, ROWS[400:550], 0))


@pytest.mark.parametrize(
    "is_kept", [JITTER > 0.2, JITTER > 0.02, 40 + 60 * (ROWS > 899) > ROWS % 100, ROWS % 100 < 90]
)
def test_lost_rows_and_bursts_are_not_taken_for_bunches(saved, is_kept):
    table = TABLE.assign(**{"time (s)": ROWS / 10})[is_kept | (ROWS % 999 == 0)]
    features = read_recording(saved(table.to_csv(index=False)))
    assert features.frame_rate == 10
    assert_array_equal(features.values, table[["x", "y"]].reindex(ROWS))


def test_a_rate_that_wanders_keeps_each_row_near_its_time(saved):
    true = np.cumsum(np.where(np.arange(20 * N) < 10 * N, 0.0100, 0.0102)) - 0.01
    stamps = true[np.arange(20 * N) // 5 * 5]
    features = read_recording(saved(pd.DataFrame({"time": stamps, "a": np.sin(true)}).to_csv()))
    assert_allclose(
        features["a"], np.sin(np.arange(len(features)) / features.frame_rate), atol=0.05
    )


@pytest.mark.parametrize(
    ("cells", "start"),
    [
        (MOMENTS.strftime("%Y-%m-%d %H:%M:%S:%f").str[:-3], "2024-05-17 10:25:02.500000"),
        (MOMENTS.strftime("%H:%M:%S:%f").str[:-3], "10:25:02.500000"),
        (
            MOMENTS.strftime("%Y-%m-%dT%H:%M:%S.%f+0100 [Europe/London]"),
            "2024-05-17 10:25:02.500000+01:00",
        ),
        (MOMENTS.strftime("%d/%m/%Y %H:%M:%S.%f").str.removesuffix(".000000"), str(MOMENTS[0])),
        (MOMENTS.strftime("%I:%M:%S.%f %p"), "10:25:02.500000"),
        ([f"{row / 100:g} s" for row in ROWS], "None"),
        (MOMENTS.as_unit("ms").astype("int64"), "2024-05-17 10:25:02.500000+00:00"),
    ],
    ids=range(7),
)
@pytest.mark.parametrize("header", [True, False])
def test_times_in_any_spelling_are_the_clock(saved, cells, start, header):
    lines = text_of(header=header, time=cells).splitlines(keepends=True)
    features = read_recording(path := saved("".join(lines[:500] + lines[600:])))
    assert (features.frame_rate, str(features.start), file_kind(path)) == (100, start, "table")
    assert features.shape == (N, 2) and np.isnan(features.values).all(axis=1).sum() == 100


@pytest.mark.parametrize(
    ("name", "ticks"), [("Packet number", ROWS), ("Counter", (ROWS + 65000) % 65536), ("n", ROWS)]
)
def test_a_counter_shows_the_gaps(saved, name, ticks):
    lines = text_of(**{name: ticks}).splitlines(keepends=True)
    features = read_recording(saved("".join(lines[:301] + lines[311:])), 50)
    assert_array_equal(features.values, TABLE.drop(ROWS[300:310]).reindex(ROWS))


def test_an_accelerometer_with_no_header_is_no_label_file(saved):
    table = pd.DataFrame(np.sort(np.abs(VALUES)).repeat(3, axis=1))
    assert file_kind(saved(text_of(table, False, time=MOMENTS))) == "table"


@pytest.mark.parametrize(
    "above",
    [
        "// Sample rate: 50.0Hz\n// Firmware: 2.5\n",
        "samplingrate,50\n",
        "Made by Acme at 50 Hz, filter at 3 Hz\nEpoch Period (hh:mm:ss) 00:00:00\n",
        "Sampling frequency: 1000 Hz\nLogging interval (ms);20\n",
    ],
)
def test_a_stated_rate_is_used_and_may_not_be_contradicted(saved, above):
    path = saved(above + text_of())
    features = read_recording(path)
    assert (features.frame_rate, features.names) == (50, ("x", "y"))
    with pytest.raises(ValueError, match=r"states 50 rows a second.*row_rate="):
        read_recording(path, 25)
    assert_array_equal(read_recording(path, row_rate=25).values, VALUES)
    slower = read_recording(path, recipe=features.recipe | {"frame_rate": 25})
    assert_allclose(slower.values, VALUES.reshape(-1, 2, 2).mean(axis=1), atol=1e-6)


@pytest.mark.parametrize("above", ["Heart rate,72\n", "Low-pass filtered at 20 Hz\n"])
def test_other_numbers_above_the_data_are_no_rate(saved, above):
    with pytest.raises(MissingFrameRate):
        read_recording(saved(above + text_of()))


def test_settings_and_summaries_above_the_data_are_neither_frames_nor_names(saved):
    settings = "Name:,Motion,Light\nRate:,10,10\nBins:,0,0\n\n"
    features = read_recording(saved(settings + text_of(header=False, time=MOMENTS)))
    assert_array_equal(features.values, VALUES)
    summary = "Kind,Count,Mean,Most,Least\n" + "rest,few,low,4,1\n" * 3 + "Line:,its number\n"
    assert read_recording(saved(summary + text_of(time=MOMENTS))).names == ("x", "y")


@pytest.mark.parametrize(
    ("above", "header", "lines"),
    [("1715941502.0,1715941502.0\n32.0,32.0\n", False, 2), ("mean,most\n1,2\n3,4\n", True, 3)],
)
def test_numbers_above_the_data_are_refused_with_the_option_that_skips_them(
    saved, above, header, lines
):
    path = saved(above + text_of(header=header))
    with pytest.raises(ValueError, match="skip_rows="):
        read_recording(path, 32)
    features = read_recording(path, 32, skip_rows=lines)
    assert_array_equal(read_recording(path, recipe=features.recipe).values, VALUES)


@pytest.mark.parametrize("names", [["nose", "ear", "tail", "paw"], [0, 1, 2, 3]])
def test_a_row_for_each_frame_and_landmark_becomes_a_row_for_each_frame(saved, names):
    features = read_recording(saved(text_of(frame=ROWS // 4, landmark=names * 250)), 30)
    assert features.names[:3] == (f"{names[0]} x", f"{names[0]} y", f"{names[1]} x")
    assert_array_equal(features.values, VALUES.reshape(250, 8))
    with pytest.raises(ValueError, match="several rows for each 'frame'"):
        read_recording(saved(text_of(frame=ROWS // 4)), 30)


def test_a_week_of_minutes_has_its_exact_rate(saved):
    week = pd.date_range("2024-01-13", periods=10080, freq="min")
    features = read_recording(saved(pd.DataFrame({"t": week, "a": week.minute}).to_csv()))
    assert (features.frame_rate, len(features)) == (1 / 60, 10080)


@pytest.mark.parametrize("day", ["2024-03-30 20:00", "2024-10-26 20:00"])
def test_a_change_of_the_clocks_is_named_and_the_zone_settles_it(saved, day):
    local = pd.date_range(day, periods=N, freq="min", tz="Europe/London").tz_localize(None)
    path = saved(text_of(time=local))
    with pytest.raises((UserWarning, ValueError), match="time_zone="):
        read_recording(path)
    features = read_recording(path, time_zone="Europe/London")
    assert_array_equal(features.values, VALUES)
    assert features.start.replace(tzinfo=None) == datetime.fromisoformat(day)
    assert features.start.utcoffset() == timedelta(hours="-10-" in day)


def test_a_date_that_may_be_either_way_round_is_not_guessed(saved):
    path = saved(text_of(time=MOMENTS.strftime("01/02/2024 %H:%M:%S.%f")))
    assert read_recording(path).start == time(10, 25, 2, 500000)
    assert read_recording(path, date_order="dmy").start.month == 2
    path = saved(text_of(time=MOMENTS.strftime("%y-%m-%d %H:%M:%S.%f")))
    assert read_recording(path).start == time(10, 25, 2, 500000)
    assert read_recording(path, date_order="ymd").start == MOMENTS[0]


def test_a_row_of_units_renames_nothing(saved):
    header, body = text_of(time=10 * ROWS).split("\n", 1)
    features = read_recording(path := saved(f"{header}\nms,g,g\n{body}"))
    assert (features.names, features.frame_rate) == (("x", "y"), 100)
    older = {"kind": "table", "frame_rate": 100, "columns": ["x (g)", "y (g)"], "time_unit": None}
    assert_array_equal(read_recording(path, recipe=older).values, VALUES)


def test_small_steps_of_large_values_are_kept_and_can_be_learnt(saved):
    codes = ROWS // 50 % 2
    north = (5.4e6 + 0.08 * codes + JITTER * 0.02).round(3)
    features = read_recording(saved(text_of(north=north)), 10)
    assert_array_equal(features["north"], north)
    model = EventRecognizer(random_state=0).fit(
        features, [Event(i, i + 50, codes[i]) for i in range(0, 300, 50)]
    )
    assert np.mean(model.predict(features) == codes) > 0.99


def test_trials_are_not_merged(saved):
    path = saved(text_of(trial=ROWS // 250))
    with pytest.raises(ValueError, match=r"mixes several.*'trial'.*ignore="):
        read_recording(path, 10)
    assert read_recording(path, 10, ignore=["trial"]).names == ("x", "y")


@pytest.mark.parametrize("name", ["Behavior", "activity", "anomaly", "is_anomaly", "sleep stage"])
def test_codes_under_a_name_for_answers_are_left_out_but_counts_are_not(saved, name):
    features = read_recording(saved(text_of(**{name: ROWS // 40 % 3})), 10)
    assert features.left_out == {name: "it holds labels"}
    counts = np.random.default_rng(0).poisson(4, N) * (ROWS > 400)
    assert name in read_recording(saved(text_of(**{name: counts})), 10).names


def test_further_formats(tmp_path):
    import edfio
    from scipy.io import savemat

    text = text_of(time=MOMENTS)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(text.encode()))
    (tmp_path / "a.dat").write_text(text)
    TABLE.assign(time=MOMENTS).to_excel(tmp_path / "a.xlsx", startrow=2, index=False)
    savemat(tmp_path / "a.mat", {"log": {"data": VALUES.T, "fs": 100, "site": "A"}})
    signals = [edfio.EdfSignal(np.float64(TABLE[name]), 100, label=name) for name in "xy"]
    edfio.Edf(signals).write(tmp_path / "a.edf")
    for path in list(tmp_path.iterdir()):
        features = read_recording(path)
        assert (features.frame_rate, file_kind(path)) == (100, "table")
        assert_allclose(features.values, VALUES, atol=1e-3)
        path.write_bytes(path.read_bytes()[:150] if path.suffix != ".dat" else b"")
        with pytest.raises(ValueError, match=path.name):
            read_recording(path)


def test_real_loggers_are_read_as_their_manifest_says(shared_data):
    warnings.simplefilter("ignore", UserWarning)
    folder, needs_rate, refused = shared_data / "loggers", [], []
    for row in pd.read_csv(folder / "manifest.tsv", sep="\t").itertuples():
        try:
            features = read_recording(folder / row.file)
        except MissingFrameRate:
            features = read_recording(folder / row.file, np.nan_to_num(row.expected_rate, nan=100))
            needs_rate += [row.file] * (features.recipe["kind"] == "table")
        except ValueError:
            refused.append(row.file)
            continue
        assert file_kind(folder / row.file) == features.recipe["kind"]
        observed = features.values[np.isnan(features.values).all(axis=1).argmin() :]
        if row.expected_rate > 0 and features.recipe["kind"] == "table":
            assert features.frame_rate == pytest.approx(row.expected_rate, rel=0.005), row.file
            assert len(observed) == pytest.approx(row.expected_frames, rel=0.005), row.file
            first = json.loads(row.expected_first_values.replace("nan", "NaN"))
            own = (
                observed[:3, 0]
                if observed.shape[1] == 1
                else observed[0, row.file == "bonsai.csv" :]
            )
            assert_allclose(own[: len(first)], first, rtol=1e-3, atol=1e-5, err_msg=row.file)
    assert (needs_rate, refused) == (["xio.csv", "ppg.mat", "ppg_timer.csv"], ["freemocap.csv"])
