"""From the triples of an ontology to its axioms.

The reasoner is shown only what is read here. So it never fetches an import, and what it would skip or misread in
silence is known.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

import pyoxigraph as ox

from situgraph.kg.ontology import CATEGORIES, PARTS
from situgraph.kg.owl.expressions import NOTHING, THING, Expression, Not, Only, Some, all_of, any_of, names
from situgraph.kg.terms import PREFIXES, local_name, sg

# The classes that the pipeline itself relies on.
FRAME = frozenset({*(one.iri for one in (*CATEGORIES, *PARTS)), sg("Context"), sg("LowLevelContext"), sg("User")})
_RANGES = {one.part: one.iri for one in PARTS}
_LANGUAGE = tuple(f"<{PREFIXES[prefix]}" for prefix in ("owl", "rdf", "rdfs"))
_CLASS_AXIOMS = ("subClassOf", "equivalentClass", "disjointWith", "disjointUnionOf")
_OPERATORS = ("intersectionOf", "unionOf", "complementOf", "onProperty", "oneOf")
_PROPERTY_AXIOMS = ("subPropertyOf", "equivalentProperty", "inverseOf", "propertyChainAxiom", "propertyDisjointWith")
_DEEPEST = 30


class _UnreadableError(Exception):
    """Says, after a class's name, why an axiom cannot be honoured."""


@dataclass
class Axioms:
    classes: set[str] = field(default_factory=set)
    definitions: set[tuple[str, Expression]] = field(default_factory=set)
    subclasses: set[tuple[Expression, Expression]] = field(default_factory=set)
    disjoint: set[frozenset[Expression]] = field(default_factory=set)
    unreadable: dict[str, str] = field(default_factory=dict)  # What was left out, and why.

    @property
    def expressions(self) -> list[Expression]:
        return [one for axiom in (*self.definitions, *self.subclasses, *self.disjoint) for one in axiom]


def read(triples: Iterable[ox.Triple]) -> Axioms:
    return _Reader(triples).axioms()


