"""Results, as the values that the report's template shows."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from importlib.metadata import version
from itertools import pairwise
from typing import TYPE_CHECKING

import jinja2
import pandas as pd

from adahmm._data.event import Event
from adahmm.folders.budgets import summed
from adahmm.io.times import format_time
from adahmm.plot.colours import label_colours

if TYPE_CHECKING:
    from adahmm.folders.results import Results, Segmented

_SCORE_COLUMNS = {"frame_f1": "Frame F1", "event_f1": "Event F1"}
_MOST_BINS, _MOST_GAPS = 100, 5000

Budget = dict[str, dict[Hashable, float]]  # for each row, each label's share


def render(results: "Results") -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    decimals = max(0, math.ceil(math.log10(results.frame_rate)))
    background = results.background
    environment.filters |= {
        "percent": _percent,
        "clock": lambda frames: _clock(frames / results.frame_rate, decimals),
        "duration": _duration,
        "boxes": _boxes,
        "repeats": _repeats,
        "lanes": lambda recording: _lanes(recording, results.may_overlap),
        "gaps": lambda spans: "".join(f"M{a} 0H{b}V1H{a}z" for a, b, _ in spans[:_MOST_GAPS]),
        "time": format_time,
        "flags": lambda names: (
            re.sub(r"(?<!\w)(?!or\b)(?=\w)", "--", names)
            .replace("_", "-")
            .replace("--n-classes", "--classes")
        ),
        "confidence_bars": lambda events: _confidence_bars(events, background),
    }
    summary, tables = results.summary(), results.tables()
    recordings = [each.recording for each in results.recordings]
    given = (event.label for each in results.recordings for event in each.labels or [])
    return environment.get_template("page.html").render(
        results=results,
        evaluation=results.evaluation,
        score_columns=_SCORE_COLUMNS,
        background=background,
        colours=label_colours(results.recognizer.classes_.tolist(), background),
        n_labels=Counter(given),
        totals=summary.groupby("label", observed=True)[["bouts", "total"]].sum().to_dict("index"),
        budgets=_budgets(tables, results.group_by),
        tables=list(tables),
        seconds=sum(recording.observed for recording in recordings),
        missing=sum(recording.seconds - recording.observed for recording in recordings),
        places={each.name: place for place, each in enumerate(results.recordings)},
        version=version("adahmm"),
    )


def _budgets(tables: dict[str, pd.DataFrame], group_by: str | None) -> dict[str, Budget]:
    """By title, the rows of each chart that has something to compare."""
    charts = {"By recording": (tables["summary.csv"], "recording")}
    if group_by:
        charts = {
            f"By {group_by}": (tables["by-group.csv"], tables["by-group.csv"].columns[0])
        } | charts
    if (hours := tables.get("by-hour.csv")) is not None:
        hours = hours.assign(hour=hours["hour"].map("{:02}:00".format))
        charts["By hour of the day"] = summed(hours, ["hour"]).sort_values("hour"), "hour"
        charts["By day"] = summed(hours, ["date"]).sort_values("date"), "date"
    if len(bins := summed(tables["by-bin.csv"], ["bin"])) <= _MOST_BINS * bins["label"].nunique():
        starts = tables["by-bin.csv"].groupby("bin")["start"].min()
        bins["bin"] = [_clock(starts[number], 0) for number in bins["bin"]]
        charts["By time from the start"] = bins, "bin"
    found: dict[str, Budget] = defaultdict(lambda: defaultdict(dict))
    for title, (table, key) in charts.items():
        seen = table[table["share"] > 0]
        if key not in ("hour", "date", "bin") or seen[key].nunique() > 1:
            for name, label, share in zip(seen[key], seen["label"], seen["share"], strict=True):
                found[title][name][label] = share
    return found


def _percent(share: float | None) -> str:
    return "\N{EN DASH}" if share is None or math.isnan(share) else f"{share:.0%}"


def _clock(seconds: float, decimals: int) -> str:
    """A time as a player shows it."""
    minutes, rest = divmod(round(seconds, decimals), 60)
    hours, minutes = divmod(int(minutes), 60)
    front = f"{hours}:{minutes:02}" if hours else minutes
    return f"{front}:{rest:0{2 + decimals + bool(decimals)}.{decimals}f}"


def _duration(seconds: float) -> str:
    for unit, size, least in (("h", 3600, 2), ("min", 60, 2), ("s", 1, 1)):
        if seconds >= least * size:
            return f"{seconds / size:,.1f} {unit}"
    return f"{1000 * seconds:.3g} ms"


def _boxes(events: Iterable[Event]) -> dict[Hashable, str]:
    """One SVG path for each label, which is far smaller than an element for each event."""
    steps = defaultdict(list)
    for event in events:
        steps[event.label].append(f"M{event.start} 0H{event.stop}V1H{event.start}z")
    return {label: "".join(path) for label, path in steps.items()}


def _lanes(recording: "Segmented", may_overlap: bool) -> list[tuple[str, str, list[Event]]]:
    """The kind, title and events of each. Classes that may overlap have a lane each."""
    given, found = recording.labels or [], recording.events
    if not may_overlap:
        return [("given", "your labels", given)] * bool(given) + [("found", "found", found)]
    lanes = []
    for label in sorted({event.label for event in found}, key=str):
        own = [event for event in given if event.label == label]
        lanes += [("given", f"your {label}", own)] * bool(own)
        lanes.append(("found", str(label), [event for event in found if event.label == label]))
    return lanes


def _repeats(events: Iterable[Event]) -> str:
    """A line wherever an event is followed at once by another of its colour."""
    pairs = pairwise(events)
    return "".join(f"M{a.stop} 0V1" for a, b in pairs if (a.stop, a.label) == (b.start, b.label))


def _confidence_bars(events: Iterable[Event], background: Hashable) -> str:
    rated = (event for event in events if event.label != background)
    return "".join(f"M{e.start} 1V{1 - (e.confidence or 0):.2f}H{e.stop}V1z" for e in rated)
