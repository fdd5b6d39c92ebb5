"""The default method's judgement of single frames: several kinds of model, pooled."""

import functools

import numpy as np

from adahmm._data.inputs import read_finite
from adahmm._data.labels import UNKNOWN
from adahmm._data.sequences import Sequences
from adahmm._data.spread import even_positions
from adahmm._support.types import Floats, Rows
from adahmm.events.auto.frame_classifiers import bank_votes, fit_discriminant, grow_forest
from adahmm.events.auto.grid import grid
from adahmm.events.auto.offsets import shifted_copies
from adahmm.events.excerpts import observed_mean
from adahmm.events.general_model import adapt_to, stack
from adahmm.events.scoring import (
    Average,
    Classifier,
    FillMissing,
    Linear,
    Log,
    Softmax,
    Step,
    Steps,
    Windows,
)
from adahmm.events.task import Task
from adahmm.events.training import Labelled
from adahmm.models import GaussianHMM

# For each class, the rows of each of its examples.
Examples = list[list[Rows]]

SIZES = [(1, 1), (1, 4), (1, 16)]
_UPDATES = [("means", "weights"), ("means", "weights", "covariances")]
_RELEVANCE = 8.0
_VARIANCE_FLOOR = 0.05
_TOLERANCE = 1e-2
_LEAST_PROBABILITY = 0.01  # so that no member can veto a class alone
_GENERAL_ROWS = 12_000
_BACKGROUND_ROWS = 1_500
_CLASS_ROWS = 2_000
_LEAST_EXAMPLES = 8  # of each class, made up with shifted copies
_WIDEST_FULL_COVARIANCE = 256


