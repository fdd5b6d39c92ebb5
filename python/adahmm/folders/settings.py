"""The options of a project."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from adahmm._support.checks import check_choice, check_integer, check_number
from adahmm._support.types import FilePath
from adahmm.io.rates import check_positive
from adahmm.io.times import read_zone

UNNAMED_BACKGROUND = "other"

_OF_RECORDINGS = (
    *("frame_rate", "time_unit", "time_column", "time_zone", "date_order", "row_rate"),
    *("skip_rows", "ignore", "decimal", "encoding", "blank_rows"),
)
_OF_ONE_KIND = {
    "band": "audio",
    "animals": "pose",
    "arena": "pose",
    "one_animal": "pose",
    "min_likelihood": "pose",
}
_OF_LEARNING = ("labels", "background", "complete", "tier", "only", "rename", "features")
_LISTS = ("skip", "only", "features", "ignore", "animals", "arena")


@dataclass
class Settings:
    """The options of `Project`, `run`, `segment` and `read_folder`. Times are in seconds.

    Attributes:
        skip: Patterns of files and subfolders to pass over, such as "old" or "*.flac".
        study: A table of each recording's group, subject or start. By default it is the folder's
            recordings.csv or study.csv.
        group_by: The column of that table by which to sum up.
        labels: One table for all the recordings, or a folder of label files.
        background: A name for whatever is none of the labelled events. It is "other" if the
            labels have one class, or are `complete`.
        complete: Where every event is labelled: "to last label", from the start of each labelled
            recording, or "files", throughout them.
        tier, only: The tier or subject, and the labels, to read.
        overlap: Whether events may occur at once. By default they may if the labels do, or if
            those are in several tiers.
        n_classes, event_length: For a folder with no labels, as in `EventDiscoverer`.
        rename: A new name for each of some labels. Two may get the same.
        columns, label_time_unit, label_times, label_offset: The `columns`, `time_unit`, `times`
            and `offset` of `io.read_events`.
        frame_rate: For tracks and tables whose files and labels do not state it. Sound gets a
            rate that resolves the labelled events.
        features: The only columns or body parts to use.
        band: The lowest and highest frequency of a sound to use, in hertz.
        animals, arena, one_animal, min_likelihood: For pose tracks: the animals to use, the fixed
            points, whether Nose_1 and Nose_2 are of one animal, and the least score of a point.
        time_unit, time_column, time_zone, date_order, row_rate, skip_rows, ignore, decimal,
            encoding, blank_rows: As for `io.read_recording`.
        min_bout: The shortest event to report.
        min_confidence: The least confidence of an event. The time of the others is unlabelled.
        bin_length: Of the time bins in the results. By default a round one is chosen.
        n_suggestions: How many stretches to offer for checking.
        scheduler: The address of a Dask scheduler, or a `Client`, whose workers read the files.
    """

    skip: Collection[str] | None = None
    study: FilePath | None = None
    group_by: str | None = None
    labels: FilePath | None = None
    background: str | None = None
    complete: str | None = None
    tier: str | None = None
    only: Collection[str] | None = None
    overlap: bool | None = None
    n_classes: int | None = None
    event_length: float | None = None
    rename: Mapping[str, str] | None = None
    columns: Mapping[str, str] | None = None
    label_time_unit: float | None = None
    label_times: str | None = None
    label_offset: float | None = None
    frame_rate: float | None = None
    features: Collection[str] | None = None
    band: Sequence[float] | None = None
    animals: Collection[str] | None = None
    arena: Collection[str] | None = None
    one_animal: bool = False
    min_likelihood: float | None = None
    time_unit: float | None = None
    time_column: str | None = None
    time_zone: str | None = None
    date_order: str | None = None
    row_rate: float | None = None
    skip_rows: int | None = None
    ignore: Collection[str] | None = None
    decimal: str | None = None
    encoding: str | None = None
    blank_rows: str | None = None
    min_bout: float | None = None
    min_confidence: float | None = None
    bin_length: float | None = None
    n_suggestions: int = 10
    scheduler: Any = None
    random_state: Any = 0
    verbose: bool | None = None

    def __post_init__(self) -> None:
        for name in _LISTS:
            if (names := getattr(self, name)) is not None:
                setattr(self, name, [names] if isinstance(names, str) else list(names))
        if self.complete is not None:
            check_choice("complete", self.complete, ("to last label", "files"))
        for name in ("frame_rate", "min_bout", "bin_length", "event_length"):
            if getattr(self, name) is not None:
                check_positive(name, getattr(self, name))
        if self.band is not None and not (len(self.band) == 2 and 0 <= self.band[0] < self.band[1]):
            raise ValueError(f"band= must be a low and a higher frequency, not {self.band}")
        check_number("min_confidence", self.min_confidence or 0, 0, 1)
        check_integer("n_suggestions", self.n_suggestions)
        read_zone(self.time_zone)

    @property
    def quiet(self) -> str:
        """The name of the background, if there is one."""
        return self.background or UNNAMED_BACKGROUND

    @property
    def expects_labels(self) -> bool:
        return any(
            [self.labels, self.background, self.complete, self.tier, self.only, self.overlap]
        )

    def refuse_learning(self) -> None:
        """A saved model has settled what its labels and features are."""
        given = [
            name
            for name in (*_OF_LEARNING, *_OF_ONE_KIND, "overlap", "n_classes", "event_length")
            if getattr(self, name)
        ]
        if given:
            raise ValueError(f"{given[0]}= is an option of run: a saved model has its own")

    @property
    def of_recordings(self) -> dict[str, Any]:
        """The options of `io.read_recording`."""
        return {name: getattr(self, name) for name in _OF_RECORDINGS}

    @property
    def of_labels(self) -> dict[str, Any]:
        """The options of `io.read_labels`."""
        return {
            "columns": self.columns or None,
            "time_unit": self.label_time_unit,
            "times": self.label_times,
            "offset": self.label_offset,
            **{name: getattr(self, name) for name in ("decimal", "encoding", "date_order")},
        }

    def recipe(self, kind: str) -> dict[str, Any]:
        """The settings of the features that the user has chosen."""
        for name, wanted in _OF_ONE_KIND.items():
            if getattr(self, name) not in (None, False) and kind != wanted:
                raise ValueError(
                    f"{name}= is for {wanted}, but the recordings are of the kind {kind}"
                )
        if kind == "audio" and (self.features or self.ignore):
            raise ValueError("a sound has no columns to choose from: give a band= of frequencies")
        if kind == "audio":
            return dict(zip(("low", "high"), map(float, self.band or ()), strict=False))
        if kind == "table":
            return {"columns": self.features}
        return {
            "parts": self.features,
            "animals": self.animals,
            "arena": self.arena,
            "one_animal": self.one_animal,
            "min_confidence": self.min_likelihood,
        }
