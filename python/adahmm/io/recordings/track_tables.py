"""Pose tracks in text: the tables of DeepLabCut, SLEAP and Anipose."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from adahmm.io.recordings import tracks
from adahmm.io.recordings.delimited import read_delimited
from adahmm.io.recordings.layout import TextLayout
from adahmm.io.recordings.tracks import SCORE, Tracked

_FLAT = re.compile(r"(.+)_(x|y|z|score|likelihood|p)")
_INSTANCE = re.compile(r"(inst\d+)\.(.+)")


def find_loader(layout: TextLayout) -> Callable[[TextLayout], Tracked] | None:
    """How to read the table as tracks, or None if it holds none."""
    header = layout.header.cells if layout.header else []
    if _levels(layout):
        return _load_levels
    if "frame_idx" in header and any(cell.endswith(".x") for cell in header):
        return _load_sleap
    # A sensor has columns for x and y too, but no score beside them.
    flat = {(m[1], m[2] if m[2] in "xyz" else SCORE) for m in map(_FLAT.fullmatch, header) if m}
    parts = [part for part, axis in flat if axis == SCORE and {(part, "x"), (part, "y")} <= flat]
    return _load_flat if len(parts) > 1 else None


def _levels(layout: TextLayout) -> list[list[str]]:
    """DeepLabCut's rows of header, from the scorers to the coordinates."""
    rows = {row.cells[0].casefold(): row.cells for row in layout.above}
    if "bodyparts" in rows and "coords" in rows:
        named = [rows[name] for name in ("individuals", "bodyparts", "coords") if name in rows]
        return [rows["coords"], *named]
    last = layout.above[-1].cells if layout.above else []
    if {"x", "y"} <= set(last) <= {"x", "y", "z", SCORE, ""} and last.count("x") > 1:
        levels = [row.cells for row in layout.above if len(row.cells) == len(last)][-4:]
        return levels if len(levels) > 2 else []  # saved without the index and its names
    return []


def _load_levels(layout: TextLayout) -> Tracked:
    table, path = read_delimited(layout).dropna(how="all"), layout.source.path
    columns = [column for column in zip(*_levels(layout), strict=False)]
    kept = [i for i, column in enumerate(columns) if column[-1] and (i or column[-1] == "x")]
    frames = table.index.to_numpy() if kept[0] == 0 else _numbers(table[[0]], path)[:, 0]
    return tracks.from_columns(
        frames, _numbers(table[kept], path), [columns[i] for i in kept], path
    )


def _load_flat(layout: TextLayout) -> Tracked:
    table, path = _under_header(layout), layout.source.path
    matches = [match for match in map(_FLAT.fullmatch, table.columns) if match]
    matches = [match for match in matches if f"{match[1]}_x" in table]
    columns = [("", m[1], m[2] if m[2] in "xyz" else SCORE) for m in matches]
    counter = next((name for name in ("fnum", "frame", "frame_idx") if name in table), None)
    frames = _numbers(table[[counter]], path)[:, 0] if counter else table.index.to_numpy()
    return tracks.from_columns(
        frames, _numbers(table[[m[0] for m in matches]], path), columns, path
    )


def _load_sleap(layout: TextLayout) -> Tracked:
    """One row for each animal in each frame, or else for each frame with all its animals."""
    table, path = _under_header(layout), layout.source.path
    if slots := [match for match in map(_INSTANCE.fullmatch, table.columns) if match]:
        parts = [
            table.rename(columns={m[0]: m[2] for m in slots if m[1] == slot})
            for slot in dict.fromkeys(match[1] for match in slots)
        ]
        table = pd.concat([own[[c for c in own if not _INSTANCE.fullmatch(c)]] for own in parts])
        table = table.dropna(how="all", subset=[c for c in table if c.endswith(".x")])
    if "track" in table and table["track"].notna().any():
        table = table[table["track"].notna()]
    else:
        table = table.assign(track="")
    if table.duplicated(["track", "frame_idx"]).any():
        raise tracks.untracked(path)
    names = [name.removesuffix(".x") for name in table.columns if name.endswith(".x")]
    codes, animals = pd.factorize(table["track"].astype(str), sort=True)
    frames = _numbers(table[["frame_idx"]], path)[:, 0]
    found = tracks.room_for(frames, (len(animals), len(names), 3), path)
    wanted = [f"{part}.{axis}" for part in names for axis in ("x", "y", "score")]
    rows = _numbers(table.reindex(columns=wanted), path)
    found[frames.astype(np.intp), codes] = rows.reshape(len(table), -1, 3)
    return Tracked(found[..., :2], found[..., 2], list(animals), names, tracks.SLEAP_CUTOFF)


def _under_header(layout: TextLayout) -> pd.DataFrame:
    assert layout.header
    table = read_delimited(layout).dropna(how="all")
    table = table.iloc[:, : len(layout.header.cells)].set_axis(layout.header.cells, axis=1)
    table = table.loc[:, table.columns != ""]
    if table.columns.has_duplicates:
        repeated = table.columns[table.columns.duplicated()][0]
        raise ValueError(f"{layout.source.path} repeats the column {repeated!r}")
    return table


def _numbers(table: pd.DataFrame, path: Path) -> NDArray[np.float64]:
    try:
        return table.to_numpy(float)
    except ValueError as error:
        raise ValueError(f"{path} is not the tracks of a video, frame by frame: {error}") from error
