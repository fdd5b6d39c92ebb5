"""ELAN's annotation files."""

from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from adahmm._support.extras import require
from adahmm.io.source import Source
from adahmm.io.spans import Span, Track, Tracks, refuse_overlaps

STEPS_PER_SECOND = 1000


def read(source: Source) -> Tracks:
    pympi = require("pympi", "io")
    try:
        document = pympi.Eaf(str(source.path.resolve()), suppress_version_warning=True)
    except Exception as error:  # pympi raises a bare Exception, whose context has the line.
        raise ValueError(
            f"{source.path} is damaged, or is not an ELAN file: {error.__context__ or repr(error)}"
        ) from error
    try:
        extents = _extents(document)
        return {
            Track(tier=name): [
                Span(*extents[key], label.strip(), f"{source.path}, annotation {key}")
                for key, label in _labels(tier).items()
            ]
            for name, tier in document.tiers.items()
        }
    except KeyError as error:
        raise ValueError(f"{source.path}: nothing in the file gives {error} a time") from error


def write(path: Path, spans: list[Span], track: Track) -> None:
    pympi = require("pympi", "io")
    refuse_overlaps(spans, "ELAN")
    document = pympi.Eaf(author="")
    document.remove_tier("default")
    tier = track.tier or "events"
    document.add_tier(tier)
    for span in spans:
        start, end = round(span.start * STEPS_PER_SECOND), round(span.end * STEPS_PER_SECOND)
        document.add_annotation(tier, start, end, span.label)
    document.to_file(str(path))


def _labels(tier: Any) -> dict[str, str]:
    aligned, referring, *_ = tier
    return {key: entry[2] for key, entry in aligned.items()} | {
        key: entry[1] for key, entry in referring.items()
    }


def _extents(document: Any) -> dict[str, tuple[float, float]]:
    """The start and end of each annotation. Those without times share their parent's evenly."""
    slots = {key: ms / STEPS_PER_SECOND for key, ms in document.timeslots.items() if ms is not None}
    extents: dict[str, tuple[float, float]] = {}
    for aligned, referring, *_ in _parents_first(document.tiers):
        _fill_slots(slots, {start: end for start, end, *_ in aligned.values()})
        extents |= {key: (slots[start], slots[end]) for key, (start, end, *_) in aligned.items()}
        children = defaultdict(list)
        for key, (parent, *_) in referring.items():
            children[parent].append(key)
        following = {entry[2]: key for key, entry in referring.items() if entry[2]}
        for parent, keys in children.items():
            ordered = [key for key in keys if not referring[key][2]]
            while len(ordered) < len(keys):
                ordered.append(following[ordered[-1]])
            start, end = extents[parent]
            edges = np.linspace(start, end, len(keys) + 1).tolist()
            extents.update(zip(ordered, pairwise(edges), strict=True))
    return extents


def _parents_first(tiers: dict[str, Any]) -> list[Any]:
    def depth(name: str) -> int:
        ancestors = 0
        while (name := tiers[name][2].get("PARENT_REF")) and ancestors < len(tiers):
            ancestors += 1
        return ancestors

    return [tiers[name] for name in sorted(tiers, key=depth)]


def _fill_slots(slots: dict[str, float], following: dict[str, str]) -> None:
    """Space the time slots that have no time evenly between their neighbours that do."""
    for first in [slot for slot in following if slot in slots]:
        chain = [first, following[first]]
        while chain[-1] not in slots and len(chain) <= len(following):
            chain.append(following[chain[-1]])
        if len(chain) > 2:
            times = np.linspace(slots[first], slots[chain[-1]], len(chain)).tolist()
            slots.update(zip(chain, times, strict=True))
