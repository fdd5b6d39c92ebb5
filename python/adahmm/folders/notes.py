"""What a job tells its user beside the results: notes, failures and assumptions."""

import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from adahmm._data.columns import briefly

_LONGEST_CODE = 2  # letters; "a" and "A" are two syllables or phones, but "Walk" is a slip
_LABEL_OPTIONS = {"labels": "only", "time_unit": "label_time_unit", "times": "label_times"}
_LABEL_OPTIONS |= {"offset": "label_offset", "start": "study"}


class Assumption(NamedTuple):
    """Something that was read from the files, and the option that overrides it."""

    topic: str
    text: str
    option: str


class Failures(dict[Path, Exception]):
    """The files that could not be used. Unless it `is_strict`, one does not stop the others."""

    def __init__(self, is_strict: bool = False) -> None:
        self._is_strict = is_strict

    @contextmanager
    def of(self, path: Path) -> Iterator[None]:
        try:
            yield
        except (ValueError, OSError) as error:
            if self._is_strict:
                raise
            self.setdefault(path, error.with_traceback(None))

    def raise_any(self) -> None:
        """For when nothing is left to work on, which the first failure explains."""
        for error in self.values():
            raise error

    def warn(self) -> None:
        for message in self.messages():
            warnings.warn(f"going on without a file: {message}", stacklevel=3)

    def messages(self) -> list[str]:
        texts = ((path, str(error)) for path, error in self.items())
        return list(dict.fromkeys(t if path.name in t else f"{path}: {t}" for path, t in texts))


@contextmanager
def noting(notes: list[str]) -> Iterator[None]:
    """Keep the text of each warning to the user for the report, and pass it on to their filters."""
    seen, filters, show = set(notes), warnings.filters, warnings.showwarning

    def note(
        message: Warning | str, category: type[Warning], file: str, line: int, *_: Any
    ) -> None:
        text = str(message).replace("with offset=", "with label_offset=")
        if text not in seen:
            seen.add(text)
            notes.extend([text] * issubclass(category, UserWarning))
            with warnings.catch_warnings():
                warnings.filters, warnings.showwarning = filters, show
                warnings.warn_explicit(text, category, file, line)

    with warnings.catch_warnings(action="always", category=UserWarning):
        warnings.showwarning = note  # type: ignore[assignment]
        yield


@contextmanager
def recorded() -> Iterator[list[str]]:
    """Hold back the warnings to the user. The list has their texts once the block has ended."""
    notes: list[str] = []
    with warnings.catch_warnings(record=True, action="always") as caught:
        yield notes
    notes += [str(each.message) for each in caught if issubclass(each.category, UserWarning)]


@contextmanager
def in_folder_terms() -> Iterator[None]:
    """Some options of the label readers have other names here, so their advice must too."""
    try:
        yield
    except ValueError as error:
        pattern = rf"(?<= )({'|'.join(_LABEL_OPTIONS)})="
        if "a frame can have one label" in str(error):
            error.args = (f"{error}, or let them occur at once with overlap=",)
        error.args = (re.sub(pattern, lambda match: f"{_LABEL_OPTIONS[match[1]]}=", str(error)),)
        raise


def refuse_near_spellings(names: Iterable[object], what: str, remedy: str) -> None:
    """Two names that look alike are one with a slip, and would be counted as two."""
    spellings = defaultdict(list)
    for name in sorted(set(map(str, names))):
        letters = unicodedata.normalize("NFKC", name)
        seen = " ".join("".join(c for c in letters if unicodedata.category(c) != "Cf").split())
        spellings[seen if len(seen) <= _LONGEST_CODE else seen.casefold()].append(name)
    for first, *others in spellings.values():
        if others:
            raise ValueError(
                f"{what} {first!r} and {others[0]!r} differ only in letter case or in unseen "
                f"characters: {remedy}"
            )


def warn_unused(paths: Iterable[Path], reason: str) -> None:
    if paths := list(paths):
        warnings.warn(f"not using {file_names(paths)}: {reason}", stacklevel=2)


def file_names(paths: Iterable[Path]) -> str:
    return briefly(path.name for path in paths)


def gathered(topic: str, texts: Iterable[tuple[str, str]], option: str) -> list[Assumption]:
    """One assumption for each different text among the (recording's name, text) pairs."""
    names = defaultdict(list)
    for name, text in texts:
        names[text].append(name)
    return [
        Assumption(topic, text if len(names) == 1 else f"{text}, in {briefly(own, 3)}", option)
        for text, own in names.items()
        if text
    ]
