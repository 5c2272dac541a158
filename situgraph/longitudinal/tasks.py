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
    if name != OVERLAPPING:
        # A user's own split that has somebody on both sides is refused, and not repaired.
        namesakes = name in TASKS and not known.within_datasets
        sides = [_without_returning(graph, table, name, one, not keep_returning, namesakes) for one in sides]
    sides = _scorable(table, name, known, sides)
    unused = len(table) - len(np.unique(np.concatenate([rows for one in sides for rows in (one.train, one.test)])))
    if unused and name != OVERLAPPING:
        log.info("%s: %d samples are in no fold.", name, unused)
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


def _without_returning(
    graph: Graph, table: pd.DataFrame, task: str, sides: Sides, listed: bool, namesakes: bool
) -> Sides:
    """Whoever comes back in a tested cohort, under a listed name or their own, would be on both sides."""
    people, tested = table.participant.iloc[sides.train], table.iloc[sides.test]
    returning = graph.select("internal/returning")
    names = [*returning.participant[returning.other.isin(tested.cohort)]] * listed + [*tested.participant] * namesakes
    if (twice := people.isin(names)).any():
        count = people[twice].nunique()
        log.info("%s, %s: %d people do not train, since they may also be in a tested cohort.", task, sides.name, count)
    return replace(sides, train=sides.train[~twice.to_numpy()])


def _scorable(table: pd.DataFrame, name: str, task: Task, sides: list[Sides]) -> list[Sides]:
    untrained = [one.name for one in sides if len(one.test) and not len(one.train)]
    sides = [one for one in sides if len(one.train) and len(one.test)]
    if sides and untrained:
        log.warning("%s: left out %s, where nobody is left to train on.", name, ", ".join(untrained))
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
