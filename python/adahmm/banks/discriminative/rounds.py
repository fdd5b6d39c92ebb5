"""The default algorithm: each round adds a member to every class, trained against its rivals.

Gaussian rounds differ in what they look at and in how many Gaussians they have, so that they make
different mistakes. Other models differ by the weights of their samples.
"""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from adahmm._data.sequences import Sequences
from adahmm._data.spread import even_positions
from adahmm._support.types import Floats, Integers
from adahmm.banks.calibration import IMPOSSIBLE, USUAL_SHARPNESS, as_vote, typical_margin
from adahmm.banks.discriminative.context import WIDEST_INPUT, ContextProjection, learn_context
from adahmm.banks.discriminative.mutual_information import train_mmi
from adahmm.banks.discriminative.variants import (
    adapted_members,
    briefly_trained,
    first_states,
    grown_members,
    take_with_states,
)
from adahmm.banks.members import Trainer, TrainingSet, score_members
from adahmm.banks.outlier_mask import OutlierMask
from adahmm.banks.templates import has_gradients
from adahmm.models import GaussianHMM
from adahmm.storage import stored


class Recipe(NamedTuple):
    """How one round's members are made."""

    make_members: Callable[[Trainer, TrainingSet, Integers | None, int], list[GaussianHMM]]
    growth: int
    """The factor by which mixtures may grow."""
    reach: float = 0.0
    """How far the context reaches, in visits to a state. With 0 the frames stay plain."""
    is_centred: bool = False


PLAN = (
    Recipe(grown_members, 1),
    Recipe(grown_members, 3, reach=1.0),
    Recipe(grown_members, 4),
    Recipe(adapted_members, 8, reach=2.0, is_centred=True),
    Recipe(adapted_members, 16),
    Recipe(grown_members, 4, reach=0.5, is_centred=True),
)
ENOUGH_FOR_A_MARGIN = 256  # sequences
ENOUGH_FOR_A_PROJECTION = 2**17  # frames


@stored("Round", "members", "margin", "furthest_behind", view="context")
@dataclass
class Round:
    """One member for each class, the context that they share, and their typical margin."""

    members: list[Any]
    context: ContextProjection | None
    margin: float
    furthest_behind: float = IMPOSSIBLE


@stored("VotingRounds", "rounds", fence="mask_outliers")
@dataclass
class VotingRounds:
    """Rounds that each cast one vote."""

    rounds: list[Round]
    mask_outliers: OutlierMask | None

    @property
    def banks(self) -> list[list[Any]]:
        return [list(bank) for bank in zip(*(each.members for each in self.rounds), strict=True)]

    def scores(self, sequences: Sequences, n_jobs: int | None) -> Floats:
        """(R, n, K) each round's log-likelihoods."""
        if self.mask_outliers:
            sequences = self.mask_outliers(sequences)
        return np.array(
            [
                score_members(
                    each.members, each.context(sequences) if each.context else sequences, n_jobs
                )
                for each in self.rounds
            ]
        )

    def staged_votes(self, scores: Floats, lengths: Integers) -> list[Floats]:
        """For each round, the votes (V, n, K) of the rounds so far."""
        pairs = zip(scores, self.rounds, strict=True)
        votes = np.array(
            [as_vote(own, lengths, each.margin, each.furthest_behind) for own, each in pairs]
        )
        return [votes[: count + 1] for count in range(len(votes))]


def train_discriminative(trainer: Trainer, data: TrainingSet, n_rounds: int) -> VotingRounds:
    """Banks of exactly `n_rounds` members."""
    template = trainer.template
    is_gaussian = type(template) is GaussianHMM
    mask_outliers = OutlierMask.around(data, trainer.pooled) if is_gaussian else None
    if mask_outliers:
        data = replace(data, sequences=mask_outliers(data.sequences))
    # Given or frozen parameters tie a model to its features and its size.
    can_vary = is_gaussian and not template.init and template.update is None
    rounds = _varied_rounds(trainer, data) if can_vary else _reweighted_rounds(trainer, data)
    return VotingRounds(list(itertools.islice(rounds, n_rounds)), mask_outliers)


def _varied_rounds(trainer: Trainer, data: TrainingSet) -> Iterator[Round]:
    lengths = data.sequences.lengths
    states = first_states(trainer.template, lengths)
    for number, recipe in enumerate(itertools.cycle(PLAN)):
        seen = data
        context = _context(trainer.template.n_states, data, states, recipe)
        if context:
            # As separate arrays, which are quicker to pick from.
            seen = replace(data, sequences=context(data.sequences)).take(np.arange(len(lengths)))
        members = recipe.make_members(
            trainer.for_features(seen) if context else trainer, seen, states, recipe.growth
        )
        if number == 0:
            states = _alignment(members, data)
        yield _finish(trainer, members, context, seen)


def _reweighted_rounds(trainer: Trainer, data: TrainingSet) -> Iterator[Round]:
    template = trainer.template
    template = briefly_trained(template) if has_gradients(template) else template
    weights, votes = data.weights, []
    while True:
        classes = replace(data, weights=weights).by_class()
        members = [trainer.fit(template, own.sequences, own.weights) for own in classes]
        finished = _finish(trainer, members, None, data)
        yield finished
        scores = score_members(members, data.sequences, trainer.n_jobs)
        votes.append(as_vote(scores, data.sequences.lengths, finished.margin))
        proba = softmax(USUAL_SHARPNESS * np.mean(votes, axis=0), axis=1)
        wrong = 1 - proba[np.arange(len(proba)), data.labels]
        # The jitter keeps rounds apart even when the training set is classified without fault.
        weights = data.weights * (1 + 2 * wrong) * trainer.rng.gamma(4, 1 / 4, len(wrong))


def _finish(
    trainer: Trainer, members: list[Any], context: ContextProjection | None, seen: TrainingSet
) -> Round:
    """The round once its members have met their rivals."""
    if has_gradients(members[0]):
        train_mmi(trainer, members, seen)
    some = even_positions(len(seen.labels), ENOUGH_FOR_A_MARGIN)
    sequences = seen.sequences.take(some)
    scores = score_members(members, sequences, trainer.n_jobs)
    return Round(members, context, typical_margin(scores, seen.labels[some], sequences.lengths))


def _alignment(members: list[GaussianHMM], data: TrainingSet) -> Integers:
    """(frames,) each frame's state under its own class's member."""
    frame_labels = np.repeat(data.labels, data.sequences.lengths)
    states = np.empty(len(frame_labels), np.intp)
    for k, (member, own) in enumerate(zip(members, data.by_class(), strict=True)):
        states[frame_labels == k] = np.concatenate(member.predict(own.sequences))
    return states


def _context(
    n_states: int, data: TrainingSet, states: Integers | None, recipe: Recipe
) -> ContextProjection | None:
    """A projection that separates all classes' `states`, if the recipe asks for one."""
    if states is None or recipe.reach == 0 or data.sequences.n_features > WIDEST_INPUT:
        return None
    lengths = data.sequences.lengths
    states = states + n_states * np.repeat(data.labels, lengths)
    # An ergodic model returns to its states, so a visit is shorter than a share of the sequence.
    visit = min(
        np.median(lengths) / n_states, len(states) / (1 + np.count_nonzero(np.diff(states)))
    )
    # A longer reach would see only a sequence's two ends, and learn them by heart.
    frames = max(1, round(min(recipe.reach * float(visit), float(np.median(lengths)) / 2)))
    data, states = take_with_states(data, states, data.spread_evenly(ENOUGH_FOR_A_PROJECTION))
    return learn_context(data, states, frames, recipe.is_centred)
