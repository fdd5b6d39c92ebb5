"""Log-mel and cepstral features at any frame rate, for any sample rate."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from adahmm import core
from adahmm._support.checks import check_integer, check_number
from adahmm._support.resources import kernel_threads, require_memory
from adahmm._support.types import Singles
from adahmm.features.table import Features

_AUDIBLE_RATE = 48_000
_FLOOR = 1e-16  # Below the noise of 16-bit sound, in power per hertz.
_BLOCK = 2**19  # samples
_WINDOW_IN_FRAMES = 2.5
FRAMES_AN_EVENT = 6
_SLIP = 0.05  # of the median length; a shorter label is a slip of the mouse


@dataclass(frozen=True)
class MelRecipe:
    """Everything that decides the features, in seconds and hertz, so it suits any sample rate.

    Bands are evenly spaced in log(1 + f / knee), which with a knee of 700 Hz is HTK's mel scale.
    """

    frame_rate: float | None = None
    n_bands: int = 40
    n_cepstra: int | None = None
    low: float = 0.0
    high: float | None = None
    knee: float | None = None
    window: float | None = None

    @staticmethod
    def shared(recipes: Sequence["MelRecipe"]) -> "MelRecipe":
        """That of the highest sample rate, which leaves out nothing that any file holds."""
        return max(recipes, key=lambda r: (r.high, r.knee, r.frame_rate, -(r.window or 0)))

    def completed(self, sample_rate: float) -> "MelRecipe":
        """The recipe with its gaps filled as suits a recording at this rate."""
        octaves = math.floor(math.log2(max(1, sample_rate / 16_000)))
        frame_rate = self.frame_rate or min(100.0 * 2**octaves, sample_rate / 40)
        # Whoever records ultrasound is interested in it: stretch the scale, as a bat detector does.
        stretch = max(1, sample_rate / _AUDIBLE_RATE)
        longest = max(0.025, 400 / sample_rate)
        return replace(
            self,
            frame_rate=frame_rate,
            high=self.high or min(sample_rate / 2, 20_000 if stretch == 1 else math.inf),
            knee=self.knee or 700.0 * stretch,
            window=self.window
            or min(max(_WINDOW_IN_FRAMES / frame_rate, 16 / sample_rate), longest),
        )


def audio_frame_rate(durations: ArrayLike) -> float | None:
    """A round frame rate at which the short ones among these events, in seconds, span 6 frames.

    Give it one class at a time, and take the highest. It is None if no event has a length, as with
    point labels.
    """
    lengths = np.asarray(durations, float)
    if not len(lengths := lengths[lengths > 0]):
        return None
    lengths = lengths[lengths >= _SLIP * np.quantile(lengths, 0.5, method="higher")]
    needed = FRAMES_AN_EVENT / np.quantile(lengths, 0.25, method="lower") * (1 - 1e-9)
    power = 10.0 ** math.floor(math.log10(needed))
    return min(next(step * power for step in (1, 2, 5, 10) if step * power >= needed), 5000.0)


def mel_features(sound: ArrayLike, sample_rate: float, **settings: float | None) -> Features:
    """The log-mel bands of a sound, in decibels of power per hertz, or their cepstra.

    `sound` is (samples,) or (samples, channels), and the channels' powers are averaged. The
    settings are `frame_rate`, `n_bands`, `n_cepstra`, `low`, `high`, `knee` and `window`.
    """
    samples = np.asarray(sound, np.float32)
    if samples.ndim not in (1, 2):
        raise ValueError(f"sound must be (samples,) or (samples, channels), not {samples.shape}")
    columns = samples[:, None] if samples.ndim == 1 else samples
    recipe = MelRecipe(**settings).completed(check_number("sample_rate", sample_rate, 1))  # type: ignore[arg-type]
    blocks = (columns[start : start + _BLOCK] for start in range(0, len(columns), _BLOCK))
    return MelAnalyser(recipe, sample_rate).features(blocks)


class MelAnalyser:
    """Applies a complete recipe to sound at one sample rate."""

    def __init__(self, recipe: MelRecipe, sample_rate: float) -> None:
        self._frame_rate = check_number("frame_rate", recipe.frame_rate, 1e-6, sample_rate)
        n_bands = check_integer("n_bands", recipe.n_bands)
        self._n_cepstra = recipe.n_cepstra
        if recipe.n_cepstra is not None:
            check_number("n_cepstra", check_integer("n_cepstra", recipe.n_cepstra), 1, n_bands)
        low = check_number("low", recipe.low, 0, sample_rate / 2 - 1)
        high, knee = (
            check_number("high", recipe.high, low + 1),
            check_number("knee", recipe.knee, 1),
        )
        window = check_number("window", recipe.window, 4 / sample_rate, 60)

        self._edges = np.geomspace(low + knee, high + knee, n_bands + 2) - knee
        # Several windows share a long frame, so that none of its sound goes unheard.
        self._per_frame = math.ceil(_WINDOW_IN_FRAMES / (self._frame_rate * window) - 1e-6)
        self._hop = sample_rate / self._frame_rate / self._per_frame
        width = round(window * sample_rate)
        taper = np.sin(np.pi * np.arange(width) / width) ** 2
        self._taper = (taper * math.sqrt(2 / sample_rate / (taper @ taper))).astype(np.float32)
        # The narrowest band must hold a bin.
        n_fft = 2 ** math.ceil(math.log2(max(width, 1.1 * sample_rate / (self._edges[2] - low))))
        require_memory(n_fft * (200 + 8 * n_bands), f"a spectrum of {n_fft:,} points")
        self._filters = self._triangles(np.fft.rfftfreq(n_fft, 1 / sample_rate))
        self._is_unheard = self._edges[2:] > sample_rate / 2 * (1 + 1e-9)
        if self._is_unheard.all() or (self._n_cepstra and self._is_unheard.any()):
            raise ValueError(f"sound at {sample_rate:g} Hz cannot give features up to {high:g} Hz")

    def features(self, blocks: Iterator[Singles]) -> Features:
        """From consecutive blocks of (samples, channels). Bands above the sound's range are NaN."""
        n_bands = len(self._is_unheard)
        values, filled = np.empty((0, self._n_cepstra or n_bands), np.float32), 0
        for powers in self._frames(blocks):
            if filled + len(powers) > len(values):  # In place, since hours of frames are large.
                values.resize((9 * filled // 8 + len(powers), values.shape[1]), refcheck=False)
            values[filled : (filled := filled + len(powers))] = self._in_decibels(powers)
        if not filled:
            raise ValueError(f"the sound is shorter than a frame, {1 / self._frame_rate:g} s")
        values.resize((filled, values.shape[1]), refcheck=False)
        if self._n_cepstra is None:
            names = [f"{centre:.6g} Hz" for centre in self._edges[1:-1].round(1)]
        else:
            names = [f"c{i}" for i in range(self._n_cepstra)]
        return Features(values, tuple(names), self._frame_rate)

    def _triangles(self, frequencies: NDArray[np.floating]) -> Singles:
        """(bands, bins), each band a weighted mean."""
        corners = sliding_window_view(self._edges, 3)
        weights = np.array([np.interp(frequencies, band, [0, 1, 0]) for band in corners])
        return (weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-30)).astype(np.float32)

    def _in_decibels(self, powers: Singles) -> Singles:
        if not np.isfinite(powers).all():
            raise ValueError("some of the sound's samples are not finite")
        bands = 10 * np.log10(powers + np.float32(_FLOOR))
        bands[:, self._is_unheard] = np.nan
        if self._n_cepstra is None:
            return bands
        from scipy.fft import dct

        return dct(bands, norm="ortho")[:, : self._n_cepstra]

    def _frames(self, blocks: Iterator[Singles]) -> Iterator[Singles]:
        """Batches of (frames, bands) powers, each the mean of its windows."""
        size, spare = self._per_frame, np.empty((0, len(self._filters)), np.float32)
        for powers in self._windows(blocks):
            if size > 1:
                powers = np.concatenate([spare, powers])
                powers, spare = np.split(powers, [len(powers) - len(powers) % size])
                powers = powers.reshape(-1, size, spare.shape[1]).mean(axis=1)
            yield powers
        if 2 * len(spare) >= size:
            yield spare.mean(axis=0, keepdims=True)

    def _windows(self, blocks: Iterator[Singles]) -> Iterator[Singles]:
        """Batches of (windows, bands) powers. Window i is centred at i + 1/2 hops."""
        width, threads = len(self._taper), kernel_threads(None)
        held, passed, done = None, 0, 0
        for block, is_last in _marking_last(blocks):
            # Mirrored ends keep the first and last frames as loud as their neighbours.
            margins = (width // 2 if held is None else 0, width - width // 2 if is_last else 0)
            held = block.T if held is None else np.concatenate([held, block.T], axis=1)
            held = np.pad(held, [(0, 0), margins], mode="reflect") if any(margins) else held
            ready = max(done, math.floor((passed + held.shape[1] - width) / self._hop + 0.5))
            starts = ((np.arange(done, ready + 1) + 0.5) * self._hop).astype(np.intp) - passed
            yield core.native.band_powers(held, starts[:-1], self._taper, self._filters, threads)
            used = min(starts[-1], held.shape[1] - width) if held.shape[1] > width else 0
            held, passed, done = held[:, used:], passed + used, ready


def _marking_last(
    blocks: Iterator[Singles],
) -> Iterator[tuple[Singles, bool]]:
    block = next(blocks, None)
    while block is not None:
        following = next(blocks, None)
        yield block, following is None
        block = following
