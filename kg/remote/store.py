"""Those calls of an Oxigraph store that situgraph makes, answered by a server.

The ontology's named graphs are small, and a copy of them is kept at hand.
"""

import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, product
from typing import Any
from uuid import uuid4

import pyoxigraph as ox

from situgraph.kg.remote import staging
from situgraph.kg.remote.endpoint import RefusalError
from situgraph.kg.remote.server import DATA_GRAPH, Server, chunks, spelled
from situgraph.kg.sparql import INERT
from situgraph.kg.terms import DATA, PREFIXES, PROLOGUE

# It lists the named graphs, each with a stamp that changes when the graph does.
_LIST = ox.NamedNode(f"{DATA}graphs")
_STALE_AFTER_S = 1
# Virtuoso's time to compile grows with the square of this.
MOST_VALUES = 200
# What servers were found to answer alike. They differ in the types of computed values, in paths and in subqueries.
_PORTABLE = {
    "a", "as", "asc", "ask", "by", "count", "desc", "distinct", "false", "filter", "group", "limit", "offset",
    "optional", "order", "select", "true", "union", "values", "where",
}  # fmt: skip
_DECLARATION = re.compile(r"(?:\s+|#.*|PREFIX\s+[\w.-]*:\s*<[^<>]*>)*", re.IGNORECASE)
_NAME = re.compile(r"[?$]\w+|(?:[\w-]*:[\w%-]*+)(?!\s*\()|\d+")
_COUNT = re.compile(r"\(\s*COUNT\s*\(\s*(DISTINCT\s)?\s*(\*|[?$]\w+)\s*\)\s*AS\b|SELECT\s*(DISTINCT)?\s*\*", re.I)


