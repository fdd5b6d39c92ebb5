"""Which files are recordings, and which are labels."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from adahmm._support.types import FilePath
from adahmm.folders import pairing
from adahmm.folders.output import results_in
from adahmm.io import file_kind
from adahmm.io.text import TEXT_SUFFIXES

_RECORDINGS = ("audio", "pose", "table")


@dataclass(frozen=True)
class FolderFiles:
    """Recordings of one `kind`. Their labels are in `label_files`, or else in the one `table`."""

    kind: str
    recordings: list[Path]
    first: Path  # The one whose features the others must match: a labelled one if possible.
    label_files: list[Path]
    corrections: list[Path]
    table: Path | None


def sort_folder(folder: Path, labels: Path | None, encoding: str | None) -> FolderFiles:
    if labels is not None and not labels.exists():
        raise FileNotFoundError(f"{labels} does not exist")
    table = labels if labels is not None and not labels.is_dir() else None
    paths = [p for p in pairing.files_in(folder) if not (table and p.resolve() == table.resolve())]
    kinds = _kinds(paths, encoding)
    recordings = [path for path in paths if kinds[path] in _RECORDINGS]
    if not recordings:
        raise ValueError(f"{folder} has no sound file, pose track or table of features of its own")
    pairing.warn_unused([path for path in paths if not kinds[path]], "not recordings or labels")

    found = [path for path in paths if kinds[path] == "labels"]
    if labels is not None and not labels.samefile(folder):
        replaced = [path for path in found if not pairing.is_correction(path)]
        pairing.warn_unused(replaced, f"the labels are those of {labels.name}")
        found = list(filter(pairing.is_correction, found))
        found += [] if table else _label_files_in(labels, encoding)

    owners_of = pairing.owners(recordings)
    labelled = [recording for path in found for recording in owners_of(path)]
    if not labelled and not table:
        has = f"only {pairing.names(found)}" if found else "none"
        raise ValueError(
            f"{labels or folder} needs a label file with the name of a recording, such as "
            f"{recordings[0].stem}.txt, and has {has}. Give one table for all with labels="
        )
    typical = labelled or recordings
    if len(examples := {kinds[path]: path for path in typical}) > 1:
        raise ValueError(
            f"{folder} has recordings of several kinds, such as "
            f"{pairing.names(examples.values())}: keep one kind in it"
        )
    kind = str(kinds[typical[0]])
    others = [path for path in recordings if kinds[path] != kind]
    pairing.warn_unused(others, f"not of the labelled recordings' kind, {kind}")
    return FolderFiles(
        kind=kind,
        recordings=[path for path in recordings if kinds[path] == kind],
        first=typical[0],
        label_files=[path for path in found if not pairing.is_correction(path)],
        corrections=list(filter(pairing.is_correction, found)),
        table=table,
    )


def find_recordings(places: Iterable[FilePath], kind: str, encoding: str | None) -> list[Path]:
    """The files that are named, but for labels, and those of `kind` in the folders that are."""
    found, skipped, given = [], [], [Path(place) for place in places]
    results = {folder: results_in(folder) for folder in {place.parent for place in given}}
    for place in given:
        if place.is_dir():
            kinds = _kinds(pairing.files_in(place), encoding)
            found += [path for path in kinds if kinds[path] == kind]
            others = [path for path in kinds if kinds[path] not in (kind, "labels")]
            pairing.warn_unused(others, f"not of the model's kind of recording, {kind}")
        elif place.name in results[place.parent] or file_kind(place, encoding=encoding) == "labels":
            skipped.append(place)
        else:
            found.append(place)
    pairing.warn_unused(skipped, "labels or results, not recordings")
    if not found:
        raise ValueError(
            f"{pairing.names(given)}: no recording here is of the model's kind, {kind}"
        )
    return list({path.resolve(): path for path in found}.values())


def _label_files_in(folder: Path, encoding: str | None) -> list[Path]:
    kinds = _kinds(pairing.files_in(folder), encoding)
    pairing.warn_unused([path for path in kinds if kinds[path] != "labels"], "not labels")
    return [path for path in kinds if kinds[path] == "labels"]


def _kinds(paths: list[Path], encoding: str | None) -> dict[Path, str | None]:
    """What each file holds. For text, its name beside the others' counts as well as its looks.

    A damaged file is thus still read, which says what is wrong, instead of being passed over.
    """
    kinds = {path: file_kind(path, encoding=encoding) for path in paths}
    recordings = [path for path in paths if kinds[path] in _RECORDINGS]
    owners_of = pairing.owners(recordings)
    # A .txt beside recordings of another type is someone's notes, even with numbers in it.
    usual = {
        path.suffix.lower(): kinds[path] for path in recordings if path.suffix.lower() != ".txt"
    }
    for path in paths:
        suffix, owners = path.suffix.lower(), [o for o in owners_of(path) if o != path]
        if suffix not in TEXT_SUFFIXES or kinds[path] == "pose" or not path.is_file():
            continue
        if pairing.is_named_as_labels(path) or any(kinds[owner] == "audio" for owner in owners):
            kinds[path] = "labels"
        elif owners:
            kinds[path] = kinds[path] or "labels"
        elif kinds[path] is None or path.stat().st_size == 0:
            kinds[path] = usual.get(suffix)
        elif kinds[path] == "table" and suffix == ".txt" and usual:
            kinds[path] = None
    return kinds
