"""The ontology inside a store: installing the Turtle files, and the labels that they define."""

from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import pyoxigraph as ox

from situgraph import ontologies
from situgraph.kg.errors import InputError, OntologyError
from situgraph.kg.store import FORMAT_VERSION, Graph, plain
from situgraph.kg.terms import PROLOGUE, digest, local_name, node, sg, text

STORE = node("store")
DEFINITIONS = node("ontology", "context")
_VOCABULARY = node("ontology", "vocabulary")


@dataclass(frozen=True)
class Category:
    name: str
    iri: str
    part: str  # The property that links a high-level context to its part of this category.


ACTIVITY = Category("activity", sg("Activity"), sg("hasActivity"))
LOCATION = Category("location", sg("Location"), sg("hasLocation"))
EMOTION = Category("emotion", sg("Emotion"), sg("hasEmotion"))
HIGH_LEVEL = Category("high-level", sg("HighLevelContext"), "")
LOW_LEVEL = (ACTIVITY, LOCATION, EMOTION)
CATEGORIES = (*LOW_LEVEL, HIGH_LEVEL)
UNIDENTIFIED = sg("Unidentified")
UNKNOWN = sg("Unknown")


def installed(graph: Graph) -> str | None:
    """A digest of the files that the store's copy of the ontology was made from."""
    return next((plain(quad.object) for quad in graph.facts(STORE, "sg:sha256")), None)


def install(graph: Graph) -> None:
    """Bring the store's copy of the ontology up to date with the Turtle files."""
    context, sensing = (ontologies.FOLDER / "context.ttl").read_bytes(), ontologies.joined("vocabulary").encode()
    if installed(graph) == digest(context, sensing):
        return
    definitions = _quads(context, DEFINITIONS)
    scratch = Graph()
    scratch.store.extend(ox.Quad(*quad.triple) for quad in definitions)
    derived = "".join(
        f"{label} a sg:Label ; sg:category {category} ; rdfs:label {text(local_name(label))} .\n"
        for label, category in scratch.rows("internal/class-labels")
    )
    derived += (
        f"{STORE} sg:formatVersion {FORMAT_VERSION} ; sg:sha256 {text(digest(context, sensing))} ; "
        f"sg:ontologyVersion {text(digest(context))} ."
    )
    vocabulary = _quads(sensing + (PROLOGUE + derived).encode(), _VOCABULARY)
    uninstall(graph)
    graph.store.extend(definitions + vocabulary)


def uninstall(graph: Graph) -> None:
    graph.store.update(f"DROP SILENT GRAPH {DEFINITIONS} ; DROP SILENT GRAPH {_VOCABULARY}")


def _quads(turtle: bytes, graph_name: str) -> list[ox.Quad]:
    """Parse Turtle, numbering its blank nodes so that the same data give the same export in any store."""
    name, numbers = local_name(graph_name), dict[ox.BlankNode, int]()

    def stable(term: Any) -> Any:
        if isinstance(term, ox.BlankNode):
            return ox.BlankNode(f"{name}-{numbers.setdefault(term, len(numbers))}")
        return term

    try:
        return [
            ox.Quad(stable(quad.subject), quad.predicate, stable(quad.object), ox.NamedNode(graph_name[1:-1]))
            for quad in ox.parse(turtle, ox.RdfFormat.TURTLE)
        ]
    except SyntaxError as error:
        raise OntologyError(f"The {name} ontology is not valid Turtle: {error}") from None


class Ontology:
    """The definitions and labels that a store holds now."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    @cached_property
    def version(self) -> str:
        return str(plain(self.graph.facts(STORE, "sg:ontologyVersion")[0].object))

    @cached_property
    def categories(self) -> dict[str, Category]:
        """The category of each label that a context may have."""
        by_iri = {category.iri: category for category in CATEGORIES}
        return {label: by_iri[category] for label, _, category in self.graph.rows("internal/labels")}

    def label(self, category: Category, name: str) -> str:
        """The label that a user means, whatever their capitals, spaces and underscores."""
        if label := self._by_key.get((category, _key(name))):
            return label
        names = [local_name(label) for label, its in self.categories.items() if its == category]
        close = get_close_matches(name.title(), names, 1)
        raise InputError(
            f"{name!r} is not a known {category.name} label. "
            + (f"Did you mean {close[0]}? " if close else "")
            + f"Use one of {', '.join(names)}."
        )

    @cached_property
    def _by_key(self) -> dict[tuple[Category, str], str]:
        return {(category, _key(local_name(label))): label for label, category in self.categories.items()}


def category_named(name: str, among: tuple[Category, ...] = CATEGORIES) -> Category:
    for category in among:
        if _key(category.name) == _key(name):
            return category
    raise InputError(f"{name!r} is not a category here. Use one of {', '.join(one.name for one in among)}.")


def _key(name: str) -> str:
    return "".join(character for character in name.casefold() if character not in " _-")
