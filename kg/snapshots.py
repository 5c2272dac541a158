"""Copies of a store that is in use. They share its files, so making one takes a moment whatever its size."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from uuid import uuid4

import pyoxigraph as ox

from situgraph.kg.errors import StoreError
from situgraph.kg.store import SNAPSHOTS, Graph


def scratch(folder: Path) -> Path:
    """An unused path for a copy of a store's data. `forget` deletes whatever lies there."""
    (folder / SNAPSHOTS).mkdir(mode=0o700, exist_ok=True)
    return folder / SNAPSHOTS / uuid4().hex


def take(graph: Graph, folder: Path) -> Path:
    try:
        graph.store.backup(path := scratch(folder))
    except OSError as error:
        raise StoreError(f"A snapshot of the store cannot be made: {error}") from None
    return path


class Snapshot(Graph):
    """For queries alone. They see the given graphs, or else all as one."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path
        self.default_graphs: Sequence[str] = ()
        self.named_graphs: Sequence[str] = ()
        self._store = ox.Store.read_only(str(path))

    def run(self, sparql: str, *, all_graphs: bool = False) -> Any:
        if not (self.default_graphs or self.named_graphs):
            return super().run(sparql, all_graphs=all_graphs)
        default, named = ([*map(ox.NamedNode, own)] for own in (self.default_graphs, self.named_graphs))
        return self._query(sparql, default_graph=default, named_graphs=named)
