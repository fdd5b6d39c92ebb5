"""The default method's settings that are not learnt from the data."""

from dataclasses import dataclass, replace
from typing import Self


@dataclass(frozen=True)
class Options:
    """Lengths are in typical events, unless they say otherwise.

    Those that a prediction depends on are copied into the model, so changing one never changes a
    saved recogniser. `bench/event_ablation.py` turns the stages off one by one.
    """

    # Windows. Long ones have few independent examples, so they are held back while labels are few.
    longest_window: float = 0.4  # of the longest class
    long_window_cost: float = 3.0  # for a window of one event
    linear_range: float = 4.0  # deviations, beyond which features are compressed
    least_variance: float = 1e-3  # of a standardised feature
    most_channels: int = 128
    least_relevance: float = 0.02  # of the best channel, for the two classes that it serves best
    channel_pieces: int = 256  # halves of events, that the channels are judged on
    longest_lag: int = 128  # frames
    most_contrasts: int = 8
    least_contrast_gain: float = 3.0  # times what the plain features tell two classes apart

    # Offsets of whole recordings.
    least_recordings: int = 3  # for offsets or positions to be learnt
    n_gaussians: int = 12  # in the general model; 0 leaves the offsets in
    offset_frames: int = 256  # that are looked at in each recording
    offset_steps: int = 4  # of EM
    usual_strength: float = 0.75  # the share of a shift that is taken off, if labels cannot tell
    variance_floor: float = 0.05  # of its Gaussians, and of the adapted HMMs' below

    # Frame models.
    n_folds: int = 4
    examples_per_event: int = 24
    most_rows: int = 20_000
    n_trees: int = 64
    n_boundary_trees: int = 32
    least_leaf: float = 0.004  # of the weight of all rows, for a node to be split
    n_panels: int = 6  # of 16 columns, that each tree may split on
    most_boundaries: int = 3000
    relevance_power: float = 0.3  # for how often a channel is offered to the trees
    change_share: float = 0.3  # of a boundary tree's offers, that are the size of all changes
    general_rows: int = 2000  # from all the data, that regularise the discriminant
    boundary_tolerance: float = 0.03
    edge_share: float = 1 / 3  # of a class's median length, for its beginning and for its end
    general_share: float = 0.3  # of the covariance of all frames, added to that within classes
    recording_share: float = 0.6  # the same for the covariance between recordings
    diagonal_share: float = 0.35
    blind_inverse_temperature: float = 0.4  # the discriminant's, at most, with no held-out event
    least_reach: float = 6.0  # deviations from every class, beyond which a frame is something new

    # Durations.
    log_deviation: float = 0.5  # expected within a class
    prior_events: float = 4.0  # that the expected and the pooled deviations count as
    stray_share: float = 0.03  # of events with a length unlike any that was labelled

    # Fusion; see `LogLinearFusion`. Of several values, the first is kept unless validation events
    # clearly prefer another.
    acoustic_scale: tuple[float, ...] = (12.0, 5.0, 24.0, 1.5)  # for a whole typical event
    boundary_weight: tuple[float, ...] = (1.4, 0.6, 2.4)
    boundary_credit: float = 0.6  # nats, for a boundary at a frame from anywhere
    position_weight: tuple[float, ...] = (6.0, 12.0, 0.0)
    least_gain: float = 0.15  # over the root of the number of validation events
    # Frames are believed one by one if few are wrong alone, and that costs little accuracy and
    # gives few more events than the labelled lengths allow.
    most_frame_error: float = 0.08
    clear_frame_error: float = 0.01
    most_loss: tuple[float, float] = (0.005, 0.05)  # above that error, and below it
    most_excess: float = 1.1
    # The class prior is a power of each class's share: as decoded, and as counted in labels.
    decoded_power: float = 0.1
    counted_power: float = 0.5
    fair_events: float = 25.0  # such labels for each class, that count as much as the decoding
    trees_weight: float = 1.0
    discriminant_weight: float = 1.0
    phase_floor: float = 0.2
    likelihood_floor: float = -60.0  # nats that one frame can count against a class
    phase_weight: float = 0.85
    probability_floor: float = 0.05

    # Decoding.
    confidence: tuple[float, float, float] = (0.28, 0.7, 0.02)  # see `Confidence`
    confidence_firmness: float = 10.0  # nats that hold the calibration to those powers
    calibration_rows: int = 1000
    scores_per_event: int = 64  # beyond which neighbouring frames share their scores
    longest_stride: int = 8  # frames that may do so
    n_draws: int = 12  # these three are explained in `StageChain`
    event_cost: float = 0.28
    frame_utility: float = 0.3

    # Work on the unlabelled data and the held-out events, at about 20 rows an event.
    steps_per_event: int = 20
    unlabelled_rows: int = 12_000
    held_out_rows: int = 10_000
    order_rounds: int = 3  # 0 takes the classes' order and shares from the labels alone
    most_decoded_events: int = 50  # a class: the most that the decoded successions count as
    most_judged: int = 400  # labels, when their edges, time scale or offsets are in question
    least_position_t: float = 4.0  # standard errors by which recordings must agree on positions
    position_blur: float = 0.06  # of a recording's length
    position_rounds: int = 2
    completion_rounds: int = 2  # of growing labels into events, or of finding the background
    least_background: int = 30  # examples
    clearest_share: float = 0.05  # of a class's held-out frames, that no background resembles
    leak_trust: float = 0.5  # in the overlap that those show, which is an upper bound
    longest_sliver: float = 0.25  # of background, that must also stand out in single frames
    least_gaps: int = 10  # between labels, for those to be taken as complete
    most_unlabelled: float = 0.05  # of the events found there, for the same
    label_nats: float = 50.0  # for a labelled frame when none seems to be wrong
    overgrowth: float = 0.3  # of the variance of log lengths, by which grown events are too long
    core_share: float = 0.15  # of an event around a point, that the first round learns from
    least_edge: float = 0.45  # labels whose edges show less of a change of class are pieces

    # The adapted HMMs that are fused in if the user gives any of their arguments.
    hmm_sizes: tuple[tuple[int, int], ...] = ((1, 4),)
    hmm_tolerance: float = 1e-2
    hmm_relevance: float = 8.0
    hmm_temperature: float = 4.0  # features are correlated, so likelihoods are too sure

    def for_labels(self, per_class: float) -> Self:
        """The options above suit ten labels a class. More can carry longer windows, more trees and
        less regularisation. Fewer need more, and misjudge how common the classes are."""
        plenty = min(per_class / 10, 9) ** 0.5
        more, fewer = max(plenty, 1), min(plenty, 1)
        return replace(
            self,
            longest_window=self.longest_window * more**2,
            long_window_cost=self.long_window_cost * (10 / per_class) ** 1.4,
            n_trees=int(self.n_trees * min(more, 2)),
            n_boundary_trees=int(self.n_boundary_trees * min(more, 2)),
            least_leaf=self.least_leaf / more**2,
            n_panels=int(self.n_panels * min(more, 2)),
            general_share=self.general_share / more,
            recording_share=self.recording_share / more,
            diagonal_share=1 - (1 - self.diagonal_share / more) * fewer,
            decoded_power=self.decoded_power * fewer**4,
        )