class EnsembleTrainer:
    """Holds the general models, from which an ensemble for any examples is quickly made."""

    def __init__(self, task: Task, windows: Windows, step: int) -> None:
        self._task, self._windows, self._step = task, windows, step
        stride = max(step, task.everything.n_frames // _GENERAL_ROWS)
        parts = task.everything.map(functools.partial(_rows_of_part, windows, stride))
        self._stride = stride
        self._sample = [rows for part in parts for rows in part]
        width = len(task.spread)
        self._columns = [(at * width, (at + 1) * width) for at in range(len(windows.summaries))]
        self._templates = task.templates(SIZES, np.ones(width), _VARIANCE_FLOOR, _TOLERANCE)
        if task.hmm is not None:
            self._templates = [_standardised(t, task) for t in self._templates]
        self._generals = [
            [
                task.general_models.get(
                    template, _columns_of(self._sample, columns), (window, stride)
                )
                for template in self._templates
            ]
            for columns, window in zip(self._columns, windows.summaries, strict=True)
        ]

    @property
    def converged(self) -> bool:
        return all(model.converged_ for models in self._generals for model in models)

    def examples(self, training: Labelled, offsets: Floats | None) -> Examples:
        """The labelled events' rows. The background also gets a sample of the other frames."""
        rng = np.random.default_rng(self._task.seed)
        n_copies = -(
            -_LEAST_EXAMPLES // np.bincount([code for *_, code in training.events()]).clip(1)
        )
        examples: Examples = [[] for _ in range(self._task.n_classes)]
        for index, start, stop, code in training.events():
            frames = grid(start, stop, self._step)
            rows = self._windows.rows(training.recordings[index], frames, self._task.n_jobs)
            if offsets is None:
                examples[code].append(rows)
            else:
                examples[code] += shifted_copies(rows, index, offsets, n_copies[code], rng)
        if (background := self._task.background) is not None:
            others = self._unlabelled_rows(training)
            if not others and not examples[background]:
                others = self._sample
            examples[background] += thin(others, _BACKGROUND_ROWS) if others else []
        return examples

    def _unlabelled_rows(self, training: Labelled) -> list[Rows]:
        pieces = [
            rows[labels[grid(0, len(labels), self._stride)] == UNKNOWN]
            for rows, labels in zip(self._sample, training.frame_labels(), strict=False)
        ]
        return [rows for rows in pieces + self._sample[len(pieces) :] if len(rows)]

    def train(self, examples: Examples) -> Step:
        """The logarithm of a weighted geometric mean of the members' probabilities."""
        task = self._task
        examples = [thin(pieces, _CLASS_ROWS) for pieces in examples]
        banks = [
            bank_votes(self._adapt(generals, columns, examples), columns, task.n_classes)
            for generals, columns in zip(self._generals, self._columns, strict=True)
        ]
        groups = [_filled(np.concatenate(pieces)) for pieces in examples]
        rows = np.concatenate(groups)
        labels = np.repeat(np.arange(task.n_classes), [len(group) for group in groups])
        others: list[tuple[Step, float]] = [(grow_forest(rows, labels, task.seed, task.n_jobs), 2)]
        # Full covariances take as many of the summaries as they can afford.
        if stops := [stop for _, stop in self._columns if stop <= _WIDEST_FULL_COVARIANCE]:
            leading = _columns_of(groups, (0, stops[-1]))
            others.append((fit_discriminant(leading, own_share=0, freedom=None), 1))
            others.append((fit_discriminant(leading, own_share=0.5, freedom=10), 1))
        if task.classifier is not None:
            others.append((Classifier.fit(task.classifier, rows, labels, task.seed), 3))
        log, weights = Log(_LEAST_PROBABILITY), [weight for _, weight in others]
        class_means = np.array([group.mean(axis=0) for group in groups])
        return FillMissing(
            tolerant=Average([Steps([member, log]) for member in banks]),
            guess=Steps([Softmax(1 / len(banks)), Linear(class_means)]),
            strict=Average([Steps([member, log]) for member, _ in others], weights),
            strict_weight=sum(weights) / len(banks),
        )

    def _adapt(
        self, generals: list[GaussianHMM], columns: tuple[int, int], examples: Examples
    ) -> list[GaussianHMM]:
        task = self._task
        prior = {"relevance": _RELEVANCE} if task.alpha is None else {"alpha": task.alpha}
        classes = [_columns_of(pieces, columns) for pieces in examples]
        return [
            stack([adapt_to(general, template, pieces, update, **prior) for pieces in classes])
            for general, template in zip(generals, self._templates, strict=True)
            for update in (_UPDATES if task.update is None else [task.update])
        ]


def thin(pieces: list[Rows], limit: int) -> list[Rows]:
    """The same pieces with at most `limit` rows together, evenly chosen."""
    ends = np.cumsum([len(piece) for piece in pieces])
    kept = even_positions(ends[-1], limit)
    chosen = np.split(kept, np.searchsorted(kept, ends[:-1]))
    return [
        piece[at - (end - len(piece))]
        for piece, at, end in zip(pieces, chosen, ends, strict=True)
        if len(at)
    ]


def _rows_of_part(windows: Windows, stride: int, part: Sequences, _: None) -> list[Rows]:
    checked = read_finite(part, name="unlabelled")  # a pool's frames are first seen here
    return [windows.rows(x, grid(0, len(x), stride), 1) for x in checked]


def _columns_of(pieces: list[Rows], columns: tuple[int, int]) -> list[Rows]:
    return [np.ascontiguousarray(piece[:, slice(*columns)]) for piece in pieces]


def _standardised(template: GaussianHMM, task: Task) -> GaussianHMM:
    """A user's HMM, with what it says in the features' own units converted or dropped."""
    assert task.hmm is not None
    if np.ndim(task.hmm.variance_floor) > 0:
        template.set_params(variance_floor=np.asarray(task.hmm.variance_floor) / task.spread)
    init = {k: v for k, v in (template.init or {}).items() if k not in ("means", "covariances")}
    return template.set_params(init=init or None)


def _filled(rows: Rows) -> Rows:
    """One class's rows, with its own means in place of missing values."""
    return np.where(np.isnan(rows), observed_mean(rows), rows).astype(np.float32)
