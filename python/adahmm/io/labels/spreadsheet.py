"""Tables of events: people's own, and those of BORIS, Raven, ELAN, BIDS and DCASE."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from adahmm._data.columns import briefly
from adahmm.io.headings import FRAMES, SECONDS_IN, read_heading
from adahmm.io.labels import boris, raven
from adahmm.io.labels.cells import unguarded
from adahmm.io.labels.header import find_roles
from adahmm.io.labels.sheet import Sheet, is_elan_export, rows_of, sheet_of
from adahmm.io.labels.source import Source, TimeBase, TimeReader, read_confidence, stated_rate
from adahmm.io.labels.spans import Contents, Span, Track, warn_left_out
from adahmm.io.numbers import is_value
from adahmm.io.text import Row
from adahmm.io.times import DATE, DAY

_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
_NO_TIME = ("", "n/a", "N/A", "NA")
_TIMES = ("start", "end", "duration")


def read(source: Source, sheet: Sheet | None = None) -> Contents:
    if not source.text.strip():
        return Contents("csv" if source.path.suffix.lower() == ".csv" else "tsv")
    sheet = sheet or sheet_of(source)
    if sheet is None:
        if contents := read_indicators(source):
            return contents
        raise ValueError(_no_header(source))
    rows = list(rows_of(sheet, source))
    if boris.is_export(sheet):
        return boris.read(sheet, rows, source)
    if raven.is_table(sheet):
        sheet, rows = raven.filled_in(sheet, raven.each_selection_once(sheet, rows), source)
        contents = _Table(sheet, rows, source).read()
        return replace(contents, format="raven", band=raven.band(sheet, rows))
    return _Table(sheet, rows, source).read()


def read_indicators(source: Source) -> Contents | None:
    from adahmm.io.labels import indicators  # Here, since it alone needs pandas.

    return None if source.columns else indicators.read(source)


def _no_header(source: Source) -> str:
    first = source.text.strip().partition("\n")[0][:80]
    problem = f"{source.at(1)}: found no header with start, end and label columns in {first!r}"
    if source.columns:
        return f"{problem}: columns= names {briefly(list(source.columns.values()))}"
    if not re.search(r"[\t;|,]", first) or is_value(re.split(r"[\t;|,]", first)[0]):
        return f"{problem}. Add one, such as start,end,label"
    option = 'columns={"start": ..., "end": ..., "label": ...}'
    return f"{problem}. If they have other names, pass {option}"


class _Table:
    """Rows that are each one event."""

    def __init__(self, sheet: Sheet, rows: list[Row], source: Source) -> None:
        self.sheet, self.rows, self.source = sheet, rows, source
        self.header = sheet.header.cells
        self.columns = [
            [row.cells[i] if i < len(row.cells) else "" for row in rows]
            for i in range(len(self.header))
        ]
        # A column with nothing in it is no rival to one that has the same times in another unit.
        filled = [name * any(cells) for name, cells in zip(self.header, self.columns, strict=True)]
        self.roles = find_roles(self.header, source.columns)
        for role, positions in find_roles(filled, source.columns).items():
            if positions or role in Track._fields:
                self.roles[role] = positions
        names = [read_heading(self.header[i]).name for r in _TIMES for i in self.roles[r]]
        # The frames that a table counts are its video's, if it states that video's rate.
        rates = self.columns[i] if (i := sheet.column("fps", "frame_rate")) is not None else []
        self.frame_rate = stated_rate(rates)
        if self.frame_rate:
            self.source = replace(source, frame_rate=self.frame_rate)
        self.is_bids = names == ["onset", "duration"]
        self.offsets = raven.file_offsets(sheet, rows, source)
        timing = (self.columns[i] for role in _TIMES for i in self.roles[role])
        self.times = TimeReader(self.source, chain(*timing, self.offsets), sheet.delimiter)

    def read(self) -> Contents:
        plain = "tsv" if self.sheet.delimiter == "\t" else "csv"
        contents = Contents("bids" if self.is_bids and plain == "tsv" else plain)
        contents.may_start_early, contents.frame_rate = self.is_bids, self.frame_rate
        label_columns = self._label_columns()
        recordings, tiers = self._names("recording"), self._names("tier")
        if "" in label_columns and self.sheet.header.line:
            contents.label_column = self.header[label_columns[""]]
        days = self._days()
        confidences = self._cells("confidence") or [""] * len(self.rows)
        sum_of_ends, untimed = 0.0, []
        for n, (where, extent) in enumerate(self._extents()):
            for own_tier, column in label_columns.items():
                label, track = (
                    unguarded(self.columns[column][n]),
                    Track(recordings[n], own_tier or tiers[n]),
                )
                if _is_total(self.rows[n], extent, sum_of_ends):
                    continue
                if self.roles["recording"] and not track.recording and extent:
                    raise ValueError(f"{where}: the recording is blank")
                if extent is None and not track.recording and not label:
                    continue
                spans = contents.tracks.setdefault(track, [])
                if isinstance(extent, str):
                    contents.faults.setdefault(track, extent)
                elif (own_tier and not label) or (self.is_bids and label == "n/a"):
                    continue
                elif extent is None:  # With no label either, it names a clip that has no event.
                    untimed += [Span(0, 0, label, where)] * (label not in _NO_TIME)
                elif column >= len(self.rows[n].cells):
                    contents.faults.setdefault(track, f"{where}: the label is blank")
                else:
                    spans.append(
                        Span(*extent, label, where, read_confidence(confidences[n]), days[n])
                    )
                    sum_of_ends += extent[1]
        warn_left_out(untimed, "without a time")
        contents.base = self._base()
        for position in self.roles["recording"]:
            for recording, alias in set(zip(recordings, self.columns[position], strict=True)):
                contents.aliases.setdefault(recording, set()).add(alias)
        if self._lists_frames():
            contents.tracks = {track: _runs(spans) for track, spans in contents.tracks.items()}
        return contents

    def _position(self, role: str) -> int | None:
        positions = self.roles[role]
        if len(positions) > 1 or (not positions and role in (self.source.columns or {})):
            raise self._undecided(role, positions or list(range(len(self.header))))
        return positions[0] if positions else None

    def _cells(self, role: str) -> list[str]:
        position = self._position(role)
        return [] if position is None else self.columns[position]

    def _undecided(self, role: str, positions: list[int]) -> ValueError:
        return ValueError(
            f"{self.source.at(self.sheet.header.line)}: cannot tell which of the columns "
            f"{briefly([self.header[i] for i in positions], 20)} is the {role}: "
            f'name one with columns={{"{role}": ...}}'
        )

    def _others(self) -> list[int]:
        """The columns that have a name but no role, and are not a time in another unit."""
        taken = {i for positions in self.roles.values() for i in positions}
        return [
            i
            for i, name in enumerate(self.header)
            if name and i not in taken and not any(map(find_roles([name], None).get, _TIMES))
            if name.casefold() != "date"
        ]

    def _label_columns(self) -> dict[str, int]:
        """The column of labels under "", or else each tier's under its name."""
        if is_elan_export(self.sheet) and "label" not in (self.source.columns or {}):
            positions = sorted({*self._others(), *self.roles["label"], *self.roles["tier"]})
            return {self.header[i]: i for i in positions}
        if (position := self._position("label")) is not None:
            return {"": position}
        others = [i for i in self._others() if not raven.is_measure(self.sheet, i)]
        if not others:
            raise ValueError(f"{self.source.path} has no column of labels: add one, named 'label'")
        if len(others) > 1 or all(map(is_value, self.columns[others[0]])):
            raise self._undecided("label", others)
        return {"": others[0]}

    def _names(self, role: str) -> list[str]:
        """Each row's recording or tier: the most telling column, or all that it takes."""
        if role in (self.source.columns or {}):
            self._position(role)
        columns = [self.columns[i] for i in self.roles[role]]
        if not columns:
            return [""] * len(self.rows)
        best = max(columns, key=lambda column: len(set(column)))
        if len(set(best)) < len(set(zip(*columns, strict=True))):
            columns = [self.columns[i] for i in sorted(self.roles[role])]
            best = ["/".join(names) for names in zip(*columns, strict=True)]
        names = {
            name: unguarded(name) or ("(blank)" if role == "tier" else "") for name in set(best)
        }
        return [names[name] for name in best]

    def _base(self) -> TimeBase:
        """ELAN's times, and those under a heading such as "min:sec", are never times of day."""
        base, heading = self.times.base, self.header[self.roles["start"][0]]
        if base is TimeBase.MINUTES and read_heading(heading).unit:
            return TimeBase.ELAPSED
        is_elans = is_elan_export(self.sheet) or (
            self.header[0] == "tier" and not self.sheet.header.line
        )
        return TimeBase.ELAPSED if is_elans else base

    def _days(self) -> list[float | None]:
        """Each row's midnight, if there is a column of dates beside its times of day."""
        dated = [
            cells
            for i, cells in enumerate(self.columns)
            if i not in self.roles["start"]
            and any(cells)
            and all(map(DATE.match, filter(None, cells)))
            if self.header[i].casefold() in ("date", "day")
        ]
        if len(dated) != 1 or not any(":" in cell for cell in self._cells("start")):
            return [None] * len(self.rows)
        reader = TimeReader(self.source, dated[0])
        days: list[float | None] = [None]
        for cell in dated[0]:  # A blank repeats the date above.
            days.append(
                reader.seconds(cell, str(self.source.path)) // DAY * DAY if cell else days[-1]
            )
        return days[1:]

    def _lists_frames(self) -> bool:
        is_points = not (self.roles["end"] or self.roles["duration"])
        return is_points and read_heading(self.header[self.roles["start"][0]]).unit in FRAMES

    def _units(self) -> dict[str, float]:
        headings = {r: self.header[i] for r in _TIMES if (i := self._position(r)) is not None}
        stated = {role: read_heading(heading).unit for role, heading in headings.items()}
        if "" in stated.values() and any(SECONDS_IN.get(u or "s") != 1 for u in stated.values()):
            stated = {role: unit or "unknown" for role, unit in stated.items()}
        return {role: self.source.seconds_in(stated[role], headings[role]) for role in headings}

    def _extents(self) -> Iterator[tuple[str, tuple[float, float] | str | None]]:
        """Each row's place, and its start and end: None if it has none, or the fault if broken."""
        units = self._units()
        last = "duration" if "duration" in units else "end"
        if last not in units:  # Points, unless a column of numbers may be their ends.
            numeric = [i for i in self._others() if any(map(is_value, self.columns[i]))]
            if numeric or "end" in (self.source.columns or {}):
                raise self._undecided("end", numeric)
            others = (self.columns[i] for i in self._others())
            if any({"start", "stop"} <= set(map(str.casefold, c)) for c in others):
                raise ValueError(
                    f"{self.source.path} has a row for each start and each stop. Head its columns "
                    "Time, Behavior and Status, as BORIS does"
                )
        starts, lasts = self._cells("start"), self._cells(last) or [""] * len(self.rows)
        times, offsets = self.times, self.offsets
        point = units["start"] if self._lists_frames() else 0.0
        for n, row in enumerate(self.rows):
            where = self.source.at(row.line)
            if starts[n] in _NO_TIME and (lasts[n] in _NO_TIME or starts[n] == "n/a"):
                yield where, None
                continue
            try:
                start = times.seconds(starts[n], where, units["start"])
                end = start + point
                if lasts[n] not in _NO_TIME and last == "duration":
                    end = start + times.duration(lasts[n], where, units[last])
                elif lasts[n] not in _NO_TIME:
                    end = times.seconds(lasts[n], where, units[last])
                shift = times.duration(offsets[n], where, 1.0) - start if offsets else 0.0
            except ValueError as error:
                yield where, str(error)
            else:
                yield where, (start + shift, end + shift)


def _is_total(row: Row, extent: tuple[float, float] | str | None, sum_of_ends: float) -> bool:
    """A spreadsheet's row of sums is not an event."""
    may_be = not isinstance(extent, tuple) or math.isclose(extent[1], sum_of_ends)
    return may_be and any(map(_TOTAL.fullmatch, row.cells))


def _runs(frames: list[Span]) -> list[Span]:
    """One event for each run of frames with one label."""
    runs: list[Span] = []
    for span in sorted(frames):
        if runs and runs[-1].label == span.label and math.isclose(runs[-1].end, span.start):
            runs[-1] = runs[-1]._replace(end=span.end)
        else:
            runs.append(span)
    return runs
