"""NIST's RTTM: the speaker turns of one or more recordings. Channels are tiers."""

from adahmm.io.labels.source import (
    Source,
    TimeReader,
    format_confidence,
    format_seconds,
    read_confidence,
)
from adahmm.io.labels.spans import Contents, Output, Span, Track
from adahmm.io.numbers import is_value

# The format's other kinds of line describe words and speakers, not turns.
_OTHER_TYPES = {
    *("SEGMENT", "NOSCORE", "NO_RT_METADATA", "LEXEME", "NON-LEX", "NON-SPEECH", "FILLER"),
    *("EDIT", "IP", "SU", "CB", "A/P", "SPKR-INFO"),
}


def read(source: Source) -> Contents:
    turns = []
    for where, line in source.lines(comment=(";;", "#")):
        fields = line.split()
        if fields[0].upper() in _OTHER_TYPES:
            continue
        if fields[0].upper() != "SPEAKER" or not 8 <= len(fields) <= 10 or _is_shifted(fields):
            raise ValueError(
                f'{where}: expected "SPEAKER recording channel start duration <NA> <NA> name '
                f'<NA> <NA>", with no spaces in a name, not {line[:80]!r}'
            )
        turns.append((where, [*fields, ""]))
    times = TimeReader(source, {time for _, fields in turns for time in fields[3:5]})
    contents = Contents("rttm")
    for where, fields in turns:
        start, duration = (times.seconds(time, where) for time in fields[3:5])
        span = Span(start, start + duration, fields[7], where, read_confidence(fields[8]))
        contents.tracks.setdefault(Track(*fields[1:3]), []).append(span)
    return contents


def write(output: Output) -> None:
    recording, tier = output.track
    if len(recording.split()) != 1:
        raise ValueError(f"RTTM cannot hold a space in the recording's name, {recording!r}")
    head = ["SPEAKER", recording, tier if tier.isdigit() else "1"]
    earlier = output.earlier.text.splitlines() if output.earlier else []
    lines = [line for line in earlier if line.split()[:3] != head]
    for span in output.spans:
        if len(span.label.split()) != 1:
            raise ValueError(f"{span.where}: RTTM cannot hold a space in a label")
        times = f"{format_seconds(span.start)} {format_seconds(span.end - span.start)}"
        confidence = format_confidence(span.confidence, "<NA>")
        lines.append(f"{' '.join(head)} {times} <NA> <NA> {span.label} {confidence} <NA>")
    output.path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def _is_shifted(fields: list[str]) -> bool:
    """A space in the recording's name moves a time along, and one in the speaker's a word."""
    has_word_for_confidence = len(fields) > 8 and fields[8].isalpha() and fields[8] != "NA"
    return is_value(fields[5]) or not is_value(fields[3]) or has_word_for_confidence
