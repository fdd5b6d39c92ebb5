"""The ways in which people write a number, or the lack of one."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from adahmm.io.times import DATE, split_unit

MISSING = (
    *("", "NA", "na", "N/A", "n/a", "NaN", "nan", "NAN", "-nan", "<NA>", "NULL", "null", "None"),
    *("none", "-", "--", "\u2013", "\u2014", ".", "?", "#N/A"),
)
NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?")

# 1,234 and 1.234 are each a thousand to some people and a little over one to others.
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([., '\u2019])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_ACCOUNTED = re.compile(r"\(([\d., ]+)\)|([\d., ]+)-")  # (5) and 5- are both -5.
_DECIMAL_MARK = re.compile(r"[+-]?(?:[\d:]*|[\d ']+|[\d.]+(?=,)|[\d,]+(?=\.))([.,])\d+(?![\d.,/])")
_VALUE = re.compile(r"[+\-\u2212]?(?:[.,]?\d[\d\s.,:/'\u2019+\-eETZ]*(?:[AP]M|UTC)?|inf)", re.I)


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number, a time or a date."""
    plain = split_unit(cell.removeprefix("(").removesuffix(")"))[0]
    return _VALUE.fullmatch(plain) is not None or DATE.match(cell) is not None


def is_rule(cells: Iterable[str]) -> bool:
    """Whether a row is only dashes, as under a header where the columns have no units."""
    return re.fullmatch(r"[-=\u2013\u2014]+", "".join(cells)) is not None


def check_decimal(decimal: str | None) -> None:
    if decimal not in (None, ".", ","):
        raise ValueError(f'decimal must be "." or ",", not {decimal!r}')


class Notation:
    """Reads the numbers of one file. It sees them first, to settle the decimal mark.

    `decimal` is the user's word on that, if any.
    """

    def __init__(self, cells: Iterable[str], decimal: str | None, delimiter: str = "") -> None:
        found = [m for m in map(_DECIMAL_MARK.match, cells) if m and not _AMBIGUOUS.fullmatch(m[0])]
        marks = {match[1] for match in found}
        # 1,234.5 shows both marks, and so settles what 1,234 is.
        is_shown = len(marks) == 1 and any("." in m[0] and "," in m[0] for m in found)
        self._decimal = decimal = decimal or (min(marks) if is_shown else None)
        # Spreadsheets save semicolons exactly where the comma is the decimal mark.
        marks = marks or {"," if delimiter == ";" else "."}
        self.mark = decimal or (marks.pop() if len(marks) == 1 else None)

    def plain(self, cell: str, where: str | Path) -> str:
        """The cell with a decimal point, an ordinary minus sign and no thousands marks."""
        number = unicodedata.normalize("NFKC", cell).replace("\u2212", "-")
        if negative := _ACCOUNTED.fullmatch(number):
            number = f"-{negative[1] or negative[2]}"
        if grouped := _GROUPED.fullmatch(number):
            mark = grouped[1]
            if self._decimal is None and _AMBIGUOUS.fullmatch(number):
                if mark != self.mark:
                    raise ValueError(
                        f"{where}: the {mark!r} in {number} may mark decimals or thousands: "
                        'pass decimal="," or decimal="."'
                    )
            elif mark != self._decimal:
                number = number.replace(mark, "")
        return number.replace(",", ".")
