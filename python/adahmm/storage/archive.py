"""The file: a zip of one JSON document and `.npy` arrays."""

import functools
import importlib
import io
import json
import os
import zipfile
from typing import Any, BinaryIO

import numpy as np

from adahmm._support.atomic import replacing
from adahmm._support.resources import require_memory
from adahmm.storage.kinds import convert, instantiate
from adahmm.storage.migrations import upgrade
from adahmm.storage.values import decode, encode

FORMAT_VERSION = 3
DOCUMENT = "adahmm.json"
LARGEST_DOCUMENT = 2**26


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write `model` to `path` atomically."""
    arrays: list[np.ndarray] = []
    tree = encode(model, arrays, type(model).__name__)
    document = json.dumps({"format": FORMAT_VERSION, "model": tree}).encode()
    if len(document) > LARGEST_DOCUMENT:
        raise ValueError(f"cannot save over {LARGEST_DOCUMENT} bytes of values outside arrays")
    with replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        archive.writestr(zipfile.ZipInfo(DOCUMENT), document)
        for number, array in enumerate(arrays):
            large = array.nbytes > 2**30
            with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w", force_zip64=large) as member:
                np.lib.format.write_array(member, array, version=(1, 0), allow_pickle=False)


def load(path: str | os.PathLike[str]) -> Any:
    """Read back any estimator written by its `save` method. No code in the file is run."""
    for package in ("models", "banks", "events"):
        importlib.import_module(f"adahmm.{package}")  # Importing a class registers it.
    with open(path, "rb") as file:
        try:
            return _read(file)
        except Exception as error:  # Damage surfaces in zipfile, json and numpy in many forms.
            is_clear = isinstance(error, ValueError)
            cause = error if is_clear else f"it is damaged, or another kind of file ({error!r})"
            raise ValueError(
                f"cannot load {os.fspath(path)} as an adahmm model: {cause}"
            ) from error


def _read(file: BinaryIO) -> Any:
    size = os.fstat(file.fileno()).st_size
    with zipfile.ZipFile(file) as archive:
        members = archive.infolist()
        if DOCUMENT not in archive.namelist():
            raise ValueError(f"it has no {DOCUMENT}")
        # Nothing is compressed, so a small file cannot unpack into a large one.
        if any(member.compress_type != zipfile.ZIP_STORED for member in members):
            raise ValueError("it has compressed parts, which save never writes")
        if sum(member.file_size for member in members) > size:
            raise ValueError(f"its parts claim more than its {size} bytes")
        if archive.getinfo(DOCUMENT).file_size > LARGEST_DOCUMENT:
            raise ValueError(f"its {DOCUMENT} is over {LARGEST_DOCUMENT} bytes")
        require_memory(2 * size, "it")
        document = json.loads(archive.read(DOCUMENT))
        if document["format"] not in range(1, FORMAT_VERSION + 1):
            raise ValueError(
                f"it has format {document['format']!r}, and this version reads up to format "
                f"{FORMAT_VERSION}: upgrade to a newer adahmm"
            )
        unread = {member.filename: member for member in members}
        records = decode(
            document["model"], lambda number: _parse(archive.read(unread.pop(f"{number}.npy")))
        )
    for version in range(document["format"], FORMAT_VERSION):
        records = convert(records, functools.partial(upgrade, version))
    model = convert(records, instantiate)
    if not hasattr(model, "save"):
        raise ValueError("it holds no estimator")
    return model


def _parse(content: bytes) -> np.ndarray:
    """Unlike `np.load`, this trusts the bytes that are there, not the size in the header."""
    stream = io.BytesIO(content)
    np.lib.format.read_magic(stream)
    shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(stream)
    values = np.frombuffer(content, dtype, offset=stream.tell())
    return values.reshape(shape, order="F" if is_fortran else "C").copy(order="K")
