"""Saved models: a zip of one JSON document and `.npy` arrays. See docs/saving.md."""

import datetime
import importlib
import io
import json
import math
import os
import zipfile
from collections.abc import Callable, Mapping
from typing import Any, BinaryIO, TypeVar

import numpy as np

from adahmm._data.event import Event
from adahmm._support.atomic import replacing
from adahmm._support.resources import require_memory

FORMAT_VERSION = 1
DOCUMENT = "adahmm.json"
LARGEST_DOCUMENT = 2**26

_CLASSES: dict[str, type] = {}
_COLLECTIONS = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
_TIMES: dict[str, Any] = {"date": datetime.date, "datetime": datetime.datetime}
_GENERATORS = ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")

Class = TypeVar("Class", bound=type)


def storable(cls: Class) -> Class:
    """Let a class be saved. Its name and its attributes' names become part of the format."""
    known = _CLASSES.get(cls.__name__, cls)
    if known.__module__ != cls.__module__:
        raise TypeError(f"the stored name {cls.__name__} is taken by {known.__module__}")
    _CLASSES[cls.__name__] = cls
    return cls


storable(Event)


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write `model` to `path` atomically."""
    arrays: list[np.ndarray] = []
    tree = _encode(model, arrays, type(model).__name__)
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
        if document["format"] != FORMAT_VERSION:
            raise ValueError(
                f"it has format {document['format']!r}, and this version reads format "
                f"{FORMAT_VERSION}: upgrade to a newer adahmm"
            )
        unread = {member.filename: member for member in members}
        model = _decode(
            document["model"], lambda number: _parse(archive.read(unread.pop(f"{number}.npy")))
        )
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


def _encode(value: Any, arrays: list[np.ndarray], where: str) -> Any:
    """A JSON scalar, or a `[tag, ...]` list."""
    kind = type(value)
    if value is None or kind in (bool, int, str) or (kind is float and math.isfinite(value)):
        return value
    if kind in (float, bytes):
        return [kind.__name__, value.hex()]
    if kind in (np.str_, np.bytes_) and not value:  # Its array would have items of no size.
        return _encode(value.item(), arrays, where)
    if kind in _TIMES.values():
        return [kind.__name__, value.isoformat()]
    if kind is range:
        return ["range", value.start, value.stop, value.step]
    if isinstance(value, np.ndarray) and value.dtype == object:
        return ["objects", value.shape, _encode(list(value.flat), arrays, where)]
    if isinstance(value, np.ndarray) and value.dtype.kind == "T":  # `.npy` would pickle these.
        return _encode(value.astype(object), arrays, where)
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        arrays.append(np.asarray(value))
        return ["array" if isinstance(value, np.ndarray) else "scalar", len(arrays) - 1]
    if kind in _COLLECTIONS.values():
        return [kind.__name__, [_encode(item, arrays, where) for item in value]]
    if kind is dict:
        return ["dict", _encode(list(value.items()), arrays, where)]
    if kind is np.random.RandomState:
        state = value.get_state(legacy=False)
        if state["bit_generator"] in _GENERATORS:
            return ["RandomState", _encode(state, arrays, where)]
    if kind is np.random.Generator and type(value.bit_generator).__name__ in _GENERATORS:
        return ["Generator", _encode(value.bit_generator.state, arrays, where)]
    if _CLASSES.get(kind.__name__) is kind:
        fields = {
            name: _encode(field, arrays, f"{where}.{name}") for name, field in vars(value).items()
        }
        return ["object", kind.__name__, fields]
    # Arguments are kept as they were given, and may be any mapping or table. Their values suffice.
    if isinstance(value, Mapping):
        return _encode(dict(value), arrays, where)
    if hasattr(value, "to_numpy") and hasattr(value, "shape"):
        return _encode(value.to_numpy(), arrays, where)
    raise ValueError(
        f"cannot save {where}: it holds a {kind.__module__}.{kind.__name__}, and this format "
        "stores only adahmm's own classes and plain values. Use joblib.dump or pickle instead"
    )


def _decode(node: Any, read_array: Callable[[int], np.ndarray]) -> Any:
    match node:
        case None | bool() | int() | float() | str():
            return node
        case ["float", digits]:
            return float.fromhex(digits)
        case ["bytes", digits]:
            return bytes.fromhex(digits)
        case ["array", number]:
            return read_array(number)
        case ["scalar", number]:
            return read_array(number)[()]
        case ["objects", shape, items]:
            return np.fromiter(_decode(items, read_array), dtype=object).reshape(shape)
        case ["dict", items]:
            return dict(_decode(items, read_array))
        case [tag, text] if tag in _TIMES:
            return _TIMES[tag].fromisoformat(text)
        case ["range", start, stop, step]:
            return range(start, stop, step)
        case ["RandomState" | "Generator" as tag, encoded]:
            return _restore_generator(tag, _decode(encoded, read_array))
        case ["object", name, fields] if name in _CLASSES:
            instance: Any = object.__new__(_CLASSES[name])
            vars(instance).update({key: _decode(item, read_array) for key, item in fields.items()})
            return instance
        case [tag, items] if tag in _COLLECTIONS:
            return _COLLECTIONS[tag](_decode(item, read_array) for item in items)
    raise ValueError(f"it holds an unknown entry, {str(node)[:60]}: a newer adahmm may know it")


def _restore_generator(tag: str, state: dict[str, Any]) -> Any:
    if state["bit_generator"] not in _GENERATORS:
        raise ValueError(f"it holds an unknown generator, {state['bit_generator']!r}")
    # numpy does not check these positions, and would read outside its buffers.
    if not (0 <= state["state"].get("pos", 0) <= 624 and 0 <= state.get("buffer_pos", 0) <= 4):
        raise ValueError("it holds a generator in an impossible state")
    bits = getattr(np.random, state["bit_generator"])()
    if tag == "Generator":
        bits.state = state
        return np.random.Generator(bits)
    legacy = np.random.RandomState(bits)
    legacy.set_state(state)
    return legacy
