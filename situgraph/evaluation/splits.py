"""Splits are SPARQL queries. Each row gives a `?role` in a `?fold` to a `?participant`, `?dataset` or `?window`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import pyoxigraph as ox

from situgraph import queries, results
from situgraph.kg import sparql
from situgraph.kg.errors import QueryError
from situgraph.kg.store import Graph, plain_rows
from situgraph.kg.terms import text
from situgraph.recognizers.examples import Examples, Rows

DEFAULT = "leave-one-participant-out"
_KEYS = ("participant", "dataset", "window")


@dataclass(frozen=True)
class Split:
    name: str
    sparql: str  # With its parameters bound.
    rows: pd.DataFrame

    @classmethod
    def select(cls, graph: Graph, split: str | Path, datasets: Sequence[str], folds: int, seed: int) -> Self:
        name, source = _source(split)
        offered = {
            "dataset": [text(one) for one in datasets],
            "seed": str(int(seed)),
            "folds": str(int(folds)),
            "fold": [str(number + 1) for number in range(folds)],
        }
        source = queries.bind(source, {key: offered[key] for key in queries.parameters(source) if key in offered})
        solutions = sparql.ask(graph, source)
        columns = [one.value for one in solutions.variables] if isinstance(solutions, ox.QuerySolutions) else []
        if not isinstance(solutions, ox.QuerySolutions) or "role" not in columns or not set(_KEYS) & set(columns):
            raise QueryError(f"The split {name} must SELECT ?role, and ?participant, ?dataset or ?window.")
        rows = pd.DataFrame(plain_rows(solutions), columns=columns, dtype=object)
        if rows.isna().any(axis=None) or not rows.role.isin(["train", "test"]).all():
            raise QueryError(f'In the split {name}, each row needs all its values, and a ?role of "train" or "test".')
        for key in ("participant", "dataset"):
            if key in rows:  # A node does as well as its name.
                names = {one: graph.value(one, "rdfs:label") for one in set(rows[key]) if one.startswith("<urn:")}
                rows[key] = rows[key].map(lambda one, names=names: names.get(one) or one)
        return cls(name, source, rows if "fold" in rows else rows.assign(fold="1"))

    def sides(self, examples: Examples, datasets: pd.DataFrame) -> dict[str, tuple[Rows, Rows]]:
        """The training and test rows of each fold, given the `dataset` of each `window`."""
        keys = [key for key in _KEYS if key in self.rows]
        known = (
            examples.table.assign(row=np.arange(len(examples))).explode("windows").rename(columns={"windows": "window"})
        )
        known = known.astype({"window": object}).merge(datasets, on="window")[[*keys, "row"]].drop_duplicates()
        chosen = self.rows[["fold", "role", *keys]].merge(known.astype(dict.fromkeys(keys, object)), on=keys)
        sides = {}
        for fold, own in chosen.groupby("fold", sort=False):
            train, test = (np.unique(own.row[own.role == role]) for role in ("train", "test"))
            sides[str(fold)] = train, test
        return sides


def _source(split: str | Path) -> tuple[str, str]:
    named = queries.catalogue("splits")
    if split in named:
        return str(split), queries.source(f"splits/{split}")
    if "{" not in str(split) and not Path(split).is_file():
        raise QueryError(f"{str(split)!r} is neither a file nor a named split. Those are {', '.join(named)}.")
    return "custom" if "{" in str(split) else Path(split).stem, results.sparql_of(split, {})
