"""The tasks: SPARQL splits of the samples into folds, and the reason where the data allow none."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from situgraph import queries, results
from situgraph.evaluation.splits import Split
from situgraph.kg.errors import InputError, QueryError
from situgraph.kg.store import Graph
from situgraph.kg.terms import text
from situgraph.recognizers.behaviour.fitting import Rows

log = logging.getLogger(__name__)


class UndefinedTaskError(InputError):
    """The data do not allow a task."""


@dataclass(frozen=True)
class Task:
    query: str
    needs: str
    within_datasets: bool = False
    pooled: bool = False  # Whether a data set's folds are scored together, being too small alone.


PAST_FUTURE, OVERLAPPING = "past-future", "overlapping-users"
TASKS = {
    PAST_FUTURE: Task("tasks/past-future", "people who answered more than once", within_datasets=True),
    "leave-one-dataset-out": Task("tasks/leave-one-dataset-out", "two or more data sets or cohorts"),
    "pre-post-covid": Task("tasks/pre-post-covid", "people who answered before 11 March 2020, and others after it"),
    OVERLAPPING: Task(
        "tasks/overlapping-users", "lists of returning people for these cohorts, in overlapping_pids.json beside them"
    ),
    "k-fold-by-participant": Task("splits/k-fold-by-participant", "several people", True, True),
    "leave-one-participant-out": Task("splits/leave-one-participant-out", "several people", True, True),
}
PUBLISHED = list(TASKS)[:4]


@dataclass(frozen=True)
class Sides:
    name: str
    group: str  # The folds of one group are scored as one, and a task's score is the mean over its groups.
    train: Rows
    test: Rows


@dataclass(frozen=True)
class Folds:
    task: str
    sides: list[Sides]
    by_participant: bool


def folds(
    graph: Graph, table: pd.DataFrame, task: str | Path, *, instrument: str, k: int, seed: int, keep_returning: bool
) -> Folds:
    name, known, source = _named(task)
    if known.query.startswith("splits/"):
        rows = Split.select(graph, name, sorted(set(table.dataset)), k, seed).rows
    else:
        offered = {
            "window": table.window,
            "participant": map(text, table.participant.unique()),
            "dataset": map(text, table.cohort.unique()),
            "pools": text("dep_endterm" if instrument == "dep_endterm" else "dep_weekly"),
            "seed": str(int(seed)),
        }
        terms = {key: " ".join(one) if not isinstance(one, str) else one for key, one in offered.items()}
        bound = queries.bind(source, {key: terms[key] for key in queries.parameters(source) if key in terms})
        rows = Split.select(graph, bound, [], k, seed).rows
    sides = list(_sides(table, rows, known))
    if not (keep_returning or name == OVERLAPPING):
        sides = _without_returning(graph, table, name, sides)
    sides = _scorable(table, name, known, [one for one in sides if len(one.train) and len(one.test)])
    return Folds(name, sides, all([_apart(table, name, one) for one in sides]))  # noqa: C419  Each must be checked.


def _named(task: str | Path) -> tuple[str, Task, str]:
    name = "k-fold-by-participant" if task == "k-fold" else str(task)
    if name in TASKS:
        return name, TASKS[name], queries.source(TASKS[name].query)
    if "{" not in name and not Path(task).is_file():
        raise QueryError(f"{name!r} is neither a file nor a task. The tasks are {', '.join(TASKS)}.")
    own = Task("", "a fold in which some samples train and others are tested")
    return "custom" if "{" in name else f"custom {Path(task).stem}", own, results.sparql_of(task, {})


def _sides(table: pd.DataFrame, rows: pd.DataFrame, task: Task) -> Iterator[Sides]:
    keys = [key for key in ("window", "participant", "dataset") if key in rows]
    samples = table.assign(dataset=table.cohort, row=np.arange(len(table))).astype(dict.fromkeys(keys, object))
    chosen = rows[["fold", "role", *keys]].astype(object).merge(samples, on=keys)
    cohorts = sorted(set(chosen.cohort))
    for cohort, part in chosen.groupby("cohort") if task.within_datasets else [("", chosen)]:
        for fold, own in part.groupby("fold", sort=False):
            train, test = (np.unique(own.row[own.role == role]) for role in ("train", "test"))
            name = (f"{cohort} {fold}" if len(cohorts) > 1 else fold) if task.pooled else cohort or fold
            yield Sides(str(name), str(cohort or fold), train, test)


def _without_returning(graph: Graph, table: pd.DataFrame, task: str, sides: list[Sides]) -> list[Sides]:
    """Somebody who comes back in a tested cohort, under another name, would be on both sides."""
    returning = graph.select("internal/returning")
    kept = []
    for one in sides:
        named = returning.participant[returning.other.isin(table.cohort.iloc[one.test])]
        people = table.participant.iloc[one.train]
        if (listed := people.isin(named)).any():
            log.info("%s, %s: %d people do not train, since they also took part in a tested cohort.",
                     task, one.name, people[listed].nunique())  # fmt: skip
        kept.append(replace(one, train=one.train[~listed.to_numpy()]))
    return kept


def _scorable(table: pd.DataFrame, name: str, task: Task, sides: list[Sides]) -> list[Sides]:
    if not sides:
        raise UndefinedTaskError(f"{name} cannot be defined on these data: it needs {task.needs}.")
    labels: dict[str, set[bool]] = {}
    for one in sides:
        labels.setdefault(one.group, set()).update(table.positive.iloc[one.test])
    one_sided = [group for group, seen in labels.items() if len(seen) < 2]
    if len(one_sided) == len(labels):
        raise UndefinedTaskError(f"{name} cannot be scored on these data: each of its tests has only one label.")
    if one_sided:
        log.warning("%s: left out %s, where all test labels are the same.", name, ", ".join(one_sided))
    return [one for one in sides if one.group not in one_sided]


def _apart(table: pd.DataFrame, task: str, sides: Sides) -> bool:
    """Whether nobody is on both sides. Anyone who is must train on their past alone."""
    gaps = (
        table.iloc[sides.test].groupby("participant").day.min()
        - table.iloc[sides.train].groupby("participant").day.max()
    ).dropna()
    if (gaps <= 0).any():
        raise QueryError(
            f"{task}, fold {sides.name}: {gaps.idxmin()} trains on a sample that is not earlier than a tested one, "
            "which would flatter the score. Correct the split."
        )
    return gaps.empty
