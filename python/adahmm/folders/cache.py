"""What is made of a file once and kept on disk. Any entry may be deleted or damaged at any time."""

import functools
import hashlib
import json
import os
import shutil
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import platformdirs
from numpy.typing import NDArray

import adahmm
from adahmm._data.spans import Spans

_DEFAULT_GB = 32.0
# Each kind of entry has its own share, or features would push out the events that a job resumes by.
_SHARES = {".features": 0.9, ".events": 0.1}
_SPARE = 2 * 10**9  # bytes that it leaves free on the disk
_SETTLED = 2.0  # seconds; a file may be written again within one step of its disk's clock
_BLOCK = 2**18  # bytes under one checksum
_LOOKS = 64  # It counts its size again, with what other processes add, this often as it fills.

Entry = tuple[dict[str, Any], NDArray]
NO_ROWS = Spans.of()


class FeatureCache:
    """An entry is a checksum, a line of JSON and an array, under a hash of all that decides it.

    The JSON has a checksum for each block of the array, so that some rows can be read alone. A job
    evicts only what it has not used, or a folder larger than the cache would never be found in it.
    """

    def __init__(self, suffix: str = ".features", since: float | None = None) -> None:
        place = os.environ.get("ADAHMM_CACHE") or platformdirs.user_cache_dir("adahmm", False)
        try:
            self._limit = 1e9 * float(os.environ.get("ADAHMM_CACHE_GB") or _DEFAULT_GB)
        except ValueError as error:
            raise ValueError("ADAHMM_CACHE_GB must be a number of gigabytes") from error
        self._place, self._suffix = Path(place).expanduser(), suffix
        self._since = since or time.time() - 0.02  # A file's time may lag by a tick.
        self._size = self._most = self._unseen = 0.0
        self._has_looked = False

    def __reduce__(self) -> tuple[Any, ...]:
        return _of_job, (self._suffix, self._since)  # A worker has its own place and limit.

    def key(self, path: Path, options: Any) -> str | None:
        """None for a file of which nothing should be kept."""
        with suppress(OSError):
            status = path.stat()
            if self._limit > 0 and abs(time.time() - status.st_mtime) > _SETTLED:
                stamp = status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
                text = ascii([os.path.abspath(path), stamp, options, code_stamp()])
                return hashlib.sha256(text.encode()).hexdigest()[:40] + self._suffix
        return None

    def one_off_key(self) -> str | None:
        """One that no later job will look for."""
        return uuid.uuid4().hex + self._suffix if self._limit > 0 else None

    def read(self, key: str | None, rows: Spans | None = None) -> Entry | None:
        """With all of the array, or with those `rows` of it end to end."""
        if key is None:
            return None
        file = self._place / key
        with suppress(OSError, ValueError), file.open("rb") as stream:
            checksum, line = stream.read(8), stream.readline()
            if checksum != b"%08x" % zlib.crc32(line):
                return None
            facts, descr, shape, sums = json.loads(line)
            row = np.empty((1, *shape[1:]), np.lib.format.descr_to_dtype(descr))
            if os.fstat(stream.fileno()).st_size != stream.tell() + shape[0] * row.nbytes:
                return None
            rows = Spans.of([(0, shape[0])]) if rows is None else rows
            values = np.empty((rows.lengths.sum(), *shape[1:]), row.dtype)
            out = _as_bytes(values)
            for piece in _pieces(stream, sums, rows, row.nbytes):
                out[: len(piece)], out = piece, out[len(piece) :]
            if not len(out):
                with suppress(OSError):
                    os.utime(file)
                return facts, values
        return None

    def write(self, key: str | None, entry: Entry) -> None:
        """If there is room."""
        if key is None:
            return
        facts, values = entry
        data, descr = _as_bytes(values), np.lib.format.dtype_to_descr(values.dtype)
        sums = [zlib.crc32(data[at : at + _BLOCK]) for at in range(0, len(data), _BLOCK)]
        line = json.dumps([facts, descr, values.shape, sums]).encode() + b"\n"
        with suppress(OSError):
            if self._takes(8 + len(line) + len(data)):
                with (self._place / key).open("wb") as stream:
                    stream.writelines([b"%08x" % zlib.crc32(line), line, data])

    def _takes(self, size: int) -> bool:
        """Whether there is room for so many more bytes, which then count."""
        if not self._has_looked or self._unseen + size > self._most / _LOOKS:
            self._evict(size)
        self._unseen += size
        if has_room := self._size + size <= self._most:
            self._size += size
        return has_room

    def _evict(self, size: int) -> None:
        self._place.mkdir(0o700, parents=True, exist_ok=True)
        entries = []
        for path in self._place.glob(f"*{self._suffix}"):
            with suppress(FileNotFoundError):
                entries.append(((status := path.stat()).st_mtime, status.st_size, path))
        self._size, self._unseen, self._has_looked = sum(each[1] for each in entries), 0, True
        room = self._size + shutil.disk_usage(self._place).free - _SPARE
        self._most = _SHARES[self._suffix] * min(self._limit, room / 2)
        for used, own, path in sorted(entries):
            if used < self._since and self._size + size > (1 - 1 / _LOOKS) * self._most:
                path.unlink(missing_ok=True)
                self._size -= own


@functools.lru_cache(1)
def _of_job(suffix: str, since: float) -> FeatureCache:
    return FeatureCache(suffix, since)


@functools.cache
def code_stamp() -> str:
    """Changes with the package's version, and with its Python code between versions."""
    paths = sorted(Path(adahmm.__file__).parent.rglob("*.py"))
    code = b"".join(path.read_bytes() for path in paths)
    return hashlib.sha256(adahmm.__version__.encode() + code).hexdigest()


def _as_bytes(values: NDArray) -> memoryview:
    return np.ascontiguousarray(values).reshape(-1).view(np.uint8).data


def _pieces(stream: BinaryIO, sums: list[int], rows: Spans, width: int) -> Iterator[memoryview]:
    """The bytes of those `rows`, as far as their blocks are sound."""
    origin = stream.tell()
    for start, stop, _ in rows:
        first, last = start * width, stop * width
        for at in range(first - first % _BLOCK, min(last, len(sums) * _BLOCK), _BLOCK):
            stream.seek(origin + at)
            if zlib.crc32(block := stream.read(_BLOCK)) != sums[at // _BLOCK]:
                return
            yield memoryview(block)[max(first - at, 0) : last - at]
