"""Reading a recording as features, whatever its kind."""

import copy
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, NamedTuple

from adahmm._support.checks import check_choice, check_integer
from adahmm._support.types import FilePath
from adahmm.features.audio.mel import MelRecipe
from adahmm.features.table import Features
from adahmm.io import times
from adahmm.io.numbers import check_decimal
from adahmm.io.rates import check_positive
from adahmm.io.recordings import sound, table_files, track_archives, track_tables
from adahmm.io.recordings.layout import TextLayout, find_layout
from adahmm.io.recordings.opened import Opened
from adahmm.io.recordings.pose import OpenedTracks, PoseRecipe
from adahmm.io.recordings.table import OpenedTable, TableRecipe
from adahmm.io.text import TEXT_SUFFIXES, TextFile, split_name

_HDF5 = (".h5", ".hdf5")
RECIPES: dict[str, Any] = {"table": TableRecipe, "pose": PoseRecipe, "audio": MelRecipe}

Recipe = dict[str, Any]


@dataclass(frozen=True, eq=False)
class FileFeatures(Features):
    """The `Features` of a file. `left_out` gives the reason for each column that is not among them.

    `recipe` is plain data, fit for JSON. With it, `read_recording` makes the same features of
    another file. `start` is the date and time of the first frame, or only the time, if the file
    tells. `assumed` says what else was read from the file, by topic.
    """

    left_out: dict[str, str]
    recipe: Recipe
    start: times.Start | None = None
    assumed: dict[str, str] = field(default_factory=dict)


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
    time_column: str | None = None,
    time_zone: str | None = None,
    date_order: str | None = None,
    row_rate: float | None = None,
    skip_rows: int | None = None,
    ignore: Collection[str] | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    blank_rows: str | None = None,
) -> FileFeatures:
    """Read a table, pose tracks or a sound, as features.

    Parameters
    ----------
    frame_rate : frames a second. Pose tracks, and tables that state no rate, need their own here,
        or raise `MissingFrameRate`. Sound and tables with times are brought to any rate.
    recipe : the `recipe` of an earlier result, to make the same features. It may also be just a
        few settings, such as `{"n_cepstra": 13}`.
    time_unit : the seconds in one step of a time column that does not show its unit.
    time_column : the column to take the times from.
    time_zone : such as "Europe/London": where local times were written, or Unix times are shown.
    date_order : "dmy", "mdy" or "ymd", for dates such as 01/02/2024.
    row_rate : a table's true rows a second, whatever times or rate it states.
    skip_rows : the lines above a table to pass over.
    ignore : columns or body parts to leave out.
    decimal : "." or ",", for a table that does not show which of them marks decimals.
    encoding : for text that is neither UTF-8 nor UTF-16, such as "cp1252".
    blank_rows : "skip" or "missing", for rows of blank cells in a table with no time column.
    """
    file = RecordingFile(
        Path(path),
        recipe or {},
        frame_rate=frame_rate,
        time_unit=time_unit,
        time_column=time_column,
        time_zone=time_zone,
        date_order=date_order,
        row_rate=row_rate,
        skip_rows=skip_rows,
        ignore=ignore,
        decimal=decimal,
        encoding=encoding,
        blank_rows=blank_rows,
    )
    return file.features(file.own_recipe())


