"""Praat's TextGrids, in the long, short and chronological text forms.

Praat reads all three as a series of numbers and quoted strings, and skips the words between.
"""

import re
from typing import NamedTuple

from adahmm.io.labels.source import Source
from adahmm.io.labels.spans import Contents, Output, Span, Track, refuse_overlaps
from adahmm.io.numbers import NUMBER

_TOKEN = re.compile(r'("[^"]*(?:""[^"]*)*"|(?<![^\s=])[-+.\u2212]?\d[^\s!]*)|!.*|\[[^\]\n]*\]')
_CHRONOLOGICAL = "Praat chronological TextGrid text file"
_INTERVALS, _POINTS = "IntervalTier", "TextTier"


class _Tier(NamedTuple):
    kind: str
    name: str
    start: float
    end: float
    entries: list[tuple[float, float, str]]


def read(source: Source) -> Contents:
    contents = Contents("textgrid", may_start_early=True)
    for number, tier in enumerate(_parse(source), 1):
        name = tier.name
        if Track(tier=name) in contents.tracks:  # Praat lets tiers share a name.
            name = f"{name} ({number})"
        contents.tracks[Track(tier=name)] = [
            Span(start, end, label.strip(), f"{source.path}, tier {name!r}, entry {index}")
            for index, (start, end, label) in enumerate(tier.entries, 1)
            if label.strip()  # A blank interval is how Praat spells a gap.
        ]
    return contents


def write(output: Output) -> None:
    refuse_overlaps(output.spans, "Praat")
    tiers = _parse(output.earlier) if output.earlier else []
    entries = [(span.start, span.end, span.label) for span in output.spans]
    own = _Tier(
        _INTERVALS, output.track.tier or "events", 0.0, entries[-1][1] if entries else 0.0, entries
    )
    place = next((i for i, tier in enumerate(tiers) if tier.name == own.name), len(tiers))
    tiers[place : place + 1] = [own]
    start = min(tier.start for tier in tiers)
    end = (
        max(output.length, *(tier.end for tier in tiers)) or 1.0
    )  # Praat refuses a grid of no length.
    domain = [f"xmin = {_number(start)} ", f"xmax = {_number(end)} "]
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *domain]
    lines += ["tiers? <exists> ", f"size = {len(tiers)} ", "item []: "]
    for number, tier in enumerate(tiers, 1):
        own_lines = [f"class = {_quote(tier.kind)} ", f"name = {_quote(tier.name)} ", *domain]
        own_lines += _entry_lines(tier, start, end)
        lines += [f"    item [{number}]:", *(f"        {line}" for line in own_lines)]
    output.path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


def _entry_lines(tier: _Tier, start: float, end: float) -> list[str]:
    if tier.kind == _POINTS:
        kind, rows = (
            "points",
            [{"number": _number(t), "mark": _quote(m)} for t, _, m in tier.entries],
        )
    else:
        filled = []
        for entry in [*tier.entries, (end, end, "")]:
            filled += [(start, entry[0], "")] * (start < entry[0]) + [entry]
            start = entry[1]
        kind = "intervals"
        rows = [
            {"xmin": _number(a), "xmax": _number(b), "text": _quote(t)} for a, b, t in filled[:-1]
        ]
    lines = [f"{kind}: size = {len(rows)} "]
    for number, row in enumerate(rows, 1):
        lines += [f"{kind} [{number}]:", *(f"    {key} = {value} " for key, value in row.items())]
    return lines


def _number(seconds: float) -> str:
    return repr(float(seconds)).removesuffix(".0")


def _quote(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _parse(source: Source) -> list[_Tier]:
    with source.path.open("rb") as file:
        if file.read(12) == b"ooBinaryFile":
            raise ValueError(f"{source.path} is in Praat's binary form: save it as a text file")
    is_chronological = _CHRONOLOGICAL in source.text[:200]
    if not is_chronological and '"TextGrid"' not in source.text[:200]:
        raise ValueError(f"{source.path} is damaged, or is not a TextGrid saved as text")
    tokens = _Tokens(source)
    for _ in range(1 if is_chronological else 2):
        tokens.string()
    tokens.number(), tokens.number()
    tiers = []
    for _ in range(tokens.count() if tokens.remain() else 0):
        tier = _Tier(tokens.string(), tokens.string(), tokens.number(), tokens.number(), [])
        if tier.kind not in (_INTERVALS, _POINTS):
            raise ValueError(f"{tokens.place()}: {tier.kind!r} is not a kind of tier")
        if not is_chronological:
            tier.entries.extend(tokens.entry(tier.kind) for _ in range(tokens.count()))
        tiers.append(tier)
    while tokens.remain():
        number = tokens.count() if is_chronological else 0
        if not 1 <= number <= len(tiers):
            raise ValueError(f"{tokens.place()}: there is more here than the file's sizes state")
        tiers[number - 1].entries.append(tokens.entry(tiers[number - 1].kind))
    return tiers


class _Tokens:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._matches = (match for match in _TOKEN.finditer(source.text) if match[1])
        self._next, self._position = next(self._matches, None), 0

    def remain(self) -> bool:
        return self._next is not None

    def place(self) -> str:
        return self._source.at(self._source.text.count("\n", 0, self._position) + 1)

    def string(self) -> str:
        token = self._take()
        if not token.startswith('"'):
            raise self._unexpected("text in quotes", token)
        return token[1:-1].replace('""', '"')

    def number(self) -> float:
        token = self._take()
        if not NUMBER.fullmatch(token):
            raise self._unexpected("a number such as 83.5", token)
        return float(token)

    def count(self) -> int:
        token = self._take()
        if not token.isdecimal():
            raise self._unexpected("a count", token)
        return int(token)

    def entry(self, kind: str) -> tuple[float, float, str]:
        start = self.number()
        return start, self.number() if kind == _INTERVALS else start, self.string()

    def _take(self) -> str:
        if self._next is None:
            raise ValueError(f"{self.place()}: the file is cut short here")
        match, self._next = self._next, next(self._matches, None)
        self._position = match.start()
        return match[1]

    def _unexpected(self, wanted: str, token: str) -> ValueError:
        return ValueError(
            f"{self.place()}: expected {wanted}, not {token[:40]!r}. "
            "Is a quote missing above, or a size wrong?"
        )
