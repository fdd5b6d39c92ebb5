"""ELAN's annotation files. Writing changes one tier, and leaves the rest of the XML as it was."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import count, pairwise
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from adahmm._data.columns import briefly
from adahmm.io.labels.source import Source
from adahmm.io.labels.spans import Contents, Output, Span, Track, from_zero, refuse_overlaps

STEPS_PER_SECOND = 1000

_MIME_TYPES = {".wav": "audio/x-wav", ".mp4": "video/mp4", ".mpg": "video/mpeg"}
_MIME_TYPES |= dict.fromkeys([".avi", ".mov", ".mkv", ".webm", ".m4v"], "video/*")
_SCHEMA = {
    "{http://www.w3.org/2001/XMLSchema-instance}noNamespaceSchemaLocation": (
        "http://www.mpi.nl/tools/elan/EAFv3.0.xsd"
    )
}


def read(source: Source) -> Contents:
    document = _parse(source)
    contents = Contents("elan", may_start_early=True)
    origins = _origins(document, source)
    slots = _slots(document, source)
    extents: dict[str, tuple[float, float]] = {}
    faults = {}
    for tier in _parents_first(document.findall("TIER")):
        try:
            extents |= _extents(tier, slots, extents)
        except KeyError as error:
            faults[tier] = f"{source.path}: nothing in the file gives {error} a time"
    for recording, origin in origins.items():
        for tier in document.findall("TIER"):
            track = Track(recording, tier.get("TIER_ID", ""))
            spans = contents.tracks[track] = []
            if tier in faults:
                contents.faults[track] = faults[tier]
                continue
            for annotation in tier.iterfind("ANNOTATION/*"):
                key = annotation.attrib["ANNOTATION_ID"]
                start, end = ((time + origin) / STEPS_PER_SECOND for time in extents[key])
                label = annotation.findtext("ANNOTATION_VALUE", "").strip()
                spans.append(Span(start, end, label, f"{source.path}, annotation {key}"))
    return contents


def write(output: Output) -> None:
    refuse_overlaps(output.spans, "ELAN")
    document = _parse(output.earlier) if output.earlier else _empty_document(output.media)
    origin = _own_origin(document, output) / STEPS_PER_SECOND
    spans = from_zero(s._replace(start=s.start - origin, end=s.end - origin) for s in output.spans)
    tier = _emptied_tier(document, output)
    order = document.find("TIME_ORDER")
    assert order is not None
    slot_keys, keys = _unused_keys(document, "ts"), _unused_keys(document, "a")
    for span in spans:
        attributes = {"ANNOTATION_ID": next(keys)}
        for name, time in (("TIME_SLOT_REF1", span.start), ("TIME_SLOT_REF2", span.end)):
            attributes[name] = key = next(slot_keys)
            SubElement(
                order, "TIME_SLOT", TIME_SLOT_ID=key, TIME_VALUE=str(round(time * STEPS_PER_SECOND))
            )
        annotation = SubElement(SubElement(tier, "ANNOTATION"), "ALIGNABLE_ANNOTATION", attributes)
        SubElement(annotation, "ANNOTATION_VALUE").text = span.label
    _sort_slots(order)
    # ELAN numbers the user's next annotation from this.
    for last_used in document.iterfind("HEADER/PROPERTY[@NAME='lastUsedAnnotationId']"):
        last_used.text = next(keys)[1:]
    ElementTree.indent(document, "    ")
    ElementTree.ElementTree(document).write(output.path, encoding="UTF-8", xml_declaration=True)


def _parse(source: Source) -> Element:
    try:
        text = source.text if source.encoding else source.path.read_bytes()
        document = ElementTree.fromstring(text)
    except (ElementTree.ParseError, LookupError) as error:
        raise ValueError(f"{source.path} is damaged, or is not an ELAN file: {error}") from error
    if document.tag != "ANNOTATION_DOCUMENT" or document.find("TIME_ORDER") is None:
        raise ValueError(f"{source.path} is not an ELAN file: it has no TIME_ORDER")
    return document


def _milliseconds(element: Element, name: str, source: Source) -> float:
    value = element.get(name, "0").strip()
    if not re.fullmatch(r"[+-]?\d+(?:\.\d+)?", value):
        raise ValueError(f"{source.path}: {name} must be in milliseconds, not {value!r}")
    return float(value)


def _slots(document: Element, source: Source) -> dict[str, float]:
    timed = document.iterfind("TIME_ORDER/TIME_SLOT[@TIME_VALUE]")
    return {
        slot.get("TIME_SLOT_ID", ""): _milliseconds(slot, "TIME_VALUE", source) for slot in timed
    }


def _origins(document: Element, source: Source) -> dict[str, float]:
    """Where ELAN's time 0 is in each media file. They need names only if they differ."""
    origins = {
        PureWindowsPath(unquote(media.get("MEDIA_URL", ""))).name: _milliseconds(
            media, "TIME_ORIGIN", source
        )
        for media in document.iterfind("HEADER/MEDIA_DESCRIPTOR")
    }
    return origins if len(set(origins.values())) > 1 else {"": next(iter(origins.values()), 0.0)}


