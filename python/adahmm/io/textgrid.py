"""Praat's TextGrids, in the long and short text forms."""

import re
from dataclasses import replace
from pathlib import Path

from adahmm._support.extras import require
from adahmm.io.source import Source, TimeReader, format_seconds
from adahmm.io.spans import Span, Track, Tracks, refuse_overlaps

_TIME_LINE = re.compile(r"\s*(xmin|xmax|number|time) ?=(.*)")
_TIER_COUNT = re.compile(r"<exists>\s+(?:size ?= ?)?(\d+)")
_ENTRY_COUNT = re.compile(
    r'"(?:IntervalTier|TextTier)"\s*\n(?:.*\n){3}\s*(?:(?:intervals|points): size ?= ?)?(\d+)'
)


def read(source: Source) -> Tracks:
    parser = require("praatio.utilities.textgrid_io", "io")
    errors = require("praatio.utilities.errors", "io")
    source = replace(source, decimal=".", time_unit=None)  # Praat fixes both.
    text, last_line = _plain_text(source)
    try:
        tiers = parser.parseTextgridStr(text, includeEmptyIntervals=True)["tiers"]
    except (errors.PraatioException, ValueError, LookupError, AttributeError) as error:
        raise ValueError(f"{source.path} is damaged, or is not a TextGrid saved as text") from error

    # praatio stops quietly at the first entry that it cannot read.
    stated = [int(count) for count in _TIER_COUNT.findall(text)[:1] + _ENTRY_COUNT.findall(text)]
    found = [len(tiers), *(len(tier["entries"]) for tier in tiers)]
    if stated != found:
        raise ValueError(
            f"{source.path} is damaged, or cut short at line {last_line}: it states tiers of "
            f"{stated[1:]} entries, and {found[1:]} can be read"
        )

    times = TimeReader(source, [])
    tracks: Tracks = {}
    for number, tier in enumerate(tiers, 1):
        name = tier["name"]
        if Track(tier=name) in tracks:  # Praat lets tiers share a name.
            name = f"{name} ({number})"
        spans = tracks[Track(tier=name)] = []
        for index, (*edges, label) in enumerate(tier["entries"], 1):
            where = f"{source.path}, tier {name!r}, entry {index}"
            start, end = times.seconds(edges[0], where), times.seconds(edges[-1], where)
            if label:  # A blank interval is how Praat spells a gap.
                spans.append(Span(start, end, label, where))
    return tracks


def write(path: Path, spans: list[Span], track: Track) -> None:
    praat = require("praatio.textgrid", "io")
    refuse_overlaps(spans, "Praat")
    end = spans[-1].end if spans else 1.0  # Praat refuses a grid of no length.
    entries = [(span.start, span.end, span.label) for span in spans]
    grid = praat.Textgrid()
    grid.addTier(praat.IntervalTier(track.tier or "events", entries, 0, end))
    grid.save(str(path), format="long_textgrid", includeBlankSpaces=True)


def _plain_text(source: Source) -> tuple[str, int]:
    """The text as praatio needs it, and the number of its last line.

    praatio counts the header's lines, drops minus signs and cannot read exponents.
    """
    times = TimeReader(source, [])
    lines, in_label = [], False
    for number, line in enumerate(source.text().rstrip().split("\n"), 1):
        if not in_label and (match := _TIME_LINE.fullmatch(line)):
            seconds = times.seconds(match[2].strip(), source.at(number))
            if seconds < 0:
                raise ValueError(f"{source.at(number)}: the time {seconds:g} is negative")
            line = f"{match[1].replace('time', 'number')} = {format_seconds(seconds)}"
        if in_label or line.strip():
            lines.append(line)
        in_label ^= line.count('"') % 2 == 1
    lines.insert(2, "")
    return "\n".join(lines) + "\n", number
