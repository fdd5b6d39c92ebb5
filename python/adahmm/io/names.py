"""File names: what a file is a recording of, and when it was made."""

import re
import unicodedata
from datetime import datetime
from pathlib import Path, PurePath

from adahmm.io.text import split_name

LABEL_WORDS = "labels?|annotations?|boris|checked"
# What trackers, annotation tools and people add to the name of the thing that was recorded.
_ADDED = re.compile(
    r"((?:[._ -]?dlc_|deepcut_|_superanimal_).*|\.table\.\d+\.selections"
    rf"|\.(wav|flac|mp3|csv|mp4|avi|mov)|[._ -]({LABEL_WORDS}|events|dlc|sleap|analysis"
    r"|predictions|filtered|features|tracks|pose))+$"
)
_SLEAP_PROJECT = re.compile(r"^.*\.\d{3}_(?=.+\.analysis$)")
_STAMP = re.compile(
    r"(?<!\d)((?:19|20)\d\d)-?(\d\d)-?(\d\d)[_t$ -](\d\d)[-._]?(\d\d)[-._]?(\d\d)(?!\d)"
)


def plain(name: str) -> str:
    """For comparing names, whatever their letter case and however their accents are stored."""
    return unicodedata.normalize("NFC", name).casefold()


def stem_of(path: PurePath) -> str:
    return plain(split_name(Path(path.name))[0])


def subject_of(path: PurePath) -> str:
    """The name of what was recorded: v1 for v1DLC_resnet50.h5 and v1_labels.csv alike."""
    return _ADDED.sub("", _SLEAP_PROJECT.sub("", stem_of(path))) or stem_of(path)


def stamp_of(path: PurePath) -> datetime | None:
    """The time in a name such as SITE_20240517_043000.wav, as field recorders write it."""
    try:
        match = _STAMP.search(stem_of(path))
        return (
            datetime.fromisoformat("{}-{}-{} {}:{}:{}".format(*match.groups())) if match else None
        )
    except ValueError:
        return None
