"""File names: which recording a label file is named after, and what to call each recording."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from adahmm.folders.notes import Failures, file_names, warn_unused
from adahmm.io.names import LABEL_WORDS, plain, stem_of, subject_of
from adahmm.io.text import split_name


def is_correction(path: Path) -> bool:
    return stem_of(path).endswith(".checked")


def is_named_as_labels(path: Path) -> bool:
    return re.search(rf"[._ -]({LABEL_WORDS})$", stem_of(path)) is not None


class Owners:
    """Finds the recordings that a label file is named after."""

    def __init__(self, recordings: Sequence[Path]) -> None:
        self._by_stem, self._by_subject = defaultdict(list), defaultdict(list)
        self._folders = {path.parent for path in recordings}
        for path in recordings:
            self._by_subject[subject_of(path)].append(path)
            # Results have the folders in front of a stem, if that is what tells it apart.
            parts = [*map(plain, path.parent.parts), stem_of(path)]
            for first in range(len(parts)):
                self._by_stem["_".join(parts[first:])].append(path)

    def of(self, file: Path) -> list[Path]:
        """Those in its own folder, or else in the folders whose names are most like its own's."""
        stem = stem_of(file).removesuffix(".checked")
        named = [path for path in self._by_stem.get(stem, []) if path != file]
        found = named or [
            path for path in self._by_subject.get(subject_of(file), []) if path != file
        ]
        if file.parent in self._folders:  # Beside recordings, it is for none in another branch.
            below = [path for path in found if path.is_relative_to(file.parent)]
            return [path for path in below if path.parent == file.parent] or below
        best = max((_likeness(path, file) for path in found), default=0)
        return [path for path in found if _likeness(path, file) == best]


def pair(
    label_files: Iterable[Path], recordings: Sequence[Path], failures: Failures
) -> dict[Path, Path]:
    """The label file of each recording that has one. One beside it wins over one elsewhere."""
    owners, claims, spare = Owners(recordings), defaultdict(list), []
    for path in label_files:
        with failures.of(path):
            match owners.of(path):
                case []:
                    spare.append(path)
                case [recording]:
                    claims[recording].append(path)
                case several:
                    raise ValueError(
                        f"{path} could label any of {file_names(several)}: name it as one"
                    )
    warn_unused(spare, "no recording has the same name")
    paired = {}
    for recording, paths in claims.items():
        first, *others = [path for path in paths if path.parent == recording.parent] or paths
        with failures.of(first):
            if others:
                raise ValueError(
                    f"{first} and {others[0]} both label {recording.name}: keep one of them"
                )
            warn_unused(set(paths) - {first}, "the recording has labels in its own folder")
            paired[recording] = first
    return paired


def recording_names(paths: Sequence[Path]) -> list[str]:
    """The stems, with their folders in front if that is what tells them apart."""
    found = [split_name(path)[0] for path in paths]
    if len(set(map(plain, found))) < len(found):
        root = os.path.commonpath([path.absolute().parent for path in paths])
        folders = (path.absolute().parent.relative_to(root).parts for path in paths)
        found = ["_".join([*parts, stem]) for parts, stem in zip(folders, found, strict=True)]
    found = [os.fsencode(name).decode(errors="replace") for name in found]
    seen: dict[str, Path] = {}
    for name, path in zip(found, paths, strict=True):
        if (other := seen.setdefault(plain(name), path)) is not path:
            raise ValueError(
                f"{other} and {path} are recordings of one name: keep one, or name one with skip="
            )
    return found


def _likeness(first: Path, second: Path) -> int:
    return len(set(first.parent.parts) & set(second.parent.parts))