class RemoteStore:
    def __init__(self, url: str) -> None:
        self.server = Server(url)
        staging.recover(self.server)
        self._ontology = ox.Store()
        self._stamps: dict[Any, Any] = {}
        self._checked = -float("inf")

    @property
    def ontology(self) -> ox.Store:
        if time.monotonic() > self._checked + _STALE_AFTER_S:
            stamps: dict[Any, Any] = dict(
                self.server.rows(["?graph", "?stamp"], f"?graph {_LIST} ?stamp", [_LIST.value])
            )
            if stamps != self._stamps:
                copy = ox.Store()
                for name in stamps:
                    if stamps[name] == self._stamps.get(name):
                        copy.extend(self._ontology.quads_for_pattern(None, None, None, name))
                    else:
                        triples = self.server.rows(["?s", "?p", "?o"], "?s ?p ?o", [name.value])
                        copy.extend(ox.Quad(s, p, o, name) for s, p, o in triples)
                self._ontology, self._stamps = copy, stamps
            self._checked = time.monotonic()
        return self._ontology

    def named_graphs(self) -> Iterator[Any]:
        return self.ontology.named_graphs()

    def contains_named_graph(self, name: Any) -> bool:
        return self.ontology.contains_named_graph(name)

    def __iter__(self) -> Iterator[ox.Quad]:
        return self.quads_for_pattern(None, None, None)

    def quads_for_pattern(self, subject: Any, predicate: Any, value: Any, graph: Any = None) -> Iterator[ox.Quad]:
        if type(graph) is not ox.DefaultGraph:
            yield from self.ontology.quads_for_pattern(subject, predicate, value, graph)
        if graph is None or type(graph) is ox.DefaultGraph:
            yield from self.matches(*(one if one is None else [one] for one in (subject, predicate, value)))

    def matches(self, *choices: Iterable[Any] | None) -> Iterator[ox.Quad]:
        """The data's quads whose subject, predicate and object are each among the given ones. `None` is any."""
        for parts in product(*([None] if one is None else chunks(one, MOST_VALUES) for one in choices)):
            given = dict(zip(("?s", "?p", "?o"), parts, strict=True))
            fixed = {name: own[0] for name, own in given.items() if own and len(own) == 1}
            names = [name for name in given if name not in fixed]
            listed = {name: " ".join(map(spelled, own)) for name, own in given.items() if own and name in names}
            where = "".join(f"VALUES {name} {{ {terms} }} " for name, terms in listed.items())
            where += " ".join(spelled(fixed[name]) if name in fixed else name for name in given)
            for row in self._solutions(names, where, [DATA_GRAPH]):
                yield ox.Quad(*map((fixed | row).__getitem__, given))

    def query(self, sparql: str, **options: Any) -> Any:
        """The server answers a simple query. Any other is evaluated here, on the triples that it can touch."""
        names = _variables(ox.Store().query(sparql, **options))  # What Oxigraph does not take is never sent.
        united = options.get("use_default_graph_as_union", False)
        if _is_portable(sparql):
            with suppress(RefusalError):
                if (direct := self._direct(sparql, names, united)) is not None:
                    return direct
        from situgraph.kg.remote import needs

        return self._excerpt(needs.of_query(sparql), united).query(sparql, **options)

    def extend(self, quads: Iterable[ox.Quad]) -> None:
        self.change((), quads)

    def bulk_load(self, text: str, format: ox.RdfFormat, *, lenient: bool = False) -> None:
        self.extend(ox.parse(text, format, lenient=lenient))

    def update(self, sparql: str, **options: Any) -> None:
        """Carried out on a copy of what it can touch, and the difference is written."""
        from situgraph.kg.remote import needs

        copy = self._excerpt(needs.of_update(sparql), False)
        before = set(copy)
        copy.update(sparql, **options)
        self.change(before - (after := set(copy)), after - before)

    def remove_graph(self, name: Any) -> None:
        self.change(self.ontology.quads_for_pattern(None, None, None, name), ())

    def change(self, removed: Iterable[ox.Quad], added: Iterable[ox.Quad], erased: Iterable[Any] = ()) -> None:
        ontology, removed = self.ontology, set(removed)
        shrunk: set[Any] = {quad.graph_name for quad in removed} - {ox.DefaultGraph()}
        filled = {name for name in shrunk if set(ontology.quads_for_pattern(None, None, None, name)) - removed}

        def listed() -> Iterator[ox.Quad]:
            for quad in added:
                if type(quad.graph_name) is not ox.DefaultGraph:
                    filled.add(quad.graph_name)
                yield quad
            yield from (ox.Quad(name, _LIST, ox.Literal(uuid4().hex), _LIST) for name in filled)

        def unlisted() -> Iterator[ox.Quad]:
            yield from (
                ox.Quad(one, _LIST, self._stamps[one], _LIST) for one in (shrunk | filled) & self._stamps.keys()
            )

        try:
            staging.change(self.server, chain(removed, unlisted()), listed(), erased)
        finally:
            if shrunk or filled:
                self._checked = -float("inf")

    def _graphs(self, united: bool) -> list[str]:
        return [DATA_GRAPH, *(name.value for name in self.named_graphs() if united)]

    def _solutions(self, names: list[str], where: str, graphs: list[str]) -> Iterator[dict[str, Any]]:
        if not names:
            return iter([{}] * self.server.holds(f"ASK {{ {where} }}", graphs))
        return (dict(zip(names, row, strict=True)) for row in self.server.rows(names, where, graphs))

    def _direct(self, sparql: str, names: list[str] | None, united: bool) -> Any:
        """The server's own answer, or `None` if that has fewer rows than the server counts."""
        start = _body_start(sparql)
        own = set(re.findall(r"PREFIX\s+([\w.-]*):", INERT.sub("", sparql[:start]), re.IGNORECASE))
        prologue = "".join(
            line for line, name in zip(PROLOGUE.splitlines(True), PREFIXES, strict=True) if name not in own
        )
        prologue, body, graphs = prologue + sparql[:start], sparql[start:], self._graphs(united)
        if names is None:
            return ox.Store().query(f"ASK {{ FILTER({str(self.server.holds(prologue + body, graphs)).lower()}) }}")
        found = self.server.bindings(prologue + body, graphs)
        counted = self.server.bindings(f"{prologue}SELECT (COUNT(*) AS ?total_) WHERE {{ {{ {body}\n}} }}", graphs)
        if not names or len(found) != self.server.number(counted, "total_"):
            return None
        rows = (["" if one is None else str(one) for one in row] for row in self.server.terms(found, names))
        return ox.parse_query_results(
            "".join("\t".join(row) + "\n" for row in chain([names], rows)), ox.QueryResultsFormat.TSV
        )

    def _excerpt(self, needs: list[Any], united: bool) -> ox.Store:
        """The ontology, and the data's triples that are needed."""
        (excerpt := ox.Store()).extend(ontology := self.ontology)
        # The server's union does not say which graph a triple is from.
        named = {quad.triple for quad in ontology} if united else set()
        for need in needs:
            places = {one for pattern in need.wanted for one in pattern}
            names = sorted(one for one in places if one[0] == "?")
            constants = {one: _constant(one) for one in places if one[0] != "?"}
            patterns = " . ".join(" ".join(pattern) for pattern in need.join.patterns)
            tables = [[_values(head, own) for own in chunks(rows, MOST_VALUES)] for head, rows in need.join.tables]
            for chosen in product(*tables):
                for row in self._solutions(names, " ".join([*chosen, patterns]), self._graphs(united)):
                    row |= constants
                    triples = (ox.Triple(row[s], row[p], row[o]) for s, p, o in need.wanted)
                    excerpt.extend([ox.Quad(*triple) for triple in triples if triple not in named])
        return excerpt


def _variables(answer: object) -> list[str] | None:
    return [str(one) for one in answer.variables] if isinstance(answer, ox.QuerySolutions) else None


def _values(names: tuple[str, ...], rows: list[tuple[str, ...]]) -> str:
    return f"VALUES ({' '.join(names)}) {{ ({') ('.join(map(' '.join, rows))}) }}"


def _constant(spelling: str) -> Any:
    return next(iter(ox.parse(f"{_LIST} {_LIST} {spelling} .", ox.RdfFormat.TURTLE))).object


def _body_start(sparql: str) -> int:
    return found.end() if (found := _DECLARATION.match(sparql)) else 0


def _is_portable(sparql: str) -> bool:
    """Patterns, comparisons and counts, and nothing else."""
    body = INERT.sub(lambda found: " " if found[0][0] == "#" else " x:x ", sparql[_body_start(sparql) :])
    bare = _NAME.sub(" ", body)
    words = re.findall(r"\w+", bare.lower())
    rest = _NAME.sub(" ", _COUNT.sub(" ", body))
    return (
        _PORTABLE.issuperset(words)
        and words.count("select") + words.count("ask") == 1
        and not re.search(r"\{\s*\}", body)
        and not re.search(r"(?i)[*+?:]|\bAS\b|!(?!=)|(?<!\|)\|(?!\|)", rest)
    )
