"""Checks a user's module before it enters a study, so that no definition is silently misread."""

from dataclasses import dataclass
from difflib import get_close_matches
from itertools import combinations, product

from situgraph.kg.errors import OntologyError
from situgraph.kg.ontology import CATEGORIES, HIGH_LEVEL, PARTS, TIME, UNIDENTIFIED, UNKNOWN, label_key
from situgraph.kg.owl.axioms import FRAME
from situgraph.kg.owl.definitions import Combination, Definitions, in_words, reachable
from situgraph.kg.owl.expressions import Expression, Not, any_of, names, restrictions, words
from situgraph.kg.owl.modules import REPLACEMENT, Module
from situgraph.kg.terms import DATA, PREFIXES, SG, local_name

_TYPE = PREFIXES["rdf"] + "type"


@dataclass(frozen=True)
class Overlap:
    classes: list[str]  # The first wins.
    example: str


def review(definitions: Definitions, module: Module) -> tuple[list[Overlap], list[str]]:
    """The overlaps that a module of the definitions brings, and notices. Raises `OntologyError` to refuse it."""
    position = definitions.modules.index(module)
    new = sorted(name for name, origin in definitions.origin.items() if origin == position and name not in FRAME)
    notices = _check_triples(definitions, module)
    _check_definitions(definitions, new)
    notices += _check_classes(definitions, module, new)
    return _overlaps(definitions, new), notices


def _check_triples(definitions: Definitions, module: Module) -> list[str]:
    unreadable = module.axioms.unreadable
    if unreadable and module.role != REPLACEMENT:
        name = min(unreadable)
        whole = any(local_name(one) == "HighLevelContext" for one in module.axioms.classes - FRAME)
        raise OntologyError(
            "It is a whole ontology of contexts. Give --replace to use it in place of the built-in one."
            if whole
            else f"{name} {unreadable[name]}."
        )
    for triple in module.triples:
        subject, target = str(triple.subject), str(triple.object)
        if (
            subject.startswith(f"<{DATA}")
            or (
                triple.predicate.value == _TYPE
                and (target in definitions.axioms.classes or target.startswith(f"<{SG}"))
            )
            or triple.predicate.value.startswith(SG)
        ) and "shacl#" not in triple.predicate.value:
            raise OntologyError(f"{local_name(subject)} is data, not a definition. Labels are classes; ingest data.")
    return [
        f"These need more than situgraph observes, and are never assigned: {', '.join(sorted(unreadable))}."
    ] * bool(unreadable)


def _check_definitions(definitions: Definitions, new: list[str]) -> None:
    seen: set[str] = set()
    for name, definition in definitions.axioms.definitions:
        introduced = definitions.modules[definitions.origin[name]].axioms.definitions
        if name in seen or (name, definition) not in introduced:
            raise OntologyError(
                f"{local_name(name)} would get a second meaning. Join alternatives with owl:unionOf, define a "
                "subclass or a new class, or give --replace with a whole ontology."
            )
        seen.add(name)
    uses = {name: names(definition) for name, definition in definitions.defined.items()}
    if circular := [name for name in new if any(name in reachable(one, uses) for one in uses.get(name, ()))]:
        raise OntologyError(f"{_listed(circular)} would be defined in a circle. Define each from labels.")


