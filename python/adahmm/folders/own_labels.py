"""The user's own labels of a whole folder: the first ones, with their corrections."""

import warnings
from itertools import combinations
from pathlib import Path

from adahmm._data.columns import briefly
from adahmm._data.event import Event
from adahmm.events import merge_labels
from adahmm.folders import tiers
from adahmm.folders.label_files import LabelStyle, Sources
from adahmm.folders.learning import Folder
from adahmm.folders.notes import Failures
from adahmm.folders.recordings import Recording
from adahmm.folders.settings import Settings
from adahmm.folders.stored import StoredFeatures
from adahmm.io.labels.spans import Span


def read_own_labels(
    recordings: list[Recording],
    X: list[StoredFeatures],
    sources: tuple[Sources, Sources],
    settings: Settings,
    failures: Failures,
) -> tuple[Folder, dict[Path, LabelStyle]]:
    """`sources` are the labels and the corrections. Any that fails is taken out of them."""
    first, overlap, styles = sources[0] or sources[1], settings.overlap, dict[Path, LabelStyle]()
    are_tiered = any(len(source.tiers) > 1 for source in first.values())
    if overlap is None:
        overlap = are_tiered or tiers.mean_to_overlap(spans_of(first))
    named = []
    if are_tiered and overlap:
        _refuse_strangers(first)
        named = sorted({tier for each in sources for own in each.values() for tier in own.tiers})

    def read(each: Sources, recording: Recording) -> list[Event] | None:
        if source := each.pop(recording.path, None):
            with failures.of(source.file.path):
                events = source.events(recording, overlap, named)
                styles.setdefault(recording.path, source.style(recording)._replace(tiers=named))
                each[recording.path] = source
                return events
        return None

    given, checked = ([read(each, recording) for recording in recordings] for each in sources)
    exclusive = [
        tier
        for tier in named
        if not any(tiers.overlap(tiers.of_tier(own or [], tier, named)) for own in given)
    ]
    y = list(given)
    for i, (old, new) in enumerate(zip(given, checked, strict=True)):
        if new and overlap:
            y[i] = tiers.merged(old or [], new, named, exclusive, settings.quiet)
        elif new:
            (y[i],) = merge_labels([old or []], [new])
    if settings.overlap is None and not overlap:
        _warn_of_new_classes(given, checked, settings.quiet)
    stretches = [_complete(*pair, settings) for pair in zip(given, recordings, strict=True)]
    folder = Folder(
        [recording.name for recording in recordings],
        [recording.path for recording in recordings],
        X,
        y,
        stretches if settings.complete else None,
        overlap,
        named,
        exclusive,
        [own.lacks(named) if (own := sources[0].get(r.path)) else [] for r in recordings],
    )
    return folder, styles


def spans_of(sources: Sources) -> list[list[Span]]:
    spans = []
    for source in sources.values():
        with Failures().of(source.file.path):  # It is reported when its events are read.
            spans.append(source.spans())
    return spans


def _complete(
    given: list[Event] | None, recording: Recording, settings: Settings
) -> list[tuple[int, int]]:
    if settings.complete == "files":
        return [] if given is None else [(0, recording.n_frames)]
    return [(0, max(event.stop for event in given))] if given else []


def _refuse_strangers(sources: Sources) -> None:
    """Each tier is looked for in every recording, which is wrong for individuals' own names."""
    files = {tuple(own.tiers): own.file.path for own in sources.values() if len(own.tiers) > 1}
    for first, second in combinations(files, 2):
        if not set(first) & set(second):
            raise ValueError(
                f"{files[first].name} labels {briefly(first)} and {files[second].name} "
                f"{briefly(second)}, so nothing says who is in which recording: give the subjects "
                "the same names in every file, such as resident and intruder"
            )


def _warn_of_new_classes(given: tiers.Labels, checked: tiers.Labels, quiet: str) -> None:
    """A new class that is often on top of old labels may replace them, or occur with them."""
    known = {quiet, *(event.label for events in given for event in events or [])}
    covering = [
        new.label
        for olds, news in zip(given, checked, strict=True)
        for new in news or []
        if new.label not in known and any(tiers.overlap([old, new]) for old in olds or [])
    ]
    if len(covering) > 1:
        warnings.warn(
            f"the corrections to {briefly(sorted({*map(str, covering)}))} replace your first "
            "labels where they meet: to keep both, pass overlap=",
            stacklevel=2,
        )
