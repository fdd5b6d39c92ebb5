"""Pose tracks in HDF5: DeepLabCut's data frames, and SLEAP's projects and analysis files."""

import io
import json
import pickle
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adahmm._support.extras import require
from adahmm.io.recordings import tracks
from adahmm.io.recordings.tracks import SLEAP_CUTOFF, Tracked

_MOST_SWAPS = 0.002  # of the frames; a tracker confuses two animals less often than this


def holds_tracks(path: Path) -> bool:
    h5py = require("h5py", "hdf5")
    try:
        with h5py.File(path) as file:
            return "node_names" in file or _data_frame(file) is not None
    except OSError:
        return h5py.is_hdf5(path)  # One that is cut short gets its error when it is read.


def load_hdf5(path: Path) -> Tracked:
    h5py = require("h5py", "hdf5")
    try:
        with h5py.File(path) as file:
            if "node_names" in file:
                return _from_sleap_analysis(file, path)
            group = _data_frame(file)
            frames = group["table"]["index"] if "table" in group else group["axis1"][()]
            names, values = zip(*_blocks(group), strict=True)
            columns = [column for block in names for column in block]
            # pandas stores a block for each type of number, so they are out of order.
            order = [columns.index(column) for column in _columns(group)]
            numbers = np.hstack(values)[:, order]
            return tracks.from_columns(frames, numbers, [columns[i] for i in order], path)
    except (OSError, KeyError, pickle.UnpicklingError) as error:
        raise ValueError(f"{path} is damaged, or holds no tracks: {error}") from error


def load_sleap_project(path: Path) -> Tracked:
    sleap = require("sleap_io", "sleap")
    try:
        project = sleap.load_slp(str(path), open_videos=False)
    except (OSError, KeyError) as error:
        raise ValueError(f"{path} is damaged, or is not a SLEAP file: {error}") from error
    if len(project.videos) != 1 or not len(project):
        problem = f"{len(project.videos)} videos" if len(project) else "no frames"
        raise ValueError(f"{path} has {problem}: export an analysis file for each video")
    if not project.tracks and any(
        len(f.predicted_instances) > 1 or len(f.user_instances) > 1 for f in project
    ):
        raise tracks.untracked(path)
    found = project.numpy(untracked=not project.tracks, return_confidence=True).astype(np.float32)
    animals = [track.name for track in project.tracks] or [""]
    return Tracked(
        found[..., :2], found[..., 2], animals, project.skeleton.node_names, SLEAP_CUTOFF
    )


class _PlainData(pickle.Unpickler):
    """pandas keeps column names as a pickle, so its own reader can be made to run code.

    This reads lists and strings, and can run nothing.
    """

    def find_class(self, module: str, name: str) -> Any:
        raise pickle.UnpicklingError(f"its column names hold the object {module}.{name}")


def _unpickled(text: bytes) -> Any:
    return _PlainData(io.BytesIO(text)).load()


def _data_frame(file: Any) -> Any:
    """The group that pandas saved, in its table or its fixed format, if that has coordinates."""
    for group in (file[key] for key in file if hasattr(file[key], "keys")):
        if "table" in group and any(b"Vx\n" in kind for kind in _kinds(group["table"]).values()):
            return group
        if "axis0_level2" in group and "x" in [column[-1] for column in _index(group, "axis0")]:
            return group
    return None


def _kinds(table: Any) -> dict[str, bytes]:
    blocks = (name for name in table.dtype.names or () if name.startswith("values_block"))
    return {name: bytes(table.attrs.get(f"{name}_kind", b"")) for name in blocks}


def _index(group: Any, name: str) -> list[tuple[str, ...]]:
    levels = [
        np.char.decode(group[f"{name}_level{i}"][()], "utf-8")[
            group[f"{name}_label{i}"][()]
        ].tolist()
        for i in range(group.attrs[f"{name}_nlevels"])
    ]
    return list(zip(*levels, strict=True))


def _blocks(group: Any) -> Iterator[tuple[list[tuple[str, ...]], NDArray]]:
    if "table" in group:
        rows = group["table"][()]
        for name, kind in _kinds(group["table"]).items():
            yield _unpickled(kind), rows[name]
    else:
        for i in range(group.attrs["nblocks"]):
            yield _index(group, f"block{i}_items"), group[f"block{i}_values"][()]


def _columns(group: Any) -> list[tuple[str, ...]]:
    if "table" not in group:
        return _index(group, "axis0")
    if "non_index_axes" in group.attrs:
        return _unpickled(group.attrs["non_index_axes"])[0][1]
    return [column for kind in _kinds(group["table"]).values() for column in _unpickled(kind)]


def _from_sleap_analysis(file: Any, path: Path) -> Tracked:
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
    # Untracked animals are exported under made-up names, in whatever order each frame has them.
    may_be_untracked = animals == [f"track_{i}" for i in range(len(animals))]
    may_be_untracked &= bool(np.isnan(file.get("tracking_scores", 0.0)).all())
    if may_be_untracked and _count_swaps(points) > 1 + _MOST_SWAPS * len(points):
        raise tracks.untracked(path)
    return Tracked(points, scores, animals or [""], parts, SLEAP_CUTOFF)


def _count_swaps(points: NDArray[np.float32]) -> int:
    """The frames in which two animals are each far nearer to where the other just was."""
    centres = np.ma.masked_invalid(points).mean(axis=2).filled(np.nan)

    def moves(old: int, new: int) -> NDArray[np.float32]:
        return np.linalg.norm(centres[1:, new] - centres[:-1, old], axis=1)

    pairs = combinations(range(points.shape[1]), 2)
    return sum(
        int(np.sum(3 * (moves(a, b) + moves(b, a)) < moves(a, a) + moves(b, b))) for a, b in pairs
    )
