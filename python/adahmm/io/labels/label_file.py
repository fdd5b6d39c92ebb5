"""A label file that has been read: what it holds, and the choice of events from it."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import PureWindowsPath
from unicodedata import normalize

from adahmm._data.columns import briefly
from adahmm._data.event import Event
from adahmm._support.checks import check_choice, check_integer
from adahmm._support.types import FilePath
from adahmm.io.labels.clock_times import on_the_clock
from adahmm.io.labels.frames import cut_at, one_at_a_time, round_to_frames
from adahmm.io.labels.source import Source, TimeBase
from adahmm.io.labels.spans import Contents, Span, Track, from_zero
from adahmm.io.names import plain, subject_of
from adahmm.io.rates import check_positive
from adahmm.io.times import Start

Names = str | Collection[str]


class LabelFile:
    """The result of `read_labels`.

    `format` is the one to give `write_events` for a file of the same kind. `frame_rate` is the
    video's, if the file states it. `recordings` and `tiers` are the names in the file, and
    `durations` the length of each event in seconds. `label_column` and `band` are for
    `write_events` too.
    """

    def __init__(self, source: Source, contents: Contents) -> None:
        self.path, self.format, self.frame_rate = source.path, contents.format, contents.frame_rate
        self.label_column, self.band = contents.label_column, contents.band
        self._contents, self._base = contents, contents.base
        if source.times == "elapsed" and self._base in (TimeBase.MINUTES, TimeBase.HOURS):
            self._base = TimeBase.ELAPSED
        self._offset = 0.0 if contents.offsets else source.offset or 0.0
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

    def offset(self, recording: str | None = None) -> float:
        """The seconds that are taken off a recording's times, and that `write_events` adds back."""
        names = [track.recording for track in self._of_recording(recording)]
        return self._contents.offsets.get(names[0], self._offset) if names else self._offset

    def spans(
        self, recording: str | None = None, tier: Names | None = None, labels: Names | None = None
    ) -> list[Span]:
        """The events as the file has them, each with a `start`, an `end` and a `label`."""
        tracks = self._of_tier(self._of_recording(recording), tier)
        for track in tracks:
            if track in self._contents.faults:
                raise ValueError(self._contents.faults[track])
        spans = [span for track in tracks for span in self._contents.tracks[track]]
        # macOS writes an accent as a character of its own, which must not make a class of its own.
        spans = [
            s if s.label.isascii() else s._replace(label=normalize("NFC", s.label)) for s in spans
        ]
        wanted = None if labels is None else set(_as_list(labels))
        return [span for span in spans if wanted is None or span.label in wanted]

    def on_clock(self, spans: list[Span], start: Start | None, length: float) -> list[Span] | None:
        """Its `spans` in seconds from `start` if they have clock times, and otherwise None."""
        return on_the_clock(spans, self._base, start, length, self.path)

    def recording_for(self, path: FilePath) -> str | None:
        """The name that this file has for the recording at `path`, or None if it has none.

        Folders and suffixes may differ: "pair.dlc.csv" finds the labels of "videos/pair.avi".
        """
        file = PureWindowsPath(path)
        own = [*_tails(file), subject_of(file), file.name.partition(".")[0]]
        own.append(file.name.partition("DLC")[0].rstrip("_."))
        for name in own:
            if found := self._meanings.get(plain(name)):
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
        start: Start | None = None,
    ) -> list[Event]:
        """The events in frames, in order of time. The arguments are those of `read_events`."""
        check_positive("frame_rate", frame_rate)
        check_choice("overlaps", overlaps, ("keep", "error"))
        length = math.inf if n_frames is None else check_integer("n_frames", n_frames) / frame_rate
        spans = self.spans(recording, tier, labels)
        spans = self._checked(self.on_clock(spans, start, length) or spans)
        if n_frames is not None:
            spans = cut_at(n_frames, spans, frame_rate)
        events = round_to_frames(spans, frame_rate, n_frames or math.inf)
        return events if overlaps == "keep" else one_at_a_time(events, frame_rate, self.path)

    @cached_property
    def _meanings(self) -> dict[str, dict[str, None]]:
        """The recordings that each name, or the end of each path, may stand for."""
        meanings: dict[str, dict[str, None]] = defaultdict(dict)
        for recording in self.recordings:
            for name in (recording, *self._contents.aliases.get(recording, ())):
                for tail in _tails(PureWindowsPath(name)):
                    meanings[plain(tail)][recording] = None
        return meanings

    def _is_used(self, track: Track) -> bool:
        return bool(self._contents.tracks[track]) or track in self._contents.faults

    def _of_recording(self, wanted: str | None) -> list[Track]:
        if wanted is None:
            tracks = list(self._contents.tracks)
            self._require_one("recording", tracks)
            return tracks
        name = str(wanted)
        found = [name] if name in self._tracks else list(self._meanings.get(plain(name), ()))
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

    def _checked(self, spans: list[Span]) -> list[Span]:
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
        shift = self._offset
        return from_zero(
            s._replace(start=s.start - shift, end=s.end - shift) if shift else s for s in spans
        )


def _tails(path: PureWindowsPath) -> list[str]:
    """a/b.wav, a/b, b.wav and b: the most telling first."""
    ends = ("/".join(path.parts[i:]) for i in range(len(path.parts)))
    return [tail for end in ends for tail in (end, end.removesuffix(path.suffix))]


def _as_list(names: Names) -> list[str]:
    is_one = isinstance(names, str) or not isinstance(names, Collection)
    return [str(names)] if is_one else [str(name) for name in names]


def _distinct(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))
