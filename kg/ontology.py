"""The categories of contexts, and the labels that a store's ontology gives them."""

from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import TYPE_CHECKING

from situgraph import ontologies
from situgraph.kg.errors import InputError
from situgraph.kg.store import Graph, plain
from situgraph.kg.terms import digest, local_name, node, sg

if TYPE_CHECKING:
    from situgraph.kg.owl.definitions import Definitions

STORE = node("store")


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
TIME = (Category("part of the day", sg("DayPart"), sg("hasDayPart")), Category("day", sg("DayType"), sg("hasDayType")))
PARTS = (*LOW_LEVEL, *TIME)  # All that a definition can ask about.
UNIDENTIFIED = sg("Unidentified")
UNKNOWN = sg("Unknown")


def installed(graph: Graph) -> str | None:
    """A digest of the files that the store's copy of the ontology was made from."""
    return next((plain(quad.object) for quad in graph.facts(STORE, "sg:sha256")), None)


def added_shapes(graph: Graph) -> list[str]:
    """The shapes that came with extensions, as one text or none."""
    return [plain(quad.object) for quad in graph.facts(STORE, "sg:shapes")]


def files_digest() -> str:
    return digest(ontologies.joined(""), ontologies.joined("vocabulary"))


def install(graph: Graph) -> None:
    """Bring the store's copy of the built-in ontology up to date with the Turtle files."""
    if installed(graph) != files_digest():
        from situgraph.kg.owl import storage

        storage.save(graph, storage.assemble(storage.stored_modules(graph)))


def uninstall(graph: Graph) -> None:
    from situgraph.kg.owl import storage

    storage.clear(graph, keep=set())


class Ontology:
    """The definitions and labels that a store holds now."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def __getstate__(self) -> dict[str, object]:
        """A copy in another process knows the labels, and has no graph."""
        return {"_rows": self._rows}

    @cached_property
    def version(self) -> str:
        return str(plain(self.graph.facts(STORE, "sg:ontologyVersion")[0].object))

    @cached_property
    def definitions(self) -> "Definitions":
        from situgraph.kg.owl import storage

        return storage.load(self.graph)

    @cached_property
    def any_category(self) -> dict[str, Category]:
        """The category of each label, also of those that data still have after their extension was removed."""
        by_iri = {category.iri: category for category in CATEGORIES}
        return {label: by_iri[category] for label, category, *_ in self._rows}

    @cached_property
    def categories(self) -> dict[str, Category]:
        """The category of each label that a context may have."""
        return {label: category for label, category in self.any_category.items() if label not in self._retired}

    @cached_property
    def within(self) -> dict[str, list[str]]:
        """For each class that is a label, the classes of its category that it falls under."""
        found: dict[str, list[str]] = {label: [] for label in self.any_category if label != UNIDENTIFIED}
        for label, _, above, *_ in self._rows:
            if above:
                found[label].append(above)
        return found

    def labels_in_use(self) -> list[str]:
        """Those that a recognizer has decided on. One lookup each, or a server would have to send all decisions."""
        return [label for label in self.any_category if self.graph.is_linked("sosa:hasResult", label)]

    def read_as(self, label: str) -> str | None:
        """The label that a context gets from a decision with this one, if any."""
        return label if label in self.categories else self._retired.get(label)

    @cached_property
    def _retired(self) -> dict[str, str | None]:
        return {label: stand_in for label, _, _, retired, stand_in in self._rows if retired == "true"}

    @cached_property
    def _rows(self) -> list[list[str]]:
        return self.graph.rows("internal/labels")

    def label(self, category: Category, name: str) -> str:
        """The label that a user means, whatever their capitals, spaces and underscores."""
        if label := self._by_key.get((category, label_key(name))):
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
        return {(category, label_key(local_name(label))): label for label, category in self.categories.items()}


def category_named(name: str, among: tuple[Category, ...] = CATEGORIES) -> Category:
    for category in among:
        if label_key(category.name) == label_key(name):
            return category
    raise InputError(f"{name!r} is not a category here. Use one of {', '.join(one.name for one in among)}.")


def label_key(name: str) -> str:
    return "".join(character for character in name.casefold() if character not in " _-")
