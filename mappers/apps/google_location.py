"""Google's location history: Records.json of Takeout, and the Timeline that Android and iOS export on the device."""

import json
import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from situgraph.kg.errors import InputError
from situgraph.kg.times import DAY, MINUTE, SECOND
from situgraph.mappers import signals
from situgraph.mappers.clock import EARLIEST, LATEST
from situgraph.mappers.records import Mapper, Options, Record

log = logging.getLogger(__name__)

_NAMES = ("records.json", "timeline.json", "location-history.json")
_SIGNS = re.compile(rb'"semanticSegments"|"rawSignals"|"placeLocation"\s*:\s*"geo:|"point"\s*:\s*"geo:')
_MOST_BYTES = 2**31
_MOST_FIXES = 20_000_000
# A visit has one position for its whole length. Repeated at this pace, it never looks like missing data.
_VISIT_STEP = 10 * MINUTE

Fix = tuple[int, float, float, float]  # Instant, latitude, longitude and accuracy, which is 0 if unknown.
Entry = dict[str, Any]


def _files(path: Path) -> list[Path]:
    if path.suffix.lower() != ".json":
        return []
    with path.open("rb") as file:
        head = file.read(1 << 16)
    records = b'"locations"' in head and b'"latitudeE7"' in head
    return [path] if records or _SIGNS.search(head) or path.name.lower() in _NAMES else []


def _instant(written: str) -> int:
    time = datetime.fromisoformat(written)
    if time.tzinfo is None:
        raise ValueError(f"{written!r} has no time zone")
    return round(time.timestamp() * SECOND)


def _point(place: str | Entry) -> tuple[float, float]:
    """Android writes `52.5°, 13.4°`, at times inside an object, and iOS writes `geo:52.5,13.4`."""
    written = place if isinstance(place, str) else place["latLng"]
    latitude, longitude = written.removeprefix("geo:").replace("°", "").split(",")
    return float(latitude), float(longitude)


def _record(entry: Entry) -> Iterator[Fix]:
    if entry.get("latitudeE7") is not None and (entry.get("timestamp") or entry.get("timestampMs")):
        instant = _instant(entry["timestamp"]) if entry.get("timestamp") else int(entry["timestampMs"]) * 1000
        # Some exports wrote negative coordinates as unsigned 32-bit numbers.
        scaled = [float(entry[name]) for name in ("latitudeE7", "longitudeE7")]
        latitude, longitude = ((value - 2**32 * (value >= 2**31)) / 1e7 for value in scaled)
        yield instant, latitude, longitude, float(entry.get("accuracy") or 0)


def _signal(entry: Entry) -> Iterator[Fix]:
    if position := entry.get("position"):
        point = _point(position.get("LatLng") or position["latLng"])
        yield _instant(position["timestamp"]), *point, float(position.get("accuracyMeters") or 0)


def _segment(entry: Entry) -> Iterator[Fix]:
    start, end = _instant(entry["startTime"]), _instant(entry["endTime"])
    for step in entry.get("timelinePath") or ():
        if "time" in step:
            instant = _instant(step["time"])
        else:
            instant = start + round(float(step["durationMinutesOffsetFromStartTime"]) * MINUTE)
        yield instant, *_point(step["point"]), 0
    journey, visit = entry.get("activity") or {}, entry.get("visit") or {}
    for name, instant in (("start", start), ("end", end)):
        if journey.get(name):
            yield instant, *_point(journey[name]), 0
    # A visit of another level overlaps one of level 0, as a shop does its mall.
    if (place := visit.get("topCandidate", {}).get("placeLocation")) and not int(visit.get("hierarchyLevel", 0)):
        if not 0 <= end - start <= 400 * DAY:
            raise ValueError("the visit ends before it starts, or lasts over 400 days")
        latitude, longitude = _point(place)
        yield from ((instant, latitude, longitude, 0) for instant in (*range(start, end, _VISIT_STEP), end))


def _lean(entry: Entry) -> Entry:
    """Most of a long history is Google's guesses at the activity, which need not stay in memory."""
    if "latitudeE7" in entry:
        entry.pop("activity", None)
        entry.pop("activeWifiScan", None)
        entry.pop("locationMetadata", None)
    return entry


def _document(path: Path) -> Entry:
    if path.stat().st_size > _MOST_BYTES:
        raise InputError(f"{path} is larger than 2 GiB. Split its entries over several files.")
    try:
        document = json.loads(path.read_text(encoding="utf-8-sig"), object_hook=_lean)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid UTF-8 JSON: {error}. It may be cut off; export it again.") from None
    return document if isinstance(document, dict) else {"semanticSegments": document}


def _read(paths: Sequence[Path], options: Options) -> Iterator[Record]:
    path = paths[0]
    participant, document = options.sole_participant(path), _document(path)
    readers: dict[str, Callable[[Entry], Iterable[Fix]]] = {
        "locations": _record,
        "semanticSegments": _segment,
        "rawSignals": _signal,
    }
    fixes: list[Fix] = []
    origins: list[tuple[str, int]] = []
    for part, reader in readers.items():
        entries = document.get(part)
        for number, entry in enumerate(entries if isinstance(entries, list) else (), 1):
            try:
                own = list(reader(entry))
                if not all(EARLIEST <= fix[0] < LATEST for fix in own):
                    raise ValueError("its time is not from 1990 to 2100")
            except (KeyError, ValueError, TypeError, AttributeError, OverflowError) as error:
                cause = f"it lacks {error}" if isinstance(error, KeyError) else error
                raise InputError(f"{path}, entry {number} of {part}: {cause}. Correct or remove the entry.") from None
            fixes += own
            origins += [(part, number)] * len(own)
            if len(fixes) > _MOST_FIXES:
                raise InputError(f"{path} has over {_MOST_FIXES:,} positions. Split its entries over several files.")
    if not fixes:
        raise InputError(f"{path} has no position with a time. Give Records.json, or the Timeline export of the phone.")
    _remark(path, document.get("locations") or [], sum(part == "locations" for part, _ in origins))
    instants = np.array([fix[0] for fix in fixes], dtype=np.int64)
    yield signals.position(
        participant,
        instants,
        np.array(fixes, dtype=float)[:, 1:],
        lambda row: f"{path}, entry {origins[row][1]} of {origins[row][0]}",
    )


def _remark(path: Path, records: list[Entry], used: int) -> None:
    if not isinstance(records, list):
        return
    if used < len(records):
        log.warning("%s: left out %d entries that have no position or no time.", path, len(records) - used)
    if len(devices := {str(entry["deviceTag"]) for entry in records if "deviceTag" in entry}) > 1:
        log.warning("%s mixes %d devices. One that was left behind makes the track jump.", path, len(devices))


MAPPER = Mapper("google-location", _files, _read, (".json",))
