"""Errors and warnings as a terminal should show them: short, and in the command's own words."""

import io
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click


@contextmanager
def plain_messages() -> Iterator[None]:
    """Show a warning as one line, and end on bad input with one line and the status 1."""

    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        click.echo(f"Note: {_respelt(str(message))}", err=True)

    if isinstance(sys.stdout, io.TextIOWrapper):  # Its encoding may lack a label's letters.
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.showwarning = show
        try:
            yield
        except (ValueError, OSError, MemoryError, ImportError) as error:
            text = str(error) or "there is not enough memory"
            if isinstance(error, OSError) and error.filename:
                text = f"{error.filename}: {error.strerror}"
            raise click.ClickException(_respelt(text)) from error


def _respelt(text: str) -> str:
    """On one line, with Python's `frame_rate=` as `--frame-rate`."""
    options = {each.name: each.opts[0] for each in click.get_current_context().command.params}

    def respell(match: re.Match[str]) -> str:
        if match[1] not in options:
            return match[0]
        return options[match[1]] + " " * bool(match[2])

    def spell_roles(match: re.Match[str]) -> str:
        return " ".join(f"--column {role}=HEADER" for role in re.findall(r'"(\w+)":', match[0]))

    line = re.sub(r"columns=\{.*?\}", spell_roles, " ".join(text.split()))
    line = re.sub(r"(?<=[ (])(\w+)=(?=([^ ,;:)])?)", respell, line)
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in line)
