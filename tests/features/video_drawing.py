"""Drawn videos with known contents, for the tests and the benchmark."""

from fractions import Fraction

import av
import numpy as np
import pytest

# "Light skin" and "dark skin" of the ColorChecker chart, which the skin model was not built from.
LIGHT_SKIN = (194, 150, 130)
DARK_SKIN = (115, 82, 68)
WALL = (120, 140, 165)
WOOD = (170, 125, 85)


def write_video(
    path, pictures, rate=25, codec="libx264", display=None, muxer=None, pixel=1, **options
):
    """`display` is (degrees anticlockwise, then mirrored?). `pixel` is its width over height."""
    with av.open(str(path), "w", options=muxer) as container:
        if codec == "libx264":
            options = {"preset": "veryfast", **options}
        stream = container.add_stream(codec, rate=rate, options=options)
        stream.codec_context.sample_aspect_ratio = Fraction(pixel)
        if display:
            if not hasattr(stream, "set_display_rotation"):
                pytest.skip("this PyAV reads a rotation, but cannot write one")
            stream.set_display_rotation(*display)
        for index, picture in enumerate(pictures):
            if index == 0:
                stream.codec_context.height, stream.codec_context.width = picture.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        container.mux(stream.encode())
    return path


def read_video(path):
    with av.open(str(path)) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def room(width=320, height=240):
    """A wall, with a skin-coloured table along the bottom."""
    picture = np.full((height, width, 3), WALL, np.uint8)
    picture[height * 7 // 8 :] = WOOD
    return picture


def draw_ellipse(picture, x, y, long, short, angle, colour):
    """Semi-axes `long` and `short`, with the long one `angle` degrees anticlockwise on screen."""
    top, left = max(0, int(y - long) - 1), max(0, int(x - long) - 1)
    window = picture[top : int(y + long) + 2, left : int(x + long) + 2]
    rows, columns = np.indices(window.shape[:2])
    offset = (columns + left - x) + 1j * (y - rows - top)
    turned = offset * np.exp(-1j * np.radians(angle))
    window[np.hypot(turned.real / long, turned.imag / short) <= 1] = colour


def head_at(second):
    return 170 + 6 * np.sin(1.3 * second), 70 + 8 * np.sin(2 * second), 34, 25, 90


def hand_at(second):
    return 90 + 35 * np.sin(1.7 * second), 165 + 10 * np.cos(second), 22, 10, 80 * np.sin(second)


def person(second, colour=LIGHT_SKIN, zoom=1):
    """The room, with a head that never leaves its place and a hand that waves."""
    picture = room(320 * zoom, 240 * zoom)
    for *lengths, angle in (head_at(second), hand_at(second)):
        draw_ellipse(picture, *np.multiply(lengths, zoom), angle, colour)
    return picture


def with_noise(pictures, deviation=3):
    random = np.random.default_rng(0)
    for picture in pictures:
        noise = random.standard_normal(picture.shape, np.float32) * deviation
        yield np.clip(picture + noise, 0, 255).round().astype(np.uint8)
