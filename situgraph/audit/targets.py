"""What the audit tries to infer, and the folds of people that it does so on."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
import pandas as pd

from situgraph.audit.recordings import Recordings, attributes
from situgraph.evaluation.splits import Split
from situgraph.kg.store import Graph
from situgraph.kg.terms import person
from situgraph.recognizers.classifiers.base import Codes
from situgraph.recognizers.examples import Rows

Sides = tuple[Rows, Rows]

_MOST_LEVELS = 5  # A number with more distinct values is a quantity.


@dataclass(frozen=True)
class Target:
    name: str
    values: list[str]
    codes: Codes  # For each recording, a position in `values`, or -1.
    people: Codes
    stretches: Codes
    obstacle: str = ""  # Why it cannot be tested.

    @classmethod
    def of(cls, name: str, cells: pd.Series, recordings: pd.DataFrame) -> Self:
        """A quantity is cut at its median. A value that only one person has cannot be learned, and is left out."""
        participants, numbers = recordings.participant, pd.to_numeric(cells, errors="coerce")
        if numbers.nunique() > _MOST_LEVELS and numbers.count() >= cells.count() / 2:
            each = pd.DataFrame({"person": participants, "number": numbers}).drop_duplicates().number
            middle = min(each.median(), each[each < each.max()].max())
            cells = (
                (numbers > middle).map({False: f"up to {middle:g}", True: f"over {middle:g}"}).where(numbers.notna())
            )
        holders = participants.groupby(cells).nunique()
        codes, values = pd.factorize(cells.where(cells.isin(holders.index[holders > 1])), sort=True)
        obstacle = "" if len(values) > 1 else "It needs two values that at least two people each have."
        people = pd.factorize(participants, sort=True)[0]
        return cls(name, values.tolist(), codes, people, recordings.stretch.to_numpy(), obstacle)

    @property
    def rows(self) -> Rows:
        return np.flatnonzero(self.codes >= 0)

    @property
    def is_personal(self) -> bool:
        """Whether each person has one value."""
        people = self.people[self.rows]
        return len(set(zip(people, self.codes[self.rows], strict=True))) == len(set(people))

    def shuffled(self, count: int, random: np.random.Generator) -> Codes:
        """Labellings that could as well have occurred if the recordings told nothing.

        A person's own attribute is dealt again among people, and any other among each person's stretches: the
        minutes of one stretch are near copies, and must keep one label.
        """
        rows = self.rows
        if self.is_personal:
            return dealt(self.codes, self.people, count, random)
        labellings = np.tile(self.codes, (count, 1))
        for one in np.unique(self.people[rows]):
            own = rows[self.people[rows] == one]
            labellings[:, own] = dealt(self.codes[own], self.stretches[own], count, random)
        return labellings


def dealt(codes: Codes, units: Codes, count: int, random: np.random.Generator) -> Codes:
    """Labellings in which the labels change places among the units. The rows of a unit share their label."""
    rows = np.flatnonzero(codes >= 0)
    _, firsts, unit = np.unique(units[rows], return_index=True, return_inverse=True)
    labellings = np.tile(codes, (count, 1))
    labellings[:, rows] = random.permuted(labellings[:, rows[firsts]], axis=1)[:, unit]
    return labellings


def targets(graph: Graph, recordings: Recordings) -> list[Target]:
    """Every attribute of the participants, then of their recordings."""
    table = recordings.table
    personal, own = attributes(graph, table.participant.map(person)), attributes(graph, table.described)
    cells = personal.join(own.rename(columns={name: f"{name} of the recording" for name in personal}))
    return [Target.of(name, cells[name], table) for name in cells]


class Folds:
    """Folds of whole people, which the named split `k-fold-by-participant` selects."""

    def __init__(self, graph: Graph, dataset: str, seed: int) -> None:
        @cache
        def tested(count: int, run: int) -> list[list[str]]:
            rows = Split.select(graph, "k-fold-by-participant", [dataset], count, seed + run).rows
            return rows[rows.role == "test"].groupby("fold").participant.agg(list).tolist()

        self._tested = tested

    def sides(self, participants: pd.Series, count: int, run: int = 0) -> list[Sides]:
        """The training and test rows of each fold that has both."""
        held = (participants.isin(names).to_numpy() for names in self._tested(count, run))
        return [(np.flatnonzero(~test), np.flatnonzero(test)) for test in held if 0 < test.sum() < len(test)]
