"""The options of the commands, in the groups that several of them share."""

import re
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import click

Command = Callable[..., None]

PATH = click.Path(path_type=Path)
_UNITS = {"ms": 1e-3, "s": 1, "min": 60, "h": 3600, "d": 86400, None: 1}


def _positive(text: str) -> float:
    """A number such as 29.97 or 1/16000."""
    with suppress(ValueError, ArithmeticError):
        if (number := float(Fraction(text))) > 0:
            return number
    raise ValueError(f"{text!r} is not a positive number")


def _duration(text: str) -> float:
    """Seconds, or a number with a unit such as 5min."""
    match = re.fullmatch(r"(.*?) ?(ms|s|min|h|d)?", text)
    assert match
    return _positive(match[1]) * _UNITS[match[2]]


def _pairs(example: str) -> dict[str, Any]:
    def read(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
        if not all("=" in pair for pair in pairs):
            raise click.BadParameter(f"write two names, such as {example}")
        return dict(pair.split("=", 1) for pair in pairs)

    return {"multiple": True, "callback": read}


def _names(_: click.Context, __: click.Parameter, lists: tuple[str, ...]) -> list[str] | None:
    names = [name.strip() for names in lists for name in re.split(r",(?![^(]*\))", names)]
    return [name for name in names if name not in ("", "none")] if lists else None


def _group(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def add(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return add


_NAMES: dict[str, Any] = {"multiple": True, "callback": _names, "metavar": "A,B"}
_RATE: dict[str, Any] = {"type": _positive, "metavar": "RATE"}
_STEP: dict[str, Any] = {"type": _positive, "metavar": "SECONDS"}
_TIME: dict[str, Any] = {"type": _duration, "metavar": "TIME"}
_SHARE: dict[str, Any] = {"type": click.FloatRange(0, 1), "metavar": "P"}

of_labels = _group(
    click.option(
        "--background", metavar="NAME", help="A name for all that is none of your labels."
    ),
    click.option(
        "--complete",
        is_flag=True,
        help="Every event is labelled from the start up to each file's last label.",
    ),
    click.option(
        "--complete-files",
        is_flag=True,
        help="Every event is labelled in recordings that have labels.",
    ),
    click.option(
        "--labels", type=PATH, help="One table for all recordings, or a folder of labels."
    ),
    click.option(
        "--tier", metavar="NAME", help="The tier or subject to read, if there are several."
    ),
    click.option(
        "--only", metavar="LABEL", multiple=True, help="Keep just this label; may repeat."
    ),
    click.option(
        "--overlap/--no-overlap",
        default=None,
        help="Whether events may occur at once; by default, as the labels do.",
    ),
    click.option(
        "--classes",
        "n_classes",
        type=click.IntRange(1),
        metavar="N",
        help="How many to discover, if there are no labels.",
    ),
    click.option("--event-length", **_TIME, help="About how long the events to discover are."),
    click.option(
        "--rename",
        metavar="OLD=NEW",
        **_pairs("Walk=walk"),
        help="Rename or merge a label; may repeat.",
    ),
    click.option(
        "--column",
        "columns",
        metavar="ROLE=HEADER",
        **_pairs("label=Species"),
        help="An unusual header in a table of labels, such as label=Call; may repeat.",
    ),
    click.option(
        "--label-time-unit",
        **_STEP,
        help="One step of the labels' times, if their file has no unit.",
    ),
    click.option(
        "--label-times", type=click.Choice(["clock", "elapsed"]), help="What a label's 04:17:41 is."
    ),
    click.option(
        "--label-offset",
        type=float,
        metavar="SECONDS",
        help="The labels' time at the start of a recording.",
    ),
)

of_features = _group(
    click.option("--features", **_NAMES, help="The only columns or body parts to use."),
    click.option(
        "--band",
        type=float,
        nargs=2,
        metavar="LOW HIGH",
        help="The frequencies of a sound to use, in Hz.",
    ),
    click.option("--animals", **_NAMES, help="The tracked animals to use."),
    click.option(
        "--one-animal", is_flag=True, help="Points such as Nose_1 and Nose_2 are of one animal."
    ),
    click.option("--arena", **_NAMES, help="The tracked points that are fixed, or none."),
    click.option("--min-likelihood", **_SHARE, help="The least score of a tracked point."),
    click.option(
        "--seed",
        "random_state",
        type=click.IntRange(0),
        default=0,
        metavar="N",
        help="The random seed.",
    ),
)

of_results = _group(
    click.option("--out", type=PATH, default="results", help="The folder for the results."),
    click.option("--min-bout", **_TIME, help="The shortest event to report, such as 0.5 or 2min."),
    click.option(
        "--min-confidence", **_SHARE, help="Leave the time of less confident events unlabelled."
    ),
    click.option("--study", type=PATH, help="A table of each recording's group, subject or start."),
    click.option("--group-by", metavar="COLUMN", help="The column of that table to sum up by."),
    click.option("--bin", "bin_length", **_TIME, help="The length of the time bins, such as 5min."),
    click.option(
        "--suggestions",
        "n_suggestions",
        type=click.IntRange(1),
        default=10,
        metavar="N",
        help="How many stretches to offer for checking.",
    ),
    click.option("--quiet", "-q", is_flag=True, help="Print only notes and errors."),
)

of_cluster = click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="A Dask scheduler, such as tcp://10.0.0.5:8786, whose workers can read the same files.",
)

of_recordings = _group(
    click.option(
        "--frame-rate",
        **_RATE,
        help="Frames a second, for tracks and tables whose files do not say.",
    ),
    click.option(
        "--skip",
        metavar="PATTERN",
        multiple=True,
        help="Files or subfolders to pass over; may repeat.",
    ),
    click.option("--ignore", **_NAMES, help="Columns or body parts to leave out."),
    click.option(
        "--time-column", metavar="NAME", help="The column of a table that holds the time."
    ),
    click.option(
        "--time-unit", **_STEP, help="One step of a table's time column, if its header has no unit."
    ),
    click.option(
        "--time-zone", metavar="NAME", help="Where the recordings were made, such as Europe/London."
    ),
    click.option(
        "--date-order",
        type=click.Choice(["dmy", "mdy", "ymd"]),
        help="For dates such as 01/02/2024.",
    ),
    click.option("--row-rate", **_RATE, help="The true rows a second, whatever the files state."),
    click.option(
        "--skip-rows",
        type=click.IntRange(0),
        metavar="N",
        help="The lines above a table to pass over.",
    ),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--encoding", metavar="NAME", help="For text not in Unicode, such as cp1252."),
    click.option(
        "--blank-rows",
        type=click.Choice(["skip", "missing"]),
        help="What a blank row is, in a table with no time column.",
    ),
)
