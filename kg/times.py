"""Instants as microseconds since the Unix epoch, half-open spans of them, and the index of hours."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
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

# An hour holds thousands of these, and live work needs the last few.
_FINER = {f"sg:{kind}Hour": f"sg:{kind}Minute" for kind in ("window", "decision", "context")}
_QUARTER = 15 * MINUTE
_FEW_MINUTES = 30 * MINUTE


def checked_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"{name!r} is not a time zone. Use an IANA name, such as Europe/Berlin or UTC.") from None
    return name


def instant(time: object, zone: str | None) -> int:
    """A time as a user gives it: ISO 8601 text or a datetime, which is in `zone` unless it has an offset."""
    try:
        stamp = pd.to_datetime(time, format="ISO8601")
        if stamp is not pd.NaT and (stamp.tzinfo or zone):
            return int((stamp if stamp.tzinfo else stamp.tz_localize(zone)).as_unit("us").asm8.view("i8"))
    except (ValueError, TypeError):
        pass
    raise InputError(f"{time!r} is not one certain instant. Write it like 2024-05-06T09:00:00+02:00.")


def parse(lexical: Sequence[str | None]) -> Instants:
    """Read xsd:dateTime values that have an offset."""
    stamps = pa.array(lexical, pa.string()).cast(pa.timestamp("us", "UTC"))
    return np.asarray(stamps.cast(pa.int64()))


def iso(instants: ArrayLike, zone: str = "UTC") -> list[str]:
    """ISO 8601 in the zone's local time, with its offset."""
    utc = np.asarray(instants, dtype=np.int64)
    minutes = [0] * len(utc) if zone == "UTC" else [_offset(zone, one) for one in (utc // _QUARTER).tolist()]
    clocks = (utc + np.array(minutes, dtype=np.int64) * MINUTE).view("M8[us]")
    texts = np.datetime_as_string(clocks, unit="us" if (utc % SECOND).any() else "s").tolist()
    offsets = {m: f"{'+-'[m < 0]}{abs(m) // 60:02}:{abs(m) % 60:02}" if m else "Z" for m in set(minutes)}
    return [clock + offsets[m] for clock, m in zip(texts, minutes, strict=True)]


@lru_cache(maxsize=1 << 16)
def _offset(zone: str, quarter: int) -> int:
    """In minutes. Clocks change at a full quarter of an hour."""
    local = datetime.fromtimestamp(quarter * _QUARTER // SECOND, ZoneInfo(zone))
    return (local.utcoffset() or timedelta()) // timedelta(minutes=1)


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


@lru_cache(maxsize=1 << 12)
def _minute(participant: str, number: int) -> str:
    return f"{_hour(participant, number // 60)[:-1]}:{number % 60:02}>"


def _minutes(participant: str, start: int, end: int) -> list[str]:
    return [_minute(participant, number) for number in range(start // MINUTE, max(end - 1, start) // MINUTE + 1)]


def cells(participant: str, span: Span, index: str) -> dict[str, str | list[str]]:
    """The `index` and `cell` parameters by which a query finds at least all that overlaps a span."""
    if span[1] - span[0] > _FEW_MINUTES:
        return {"index": index, "cell": hours(participant, *span)}
    return {"index": _FINER[index], "cell": _minutes(participant, *span) + hours(participant, *span)}


def intervals(participant: str, starts: ArrayLike, ends: ArrayLike, index: str, zone: str = "UTC") -> list[str]:
    """The facts that place things in time: their start, their end, and their hours under `index`."""
    starts, ends = np.asarray(starts), np.asarray(ends)
    stamps, finer = literals(np.concatenate([starts, ends]), zone), _FINER.get(index)
    facts = []
    for start, end, first, last in zip(starts.tolist(), ends.tolist(), stamps, stamps[len(starts) :], strict=False):
        links = coarse = ", ".join(hours(participant, start, end))
        if finer:
            links += f" ; {finer} {', '.join(_minutes(participant, start, end)) if end - start <= MINUTE else coarse}"
        facts.append(f"sg:hasStartTime {first} ; sg:hasEndTime {last} ; {index} {links}")
    return facts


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