class RecordingFile:
    """A file, read as far as it can be before the recipe for a whole folder is settled.

    The `options` are those of `read_recording`. Any that its kind has no use for is passed over.
    """

    def __init__(self, path: Path, recipe: Mapping[str, Any], **options: Any) -> None:
        check_decimal(options.get("decimal"))
        if not path.is_file():
            raise FileNotFoundError(f"there is no recording {path}")
        skipped = options.get("skip_rows") or recipe.get("skip_rows") or 0
        source = TextFile(
            path,
            options.get("encoding"),
            options.get("decimal"),
            check_integer("skip_rows", skipped, 0),
        )
        kind, layout = find_contents(source)
        if kind is None:
            raise ValueError(_not_a_recording(path))
        self.kind = "table" if layout and recipe.get("kind") == "table" else kind
        self._settings = _settings(self.kind, recipe, options, path)
        # A recipe that was made of another file is not the user's word on this one's rate.
        self._is_settled = self.kind == "table" and options.get("frame_rate") is None
        self._is_settled &= all(recipe.get(key) for key in ("kind", "columns", "frame_rate"))
        self._opened = self._open(path, layout, options.get("blank_rows"))

    def own_recipe(self) -> Recipe:
        """The given recipe, with its gaps filled as suits this file."""
        settings = self._settings if self._is_settled else self._opened.completed(self._settings)
        return {"kind": self.kind, **asdict(settings)}

    def features(self, recipe: Recipe) -> FileFeatures:
        made = self._opened.features(_as_settings(recipe))
        values, names, rate = made.features.values, made.features.names, made.features.frame_rate
        return FileFeatures(values, names, rate, made.left_out, recipe, made.start, made.assumed)

    def bodies(self, recipe: Recipe) -> Any:
        """The (frames, animals, parts, axes) of pose tracks."""
        assert isinstance(self._opened, OpenedTracks)
        return self._opened.bodies(_as_settings(recipe))

    def _open(self, path: Path, layout: TextLayout | None, blanks: str | None) -> Opened:
        if self.kind == "audio":
            return sound.OpenedSound(path)
        if self.kind == "table":
            rows = (
                table_files.load_text(layout, blanks) if layout else table_files.load_binary(path)
            )
            return OpenedTable(rows, self._settings, path)
        if layout and (load := track_tables.find_loader(layout)):
            return OpenedTracks(load(layout), path)
        if path.suffix.lower() in _HDF5:
            return OpenedTracks(track_archives.load_hdf5(path), path)
        return OpenedTracks(track_archives.load_sleap_project(path), path)


def shared_recipe(recipes: Sequence[Recipe]) -> Recipe:
    """One recipe for files of one kind, from each one's own. Their order does not matter."""
    kind = recipes[0]["kind"]
    return {"kind": kind, **asdict(RECIPES[kind].shared([*map(_as_settings, recipes)]))}


def find_contents(source: TextFile) -> FileKind:
    path = source.path
    suffix = path.suffix.lower()
    if suffix in sound.SUFFIXES:
        return FileKind("audio")
    if suffix in table_files.BINARY_TABLES:
        return FileKind("table")
    if suffix == ".slp" or (suffix in _HDF5 and track_archives.holds_tracks(path)):
        return FileKind("pose")
    if split_name(path)[1] in TEXT_SUFFIXES and (layout := find_layout(source)):
        return FileKind("pose" if track_tables.find_loader(layout) else "table", layout)
    return FileKind(None)


def _not_a_recording(path: Path) -> str:
    if split_name(path)[1] in TEXT_SUFFIXES:
        return f"{path} has no column of numbers"
    if path.suffix.lower() in _HDF5:
        return f"{path} is damaged, or holds no tracks of DeepLabCut or SLEAP"
    suffixes = [*TEXT_SUFFIXES, *table_files.BINARY_TABLES, *_HDF5, ".slp", *sound.SUFFIXES]
    return f"cannot read {path} as a recording: save it as one of {', '.join(suffixes)}"


def _as_settings(recipe: Recipe) -> Any:
    return RECIPES[recipe["kind"]](**{key: recipe[key] for key in recipe if key != "kind"})


def _settings(kind: str, recipe: Mapping[str, Any], options: Mapping[str, Any], path: Path) -> Any:
    settings = copy.deepcopy(dict(recipe))
    if (wanted := settings.pop("kind", kind)) != kind:
        raise ValueError(f"{path} is of the kind {kind!r}, but the recipe is for {wanted!r}")
    known = [field.name for field in fields(RECIPES[kind])]
    if unknown := [name for name in settings if name not in known]:
        raise ValueError(f"a recipe for {kind!r} has the settings {known}, not {unknown}")
    given = {name: value for name, value in options.items() if value is not None}
    if kind == "pose" and "row_rate" in given:
        given["frame_rate"] = given["row_rate"]
    if settings.get("frame_rate") not in (None, rate := given.get("frame_rate")) and rate:
        raise ValueError(f"frame_rate is {rate!r}, but the recipe's is {settings['frame_rate']}")
    settings |= {name: value for name, value in given.items() if name in known}
    for name in ("frame_rate", "time_unit", "row_rate"):
        if settings.get(name) is not None:
            check_positive(name, settings[name])
            settings[name] = float(settings[name])
    if (ignored := settings.get("ignore")) is not None:
        settings["ignore"] = [ignored] if isinstance(ignored, str) else list(ignored)
    if settings.get("date_order") is not None:
        check_choice("date_order", settings["date_order"], times.DATE_ORDERS)
    times.read_zone(settings.get("time_zone"))
    return RECIPES[kind](**settings)
