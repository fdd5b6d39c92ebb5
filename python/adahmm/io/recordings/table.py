"""Tables of features, with a row for each moment."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from statistics import median_high
from typing import Self

import numpy as np

from adahmm._data.columns import briefly
from adahmm.features.table import Features
from adahmm.io import times
from adahmm.io.headings import FRAMES, read_heading
from adahmm.io.rates import MissingFrameRate, are_one_rate
from adahmm.io.recordings import columns, timing
from adahmm.io.recordings.clock import Clock, ClockOptions, find_clocks
from adahmm.io.recordings.opened import Made, in_most
from adahmm.io.recordings.table_files import Table

_USUAL_UNITS = (60, 1, 1e-3, 1e-6, 1e-9)


@dataclass(frozen=True)
class TableRecipe:
    frame_rate: float | None = None
    columns: list[str] | None = None
    time_unit: float | None = None
    ignore: list[str] | None = None
    row_rate: float | None = None
    time_column: str | None = None
    time_zone: str | None = None
    date_order: str | None = None
    skip_rows: int | None = None

    @classmethod
    def shared(cls, recipes: Sequence[Self]) -> Self:
        """The middle rate, and the columns that most files have."""
        units = [recipe.time_unit for recipe in recipes]
        known = [unit for unit in units if unit]
        # A unit that only makes one file's rows fit the frame rate says nothing of the others'.
        is_agreed = len(known) == len(units) and max(known) < 1.05 * min(known)
        return replace(
            recipes[0],
            frame_rate=median_high(recipe.frame_rate or 0.0 for recipe in recipes),
            columns=in_most([recipe.columns or [] for recipe in recipes]),
            time_unit=median_high(known) if is_agreed else None,
        )


class OpenedTable:
    """A table with its rows in order of time."""

    def __init__(self, table: Table, recipe: TableRecipe, path: Path) -> None:
        self._table, self._path = table, path
        ignored = {name.casefold() for name in recipe.ignore or []}
        self._reasons = {n: "it is to be ignored" for n in table.rows if n.casefold() in ignored}
        rows = table.rows.drop(columns=list(self._reasons))
        columns.refuse_mixtures(rows, recipe.columns or [], path)
        named = recipe.time_column and columns.find_columns([recipe.time_column], rows, {}, path)[0]
        options = ClockOptions(table.units, named, recipe.time_zone, recipe.date_order)
        clocks = find_clocks(rows, options, path)
        if (wide := columns.one_row_a_frame(rows, clocks, path)) is not None:
            rows, clocks = wide, find_clocks(wide, options, path)
        if len(clocks) == rows.shape[1]:  # Then a ramp with an ordinary name is the measurement.
            clocks = [clock for clock in clocks if not clock.is_counter]
        self._reasons |= {n: columns.why_unfit(n, column, clocks) for n, column in rows.items()}
        self._rows, self._clocks = rows, clocks
        if rows.empty:
            raise ValueError(f"{path} has no column of features: it has {briefly(table.rows)}")
        self._clock = clocks[0] if clocks and not recipe.row_rate else None
        self._order, self._spacing = self._in_order(recipe)

    def completed(self, recipe: TableRecipe) -> TableRecipe:
        names = recipe.columns or [name for name, why in self._reasons.items() if not why]
        if not names:
            raise ValueError(
                f"{self._path} has no column of features: it has {briefly(self._rows)}"
            )
        recipe, unit = replace(recipe, columns=list(names)), self._stated_unit(recipe)
        own = unit and timing.simplest_rate(1 / (self._spacing.step * unit), len(self._rows))
        if recipe.frame_rate is None:
            if not own:
                raise MissingFrameRate(self._no_rate())
            return replace(recipe, frame_rate=own)
        if own and not (self._timed_unit(recipe) or recipe.row_rate):
            if not are_one_rate(own, recipe.frame_rate):
                raise ValueError(
                    f"{self._path} states {own:g} rows a second, but frame_rate= says "
                    f"{recipe.frame_rate:g}. Leave that out, or give the true rate with row_rate="
                )
        elif not own and self._clock and not self._clock.is_counter:
            return replace(recipe, time_unit=self._unit_at(recipe.frame_rate))
        return recipe

    def features(self, recipe: TableRecipe) -> Made:
        assert recipe.columns and recipe.frame_rate
        chosen = columns.find_columns(recipe.columns, self._rows, self._table.units, self._path)
        values = columns.as_floats(self._rows[chosen], self._path)[self._order]
        rate, unit = recipe.frame_rate, self._unit(recipe)
        ticks, step = self._spacing.ticks, self._spacing.step * unit * rate
        places = (ticks - ticks[0]) * (unit * rate)
        lead = self._first_frame(unit, places[-1] / rate, rate)
        places += lead
        if (size := places[-1] + step) > 100 * len(values) and size * values.shape[1] > 1e7:
            row = np.arange(len(self._rows))[self._order][np.diff(places).argmax() + 1]
            raise ValueError(
                f"{self._path}: its {len(values)} rows would spread over {size:.0f} frames. The "
                f"longest gap ends at row {row + 1}: correct it, or split the file there"
            )
        features = Features(timing.on_even_frames(values, places, step), (*recipe.columns,), rate)
        left_out = {
            n: why or "not in the recipe" for n, why in self._reasons.items() if n not in chosen
        }
        start, assumed = self._start(lead / rate), {"rate": self._source_of_rate(recipe)}
        if doubts := [clock.doubt for clock in self._clocks if clock.doubt]:
            assumed["date"] = f"only the time of day is used, since {doubts[0]}"
        return Made(features, left_out | self._table.left_out, assumed, start)

    def _in_order(self, recipe: TableRecipe) -> tuple[slice | np.ndarray, timing.Spacing]:
        clock = self._clock
        if clock is None:
            return slice(None), timing.Spacing(np.arange(len(self._rows), dtype=float), 1.0)
        order: slice | np.ndarray = slice(None)
        if not (np.diff(clock.ticks) >= 0).all():
            timed = np.flatnonzero(np.isfinite(clock.ticks))
            # Where the newest row comes first, so it does among rows with one stamp.
            timed = timed[:: 1 if clock.ticks[timed[0]] <= clock.ticks[timed[-1]] else -1]
            order = timed[np.argsort(clock.ticks[timed], kind="stable")]
            untimed = np.flatnonzero(np.isnan(clock.ticks) & self._rows.notna().any(axis=1))
            if len(untimed):
                warnings.warn(
                    f"{self._path}: {len(untimed)} of its rows have no time in {clock.name!r}, "
                    f"and are left out. The first is row {untimed[0] + 1}",
                    stacklevel=2,
                )
        if clock.is_counter and read_heading(clock.name).unit in FRAMES:
            steps = np.diff(clock.ticks[order])  # Frame numbers are exact, so any skip is a gap.
            usual = np.quantile(steps[steps > 0], 0.25, method="lower")
            return order, timing.Spacing(clock.ticks[order], float(usual))
        return order, timing.space_rows(clock.ticks[order], self._timed_unit(recipe))

    def _timed_unit(self, recipe: TableRecipe) -> float | None:
        """The seconds in a tick of the time column, if there is one and that is known."""
        clock = self._clock
        return None if clock is None or clock.is_counter else clock.unit or recipe.time_unit

    def _stated_unit(self, recipe: TableRecipe) -> float | None:
        rate = recipe.row_rate or self._table.rate
        return self._timed_unit(recipe) or (rate and 1 / (self._spacing.step * rate))

    def _unit_at(self, frame_rate: float) -> float:
        """The seconds in a tick if the rows are frames."""
        unit = 1 / (self._spacing.step * frame_rate)
        usual = _USUAL_UNITS if self._clock and not self._clock.is_counter else ()
        return next((known for known in usual if abs(unit / known - 1) < 0.05), unit)

    def _unit(self, recipe: TableRecipe) -> float:
        assert recipe.frame_rate
        if stated := self._stated_unit(recipe):
            return stated
        unit = self._unit_at(recipe.frame_rate)
        if self._clock and not self._clock.is_counter and unit not in _USUAL_UNITS:
            raise ValueError(
                f"{self._path}: {self._clock.name!r} rises by {self._spacing.step:g} a row, which "
                f"in no usual unit is the others' {recipe.frame_rate:g} rows a second. Put the "
                "unit in the heading, as in 'time (s)', or give it with time_unit="
            )
        return unit

    def _no_rate(self) -> str:
        if self._clock is None or self._clock.is_counter:
            return f"{self._path} has no time column: give its rows a second with frame_rate="
        return (
            f"{self._path}: {self._clock.name!r} rises by {self._spacing.step:g} a row, in no "
            "known unit. Give its rows a second with frame_rate=, or put the unit in the heading, "
            "as in 'time (ms)'"
        )

    def _source_of_rate(self, recipe: TableRecipe) -> str:
        if self._clock and self._timed_unit(recipe):
            evened = ", evened out since they are rounded or bunched" * self._spacing.is_smoothed
            return f"the times in {self._clock.name!r}{evened}"
        if self._table.rate and not recipe.row_rate:
            return "the rate that is stated above the data"
        return ""

    def _first_frame(self, unit: float, length: float, frame_rate: float) -> int:
        """Labels are taken to be on the table's own clock, unless that was running long before."""
        clock = self._clock
        if not clock or clock.is_calendar or clock.is_counter:
            return 0
        if abs((start := np.nanmin(clock.ticks) * unit) * frame_rate) < 1 - 1e-6:
            return 0
        if 0 < start <= length:
            return round(start * frame_rate)
        warnings.warn(
            f"{self._path}: {clock.name!r} starts at {start:g} s. Labels and results count from "
            "that row",
            stacklevel=2,
        )
        return 0

    def _start(self, lead: float) -> times.Start | None:
        """When the first frame was, which is `lead` seconds before the first row."""

        def merit(clock: Clock) -> tuple[bool, bool]:
            is_dated = isinstance(clock.zero, datetime)
            return is_dated, getattr(clock.zero, "tzinfo", None) is not times.UNIX_ZONE

        clock = max((c for c in self._clocks if c.zero is not None), key=merit, default=None)
        if clock is None or clock.zero is None:
            return self._table.start
        first = self._spacing.ticks[0] if clock is self._clock else np.nanmin(clock.ticks)
        return times.later(clock.zero, first * (clock.unit or 1) - lead)
