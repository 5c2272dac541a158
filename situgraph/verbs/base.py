"""What all verbs rest on: an open store, queries, and checks of names."""

import logging
import os
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import Any, Self, TypeVar, cast

import pyoxigraph as ox

from situgraph import queries, results
from situgraph.kg import exchange, ontology, sparql
from situgraph.kg.errors import InputError, StoreError, StoreInUseError
from situgraph.kg.store import Graph, is_server

log = logging.getLogger(__name__)

Names = str | Iterable[str]
Verb = TypeVar("Verb", bound=Callable[..., Any])


def exclusive(verb: Verb) -> Verb:
    """Marks a verb that must not overlap with live inference. Where a service holds the store, it runs there."""

    @wraps(verb)
    def run(study: "OpenStudy", *arguments: Any, **options: Any) -> Any:
        if (delegate := getattr(study.graph, "delegate", None)) is None:
            return verb(study, *arguments, **options)
        return delegate(verb.__name__, arguments, options)

    return cast(Verb, run)


class OpenStudy:
    def __init__(self, store: str | os.PathLike[str] | None = None, *, create: bool = True) -> None:
        if is_server(store):
            from situgraph.kg.remote.graph import RemoteGraph

            self.graph: Graph = RemoteGraph(str(store), create=create)
        else:
            self.graph = Graph() if store is None else open_graph(Path(store).expanduser(), create)
        if not ontology.installed(self.graph):
            ontology.install(self.graph)

    @classmethod
    def over(cls, graph: Graph) -> Self:
        study = cls.__new__(cls)
        study.graph = graph
        return study

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.graph.close()

    def query(self, query: str | Path, /, *, local_times: bool = False, **parameters: str) -> Any:
        """Run a named query, a `.rq` file or SPARQL text.

        SELECT gives a frame, ASK a truth value, and CONSTRUCT or DESCRIBE an rdflib graph. Times in a frame are
        UTC timestamps; with `local_times` they stay ISO 8601 text with the offset that they were stored with.
        """
        self.graph.refresh()
        if cut := self._cut_short():
            log.warning("%s Until then, answers may lack a part of it.", cut)
        result = sparql.ask(
            self.graph, results.sparql_of(query, parameters), all_graphs=queries.needs_all_graphs(query)
        )
        if isinstance(result, ox.QuerySolutions):
            return results.frame(result, local_times=local_times)
        return exchange.as_rdflib(result) if isinstance(result, ox.QueryTriples) else bool(result)

    def _prepare(self) -> None:
        """Before anything is derived from the data: today's ontology, and no half of a file."""
        self.graph.refresh()
        ontology.install(self.graph)
        if cut := self._cut_short():
            raise StoreError(cut)

    def _cut_short(self) -> str | None:
        names = ", ".join(self.graph.values(self.graph.subjects("sg:incomplete"), "rdfs:label"))
        return f"The ingest of {names} was cut short. Run the same ingest again to finish it." if names else None

    def _known(self, kind: str, names: Names) -> list[str]:
        self.graph.refresh()
        wanted = listed(names)
        known = self.graph.values(self.graph.subjects("rdf:type", kind), "rdfs:label")
        for name in wanted:
            if name not in known:
                what = "data set" if kind == "sg:Dataset" else "participant"
                raise InputError(f"The store has no {what} {name!r}. It has: {', '.join(known[:30]) or 'none'}.")
        return wanted


def open_graph(folder: Path, create: bool = False) -> Graph:
    """The store itself, or else a share in it, if it is a service that holds it."""
    try:
        return Graph(folder, create=create)
    except StoreInUseError as refusal:
        from situgraph.live.sharing import AttachedGraph

        try:
            return AttachedGraph(folder)
        except (OSError, EOFError):
            raise refusal from None


def listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names))


def choose(option: str, value: str | None, choices: Iterable[str]) -> None:
    if value is not None and value not in choices:
        raise InputError(f"{option} cannot be {value!r}. Use one of {', '.join(choices)}.")
