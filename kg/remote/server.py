"""Reading and writing triples in a server, so that neither a cut reply nor a half-done write passes for whole."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import islice
from typing import Any
from uuid import uuid4

import pyoxigraph as ox

from situgraph.kg.errors import StoreError
from situgraph.kg.remote.endpoint import Endpoint
from situgraph.kg.terms import DATA, PREFIXES

# Not every server has a default graph of its own, or takes blank nodes.
DATA_GRAPH = f"{DATA}data"
_BLANK = f"{DATA}blank/"
_STAGES = f"{DATA}stages"
# Virtuoso refuses to compile about twice as many.
CHUNK_TRIPLES = 600
_CHUNK_CHARACTERS = 2_000_000
PAGE_ROWS = 100_000
_AS_WRITTEN = {PREFIXES["xsd"] + "string", PREFIXES["xsd"] + "base64Binary"}
_TIME = ox.NamedNode(PREFIXES["xsd"] + "dateTime")
_ANY = ox.NamedNode(DATA_GRAPH)

Row = tuple[Any, ...]


class Server:
    def __init__(self, url: str) -> None:
        self.endpoint = Endpoint(url)

    def rows(self, names: Sequence[str], where: str, graphs: list[str]) -> Iterator[Row]:
        """All distinct solutions. The server counts them too, and pages are fetched until that many have come."""
        solutions = f"SELECT DISTINCT {' '.join(names)} WHERE {{ {where} }}"
        counted = f"SELECT (COUNT(*) AS ?total_) WHERE {{ {{ {solutions} }} }}"
        both = f"SELECT * WHERE {{ {{ {counted} }} UNION {{ {solutions} LIMIT {PAGE_ROWS} }} }}"
        reply = self.bindings(both, graphs)
        totals = [one for one in reply if "total_" in one] or self.bindings(counted, graphs)
        total, page = self.number(totals, "total_"), [one for one in reply if "total_" not in one]
        if len(page) == total:
            yield from self.terms(page, names)
            return
        # Without ORDER BY, which is slow and which Virtuoso limits, pages may overlap. That shows as a repeat.
        seen: set[int] = set()
        while len(seen) < total:
            rows = self.terms(self.bindings(f"{solutions} OFFSET {len(seen)} LIMIT {PAGE_ROWS}", graphs), names)
            expected = len(seen) + len(rows)
            seen.update(map(hash, rows))
            if not rows or len(seen) != expected:
                break
            yield from rows
        else:
            if len(seen) == total and total > len(page):
                return
        raise StoreError(
            f"{self.endpoint.url} counts {total:,} results and gives others. Either someone is writing to it, or it "
            "cuts its results: then raise its limit (ResultSetMaxRows in Virtuoso). Run this again."
        )

    def bindings(self, sparql: str, graphs: list[str]) -> list[dict[str, Any]]:
        return self.endpoint.ask(sparql, graphs).get("results", {}).get("bindings", [])

    def holds(self, sparql: str, graphs: list[str]) -> bool:
        if not isinstance(answer := self.endpoint.ask(sparql, graphs).get("boolean"), bool):
            raise StoreError(f"{self.endpoint.url} was asked for yes or no, and gave neither. Check the server.")
        return answer

    def number(self, bindings: list[dict[str, Any]], name: str) -> int:
        try:
            return int(bindings[0][name]["value"])
        except (LookupError, TypeError, ValueError):
            raise StoreError(f"{self.endpoint.url} was asked for a count, and gave none. Check the server.") from None

    def terms(self, bindings: list[dict[str, Any]], names: Sequence[str]) -> list[Row]:
        """Literals take the form that Oxigraph gives them, such as `true` for Virtuoso's `1`."""
        try:
            rows = [tuple(_term(one.get(name[1:])) for name in names) for one in bindings]
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise StoreError(f"{self.endpoint.url} gave a result that is not RDF: {error}") from None
        typed = list(
            {one for row in rows for one in row if type(one) is ox.Literal and one.datatype.value not in _AS_WRITTEN}
        )
        (scratch := ox.Store()).extend(ox.Quad(ox.BlankNode(f"n{at}"), _ANY, one) for at, one in enumerate(typed))
        normal = {typed[int(str(quad.subject)[3:])]: quad.object for quad in scratch}
        return [tuple(normal.get(one, one) for one in row) for row in rows]

    def change(self, removed: Iterable[ox.Quad], added: Iterable[ox.Quad], erased: Iterable[Any] = ()) -> None:
        """Remove quads, erase nodes with the links to them, and add quads, all in one operation of the server.

        They first go in chunks to graphs of their own, so a kill or a lost chunk leaves the study as it was. `added`
        is read first.
        """
        stage = _Stage(self.endpoint)
        try:
            stage.put("new", added)
            stage.put("old", removed)
            stage.put("erased", (ox.Quad(node, _ANY, _ANY) for node in erased))
            if not stage.chunks:
                return
            if self._receipts(stage) != stage.chunks:
                raise StoreError(f"{self.endpoint.url} has not kept all that it was sent. The graph is unchanged.")
            self.endpoint.update(f"{stage.switch()} ; {stage.cleanup()}", respells=stage.respells)
            if self._receipts(stage):
                raise StoreError(f"{self.endpoint.url} has not carried out an update, though it reports no error.")
        except StoreError:
            with suppress(StoreError):
                if stage.graphs and stage.is_answered:
                    self.endpoint.update(stage.cleanup())
            raise

    def sweep(self) -> None:
        """Drop what killed writers have left. A writer that still runs notices, and fails."""

        def left() -> list[str]:
            return [str(graph) for (graph,) in self.rows(["?graph"], "?graph ?p ?o", [_STAGES])]

        for graph in left():
            self.endpoint.update(_dropping([graph]))
        if left():
            raise StoreError(f"{self.endpoint.url} still holds unfinished writes. Let no one else write, and repeat.")

    def _receipts(self, stage: "_Stage") -> int:
        where = f"VALUES ?graph {{ {' '.join(stage.graphs.values())} }} ?graph <{_STAGES}> ?chunk"
        return self.number(self.bindings(f"SELECT (COUNT(*) AS ?n) WHERE {{ {where} }}", [_STAGES]), "n")


