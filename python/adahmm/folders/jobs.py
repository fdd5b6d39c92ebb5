"""The whole jobs: learn from a folder, and apply what was learnt to more files."""

import heapq
import os
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from adahmm._data.event import Event
from adahmm._data.spans import Spans
from adahmm._support.types import FilePath
from adahmm.folders import manifest
from adahmm.folders.cache import FeatureCache
from adahmm.folders.decoding import Given, decode_all
from adahmm.folders.label_files import LabelStyle
from adahmm.folders.learning import Folder
from adahmm.folders.notes import Assumption, Failures, noting, recorded
from adahmm.folders.output import ResultsFolder, place_to_segment
from adahmm.folders.pairing import recording_names
from adahmm.folders.project import Project
from adahmm.folders.recordings import Recording, assumptions_of, warn_of_left_out
from adahmm.folders.reported import AnyEstimator
from adahmm.folders.results import Results, Segmented, refuse_others
from adahmm.folders.settings import Settings
from adahmm.folders.sorting import find_recordings
from adahmm.folders.stored import Reader
from adahmm.folders.study import Study
from adahmm.storage import load

_TABLES_AND_REPORT = (manifest.EVENTS, manifest.SUMMARY, manifest.REPORT)


def read_folder(folder: FilePath, **options: Any) -> Folder:
    """Read each recording in `folder` as features, with its labels. Any bad file is an error.

    The `options` are those of `Settings`, such as `frame_rate`, `labels` and `complete`.
    """
    data = Project(folder, strict=True, **options).data
    return replace(data, X=[x.read() for x in data.X])


def run(
    folder: FilePath, out: FilePath | None = None, *, evaluate: bool = True, **options: Any
) -> Results:
    """Learn from a folder's label files, and find the events in all of its recordings.

    A file that cannot be used gets a warning and a place in `failures`, and the rest go on.

    Args:
        out: The folder to write the results into, if any.
        evaluate: Whether to estimate the accuracy, which takes several more fits. Pose tracks
            need those on a first run anyway, to choose their features.
        options: Those of `Settings`, such as `background`, `frame_rate` and `complete`.
    """
    if out is None:
        return Project(folder, **options).run(evaluate)
    with ResultsFolder(Path(out)) as target:
        return run_into(target, Project(folder, out, **options), evaluate)


def run_into(target: ResultsFolder, project: Project, evaluate: bool = True) -> Results:
    names = {recording.path: recording.name for recording in project.recordings}
    refuse_others(target, names)
    _check_early(target, names, [manifest.MODEL], project.inputs)
    results = project.run(evaluate)
    results.write_into(target)
    return replace(results, out=target.path)


def segment(
    model: FilePath | AnyEstimator,
    files: FilePath | Iterable[FilePath],
    out: FilePath | None = None,
    **options: Any,
) -> Results:
    """Find the events in more files or folders, with a model from `run` or the path of one.

    If `out` holds another job's results, these go into a
    subfolder. The `options` are those of `Settings`, but for those of labels and features. An
    `EventRecognizer` that was fitted on tables in Python will do too, with their `frame_rate`.
    """
    settings, notes = Settings(**options), list[str]()
    settings.refuse_learning()
    recognizer, inputs = (model, []) if isinstance(model, AnyEstimator) else _load(model)
    places = [files] if isinstance(files, str | os.PathLike) else files
    kind = getattr(recognizer, "recipe_", {}).get("kind", "table")
    with noting(notes):
        paths, table = find_recordings(places, kind, settings, None if out is None else Path(out))
        names = dict(zip(paths, recording_names(paths), strict=True))
        study, inputs = Study(table, names, settings), [*inputs, *paths, *filter(None, [table])]
        with nullcontext() if out is None else place_to_segment(Path(out), names) as target:
            if target:
                _check_early(target, names, [], inputs)
            results = replace(
                _segment(recognizer, names, study, settings), inputs=inputs, notes=notes
            )
            if target:
                results.write_into(target)
    return replace(results, out=target.path if target else None)


def _segment(
    recognizer: AnyEstimator, names: dict[Path, str], study: Study, settings: Settings
) -> Results:
    style = LabelStyle(**getattr(recognizer, "label_style_", {}))
    recipe, failures = getattr(recognizer, "recipe_", {}), Failures()
    reader = Reader(FeatureCache(), recipe, settings.of_recordings)
    for path in () if recipe else names:  # A model from Python takes the first file's recipe.
        with Failures().of(path), recorded():
            x = reader.describe(path, 0)
            recognizer.segment(x.read(Spans.of([(0, 1)])))
            recipe = x.recipe
            break
    given = dict.fromkeys(names, Given())
    found = decode_all(recognizer, replace(reader, chosen=recipe), given, settings, failures)
    if not found:
        failures.raise_any()
    zone = settings.time_zone
    recordings = [
        Recording.of(names[path], path, own.x, study, zone) for path, own in found.items()
    ]
    segmented = [
        Segmented(recording, own.events, None, own.picture, style)
        for recording, own in zip(recordings, found.values(), strict=True)
    ]
    warn_of_left_out(recordings)
    failures.warn()
    rate = Assumption("frame rate", f"{recipe['frame_rate']:.6g} a second, the model's", "row_rate")
    return Results(
        recognizer=recognizer,
        frame_rate=recipe["frame_rate"],
        recordings=segmented,
        suggestions=_least_sure(segmented, settings.n_suggestions),
        inputs=[],
        failures=failures.messages(),
        assumptions=[rate, *assumptions_of(recordings, study)],
        group_by=study.group_by,
        bin_length=settings.bin_length,
    )


def _check_early(
    target: ResultsFolder, recordings: dict[Path, str], more: list[str], inputs: list[Path]
) -> None:
    """Refuse, before any long work, what would be refused after it."""
    names = set(recordings.values())
    earlier = [
        n
        for n in manifest.read_manifest(target.path)
        if "/" not in n and manifest.recording_of(n) in names
    ]
    target.check([*_TABLES_AND_REPORT, *more, *earlier], inputs)


def _load(path: FilePath) -> tuple[AnyEstimator, list[Path]]:
    model = load(path)
    if not isinstance(model, AnyEstimator):
        raise ValueError(f"{path} holds a {type(model).__name__}, which does not find events")
    return model, [Path(path)]


def _least_sure(recordings: list[Segmented], count: int) -> list[tuple[str, Event]]:
    events = (
        (each.name, event)
        for each in recordings
        for event in each.found[np.sort(each.found.confidences.argsort(kind="stable")[:count])]
    )
    return heapq.nsmallest(count, events, key=lambda pair: pair[1].confidence or 0)
