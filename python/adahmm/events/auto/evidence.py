"""The default method's frame scores and decoder, for given settings."""

from dataclasses import dataclass

import numpy as np

from adahmm._support.types import Floats
from adahmm.events.decoding.decoder import Decoder
from adahmm.events.decoding.network import EventStates, Grammar
from adahmm.events.decoding.segments import Utility
from adahmm.events.durations import Durations
from adahmm.events.scoring import Gate, Linear, PlacePrior, Softmax, Standardise, Step, Steps

SENSITIVITY = 8.0
_MOST_STAGES = 4
_EVENT_COST = 0.1  # of what a typical event is worth


@dataclass(frozen=True)
class Setting:
    """Everything that decoding depends on."""

    ensembles: tuple[Step, ...]
    durations: Durations
    grammar: Grammar
    place_scores: Floats  # (places, classes)
    bias: Floats  # (classes,)
    sensitivity: float = SENSITIVITY  # the observations that one event counts as
    place_weight: float = 0.0
    bias_shift: float = 0.0

    def weighing(self, step: int) -> Step:
        """Turns the ensembles' opinion of each frame into evidence that adds up over time.

        Neighbouring frames mostly repeat each other, so a whole event counts as only a few
        observations, whether it is short or long.
        """
        durations = self.durations
        bias = (self.bias + self.bias_shift) * durations.named
        weights = (
            self.sensitivity * step / event_lengths(durations) ** 0.75 / durations.typical**0.25
        )
        place_weight = self.place_weight * step / durations.typical
        return Steps(
            [
                Standardise(-bias),
                Gate(Steps([Softmax(), Linear(weights[:, None])])),
                PlacePrior(place_weight * self.place_scores * durations.named),
            ]
        )


def event_lengths(durations: Durations) -> Floats:
    """Each class's median. The background counts as no longer than typical."""
    return np.where(durations.named, durations.median, durations.median.clip(max=durations.typical))


def make_decoder(
    durations: Durations, grammar: Grammar, sensitivity: float, step: int, fitting_step: int
) -> Decoder:
    """The decoder for scores taken every `step` frames."""
    variation = durations.log_deviation**2 + fitting_step / durations.mean
    stages = np.clip(np.round(1 / variation), 1, _MOST_STAGES).astype(int)
    parts = [
        EventStates.of_duration(mean / step, count, column)
        for column, (mean, count) in enumerate(zip(durations.mean, stages, strict=True))
    ]
    # A short event is worth less than a long one, but not so much less that it can be skipped.
    worth = np.sqrt(event_lengths(durations) / durations.typical)
    cost = min(_EVENT_COST, 1 / sensitivity) * np.minimum(worth, 1)
    switch = np.add.outer(cost, cost) / 2
    utility = Utility(step * worth / event_lengths(durations), switch)
    shortest = -(-grammar.min_duration // step)
    return Decoder(
        parts, Grammar(grammar.start, grammar.successions, grammar.end, shortest), 0.0, utility
    )
