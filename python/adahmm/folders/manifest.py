"""The record of what a job wrote into a folder.

It has a checksum of each result. So a file of the user's, or a result that they have since
corrected, is told from one that can be made again.
"""

import hashlib
import json
from pathlib import Path
from typing import Any

MANIFEST, JOB = ".adahmm-results.json", ".adahmm-job.json"
EVENTS, SUMMARY, REPORT, MODEL = "events.csv", "summary.csv", "report.html", "model.adahmm"
PREDICTED, TO_CHECK = "predicted", "to-check"


def read_manifest(folder: Path) -> dict[str, str]:
    """By its name within `folder`, each result's checksum."""
    names = _read_json(folder / MANIFEST)
    return {
        n: sum for n, sum in names.items() if not {"..", Path(n).anchor or ".."} & {*Path(n).parts}
    }


def read_job(folder: Path) -> dict[str, Any]:
    """The sizes of the `recordings` that the results are of, and the `choices` of features."""
    return _read_json(folder / JOB)


def recording_of(name: str) -> str | None:
    """The name of the recording whose events are in the result of this name."""
    for role in (PREDICTED, TO_CHECK):
        if (stem := Path(name).stem).endswith(f".{role}"):
            return stem.removesuffix(f".{role}")
    return None


def is_named_as_result(path: Path) -> bool:
    return recording_of(path.name) is not None


def checksum(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (ValueError, TypeError) as error:
        raise ValueError(f"{path} is damaged: delete it, and the results beside it") from error
