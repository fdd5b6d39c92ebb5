"""Tables of features, one row for each moment: CSV, TSV, Parquet and NumPy's .npy."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from adahmm._data.columns import briefly
from adahmm._support.checks import check_choice
from adahmm._support.extras import require
from adahmm.features.table import Features
from adahmm.io.headings import RECORDING_NAMES, SUBJECT_NAMES, read_heading
from adahmm.io.rates import MissingFrameRate
from adahmm.io.recordings.clock import Clock, find_clocks, on_even_frames
from adahmm.io.recordings.delimited import TextLayout, blank_rows, column_names, read_delimited

IS_TIME, IS_COUNTER = "it is the time", "it counts the rows"
_ANSWERS = ("label", "labels", "class", "target", "annotation")
_IDENTITIES = (*RECORDING_NAMES, *SUBJECT_NAMES, "id", "track")
_LONGEST_SPACING = 5  # Nobody sets parts of a table further apart than this many blank rows.


@dataclass(frozen=True)
class TableRecipe:
    frame_rate: float | None = None
    columns: list[str] | None = None
    time_unit: float | None = None


def load_binary(path: Path) -> pd.DataFrame:
    if path.suffix.lower() != ".npy":
        arrow = require("pyarrow", "io")
        try:
            table = pd.read_parquet(path)
        except (arrow.ArrowException, OSError) as error:
            raise ValueError(f"{path} is damaged, or is not a Parquet file: {error}") from error
        is_informative = any(table.index.names) or table.index.dtype.kind in "mM"
        return _named(table.reset_index(drop=not is_informative, allow_duplicates=True))
    try:
        array = np.load(path, allow_pickle=False)
    except (ValueError, EOFError) as error:
        raise ValueError(f"{path} is damaged, or is not an array of numbers") from error
    if array.ndim not in (1, 2) or array.dtype.kind not in "biufV":
        raise ValueError(
            f"{path} holds {array.dtype} of shape {array.shape}, not (frames, features)"
        )
    return _named(pd.DataFrame(array.astype(array.dtype.newbyteorder("="), copy=False)))


def load_text(
    path: Path, layout: TextLayout, encoding: str | None, decimal: str | None, blanks: str | None
) -> pd.DataFrame:
    """`blanks` is the user's word on rows of blank cells, which only times could explain."""
    names = column_names(path, layout)
    table = read_delimited(path, layout, encoding, decimal)
    table.columns = [names[i] if i < len(names) else "" if names else i for i in table.columns]
    is_margin = (table.columns == "") & table.isna().all().to_numpy()
    table = _named(table.loc[:, ~is_margin])
    is_blank = blank_rows(path, layout, encoding, table)
    if is_blank.any():
        is_timed = bool(find_clocks(table[~is_blank], path))
        table = table[~is_blank if is_timed else _are_frames(is_blank, blanks, path)]
    return table


def table_features(
    table: pd.DataFrame, recipe: TableRecipe, path: Path
) -> tuple[Features, dict[str, str], TableRecipe]:
    """The features, the reason for each column left out, and the recipe in full."""
    _refuse_mixtures(table, path)
    clocks = find_clocks(table, path)
    reasons = {name: _unfit(name, column, clocks) for name, column in table.items()}
    if recipe.columns is None:
        names = chosen = [name for name, reason in reasons.items() if not reason]
    else:
        names, chosen = recipe.columns, _find(recipe.columns, table, path)
    left_out = {n: why or "not in the recipe" for n, why in reasons.items() if n not in chosen}
    if not chosen or table.empty:
        raise ValueError(f"{path} has no column of features: it has {briefly(table)}")
    values = _finite_floats(table[chosen])

    frame_rate, time_unit = recipe.frame_rate, recipe.time_unit
    clock = clocks[0] if clocks else None
    unit = clock and not clock.is_counter and (clock.unit or time_unit)
    if frame_rate is None:
        if not (clock and unit):
            raise MissingFrameRate(_no_rate(path, clock))
        frame_rate = _simplest_rate(1 / (clock.step * unit), len(values))
    if clock:
        if not unit:
            unit = _unit_at(frame_rate, clock)
            time_unit = time_unit if clock.is_counter else unit
        values = on_even_frames(values, clock, unit, frame_rate, path)
    recipe = replace(recipe, frame_rate=frame_rate, columns=list(names), time_unit=time_unit)
    return Features(values, tuple(names), frame_rate), left_out, recipe


