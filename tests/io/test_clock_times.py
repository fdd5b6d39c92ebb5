"""Labels in dates and times of day, on the recording's own clock."""

from datetime import datetime, time
from zoneinfo import ZoneInfo

import pytest

from adahmm import Event
from adahmm.io import read_events, write_events
from adahmm.io.times import UNIX_ZONE

pytestmark = pytest.mark.filterwarnings("error")
START, HOUR = datetime(2024, 5, 17, 4), 3600
WALK = [Event(1061, 1080, "walk")]


@pytest.fixture
def place(read):
    def place(row, header="start,end,label\n", start=START, hours=10, **options):
        return read("a.csv", header + row, 1, n_frames=hours * HOUR, start=start, **options)

    return place


@pytest.mark.parametrize(
    ("row", "header"),
    [
        ("04:17:41,04:18:00,walk", "start,end,label\n"),
        ("4:17:41 AM,4:18 am,walk", "start,end,label\n"),
        ("04:17:41,19,walk", "start,duration,label\n"),
        ("2024-05-17 04:17:41,2024-05-17T04:18:00.0,walk", "start,end,label\n"),
        ("17.05.2024 04:17:41;17.05.2024 04:18;walk", ""),
        ("5/17/2024 4:17:41 AM,5/17/2024 4:18:00 AM,walk", "start,end,label\n"),
        ("17 May 2024,04:17:41,04:18:00,walk", "Date,start,end,label\n"),
        ("0:17:41,0:18:00,walk", "start,end,label\n"),
        ("17:41,18:00,walk", "start,end,label\n"),
        ("1061,1080,walk", "start,end,label\n"),
    ],
)
def test_each_spelling_lands_on_the_same_frames(place, row, header):
    assert place(row, header) == WALK


def test_a_night_runs_past_midnight_with_or_without_a_date(place):
    rows = "23:50:00,00:10:00,a\n01:00:00,02:00:00,b\n"
    for start in (datetime(2024, 5, 17, 23), time(23)):
        assert place(rows, start=start) == [Event(3000, 4200, "a"), Event(2 * HOUR, 3 * HOUR, "b")]


def test_local_labels_follow_a_change_of_the_clocks(place):
    start = datetime(2024, 3, 31, tzinfo=ZoneInfo("Europe/London"))
    for row in [
        "03:00:00,04:00:00,a",
        "2024-03-31 03:00,2024-03-31 04:00,a",
        "1711850400,1711854000,a",
    ]:
        assert place(row, start=start) == [Event(2 * HOUR, 3 * HOUR, "a")]


@pytest.mark.parametrize(
    ("row", "options", "message", "settled"),
    [
        ("04:17,04:18,a", {}, "times=", {"times": "clock"}),
        ("04:17:00,04:18:00,a\n0:00:05,0:00:09,b", {}, "times=", {"times": "elapsed"}),
        ("04:17:00,04:18:00,a", {"hours": 50}, "several days", {"times": "elapsed"}),
        (
            "04:17:00,04:18:00,a",
            {"start": START.replace(tzinfo=UNIX_ZONE)},
            "time_zone=",
            {"start": START},
        ),
        (
            "2024-05-17 04:17,2024-05-17 04:18,a",
            {"start": None},
            "start is not known",
            {"start": START},
        ),
        (
            "05/06/2024 04:17,05/06/2024 04:18,a",
            {"start": datetime(2024, 6, 5, 4)},
            "date_order=",
            {"date_order": "dmy"},
        ),
        ("2024-05-18 04:17,2024-05-18 04:18,a", {}, "no label lies within", {"hours": 30}),
    ],
)
def test_a_time_that_may_mean_two_things_is_refused_until_it_is_settled(
    place, row, options, message, settled
):
    with pytest.raises(ValueError, match=message):
        place(row, **options)
    event = place(row, **options | settled)[-1]
    assert event.start % (4 * HOUR) == 17 * 60 and event.stop - event.start == 60


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
@pytest.mark.parametrize("start", [START, time(23, 59), START.replace(tzinfo=UNIX_ZONE)])
def test_clock_times_are_written_and_read_back(tmp_path, name, start):
    events = [Event(0, 7, "a"), Event(590, 10611, "=b")]
    write_events(tmp_path / name, events, 10, start=start)
    assert read_events(tmp_path / name, 10, n_frames=20000, start=start) == events


@pytest.mark.parametrize(
    ("rows", "message"),
    [("04:00:40,04:00:30,a", "ends before it starts"), ("03:30,03:50,a\n04:00,04:16,b", "times=")],
)
def test_a_slip_in_one_row_moves_no_label_silently(place, rows, message):
    with pytest.raises(ValueError, match=message):
        place(rows)
