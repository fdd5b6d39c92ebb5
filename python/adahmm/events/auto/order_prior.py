"""The order of events and their places in a recording, as far as recordings share them."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from scipy.ndimage import gaussian_filter1d

from adahmm._support.types import Floats
from adahmm.events.decoding.network import Grammar
from adahmm.events.scoring.frame_models import place_of
from adahmm.events.training import Labelled

N_PLACES = 50
_PSEUDO_COUNT = 0.5
_LABELLED_BLUR = 0.08  # of a recording's length
_DECODED_BLUR = 0.04
_LEAST_AGREEMENT = 1.15


@dataclass(frozen=True)
class Tally:
    """Expected counts from decoded recordings. Tallies add up."""

    starts: Floats  # (classes,)
    successions: Floats  # (classes, classes)
    ends: Floats  # (classes,)
    places: Floats  # (places, classes), each recording adding a total of 1

    @classmethod
    def of(cls, posteriors: Floats, successions: Floats) -> Self:
        return cls(posteriors[0].copy(), successions, posteriors[-1].copy(), occupancy(posteriors))

    def __add__(self, other: Self) -> Self:
        return type(self)(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))

    @property
    def n_events(self) -> Floats:
        return self.starts + self.successions.sum(axis=0)

    def grammar(self, rules: Grammar) -> Grammar:
        """The bigram, within what `rules` allow."""
        starts = self.starts + _PSEUDO_COUNT
        ends = (self.ends + _PSEUDO_COUNT) / (self.n_events + _PSEUDO_COUNT)
        weighted = replace(
            rules, successions=rules.successions * (self.successions + _PSEUDO_COUNT)
        )
        return replace(normalised(weighted), start=starts / starts.sum(), end=ends / ends.max())

    def place_ratios(self) -> Floats:
        return _ratios(self.places, self.n_events, _DECODED_BLUR)


def normalised(grammar: Grammar) -> Grammar:
    """The grammar as probabilities, with no class following itself."""
    weights = grammar.successions * (1 - np.eye(len(grammar.start)))
    totals = weights.sum(axis=1, keepdims=True)
    return replace(grammar, successions=weights / np.where(totals > 0, totals, 1))


def occupancy(posteriors: Floats) -> Floats:
    """(places, classes) shares of one recording, from its (frames, classes) posteriors."""
    places = np.zeros((N_PLACES, posteriors.shape[1]))
    positions = (np.arange(len(posteriors)) + 0.5) / len(posteriors)
    np.add.at(places, place_of(positions, N_PLACES), posteriors)
    return places / len(posteriors)


class LabelledPlaces:
    """Where in their recordings the labelled events lie."""

    def __init__(self, training: Labelled, n_classes: int) -> None:
        self._shares = np.zeros((len(training.recordings), N_PLACES, n_classes))
        self._counts = np.zeros((len(training.recordings), n_classes))
        for index, start, stop, code in training.events():
            edges = np.linspace(0, len(training.recordings[index]), N_PLACES + 1)
            self._shares[index, :, code] += np.diff(np.clip(edges, start, stop)) / edges[-1]
            self._counts[index, code] += 1

    def ratios(self) -> Floats:
        return _ratios(self._shares.sum(axis=0), self._counts.sum(axis=0), _LABELLED_BLUR)

    def agree_with(self, posteriors: list[Floats]) -> bool:
        """Whether each recording's events lie where the labels of the other recordings do.

        The agreement is 1 where places mean nothing.
        """
        shares, counts = self._shares.sum(axis=0), self._counts.sum(axis=0)
        agreements = [
            np.sum(occupancy(found) * _ratios(shares - own, counts - count, _LABELLED_BLUR))
            for found, own, count in zip(posteriors, self._shares, self._counts, strict=True)
        ]
        if len(agreements) < 3:
            return False
        doubt = 3 * np.std(agreements, ddof=1) / np.sqrt(len(agreements))
        return bool(np.mean(agreements) > max(_LEAST_AGREEMENT, 1 + doubt))


def _ratios(shares: Floats, n_events: Floats, blur: float) -> Floats:
    """(places, classes): how much likelier a class is at a place than anywhere.

    One more event, spread evenly, keeps every place possible.
    """
    density = gaussian_filter1d(shares, blur * N_PLACES, axis=0, mode="reflect")
    density /= np.maximum(density.mean(axis=0), 1e-12)
    return (n_events * density + 1) / (n_events + 1)
