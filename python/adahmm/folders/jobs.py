"""The two whole jobs: learn from a folder, and apply what was learnt to more files."""

import heapq
import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from adahmm._data.event import Event
from adahmm._support.checks import check_integer
from adahmm._support.progress import Progress
from adahmm._support.types import FilePath
from adahmm.events import Evaluation, EventRecognizer, FileRecognizer, evaluate
from adahmm.folders import output
from adahmm.folders.label_files import LabelStyle
from adahmm.folders.pairing import recording_names
from adahmm.folders.reading import Folder, RecordingReader, read_folder
from adahmm.folders.report.signal import draw
from adahmm.folders.results import Results, Segmented
from adahmm.folders.sorting import find_recordings
from adahmm.storage import load

_UNNAMED_BACKGROUND = "other"
_TABLES_AND_REPORT = (output.EVENTS, output.SUMMARY, output.REPORT)


def run(
    folder: FilePath,
    out: FilePath | None = None,
    *,
    background: str | None = None,
    evaluate: bool = True,
    n_suggestions: int = 10,
    random_state: Any = 0,
    verbose: bool | None = None,
    **reading: Any,
) -> Results:
    """Learn from a folder's label files, and find the events in all of its recordings.

    Args:
        out: The folder to write the results into, if any.
        background: A name for whatever is none of the labelled events. It is "other" if the
            labels have one class, or are `complete`.
        evaluate: Whether to estimate the accuracy, which takes several more fits. Pose tracks
            need those anyway, to choose their features.
        n_suggestions: How many stretches to offer for checking.
        reading: The options of `read_folder`, such as `frame_rate`, `labels` and `complete`.
    """
    check_integer("n_suggestions", n_suggestions)
    with _noting() as notes:
        if out is not None:
            output.check_free(Path(out), [*_TABLES_AND_REPORT, output.MODEL], [])
        data = read_folder(folder, verbose=verbose, **reading)
        background = _background(data, background)
        recognizer = FileRecognizer(
            background=background, random_state=random_state, verbose=verbose
        )
        evaluation, is_pose = None, data.X[0].recipe["kind"] == "pose"
        if is_pose and (evaluation := _estimate(recognizer, data)):
            data, evaluation = _with_better_detail(recognizer, data, evaluation)
        recognizer.fit(data.X, data.y, complete=data.complete)
        if evaluate and not is_pose:
            evaluation = _estimate(recognizer, data)
        usual = next(style for style in data.styles if style)
        recognizer.recipe_ = data.X[0].recipe
        recognizer.label_style_ = usual._asdict()
        known = data.known(background)
        found = recognizer.segment(data.X, known=known)
        suggestions = recognizer.suggest(data.X, known, n_suggestions)
    recordings = [
        Segmented(name, len(x), events, labels, draw(x, len(data.X)), style or usual)
        for name, x, events, labels, style in zip(
            data.names, data.X, found, data.y, data.styles, strict=True
        )
    ]
    named = [(data.names[index], event) for index, event in suggestions]
    inputs = data.paths + data.label_files
    results = Results(
        recognizer, data.frame_rate, recordings, named, inputs, evaluation, notes, True
    )
    if out is not None:
        results.write(out)
    return results


def segment(
    model: FilePath | EventRecognizer,
    files: FilePath | Iterable[FilePath],
    out: FilePath | None = None,
    *,
    n_suggestions: int = 10,
    verbose: bool | None = None,
    **reading: Any,
) -> Results:
    """Find the events in more files or folders, with a model from `run` or the path of one.

    One recording is in memory at a time. `reading` takes the options of `io.read_recording`. An
    `EventRecognizer` that was fitted on tables in Python will do too, with their `frame_rate`.
    """
    check_integer("n_suggestions", n_suggestions)
    recognizer, inputs = (model, []) if isinstance(model, EventRecognizer) else _load(model)
    style = LabelStyle(**getattr(recognizer, "label_style_", {}))
    recipe = getattr(recognizer, "recipe_", {})
    reader = RecordingReader(recipe, **reading)
    places = [files] if isinstance(files, str | os.PathLike) else files
    recordings = []
    with _noting() as notes:
        paths = find_recordings(places, recipe.get("kind", "table"), reading.get("encoding"))
        if out is not None:
            output.check_free(Path(out), _TABLES_AND_REPORT, paths)
        with Progress(verbose, len(paths), "segmenting", unit="files") as bar:
            for name, path in zip(recording_names(paths), paths, strict=True):
                x = reader.read(path)
                try:
                    events = recognizer.segment(x)
                except ValueError as error:
                    raise ValueError(f"{path} does not suit the model: {error}") from error
                recordings.append(Segmented(name, len(x), events, None, draw(x, len(paths)), style))
                bar.update()
    doubtful = _least_sure(recordings, n_suggestions)
    results = Results(recognizer, x.frame_rate, recordings, doubtful, inputs + paths, notes=notes)
    if out is not None:
        results.write(out)
    return results


def _background(data: Folder, given: str | None) -> str | None:
    classes = {event.label for events in data.y for event in events or []}
    if classes == {given or _UNNAMED_BACKGROUND}:
        raise ValueError(f"the only label is {classes.pop()!r}: give background= another name")
    needs_one = len(classes) == 1 or data.complete is not None
    return given or (_UNNAMED_BACKGROUND if needs_one else None)


def _estimate(recognizer: EventRecognizer, data: Folder) -> Evaluation | None:
    try:
        return evaluate(recognizer, data.X, data.y, complete=data.complete)
    except ValueError as error:
        warnings.warn(f"the accuracy was not estimated: {error}", stacklevel=3)
        return None


def _with_better_detail(
    recognizer: EventRecognizer, data: Folder, evaluation: Evaluation
) -> tuple[Folder, Evaluation]:
    """Pose features with or without those of single parts, as the held-out labels prefer.

    Grooming needs the parts, but their many columns can drown the few that show a chase.
    """
    coarse = data.with_recipe(detail=False)
    rival = evaluate(recognizer, coarse.X, coarse.y, complete=coarse.complete)
    lead = evaluation.by_class["frame_f1"].mean() - rival.by_class["frame_f1"].mean()
    # The many columns must win by more than the estimate's standard error.
    doubt = (rival.frame_accuracy.high - rival.frame_accuracy.low) / 3.3
    return (data, evaluation) if lead > doubt else (coarse, rival)


def _load(path: FilePath) -> tuple[EventRecognizer, list[Path]]:
    model = load(path)
    if not isinstance(model, EventRecognizer):
        raise ValueError(f"{path} holds a {type(model).__name__}, which does not find events")
    return model, [Path(path)]


def _least_sure(recordings: list[Segmented], count: int) -> list[tuple[str, Event]]:
    events = ((recording.name, event) for recording in recordings for event in recording.events)
    return heapq.nsmallest(count, events, key=lambda pair: pair[1].confidence or 0)


@contextmanager
def _noting() -> Iterator[list[str]]:
    """Keep the text of each warning to the user, for the report, and still show it."""
    notes: list[str] = []
    with warnings.catch_warnings():
        show = warnings.showwarning

        def note(message: Warning | str, category: type[Warning], *place: Any, **more: Any) -> None:
            if str(message) not in notes:
                show(message, category, *place, **more)
                if issubclass(category, UserWarning):
                    notes.append(str(message))

        warnings.showwarning = note
        yield notes
