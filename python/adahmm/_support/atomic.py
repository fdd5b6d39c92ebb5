"""Writing a file so that a failure leaves the earlier one whole."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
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
    finally:
        temporary.unlink(missing_ok=True)
