"""The baseline: what a practised user would write in place of the recogniser."""

import numpy as np
from scipy.ndimage import uniform_filter1d
from sklearn.ensemble import ExtraTreesClassifier

from accuracy.corpora import UNKNOWN, runs
from adahmm.kernels import viterbi

WINDOWS = (1 / 8, 1 / 2, 2)  # these two are in lengths of the median labelled event
SWITCH_COST = 1 / 8
MOST_ROWS = 20_000


def usual_length(y):
    """The median length of the labelled events."""
    events = np.concatenate([runs(labels) for labels in y])
    starts, stops, _ = events[events[:, 2] != UNKNOWN].T
    return float(np.median(stops - starts))


class WindowedForest:
    """Extremely randomised trees on means, deviations and slopes, smoothed by Viterbi."""

    def __init__(self, random_state, event_length=None):
        self.random_state, self.event_length = random_state, event_length

    def fit(self, X, y):
        self.event_length_ = self.event_length or usual_length(y)
        self.centre_ = np.nanmedian(np.concatenate(X), axis=0)
        pairs = [(x, row) for x, row in zip(X, y, strict=True) if np.any(row != UNKNOWN)]
        rows = np.concatenate([self._describe(x)[row != UNKNOWN] for x, row in pairs])
        labels = np.concatenate([row[row != UNKNOWN] for _, row in pairs])
        if len(rows) > MOST_ROWS:
            rng = np.random.default_rng(self.random_state)
            kept = rng.choice(len(rows), MOST_ROWS, replace=False)
            rows, labels = rows[kept], labels[kept]
        self.trees_ = ExtraTreesClassifier(
            class_weight="balanced", random_state=self.random_state, n_jobs=-1
        ).fit(rows, labels)
        return self

    def predict(self, X):
        classes = self.trees_.classes_
        votes = self.trees_.predict_proba(np.concatenate([self._describe(x) for x in X]))
        scores = np.split(np.log(votes + 0.01), np.cumsum([len(x) for x in X[:-1]], dtype=int))
        moves = (np.eye(len(classes)) - 1) * SWITCH_COST * self.event_length_
        decoded = viterbi(np.zeros(len(classes)), moves, scores, log=True)
        return [classes[path] for path in decoded.path]

    def _describe(self, x):
        """Each frame, and then three summaries for each width of window."""
        values = np.nan_to_num(x.astype(np.float64) - self.centre_)
        blocks = [values]
        for half in np.unique([max(int(share * self.event_length_) // 2, 1) for share in WINDOWS]):
            means = uniform_filter1d(values, 2 * half + 1, axis=0, mode="nearest")
            squares = uniform_filter1d(values**2, 2 * half + 1, axis=0, mode="nearest")
            padded = np.pad(means, [(half, half), (0, 0)], mode="edge")
            slopes = padded[2 * half :] - padded[: -2 * half]
            blocks += [means, np.sqrt(np.maximum(squares - means**2, 0)), slopes]
        return np.concatenate(blocks, axis=1, dtype=np.float32)
