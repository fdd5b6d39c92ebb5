"""Small folders of a logger's tables, in which three kinds of event are easy to tell apart."""

import os

import numpy as np

from adahmm import Event
from adahmm.io import write_events

RATE = 10
LABELS = ("dig", "rest", "run")


def simulate(number, labels=LABELS):
    """(240, 2) frames and their twelve events."""
    rng = np.random.default_rng(number)
    codes = np.tile(rng.permutation(3), 4)
    frames = np.array([[0, 0], [8, 0], [0, 8]])[codes.repeat(20)] + rng.normal(size=(240, 2))
    return frames.round(3), [Event(20 * i, 20 * i + 20, labels[k]) for i, k in enumerate(codes)]


def write_log(path, number, timed=True):
    rows = [["time (s)", "x", "y"], *([i / RATE, *x] for i, x in enumerate(simulate(number)[0]))]
    path.write_text("".join(",".join(map(str, row[not timed :])) + "\n" for row in rows))


def make_folder(folder, names=("a", "b", "c"), *, suffix=".txt", labels=LABELS, **writing):
    """The first two recordings get a label file, unless `suffix` is None."""
    folder.mkdir(exist_ok=True)
    for number, name in enumerate(names):
        write_log(folder / f"{name}.csv", number)
        if suffix and number < 2:
            write_events(folder / f"{name}{suffix}", simulate(number, labels)[1], RATE, **writing)
    return folder


def settle(folder):
    """Only a file that is not brand new is cached."""
    for path in folder.iterdir():
        os.utime(path, (1e9, 1e9))
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
