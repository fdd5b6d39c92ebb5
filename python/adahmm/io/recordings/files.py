"""Reading a recording as features, whatever its kind."""

import copy
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple

from adahmm._support.types import FilePath
from adahmm.features.audio.mel import MelRecipe
from adahmm.features.table import Features
from adahmm.io.numbers import check_decimal
from adahmm.io.rates import check_positive
from adahmm.io.recordings import sound, table, trackers
from adahmm.io.recordings.delimited import TextLayout, find_layout
from adahmm.io.recordings.pose import PoseRecipe, tracked_features

TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt")
_BINARY_TABLES = (".npy", ".parquet", ".pq")
_HDF5 = (".h5", ".hdf5")
_RECIPES: dict[str, Any] = {"table": table.TableRecipe, "pose": PoseRecipe, "audio": MelRecipe}


@dataclass(frozen=True, eq=False)
class FileFeatures(Features):
    """The `Features` of a file. `left_out` gives the reason for each column that is not among them.

    `recipe` is plain data, fit for JSON. With it, `read_recording` makes the same features of
    another file.
    """

    left_out: dict[str, str]
    recipe: dict[str, Any]


class FileKind(NamedTuple):
    """A recording's kind, or None if the file is not one, and the layout of a text file."""

    kind: str | None
    layout: TextLayout | None = None


def read_recording(
    path: FilePath,
    frame_rate: float | None = None,
    *,
    recipe: Mapping[str, Any] | None = None,
    time_unit: float | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    blank_rows: str | None = None,
) -> FileFeatures:
    """Read a table, the pose tracks of DeepLabCut or SLEAP, or a sound, as features.

    Parameters
    ----------
    frame_rate : frames a second. Pose tracks, and tables with no time column, need their own rate
        here, or raise `MissingFrameRate`. Sound and tables with times are brought to any rate.
    recipe : the `recipe` of an earlier result, to make the same features. It may also be just a
        few settings, such as `{"n_cepstra": 13}`.
    time_unit : the seconds in one step of a time column that does not show its unit.
    decimal : "." or ",", for a table that does not show which of them marks decimals.
    encoding : for text that is neither UTF-8 nor UTF-16, such as "cp1252".
    blank_rows : "skip" or "missing", for rows of blank cells in a table with no time column.
    """
    path = Path(path)
    check_decimal(decimal)
    if not path.is_file():
        raise FileNotFoundError(f"there is no recording {path}")
    kind, layout = find_contents(path, encoding, decimal)
    if kind is None:
        raise ValueError(_not_a_recording(path))
    settings = _settings(kind, recipe or {}, frame_rate, time_unit, path)
    used: Any
    if kind == "audio":
        features, left_out, used = sound.sound_features(path, settings)
    elif kind == "pose":
        if layout:
            tracked = trackers.load_table(path, layout, encoding, decimal)
        elif path.suffix.lower() in _HDF5:
            tracked = trackers.load_hdf5(path)
        else:
            tracked = trackers.load_sleap_project(path)
        features, left_out, used = tracked_features(tracked, settings, path)
    else:
        if layout:
            rows = table.load_text(path, layout, encoding, decimal, blank_rows)
        else:
            rows = table.load_binary(path)
        features, left_out, used = table.table_features(rows, settings, path)
    made = {"kind": kind, **asdict(used)}
    return FileFeatures(features.values, features.names, features.frame_rate, left_out, made)


def find_contents(path: Path, encoding: str | None, decimal: str | None) -> FileKind:
    suffix = path.suffix.lower()
    if suffix in sound.SUFFIXES:
        return FileKind("audio")
    if suffix in _BINARY_TABLES:
        return FileKind("table")
    if suffix == ".slp" or (suffix in _HDF5 and trackers.is_tracker_hdf5(path)):
        return FileKind("pose")
    if suffix in TEXT_SUFFIXES and (layout := find_layout(path, encoding, decimal)):
        return FileKind("pose" if trackers.is_tracker_table(layout) else "table", layout)
    return FileKind(None)


def _not_a_recording(path: Path) -> str:
    if path.suffix.lower() in TEXT_SUFFIXES:
        return f"{path} has no column of numbers"
    if path.suffix.lower() in _HDF5:
        return f"{path} is damaged, or holds no tracks of DeepLabCut or SLEAP"
    suffixes = ", ".join([*TEXT_SUFFIXES, *_BINARY_TABLES, *_HDF5, ".slp", *sound.SUFFIXES])
    return f"cannot read {path} as a recording: save it as one of {suffixes}"


def _settings(
    kind: str,
    recipe: Mapping[str, Any],
    frame_rate: float | None,
    time_unit: float | None,
    path: Path,
) -> Any:
    settings = copy.deepcopy(dict(recipe))
    if (wanted := settings.pop("kind", kind)) != kind:
        raise ValueError(f"{path} is of the kind {kind!r}, but the recipe is for {wanted!r}")
    known = [field.name for field in fields(_RECIPES[kind])]
    if unknown := [name for name in settings if name not in known]:
        raise ValueError(f"a recipe for {kind!r} has the settings {known}, not {unknown}")
    if frame_rate is not None and settings.get("frame_rate") not in (None, frame_rate):
        raise ValueError(
            f"frame_rate is {frame_rate!r}, but the recipe's is {settings['frame_rate']}"
        )
    for name, value in {"frame_rate": frame_rate, "time_unit": time_unit}.items():
        value = settings.get(name) if value is None else value
        if value is not None and name in known:
            check_positive(name, value)
            settings[name] = float(value)
    return _RECIPES[kind](**settings)
