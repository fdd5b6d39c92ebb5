"""Writing a file or a folder so that a failure leaves the earlier one whole."""

import ctypes
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path to write. It replaces `path` only if the block succeeds.

    The temporary path does not exist yet. It has the target's suffix, for writers that care.
    """
    target = Path(path).resolve()  # Write through a symbolic link, as `open` does.
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {target.parent}")
    if os.path.exists(path):
        # Renaming asks only the folder's leave, so it would replace what `open` could not write.
        if not target.is_file():
            raise OSError(f"cannot write {path}: it is a folder, a pipe or a device, not a file")
        if not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK)):
            raise PermissionError(f"cannot write {path}: it is read-only")
    temporary = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    try:
        yield temporary
        with temporary.open("r+b") as written:
            os.fsync(written.fileno())
        if target.is_file():
            shutil.copymode(target, temporary)
        temporary.replace(target)
        with suppress(OSError):  # Windows cannot open a folder, and needs no such step.
            folder = os.open(target.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
    finally:
        temporary.unlink(missing_ok=True)


def exchange(first: Path, second: Path) -> None:
    """Swap two folders in one step. Only Linux and macOS can, and not on every file system."""
    library = None if os.name == "nt" else ctypes.CDLL(None, use_errno=True)
    paths, swap = (os.fsencode(first), os.fsencode(second)), 2  # The flag is 2 on both.
    if linux := getattr(library, "renameat2", None):
        here = -100  # AT_FDCWD
        status = linux(here, paths[0], here, paths[1], swap)
    elif macos := getattr(library, "renamex_np", None):
        status = macos(*paths, swap)
    else:
        raise OSError("this system cannot swap folders")
    if status:
        raise OSError(ctypes.get_errno(), f"cannot swap {first} and {second}")
