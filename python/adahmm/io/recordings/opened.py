"""What the reader of each kind of recording does."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Protocol

from adahmm.features.table import Features
from adahmm.io.times import Start


class Made(NamedTuple):
    """A file's features, with the reason for each column left out and what was assumed."""

    features: Features
    left_out: dict[str, str]
    assumed: dict[str, str]
    start: Start | None = None


class Opened(Protocol):
    """A file that has been read as far as it can be without a recipe."""

    def completed(self, recipe: Any) -> Any:
        """The recipe, with its gaps filled as suits this file."""

    def features(self, recipe: Any) -> Made:
        """By a complete recipe, which may be another file's."""


def in_most(lists: Sequence[Iterable[str]]) -> list[str]:
    """The names that over half of the lists have, in any letter case and whatever their order."""
    named = [list(names) for names in lists]
    counts = Counter(key for names in named for key in {name.casefold() for name in names})
    kept = [[name for name in own if 2 * counts[name.casefold()] > len(named)] for own in named]
    fullest = sorted(kept, key=lambda names: (-len(names), names))
    spellings: dict[str, str] = {}
    others = (name for names in fullest[1:] for name in names)
    known = {name.casefold() for name in fullest[0]}
    for name in others:
        if name.casefold() not in known:
            spellings.setdefault(name.casefold(), name)
    return [*fullest[0], *spellings.values()]
