"""The folder of results, which one job at a time replaces whole or not at all.

New results are written to a stage. A folder that holds nothing else then changes places with it in
one step. Elsewhere the files are moved one by one, with the old ones kept until the new manifest is
in place, so that a failure, or the next job after a kill, can put them back.
"""

import json
import os
import shutil
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import count, takewhile
from pathlib import Path
from typing import Self

import filelock

from adahmm._data.columns import briefly
from adahmm._support.atomic import exchange
from adahmm.folders import manifest
from adahmm.folders.manifest import MANIFEST, MODEL, TO_CHECK, checksum, read_manifest
from adahmm.folders.notes import warn_unused

_LOCK, _STAGE = ".adahmm-lock", ".adahmm-stage"
_SEGMENTED = "segmented"


class ResultsFolder:
    """Holds the lock while it is entered."""

    def __init__(self, path: Path) -> None:
        self.path, self._real = path, path.resolve()
        self._new, self._old = self._real / _STAGE / "new", self._real / _STAGE / "old"
        self._twin = self._real.parent / f".{self._real.name}{_STAGE}"
        self._lock = filelock.FileLock(self._real / _LOCK, timeout=0)

    def __enter__(self) -> Self:
        if self.path.exists() and not self.path.is_dir():
            raise NotADirectoryError(f"{self.path} is a file: choose a folder with out=")
        self._made = list(takewhile(lambda p: not p.exists(), [self._real, *self._real.parents]))
        try:
            self._real.mkdir(parents=True, exist_ok=True)
            if not (self._real.stat().st_mode & 0o222 and os.access(self._real, os.W_OK)):
                raise PermissionError("it is read-only")
            self._lock.acquire()
        except filelock.Timeout:
            raise BlockingIOError(
                f"another job is writing to {self.path}: wait for it, or give another out="
            ) from None
        except OSError as error:
            cause = error.strerror or error
            raise type(error)(
                f"cannot write to {self.path} ({cause}): give another out="
            ) from error
        try:
            self._recover()
        except BaseException:
            self._lock.release()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):  # Windows keeps a file that is open.
            (self._real / _LOCK).unlink()
        self._lock.release()
        with suppress(OSError):
            for folder in self._made:  # Only an empty one goes.
                folder.rmdir()

    def holds_others(self, recordings: dict[Path, str], is_run: bool) -> bool:
        """Whether a job on these recordings would destroy the results of another job.

        A run replaces a run on some of the same files, or one whose names it all has. `segment`
        replaces results whose files it all has, unless they are gone and no others have come.
        """
        results, sizes = read_manifest(self.path), manifest.read_job(self.path).get("recordings")
        names = set(filter(None, map(manifest.recording_of, results)))
        has_all_names = names <= set(recordings.values())
        if MODEL in results and not is_run:
            return True
        if sizes is None:  # The first release recorded no paths.
            return not (has_all_names or (MODEL in results and names & set(recordings.values())))
        earlier, own = set(map(Path, sizes)), self.sizes_of(recordings)
        are_gone = not any((self._real / path).exists() for path in earlier - set(map(Path, own)))
        if MODEL in results:
            is_moved = are_gone and names & set(recordings.values())
            return not (has_all_names or is_moved or sizes.keys() & own.keys())
        return not (sizes.items() <= own.items() or (are_gone and own.items() <= sizes.items()))

    def sizes_of(self, recordings: Collection[Path]) -> dict[str, int]:
        """By each one's path from here, so that a project can be moved with its results."""
        sizes = {}
        for path in filter(Path.exists, recordings):
            name = str(path.resolve())
            with suppress(ValueError):  # Windows has no path from one drive to another.
                name = os.path.relpath(name, self._real)
            sizes[name] = path.stat().st_size
        return sizes

    def check(self, names: Collection[str], inputs: Collection[Path]) -> None:
        """Refuse to write where that would lose a file."""
        results = read_manifest(self.path)
        present = [name for name in names if os.path.lexists(self.path / name)]
        identities = {_identity(path) for path in inputs} if present else set()
        for name in present:
            if _identity(path := self.path / name) in identities:
                raise FileExistsError(f"{path} is an input: choose another folder with out=")
            if name not in results:
                raise FileExistsError(
                    f"{path} is not from an earlier run, and would be replaced: move it, or give "
                    "another out="
                )
            if (own := checksum(path)) != results[name] and not _has_copy(path, own, inputs):
                advice = "move it, or give another out="
                if recording := manifest.recording_of(name):
                    advice = (
                        f"move it beside its recording as {recording}.checked{path.suffix}, or "
                        "if there is one, add your corrections to that and delete this"
                    )
                raise FileExistsError(f"{path} has been edited, and would be replaced: {advice}")

    @contextmanager
    def staging(self, inputs: Collection[Path]) -> Iterator[Path]:
        """Yield an empty folder, whose files replace the earlier results once all are written."""
        try:
            (self._new / TO_CHECK).mkdir(parents=True)
            yield self._new
            self._commit(inputs)
        finally:
            self._recover()

    def _commit(self, inputs: Collection[Path]) -> None:
        files = (path for path in self._new.rglob("*") if path.is_file())
        new = {path.relative_to(self._new).as_posix(): checksum(path) for path in files}
        old = read_manifest(self.path)
        present = {name: own for name in old if (own := checksum(self.path / name))}
        edited = [
            name
            for name, own in present.items()
            if own != old[name] and not _has_copy(self.path / name, own, inputs)
            if name not in new or name.startswith(f"{TO_CHECK}/")
        ]
        used = {_identity(path) for path in inputs}
        kept = {*edited, *(n for n in present if n not in new and _identity(self.path / n) in used)}
        strays = [*self.path.glob("*.checked.*"), *self.path.glob(f"{TO_CHECK}/*.checked.*")]
        strays = [path for path in strays if _identity(path) not in used]
        warn_unused(strays, "a correction counts once it lies beside its recording")
        if edited:
            warnings.warn(
                f"keeping {briefly(edited)} in {self.path}, which you have edited. A file counts "
                "as labels once it lies beside its recording, as NAME.checked. Until it is gone "
                "from here, it holds the place of any new suggestions",
                stacklevel=2,
            )
        for name in kept & set(new):
            (self._new / name).unlink()
            del new[name]
        self.check(new, inputs)
        record = json.dumps(new | {name: old[name] for name in kept}, indent=0, sort_keys=True)
        (self._new.parent / MANIFEST).write_text(record)
        (self._new.parent / MANIFEST).replace(self._new / MANIFEST)
        replaced = [name for name in present if name not in kept]
        if not self._swap(replaced):
            (self._real / TO_CHECK).mkdir(exist_ok=True)
            _move(replaced, self._real, self._old)
            _move([*new, MANIFEST], self._new, self._real)

    def _swap(self, replaced: list[str]) -> bool:
        """Whether the stage could take the folder's place, with any other job's results in it."""
        own = {*replaced, MANIFEST, TO_CHECK, _LOCK, _STAGE}
        listed = [*self._real.iterdir(), *self._real.glob(f"{TO_CHECK}/*")]
        others = [path for path in listed if path.relative_to(self._real).as_posix() not in own]
        is_ours = bool(self._made or replaced) and not Path.cwd().is_relative_to(self._real)
        if not is_ours or not all(read_manifest(p) and not (p / _LOCK).exists() for p in others):
            return False
        try:
            shutil.copytree(self._new, self._twin, copy_function=os.link)
            for path in others:
                shutil.copytree(path, self._twin / path.name, symlinks=True, copy_function=os.link)
            os.link(self._real / _LOCK, self._twin / _LOCK)
            shutil.copystat(self._real, self._twin)
            exchange(self._twin, self._real)
        except OSError:
            return False
        return True

    def _recover(self) -> None:
        """Undo a replacement that was not finished, and clear the stage."""
        staged = read_manifest(self._new)
        if staged:
            absent = (name for name in staged if not (self._new / name).exists())
            _move(
                [n for n in absent if checksum(self._real / n) == staged[n]], self._real, self._new
            )
            aside = (path.relative_to(self._old) for path in self._old.rglob("*") if path.is_file())
            _move([str(n) for n in aside if not (self._real / n).exists()], self._old, self._real)
            (self._new / MANIFEST).unlink()
        for folder in (self._new.parent, self._twin):
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def place_to_segment(out: Path, recordings: dict[Path, str]) -> Iterator[ResultsFolder]:
    """`out`, or else its first subfolder that holds no other job's results."""
    with ResultsFolder(out) as folder:
        if not folder.holds_others(recordings, False):
            yield folder
            return
    for number in count(1):
        with ResultsFolder(out / f"{_SEGMENTED}{f'-{number}' * (number > 1)}") as folder:
            if not folder.holds_others(recordings, False):
                yield folder
                return


def _move(names: list[str], source: Path, target: Path) -> None:
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).replace(target / name)


def _identity(path: Path) -> tuple[int, int] | Path:
    with suppress(OSError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return path


def _has_copy(path: Path, own: str | None, inputs: Collection[Path]) -> bool:
    """Whether the user has saved this edited result as a correction too."""
    name = f"{manifest.recording_of(path.name)}.checked{path.suffix}"
    return any(checksum(other) == own for other in inputs if other.name == name)
