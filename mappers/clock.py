"""A table's times as UTC microseconds. Nothing is guessed: what could mean two instants is refused."""

import logging
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from situgraph.kg.errors import InputError
from situgraph.kg.times import SECOND, Instants
from situgraph.kg.windows import LONGEST_GAP
from situgraph.mappers.records import Options
from situgraph.mappers.table import Table

log = logging.getLogger(__name__)

MICROSECONDS = {"s": 1e6, "ms": 1e3, "us": 1.0, "ns": 1e-3}
_UNIT_NAMES = {
    "sec": "s", "second": "s", "msec": "ms", "millisecond": "ms",
    "µ": "us", "μ": "us", "microsecond": "us", "nanosecond": "ns",
}  # fmt: skip
# From 1990 to 2100. The range is narrow enough that a number's size tells its unit.
EARLIEST, LATEST = 631_152_000 * SECOND, 4_102_444_800 * SECOND
_NUMERIC = re.compile(r"[+\N{MINUS SIGN}-]?[\d.,]+([eE][+-]?\d+)?")
_OFFSET = r"\d[T ]\d.*(Z|[+-]\d\d(:?\d\d)?)$"
_ISO = r"^\d{4}-\d\d-\d\d([T ]\d\d?:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d(:?\d\d)?)?)?$"


def instants(table: Table, name: str, options: Options, participant: str, *, elapsed: bool = False) -> Instants:
    """Read ISO 8601 or Unix times. With `elapsed`, numbers that are no dates count from `--start`."""
    if table.as_first(f"{name} is a number", bool(_NUMERIC.fullmatch(table.cells[name][0].as_py().strip()))):
        return _from_numbers(table, name, options, participant, elapsed)
    return _from_text(table, name, options.zone(participant))


def _from_numbers(table: Table, name: str, options: Options, participant: str, elapsed: bool) -> Instants:
    numbers = table.numbers(name)
    first, least = table.as_first(f"start of {name}", (numbers[0], numbers.min()))
    titled = table.header.units.get(name, "").lower()
    declared = options.time_unit or _UNIT_NAMES.get(titled.removesuffix("s"), titled)
    units = [declared] if declared in MICROSECONDS else list(MICROSECONDS)
    for unit in units:
        if EARLIEST <= first * MICROSECONDS[unit] < LATEST:
            scaled = np.rint(numbers * MICROSECONDS[unit])
            table.refuse(
                (scaled < EARLIEST) | (scaled >= LATEST),
                f"the first row has Unix time in {unit}, and this does not. Correct or remove the row",
                name,
            )
            _refuse_rounded(table, name, MICROSECONDS[unit])
            if elapsed and options.start and not table.continued:
                log.warning("%s has a clock of its own, so --start does not apply to it.", table.path)
            return np.asarray(scaled, dtype=np.int64)
    if not (elapsed and options.start):
        cure = "Give --start to date the first row" if elapsed else "Write it like 2024-05-06T09:00:00+02:00"
        table.fail(0, f"that is no Unix time from 1990 to 2100. {cure}", name)
    if declared and declared not in MICROSECONDS:
        raise InputError(f"{table.path}: {name} is in {declared!r}. Give it in s, ms, us or ns, and name that unit.")
    table.refuse(numbers < least, "a long table that counts from --start must begin at its start. Sort it", name)
    passed = np.rint((numbers - least) * MICROSECONDS[units[0]])
    table.refuse(passed > LATEST - EARLIEST, "that is too long after the start. Check --time-unit", name)
    return np.asarray(passed, dtype=np.int64) + options.clock(participant)


def _refuse_rounded(table: Table, name: str, microseconds: float) -> None:
    """A spreadsheet writes a long number as 1.71498E+12, which is minutes or hours off."""
    cells = table.cells[name][:100].to_pylist()
    parts = [cell.strip().lower().replace(",", ".").partition("e") for cell in cells]
    if all(exponent for _, _, exponent in parts):
        step = min(10.0 ** (int(exponent) - len(digits.partition(".")[2])) for digits, _, exponent in parts)
        if step * microseconds > 100 * SECOND:
            table.fail(0, "its last digits are lost, as when a spreadsheet saves it. Use the original file", name)


def _from_text(table: Table, name: str, zone: str | None) -> Instants:
    column = table.filled(name)
    try:
        return _microseconds(column.cast(pa.timestamp("ns", "UTC")))
    except pa.ArrowInvalid:
        pass
    try:
        clocks, zoned = _microseconds(column.cast(pa.timestamp("ns"))), np.zeros(len(table), dtype=bool)
    except pa.ArrowInvalid:
        column = pc.replace_substring_regex(pc.replace_substring(column, ",", "."), r" ?(UTC|z)$", "Z")
        column = pc.replace_substring_regex(column, r" ([+-]\d\d)", r"\1")
        column = pc.replace_substring_regex(column, r"^(\d{4})/(\d\d)/(\d\d)", r"\1-\2-\3")
        parsed = pd.to_datetime(column.to_pandas(), format="ISO8601", utc=True, errors="coerce")
        table.refuse(
            ~np.asarray(pc.match_substring_regex(column, _ISO)) | np.asarray(~parsed.dt.year.between(1678, 2261)),
            "that is not an ISO 8601 time, and other spellings leave day and month open. "
            "Write it like 2024-05-06T09:00:00+02:00",
            name,
        )
        clocks = _microseconds(pa.chunked_array([parsed.dt.as_unit("ns")]))
        zoned = np.asarray(pc.match_substring_regex(column, _OFFSET))
    if zoned.all():
        return clocks
    if zone is None:
        table.refuse(~zoned, "it has no time zone. Give --timezone, such as Europe/Berlin, or add an offset", name)
    local = pd.DatetimeIndex(clocks.view("M8[us]")).tz_localize(zone, ambiguous="NaT", nonexistent="NaT")
    table.refuse(
        local.isna() & ~zoned, f"the clocks of {zone} skip or repeat that time. Add the offset, like +02:00", name
    )
    return np.where(zoned, clocks, local.asi8)


def _microseconds(stamps: pa.ChunkedArray) -> Instants:
    return np.asarray((np.asarray(stamps.cast(pa.int64())) + 500) // 1000)


def spread(stamps: Instants, where: object) -> Instants:
    """Give samples whose clock was rounded, so that most share a stamp, even steps up to the next stamp."""
    steps = np.diff(stamps)
    if len(steps) < 10 or np.count_nonzero(steps) > 0.4 * len(steps):
        return stamps
    if (steps < 0).any():
        if np.median(np.abs(steps[steps != 0])) > LONGEST_GAP:
            raise InputError(f"{where}: the times are rounded and also out of order. Export them unrounded.")
        return stamps
    resolution = int(np.median(steps[steps > 0])) if steps.any() else SECOND
    if resolution > SECOND:
        raise InputError(f"{where}: the times are rounded to {resolution // SECOND} s. Export them unrounded.")
    firsts = np.flatnonzero(np.append(True, steps > 0))
    counts = np.diff(np.append(firsts, len(stamps)))
    # The first and last runs are usually partial: they keep the pace of the others.
    pace = counts.copy()
    pace[[0, -1]] = np.maximum(pace[[0, -1]], int(np.median(counts)))
    rank = np.arange(len(stamps)) - np.repeat(firsts, counts)
    rank[: counts[0]] += pace[0] - counts[0]
    return np.asarray(stamps + rank * resolution // np.repeat(pace, counts))