class _Stage:
    """A change on its way. Each chunk is sent with a receipt, which also lists its graph for `sweep`."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint, self.name = endpoint, uuid4().hex
        self.graphs: dict[tuple[str, str], str] = {}  # By role and target.
        self.chunks = 0
        self.is_answered = False
        self._instants: dict[str, set[int]] = {"new": set(), "old": set()}

    @property
    def respells(self) -> bool:
        return not self._instants["new"].isdisjoint(self._instants["old"])

    def put(self, role: str, quads: Iterable[ox.Quad]) -> None:
        lines: dict[str, list[str]] = {}
        count = size = 0
        for quad in quads:
            target = f"<{DATA_GRAPH}>" if type(quad.graph_name) is ox.DefaultGraph else str(quad.graph_name)
            line = f"{spelled(quad.subject)} {quad.predicate} {spelled(quad.object)} ."
            if type(value := quad.object) is ox.Literal and value.datatype == _TIME:
                with suppress(ValueError):
                    self._instants[role].add(hash((quad.subject, quad.predicate, datetime.fromisoformat(value.value))))
            lines.setdefault(target, []).append(line)
            count, size = count + 1, size + len(line)
            if count >= CHUNK_TRIPLES or size >= _CHUNK_CHARACTERS:
                self._send(role, lines)
                lines, count, size = {}, 0, 0
        self._send(role, lines)

    def _send(self, role: str, lines: dict[str, list[str]]) -> None:
        for target, own in lines.items():
            graph = self.graphs.setdefault((role, target), f"<{_STAGES}/{self.name}/{len(self.graphs)}>")
            self.chunks += 1
            triples, receipt = "\n".join(own), f"GRAPH <{_STAGES}> {{ {graph} <{_STAGES}> {self.chunks} }}"
            self.endpoint.update(f"INSERT DATA {{ GRAPH {graph} {{ {triples} }} {receipt} }}")
            self.is_answered = True

    def switch(self) -> str:
        """Virtuoso commits between the operations of a request, so this is a single one."""
        templates: dict[str, list[str]] = {"DELETE": [], "INSERT": []}
        branches: list[str] = []
        for (role, target), graph in self.graphs.items():
            for end in "so" if role == "erased" else "-":
                triple = re.sub(r"\w", rf"\g<0>{len(branches)}", "?s ?p ?o")
                templates["INSERT" if role == "new" else "DELETE"].append(f"GRAPH {target} {{ {triple} }}")
                branches.append(
                    f"GRAPH {graph} {{ ?{end}{len(branches)} {_ANY} {_ANY} }} GRAPH {target} {{ {triple} }}"
                    if role == "erased"
                    else f"GRAPH {graph} {{ {triple} }}"
                )
        clauses = " ".join(f"{verb} {{ {' '.join(own)} }}" for verb, own in templates.items() if own)
        return f"{clauses} WHERE {{ {' UNION '.join(f'{{ {one} }}' for one in branches)} }}"

    def cleanup(self) -> str:
        return _dropping(self.graphs.values())


def _dropping(graphs: Iterable[str]) -> str:
    return " ; ".join(
        f"DROP SILENT GRAPH {graph} ; DELETE WHERE {{ GRAPH <{_STAGES}> {{ {graph} ?p ?chunk }} }}" for graph in graphs
    )


def spelled(term: Any) -> str:
    return f"<{_BLANK}{term.value}>" if type(term) is ox.BlankNode else str(term)


def chunks(things: Iterable[Any], size: int) -> Iterator[list[Any]]:
    remaining = iter(things)
    return iter(lambda: list(islice(remaining, size)), [])


def _term(binding: dict[str, str] | None) -> Any:
    if binding is None:
        return None
    value = binding["value"]
    if binding["type"] == "uri":
        return ox.BlankNode(value.removeprefix(_BLANK)) if value.startswith(_BLANK) else ox.NamedNode(value)
    if binding["type"] == "bnode":
        raise ValueError("it has a blank node, which situgraph has not written")
    if "datatype" in binding and "xml:lang" not in binding:
        return ox.Literal(value, datatype=ox.NamedNode(binding["datatype"]))
    return ox.Literal(value, language=binding.get("xml:lang"))
