"""The commands and their options. The work is imported late, so that `--help` is quick."""

import shlex
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import click

from adahmm.cli.messages import plain_messages

_PATH = click.Path(path_type=Path)


def _positive(text: str) -> float:
    """A number such as 29.97 or 1/16000."""
    with suppress(ValueError, ArithmeticError):
        if (number := float(Fraction(text))) > 0:
            return number
    raise ValueError(f"{text!r} is not a positive number")


def _shared_options(command: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.option("--out", type=_PATH, default="results", help="The folder for the results."),
        click.option(
            "--frame-rate",
            type=_positive,
            metavar="RATE",
            help="Frames a second, for tracks and tables whose files do not say.",
        ),
        click.option(
            "--suggestions",
            "n_suggestions",
            type=click.IntRange(1),
            default=10,
            metavar="N",
            help="How many stretches to offer for checking.",
        ),
        click.option(
            "--time-unit",
            type=_positive,
            metavar="SECONDS",
            help="One step of a table's time column, if its header has no unit.",
        ),
        click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
        click.option("--encoding", metavar="NAME", help="For text not in Unicode, such as cp1252."),
        click.option(
            "--blank-rows",
            type=click.Choice(["skip", "missing"]),
            help="What a blank row is, in a table with no time column.",
        ),
        click.option("--quiet", "-q", is_flag=True, help="Print only notes and errors."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def _roles(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("write a role and a header, such as label=Species")
    return dict(pair.split("=", 1) for pair in pairs)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="adahmm", message="adahmm %(version)s")
def main() -> None:
    """Find events in recordings, from a few labelled ones."""


@main.command()
@click.argument("folder", type=_PATH)
@click.option("--background", metavar="NAME", help="A name for all that is none of your labels.")
@click.option(
    "--complete",
    is_flag=True,
    help="Every event is labelled from the start up to each file's last label.",
)
@click.option(
    "--complete-files", is_flag=True, help="Every event is labelled in recordings that have labels."
)
@click.option("--labels", type=_PATH, help="One table for all recordings, or a folder of labels.")
@click.option("--tier", metavar="NAME", help="The tier or subject to read, if there are several.")
@click.option("--only", metavar="LABEL", multiple=True, help="Keep just this label; may repeat.")
@_shared_options
@click.option(
    "--column",
    "columns",
    metavar="ROLE=HEADER",
    multiple=True,
    callback=_roles,
    help="An unusual header in a table of labels, such as label=Call; may repeat.",
)
@click.option(
    "--label-time-unit",
    type=_positive,
    metavar="SECONDS",
    help="One step of the labels' times, if their file has no unit.",
)
@click.option("--evaluate/--no-evaluate", default=True, help="Whether to estimate the accuracy.")
@click.option(
    "--seed",
    "random_state",
    type=click.IntRange(0),
    default=0,
    metavar="N",
    help="The random seed.",
)
def run(
    folder: Path, out: Path, complete: bool, complete_files: bool, quiet: bool, **options: Any
) -> None:
    """Learn from the label files in FOLDER, and label all of its recordings.

    Recordings are sound files, pose tracks from DeepLabCut or SLEAP, or tables of features. A
    label file has the name of its recording, as song1.txt has that of song1.wav.
    """
    with plain_messages():
        from adahmm import folders

        extent = "files" if complete_files else "to last label" if complete else None
        verbose = False if quiet else None
        _report(folders.run(folder, out, complete=extent, verbose=verbose, **options), out, quiet)


@main.command()
@click.argument("model", type=_PATH)
@click.argument("files", type=_PATH, nargs=-1, required=True)
@_shared_options
def segment(model: Path, files: tuple[Path, ...], out: Path, quiet: bool, **options: Any) -> None:
    """Label more FILES or folders, with the MODEL that an earlier run saved."""
    with plain_messages():
        from adahmm import folders

        verbose = False if quiet else None
        _report(folders.segment(model, files, out, verbose=verbose, **options), out, quiet)


@main.command()
@click.argument("folder", type=_PATH, default="example")
def example(folder: Path) -> None:
    """Make a FOLDER of simulated birdsong to try the command on."""
    with plain_messages():
        from adahmm.datasets import make_example_folder

        make_example_folder(folder)
    click.echo("Made eight simulated songs, three of them labelled. Now try:")
    click.echo(f"  adahmm run {shlex.quote(str(folder))} --background silence --out results")


def _report(results: object, out: Path, quiet: bool) -> None:
    if not quiet:
        click.echo(f"{results}\n\nOpen {out / 'report.html'} to see the results.")
