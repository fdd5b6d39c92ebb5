"""Features that are made once and kept on disk. Any entry may be deleted or damaged at any time."""

import functools
import hashlib
import json
import os
import shutil
import time
import warnings
import zlib
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from datetime import time as time_of_day
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import platformdirs
from numpy.typing import NDArray

from adahmm.io import FileFeatures, times
from adahmm.io.recordings.files import Recipe

_SUFFIX, _DEFAULT_GB = ".features", 10.0
_SPARE = 2 * 10**9  # bytes that it leaves free on the disk
_SETTLED = 2.0  # seconds; a file may be written again within one step of its disk's clock

Entry = tuple[dict[str, Any], NDArray]


class FeatureCache:
    """An entry is a checksum, a line of JSON and an array, under a hash of all that decides it."""

    def __init__(self) -> None:
        place = os.environ.get("ADAHMM_CACHE") or platformdirs.user_cache_dir("adahmm", False)
        try:
            self._limit = 1e9 * float(os.environ.get("ADAHMM_CACHE_GB") or _DEFAULT_GB)
        except ValueError as error:
            raise ValueError("ADAHMM_CACHE_GB must be a number of gigabytes") from error
        self._place, self._written = Path(place), 0

    def recipe(self, path: Path, options: Any, make: Callable[[], Recipe]) -> Recipe:
        return self._entry(path, options, lambda: ({"recipe": make()}, np.empty(0)))[0]["recipe"]

    def features(
        self, path: Path, options: Any, recipe: Recipe, make: Callable[[], FileFeatures]
    ) -> FileFeatures:
        def packed() -> Entry:
            x = make()
            facts = {"names": x.names, "rate": x.frame_rate, "start": _as_text(x.start)}
            return facts | {"left_out": x.left_out, "assumed": x.assumed}, x.values

        facts, values = self._entry(path, [options, recipe], packed)
        names, start = tuple(facts["names"]), facts["start"] and _as_start(*facts["start"])
        return FileFeatures(
            values, names, facts["rate"], facts["left_out"], recipe, start, facts["assumed"]
        )

    def trim(self) -> None:
        """Down to its limit, from the entry that was used longest ago."""
        with suppress(OSError):
            paths = self._place.glob(f"*{_SUFFIX}") if self._written else []
            entries, total = [(path.stat(), path) for path in paths], 0
            for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
                if (total := total + status.st_size) > self._limit:
                    path.unlink(missing_ok=True)

    def _entry(self, path: Path, options: Any, make: Callable[[], Entry]) -> Entry:
        if not self._limit > 0 or not path.is_file():
            return make()
        status = path.stat()
        stamp = status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
        key = repr([str(path), os.path.abspath(path), stamp, options, _code_stamp()])
        file = self._place / (hashlib.sha256(ascii(key).encode()).hexdigest()[:40] + _SUFFIX)
        if not (entry := _read(file)):
            is_settled = abs(time.time() - status.st_mtime) > _SETTLED
            with warnings.catch_warnings(record=True, action="always") as caught:
                facts, values = make()
            notes = [str(each.message) for each in caught if each.category is UserWarning]
            entry = facts | {"notes": notes}, values
            if is_settled and self._written + values.nbytes < self._limit:
                self._write(file, *entry)
        for note in entry[0]["notes"]:
            warnings.warn(note, stacklevel=2)
        return entry

    def _write(self, file: Path, facts: dict[str, Any], values: NDArray) -> None:
        line = json.dumps(facts).encode() + b"\n"
        with suppress(OSError):
            self._place.mkdir(0o700, parents=True, exist_ok=True)
            if shutil.disk_usage(self._place).free > values.nbytes + _SPARE:
                self._written += len(line) + values.nbytes
                with file.open("wb") as stream:
                    stream.write(_checksum(line, values) + line)
                    np.lib.format.write_array(stream, values, allow_pickle=False)


def _read(file: Path) -> Entry | None:
    with suppress(Exception), file.open("rb") as stream:  # A damaged header raises many kinds.
        checksum, line = stream.read(8), stream.readline()
        values = np.lib.format.read_array(stream, allow_pickle=False)
        if checksum == _checksum(line, values):
            with suppress(OSError):
                os.utime(file)
            return json.loads(line), values
    return None


def _checksum(line: bytes, values: NDArray) -> bytes:
    form = repr((values.shape, values.dtype.str)).encode()
    return b"%08x" % zlib.crc32(np.ascontiguousarray(values).data, zlib.crc32(line + form))


@functools.cache
def _code_stamp() -> str:
    """Changes whenever the code that makes features does, as a version's number may not."""
    package = Path(__file__).parents[1]
    paths = sorted(path for part in ("io", "features") for path in (package / part).rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


def _as_text(start: times.Start | None) -> list[Any] | None:
    if start is None:
        return None
    zone = "unix" if start.tzinfo is times.UNIX_ZONE else getattr(start.tzinfo, "key", "")
    return [start.isoformat(), zone, start.fold]


def _as_start(text: str, zone: str, fold: int) -> times.Start:
    start = (datetime if "T" in text else time_of_day).fromisoformat(text).replace(fold=fold)
    if zone:
        return start.replace(tzinfo=times.UNIX_ZONE if zone == "unix" else ZoneInfo(zone))
    return start
