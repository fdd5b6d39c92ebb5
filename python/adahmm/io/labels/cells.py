"""Text in a table's cells, which a spreadsheet must not take for anything else."""

import re

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# What a spreadsheet would run as a formula, or respell as a number, a date or a truth value.
# A plain whole number comes back as it was, so it is left alone.
_NOT_TEXT = re.compile(
    rf"""'*(?!(?:0|[1-9]\d{{0,10}})$)
    (?: [\t\r\n]*[=+\-@\#].* | true | false
      | [(.$€£]*\d[\d\s.,:/%()e+\-$€£]*(?:[ap]m?)?
      | (?:\d+[\s/-]*)?{_MONTH}[\s/-]*\d[\d\s,/-]* | \d+[\s/-]*{_MONTH} )""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)


def guarded(text: str) -> str:
    return f"'{text}" if _NOT_TEXT.fullmatch(text) else text


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _NOT_TEXT.fullmatch(cell[1:]) else cell


def quoted(cell: str) -> str:
    """In quotes if it holds any delimiter, since spreadsheets differ in the one they expect."""
    return '"' + cell.replace('"', '""') + '"' if re.search(r'[,;|\t\r\n"]', cell) else cell
