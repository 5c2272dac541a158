"""Instants as microseconds since the Unix epoch, half-open spans of them, and the index of hours."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from situgraph.kg.errors import InputError
from situgraph.kg.terms import local_name, node

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

Instants = NDArray[np.int64]
Span = tuple[int, int]


def checked_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"{name!r} is not a time zone. Use an IANA name, such as Europe/Berlin or UTC.") from None
    return name


def parse(lexical: Sequence[str | None]) -> Instants:
    """Read xsd:dateTime values that have an offset."""
    stamps = pa.array(lexical, pa.string()).cast(pa.timestamp("us", "UTC"))
    return np.asarray(stamps.cast(pa.int64()))


def iso(instants: ArrayLike, zone: str = "UTC") -> list[str]:
    """ISO 8601 in the zone's local time, with its offset."""
    utc = np.asarray(instants, dtype=np.int64)
    minutes = np.zeros_like(utc)
    if zone != "UTC":
        local = pd.DatetimeIndex(utc.view("M8[us]"), tz="UTC").tz_convert(zone).tz_localize(None)
        minutes = (local.asi8 - utc) // MINUTE
    clocks = (utc + minutes * MINUTE).view("M8[us]")
    texts = np.datetime_as_string(clocks, unit="us" if (utc % SECOND).any() else "s").tolist()
    offsets = {m: f"{'+-'[m < 0]}{abs(m) // 60:02}:{abs(m) % 60:02}" if m else "Z" for m in set(minutes.tolist())}
    return [clock + offsets[m] for clock, m in zip(texts, minutes.tolist(), strict=True)]


def literals(instants: ArrayLike, zone: str = "UTC") -> list[str]:
    return [f'"{stamp}"^^xsd:dateTime' for stamp in iso(instants, zone)]


@lru_cache(maxsize=1 << 16)
def _hour(participant: str, number: int) -> str:
    return node("hour", participant, np.datetime64(number, "h"))


def hours(participant: str, start: int, end: int) -> list[str]:
    """The hour nodes that a span overlaps."""
    return [_hour(participant, number) for number in range(start // HOUR, max(end - 1, start) // HOUR + 1)]


def hour_span(hour: str) -> Span:
    start = int(np.datetime64(local_name(hour), "us").astype(np.int64))
    return start, start + HOUR


def intervals(participant: str, starts: ArrayLike, ends: ArrayLike, index: str, zone: str = "UTC") -> list[str]:
    """The facts that place things in time: their start, their end, and their hours under `index`."""
    starts, ends = np.asarray(starts), np.asarray(ends)
    return [
        f"sg:hasStartTime {first} ; sg:hasEndTime {last} ; {index} {', '.join(hours(participant, start, end))}"
        for start, end, first, last in zip(
            starts.tolist(), ends.tolist(), literals(starts, zone), literals(ends, zone), strict=True
        )
    ]


def widen(span: Span, step: int) -> Span:
    """Move both ends outwards onto a grid."""
    return span[0] // step * step, -(-span[1] // step) * step


def coalesce(spans: Iterable[Span], bridge: int = 0) -> list[Span]:
    """Join spans that overlap, touch, or lie at most `bridge` apart."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1] + bridge:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined


def pieces(spans: Iterable[Span], length: int) -> Iterator[Span]:
    """Cover the spans with pieces that cross no multiple of `length`, to bound the memory of one step."""
    for start, end in coalesce(spans):
        for cell in range(start // length * length, end, length):
            yield max(cell, start), min(cell + length, end)
