"""File names: which recording a label file is named after, and what to call each recording."""

import os
import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from adahmm._data.columns import briefly
from adahmm.folders.output import is_named_as_result, results_in

_LABEL_WORDS = "labels?|annotations?|boris|checked"
# What trackers, annotation tools and people add to the name of the thing that was recorded.
_ADDED = re.compile(
    r"(dlc_.*|\.table\.\d+\.selections|\.(wav|flac|mp3|csv|mp4|avi)"
    rf"|[._ -]({_LABEL_WORDS}|events|dlc|sleap|analysis|features|tracks|pose))+$"
)


def files_in(folder: Path) -> list[Path]:
    """In order, without hidden files, editors' locks, and the results of a run."""
    if not folder.is_dir():
        problem = "is a file, not a folder" if folder.exists() else "does not exist"
        raise NotADirectoryError(f"{folder} {problem}")
    results = results_in(folder)
    visible = (path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
    files = (path for path in visible if not path.is_dir() and path.name not in results)
    ordered = sorted(files, key=_as_people_count)
    copied = list(filter(is_named_as_result, ordered))
    warn_unused(copied, "a result counts as labels only once it is named NAME.checked")
    return [path for path in ordered if not is_named_as_result(path)]


def is_correction(path: Path) -> bool:
    return path.stem.lower().endswith(".checked")


def is_named_as_labels(path: Path) -> bool:
    return re.search(rf"[._ -]({_LABEL_WORDS})$", _stem(path)) is not None


def owners(recordings: Sequence[Path]) -> Callable[[Path], list[Path]]:
    """A function that gives the recordings that a label file is named after."""
    by_stem, by_subject = defaultdict(list), defaultdict(list)
    for path in recordings:
        by_stem[_stem(path)].append(path)
        by_subject[_ADDED.sub("", _stem(path))].append(path)

    def of(label_file: Path) -> list[Path]:
        stem = _stem(label_file).removesuffix(".checked")
        return by_stem.get(stem) or by_subject.get(_ADDED.sub("", stem), [])

    return of


def pair(label_files: Iterable[Path], recordings: Sequence[Path]) -> dict[Path, Path]:
    """The label file of each recording that has one."""
    owners_of, paired, spare = owners(recordings), dict[Path, Path](), []
    for path in label_files:
        match owners_of(path):
            case []:
                spare.append(path)
            case [recording] if recording in paired:
                raise ValueError(
                    f"{paired[recording]} and {path} both label {recording.name}: keep one of them"
                )
            case [recording]:
                paired[recording] = path
            case several:
                raise ValueError(f"{path} could label any of {names(several)}: name it as one")
    warn_unused(spare, "no recording has the same name")
    return paired


def recording_names(paths: Sequence[Path]) -> list[str]:
    """The stems, with their folders in front if that is what tells them apart."""
    found = [path.stem for path in paths]
    if len(set(found)) < len(found):
        root = os.path.commonpath([path.absolute().parent for path in paths])
        found = ["_".join(p.absolute().relative_to(root).with_suffix("").parts) for p in paths]
    found = [os.fsencode(name).decode(errors="replace") for name in found]
    seen: dict[str, Path] = {}
    for name, path in zip(found, paths, strict=True):
        if (other := seen.setdefault(name.casefold(), path)) is not path:
            raise ValueError(f"{other} and {path} are recordings of one name: keep one of them")
    return found


def warn_unused(paths: Sequence[Path], reason: str) -> None:
    if paths:
        warnings.warn(f"not using {names(paths)}: {reason}", stacklevel=2)


def names(paths: Iterable[Path]) -> str:
    return briefly(path.name for path in paths)


def _stem(path: Path) -> str:
    return unicodedata.normalize("NFC", path.stem).casefold()


def _as_people_count(path: Path) -> list[str]:
    """A key that puts 2 before 10."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name), path.name]
