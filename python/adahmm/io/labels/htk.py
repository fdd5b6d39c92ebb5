"""HTK label files and master label files: `start end name [score] {name [score]}`."""

import re
from collections import Counter
from pathlib import PureWindowsPath

from adahmm.io.labels import audacity
from adahmm.io.labels.source import Source, format_confidence, read_confidence
from adahmm.io.labels.spans import Contents, Output, Span, Track
from adahmm.io.numbers import NUMBER

_TICK = 1e-7  # seconds
_SHORTEST_FILE = 0.01  # seconds: one frame of a speech recogniser
_MASTER_HEADER = "#!MLF!#"
_WORD = re.compile(r"""(["'])((?:\\.|(?!\1)[^\\])*)\1(?!\S)|((?:\\.|\S)+)""")
_FRACTIONAL_TIME = re.compile(
    r"^[ \t]*(?:[\d.,]+[ \t]+)?\d{1,5}[.,]\d+(?:e[+-]0[0-4])?\s", re.MULTILINE
)
_PATTERN = re.compile(r'^[ \t]*"([^"\n]*)"[ \t]*$', re.MULTILINE)


def read(source: Source) -> Contents:
    names = _recording_names(source)
    if re.search(r"^#\s*\n(?:\s*[\d.]+\s+(\d+)\s.*\n)\s*[\d.]+\s+\1\s", source.text, re.MULTILINE):
        raise ValueError(f"{source.path} is in the format of xwaves, with no starts: convert it")
    # HTK's steps are whole. Music and speech corpora also use .lab for lines in seconds.
    if not names and _FRACTIONAL_TIME.search(source.text):
        return audacity.read_lines(source)
    contents = Contents("mlf" if names or _MASTER_HEADER in source.text else "htk")
    tracks, recording = contents.tracks, ""
    for where, line in source.lines(comment="#"):
        if pattern := _PATTERN.fullmatch(line):
            recording = names[pattern[1]]
            if Track(recording, "1") in tracks:
                raise ValueError(f"{where}: a second recording is named {recording!r}")
            tracks[Track(recording, "1")] = []
        elif line != ".":
            spans = _spans(line, source, where)
            for level, span in enumerate(spans, 1):
                tracks.setdefault(Track(recording, str(level)), []).append(span)
            # A word is named beside its first phone only, and lasts until the next word.
            level = len(spans) + 1
            while higher := tracks.get(Track(recording, str(level))):
                higher[-1] = higher[-1]._replace(end=spans[0].end)
                level += 1
    if source.time_unit is None:
        _refuse_other_units([span for spans in tracks.values() for span in spans], source)
    return contents


def write(output: Output) -> None:
    output.path.write_text(_lines(output.spans), encoding="utf-8")


def write_master(output: Output) -> None:
    pattern, kept = f"*/{output.track.recording}.lab", f"{_MASTER_HEADER}\n"
    if output.earlier:
        names = _recording_names(output.earlier)
        _, *entries = _PATTERN.split(output.earlier.text)
        for other, lines in zip(entries[::2], entries[1::2], strict=True):
            if output.track.recording == names[other]:
                pattern = other
            else:
                kept += f'"{other}"{lines.rstrip()}\n'
    output.path.write_text(f'{kept}"{pattern}"\n{_lines(output.spans)}.\n', encoding="utf-8")


def _lines(spans: list[Span]) -> str:
    return "".join(
        f"{round(span.start / _TICK)} {round(span.end / _TICK)} {_escape(span.label)} "
        f"{format_confidence(span.confidence)}".rstrip()
        + "\n"
        for span in spans
    )


def _recording_names(source: Source) -> dict[str, str]:
    """Each pattern's recording: its stem, with its folders if another has the same stem."""
    paths = {pattern: PureWindowsPath(pattern) for pattern in _PATTERN.findall(source.text)}
    stems = Counter(path.stem for path in paths.values())
    return {
        pattern: path.stem
        if stems[path.stem] == 1
        else path.with_suffix("").as_posix().removeprefix("*/")
        for pattern, path in paths.items()
    }


def _spans(line: str, source: Source, where: str) -> list[Span]:
    """One for each level that the line names. A bare number after a name is its score."""
    words = _WORD.findall(line)
    times = [bare for _, _, bare in words[:2]]
    if len(words) < 3 or not all(NUMBER.fullmatch(time) for time in times):
        raise ValueError(f"{where}: expected a start, an end and a label, not {line[:80]!r}")
    start, end = (float(time) * (source.time_unit or _TICK) for time in times)
    spans: list[Span] = []
    may_be_score = False
    for _, quoted, bare in words[2:]:
        if may_be_score and NUMBER.fullmatch(bare):
            # Scores are mostly log-likelihoods, of which only 0 could pass for a probability.
            spans[-1] = spans[-1]._replace(confidence=read_confidence(bare) or None)
            may_be_score = False
        else:
            spans.append(Span(start, end, _unescape(quoted or bare, where), where))
            may_be_score = True
    return spans


def _refuse_other_units(spans: list[Span], source: Source) -> None:
    """Seconds, milliseconds or samples, taken for HTK's steps, leave every event absurdly short."""
    last = max((span.end for span in spans), default=0)
    longest = max((span.end - span.start for span in spans), default=0)
    shortest_sensible = min(0.005, 0.5 / (source.frame_rate or 1))
    if 0 < longest < shortest_sensible or (not longest and 0 < last < _SHORTEST_FILE):
        raise ValueError(
            f"{source.path} lasts {last:g} s in HTK's steps of 100 ns. If it counts something "
            "else, pass time_unit=, such as 1 for seconds or 1 / 16000 for samples"
        )


def _escape(label: str) -> str:
    escaped = re.sub(r"""["'\\]""", r"\\\g<0>", label).replace("\n", r"\012")
    return f'"{escaped}"' if re.search(r"\s", label) or label[0].isdigit() else escaped


def _unescape(word: str, where: str) -> str:
    """HTK writes each byte that is not plain ASCII as a backslash and three octal digits."""
    data = re.sub(
        rb"\\(?:([0-3][0-7]{2})|(.))",
        lambda match: match[2] or bytes([int(match[1], 8)]),
        word.encode(),
    )
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        raise ValueError(f"{where}: the escapes in {word} are not UTF-8") from error
