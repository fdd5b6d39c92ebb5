"""Python values as JSON, with their arrays set aside."""

import datetime
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from adahmm.storage.kinds import Record, describe

_COLLECTIONS = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
_TIMES: dict[str, Any] = {"date": datetime.date, "datetime": datetime.datetime}
_GENERATORS = ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")


def encode(value: Any, arrays: list[np.ndarray], where: str) -> Any:
    """A JSON scalar, or a `[tag, ...]` list."""
    kind = type(value)
    if value is None or kind in (bool, int, str) or (kind is float and math.isfinite(value)):
        return value
    if kind in (float, bytes):
        return [kind.__name__, value.hex()]
    if kind in (np.str_, np.bytes_) and not value:  # Its array would have items of no size.
        return encode(value.item(), arrays, where)
    if kind in _TIMES.values():
        return [kind.__name__, value.isoformat()]
    if kind is range:
        return ["range", value.start, value.stop, value.step]
    if isinstance(value, np.ndarray) and value.dtype == object:
        return ["objects", value.shape, encode(list(value.flat), arrays, where)]
    if isinstance(value, np.ndarray) and value.dtype.kind == "T":  # `.npy` would pickle these.
        return encode(value.astype(object), arrays, where)
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        arrays.append(np.asarray(value))
        return ["array" if isinstance(value, np.ndarray) else "scalar", len(arrays) - 1]
    if kind in _COLLECTIONS.values():
        return [kind.__name__, [encode(item, arrays, where) for item in value]]
    if kind is dict:
        return ["dict", encode(list(value.items()), arrays, where)]
    if kind is np.random.RandomState:
        state = value.get_state(legacy=False)
        if state["bit_generator"] in _GENERATORS:
            return ["RandomState", encode(state, arrays, where)]
    if kind is np.random.Generator and type(value.bit_generator).__name__ in _GENERATORS:
        return ["Generator", encode(value.bit_generator.state, arrays, where)]
    if (record := describe(value, where)) is not None:
        fields = {
            name: encode(field, arrays, f"{where}.{name}") for name, field in record.fields.items()
        }
        return ["object", record.kind, fields]
    # Arguments are kept as they were given, and may be any mapping or table. Their values suffice.
    if isinstance(value, Mapping):
        return encode(dict(value), arrays, where)
    if hasattr(value, "to_numpy") and hasattr(value, "shape"):
        return encode(value.to_numpy(), arrays, where)
    raise ValueError(
        f"cannot save {where}: it holds a {kind.__module__}.{kind.__name__}, and this format "
        "stores only adahmm's own classes and plain values. Use joblib.dump or pickle instead"
    )


def decode(node: Any, read_array: Callable[[int], np.ndarray]) -> Any:
    """Plain data, with a `Record` for each object."""

    def inner(item: Any) -> Any:
        return decode(item, read_array)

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
            return np.fromiter(inner(items), dtype=object).reshape(shape)
        case ["dict", items]:
            return dict(inner(items))
        case [tag, text] if tag in _TIMES:
            return _TIMES[tag].fromisoformat(text)
        case ["range", start, stop, step]:
            return range(start, stop, step)
        case ["RandomState" | "Generator" as tag, encoded]:
            return _restore_generator(tag, inner(encoded))
        case ["object", str(kind), fields]:
            return Record(kind, {name: inner(item) for name, item in fields.items()})
        case [tag, items] if tag in _COLLECTIONS:
            return _COLLECTIONS[tag](inner(item) for item in items)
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
