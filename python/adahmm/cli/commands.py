"""The commands. The work is imported late, so that `--help` is quick."""

import gc
import shlex
import webbrowser
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Any

import click

from adahmm.cli import options
from adahmm.cli.messages import plain_messages
from adahmm.cli.options import PATH

if TYPE_CHECKING:
    from adahmm.folders import Results


@click.group(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="adahmm", message="adahmm %(version)s")
def main() -> None:
    """Find events in recordings, from a few labelled ones."""


@main.command()
@click.argument("folder", type=PATH)
@options.of_labels
@click.option("--evaluate/--no-evaluate", default=True, help="Whether to estimate the accuracy.")
@options.of_results
@options.of_features
@options.of_recordings
@options.of_cluster
def run(folder: Path, out: Path, **given: Any) -> None:
    """Learn from the label files in FOLDER, and label all of its recordings.

    Recordings are sound files, pose tracks from DeepLabCut or SLEAP, or tables of features. A
    label file has the name of its recording, as song1.txt has that of song1.wav.
    """
    with plain_messages():
        folders = _imported_folders()
        _report(folders.run(folder, out, **_as_settings(given)), given["quiet"])


@main.command()
@click.argument("folder", type=PATH)
@click.option("--browser/--no-browser", default=True, help="Whether to open the page.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="0 takes a free one.")
@options.of_labels
@options.of_results
@options.of_features
@options.of_recordings
def label(folder: Path, out: Path, browser: bool, port: int, **given: Any) -> None:
    """Label, hear and correct FOLDER in a browser, while the model learns from each edit."""
    with plain_messages():
        from adahmm.labelling import Server

        with Server(folder, out, port, **_as_settings(given)) as server:
            click.echo(server.address)
            if not given["quiet"]:
                click.echo("Each edit is saved as you make it. Ctrl+C stops the page.", err=True)
            if browser:  # A browser in the terminal would hold it until it was closed.
                Thread(target=webbrowser.open, args=[server.invitation], daemon=True).start()
            server.serve()


@main.command()
@click.argument("model", type=PATH)
@click.argument("files", type=PATH, nargs=-1, required=True)
@options.of_results
@options.of_recordings
@options.of_cluster
def segment(model: Path, files: tuple[Path, ...], out: Path, **given: Any) -> None:
    """Label more FILES or folders, with the MODEL that an earlier run saved."""
    with plain_messages():
        folders = _imported_folders()
        _report(folders.segment(model, files, out, **_as_settings(given)), given["quiet"])


@main.command()
@click.argument("folder", type=PATH, default="example")
def example(folder: Path) -> None:
    """Make a FOLDER of simulated birdsong to try the command on."""
    with plain_messages():
        from adahmm.datasets import make_example_folder

        make_example_folder(folder)
    click.echo("Made eight simulated songs, three of them labelled. Now try:")
    click.echo(f"  adahmm run {shlex.quote(str(folder))} --background silence --out results")


def _imported_folders() -> Any:
    from adahmm import folders

    gc.freeze()  # Or the collector would go through every library again, as events are made.
    return folders


def _as_settings(given: dict[str, Any]) -> dict[str, Any]:
    settings = dict(given, verbose=False if given["quiet"] else None)
    del settings["quiet"]
    to_last_label, in_files = (settings.pop(name, False) for name in ("complete", "complete_files"))
    return settings | {
        "complete": "files" if in_files else "to last label" if to_last_label else None
    }


def _report(results: "Results", quiet: bool) -> None:
    assert results.out
    if not quiet:
        click.echo(f"{results}\n\nOpen {results.out / 'report.html'} to see the results.")
    if failures := results.failures:
        more = f" (and {len(failures) - 1} more, which the notes name)" * (len(failures) > 1)
        raise ValueError(f"the results were made without a file{more}: {failures[0]}")
