"""Results, as the values that the report's template shows."""

import functools
import math
import re
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import asdict
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import jinja2
import numpy as np
import pandas as pd

from adahmm._data.event_table import EventTable
from adahmm.folders.budgets import summed
from adahmm.folders.manifest import EVENTS
from adahmm.folders.report.timeline import missing_of, packed, summed_up
from adahmm.io.times import format_time
from adahmm.plot.colours import label_colours

if TYPE_CHECKING:
    from adahmm.folders.results import Results, Segmented

_SCORE_COLUMNS = {"frame_f1": "Frame F1", "event_f1": "Event F1"}
_MOST_BINS, _MOST_EVENTS = 100, 300_000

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
        "time": format_time,
        "flags": lambda names: (
            re.sub(r"(?<!\w)(?!or\b)(?=\w)", "--", names)
            .replace("_", "-")
            .replace("--n-classes", "--classes")
        ),
    }
    summary, tables = results.summary(), results.small_tables
    recordings = [each.recording for each in results.recordings]
    given = (event.label for each in results.recordings for event in each.labels or [])
    colours = label_colours(results.recognizer.classes_.tolist(), background)
    most = _most_each([len(each.found.without(background)) for each in results.recordings])
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template("page.html").render(
        results=results,
        evaluation=results.evaluation,
        score_columns=_SCORE_COLUMNS,
        background=background,
        colours=colours,
        timelines={
            "colours": [(str(label), colour) for label, colour in colours.items()],
            "background": None if background is None else str(background),
            "overlap": results.may_overlap,
            "recordings": [_timeline(each, background, most) for each in results.recordings],
        },
        n_labels=Counter(given),
        totals=summary.groupby("label", observed=True)[["bouts", "total"]].sum().to_dict("index"),
        budgets=_budgets(tables, results.group_by),
        tables=[EVENTS, *tables],
        most_drawn=most if most < _MOST_EVENTS else None,
        seconds=sum(recording.observed for recording in recordings),
        missing=sum(recording.seconds - recording.observed for recording in recordings),
        places={each.name: place for place, each in enumerate(results.recordings)},
        version=version("adahmm"),
    )


def _most_each(counts: list[int]) -> int:
    """The most events to draw of one recording, so that they all have up to `_MOST_EVENTS`."""
    drawn = functools.partial(np.minimum, counts)
    return bisect(range(1, _MOST_EVENTS + 1), _MOST_EVENTS, key=lambda most: drawn(most).sum())


def _timeline(each: "Segmented", background: Hashable, most: int) -> dict[str, Any]:
    rate = each.recording.frame_rate
    return {
        "seconds": each.recording.seconds,
        "given": packed(EventTable.of(each.labels or []), rate),
        "found": packed(summed_up(each.found.without(background), each.n_frames, most), rate),
        "missing": missing_of(each.recording),
        "picture": asdict(each.picture),
    }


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