def _named(table: pd.DataFrame) -> pd.DataFrame:
    """Distinct names. A nameless first column is the index that pandas and R write."""
    seen: Counter[str] = Counter()
    names = []
    for position, cell in enumerate(table.columns):
        name = " ".join(str(cell).split()) or (f"column {position + 1}" if position else "index")
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return table.set_axis(names, axis=1)


def _refuse_mixtures(table: pd.DataFrame, path: Path) -> None:
    for name, column in table.items():
        if read_heading(name).subject in _IDENTITIES:
            distinct = column.dropna().unique()
            # Names come in blocks, or take turns. A measurement that is called "audio" does not.
            runs = (column != column.shift()).sum()
            is_name = column.dtype.kind == "O" or runs == len(distinct) or name[-2:].lower() == "id"
            if is_name and 1 < len(distinct) <= len(column) / 2:
                raise ValueError(
                    f"{path} mixes several recordings or subjects, {briefly(distinct.tolist())} "
                    f"in its column {name!r}: save each as a file of its own"
                )


def _unfit(name: str, column: pd.Series, clocks: list[Clock]) -> str:
    """Why a column is not a feature, or "" if it is one."""
    heading = read_heading(name)
    for clock in clocks:
        if clock.name == name:
            return IS_COUNTER if clock.is_counter else IS_TIME
    if column.dtype.kind not in "biuf":
        return "it holds text"
    if heading.name in _ANSWERS:
        return "it holds labels"
    if heading.subject in _IDENTITIES and column.nunique() == 1:
        return "it names the recording"
    return ""


def _find(wanted: list[str], table: pd.DataFrame, path: Path) -> list[str]:
    """The table's own spelling of each name, which may differ in letter case."""
    spellings = {name.casefold(): name for name in table.columns}
    names = [name if name in table else spellings.get(name.casefold(), name) for name in wanted]
    if absent := [name for name in names if name not in table]:
        is_garbled = any("\\x" in name for name in [*absent, *table.columns])
        raise ValueError(
            f"{path} lacks the columns {briefly(absent)}: it has {briefly(table)}"
            + (". The files differ in their encoding: save them all as UTF-8" if is_garbled else "")
        )
    if text := [name for name in names if table[name].dtype.kind not in "biuf"]:
        raise ValueError(f"{path} has text, where numbers are needed, in {briefly(text)}")
    return names


def _finite_floats(table: pd.DataFrame) -> np.ndarray:
    with np.errstate(over="ignore"):
        values = np.array(table.to_numpy(np.float32, na_value=np.nan), order="C")
    values[np.isinf(values)] = np.nan
    return values


def _no_rate(path: Path, clock: Clock | None) -> str:
    if clock is None or clock.is_counter:
        return f"{path} has no time column: give its rows a second with frame_rate="
    return (
        f"{path}: {clock.name!r} rises by {clock.step:g} a row, in no known unit. Give its rows a "
        f"second with frame_rate=, or put the unit in the heading, as in 'time (ms)'"
    )


def _simplest_rate(rate: float, n_rows: int) -> float:
    """The roundest rate that drifts from the measured one by under a quarter of a frame."""
    for digits in range(2, 12):
        rounded = float(f"{rate:.{digits}g}")
        if abs(rounded / rate - 1) * n_rows < 0.25:
            break
    return rounded


def _unit_at(frame_rate: float, clock: Clock) -> float:
    """The seconds in a tick of a clock whose rows are frames."""
    unit = 1 / (clock.step * frame_rate)
    usual = () if clock.is_counter else (60, 1, 1e-3, 1e-6, 1e-9)
    return next((known for known in usual if abs(unit / known - 1) < 0.05), unit)


def _are_frames(is_blank: np.ndarray, blanks: str | None, path: Path) -> np.ndarray:
    """Which rows are frames. With no times to go by, a wrong choice would shift all labels."""
    if blanks is not None:
        return ~is_blank | (check_choice("blank_rows", blanks, ("skip", "missing")) == "missing")
    longest = np.diff(np.flatnonzero(~is_blank), prepend=-1).max(initial=1) - 1
    if 0 < longest <= _LONGEST_SPACING:
        raise ValueError(
            f"{path}: row {is_blank.argmax() + 1} of the numbers is blank, and no time column "
            'tells whether it is a frame: pass blank_rows="skip" or blank_rows="missing"'
        )
    return ~is_blank | (longest > 0)  # Blank rows at the end alone are a spreadsheet's padding.
