# Every instruction set's module has these functions. See cpp/bindings for the arguments.
from typing import Any, TypeAlias

from numpy import ndarray

from adahmm._data.sequences import Sequences
from adahmm._support.resources import Threads
from adahmm.emissions.factors import Factor, Gaussians
from adahmm.emissions.prior import Prior
from adahmm.events.data.stretch import Stretch
from adahmm.events.decoding.chain import FrameScores, Past
from adahmm.events.decoding.rules import SegmentRules
from adahmm.events.decoding.stages import StageChain
from adahmm.events.frame_models.base import ModelOutputs
from adahmm.events.frame_models.discriminant import LinearModel
from adahmm.events.frame_models.prototypes import Prototypes
from adahmm.events.frame_models.trees import Trees, TreeTraining
from adahmm.events.frame_models.windows import Windows
from adahmm.events.frame_models.words import Vocabulary
from adahmm.events.scoring.fusion import LogLinearFusion
from adahmm.kernels import KernelChain

Data: TypeAlias = Sequences
Emission: TypeAlias = tuple[Factor, ...]
Chain: TypeAlias = KernelChain

def forward(
    data: Data,
    emission: Emission,
    chain: Chain,
    threads: Threads,
    filter: bool,
    must_be_possible: bool,
    /,
) -> tuple[ndarray, ndarray]: ...
def forward_backward(
    data: Data,
    emission: Emission,
    chain: Chain,
    threads: Threads,
    weights: ndarray | None,
    count: bool,
    /,
) -> tuple[ndarray, ndarray, ndarray]: ...
def expect(
    data: Data, emission: Emission, chain: Chain, threads: Threads, weights: ndarray | None, /
) -> tuple[float, float, ndarray, ndarray, list[ndarray]]: ...
def viterbi(
    data: Data, emission: Emission, chain: Chain, threads: Threads, /
) -> tuple[ndarray, ndarray]: ...
def emission_scores(data: Data, emission: Emission, threads: Threads, /) -> ndarray: ...
def assign(
    data: Data, emission: Emission, weights: ndarray, threads: Threads, soft: bool, /
) -> tuple[ndarray, ndarray]: ...
def mixture_statistics(
    data: Data, emission: Emission, threads: Threads, weights: ndarray | None, /
) -> tuple[float, list[ndarray]]: ...
def weighted_statistics(
    data: Data, emission: Emission, threads: Threads, weights: ndarray, /
) -> list[ndarray]: ...
def add_lagged(coefficients: ndarray, states: ndarray, values: ndarray, /) -> ndarray: ...
def update_distributions(
    old: ndarray, counts: ndarray, prior: Prior, by_entry: bool, floor: float, /
) -> ndarray: ...
def update_gaussians(
    old: Gaussians,
    moments: ndarray,
    prior: Prior,
    weight_floor: float | None,
    move_means: bool,
    floor: ndarray | None,
    threads: Threads,
    /,
) -> tuple[ndarray, ndarray, ndarray]: ...
def gaussian_cancellation(before: Gaussians, after: Gaussians, /) -> float: ...
def update_regressions(
    products: ndarray,
    spreads: ndarray,
    directions: ndarray,
    prior: Prior,
    is_full: bool,
    threads: Threads,
    /,
) -> tuple[ndarray, ndarray]: ...
def is_finite(values: ndarray, /) -> bool: ...
def check_gaussians(gaussians: Gaussians, /) -> None: ...
def check_distributions(array: ndarray, name: str, /) -> None: ...
def fill_gaps(rows: ndarray, gaussians: Gaussians, threads: Threads, /) -> ndarray: ...
def gather(data: Data, positions: ndarray, names: tuple[str, ...] | None, /) -> ndarray: ...
def centres_and_spreads(frames: ndarray, /) -> tuple[ndarray, ndarray]: ...
def standardise(
    frames: ndarray, centre: ndarray, scale: ndarray, limit: ndarray | float, missing: float, /
) -> None: ...
def cluster_widths(points: ndarray, lengths: ndarray | None, /) -> list[ndarray]: ...
def pair_counts(labels: ndarray, lengths: ndarray, size: int, /) -> ndarray: ...
def far_frames(data: Data, low: ndarray, high: ndarray, threads: Threads, /) -> ndarray: ...
def kmeans(
    points: ndarray, weights: ndarray, clusters: int, seed: int, threads: Threads, /
) -> tuple[ndarray, ndarray]: ...
def kmeans_within(
    points: ndarray,
    weights: ndarray,
    states: ndarray,
    n_states: int,
    clusters: int,
    most: int,
    seed: int,
    threads: Threads,
    /,
) -> tuple[ndarray, ndarray, ndarray]: ...
def draw_paths(
    data: Data, emission: Emission, chain: Chain, threads: Threads, uniforms: ndarray, /
) -> ndarray: ...
def expect_rivals(
    data: Data,
    emission: Emission,
    startprob: ndarray,
    transmat: ndarray,
    weights: ndarray,
    threads: Threads,
    /,
) -> tuple[list[float], ndarray, ndarray, list[ndarray]]: ...
def carry_on(
    stepped: dict[str, ndarray],
    before: dict[str, ndarray],
    domains: dict[str, str],
    strengths: list[float],
    /,
) -> dict[str, ndarray]: ...
def draw(table: ndarray, rows: ndarray | None, uniforms: ndarray, /) -> ndarray: ...
def colour(gaussians: Gaussians, chosen: ndarray, noise: ndarray, /) -> None: ...
def survey(arrays: list[Any], /) -> ndarray | None: ...
def has_openmp() -> bool: ...
def usable_threads(threads: Threads, /) -> int: ...
def best_segments(gains: ndarray, rules: SegmentRules, /) -> Any: ...
def forest_votes(rows: ndarray, trees: Trees, threads: Threads, /) -> ndarray: ...
def grow_trees(training: TreeTraining, threads: Threads, /) -> list[tuple[ndarray, ndarray]]: ...
def window_columns(stretches: list[Stretch], windows: Windows, threads: Threads, /) -> ndarray: ...
def classify_windows(
    stretches: list[Stretch],
    windows: Windows,
    forests: list[Trees],
    linear: LinearModel,
    threads: Threads,
    /,
) -> list[ndarray]: ...
def score_prototypes(
    stretches: list[Stretch], prototypes: Prototypes, threads: Threads, /
) -> tuple[ndarray, ndarray, ndarray]: ...
def fuse(
    fusion: LogLinearFusion, outputs: ModelOutputs, threads: Threads, /
) -> tuple[ndarray, ndarray, ndarray]: ...
def band_powers(
    sound: ndarray, starts: ndarray, taper: ndarray, filters: ndarray, threads: Threads, /
) -> ndarray: ...
def fit_shifts(
    frames: ndarray,
    sizes: list[int],
    weights: ndarray,
    means: ndarray,
    variances: ndarray,
    n_steps: int,
    threads: Threads,
    /,
) -> ndarray: ...
def decode_stages(
    scores: list[FrameScores], chain: StageChain, past: Past, draws: int, threads: Threads, /
) -> list[tuple[ndarray, ndarray, ndarray, ndarray]]: ...
def spell(
    stretches: list[Stretch], vocabulary: Vocabulary, as_vectors: bool, threads: Threads, /
) -> ndarray: ...