class _Reader:
    def __init__(self, triples: Iterable[ox.Triple]) -> None:
        # Terms of RDF, RDFS and OWL go by their local name.
        self.facts: dict[str, dict[str, list[str]]] = {}
        for triple in triples:
            predicate = str(triple.predicate)
            key = local_name(predicate) if predicate.startswith(_LANGUAGE) else predicate
            self.facts.setdefault(str(triple.subject), {}).setdefault(key, []).append(str(triple.object))
        self.found = Axioms()

    def axioms(self) -> Axioms:
        for subject, facts in self.facts.items():
            try:
                self._about(subject, facts)
            except _UnreadableError as reason:
                # The frame's own restrictions, such as that a context has a user, tell no context from another.
                if subject not in FRAME:
                    self.found.unreadable[self._name(subject)] = str(reason)
        self.found.classes |= names(*self.found.expressions)
        return self.found

    def _name(self, subject: str) -> str:
        if subject[0] == "<":
            return local_name(subject)
        targets = [one for key in _CLASS_AXIOMS for one in self.facts[subject].get(key, []) if one[0] == "<"]
        return local_name(targets[0]) if targets else "An unnamed axiom"

    def _about(self, subject: str, facts: dict[str, list[str]]) -> None:
        types = facts.get("type", [])
        kinds = {local_name(one) for one in types if one.startswith(_LANGUAGE)}
        if any("swrl#Imp" in one for one in types):
            raise _UnreadableError("is a SWRL rule. Write it as a class with owl:equivalentClass")
        related = {one for key in _PROPERTY_AXIOMS for one in facts.get(key, [])} - {
            f"<{PREFIXES['owl']}topObjectProperty>"
        }
        if related and (related | {subject}) & _RANGES.keys():
            raise _UnreadableError("is related to another property. Use the parts' own properties in definitions")
        if subject in _RANGES and set(facts.get("range", [])) - {_RANGES[subject]}:
            raise _UnreadableError("cannot be given another range")
        if subject[0] == "<" and "Class" in kinds:
            self.found.classes.add(subject)
        if subject[0] == "<" and any(key in facts for key in _OPERATORS):
            self.found.definitions.add((subject, self._compound(subject, 0)))
        if "AllDisjointClasses" in kinds:
            self.found.disjoint.add(frozenset(self._members(self._one(subject, "members"), 0)))
        for key in _CLASS_AXIOMS:
            for target in facts.get(key, []):
                self._axiom(key, self._expression(subject, 0), target)

    def _axiom(self, key: str, own: Expression, target: str) -> None:
        if key == "disjointUnionOf":
            self.found.disjoint.add(members := frozenset(self._members(target, 0)))
            other = any_of(members)
        else:
            other = self._expression(target, 0)
        if key == "subClassOf":
            self.found.subclasses.add((own, other))
        elif key == "disjointWith":
            self.found.disjoint.add(frozenset((own, other)))
        elif isinstance(own, str) and not isinstance(other, str):
            self.found.definitions.add((own, other))
        elif isinstance(other, str) and not isinstance(own, str):
            self.found.definitions.add((other, own))
        else:
            self.found.subclasses |= {(own, other), (other, own)}

    def _expression(self, term: str, depth: int) -> Expression:
        if term[0] == '"':
            raise _UnreadableError(f"has the text {term[:40]} where a class belongs")
        return term if term[0] == "<" else self._compound(term, depth + 1)

    def _compound(self, term: str, depth: int) -> Expression:
        facts = self.facts.get(term, {})
        if depth > _DEEPEST:
            raise _UnreadableError(f"is nested over {_DEEPEST} deep. Name some of its parts as classes")
        match [key for key in _OPERATORS if key in facts]:
            case ["intersectionOf"]:
                return all_of(self._members(self._one(term, "intersectionOf"), depth))
            case ["unionOf"]:
                return any_of(self._members(self._one(term, "unionOf"), depth))
            case ["complementOf"]:
                return Not(self._expression(self._one(term, "complementOf"), depth))
            case ["onProperty"]:
                return self._restriction(term, depth)
            case ["oneOf"]:
                raise _UnreadableError("lists individuals with owl:oneOf. Labels are classes: use owl:unionOf")
        raise _UnreadableError("has a part that is not exactly one intersection, union, complement or restriction")

    def _restriction(self, term: str, depth: int) -> Expression:
        facts, part = self.facts[term], self._one(term, "onProperty")
        if part not in _RANGES:
            raise _UnreadableError(
                f"depends on {local_name(part) if part[0] == '<' else 'an inverse property'}, which the classifier is "
                f"not told. A definition can use {', '.join(f'sg:{local_name(one)}' for one in _RANGES)}"
            )
        match [key for key in facts if key.lower().endswith(("valuesfrom", "cardinality", "hasvalue", "hasself"))]:
            case ["someValuesFrom"]:
                return Some(part, self._expression(self._one(term, "someValuesFrom"), depth))
            case ["allValuesFrom"]:
                return Only(part, self._expression(self._one(term, "allValuesFrom"), depth))
            case ["hasValue"]:
                raise _UnreadableError("uses owl:hasValue, but labels are classes. Use owl:someValuesFrom")
            case [key] if (
                "ardinality" in key and (count := self._one(term, key).strip('"').partition('"')[0]).isdigit()
            ):
                member = self._expression(self._one(term, "onClass"), depth) if "onClass" in facts else THING
                # A context has at most one part of each kind.
                least = 0 if key.startswith("max") else int(count)
                if least:
                    return Some(part, member) if least == 1 else NOTHING
                return THING if key.startswith("min") or int(count) else Not(Some(part, member))
        raise _UnreadableError(
            "has a restriction without exactly one of someValuesFrom, allValuesFrom or a cardinality"
        )

    def _members(self, head: str, depth: int) -> list[Expression]:
        members: list[Expression] = []
        while head != f"<{PREFIXES['rdf']}nil>":
            if "first" not in self.facts.get(head, {}) or len(members) > len(self.facts):
                raise _UnreadableError("needs a list of classes, which Turtle writes in round brackets")
            members.append(self._expression(self._one(head, "first"), depth))
            head = self._one(head, "rest")
        return members

    def _one(self, term: str, key: str) -> str:
        if len(values := self.facts.get(term, {}).get(key, [])) != 1:
            raise _UnreadableError(f"has {len(values)} values of {key} where one belongs")
        return values[0]
