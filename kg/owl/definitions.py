"""The modules of a study taken together, and the questions that are put to the reasoner about them.

OWL assumes an open world, and a context is all that is known of its moment. So each question closes it: a part has
its label and no other, an absent part is absent, and a class without a definition holds only its subclasses.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from situgraph.kg.errors import OntologyError
from situgraph.kg.ontology import CATEGORIES, HIGH_LEVEL, LOW_LEVEL, PARTS, TIME, UNIDENTIFIED, Category
from situgraph.kg.owl import hermit
from situgraph.kg.owl.axioms import FRAME, Axioms
from situgraph.kg.owl.expressions import (
    NOTHING,
    Expression,
    Not,
    Only,
    Some,
    all_of,
    any_of,
    names,
    restrictions,
    turtle,
)  # fmt: skip
from situgraph.kg.owl.modules import BUILT_IN, Module
from situgraph.kg.terms import digest, local_name, sg

# For each of the parts in order, a label or None. The parts about time are left out where no definition uses them.
Combination = tuple[str | None, ...]

# It holds only where no other class does, also none that a user adds.
FALLBACK = sg("Inactivity")
_QUESTION = "<https://w3id.org/situgraph/question#{}>"


@dataclass(frozen=True)
class Taxonomy:
    """Every class within a category, and the others of that category that it falls under."""

    categories: Mapping[str, Category]
    within: Mapping[str, frozenset[str]]

    @classmethod
    def of(cls, superclasses: Mapping[str, Iterable[str]]) -> "Taxonomy":
        above = {name: set(own) for name, own in superclasses.items() if name not in FRAME}
        categories = {name: one for name in sorted(above) for one in (*CATEGORIES, *TIME) if one.iri in above[name]}
        return cls(categories, {name: frozenset(above[name] & categories.keys() - {name}) for name in categories})


class Definitions:
    def __init__(self, modules: Sequence[Module], taxonomy: Taxonomy | None = None) -> None:
        self.modules = modules
        self.version = digest(*(one.content for one in modules))
        self._taxonomy = taxonomy
        self.axioms = Axioms()
        self.origin: dict[str, int] = {}  # The position of the module that introduced each class.
        for position, module in enumerate(modules):
            self.axioms.classes |= module.axioms.classes
            self.axioms.definitions |= module.axioms.definitions
            self.axioms.subclasses |= module.axioms.subclasses
            self.axioms.disjoint |= module.axioms.disjoint
            self.origin = dict.fromkeys(module.axioms.classes, position) | self.origin
        self.defined = dict(self.axioms.definitions)

    @cached_property
    def timed(self) -> bool:
        return any(one.part in (kind.part for kind in TIME) for one in restrictions(*self.axioms.expressions))

    @property
    def taxonomy(self) -> Taxonomy:
        if self._taxonomy is None:
            # The built-in files state their whole hierarchy, which saves every new study a run of the reasoner.
            plain = all(one.role == BUILT_IN for one in self.modules)
            self._taxonomy = Taxonomy.of(self._stated() if plain else self._inferred())
        return self._taxonomy

    def labels(self, category: Category) -> list[str]:
        """A low-level class that is defined from others is a group of labels, and no label itself."""
        members = (name for name, its in self.taxonomy.categories.items() if its == category)
        return [name for name in members if category == HIGH_LEVEL or name not in self.defined]

    def choices(self) -> list[list[str | None]]:
        """What each place in a combination can hold."""
        return [[None, *self.labels(one)] for one in LOW_LEVEL] + [[*self.labels(one)] for one in TIME if self.timed]

    def sufficient(self, name: str) -> list[Expression]:
        """The conditions under which a context is in a class."""
        if name in self.defined:
            return [self.defined[name]]
        return [own for own, parent in self.axioms.subclasses if parent == name]

    def classify(self, combinations: Sequence[Combination]) -> dict[Combination, list[str] | None]:
        """The most specific classes of each, with the winner first, or `None` if it contradicts the definitions."""
        answers = self.ask([self.closed(one) for one in combinations])
        return {one: None if own is None else self._ranked(own) for one, own in zip(combinations, answers, strict=True)}

    def closed(self, combination: Combination) -> list[Expression]:
        return [_closure(kind, label) for kind, label in zip(PARTS, combination, strict=False)]

    def ask(self, cases: Sequence[Sequence[Expression]], *, relaxed: bool = False) -> list[set[str] | None]:
        """The classes of any context that meets a case's conditions, or `None` where none can.

        `relaxed` leaves out what the modules demand of high-level classes beyond defining them.
        """
        own = [_QUESTION.format(number) for number in range(len(cases))]
        lines = [
            f"{name} a owl:Class ; rdfs:subClassOf {', '.join(map(turtle, [HIGH_LEVEL.iri, *case]))} ."
            for name, case in zip(own, cases, strict=True)
        ]
        used = names(*(one for case in cases for one in case))
        found = hermit.superclasses("\n".join([*self._terminology(relaxed), *self._closures(used), *lines]), own)
        return [found[name] for name in own]

    def _ranked(self, superclasses: set[str]) -> list[str]:
        within = self.taxonomy.within
        classes = [name for name in superclasses if self.taxonomy.categories.get(name) == HIGH_LEVEL]
        broader = {above for name in classes for above in within[name] if name not in within[above]}
        specific = sorted(set(classes) - broader, key=lambda name: (-self.origin[name], local_name(name)))
        return specific or [UNIDENTIFIED]

    def _stated(self) -> dict[str, set[str]]:
        parents: dict[str, set[str]] = {}
        for own, parent in self.axioms.subclasses:
            if isinstance(own, str) and isinstance(parent, str):
                parents.setdefault(own, set()).add(parent)
        return {name: reachable(name, parents) for name in self.axioms.classes}

    def _inferred(self) -> dict[str, set[str]]:
        found = hermit.superclasses("\n".join(self._terminology(False)), self.axioms.classes)
        if empty := sorted(local_name(name) for name, above in found.items() if above is None):
            raise OntologyError(
                f"Nothing could ever be {', '.join(empty)}: the axioms contradict each other. A context has one part "
                "of each kind, and the built-in labels of a category are disjoint, as are the built-in high-level "
                "classes."
            )
        return {name: above for name, above in found.items() if above is not None}

    @cached_property
    def rivals(self) -> list[str]:
        """The classes that win over the fallback: those with conditions of their own, unless they build on it."""
        uses: dict[str, set[str]] = {
            name: names(*self.sufficient(name)) - FRAME for name in self.axioms.classes - FRAME
        }
        stated = self._stated()
        return [
            name
            for name in sorted(uses)
            if any(not isinstance(one, str) for one in self.sufficient(name))
            and FALLBACK not in reachable(name, uses) | stated[name]
            and self.origin[name] > self.origin[FALLBACK]
        ]

    def _terminology(self, relaxed: bool) -> list[str]:
        def demands(*expressions: Expression) -> bool:
            kinds = map(self.taxonomy.categories.get, names(*expressions))
            return bool(restrictions(*expressions)) or HIGH_LEVEL in kinds

        lines = [f"{name} a owl:Class ." for name in sorted(self.axioms.classes | FRAME)]
        lines += [
            f"{one.part} a owl:ObjectProperty, owl:FunctionalProperty ; rdfs:domain {HIGH_LEVEL.iri} ; "
            f"rdfs:range {one.iri} ."
            for one in PARTS
        ]
        for name, definition in self.defined.items():
            if name == FALLBACK and self.rivals:
                definition = all_of([definition, Not(any_of(self.rivals))])
            lines.append(f"{name} owl:equivalentClass {turtle(definition)} .")
        lines += [
            f"{turtle(own)} rdfs:subClassOf {turtle(parent)} ."
            for own, parent in self.axioms.subclasses
            if not (relaxed and self.is_demand(parent) and demands(own, parent))
        ]
        lines += [
            f"[] a owl:AllDisjointClasses ; owl:members ( {' '.join(map(turtle, members))} ) ."
            for members in self.axioms.disjoint
            if len(members) > 1 and not (relaxed and demands(*members))
        ]
        return lines

    def is_demand(self, parent: Expression) -> bool:
        """Whether being put under this parent asks something of a class, where otherwise it only groups it."""
        return not isinstance(parent, str) or parent in self.defined

    def _closures(self, used: set[str]) -> list[str]:
        lines = []
        for kind in PARTS:
            labels = self.labels(kind)
            for label in [None, *labels]:
                if (closure := _closure(kind, label)) not in used:
                    continue
                condition: Expression = Only(kind.part, NOTHING)
                if label:
                    # Home means Home and none of its rooms; otherwise adding a room would change what Home entails.
                    others = [Not(one) for one in labels if one != label and one not in self.taxonomy.within[label]]
                    condition = Some(kind.part, all_of([label, *others]))
                lines.append(f"{closure} a owl:Class ; rdfs:subClassOf {turtle(condition)} .")
        lines += [
            f"{name} rdfs:subClassOf {turtle(any_of(self.sufficient(name)))} ."
            for name in self.labels(HIGH_LEVEL)
            if name not in self.defined and self.sufficient(name)
        ]
        return lines


def _closure(kind: Category, label: str | None) -> str:
    return _QUESTION.format(f"part-{digest(kind.part, label)}")


def reachable(start: str, edges: Mapping[str, Iterable[str]]) -> set[str]:
    found, waiting = {start}, [start]
    while waiting:
        waiting += (new := set(edges.get(waiting.pop(), ())) - found)
        found |= new
    return found


def in_words(combination: Combination) -> str:
    """Such as: Sitting, Office, no emotion."""
    return ", ".join(
        local_name(one) if one else f"no {kind.name}" for kind, one in zip(PARTS, combination, strict=False)
    )
