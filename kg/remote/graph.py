"""A study's graph in a server. It answers as the embedded one does, and asks for many nodes in one request."""

from collections.abc import Collection, Iterable, Sequence
from typing import cast

import pyoxigraph as ox

from situgraph.kg.errors import StoreError
from situgraph.kg.ontology import STORE
from situgraph.kg.remote import staging
from situgraph.kg.remote.server import DATA_GRAPH
from situgraph.kg.remote.store import RemoteStore
from situgraph.kg.store import Graph, check_format, plain, term
from situgraph.kg.terms import text


class RemoteGraph(Graph):
    can_rebuild = False

    def __init__(self, url: str, *, create: bool = True) -> None:
        super().__init__()
        self._store = cast(ox.Store, RemoteStore(url))
        self.server_url = url = self.remote.server.endpoint.url
        versions = [plain(quad.object) for quad in self.facts(STORE, "sg:formatVersion")]
        for version in versions:
            check_format(int(version) if version.isdecimal() else version, url)
        if not (versions or create):
            raise StoreError(f"There is no study at {url}. Ingest some data first, or check --store and the user.")

    @property
    def remote(self) -> RemoteStore:
        return cast(RemoteStore, self.store)

    def close(self) -> None:
        self._store = None

    def erase(self, nodes: Iterable[str], removed: Collection[ox.Quad], added: Collection[ox.Quad]) -> None:
        """Delete nodes and the links to them, and change other quads, all at once."""
        staging.sweep(self.remote.server)
        self.remote.change(removed, added, map(term, nodes))

    def texts_with(self, word: str) -> list[ox.Quad]:
        """The data's quads with a text that holds a word, in any case."""
        test = f"DATATYPE(?o) = {term('xsd:string')} && CONTAINS(LCASE(STR(?o)), {text(word.lower())})"
        rows = self.remote.server.rows(["?s", "?p", "?o"], f"?s ?p ?o FILTER(isLiteral(?o) && {test})", [DATA_GRAPH])
        return [ox.Quad(*row) for row in rows]

    def write(self, removed: Collection[ox.Quad], added: Collection[ox.Quad]) -> None:
        self.remote.change(removed, added)

    def facts_of(self, subjects: Iterable[str], predicate: str | None = None) -> list[ox.Quad]:
        nodes, edge, ontology = (
            [term(one) for one in subjects],
            term(predicate) if predicate else None,
            self.remote.ontology,
        )
        named = [quad for node in nodes for quad in ontology.quads_for_pattern(node, edge, None)]
        return named + list(self.remote.matches(nodes, edge and [edge], None))

    def values(self, subjects: Sequence[str], predicate: str) -> list[object]:
        nodes = [term(one) for one in subjects]
        found = {
            one.subject: plain(one.object) for one in self.remote.matches(dict.fromkeys(nodes), [term(predicate)], None)
        }
        return [found.get(node) for node in nodes]

    def columns(self, subjects: Sequence[str], *predicates: str) -> list[list[object]]:
        return [self.values(subjects, one) for one in predicates]

    def is_linked(self, predicate: str, target: str) -> bool:
        return self.remote.server.holds(f"ASK {{ ?node {term(predicate)} {term(target)} }}", [DATA_GRAPH])
