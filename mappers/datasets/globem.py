"""GLOBEM (Xu et al., 2022): a folder for each yearly cohort, with daily RAPIDS features, surveys and platforms."""

import csv
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from situgraph.kg.errors import InputError
from situgraph.mappers import clock
from situgraph.mappers.longitudinal import FeatureDays, Responses, ReturnListing
from situgraph.mappers.records import Mapper, Options, Person, Record
from situgraph.mappers.table import Table

_ZONE = "America/Los_Angeles"
_RETURNING = "overlapping_pids.json"
_LAYOUT = {
    "FeatureData": ("rapids", "location", "screen", "call", "bluetooth", "steps", "sleep", "wifi"),
    "SurveyData": ("dep_weekly", "dep_endterm", "ema", "pre", "post"),
    "ParticipantsInfoData": ("platform",),
}
_KEYS = ["pid", "date"]
_DAILY_SEGMENTS = ("night", "morning", "afternoon", "evening", "allday")
_LEVELS = pa.array(["l", "m", "h"])
_TRUTHS = {"true": 1.0, "false": 0.0, "1": 1.0, "0": 0.0, "1.0": 1.0, "0.0": 0.0}


def _files(path: Path) -> list[Path]:
    if path.suffix != ".csv" or path.stem not in _LAYOUT.get(path.absolute().parent.name, ()):
        return []
    cohort = path.absolute().parents[1]
    tables = [cohort / folder / f"{name}.csv" for folder, names in _LAYOUT.items() for name in names]
    return [file for file in (*tables, cohort.parent / _RETURNING) if file.is_file()]


def _read(paths: Sequence[Path], options: Options) -> Iterator[Record]:
    cohort, files = paths[0].parents[1], {path.stem: path for path in paths}
    sensors = [files[name] for name in _LAYOUT["FeatureData"] if name in files]
    if not sensors:
        raise InputError(f"{cohort} has no FeatureData/rapids.csv and no sensor files. Copy the whole folder.")
    records = [*_features(sensors[:1] if "rapids" in files else sensors)]
    for name in _LAYOUT["SurveyData"]:
        records += _surveys(files[name], options) if name in files else ()
    platforms = _platforms(files["platform"]) if "platform" in files else {}
    people = dict.fromkeys(one.participant for one in records)
    for pid in people:
        yield Person(pid, {"cohort": cohort.name} | ({"platform": platforms[pid]} if pid in platforms else {}))
    yield from records
    if paths[-1].name == _RETURNING:
        yield from (one for one in _returning(paths[-1], cohort.name) if one.participant in people)


def _features(paths: Sequence[Path]) -> Iterator[Record]:
    frame = pd.concat([_sensor(path) for path in paths], axis=1).sort_index()
    for whole_record in (False, True):
        if columns := tuple(sorted(name for name in frame if bool(_variant(name)) == whole_record)):
            values, days = frame[list(columns)].to_numpy(np.float32), frame.index.get_level_values(1).to_numpy(np.int64)
            for pid, rows in frame.groupby(level=0).indices.items():
                yield FeatureDays(pid, days[rows], columns, values[rows], whole_record)


def _variant(column: str) -> str:
    return next((one for one in ("_norm", "_dis") if f"{one}:" in column), "")


def _sensor(path: Path) -> pd.DataFrame:
    """Read with types, since 5,508 columns held as text would take ten times the time and four times the memory."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            names = [name for name in next(csv.reader(file), []) if name.startswith("f_")]
        # No method reads the whole-record variants of the segments that span several days.
        names = [name for name in names if not _variant(name) or name.endswith(_DAILY_SEGMENTS)]
        types = {name: pa.string() if _variant(name) == "_dis" else pa.float32() for name in names}
        types |= {"pid": pa.string(), "date": pa.date32()}
        cells = pyarrow.csv.read_csv(
            path,
            pyarrow.csv.ReadOptions(block_size=1 << 25),
            convert_options=pyarrow.csv.ConvertOptions(column_types=types, include_columns=list(types)),
        )
    except (pa.ArrowException, UnicodeDecodeError, csv.Error) as error:
        raise InputError(
            f"{path} is not a GLOBEM feature table: {str(error)[:200]}. It may be cut off or saved by a "
            "spreadsheet; copy the original again."
        ) from None
    index = pd.MultiIndex.from_arrays([cells["pid"].to_pandas(), cells["date"].cast(pa.int32()).to_pandas()])
    if cells["date"].null_count or index.has_duplicates or not names or not len(cells):
        raise InputError(f"{path} needs f_ columns, and one row for each pid and date. Copy the original again.")
    values = np.empty((len(names), len(cells)), np.float32)
    for row, name in zip(values, names, strict=True):
        row[:] = pc.add(pc.index_in(cells[name], _LEVELS), 1) if _variant(name) == "_dis" else cells[name]
    # The logarithm of no variance, or a division by no range.
    values[np.isinf(values)] = np.nan
    return pd.DataFrame(values.T, index, names, copy=False)


def _surveys(path: Path, options: Options) -> Iterator[Record]:
    table = Table.read(path, _KEYS)
    table.filled("pid")
    keys = pd.DataFrame({"pid": table.texts("pid"), "instant": clock.instants(table, "date", options, "")})
    last = keys.drop_duplicates(keep="last")
    for name in table.header.names:
        if name in ("", "unnamed:_0", *_KEYS):
            continue
        if name == "dep":
            scores = np.array([_TRUTHS.get(cell.lower(), np.nan) for cell in table.texts(name)])
            table.refuse(np.isnan(scores) & table.given(name), "write True or False", name)
        else:
            scores = table.numbers(name, optional=True)
        for pid, own in last.assign(score=scores[last.index]).dropna().groupby("pid"):
            instrument = path.stem if name == "dep" else name
            origin = table.origin(own.index[0])
            yield Responses(
                pid, instrument, own.instant.to_numpy(), own.score.to_numpy(), options.timezone or _ZONE, origin
            )


def _platforms(path: Path) -> dict[str, str]:
    table = Table.read(path, ("pid", "platform"))
    kinds = ["ios" if cell.lower().partition(";")[0] == "ios" else "android" for cell in table.texts("platform")]
    return dict(zip(table.texts("pid"), kinds, strict=True))


def _returning(path: Path, cohort: str) -> list[ReturnListing]:
    try:
        return [
            ReturnListing(entry.partition("#")[0], instrument, trains)
            for instrument, pools in json.loads(path.read_bytes()).items()
            for trains, lists in pools.items()
            for entry in lists.get(cohort, ())
        ]
    except (ValueError, AttributeError, TypeError):
        raise InputError(f"{path} is not GLOBEM's list of returning participants. Copy the original again.") from None


MAPPER = Mapper("globem", _files, _read, timezone=_ZONE)
