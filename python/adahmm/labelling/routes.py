"""What the page can ask for. A recording is named, and never given by its path."""

import functools
import math
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

from flask import Blueprint, Response, abort, request, send_file

from adahmm.events import EventDiscoverer
from adahmm.folders import manifest
from adahmm.folders.edits import ABSENT, BACKGROUND, COMPLETE, EVENT, Mark
from adahmm.folders.report import timeline
from adahmm.folders.stored import StoredFeatures
from adahmm.labelling import media, views
from adahmm.labelling.book import Book, Change, Stale, tidy
from adahmm.labelling.trainer import Trainer
from adahmm.labelling.views import Json

_STATIC = Path(__file__).with_name("static")
_WIDEST = 8000  # pixels of a picture
_MOST_EVENTS = 300_000  # among which the examples of discovered classes are chosen


def make_routes(book: Book, trainer: Trainer, out: Path) -> Blueprint:
    routes = Blueprint("page", __name__, static_folder=_STATIC, static_url_path="/static")
    skeletons = media.Skeletons(trainer.project.settings, trainer.project.data.X[0])
    quiet = trainer.project.settings.quiet
    read = functools.lru_cache(1)(StoredFeatures.read)

    def shown() -> tuple[Path, StoredFeatures]:
        data = trainer.project.data
        index = data.names.index(_named(request.args["recording"], book))
        return data.paths[index], data.X[index]

    def done(ticket: str | None) -> Json:
        trainer.wake()
        return {"ticket": ticket}

    @routes.get("/")
    def page() -> Response:
        return send_file(_STATIC / "index.html")

    @routes.get("/static/timeline.js")
    def drawing() -> Response:
        return send_file(timeline.SCRIPT, "text/javascript")

    @routes.get("/project")
    def project() -> Json:
        edition = book.edition
        book.reread()
        if book.edition != edition:
            trainer.wake()
        return views.of_project(trainer.project)

    @routes.get("/state")
    def state() -> Json:
        learnt, name = trainer.learnt, request.args.get("recording", "")
        name = name if name in book.labels else next(iter(book.labels))
        trainer.focus, version = name, f"{book.edition}.{learnt.version}"
        if request.args.get("version") == version:
            return {"version": version}
        seen = request.args.get("foundAt", -2, int)
        return {
            "version": version,
            "progress": views.of_progress(trainer.project, book, learnt),
            "recording": views.of_recording(trainer.project, book, learnt, name, seen),
        }

    @routes.get("/picture")
    def picture() -> Json:
        width = min(max(int(request.args["width"]), 1), _WIDEST)
        path, x = shown()
        return asdict(media.picture(path, read(x), *_stretch(), width))

    @routes.get("/sound")
    def sound() -> Response:
        path, x = shown()
        if x.recipe["kind"] != "audio":
            abort(404, "that recording has no sound")
        return Response(media.clip(path, *_stretch()), mimetype="audio/wav")

    @routes.get("/skeletons")
    def poses() -> Json:
        (path, x), (start, end) = shown(), _stretch()
        if x.recipe["kind"] != "pose":
            abort(404, "that recording has no tracks")
        return skeletons.between(path, round(start * x.frame_rate), round(end * x.frame_rate))

    @routes.get("/video")
    def video() -> Response:
        path = trainer.project.videos.get(shown()[0]) or abort(404, "that recording has no video")
        return send_file(path.absolute())

    @routes.get("/report")
    def report() -> Response:
        if manifest.REPORT not in manifest.read_manifest(out):
            abort(404, "no results have been written")
        return send_file((out / manifest.REPORT).absolute())

    @routes.post("/edit")
    def edit() -> Json:
        read = functools.partial(_mark, quiet=quiet)
        removed, added = ([*map(read, _field(key, list))] for key in ("remove", "add"))
        added = [mark._replace(label=tidy(mark.label)) for mark in added]
        return done(book.edit({_named(_field("recording", str), book): Change(removed, added)}))

    @routes.post("/rename")
    def rename() -> Json:
        if not (new := tidy(_field("new", str))):
            raise ValueError("a class needs a name")
        return done(book.rename(_field("old", str), new))

    @routes.post("/name")
    def name_classes() -> Json:
        """The examples of the discovered classes become labels. No name means background."""
        learnt = trainer.learnt
        if not isinstance(learnt.model, EventDiscoverer) or learnt.suggested_at != book.edition:
            raise Stale("the discovered classes are not ready, or there are labels now")
        names = {old: tidy(str(new)) for old, new in _field("names", dict).items()}
        if not any(names.values()):
            raise ValueError("give at least one of the classes a name")
        return done(book.edit(_examples(trainer, names, quiet)))

    @routes.post("/undo")
    def undo() -> Json:
        answer = done(ticket := book.undo(_field("ticket", str)))
        if place := book.place_of(ticket):
            answer["place"] = {"recording": place[0], **place[1]._asdict()}
        return answer

    @routes.post("/overlap")
    def overlap() -> Json:
        book.allow_overlap(_field("overlap", bool))
        return done(None)

    @routes.post("/write")
    def write() -> Json:
        book.reread()
        trainer.wake(write=True)
        return {}

    return routes


def _examples(trainer: Trainer, names: dict[str, str], quiet: str) -> dict[str, Change]:
    learnt, data = trainer.learnt, trainer.project.data
    assert isinstance(learnt.model, EventDiscoverer)
    count = max(Counter(found.events.labels[0] for _, found in learnt.suggestions).values())
    rate, most = data.frame_rate, -(-_MOST_EVENTS // len(data.names))
    found = [list(learnt.found[name].events[:most]) for name in data.names]
    changes = {}
    labels = learnt.model.labels(data.X, names, count, found=found)
    for name, events in zip(data.names, labels, strict=True):
        marks = [Mark.of(e.start / rate, e.stop / rate, str(e.label)) for e in events]
        if marks := [m if m.label else m._replace(label=quiet, kind=BACKGROUND) for m in marks]:
            changes[name] = Change([], marks)
    return changes


def _named(name: str, book: Book) -> str:
    return name if name in book.labels else abort(404, "there is no such recording")


def _stretch() -> tuple[float, float]:
    start, end = float(request.args["start"]), float(request.args["end"])
    if not 0 <= start < end < math.inf:
        raise ValueError("a stretch must start at 0 or later, and end after it starts")
    return start, end


def _field(name: str, kind: Any, fields: Any = None) -> Any:
    fields = request.get_json() if fields is None else fields
    if not isinstance(fields, dict) or not isinstance(fields.get(name), kind):
        raise ValueError(f"the request has no proper {name}")
    return fields[name]


def _mark(fields: Any, quiet: str) -> Mark:
    start, end = (_field(key, int | float, fields or {}) for key in ("start", "end"))
    label, kind = (_field(key, str, fields) for key in ("label", "kind"))
    label = {BACKGROUND: quiet, COMPLETE: ""}.get(kind, label)
    if kind not in (EVENT, BACKGROUND, COMPLETE, ABSENT) or not 0 <= start <= end < 1e12:
        raise ValueError("the request has no proper label")
    if kind != COMPLETE and not label.strip():
        raise ValueError("a class needs a name")
    return Mark.of(start, end, label, kind)
