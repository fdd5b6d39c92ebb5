"""The book and what has been learnt, as the JSON that the page reads."""

import math
from collections import Counter
from typing import Any

from adahmm._data.event_table import EventTable
from adahmm.events import Evaluation, EventDiscoverer, EventRecognizer
from adahmm.folders.edits import BACKGROUND, COMPLETE, EVENT, Mark
from adahmm.folders.project import Project
from adahmm.folders.report.timeline import missing_of, packed
from adahmm.folders.reported import background_of
from adahmm.labelling.book import Book
from adahmm.labelling.trainer import Learnt
from adahmm.plot.colours import PALETTE, QUIET

Json = dict[str, Any]


def of_project(project: Project) -> Json:
    """What stays the same while the features do."""
    return {
        "name": project.path.resolve().name,
        "kind": project.data.X[0].recipe["kind"],
        "quiet": project.settings.quiet,
        "palette": PALETTE,
        "grey": QUIET,
        "assumptions": [f"{topic}: {text}" for topic, text, _ in project.assumptions[:50]],
    }


def of_progress(project: Project, book: Book, learnt: Learnt) -> Json:
    counts, model = book.counts, learnt.model
    is_discovered = isinstance(model, EventDiscoverer)
    return {
        "edition": book.edition,
        "overlap": book.overlap,
        "recordings": [[name, own.total()] for name, own in counts.items()],
        "classes": sorted(sum(counts.values(), Counter()).items()),
        "discovered": model.classes_.tolist() if model and is_discovered else [],
        "background": model and background_of(model),
        "seesPieces": isinstance(model, EventRecognizer) and not model.model_.knows_edges,
        "doing": learnt.doing,
        "problem": learnt.problem,
        "unread": list(book.unread.values()),
        "notes": list(dict.fromkeys([*project.notes, *learnt.notes])),
        "suggestions": _open_suggestions(book, learnt),
        "suggestedAt": learnt.suggested_at,
        "accuracy": learnt.evaluation and _accuracy(learnt.evaluation),
        "evaluatedAt": learnt.evaluated_at,
        "written": learnt.written,
        "writtenAt": learnt.written_at,
    }


def of_recording(project: Project, book: Book, learnt: Learnt, name: str, seen: int) -> Json:
    """The predictions are left out if the page has `seen` their edition."""
    labels, found = book.labels[name], learnt.found.get(name)
    recording, edition = labels.recording, -1 if found is None else found.edition
    stated = dict(zip(project.own.names, project.own.complete or [], strict=False)).get(name, [])
    rate = project.own.frame_rate
    view = {
        "name": name,
        "start": recording.start and str(recording.start),
        "seconds": recording.seconds,
        "rate": recording.frame_rate,
        "missing": missing_of(recording),
        "hasVideo": recording.path in project.videos,
        "marks": [mark._asdict() for mark in labels.marks],
        "complete": [{"start": start / rate, "end": stop / rate} for start, stop in stated],
        "foundAt": edition,
    }
    if edition != seen:
        quiet = learnt.model and background_of(learnt.model)
        events = found.events if found else EventTable.of([])
        view["found"] = packed(events.without(quiet), found.frame_rate if found else 1)
    return view


def _open_suggestions(book: Book, learnt: Learnt) -> list[Json]:
    """Those that have not been answered since they were made."""
    offered, marks = [], dict[str, list[Mark]]()
    for name, found in learnt.suggestions:
        (event,), rate = found.events, found.frame_rate
        pick = Mark.of(event.start / rate, event.stop / rate, str(event.label))
        if name not in marks:
            marks[name] = book.labels[name].marks if name in book.labels else []
        answers = (m for m in marks[name] if not book.overlap or _is_about(m, pick.label))
        # A label's edge may lie up to half a frame from the suggestion's that touches it.
        core = pick._replace(start=pick.start + 0.5 / rate, end=pick.end - 0.5 / rate)
        if not any(mark.meets(core) for mark in answers):
            offered.append(
                {"recording": name, **pick._asdict(), "kind": EVENT, "confidence": event.confidence}
            )
    return offered


def _is_about(mark: Mark, label: str) -> bool:
    return mark.label == label or mark.kind in (BACKGROUND, COMPLETE)


def _accuracy(evaluation: Evaluation) -> Json:
    def known(value: float) -> float | None:
        return None if math.isnan(value) else float(value)

    frames = evaluation.frame_f1 or evaluation.frame_accuracy
    table = evaluation.by_class
    return {
        "overall": [
            ["Frame F1" if evaluation.frame_f1 else "Frame accuracy", *map(known, frames)],
            ["Event F1", *map(known, evaluation.event_f1)],
        ],
        "byClass": [
            [str(label), known(row["frame_f1"]), known(row["event_f1"])]
            for label, row in table.iterrows()
        ],
        "needsLabels": list(map(str, evaluation.needs_labels)),
    }
