"""Depresjon (Garcia-Ceja et al., 2018): two weeks of wrist counts from 23 depressed patients and 32 controls.

Counts are no acceleration, and no recognizer reads them. They become daily features.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from situgraph.kg import times
from situgraph.kg.errors import InputError
from situgraph.mappers import clock
from situgraph.mappers.longitudinal import FeatureDays, Responses
from situgraph.mappers.records import Mapper, Options, Record
from situgraph.mappers.table import Table, has_columns

_NAME = re.compile(r"(condition|control)_\d+\.csv")
_ZONE = "Europe/Oslo"
_SCORES = ("number", "days", "madrs1", "madrs2")


def _files(path: Path) -> list[Path]:
    if not _NAME.fullmatch(path.name):
        return []
    scores = path.absolute().parents[1] / "scores.csv"
    return [path, scores] if scores.is_file() and has_columns(scores, _SCORES) else []


def _read(paths: Sequence[Path], options: Options) -> Iterator[Record]:
    from situgraph.mappers.actigraphy import MINUTES, describe_days

    name, scores = paths[0].stem, Table.read(paths[1], _SCORES)
    own = scores.where(np.array(scores.texts("number")) == name)
    if len(own) != 1:
        raise InputError(f"{paths[1]} needs one row for {name}. Copy the original again.")
    table = Table.read(paths[0], ("timestamp", "activity"))
    minutes = clock.instants(table, "timestamp", replace(options, timezone="UTC"), name) // times.MINUTE
    # The first day is partial. After the days of the study, the watch goes on recording while it lies unworn,
    # and for longer among the controls: a model would learn that.
    days = minutes.min() // MINUTES + 1 + np.arange(int(own.numbers("days")[0]))
    if not len(days) or minutes.max() < (days[-1] + 0.5) * MINUTES:
        raise InputError(f"{paths[0]} ends before the {len(days)} days that scores.csv gives. Copy it again.")
    # The hour that the clocks skip in spring takes the count before it.
    counts = pd.Series(table.numbers("activity")).groupby(minutes).mean()
    grid = counts.reindex(days[0] * MINUTES + np.arange(len(days) * MINUTES), method="ffill").to_numpy()
    features = describe_days(grid.reshape(len(days), MINUTES))
    name = options.participant or name
    yield FeatureDays(name, days, tuple(features), np.column_stack(list(features.values())).astype(np.float32))
    ends = pd.DatetimeIndex(days[[0, -1]].astype("M8[D]")).tz_localize(_ZONE).as_unit("us").asi8
    depressed = np.array([float(paths[0].stem.startswith("condition"))])
    yield Responses(name, "depressed", ends[1:], depressed, _ZONE, own.origin(0))
    ratings = np.concatenate([own.numbers(column, optional=True) for column in ("madrs1", "madrs2")])
    if not np.isnan(ratings).any():
        yield Responses(name, "MADRS", ends, ratings, _ZONE, own.origin(0))


MAPPER = Mapper("depresjon", _files, _read, subject=lambda path: path.stem, timezone=_ZONE)
