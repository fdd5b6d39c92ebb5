"""The names of a table's columns, and short errors about them."""

import reprlib
from collections.abc import Iterable
from typing import Any

Names = tuple[str, ...] | None

_MOST_NAMED = 4


def column_names(table: Any) -> Names:
    columns = list(getattr(table, "columns", ()))
    # pandas numbers unnamed columns from 0.
    return None if columns == list(range(len(columns))) else tuple(map(str, columns))


def briefly(names: Iterable[Any], most: int = _MOST_NAMED) -> str:
    """The first few of `names` as a list, and how many more there are."""
    names = list(names)
    more = len(names) - most
    return str(names[:most]) + (f" and {more} more" if more > 0 else "")


def check_features(where: str, width: int, names: Any, known_width: int, known_names: Any) -> None:
    """Refuse features that differ from those already seen. Unnamed columns match any names."""
    if names is not None and known_names is not None and tuple(names) != tuple(known_names):
        raise ValueError(f"{where} {_difference(list(names), list(known_names))}")
    if names is not None and known_names is None:
        numbers = tuple(map(str, range(width)))
        if sorted(names) == sorted(numbers) and tuple(names) != numbers:
            raise ValueError(f"{where} has its numbered columns in another order: {briefly(names)}")
    if width != known_width:
        raise ValueError(f"{where} has {width} features, but {known_width} are expected")


def _difference(names: list[str], known: list[str]) -> str:
    if max(len(names), len(known)) <= _MOST_NAMED:
        return f"has the columns {names}, not {known}"
    given, expected = set(names), set(known)
    extra = [name for name in names if name not in expected]
    absent = [name for name in known if name not in given]
    if extra and absent:
        return f"has the columns {briefly(extra)} in place of {briefly(absent)}"
    if extra:
        return f"has the columns {briefly(extra)}, which are not expected"
    if absent:
        return f"lacks the columns {briefly(absent)}"
    if len(names) != len(known):
        return f"has {len(names)} columns, but {len(known)} are expected"
    at = next(at for at, name in enumerate(names) if name != known[at])
    return f"has the columns in another order: column {at} is {names[at]!r}, not {known[at]!r}"


def refuse_other_than_numbers(cells: Any, names: Names, where: str) -> None:
    """Name the first column of a (frames, columns) array that holds text, times or the like."""
    for at, column in enumerate(cells.T):
        for row, value in enumerate(column):
            if cells.dtype.kind == "O" and _is_number(value):
                continue
            is_time = cells.dtype.kind in "mM" or hasattr(value, "isoformat")
            raise ValueError(
                f"{where} must hold real numbers, but column {names[at] if names else at!r} has "
                f"{reprlib.repr(str(value))} in row {row}: leave that column out"
                + (", since a time is no feature" if is_time else ", or turn it into numbers")
            ) from None


def _is_number(value: Any) -> bool:
    try:
        return value is None or isinstance(float(value), float)
    except (TypeError, ValueError):
        return False
