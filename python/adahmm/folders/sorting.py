"""Which files are recordings, and which are labels."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from adahmm._support.types import FilePath
from adahmm.folders import edits, pairing
from adahmm.folders.manifest import is_named_as_result, read_manifest
from adahmm.folders.notes import Failures, file_names, warn_unused
from adahmm.folders.settings import Settings
from adahmm.folders.study import is_study_table
from adahmm.io import file_kind
from adahmm.io.kinds import has_indicators
from adahmm.io.names import stem_of, subject_of
from adahmm.io.text import TEXT_SUFFIXES, split_name

_RECORDINGS = ("audio", "pose", "table")
_VIDEOS = (".mp4", ".m4v", ".mov", ".webm", ".mkv", ".avi", ".mpg")

Kinds = dict[Path, str | None]


@dataclass(frozen=True)
class FolderFiles:
    """Recordings of one `kind`. Their labels are in `label_files`, or else in the one `table`."""

    kind: str
    recordings: list[Path]
    label_files: list[Path]
    corrections: list[Path]
    table: Path | None
    study: Path | None
    videos: dict[Path, Path]
    edited: set[Path]

    @property
    def has_labels(self) -> bool:
        return bool(self.table or self.label_files or self.corrections)


def sort_folder(
    folder: Path, settings: Settings, out: Path | None, needs_labels: bool = True
) -> FolderFiles:
    labels, study = (None if p is None else Path(p) for p in (settings.labels, settings.study))
    for named in (labels, study):
        if named is not None and not named.exists():
            raise FileNotFoundError(f"{named} does not exist")
    table = labels if labels is not None and not labels.is_dir() else None
    paths = files_in(folder, settings, [labels, study, out])
    edited = {path for path in paths if path.name.endswith(edits.SUFFIX)}
    paths = [path for path in paths if path not in edited]
    study = study or _find_study(folder, paths, settings)
    paths = [path for path in paths if path != study]
    kinds = _kinds(paths, settings)
    recordings = _without_twins([path for path in paths if kinds[path] in _RECORDINGS], kinds)
    if not recordings:
        raise ValueError(f"{folder} has no sound file, pose track or table of features of its own")
    owners = pairing.Owners(recordings)
    videos = {own: p for p in paths if p.suffix.lower() in _VIDEOS for own in owners.of(p)}
    unknown = [p for p in paths if not (kinds[p] or (p.suffix.lower() in _VIDEOS and owners.of(p)))]
    warn_unused(unknown, "not recordings or labels")

    found = [path for path in paths if kinds[path] == "labels"]
    if labels is not None and not labels.samefile(folder):
        replaced = [path for path in found if not pairing.is_correction(path)]
        warn_unused(replaced, f"the labels are those of {labels.name}")
        found = list(filter(pairing.is_correction, found))
        found += [] if table else _label_files_in(labels, settings, [folder, out])

    labelled = [recording for path in found for recording in owners.of(path)]
    warn_unused(
        sorted(edited - {*map(edits.path_for, recordings)}), "no recording has the same name"
    )
    labelled += [path for path in recordings if edits.path_for(path) in edited]
    if needs_labels and not labelled and not table and (found or settings.expects_labels):
        has = f"only {file_names(found)}" if found else "none"
        raise ValueError(
            f"{labels or folder} needs a label file with the name of a recording, such as "
            f"{recordings[0].stem}.txt, and has {has}. Give one table for all with labels="
            + ", or to discover classes, leave out the options about labels"
            * (not found)
        )
    if len(examples := {kinds[path]: path for path in labelled or recordings}) > 1:
        raise ValueError(
            f"{folder} has recordings of several kinds, such as "
            f"{file_names(examples.values())}: keep one kind in it, or name the others with skip="
        )
    kind = str(next(iter(examples)))
    others = [path for path in recordings if kinds[path] != kind]
    warn_unused(others, f"not of the labelled recordings' kind, {kind}")
    return FolderFiles(
        kind=kind,
        recordings=[path for path in recordings if kinds[path] == kind],
        label_files=[path for path in found if not pairing.is_correction(path)],
        corrections=list(filter(pairing.is_correction, found)),
        table=table,
        study=study,
        videos=videos,
        edited=edited,
    )


def find_recordings(
    places: Iterable[FilePath], kind: str, settings: Settings, out: Path | None
) -> tuple[list[Path], Path | None]:
    """The files that are named, but for labels, and those of `kind` in the folders that are.

    The second result is the study's table, if there is one.
    """
    found, skipped, given = [], [], [Path(place) for place in places]
    study = None if settings.study is None else Path(settings.study)
    results = {folder: read_manifest(folder) for folder in {place.parent for place in given}}
    for place in given:
        if place.is_dir():
            paths = files_in(place, settings, [study, out])
            study = study or _find_study(place, paths, settings)
            kinds = _kinds([path for path in paths if path != study], settings)
            found += _without_twins([path for path in kinds if kinds[path] == kind], kinds)
            others = [path for path in kinds if kinds[path] not in (kind, "labels")]
            warn_unused(others, f"not of the model's kind of recording, {kind}")
        elif is_study_table(place, given, settings.encoding):
            study = study or place
        elif place.name in results[place.parent] or _kinds([place], settings)[place] == "labels":
            skipped.append(place)
        else:
            found.append(place)
    warn_unused(skipped, "labels or results, not recordings")
    if not found:
        raise ValueError(f"{file_names(given)}: no recording here is of the model's kind, {kind}")
    return list({path.resolve(): path for path in found}.values()), study


def files_in(folder: Path, settings: Settings, apart: Iterable[Path | None] = ()) -> list[Path]:
    """In order, subfolders too, without hidden files, locks, results and those `apart`."""
    if not folder.is_dir():
        problem = "is a file, not a folder" if folder.exists() else "does not exist"
        raise NotADirectoryError(f"{folder} {problem}")
    seen = {path.resolve() for path in (folder, *apart) if path is not None}
    names = {path.name for path in seen}

    def walk(parent: Path, results: set[Path]) -> Iterator[Path]:
        results = results | {parent / name for name in read_manifest(parent)}
        for path in sorted(parent.iterdir(), key=_as_people_count):
            forms = path.name, path.relative_to(folder).as_posix()
            is_skipped = any(fnmatch(f, p.rstrip("/")) for f in forms for p in settings.skip or [])
            if is_skipped or path.name.startswith((".", "~$", "__MACOSX")) or path in results:
                continue
            if not path.is_dir():
                yield from [] if path.name in names and path.resolve() in seen else [path]
            elif (real := path.resolve()) not in seen:  # A link may lead back up.
                seen.add(real)
                yield from walk(path, results)

    paths = list(walk(folder, set()))
    copied = filter(is_named_as_result, paths)
    warn_unused(copied, "a result counts as labels only once it is named NAME.checked")
    return [path for path in paths if not is_named_as_result(path)]


def _find_study(folder: Path, paths: list[Path], settings: Settings) -> Path | None:
    own = (path for path in paths if path.parent == folder)
    return next((path for path in own if is_study_table(path, paths, settings.encoding)), None)


def _label_files_in(folder: Path, settings: Settings, apart: list[Path | None]) -> list[Path]:
    kinds = _kinds(files_in(folder, settings, apart), settings, are_labels=True)
    warn_unused([path for path in kinds if kinds[path] != "labels"], "not labels")
    return [path for path in kinds if kinds[path] == "labels"]


def _kinds(paths: list[Path], settings: Settings, are_labels: bool = False) -> Kinds:
    """What each file holds. For text, its name beside the others' counts as well as its looks.

    A damaged file is thus still read, which says what is wrong, instead of being passed over.
    """
    kinds, failures = Kinds.fromkeys(paths), Failures()
    for path in paths:
        with failures.of(path), warnings.catch_warnings(action="ignore"):
            kinds[path] = file_kind(path, encoding=settings.encoding)
    if not any(kinds.values()) and len(paths) > 1:
        failures.raise_any()
    texts = [path for path in paths if split_name(path)[1] in TEXT_SUFFIXES and path.is_file()]
    owners = pairing.Owners([path for path in paths if kinds[path] in _RECORDINGS])
    for path in texts:
        # Columns of 0 and 1 are labels beside a recording, and otherwise the states of switches.
        kind_of_owner = next((kinds[owner] for owner in owners.of(path)), None)
        if kinds[path] == "table" and (are_labels or kind_of_owner == "pose"):
            kinds[path] = "labels" if has_indicators(path, settings.encoding, False) else "table"
        elif kinds[path] == "labels" and not (kind_of_owner or are_labels):
            kinds[path] = "table" if has_indicators(path, settings.encoding, True) else "labels"
    recordings = [path for path in paths if kinds[path] in _RECORDINGS]
    owners = pairing.Owners(recordings)
    # A .txt beside recordings of another type is someone's notes, even with numbers in it.
    usual = {split_name(p)[1]: kinds[p] for p in recordings if split_name(p)[1] != ".txt"}
    for path in texts:
        suffix, own = split_name(path)[1], owners.of(path)
        if kinds[path] == "pose":
            continue
        if pairing.is_named_as_labels(path) or any(kinds[owner] == "audio" for owner in own):
            kinds[path] = "labels"
        elif own:
            kinds[path] = kinds[path] or "labels"
        elif kinds[path] is None or path.stat().st_size == 0:
            kinds[path] = usual.get(suffix)
        elif kinds[path] == "table" and suffix == ".txt" and usual:
            kinds[path] = None
    for path in set(paths).difference(texts):
        kinds[path] = kinds[path] or usual.get(path.suffix.lower())
    return kinds


def _without_twins(recordings: list[Path], kinds: Kinds) -> list[Path]:
    """A tracker saves one video's tracks in several forms. The filtered and the binary are best."""
    videos = defaultdict(list)
    for path in recordings:
        videos[(path.parent, subject_of(path)) if kinds[path] == "pose" else path].append(path)
    kept = set()
    for paths in videos.values():
        kept.add(
            best := max(paths, key=lambda p: ("filtered" in stem_of(p), p.suffix == ".h5", p.name))
        )
        twins = [path for path in paths if path != best]
        warn_unused(twins, f"{best.name} has the same video's tracks, unless skip= names it")
    return [path for path in recordings if path in kept]


def _as_people_count(path: Path) -> list[str]:
    """A key that puts 2 before 10."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name), path.name]
