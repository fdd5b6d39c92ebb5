"""The thread that learns from each edit, so that the page never waits for a fit."""

import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from adahmm._data.event_table import EventTable
from adahmm._support.progress import Interrupted, interruptible
from adahmm.events import Evaluation
from adahmm.folders.decoding import find_events
from adahmm.folders.jobs import run_into
from adahmm.folders.learning import Learner, Model
from adahmm.folders.notes import Failures, noting
from adahmm.folders.output import ResultsFolder
from adahmm.folders.project import Project
from adahmm.folders.reported import Limits
from adahmm.labelling.book import Book

_FRAMES_A_STEP = 100_000  # that are decoded before it looks again at which recording is shown
_SORTS = 4  # suggestions in a row, among which each sort has its turn
_PAUSE = 0.5  # seconds with no edit, before the several fits that estimate the accuracy


@dataclass(frozen=True)
class Found:
    """One recording's events, by the model of one `edition` of the labels."""

    events: EventTable
    frame_rate: float
    edition: int


@dataclass(frozen=True)
class Learnt:
    """All that is known so far. Each part stays until a newer one is ready."""

    doing: str = "learning"
    problem: str = ""
    notes: list[str] = field(default_factory=list)
    model: Model | None = None
    found: dict[str, Found] = field(default_factory=dict)
    suggestions: list[tuple[str, Found]] = field(default_factory=list)
    suggested_at: int = -1
    evaluation: Evaluation | None = None
    evaluated_at: int = -1
    written: str = ""
    written_at: int = -1
    version: int = 0


class Trainer(threading.Thread):
    """Call `wake` after each edit. The recording in `focus` is decoded first.

    `open_project` reads the folder again with the given choices of features.
    """

    def __init__(
        self, project: Project, book: Book, out: Path, open_project: Callable[..., Project]
    ) -> None:
        super().__init__(daemon=True)
        self.project, self.learnt, self.focus = project, Learnt(), next(iter(book.labels))
        self._book, self._out, self._open_project = book, out, open_project
        self._woken = threading.Event()
        self._must_write = self._must_stop = False
        self._woken.set()

    def wake(self, *, write: bool = False, stop: bool = False) -> None:
        self._must_write |= write
        self._must_stop |= stop
        self._woken.set()

    def run(self) -> None:
        while self._woken.wait() and not self._must_stop:
            self._woken.clear()
            edition, notes, problem = self._book.edition, list[str](), ""
            try:
                with suppress(Interrupted), noting(notes):
                    self._take_up_edits()
                    if self._must_write:
                        self._write(edition)
                    self._learn(edition)
            except (ValueError, OSError, MemoryError) as error:
                problem = str(error) or "there is not enough memory"
            except Exception as error:  # A fault of ours must not end the learning unseen.
                traceback.print_exc()
                problem = repr(error)
            if problem:
                self._publish(model=None, found={}, suggestions=[], evaluation=None)
            self._publish(doing="learning" * self._woken.is_set(), problem=problem, notes=notes)

    def _take_up_edits(self) -> None:
        self._publish(doing="learning")
        if not self.project.suits(list(self._book.labels.values())):
            self._publish(doing="making features that suit your labels")
            self.project = self._open_project(choices=self.project.choices)
            rate = f"{self.project.data.frame_rate:g} frames a second"
            self.project.notes.append(f"the features now have {rate}, to suit your shortest class")
            self._book.move_to(self.project)
            self._woken.set()
            raise Interrupted
        self.project.adopt(list(self._book.labels.values()), self._book.overlap)

    def _learn(self, edition: int) -> None:
        project, data = self.project, self.project.data
        learner, limits = Learner(data, project.settings), Limits.of(project.settings)
        learner.fit()
        found: dict[int, EventTable] = {}
        failures = Failures()

        def decode(indices: list[int]) -> None:
            for i in indices:
                found[i] = EventTable.of([])
                with failures.of(data.paths[i]):
                    found[i] = find_events(learner.model, data.X[i], learner.given(i), limits)
            shown = {data.names[i]: Found(found[i], data.frame_rate, edition) for i in indices}
            self._publish(found=self.learnt.found | shown, model=learner.model, problem="")

        # What is shown is never given up for a later edit, or quick edits would show nothing.
        decode(self._next(found))
        with interruptible(self._woken.is_set):
            while len(found) < len(data.X):
                decode(self._next(found))
            if len(failures) == len(found):
                failures.raise_any()
            failures.warn()
            picks = learner.suggest([found[i] for i in range(len(data.X))])
            # They are chosen as a batch, of several sorts. Always the first would be one sort.
            turn = edition % _SORTS
            picks = picks[turn:] + picks[:turn]
            self._publish(
                suggestions=[
                    (data.names[i], Found(EventTable.of([event]), data.frame_rate, edition))
                    for i, event in picks
                ],
                suggested_at=edition,
                doing="estimating the accuracy",
            )
            if not self._woken.wait(_PAUSE):
                self._publish(evaluation=learner.estimate(), evaluated_at=edition)

    def _next(self, done: dict[int, Any]) -> list[int]:
        data, chosen, n_frames = self.project.data, list[int](), 0
        if self.focus in data.names and (shown := data.names.index(self.focus)) not in done:
            return [shown]
        for i, x in enumerate(data.X):
            if i not in done and n_frames < _FRAMES_A_STEP:
                chosen.append(i)
                n_frames += len(x)
        return chosen

    def _write(self, edition: int) -> None:
        self._must_write = False
        self._publish(doing="writing the results")
        try:
            with ResultsFolder(self._out) as target:
                results = run_into(target, self.project)
            text, project = f"Wrote {results.headline} to {self._out}.", self.project
            shows_overlap = project.own.overlap or any(each.overlaps for each in project.labels)
            if project.data.overlap and not (shows_overlap or project.settings.overlap):
                text += " No labels overlap yet, so adahmm run needs --overlap to agree."
            self._publish(written=text, written_at=edition)
        except (ValueError, OSError) as error:
            self._publish(written=f"The results were not written: {error}", written_at=-1)

    def _publish(self, **parts: Any) -> None:
        self.learnt = replace(self.learnt, **parts, version=self.learnt.version + 1)
