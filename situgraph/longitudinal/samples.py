"""The benchmark's samples: each response to the target, its label, and the window of days that ends with it."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np
import pandas as pd

from situgraph.kg import times
from situgraph.kg.errors import InputError
from situgraph.kg.store import Graph
from situgraph.kg.terms import digest, text
from situgraph.longitudinal.days import PERSON_STEP, DailyFeatures, Days
from situgraph.recognizers.behaviour.windows import DAYS, Windows, whole_record_name

log = logging.getLogger(__name__)

WEEKLY = "dep_weekly"


@dataclass(frozen=True)
class Target:
    instrument: str
    threshold: float
    fewest: int  # Of the samples that a person needs.

    @property
    def cut_off(self) -> str:
        return np.format_float_positional(self.threshold, trim="-")

    def __str__(self) -> str:
        return f"{self.instrument} >= {self.cut_off}"


@dataclass(frozen=True)
class StudySamples:
    table: pd.DataFrame  # window, participant, dataset, cohort, platform, day and positive, by participant and day.
    windows: Windows
    digest: str


def target(graph: Graph, name: str | None, threshold: float | None) -> Target:
    """By default weekly depression, or else the store's only instrument, or its only one with a usual cut-off."""
    instruments = [one for (one,) in graph.rows("internal/instruments")]
    if not instruments:
        raise InputError("The store has no survey responses. Ingest some, with --format globem or --format surveys.")
    usual = {one.lower(): (float(cut), int(fewest)) for one, cut, fewest in graph.rows("internal/thresholds")}
    if name is None:
        likely = [WEEKLY] if WEEKLY in instruments else [one for one in instruments if one.lower() in usual]
    else:
        likely = [name] if name in instruments else [one for one in instruments if one.lower() == name.lower()]
    if name is None and len(instruments) == 1:
        likely = instruments
    if len(likely) != 1:
        offered = get_close_matches(name or "", instruments, 5) or likely or instruments[:30]
        cause = f"The store has no single instrument {name!r}." if name else "Several instruments could be the target."
        raise InputError(f"{cause} Give --target, such as {', '.join(offered)}.")
    cut, fewest = usual.get(likely[0].lower(), (None, 1))
    if (cut := cut if threshold is None else threshold) is None or not abs(cut) < 1e15:
        raise InputError(f"{likely[0]} needs a cut-off. Give --threshold, the lowest score that counts as positive.")
    return Target(likely[0], float(cut), fewest)


def load(
    graph: Graph,
    target: Target,
    datasets: Sequence[str],
    choose: Callable[[Sequence[str]], Sequence[str]],
    *,
    whole_record: bool = False,
) -> StudySamples:
    """The samples, with those daily features that `choose` picks from the available ones."""
    table = _responses(graph, target, datasets)
    person, people = pd.factorize(table.participant)
    features = DailyFeatures(graph, list(people), whole_record=whole_record)
    if not features.columns:
        raise InputError(
            f"Nobody who answered {target.instrument} has daily features. Ingest them (--format daily), "
            "or ingest recordings and run infer."
        )
    if whole_record and not features.precomputed:
        raise InputError("Only GLOBEM's files have precomputed _norm and _dis columns. Leave --whole-record out.")
    columns = list(choose(features.columns))
    variants = {whole_record_name(name, variant) for name in columns for variant in ("_norm", "_dis")}
    days = features.read(columns + sorted(variants & features.precomputed))
    windows = windows_of(days, person, table.day.to_numpy(), whole_record=whole_record).select(features.columns)
    keys = person * PERSON_STEP + table.day.to_numpy()
    observed = np.searchsorted(days.keys, keys, "right") > np.searchsorted(days.keys, keys - DAYS, "right")
    kept = observed & (np.bincount(person, observed)[person] >= target.fewest)
    if not kept.any():
        raise InputError(f"No response to {target.instrument} has a day of features in the {DAYS} days up to it.")
    if not kept.all():
        log.info(
            "Left out %d of %d responses: %d have no data in their %d days, and %d are a person's only one.",
            (~kept).sum(), len(kept), (~observed).sum(), DAYS, (observed & ~kept).sum(),
        )  # fmt: skip
    table = table[kept].reset_index(drop=True)
    if table.positive.nunique() < 2:
        raise InputError(f"{target} holds for {table.positive.sum()} of {len(table)} samples. Change --threshold.")
    return StudySamples(table, windows.take(kept), digest(days.digest, table.to_csv()))


def windows_of(days: Days, person: np.ndarray, day: np.ndarray, *, whole_record: bool = False) -> Windows:
    wanted = (person * PERSON_STEP + day)[:, None] - np.arange(DAYS)[::-1]
    found = np.searchsorted(days.keys, wanted)
    rows = np.where(np.append(days.keys, np.iinfo(np.int64).max)[found] == wanted, found, -1)
    first = np.searchsorted(days.keys, person * PERSON_STEP - PERSON_STEP // 2)
    history = np.column_stack([first, np.searchsorted(days.keys, wanted[:, -1], "right")])
    # 1 January 1970 was a Thursday.
    return Windows(days.columns, (day + 3) % 7, days.columns, days.values, rows, history, whole_record)


def _responses(graph: Graph, target: Target, datasets: Sequence[str]) -> pd.DataFrame:
    table = graph.select("internal/samples", instrument=text(target.instrument), threshold=target.cut_off)
    table["cohort"] = table.cohort.fillna(table.dataset)
    known = sorted({*table.dataset, *table.cohort})
    if unknown := set(datasets) - set(known):
        raise InputError(f"No data set {min(unknown)!r} has {target.instrument}. These have: {', '.join(known)}.")
    if datasets:
        table = table[table.dataset.isin(datasets) | table.cohort.isin(datasets)]
    if table.assumed.notna().any():
        raise InputError(
            f"{table.participant[table.assumed.notna()].iloc[0]} has no time zone, so the day of an answer is open. "
            "Ingest the surveys again with --timezone, or a participants table with a timezone column."
        )
    day = pd.Series(0, table.index)
    for zone, own in table.groupby("zone"):
        day[own.index] = np.array([stamp[:10] for stamp in times.iso(own.start, zone)], "M8[D]").astype(np.int64)
    table = table.assign(day=day, positive=table.positive == "true", platform=table.platform.fillna("").str.lower())
    table = table.drop_duplicates("window")
    if (repeated := table.duplicated(["participant", "day"], keep="last")).any():
        log.info("Left out %d responses that have a later one on the same day.", repeated.sum())
    columns = ["window", "participant", "dataset", "cohort", "platform", "day", "positive"]
    return table.loc[~repeated, columns].reset_index(drop=True)
