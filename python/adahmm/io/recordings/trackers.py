"""The files that DeepLabCut and SLEAP write, as one array of points."""

import io
import json
import pickle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from adahmm._support.extras import require
from adahmm.io.recordings.delimited import TextLayout, read_delimited

# The confidence below which each tool itself hides a point.
_DEEPLABCUT_CUTOFF = 0.6
_SLEAP_CUTOFF = 0.2
_MOST_VALUES = 2**29


class Tracked(NamedTuple):
    """`points` is (frames, animals, parts, axes), and `scores` (frames, animals, parts)."""

    points: NDArray[np.float32]
    scores: NDArray[np.float32]
    animals: list[str]
    parts: list[str]
    cutoff: float


def is_tracker_table(layout: TextLayout) -> bool:
    return bool(_deeplabcut_levels(layout)) or _sleap_header(layout) is not None


def is_tracker_hdf5(path: Path) -> bool:
    h5py = require("h5py", "hdf5")
    try:
        with h5py.File(path) as file:
            return "node_names" in file or _pandas_table(file) is not None
    except OSError:
        return h5py.is_hdf5(path)  # One that is cut short gets its error when it is read.


def load_table(
    path: Path, layout: TextLayout, encoding: str | None, decimal: str | None
) -> Tracked:
    table = read_delimited(path, layout, encoding, decimal).dropna(how="all")
    if header := _sleap_header(layout):
        return _from_sleap_rows(table.iloc[:, : len(header)].set_axis(header, axis=1), path)
    columns = [column for column in zip(*_deeplabcut_levels(layout), strict=False) if column[-1]]
    numbers = _numbers(table.iloc[:, : len(columns) + 1], path)
    return _from_deeplabcut(numbers[:, 0], numbers[:, 1:], columns, path)


def load_hdf5(path: Path) -> Tracked:
    h5py = require("h5py", "hdf5")
    try:
        with h5py.File(path) as file:
            if "node_names" in file:
                return _from_sleap_analysis(file)
            table = _pandas_table(file)
            columns = _PlainData(io.BytesIO(table.attrs["values_block_0_kind"])).load()
            rows = table[()]
            return _from_deeplabcut(rows["index"], rows["values_block_0"], columns, path)
    except (OSError, KeyError, pickle.UnpicklingError) as error:
        raise ValueError(f"{path} is damaged, or holds no tracks: {error}") from error


def load_sleap_project(path: Path) -> Tracked:
    sleap = require("sleap_io", "sleap")
    try:
        project = sleap.load_slp(str(path), open_videos=False)
    except (OSError, KeyError) as error:
        raise ValueError(f"{path} is damaged, or is not a SLEAP file: {error}") from error
    if len(project.videos) != 1:
        raise ValueError(
            f"{path} has {len(project.videos)} videos: export an analysis file for each"
        )
    found = project.numpy(return_confidence=True).astype(np.float32)
    if not project.tracks and found.shape[1] > 1:
        raise ValueError(_untracked(path))
    animals = [track.name for track in project.tracks] or [""]
    return Tracked(
        found[..., :2], found[..., 2], animals, project.skeleton.node_names, _SLEAP_CUTOFF
    )


class _PlainData(pickle.Unpickler):
    """pandas keeps column names as a pickle. This reads lists and strings, and can run nothing."""

    def find_class(self, module: str, name: str) -> Any:
        raise pickle.UnpicklingError(f"its column names hold the object {module}.{name}")


def _pandas_table(file: Any) -> Any:
    tables = (file.get(f"{key}/table") for key in file)
    return next(
        (t for t in tables if t and b"Vx\n" in t.attrs.get("values_block_0_kind", b"")), None
    )


def _deeplabcut_levels(layout: TextLayout) -> list[list[str]]:
    rows = {row.cells[0].casefold(): row.cells[1:] for row in layout.above}
    levels = [
        rows[name] for name in ("scorer", "individuals", "bodyparts", "coords") if name in rows
    ]
    if "bodyparts" not in rows or "coords" not in rows:
        return []
    return levels if "scorer" in rows else [rows["coords"], *levels]


def _sleap_header(layout: TextLayout) -> list[str] | None:
    header = layout.header.cells if layout.header else []
    return header if "frame_idx" in header and any(c.endswith(".x") for c in header) else None


