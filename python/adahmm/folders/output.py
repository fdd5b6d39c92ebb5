"""The folder of results, where only what an earlier run wrote is ever replaced.

A hidden file keeps a checksum of each result. So a file of the user's, or a result that they have
since corrected, is told from one that can be made again.
"""

import hashlib
import json
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from adahmm._support.atomic import replacing

EVENTS, SUMMARY, REPORT, MODEL = "events.csv", "summary.csv", "report.html", "model.adahmm"
PREDICTED, TO_CHECK = "predicted", "to-check"
_CHECKSUMS = ".adahmm-results.json"


def results_in(folder: Path) -> Collection[str]:
    """The names of the files that a run wrote into `folder`."""
    return _checksums(folder).keys()


def is_named_as_result(path: Path) -> bool:
    return path.stem.endswith((f".{PREDICTED}", f".{TO_CHECK}"))


def check_free(out: Path, names: Collection[str], inputs: Collection[Path]) -> None:
    """Refuse, before any long work, to write where that would lose a file."""
    if out.exists() and not out.is_dir():
        raise NotADirectoryError(f"{out} is a file: choose a folder with out=")
    written = _checksums(out)
    for name in names:
        if not (path := out / name).exists():
            continue
        if any(path.samefile(other) for other in inputs):
            raise FileExistsError(f"{path} is an input: choose another folder with out=")
        if not path.is_file() or _checksum(path) != written.get(name):
            state = "has been edited" if name in written else "is not from an earlier run"
            raise FileExistsError(
                f"{path} {state}, and would be replaced: move it, or give another out="
            )


@contextmanager
def staging(out: Path, inputs: Collection[Path]) -> Iterator[Path]:
    """Yield an empty folder, whose files go to `out` only once all of them are written."""
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out, prefix=".") as temporary:
        stage = Path(temporary)
        yield stage
        files = (path for path in stage.rglob("*") if path.is_file())
        new = {path.relative_to(stage).as_posix(): _checksum(path) for path in files}
        check_free(out, new, inputs)
        old = _checksums(out)
        for path in (out / TO_CHECK).glob("*.*"):  # Earlier advice is out of date.
            if old.get(f"{TO_CHECK}/{path.name}") == _checksum(path):
                path.unlink()
        for name in new:
            (out / name).parent.mkdir(exist_ok=True)
            (stage / name).replace(out / name)
        with replacing(out / _CHECKSUMS) as record:
            record.write_text(json.dumps(old | new, indent=0, sort_keys=True))


def _checksums(out: Path) -> dict[str, str]:
    path = out / _CHECKSUMS
    try:
        return dict(json.loads(path.read_bytes())) if path.exists() else {}
    except (ValueError, TypeError) as error:
        raise ValueError(f"{path} is damaged: delete it, and the results beside it") from error


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
