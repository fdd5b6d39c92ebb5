"""Which column of a label table holds what, from the names in its header."""

from collections.abc import Mapping, Sequence

from adahmm.io.headings import (
    FRAMES,
    RECORDING_NAMES,
    SECONDS_IN,
    SUBJECT_NAMES,
    Heading,
    read_heading,
)

ROLES = ("start", "end", "duration", "label", "tier", "recording", "confidence")

# Each role's names, in ranks. A column of one rank wins over those of later ones.
_RANKS: dict[str, list[tuple[str, ...]]] = {
    "start": [("start",), ("begin", "beginning", "onset", "from", "tmin", "xmin")],
    "end": [("end",), ("stop", "offset", "finish", "to", "tmax", "xmax")],
    "duration": [("duration",), ("dur", "length")],
    "label": [
        ("label",),
        (
            *("labels", "event", "event label", "event type", "class", "category", "annotation"),
            *("action", "activity", "behavior", "behaviour", "name", "speaker", "text"),
            "trial type",
        ),
        *[(name,) for name in ("common name", "species", "species code", "scientific name")],
        ("call type", "syllable", "stage", "sleep stage", "state", "gesture", "tag"),
        *[(name,) for name in ("description", "type", "value", "code")],
    ],
    "confidence": [("confidence",), ("probability",)],
}
# Every column with such a name counts, since each may tell two things apart.
_GROUPS = {
    "recording": RECORDING_NAMES,
    "tier": (
        *("tier", "track", *SUBJECT_NAMES, "speaker", "person", "actor", "mouse", "rat"),
        *("channel", "annotator", "coder", "rater", "observer"),
    ),
}

Roles = dict[str, list[int]]


def find_roles(cells: Sequence[str], named: Mapping[str, str] | None) -> Roles:
    """The candidate columns for each role. `named` is the user's own choice for some."""
    headings = [read_heading(cell) for cell in cells]
    roles: Roles = {}
    for role, wanted in (named or {}).items():
        roles[role] = [i for i, c in enumerate(cells) if c.casefold() == wanted.strip().casefold()]
    taken = {i for positions in roles.values() for i in positions}
    free = {i: heading for i, heading in enumerate(headings) if i not in taken}
    for role, names in _GROUPS.items():
        found = [i for i, h in free.items() if h.subject in names and not (h.unit or h.says_time)]
        roles.setdefault(role, sorted(found, key=lambda i: names.index(headings[i].subject)))
    for role, ranks in _RANKS.items():
        ranked = ([i for i, heading in free.items() if heading.name in rank] for rank in ranks)
        roles.setdefault(role, next(filter(None, ranked), []))
    # A speaker is a tier only beside a column of labels.
    roles["tier"] = [i for i in roles["tier"] if i not in roles["label"]]
    if roles["end"] and "duration" not in (named or {}):
        roles["duration"] = []
    if not (roles["start"] or "start" in (named or {})):
        roles["start"] = [
            i for i, h in free.items() if not h.name and (h.says_time or h.unit in ("s", *FRAMES))
        ]
    for role in ("start", "end", "duration"):
        roles[role] = _in_the_best_unit(roles[role], headings)
    return roles


def _in_the_best_unit(positions: list[int], headings: list[Heading]) -> list[int]:
    """Of one time given in several units, the one that needs least knowledge to read."""
    if in_time := [i for i in positions if headings[i].unit in SECONDS_IN]:
        return [min(in_time, key=lambda i: SECONDS_IN[headings[i].unit] > 1)]
    for units in (("",), FRAMES):
        if found := [i for i in positions if headings[i].unit in units]:
            return found
    return positions
