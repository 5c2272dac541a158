"""Reading terms from a server, so that a cut reply does not pass for a whole one."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import pyoxigraph as ox

from situgraph.kg.errors import StoreError
from situgraph.kg.remote.endpoint import Endpoint
from situgraph.kg.terms import DATA, PREFIXES

# Not every server has a default graph of its own, or takes blank nodes.
DATA_GRAPH = f"{DATA}data"
_BLANK = f"{DATA}blank/"
PAGE_ROWS = 100_000
_AS_WRITTEN = {PREFIXES["xsd"] + "string", PREFIXES["xsd"] + "base64Binary"}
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

    def count(self, where: str) -> int:
        return self.number(self.bindings(f"SELECT (COUNT(*) AS ?n) WHERE {{ {where} }}", []), "n")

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