def _check_classes(definitions: Definitions, module: Module, new: list[str]) -> list[str]:
    categories = definitions.taxonomy.categories
    ranges = {one.part: one for one in PARTS}
    for restriction in restrictions(*module.axioms.expressions):
        kind = ranges[restriction.part]
        for name in sorted(names(restriction.member) - {kind.iri}):
            if categories.get(name) != kind:
                raise OntologyError(
                    f"{name} is used as the {kind.name}, and is not a subclass of sg:{local_name(kind.iri)}."
                    + _guess(name, definitions.labels(kind))
                )
    by_key = {(HIGH_LEVEL, label_key(local_name(UNIDENTIFIED))): UNIDENTIFIED}
    by_key |= {(kind, label_key(local_name(UNKNOWN))): UNKNOWN for kind in CATEGORIES}
    for name, kind in categories.items():
        if (other := by_key.setdefault((kind, label_key(local_name(name))), name)) != name or name == UNKNOWN:
            raise OntologyError(f"{name} and {other} would share a name in tables. Use the existing one, or rename it.")
    idle = []
    for name in new:
        demands = [
            parent for own, parent in definitions.axioms.subclasses if own == name and not isinstance(parent, str)
        ]
        if name not in categories and module.role != REPLACEMENT:
            raise OntologyError(
                f"{name} is in no category. Make it a subclass of sg:Activity, sg:Location or sg:Emotion, or begin its "
                "definition with sg:HighLevelContext." + _guess(name, list(categories))
            )
        if categories.get(name) in TIME and name not in definitions.defined:
            raise OntologyError(
                f"The clock never gives {local_name(name)}. Define it as a union of the built-in times."
            )
        if categories.get(name) == HIGH_LEVEL and not definitions.sufficient(name):
            if demands or name in names(*definitions.defined.values()):
                raise OntologyError(
                    f"No context would ever be {local_name(name)}, because nothing says when one is. State its "
                    "conditions with owl:equivalentClass (in Protégé: Equivalent To), not rdfs:subClassOf."
                )
            idle.append(name)
    if module.role == REPLACEMENT and not set(definitions.labels(HIGH_LEVEL)) & definitions.defined.keys():
        raise OntologyError(
            "It defines no subclass of sg:HighLevelContext, so it cannot replace the built-in ontology."
        )
    return [f"These have no definition, so only annotations can have them: {_listed(idle)}."] * bool(idle)


def _overlaps(definitions: Definitions, new: list[str]) -> list[Overlap]:
    """Have the reasoner search for contexts that fit two classes or break a demand, and then classify those."""
    within = definitions.taxonomy.within
    classes = [name for name in definitions.labels(HIGH_LEVEL) if definitions.sufficient(name)]
    disjoint = {name for members in definitions.axioms.disjoint for name in names(*members)}
    suspects: list[list[Expression]] = [
        [one, other]
        for one, other in combinations(classes, 2)
        if one not in within[other]
        and other not in within[one]
        and (one in new or other in new or {one, other} <= disjoint)
    ]
    suspects += [
        [own, Not(parent)]
        for own, parent in definitions.axioms.subclasses
        if definitions.is_demand(parent) and (restrictions(own, parent) or own in classes)
    ]
    choices = definitions.choices()
    closures = [[definitions.closed((*[None] * place, one))[-1] for one in own] for place, own in enumerate(choices)]
    observable = [any_of(own) for own in closures]
    labels = {
        label: closure
        for own in zip(choices, closures, strict=True)
        for label, closure in zip(*own, strict=True)
        if label
    }
    own_classes = [name for name in classes if name in new]
    cases: list[list[Expression]] = [[one] for one in labels.values()]
    cases += [[name, *observable] for name in own_classes] + [[*one, *observable] for one in suspects]
    answers = iter(definitions.ask(cases, relaxed=True))
    if lost := [label for label in labels if next(answers) is None]:
        raise OntologyError(f"{_listed(lost)} could no longer be a label on its own. Remove the axiom that forbids it.")
    if empty := [name for name in own_classes if next(answers) is None]:
        raise OntologyError(f"No combination of labels fits {_listed(empty)}. A context has one label of each kind.")
    suspects = [one for one in suspects if next(answers) is not None]
    if not suspects:
        return []

    # Narrow each suspect down to one example: first the activity, then the location, then the rest.
    examples: list[Combination] = [()] * len(suspects)
    for step in (choices[:1], choices[1:2], choices[2:]):
        tries = [(number, (*known, *more)) for number, known in enumerate(examples) for more in product(*step)]
        cases = [[*suspects[n], *definitions.closed(one), *observable[len(one) :]] for n, one in tries]
        for (number, one), answer in reversed(list(zip(tries, definitions.ask(cases, relaxed=True), strict=True))):
            if answer is not None:
                examples[number] = one
    verdicts = definitions.classify(list(set(examples)))
    found = {}
    for (first, second), example in zip(suspects, examples, strict=True):
        if (ranked := verdicts[example]) is None:
            raise OntologyError(
                f"A context of {in_words(example)} would be {words(first)} and {words(second)}, which the axioms "
                "forbid. Narrow a definition, or remove the axiom."
            )
        if len(ranked) > 1:
            found[tuple(ranked)] = Overlap([local_name(one) for one in ranked], in_words(example))
    return list(found.values())


def _guess(name: str, among: list[str]) -> str:
    known = {local_name(one): one for one in among}
    return "".join(f" Did you mean {known[one]}?" for one in get_close_matches(local_name(name), known, 1, 0.8))


def _listed(classes: list[str]) -> str:
    return ", ".join(map(local_name, classes))