def _from_deeplabcut(frames: NDArray, values: NDArray, columns: list[tuple], path: Path) -> Tracked:
    """`columns` are (scorer, part, coordinate), with the animal second if there are several."""
    keys = [(column[1] if len(column) == 4 else "", *column[-2:]) for column in columns]
    animals, parts = (list(dict.fromkeys(key[level] for key in keys)) for level in (0, 1))
    axes = ["x", "y", *("z" * any(key[2] == "z" for key in keys)), "likelihood"]
    if len(set(keys)) < len(keys) or len(np.unique(frames)) < len(frames):
        raise ValueError(
            f"{path} repeats a frame or a column: keep one video's tracks in each file"
        )
    found = _room_for(frames, (len(animals), len(parts), len(axes)), path)
    rows = frames.astype(np.intp)
    for column, (animal, part, axis) in zip(values.T, keys, strict=True):
        if axis in axes:
            found[rows, animals.index(animal), parts.index(part), axes.index(axis)] = column
    return Tracked(found[..., :-1], found[..., -1], animals, parts, _DEEPLABCUT_CUTOFF)


def _from_sleap_rows(table: pd.DataFrame, path: Path) -> Tracked:
    """One row for each animal in each frame."""
    table = table.loc[:, table.columns != ""]
    if table.columns.has_duplicates:
        raise ValueError(
            f"{path} repeats the column {table.columns[table.columns.duplicated()][0]!r}"
        )
    if "track" in table and table["track"].notna().any():
        table = table[table["track"].notna()]
    else:
        table = table.assign(track="")
    if table.duplicated(["track", "frame_idx"]).any():
        raise ValueError(_untracked(path))
    parts = [name.removesuffix(".x") for name in table.columns if name.endswith(".x")]
    codes, animals = pd.factorize(table["track"].astype(str), sort=True)
    frames = _numbers(table[["frame_idx"]], path)[:, 0]
    names = [f"{part}.{axis}" for part in parts for axis in ("x", "y", "score")]
    found = _room_for(frames, (len(animals), len(parts), 3), path)
    rows = _numbers(table.reindex(columns=names), path)
    found[frames.astype(np.intp), codes] = rows.reshape(len(table), -1, 3)
    return Tracked(found[..., :2], found[..., 2], list(animals), parts, _SLEAP_CUTOFF)


def _from_sleap_analysis(file: Any) -> Tracked:
    def in_order(name: str, usual: list[str]) -> NDArray[np.float32]:
        stated = file[name].attrs.get("dims", usual)
        axes = list(json.loads(stated) if isinstance(stated, str | bytes) else stated)
        order = [axes.index(axis) for axis in ("frame", "track", "node", "xy") if axis in axes]
        return file[name][()].astype(np.float32).transpose(order)

    points = in_order("tracks", ["track", "xy", "node", "frame"])
    scores = np.full(points.shape[:3], np.nan, np.float32)
    if "point_scores" in file:
        scores = in_order("point_scores", ["track", "node", "frame"])
    animals, parts = ([n.decode() for n in file[key]] for key in ("track_names", "node_names"))
    return Tracked(points, scores, animals or [""], parts, _SLEAP_CUTOFF)


def _numbers(table: pd.DataFrame, path: Path) -> NDArray[np.float64]:
    try:
        return table.to_numpy(float)
    except ValueError as error:
        raise ValueError(f"{path} is not the tracks of a video, frame by frame: {error}") from error


def _room_for(frames: NDArray, shape: tuple[int, ...], path: Path) -> NDArray[np.float32]:
    """All NaN, up to the last frame. Frames are the video's, so any that are skipped stay NaN."""
    if frames.dtype.kind not in "iuf" or not len(frames) or not (frames >= 0).all():
        raise ValueError(f"{path} must give each row the number of its frame")
    if frames.max() * np.prod(shape, dtype=float) > _MOST_VALUES:
        raise ValueError(
            f"{path} has {shape[0]} tracks over {frames.max():.0f} frames, over the limit of "
            f"{_MOST_VALUES:,} values: join broken tracks, or split the video"
        )
    return np.full((int(frames.max()) + 1, *shape), np.nan, np.float32)


def _untracked(path: Path) -> str:
    return f"{path} has several animals in a frame, with no tracks: run SLEAP's tracking first"
