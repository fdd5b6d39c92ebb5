"""The names under which classes and their attributes are stored.

A test pins them, and `stored` can map a stored name to another, so renaming changes no file.
"""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from adahmm.storage import estimators

Fields = dict[str, Any]
Class = TypeVar("Class", bound=type)

# As a field: every other fitted attribute, for a class whose arguments decide their names.
OTHER_FITTED = "*_"

_CLASSES: dict[str, type] = {}
_KINDS: dict[type, str] = {}
_FIELDS: dict[type, dict[str, str]] = {}


@dataclasses.dataclass(eq=False)
class Record:
    """An object as plain data."""

    kind: str
    fields: Fields


def stored(kind: str, /, *fields: str, **renamed: str) -> Callable[[Class], Class]:
    """Let a class be saved as `kind`, with `fields` and those of its base classes.

    `field="attribute"` stores an attribute under another name. A field whose name ends in `_` is
    fitted, so it may be absent. A dataclass's fields and an estimator's arguments need no listing.
    A `functools.cached_property` is never stored. Any other attribute makes `save` fail.
    """

    def register(cls: Class) -> Class:
        known = _CLASSES.get(kind, cls)
        if (known.__module__, known.__name__) != (cls.__module__, cls.__name__):
            raise TypeError(f"the stored name {kind} is taken by {known.__module__}")
        _CLASSES[kind], _KINDS[cls] = cls, kind
        own = (
            [field.name for field in dataclasses.fields(cls)]
            if dataclasses.is_dataclass(cls)
            else []
        )
        unlisted = (name for name in own if name not in renamed.values())
        return stored_fields(*fields, *unlisted, **renamed)(cls)

    return register


def stored_fields(*fields: str, **renamed: str) -> Callable[[Class], Class]:
    """Declare the fields of a base class, for every `stored` class that derives from it."""

    def declare(cls: Class) -> Class:
        _FIELDS[cls] = {name: name for name in fields} | renamed
        return cls

    return declare


def declared() -> dict[str, list[str]]:
    """The fields of every kind whose class has been imported."""
    return {kind: list(_attributes(cls)) for kind, cls in _CLASSES.items()}


def describe(instance: Any, where: str) -> Record | None:
    """The record of one object, or None if its class is not stored."""
    cls = type(instance)
    if cls not in _KINDS:
        return None
    state = {
        name: value
        for name, value in vars(instance).items()
        if not isinstance(inspect.getattr_static(cls, name, None), functools.cached_property)
    }
    fields = {field: state.pop(name) for field, name in _attributes(cls).items() if name in state}
    fields |= _take_other_fitted(cls, state)
    if estimators.is_estimator(cls):
        fields |= estimators.take_additions(state)
    if state:
        raise ValueError(
            f"cannot save {where}: {', '.join(state)} is not among the stored fields of "
            f"{_KINDS[cls]}. Use joblib.dump or pickle instead"
        )
    return Record(_KINDS[cls], fields)


def convert(value: Any, function: Callable[[str, Fields], Any]) -> Any:
    """The same data, with `function(kind, fields)` in place of each record, inner ones first."""
    inner = functools.partial(convert, function=function)
    if isinstance(value, Record):
        return function(value.kind, inner(value.fields))
    if isinstance(value, dict):
        return dict(map(inner, value.items()))
    if isinstance(value, list | tuple | set | frozenset):
        return type(value)(map(inner, value))
    if isinstance(value, np.ndarray) and value.dtype == object:
        return np.fromiter(map(inner, value.flat), dtype=object).reshape(value.shape)
    return value


def instantiate(kind: str, fields: Fields) -> Any:
    if kind not in _CLASSES:
        raise ValueError(f"it holds an unknown entry, {kind[:60]}: a newer adahmm may know it")
    cls = _CLASSES[kind]
    instance: Any = object.__new__(cls)
    fields = estimators.default_arguments(cls) | fields  # an argument may be newer than the file
    for field, name in _attributes(cls).items():
        if field in fields:
            vars(instance)[name] = fields.pop(field)
        elif not field.endswith("_"):
            raise ValueError(f"its {kind} has no {field}")
    vars(instance).update(_take_other_fitted(cls, fields))
    if estimators.is_estimator(cls):
        estimators.restore_additions(instance, fields)
    if fields:
        unknown = next(iter(fields))[:60]
        raise ValueError(f"its {kind} has an unknown field, {unknown}: a newer adahmm may know it")
    return instance


def _take_other_fitted(cls: type, state: dict[str, Any]) -> dict[str, Any]:
    if OTHER_FITTED not in _FIELDS[cls]:
        return {}
    names = [name for name in state if name.endswith("_") and not name.startswith("_")]
    return {name: state.pop(name) for name in names}


def _attributes(cls: type) -> dict[str, str]:
    """The attribute that each field stores."""
    attributes = {name: name for name in estimators.arguments(cls)}
    for base in reversed(cls.__mro__):
        attributes |= _FIELDS.get(base, {})
    return attributes
