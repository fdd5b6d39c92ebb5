"""A label file that has been read: what it holds, and the choice of events from it."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path, PureWindowsPath
from unicodedata import normalize

from adahmm._data.columns import briefly
from adahmm._data.event import Event
from adahmm._support.checks import check_choice, check_integer
from adahmm._support.types import FilePath
from adahmm.io.labels.frames import cut_at, one_at_a_time, round_to_frames
from adahmm.io.labels.spans import Contents, Span, Track, from_zero
from adahmm.io.rates import check_positive

Names = str | Collection[str]


class LabelFile:
    """The result of `read_labels`.

    `format` is the one to give `write_events` for a file of the same kind. `frame_rate` is the
    video's, if the file states it. `recordings` and `tiers` are the names in the file, and
    `durations` the length of each event in seconds.
    """

    def __init__(self, path: Path, contents: Contents) -> None:
        self.path, self.format, self.frame_rate = path, contents.format, contents.frame_rate
        self._contents = contents
        self._tracks: dict[str, list[Track]] = defaultdict(list)
        for track in contents.tracks:
            self._tracks[track.recording].append(track)

    @property
    def recordings(self) -> list[str]:
        return [name for name in self._tracks if name]

    @property
    def tiers(self) -> list[str]:
        return _distinct(t.tier for t in self._contents.tracks if t.tier and self._is_used(t))

    @property
    def durations(self) -> list[float]:
        spans = (span for spans in self._contents.tracks.values() for span in spans)
        return [span.end - span.start for span in spans if span.label]

    def recording_for(self, path: FilePath) -> str | None:
        """The name that this file has for the recording at `path`, or None if it has none.

        Folders and suffixes may differ: "pair.dlc.csv" finds the labels of "videos/pair.avi".
        """
        file = PureWindowsPath(path)
        own = [
            *_tails(file),
            file.name.partition(".")[0],
            file.name.partition("DLC")[0].rstrip("_."),
        ]
        for name in own:
            if found := self._meanings.get(_key(name)):
                if len(found) > 1:
                    raise ValueError(f"{self.path}: {path} may be any of {briefly(found)}")
                return next(iter(found))
        return None

    def events(
        self,
        frame_rate: float,
        *,
        n_frames: int | None = None,
        recording: str | None = None,
        tier: Names | None = None,
        labels: Names | None = None,
        overlaps: str = "keep",
    ) -> list[Event]:
        """The events in frames, in order of time. The arguments are those of `read_events`."""
        check_positive("frame_rate", frame_rate)
        check_choice("overlaps", overlaps, ("keep", "error"))
        spans = self._spans(self._of_tier(self._of_recording(recording), tier))
        if labels is not None:
            wanted = set(_as_list(labels))
            spans = [span for span in spans if span.label in wanted]
        if n_frames is not None:
            spans = cut_at(check_integer("n_frames", n_frames), spans, frame_rate)
        events = round_to_frames(spans, frame_rate, n_frames or math.inf)
        return events if overlaps == "keep" else one_at_a_time(events, frame_rate, self.path)

    @cached_property
    def _meanings(self) -> dict[str, dict[str, None]]:
        """The recordings that each name, or the end of each path, may stand for."""
        meanings: dict[str, dict[str, None]] = defaultdict(dict)
        for recording in self.recordings:
            for name in (recording, *self._contents.aliases.get(recording, ())):
                for tail in _tails(PureWindowsPath(name)):
                    meanings[_key(tail)][recording] = None
        return meanings

    def _is_used(self, track: Track) -> bool:
        return bool(self._contents.tracks[track]) or track in self._contents.faults

    def _of_recording(self, wanted: str | None) -> list[Track]:
        if wanted is None:
            tracks = list(self._contents.tracks)
            self._require_one("recording", tracks)
            return tracks
        name = str(wanted)
        found = [name] if name in self._tracks else list(self._meanings.get(_key(name), ()))
        if len(found) > 1:
            raise ValueError(f"{self.path}: recording={name!r} may be any of {briefly(found)}")
        if not found and self._tracks:
            raise self._absent("recording", name, self.recordings)
        return [track for name in found for track in self._tracks[name]]

    def _of_tier(self, tracks: list[Track], wanted: Names | None) -> list[Track]:
        if wanted is None:
            self._require_one("tier", tracks)
            return tracks
        names = _as_list(wanted)
        for name in set(names) - {track.tier for track in tracks}:
            # A subject who does nothing in this recording has no rows for it.
            if tracks and name not in self.tiers:
                raise self._absent("tier", name, _distinct(t.tier for t in tracks if t.tier))
        return [track for track in tracks if track.tier in names]

    def _require_one(self, kind: str, tracks: list[Track]) -> None:
        names = _distinct(getattr(track, kind) for track in tracks if self._is_used(track))
        if len(names) > 1:
            raise ValueError(
                f"{self.path} has several {kind}s: choose one of {briefly(names, 20)} with {kind}="
            )

    def _absent(self, kind: str, name: str, names: list[str]) -> ValueError:
        present = f"it has {briefly(names, 20)}" if names else f"it names no {kind}s"
        return ValueError(f"{self.path} has no {kind} {name!r}: {present}")

    def _spans(self, tracks: list[Track]) -> list[Span]:
        for track in tracks:
            if track in self._contents.faults:
                raise ValueError(self._contents.faults[track])
        spans = [span for track in tracks for span in self._contents.tracks[track]]
        for span in spans:
            if span.start < 0 and not self._contents.may_start_early:
                raise ValueError(f"{span.where}: {span.label!r} starts before the recording does")
            if not math.isfinite(span.end - span.start):
                raise ValueError(f"{span.where}: {span.label!r} has an infinite time")
            if span.end < span.start:
                raise ValueError(
                    f"{span.where}: {span.label!r} ends at {span.end:g} s, "
                    f"before its start at {span.start:g} s"
                )
        # macOS writes an accent as a character of its own, which must not make a class of its own.
        return from_zero(
            span if span.label.isascii() else span._replace(label=normalize("NFC", span.label))
            for span in spans
        )


def _key(name: str) -> str:
    return normalize("NFC", name).casefold()


def _tails(path: PureWindowsPath) -> list[str]:
    """a/b.wav, a/b, b.wav and b: the most telling first."""
    ends = ("/".join(path.parts[i:]) for i in range(len(path.parts)))
    return [tail for end in ends for tail in (end, end.removesuffix(path.suffix))]


def _as_list(names: Names) -> list[str]:
    is_one = isinstance(names, str) or not isinstance(names, Collection)
    return [str(names)] if is_one else [str(name) for name in names]


def _distinct(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))
