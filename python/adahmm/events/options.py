"""The default method's settings that are not learnt from the data."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self


class Weights(NamedTuple):
    """Of the frame models, in their fusion."""

    trees: float = 1.0
    discriminant: float = 1.0
    hmms: float = 0.3


_WEIGHTS = Weights()


@dataclass(frozen=True)
class Budgets:
    """Limits on work. Raising one costs time, and changes the results little."""

    most_channels: int = 128
    channel_pieces: int = 256  # halves of events, that the channels are judged on
    longest_lag: int = 128  # frames
    most_contrasts: int = 8
    offset_frames: int = 256  # that are looked at in each recording
    offset_steps: int = 5  # of EM
    n_folds: int = 4
    examples_per_event: int = 24
    most_rows: int = 20_000
    general_rows: int = 2000  # from all the data, labelled or not
    n_trees: int = 64
    n_boundary_trees: int = 32
    least_leaf: float = 0.004  # of the weight of all rows, for a node to be split
    n_panels: int = 6  # of 16 columns, that each tree may split on
    most_boundaries: int = 3000
    n_gaussians: int = 4  # in the general HMM
    hmm_tolerance: float = 1e-2
    scores_per_event: int = 64  # beyond which neighbouring frames share their scores
    longest_stride: int = 8  # frames that may do so
    n_draws: int = 12  # of paths, for the events of least risk
    steps_per_event: int = 20  # rows of a grid, which is what training decodes
    unlabelled_rows: int = 12_000
    held_out_rows: int = 10_000
    calibration_rows: int = 1000
    most_judged: int = 400  # labels, when their edges, time scale or offsets are in question
    least_background: int = 60  # examples
    order_rounds: int = 3  # 0 takes the classes' order from the labels alone
    position_rounds: int = 2
    completion_rounds: int = 2  # of growing labels into events, or of finding the background


@dataclass(frozen=True)
class Options(Budgets):
    """The budgets, and these priors. Lengths are in typical events, unless they say otherwise.

    Those that a prediction depends on are copied into the model, so changing one never changes a
    saved recogniser. `bench/event_ablation.py` turns the stages off one by one.
    """

    # Windows. Long ones have few independent examples, so they are held back while labels are few.
    longest_window: float = 0.4  # of the longest class
    long_window_cost: float = 3.0  # for a window of one event
    linear_range: float = 4.0  # deviations, beyond which features are compressed
    least_relevance: float = 0.02  # of the best channel, for the two classes that it serves best
    least_contrast_gain: float = 3.0  # times what the plain features tell two classes apart

    # Frame models.
    usual_strength: float = 0.75  # the share of a shift that is taken off, if labels cannot tell
    variance_floor: float = 0.05  # of a Gaussian, in those of all frames
    hmm_relevance: float = 8.0  # frames that the general HMM counts as, in each Gaussian
    change_share: float = 0.3  # of a boundary tree's offers, that are the size of all changes
    general_share: float = 0.2  # of the covariance of all frames, added to that within classes
    recording_share: float = 0.6  # the same for the covariance between recordings
    diagonal_share: float = 0.3
    blind_inverse_temperature: float = 0.4  # at most, with no held-out event
    least_reach: float = 6.0  # deviations from every class, beyond which a frame is something new
    unseen_log_odds: float = -3.0  # that some class has no labels
    clear_frame_error: float = 0.05  # at which single frames are half believed

    # Durations and order.
    log_deviation: float = 0.5  # expected within a class
    prior_events: float = 4.0  # that an expectation about a class counts as
    stray_share: float = 0.03  # of events with a length unlike any that was labelled
    most_decoded_events: int = 50  # a class: the most that the decoded successions count as
    least_position_t: float = 4.0  # standard errors by which recordings must agree on positions
    position_blur: float = 0.06  # of a recording's length

    # Fusion; see `LogLinearFusion`. Of several values, the first is kept unless validation events
    # clearly prefer another.
    weights: Weights = _WEIGHTS
    acoustic_scale: tuple[float, ...] = (11.0, 5.0, 2.5, 1.0, 22.0)  # for a whole typical event
    boundary_weight: tuple[float, ...] = (1.3, 0.6, 2.4)
    position_weight: tuple[float, ...] = (6.0, 15.0, 0.0)
    least_gain: float = 0.08  # over the root of the number of validation events
    boundary_credit: float = 0.6  # nats, for a boundary at a frame from anywhere
    share_power: float = 0.5  # the class prior is at most this power of each class's share
    fair_events: float = 25.0  # a class: labels in a row whose count is half believed
    share_error: float = 0.15  # of a share that was not counted; smaller ones are all alike
    phase_floor: float = 0.2
    probability_floor: float = 0.05

    # Decoding; see `StageChain` and `Confidence`.
    event_cost: float = 0.3
    frame_utility: float = 0.3
    confidence: tuple[float, float, float] = (0.2, 0.85, 0.02)
    confidence_firmness: float = 5.0  # nats that hold the calibration to those powers

    # Completing the labels.
    least_events: int = 10  # a class; one with fewer labels is topped up with decoded events
    least_edge: float = 0.45  # labels whose edges show less of a change of class are pieces
    core_share: float = 0.15  # of an event around a point, that the first round learns from
    overgrowth: float = 0.3  # of the variance of log lengths, by which grown events are too long
    longest_sliver: float = 0.25  # of background, that must also stand out in single frames
    most_unlabelled: float = 0.05  # of the events found between labels, for those to be complete

    def for_labels(self, per_class: float) -> Self:
        """The options above suit ten labels a class. More can carry longer windows, more trees and
        less regularisation. Fewer need more."""
        plenty = min(per_class / 10, 9) ** 0.5
        more, fewer = max(plenty, 1), min(plenty, 1)
        return replace(
            self,
            longest_window=self.longest_window * more**2,
            long_window_cost=self.long_window_cost * 10 / per_class,
            n_trees=int(self.n_trees * min(more, 2)),
            n_boundary_trees=int(self.n_boundary_trees * min(more, 2)),
            least_leaf=self.least_leaf / more**2,
            n_panels=int(self.n_panels * min(more, 2)),
            general_share=self.general_share / more,
            recording_share=self.recording_share / more,
            diagonal_share=1 - (1 - self.diagonal_share / more) * fewer,
        )


@dataclass(frozen=True)
class DiscoveryOptions:
    """Costs are in units of the usual gain from telling two neighbouring windows apart."""

    # The time scale.
    least_windows: float = 12.0  # in a usual recording
    windows_an_event: float = 2.5  # if the user gives the events' length
    decay: float = 0.45  # Short states get the longest window that keeps this share of persistence.
    octaves: int = 3  # but that is at most this far above the clearest
    short_quantile: float = 0.35
    room: float = 3.0  # windows that a short event should span
    doubt: float = 1.0  # standard errors that are taken off a persistence
    least_rise: float = 1.15  # of persistence after a dip, that shows long states
    least_errors: float = 3.5  # by which a persistence is above 1, to show short states
    long_scales: int = 2  # the longest windows, among which one is taken if nothing shows
    most_raw_channels: int = 8  # More columns are taken for features, and not for waves.
    rhythm: float = 0.6  # A signal that repeats itself this closely is a wave.
    unchanged: float = 1.02  # A wave whose far cycles differ no more than this times its near ones.
    most_unexplained: float = 0.3
    most_in_rhythm: float = 0.1

    # The states.
    most_states: int = 32
    first_rounds: int = 5  # of decoding and counting
    rounds: int = 2  # after each merge
    relevance: float = 0.5  # windows that the general model counts as, in each state
    least_noise: float = 0.1  # nats a codebook, so that clean data is not cut for nothing
    slowness_power: float = 0.6  # of a codebook's persistence, in its weight
    spread: float = 1.0  # deviations of the gains, that the unit lies above their median
    switch_cost: float = 0.6
    state_cost: float = 0.8
    least_share: float = 0.05  # of the whole gain, that a further state must add
    distinct: float = 0.5  # or this share of what it would add if it shared no word with its rival


@dataclass(frozen=True)
class DetectionOptions(Options):
    """For classes that overlap. Those that are not here are the recogniser's."""

    length_ratio: float = (
        4.0  # of the longest class to the shortest, among those that share windows
    )
    most_columns: int = 1500
    pool_rows: tuple[int, int] = (4000, 20_000)  # the fewest and the most, from all the data
    most_events: int = 200  # of a class
    examples_per_event: int = 16
    least_examples: int = 300  # of a class
    least_absent: int = 400
    flank_share: float = 0.3  # of the absent frames, that are taken from beside the events too
    least_spared: float = 0.01  # of the unknown frames, as too like the class to count as absent
    n_boundary_trees: int = 24
    floor: float = 0.015
    most_share: float = 0.6
    share_of_bound: float = 0.8  # a class's share of all frames, beside the most that it can be
    firmness: float = 1.0  # with which held-out events move a threshold
    baseline_events: float = 8.0  # of the longest class, for a recording to show its baseline
    log_deviation: float = 0.7
    pause_deviation: float = 1.5
    event_evidence: float = 12.0  # the independent observations that a usual event counts as
    most_a_frame: float = 1.5
    edge_weight: float = 1.3
