"""The embedded Oxigraph store: its folder, its format version, and reading by named queries."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyoxigraph as ox

from situgraph import queries
from situgraph.kg import times
from situgraph.kg.errors import StoreError
from situgraph.kg.terms import PREFIXES

FORMAT_VERSION = 1
_MARKER = "situgraph.json"

Binding = str | Iterable[str] | None


class Graph:
    """One study's triples. Data lie in the default graph, and each ontology file in a named graph.

    Reading gives IRIs in angle brackets, ready to be used as terms again, and literals as their lexical form.
    Write through `situgraph.kg.change.Change`, which validates.
    """

    def __init__(self, folder: Path | None = None, *, create: bool = True) -> None:
        self.folder = folder
        self._store: ox.Store | None = _open(folder, create) if folder else ox.Store()

    @property
    def store(self) -> ox.Store:
        if self._store is None:
            raise StoreError("This study is closed. Open it again with Study(folder).")
        return self._store

    def close(self) -> None:
        if self._store is not None:
            self._store.flush()
        self._store = None

    def run(self, sparql: str, *, all_graphs: bool = False) -> Any:
        """Users' queries see `all_graphs` as one. The pipeline's name the ontology's, which is a third faster."""
        return self.store.query(sparql, prefixes=PREFIXES, use_default_graph_as_union=all_graphs)

    def rows(self, name: str, /, **bindings: Binding) -> list[list[Any]]:
        return plain_rows(self.run(queries.bind(queries.source(name), bindings)))

    def select(self, name: str, /, **bindings: Binding) -> pd.DataFrame:
        """The result as a frame, in which `start` and `end` are microseconds."""
        solutions = self.run(queries.bind(queries.source(name), bindings))
        names = [variable.value for variable in solutions.variables]
        columns = list(zip(*plain_rows(solutions), strict=True)) or [()] * len(names)
        return pd.DataFrame(
            {
                name: times.parse(column) if name in ("start", "end") else pd.Series(column, dtype=object)
                for name, column in zip(names, columns, strict=True)
            }
        )

    def facts(self, subject: str, predicate: str | None = None) -> list[ox.Quad]:
        """What all graphs say about a node."""
        return list(self.store.quads_for_pattern(_iri(subject), _iri(predicate) if predicate else None, None))

    def values(self, subjects: Sequence[str], predicate: str) -> list[Any]:
        """Each node's value of a single-valued property, or `None`."""
        find, edge = self.store.quads_for_pattern, _iri(predicate)
        found = (next(find(_iri(subject), edge, None, ox.DefaultGraph()), None) for subject in subjects)
        return [None if quad is None else plain(quad.object) for quad in found]

    def value(self, subject: str, predicate: str) -> Any:
        return self.values([subject], predicate)[0]

    def subjects(self, predicate: str, target: str | None = None) -> list[str]:
        quads = self.store.quads_for_pattern(None, _iri(predicate), _iri(target) if target else None)
        return sorted({str(quad.subject) for quad in quads})


def plain(term: Any) -> Any:
    return None if term is None else term.value if type(term) is ox.Literal else str(term)


def plain_rows(solutions: ox.QuerySolutions) -> list[list[Any]]:
    return [[plain(term) for term in solution] for solution in solutions]


def _iri(term: str) -> ox.NamedNode:
    if term[0] == "<":
        return ox.NamedNode(term[1:-1])
    prefix, _, name = term.partition(":")
    return ox.NamedNode(PREFIXES[prefix] + name)


def check_format(version: object, where: Path) -> None:
    if version != FORMAT_VERSION:
        raise StoreError(
            f"{where} has store format {version}, and this situgraph reads format {FORMAT_VERSION}. "
            "Upgrade situgraph to open it."
        )


def _open(folder: Path, create: bool) -> ox.Store:
    marker = folder / _MARKER
    try:
        if not marker.is_file():
            if not create:
                raise StoreError(f"There is no store at {folder}. Ingest some data first, or check --store.")
            if folder.exists() and (folder.is_file() or any(folder.iterdir())):
                raise StoreError(f"{folder} exists and is not a store. Give --store a new or empty folder.")
            # Health and location data are for their owner's eyes only.
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            marker.write_text(json.dumps({"format": FORMAT_VERSION}) + "\n")
        check_format(json.loads(marker.read_bytes())["format"], folder)
        (folder / "oxigraph").mkdir(mode=0o700, exist_ok=True)
        return ox.Store(folder / "oxigraph")
    except (ValueError, KeyError, TypeError):
        raise StoreError(f"{marker} is damaged. Restore it from a copy of the store.") from None
    except (OSError, RuntimeError) as error:
        if "LOCK" in str(error):
            raise StoreError(
                f"The store {folder} is in use by another process or Study. "
                "Wait for that to finish or close it, then try again."
            ) from None
        raise StoreError(f"The store {folder} cannot be opened: {error}") from None