def _own_origin(document: Element, output: Output) -> float:
    if output.earlier is None:
        return 0.0
    origins = _origins(document, output.earlier)
    if "" not in origins and output.track.recording not in origins:
        raise ValueError(
            f"the media of {output.earlier.path} start at different times: say which of "
            f"{briefly(origins)} the events are from with recording="
        )
    return origins["" if "" in origins else output.track.recording]


def _extents(
    tier: Element, slots: dict[str, float], parents: dict[str, tuple[float, float]]
) -> dict[str, tuple[float, float]]:
    """The start and end of each annotation. Those without times share their parent's evenly."""
    aligned = {
        a.attrib["ANNOTATION_ID"]: (a.attrib["TIME_SLOT_REF1"], a.attrib["TIME_SLOT_REF2"])
        for a in tier.iterfind("ANNOTATION/ALIGNABLE_ANNOTATION")
    }
    _fill_slots(slots, dict(aligned.values()))
    extents = {key: (slots[start], slots[end]) for key, (start, end) in aligned.items()}
    children, following = defaultdict(list), {}
    for annotation in tier.iterfind("ANNOTATION/REF_ANNOTATION"):
        key = annotation.attrib["ANNOTATION_ID"]
        children[annotation.attrib["ANNOTATION_REF"]].append(key)
        if previous := annotation.get("PREVIOUS_ANNOTATION"):
            following[previous] = key
    later = set(following.values())
    for parent, keys in children.items():
        ordered = [key for key in keys if key not in later] or keys[:1]
        while len(ordered) < len(keys):
            ordered.append(following[ordered[-1]])
        edges = np.linspace(*parents[parent], len(keys) + 1).tolist()
        extents.update(zip(ordered, pairwise(edges), strict=True))
    return extents


def _parents_first(tiers: list[Element]) -> list[Element]:
    parents = {tier.get("TIER_ID"): tier.get("PARENT_REF") for tier in tiers}

    def depth(tier: Element) -> int:
        name, ancestors = tier.get("TIER_ID"), 0
        while (name := parents.get(name)) and ancestors < len(tiers):
            ancestors += 1
        return ancestors

    return sorted(tiers, key=depth)


def _fill_slots(slots: dict[str, float], following: dict[str, str]) -> None:
    """Space the time slots that have no time evenly between their neighbours that do."""
    for first in [slot for slot in following if slot in slots]:
        chain = [first, following[first]]
        while chain[-1] not in slots and len(chain) <= len(following):
            chain.append(following[chain[-1]])
        if len(chain) > 2:
            times = np.linspace(slots[first], slots[chain[-1]], len(chain)).tolist()
            slots.update(zip(chain, times, strict=True))


def _empty_document(media: Path | None) -> Element:
    date = datetime.now(UTC).isoformat(timespec="seconds")
    document = Element(
        "ANNOTATION_DOCUMENT", _SCHEMA, AUTHOR="", DATE=date, FORMAT="3.0", VERSION="3.0"
    )
    header = SubElement(document, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    if media is not None:
        kind = _MIME_TYPES.get(media.suffix.lower(), "audio/*")
        SubElement(header, "MEDIA_DESCRIPTOR", MEDIA_URL=media.resolve().as_uri(), MIME_TYPE=kind)
    SubElement(header, "PROPERTY", NAME="lastUsedAnnotationId")
    SubElement(document, "TIME_ORDER")
    return document


def _emptied_tier(document: Element, output: Output) -> Element:
    """The tier to write, with no annotations. It is added if it is new."""
    name, tiers = output.track.tier or "events", document.findall("TIER")
    tier = next((tier for tier in tiers if tier.get("TIER_ID") == name), None)
    if tier is None:
        # The schema puts the tiers after the time slots, and their types after them.
        place = 1 + max(i for i, part in enumerate(document) if part.tag in ("TIME_ORDER", "TIER"))
        tier = Element("TIER", LINGUISTIC_TYPE_REF="adahmm", TIER_ID=name)
        document.insert(place, tier)
        if document.find("LINGUISTIC_TYPE[@LINGUISTIC_TYPE_ID='adahmm']") is None:
            kind = Element("LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID="adahmm", TIME_ALIGNABLE="true")
            document.insert(place + 1, kind)
    elif tier.get("PARENT_REF") or any(other.get("PARENT_REF") == name for other in tiers):
        raise ValueError(
            f"cannot write {output.earlier and output.earlier.path}: its tier {name!r} is tied to "
            "another, which would break. Choose a new name with tier="
        )
    tier[:] = []
    used = {
        key for element in document.iterfind("TIER/ANNOTATION/*") for key in element.attrib.values()
    }
    for order in document.iterfind("TIME_ORDER"):
        order[:] = [slot for slot in order if slot.get("TIME_SLOT_ID") in used]
    return tier


def _unused_keys(document: Element, prefix: str) -> Iterator[str]:
    keys = (e.get("ANNOTATION_ID") or e.get("TIME_SLOT_ID") or "" for e in document.iter())
    numbers = [int(key[len(prefix) :]) for key in keys if re.fullmatch(rf"{prefix}\d+", key)]
    return (f"{prefix}{number}" for number in count(max(numbers, default=0) + 1))


def _sort_slots(order: Element) -> None:
    """In order of time. A slot with no time stays behind the one that it followed."""
    time, times = 0.0, {}
    for slot in order:
        times[slot] = time = float(slot.get("TIME_VALUE", time))
    order[:] = sorted(order, key=times.__getitem__)
