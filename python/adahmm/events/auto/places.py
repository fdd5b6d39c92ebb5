"""Where in their recordings the classes lie, as far as recordings share a plan."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.ndimage import gaussian_filter1d

from adahmm._support.types import Floats, Integers, Singles, Spans
from adahmm.events.auto.options import Options
from adahmm.events.scoring.evidence import agreements
from adahmm.events.scoring.frame_models import place_of
from adahmm.events.spans import lengths_of, spread_over
from adahmm.events.timeline import Timeline

_N_PLACES = 50
_POINTS = 16  # that stand for each event


@dataclass(frozen=True)
class Plan:
    """For each recording with events: (places, classes), how much likelier a class is there than
    anywhere in the other recordings. One more entry, for any other recording, counts them all."""

    recordings: Integers
    ratios: Floats

    @classmethod
    def of(
        cls, timeline: Timeline, labelled: Spans, found: Spans, n_classes: int, options: Options
    ) -> Self:
        """The `labelled` events count as much as those that were `found`, which are many more."""
        recordings = np.unique(timeline.recording_of(np.r_[labelled, found][:, 0]))
        each = [
            _ratios(timeline, recordings, t, n_classes, options)
            for t in (labelled, found)
            if len(t)
        ]
        return cls(recordings, np.exp(np.log(each).mean(axis=0)))

    def at(self, timeline: Timeline, positions: Integers, is_new: bool = False) -> Singles:
        """(positions, classes) ratios. `is_new` says that these are other recordings."""
        owners = timeline.recording_of(positions)
        is_known = np.isin(owners, self.recordings) & (not is_new)
        rows = np.where(is_known, np.searchsorted(self.recordings, owners), -1)
        return self.ratios[rows, place_of(timeline.fractions(positions), _N_PLACES)].astype(
            np.float32
        )

    def agreement(
        self, timeline: Timeline, positions: Integers, shares: Singles
    ) -> tuple[float, float]:
        """How well frames with these class `shares` follow the plan.

        The first value is in standard errors over the recordings. The second lies between the
        agreement of the frames in their places and that of the same frames in the wrong ones.
        """
        owners = np.unique(timeline.recording_of(positions), return_inverse=True)[1]
        ratios, sizes = self.at(timeline, positions), np.bincount(owners)
        order = np.lexsort((np.random.default_rng(0).random(len(owners)), owners))
        right, wrong = (
            np.bincount(owners, agreements(shares, r)) / sizes for r in (ratios, ratios[order])
        )
        if len(sizes) < 3:
            return 0.0, -np.inf
        leads = right - wrong
        error = leads.std(ddof=1) / np.sqrt(len(leads)) + 1e-3
        return float(leads.mean() / error), float((right.mean() + 2 * wrong.mean()) / 3)


def _ratios(
    timeline: Timeline, recordings: Integers, events: Spans, n_classes: int, options: Options
) -> Floats:
    owners, codes = timeline.recording_of(events[:, 0]), events[:, 2]
    places = place_of(timeline.fractions(spread_over(events, _POINTS).ravel()), _N_PLACES)
    own = np.zeros((len(recordings) + 1, _N_PLACES, n_classes))
    cells = np.searchsorted(recordings, owners).repeat(_POINTS), places, codes.repeat(_POINTS)
    np.add.at(own, cells, lengths_of(events).repeat(_POINTS))
    own = gaussian_filter1d(own, options.place_blur * _N_PLACES, axis=1, mode="reflect")
    has_class = own.any(axis=1, keepdims=True)
    own = own / own.mean(axis=1, keepdims=True).clip(1e-12) - has_class

    # A class's profile is believed as far as the recordings agree on it, and a little unproven.
    total, squares = own.sum(axis=0), np.mean(own**2, axis=1, keepdims=True).sum(axis=0)
    count = has_class.sum(axis=0)
    shared = (np.mean(total**2, axis=0) - squares + squares / count.clip(1)) / (
        count * (count - 1) + 1
    )
    shared = shared.clip(0) * np.where(count > 1, 1, 0.5)
    others, scatter = count - has_class, (squares / count.clip(1) - shared).clip(0)
    belief = others * shared / (others * shared + scatter + 1e-12)
    belief = np.minimum(belief, 1 - 1 / (2 * np.sqrt(others) + 1))  # every place stays possible
    return 1 + belief * (total - own) / others.clip(1)
