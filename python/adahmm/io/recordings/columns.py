"""Which of a table's columns are features, and whether its rows are one recording's frames."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from adahmm._data.columns import briefly
from adahmm._data.spans import run_bounds
from adahmm.io.headings import FRAMES, RECORDING_NAMES, SUBJECT_NAMES, read_heading
from adahmm.io.recordings.clock import COUNTERS, Clock

IS_TIME, IS_COUNTER = "it is the time", "it counts the rows"

_ANSWERS = ("label", "labels", "class", "target", "annotation")
# With one of these words, a column is an answer if it holds codes. "Activity" may also be a count.
_MAY_BE_ANSWERS = {
    *_ANSWERS,
    *("behavior", "behaviour", "activity", "anomaly", "action", "gesture", "event", "state"),
    *("stage", "category", "truth", "gt", "outlier", "fault", "posture", "phase", "condition"),
}
_MOST_CODES = 40
_IDENTITIES = (*RECORDING_NAMES, *SUBJECT_NAMES, "id", "track", "trial", "trial number")
_POINT_NAMES = ("landmark", "keypoint", "node", "joint", "marker", "bodypart", "point", "sensor")
_ROUNDING = 0.01  # of a column's usual step, that float32 may lose


def refuse_mixtures(rows: pd.DataFrame, features: Collection[str], path: Path) -> None:
    for name, column in rows.items():
        if read_heading(name).subject in _IDENTITIES and name not in features:
            distinct = column.dropna().unique()
            # Names come in blocks, or take turns. A measurement that is called "audio" does not.
            runs = (column.dropna() != column.dropna().shift()).sum()
            is_name = column.dtype.kind == "O" or runs == len(distinct) or name[-2:].lower() == "id"
            if is_name and 1 < len(distinct) <= len(column) / 2:
                raise ValueError(
                    f"{path} mixes several recordings or subjects, {briefly(distinct.tolist())} "
                    f"in its column {name!r}: save each as a file of its own, or if they are one "
                    "recording, name that column with ignore="
                )


def one_row_a_frame(rows: pd.DataFrame, clocks: list[Clock], path: Path) -> pd.DataFrame | None:
    """A table with a row for each frame and landmark, with a column for each landmark instead.

    It is None for any other table.
    """
    if not clocks or np.mean(np.diff(clocks[0].ticks) == 0) < 0.4:
        return None
    clock, timing = clocks[0], [clock.name for clock in clocks]
    is_numbered = read_heading(clock.name).unit in FRAMES
    frames = pd.Series(clock.ticks, rows.index)
    most = frames.value_counts().max()
    keys = [
        name
        for name, column in rows.items()
        if name not in timing
        and (column.dtype.kind == "O" or read_heading(name).subject in _POINT_NAMES)
        and 1 < column.nunique() <= 1.5 * most
        and column.groupby(frames).nunique().median() > 1
    ]
    if keys:
        points = (
            rows[keys[0]].astype(str).str.cat([rows[key].astype(str) for key in keys[1:]], " ")
            if keys[1:]
            else rows[keys[0]].astype(str)
        )
        numbers = (
            rows.drop(columns=[*keys, *timing]).select_dtypes("number").dropna(axis=1, how="all")
        )
        if (long := numbers.set_index([frames, points])).index.is_unique:
            wide = long.unstack()
            wide = wide[[(value, point) for point in points.unique() for value in numbers]]
            wide.columns = [f"{point} {value}" for value, point in wide.columns]
            return rows[timing].groupby(frames).first().join(wide).reset_index(drop=True)
    if keys or is_numbered:
        raise ValueError(
            f"{path} has several rows for each {clock.name!r}: save it with one row a frame, or "
            "if each row is a frame, name that column with ignore="
        )
    return None


def why_unfit(name: str, column: pd.Series, clocks: list[Clock]) -> str:
    """Why a column is not a feature, or "" if it is one."""
    heading = read_heading(name)
    for clock in clocks:
        if clock.name == name:
            return IS_COUNTER if clock.is_counter else IS_TIME
    if column.dtype.kind not in "biuf":
        return "it holds text"
    # A coarser clock than the rows', such as the day's number or the video's frame.
    if (
        heading.name in COUNTERS and (heading.name or heading.unit)
    ) and column.is_monotonic_increasing:
        return IS_COUNTER if heading.name or heading.unit in FRAMES else IS_TIME
    may_be_answers = _MAY_BE_ANSWERS.intersection(heading.name.split()) and not heading.unit
    if heading.name in _ANSWERS or (may_be_answers and _holds_codes(column)):
        return "it holds labels"
    if heading.subject in _IDENTITIES and column.nunique() == 1:
        return "it names the recording"
    return ""


def _holds_codes(column: pd.Series) -> bool:
    """Two values, or a few whole numbers that each last for a while, as a count's do not."""
    values = column.dropna().to_numpy(float)
    bounds = run_bounds(values)
    codes = np.unique(values[bounds[:-1]])
    if len(codes) > _MOST_CODES or (codes % 1).any():
        return False
    return len(codes) <= 2 or np.median(np.diff(bounds)) >= 3


def find_columns(
    wanted: Collection[str], rows: pd.DataFrame, units: dict[str, str], path: Path
) -> list[str]:
    """The table's own spelling of each name, which may differ in letter case or lack its unit."""
    spellings = {f"{name} ({unit})".casefold(): name for name, unit in units.items()}
    spellings |= {name.casefold(): name for name in rows.columns}
    names = [name if name in rows else spellings.get(name.casefold(), name) for name in wanted]
    if absent := [name for name in names if name not in rows]:
        is_garbled = any("\\x" in name for name in [*absent, *rows.columns])
        raise ValueError(
            f"{path} lacks the columns {briefly(absent)}: it has {briefly(rows)}"
            + (". The files differ in their encoding: save them all as UTF-8" if is_garbled else "")
        )
    return names


def as_floats(rows: pd.DataFrame, path: Path) -> NDArray[np.floating]:
    """In float32, unless that would blur the small steps of large values, such as map positions."""
    if text := [name for name, column in rows.items() if column.dtype.kind not in "biuf"]:
        raise ValueError(f"{path} has text, where numbers are needed, in {briefly(text)}")
    starts = np.arange(0, len(rows) - 1, len(rows) // 2000 + 1)
    sample, following = (
        rows.iloc[at].to_numpy(float, na_value=np.nan) for at in (starts, starts + 1)
    )
    with np.errstate(over="ignore", invalid="ignore"):
        steps = np.abs(following - sample)
        is_blurred = np.abs(sample.astype(np.float32) - sample) > _ROUNDING * steps
        is_fine = (4 * (is_blurred & (steps > 0)).sum(axis=0) > (steps > 0).sum(axis=0)).any()
        values = np.empty(rows.shape, float if is_fine else np.float32)
        for position, (_, column) in enumerate(rows.items()):
            values[:, position] = column.to_numpy(float, na_value=np.nan)
    values[np.isinf(values)] = np.nan
    return values
