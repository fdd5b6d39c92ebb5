"""Telling skin from other colours, by the likelihood ratio of two Gaussian mixtures."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import adahmm
from adahmm.features.video.frames import Picture

# The ten swatches of the Monk Skin Tone Scale (Ellis Monk and Google), lightest first.
_MONK_TONES = "f6ede4 f3e7db f7ead0 eadaba d7bd96 a07e56 825c43 604134 3a312a 292420"
# Each tone is a component under three lights. A row holds the shift in colour coordinates, then
# the deviations: as published, as most cameras show skin, and under uncorrected warm lamps.
_LIGHTS = np.array(
    [
        [[0.00, 0.00, 0], [0.02, 0.04, 0.25]],
        [[0.16, 0.04, 0], [0.09, 0.11, 0.30]],
        [[0.15, 0.45, 0], [0.08, 0.20, 0.30]],
    ]
)
# How much the colour coordinates of one surface vary with shading. Samples are spread by this.
_SHADING = np.array([0.015, 0.025, 0.12])
_MOST_SAMPLES = 4000
# The share of belief left to the general model, for colours that no example showed.
_GENERAL_SHARE = 0.1
# Decisions are tabulated for each colour, at this many bits a channel.
_BITS = 6


class SkinModel:
    """Decides which pixels have the colour of skin.

    With no arguments it is a general model for all skin tones. `skin` and `other` are examples, as
    RGB values from 0 to 255 of shape (..., 3), that fit it to particular people and their room.
    """

    def __init__(self, skin: ArrayLike | None = None, other: ArrayLike | None = None) -> None:
        if (skin is None) != (other is None):
            raise ValueError("give examples of both skin and other colours, or of neither")
        skin_scores, other_scores = _general_scores()
        if skin is not None and other is not None:
            skin_scores = _refine(skin_scores, _examples(skin, "skin"), n_components=3)
            other_scores = _refine(other_scores, _examples(other, "other"), n_components=8)
        self._is_skin = skin_scores > other_scores

    def mask(self, picture: Picture) -> NDArray[np.bool_]:
        """True for each pixel of a uint8 RGB array (..., 3) that looks like skin."""
        if picture.dtype != np.uint8 or picture.shape[-1:] != (3,):
            raise ValueError(
                f"picture must be uint8 RGB of shape (..., 3), not {picture.dtype} {picture.shape}"
            )
        levels = picture >> (8 - _BITS)
        index = levels[..., 0].astype(np.int32)
        for channel in (1, 2):
            index = (index << _BITS) | levels[..., channel]
        return self._is_skin.take(index)


def _coordinates(rgb: ArrayLike) -> NDArray[np.float64]:
    """Logs of red over green, green over blue, and green: shading moves only the last."""
    # The offset keeps the noise of dark pixels from looking like colour.
    red, green, blue = np.log(np.asarray(rgb, dtype=np.float64) + 20).T
    return np.column_stack([red - green, green - blue, green])


def _score_all_colours(mixture: Any) -> NDArray[np.float32]:
    step = 2 ** (8 - _BITS)
    colours = np.indices((2**_BITS,) * 3).reshape(3, -1).T * step + (step - 1) / 2
    return mixture.score_samples(_coordinates(colours)).astype(np.float32)


@cache
def _general_scores() -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The log-likelihood of every tabulated colour as skin, and as anything else."""
    tones = _coordinates([list(bytes.fromhex(tone)) for tone in _MONK_TONES.split()])
    means = np.vstack([tones + shift for shift, _ in _LIGHTS])
    deviations = np.repeat(_LIGHTS[:, 1], len(tones), axis=0)
    skin = adahmm.GaussianMixture.from_params(
        np.full(len(means), 1 / len(means)), means, deviations**2
    )
    # Anything else is a grey, whose hue is noisier the darker it is, or any colour at all.
    greys = np.array([10, 40, 90, 160, 235])
    noise = 2.5 / (greys + 20)
    other = adahmm.GaussianMixture.from_params(
        np.array([0.06] * len(greys) + [0.7]),
        _coordinates(np.repeat([*greys, 100], 3).reshape(-1, 3)),
        np.array([*([each, each, 0.25] for each in noise), [0.45, 0.5, 0.7]]) ** 2,
    )
    return _score_all_colours(skin), _score_all_colours(other)


def _examples(pixels: ArrayLike, name: str) -> NDArray:
    rgb = np.asarray(pixels)
    if rgb.shape[-1:] != (3,) or rgb.size == 0:
        raise ValueError(f"{name} must hold RGB pixels of shape (..., 3), not {rgb.shape}")
    if not (rgb.min() >= 0 and 1 < rgb.max() <= 255) and rgb.dtype != np.uint8:
        raise ValueError(f"{name} must run from 0 to 255, not from {rgb.min()} to {rgb.max()}")
    return rgb.reshape(-1, 3)


def _refine(general: NDArray[np.float32], rgb: NDArray, n_components: int) -> NDArray[np.float32]:
    """Blend the general log-likelihoods with those of a mixture fitted to the examples."""
    random = np.random.default_rng(0)
    points = _coordinates(random.choice(rgb, _MOST_SAMPLES))
    points += random.normal(size=points.shape) * _SHADING
    mixture = adahmm.GaussianMixture(n_components, covariance_type="full", random_state=0)
    fitted = _score_all_colours(mixture.fit(points))
    return np.logaddexp(general + np.log(_GENERAL_SHARE), fitted + np.log(1 - _GENERAL_SHARE))
