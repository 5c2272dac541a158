"""The way to write: gather descriptions, validate them all, then store the difference."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import pyoxigraph as ox

from situgraph.kg.errors import InputError
from situgraph.kg.ontology import added_shapes
from situgraph.kg.overlap import side_by_side
from situgraph.kg.store import Graph, writing
from situgraph.kg.terms import PROLOGUE
from situgraph.kg.validation import Violation, violations

# Oxigraph's bulk loader is twice as fast as a transaction, but costs a set of files for each call.
_BULK_FROM_NODES = 2_000
_BULK_FROM_CHARACTERS = 4_000_000
_PIECE_CHARACTERS = 24_000_000
_LINK_FACTS = ("rdf:type", "sg:category")


class ShapeError(InputError):
    """A write breaks the SHACL shapes, and none of it was stored."""


@dataclass(frozen=True)
class Write:
    """What a validated change does to the graph: one transaction, and then Turtle texts of new nodes in bulk."""

    removed: set[ox.Quad]
    added: set[ox.Quad]
    bulk: list[str]

    def apply(self, graph: Graph, *, in_order: bool = False) -> None:
        with writing():
            graph.write(self.removed, self.added)
            if in_order:
                for turtle in self.bulk:
                    graph.load(turtle)
            else:
                side_by_side(graph.load, self.bulk)


class Change:
    """Descriptions to store together. A description is a Turtle predicate-object list about one node."""

    def __init__(self, graph: Graph, *, after: "Change | None" = None) -> None:
        """`after` is a change that will be stored first, so that this one may link to its nodes."""
        self.graph = graph
        self._earlier = after._descriptions if after else {}
        self.origins: dict[str, str] = {}  # Where in a file a node came from, for messages.
        self._descriptions: dict[str, str] = {}
        self._superseded: set[str] = set()
        self._mentioned: set[str] = set()

    def put(self, node: str, description: str) -> None:
        """Make this all that the graph says about a node."""
        self.replace([node], {node: description})

    def amend(self, node: str, values: Mapping[str, str | None]) -> None:
        """Set some properties of a stored node, or remove them with `None`, and keep the others."""
        changed = {quad for predicate in values for quad in self.graph.facts(node, predicate)}
        kept = [f"{quad.predicate} {quad.object}" for quad in self.graph.facts(node) if quad not in changed]
        self.put(node, " ; ".join(kept + [f"{key} {term}" for key, term in values.items() if term is not None]))

    def replace(self, old: Iterable[str], new: Mapping[str, str]) -> None:
        """Let `new` take the place of `old`, which must name every node of `new` that is already stored."""
        self._superseded.update(old)
        self._descriptions.update(new)

    def drop(self, nodes: Iterable[str]) -> None:
        self._superseded.update(nodes)

    def mention(self, *nodes: str) -> None:
        """Name stored nodes that the descriptions link to, so that the shapes can see what they are."""
        self._mentioned.update(nodes)

    def derived_from(self, node: str, source: str) -> str:
        """The fact that a node comes from a source, and from those before: files and data sets may overlap."""
        earlier = [str(quad.object) for quad in self.graph.facts(node, "prov:wasDerivedFrom")]
        self.mention(*earlier)
        return f"prov:wasDerivedFrom {', '.join([source, *earlier])}"

    @property
    def is_large(self) -> bool:
        new = [own for node, own in self._descriptions.items() if node not in self._superseded]
        return len(new) >= _BULK_FROM_NODES or sum(map(len, new)) >= _BULK_FROM_CHARACTERS

    def commit(self, *, piecewise: bool = False) -> bool:
        """Validate everything, then write it in one transaction. Returns whether the graph changed.

        With `piecewise`, the new nodes of a large change follow the transaction in bulk, each node whole.
        A crash can then leave some of them out, so the caller must be able to finish on a second run.
        """
        if write := self.prepare(piecewise=piecewise):
            write.apply(self.graph)
        return write is not None

    def prepare(self, *, piecewise: bool = False) -> Write | None:
        """Validate, and say what `commit` would write, if anything."""
        nodes = list(self._descriptions)
        bulk = [node for node in nodes if node not in self._superseded] if piecewise and self.is_large else []
        removed, added = self._difference([n for n in nodes if n in self._superseded] if bulk else nodes)
        if not (removed or added or bulk):
            return None
        self.check()
        return Write(removed, added, [self._turtle(piece) for piece in self._pieces(bulk)])

    def check(self) -> None:
        """Validate without writing."""
        batches = side_by_side(self._violations, self._pieces(list(self._descriptions)))
        if found := [violation for batch in batches for violation in batch]:
            raise ShapeError(self._explain(found))

    def _difference(self, nodes: list[str]) -> tuple[set[ox.Quad], set[ox.Quad]]:
        stored = set(self.graph.facts_of(self._superseded))
        # Oxigraph normalizes literals, so they are compared in the form that a store gives them.
        scratch = ox.Store()
        scratch.load(self._turtle(nodes), ox.RdfFormat.TURTLE)
        wanted = set(scratch)
        return stored - wanted, wanted - stored

    def _turtle(self, nodes: Iterable[str]) -> str:
        own, earlier = self._descriptions, self._earlier
        return "".join([PROLOGUE, *(f"{node} {own.get(node) or earlier[node]} .\n" for node in nodes)])

    def _split(self, nodes: set[str]) -> tuple[set[str], set[str]]:
        """Those nodes that are described here, and those that stay as they are stored."""
        described = {node for node in nodes if node in self._descriptions or node in self._earlier}
        return described, nodes - described - self._superseded

    def _pieces(self, nodes: list[str]) -> Iterator[list[str]]:
        size, first = 0, 0
        for position, node in enumerate(nodes, 1):
            size += len(self._descriptions[node])
            if size >= _PIECE_CHARACTERS or position == len(nodes):
                yield nodes[first:position]
                size, first = 0, position

    def _violations(self, nodes: list[str]) -> list[Violation]:
        own = set(nodes)
        described, stored = self._split(self._mentioned - own)
        links = (quad for edge in _LINK_FACTS for quad in self.graph.facts_of(stored, edge))
        turtle = self._turtle([*nodes, *described])
        turtle += "".join(f"{quad.triple} .\n" for quad in links)
        found = violations(turtle, own.__contains__)
        for shapes in added_shapes(self.graph):
            found += violations(turtle + self._types_around(turtle), own.__contains__, shapes)
        return found

    def _types_around(self, turtle: str) -> str:
        """A user's shape may ask for the class of any linked node, and may aim at a superclass."""
        targets = {
            str(quad.object) for quad in ox.parse(turtle, ox.RdfFormat.TURTLE) if type(quad.object) is ox.NamedNode
        }
        described, stored = self._split(targets)
        types = "".join(f"{quad.triple} .\n" for quad in self.graph.facts_of(stored, "rdf:type"))
        hierarchy = "".join(
            f"{own} rdfs:subClassOf {above} .\n" for own, above in self.graph.rows("internal/subclasses")
        )
        return types + hierarchy + self._turtle(described)

    def _explain(self, found: list[Violation]) -> str:
        order = {node: position for position, node in enumerate(self._descriptions)}
        first = min(found, key=lambda one: (one.node not in self.origins, order[one.node]))
        others = len({one.node for one in found if one.message == first.message}) - 1
        return (
            f"{self.origins.get(first.node, first.node)}: {first.message}"
            + (f" (found {first.value[:80]!r})" if first.value else "")
            + (f". The same holds for {others} more." if others else ".")
        )
