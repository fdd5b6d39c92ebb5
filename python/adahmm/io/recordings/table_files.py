"""The files that hold a table of features, each as a data frame."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from adahmm._support.checks import check_choice
from adahmm._support.extras import require
from adahmm.io.headings import SECONDS_IN
from adahmm.io.rates import rate_in_settings
from adahmm.io.recordings.clock import ClockOptions, find_clocks
from adahmm.io.recordings.delimited import blank_rows, read_delimited
from adahmm.io.recordings.layout import TextLayout, column_names
from adahmm.io.times import Start, unix_unit

_LONGEST_SPACING = 5  # Nobody sets parts of a table further apart than this many blank rows.


@dataclass
class Table:
    """`units` are those of a row below the header. `rate` and `start` are stated above it."""

    rows: pd.DataFrame
    units: dict[str, str] = field(default_factory=dict)
    rate: float | None = None
    start: Start | None = None
    left_out: dict[str, str] = field(default_factory=dict)


def load_text(layout: TextLayout, blanks: str | None = None) -> Table:
    """`blanks` is the user's word on rows of blank cells, which only times could explain."""
    path, names = layout.source.path, column_names(layout)
    rows = read_delimited(layout)
    rows.columns = [names[i] if i < len(names) else "" if names else i for i in rows.columns]
    kept = np.flatnonzero((rows.columns != "") | rows.notna().any().to_numpy())
    rows = _named(rows.iloc[:, kept] if len(kept) < rows.shape[1] else rows)
    units = {}
    for name, position in zip(rows.columns, kept, strict=True):
        below = [cells[position].strip("()[]") for cells in layout.below_header]
        if unit := next((cell for cell in below if cell in SECONDS_IN), "".join(below[-1:])):
            units[name] = unit
    is_blank = blank_rows(layout, rows)
    if is_blank.any():
        is_timed = bool(find_clocks(rows[~is_blank], ClockOptions(units), path))
        rows = rows[~is_blank if is_timed else _are_frames(is_blank, blanks, path)]
    _refuse_settings_as_rows(rows, layout)
    return Table(rows, units, rate_in_settings(layout.preamble))


def _refuse_settings_as_rows(rows: pd.DataFrame, layout: TextLayout) -> None:
    """Some loggers put the time of the start, and the rate, above the data with no names."""
    top = rows.iloc[:20].select_dtypes("number").to_numpy(float)
    if len(top) > 2 and any(
        unix_unit(a) and b < a / 1e3 for a, b in zip(top[0], top[-1], strict=True)
    ):
        raise ValueError(
            f"{layout.source.path}, line {layout.body[0].line}: this is a time of day, where the "
            "rows below hold measurements. Give the number of lines above the data with "
            "skip_rows=, and their rate with frame_rate="
        )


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


def _load_parquet(path: Path) -> Table:
    require("pyarrow", "io")
    rows = pd.read_parquet(path)
    is_informative = any(rows.index.names) or rows.index.dtype.kind in "mM"
    return Table(_named(rows.reset_index(drop=not is_informative, allow_duplicates=True)))


def _load_npy(path: Path) -> Table:
    array = np.load(path, allow_pickle=False)
    if array.ndim not in (1, 2) or array.dtype.kind not in "biufV":
        raise ValueError(f"it holds {array.dtype} of shape {array.shape}, not (frames, features)")
    return Table(_named(pd.DataFrame(array.astype(array.dtype.newbyteorder("="), copy=False))))


def _load_edf(path: Path) -> Table:
    """Slower signals hold their last value, at the rate of the fastest."""
    import edfio

    file = (edfio.read_bdf if path.suffix.lower() == ".bdf" else edfio.read_edf)(path)
    if not file.is_continuous or not file.signals:
        raise ValueError("it has no signals, or has breaks (EDF+D): save each part on its own")
    rate = max(signal.sampling_frequency for signal in file.signals)
    frames = np.arange(round(file.duration * rate))
    columns = [frames / rate]
    for signal in file.signals:
        values = signal.data
        columns.append(values[frames * len(values) // len(frames)])
    rows = pd.DataFrame(dict(enumerate(columns))).set_axis(["time (s)", *file.labels], axis=1)
    start: Start = file.starttime
    with suppress(edfio.AnonymizedDateError):
        start = file.startdatetime
    return Table(_named(rows), start=start)


def _load_matlab(path: Path) -> Table:
    """The longest arrays are the columns, and single numbers are settings."""
    from scipy.io import loadmat

    try:
        variables = loadmat(path, simplify_cells=True)
    except NotImplementedError as error:
        raise ValueError("it is in MATLAB's format 7.3: save it with -v7") from error
    (flat,) = pd.json_normalize([variables]).to_dict("records")  # A struct's fields are variables.
    arrays = {name: np.asarray(value) for name, value in flat.items() if name[0] != "_"}
    arrays = {name: array for name, array in arrays.items() if array.dtype.kind in "biuf"}
    length = max((max(array.shape, default=0) for array in arrays.values()), default=0)
    columns, left_out = {}, {}
    for name, array in arrays.items():
        if array.shape == (length,):
            columns[name] = array
        elif array.ndim == 2 and length in array.shape:
            lines = array.T if len(array) == length else array
            columns |= {f"{name} {i}": line for i, line in enumerate(lines, 1)}
        elif array.ndim:
            left_out[name] = f"it is not a table of {length} rows"
    settings = "\n".join(f"{name} = {array}" for name, array in arrays.items() if not array.ndim)
    return Table(pd.DataFrame(columns), rate=rate_in_settings(settings), left_out=left_out)


BINARY_TABLES: dict[str, Callable[[Path], Table]] = {
    ".npy": _load_npy,
    ".parquet": _load_parquet,
    ".pq": _load_parquet,
    ".edf": _load_edf,
    ".bdf": _load_edf,
    ".mat": _load_matlab,
}


def load_binary(path: Path) -> Table:
    suffix = path.suffix.lower()
    try:
        return BINARY_TABLES[suffix](path)
    except (ImportError, MemoryError, PermissionError):
        raise
    except Exception as error:  # Each library has many ways to fail on a broken file.
        raise ValueError(f"{path} is damaged, or is not a table in {suffix}: {error}") from error


def _named(rows: pd.DataFrame) -> pd.DataFrame:
    """Distinct names. A nameless first column is the index that pandas and R write."""
    seen: Counter[str] = Counter()
    names = []
    for position, cell in enumerate(rows.columns):
        name = " ".join(str(cell).split()) or (f"column {position + 1}" if position else "index")
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return rows.set_axis(names, axis=1)
