"""A small picture of a recording, which the report keeps in place of its features."""

import base64
import io
from dataclasses import dataclass

import numpy as np
from PIL import Image

from adahmm.io import FileFeatures
from adahmm.plot.signals import MOST_LINES, as_image, as_lines

# Columns of pixels: for all recordings together, and the fewest and the most for one.
_ALL_COLUMNS, _FEWEST_COLUMNS, _MOST_COLUMNS = 200_000, 500, 16_000
_MOST_ROWS = 96
_COLUMNS_A_POINT = 4  # A point of a line takes more bytes than a column of an image.


@dataclass(frozen=True)
class Picture:
    """An `image` as a data URL, or else `lines` as an SVG path in frames by percent.

    `axis` has (percent from the top, text) for some of a spectrogram's frequencies.
    """

    caption: str
    image: str = ""
    lines: str = ""
    axis: tuple[tuple[float, str], ...] = ()


def draw(features: FileFeatures, n_recordings: int) -> Picture:
    width = int(np.clip(_ALL_COLUMNS // n_recordings, _FEWEST_COLUMNS, _MOST_COLUMNS))
    is_sound = features.recipe["kind"] == "audio"
    if not is_sound and len(features.names) <= MOST_LINES:
        lines = _path(features.values, width // _COLUMNS_A_POINT)
        return Picture(", ".join(features.names), lines=lines)
    shades = 1 - np.nan_to_num(as_image(features.values, width, same_scale=is_sound))[::-1]
    image = Image.fromarray((255 * shades).astype(np.uint8))
    file = io.BytesIO()
    image.resize((image.width, min(image.height, _MOST_ROWS))).save(file, "JPEG", quality=70)
    url = "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()
    if not is_sound or features.recipe["n_cepstra"]:
        return Picture(f"{len(features.names)} features", image=url)
    return Picture("spectrogram", image=url, axis=_frequencies(features.names))


def _frequencies(bands: tuple[str, ...]) -> tuple[tuple[float, str], ...]:
    """Round frequencies near the low, middle and high bands, each at its own height."""
    hertz = np.array([float(name.split()[0]) for name in bands])
    ticks = sorted({float(f"{hertz[int(share * len(hertz))]:.2g}") for share in (0.1, 0.5, 0.9)})
    heights = 100 - 100 * (np.interp(ticks, hertz, np.arange(len(hertz))) + 0.5) / len(hertz)
    texts = (f"{tick / 1000:g} kHz" if tick >= 1000 else f"{tick:g} Hz" for tick in ticks)
    return tuple(zip(heights.round(1).tolist(), texts, strict=True))


def _path(values: np.ndarray, width: int) -> str:
    times, lines = as_lines(values, width)
    heights = 100 * (np.arange(lines.shape[1]) + 0.95 - 0.9 * lines) / lines.shape[1]
    steps = []
    for line in heights.T:
        is_seen = np.isfinite(line)
        pens = np.where(np.r_[False, is_seen[:-1]], "L", "M")  # A missing stretch lifts the pen.
        points = zip(pens[is_seen], times[is_seen], line[is_seen], strict=True)
        steps += [f"{pen}{time:.1f} {height:.1f}" for pen, time, height in points]
    return "".join(steps)
