"""A picture of a recording or of a part of it, as `timeline.js` draws it."""

import base64
import io
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from adahmm._data.spread import even_positions
from adahmm.features.table import Features
from adahmm.io import FileFeatures
from adahmm.io.recordings.files import Recipe
from adahmm.plot.signals import MOST_LINES, as_image, as_lines

# Columns of pixels: for all recordings together, and the fewest and the most for one.
_ALL_COLUMNS, _FEWEST_COLUMNS, _MOST_COLUMNS = 200_000, 150, 16_000
_MOST_ROWS, _FRAMES_FOR_SCALE = 128, 4000
_COLUMNS_A_POINT = 4  # A point of a line takes more bytes than a column of an image.


@dataclass(frozen=True)
class Picture:
    """From `start` to `end`: an `image` as a data URL, or else `lines` as an SVG path.

    The path is in frames, at `rate` a second, by percent of the height. `axis` has (percent from
    the top, text) for some of a spectrogram's frequencies, or for each line.
    """

    start: float
    end: float
    rate: float
    caption: str = ""
    image: str = ""
    lines: str = ""
    axis: tuple[tuple[float, str], ...] = ()


def width_among(n_recordings: int) -> int:
    return int(np.clip(_ALL_COLUMNS // n_recordings, _FEWEST_COLUMNS, _MOST_COLUMNS))


def draw(features: FileFeatures, width: int) -> Picture:
    """A small one, which the report keeps in place of the features."""
    thinning = _COLUMNS_A_POINT if _has_lines(features, features.recipe) else 1
    is_sound = features.recipe["kind"] == "audio"
    like = usual_frames(features) if is_sound else None
    return picture_of(features, features.recipe, width // thinning, like=like)


def usual_frames(features: Features) -> NDArray:
    """Enough of them to set a picture's scale."""
    return features.values[even_positions(len(features.values), _FRAMES_FOR_SCALE)]


def picture_of(
    features: Features,
    recipe: Recipe,
    width: int,
    start: float = 0.0,
    like: NDArray | None = None,
    quality: int = 60,
) -> Picture:
    values, names, rate = features.values, features.names, features.frame_rate
    blank, is_sound = Picture(start, start + len(values) / rate, rate), recipe["kind"] == "audio"
    if _has_lines(features, recipe):
        return replace(blank, lines=_path(values, width, like), axis=_rows(names))
    shades = 1 - np.nan_to_num(as_image(values, width, is_sound, like))
    image = Image.fromarray((255 * (shades[::-1] if is_sound else shades)).astype(np.uint8))
    file = io.BytesIO()
    image = image.resize((image.width, min(image.height, _MOST_ROWS)))
    image.save(file, "JPEG", quality=quality, optimize=True)
    url = "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()
    if not is_sound or recipe["n_cepstra"]:
        axis = () if like is None else _rows(names)
        return replace(blank, caption=f"{len(names)} features", image=url, axis=axis)
    return replace(blank, caption="spectrogram", image=url, axis=_frequencies(names))


def _has_lines(features: Features, recipe: Recipe) -> bool:
    return recipe["kind"] != "audio" and len(features.names) <= MOST_LINES


def _rows(names: tuple[str, ...]) -> tuple[tuple[float, str], ...]:
    return tuple((round(100 * (i + 0.5) / len(names), 1), name) for i, name in enumerate(names))


def _frequencies(bands: tuple[str, ...]) -> tuple[tuple[float, str], ...]:
    """Round frequencies from the low bands to the high, each at its own height."""
    hertz = np.array([float(name.split()[0]) for name in bands])
    ticks = sorted(
        {float(f"{hertz[int(share * len(hertz))]:.2g}") for share in (0.1, 0.3, 0.5, 0.7, 0.9)}
    )
    heights = 100 - 100 * (np.interp(ticks, hertz, np.arange(len(hertz))) + 0.5) / len(hertz)
    texts = (f"{tick / 1000:g} kHz" if tick >= 1000 else f"{tick:g} Hz" for tick in ticks)
    return tuple(zip(heights.round(1).tolist(), texts, strict=True))


def _path(values: np.ndarray, width: int, like: NDArray | None) -> str:
    times, lines = as_lines(values, width, like)
    heights = 100 * (np.arange(lines.shape[1]) + 0.95 - 0.9 * lines) / lines.shape[1]
    steps = []
    for line in heights.T:
        is_seen = np.isfinite(line)
        pens = np.where(np.r_[False, is_seen[:-1]], "L", "M")  # A missing stretch lifts the pen.
        points = zip(pens[is_seen], times[is_seen], line[is_seen], strict=True)
        steps += [f"{pen}{time:.10g} {height:.1f}" for pen, time, height in points]
    return "".join(steps)
