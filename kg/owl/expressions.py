"""The class expressions that definitions are made of, as Turtle for the reasoner and as words for people."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from situgraph.kg.ontology import HIGH_LEVEL, PARTS
from situgraph.kg.terms import PREFIXES, local_name

THING, NOTHING = (f"<{PREFIXES['owl']}{name}>" for name in ("Thing", "Nothing"))
_PART_NAMES = {one.part: one.name for one in PARTS}


@dataclass(frozen=True)
class And:
    members: frozenset["Expression"]


@dataclass(frozen=True)
class Or:
    members: frozenset["Expression"]


@dataclass(frozen=True)
class Not:
    member: "Expression"


@dataclass(frozen=True)
class Some:
    part: str
    member: "Expression"


@dataclass(frozen=True)
class Only:
    part: str
    member: "Expression"


Expression = str | And | Or | Not | Some | Only


def all_of(members: Iterable[Expression]) -> Expression:
    own = frozenset(members)
    return And(own) if len(own) > 1 else next(iter(own), THING)


def any_of(members: Iterable[Expression]) -> Expression:
    own = frozenset(members)
    return Or(own) if len(own) > 1 else next(iter(own), NOTHING)


def walk(expression: Expression) -> Iterator[Expression]:
    yield expression
    if not isinstance(expression, str):
        for member in expression.members if isinstance(expression, And | Or) else [expression.member]:
            yield from walk(member)


def names(*expressions: Expression) -> set[str]:
    return {one for whole in expressions for one in walk(whole) if isinstance(one, str)} - {THING, NOTHING}


def restrictions(*expressions: Expression) -> list[Some | Only]:
    return [one for whole in expressions for one in walk(whole) if isinstance(one, Some | Only)]


def turtle(expression: Expression) -> str:
    match expression:
        case And(members) | Or(members):
            operator = "intersectionOf" if isinstance(expression, And) else "unionOf"
            return f"[ a owl:Class ; owl:{operator} ( {' '.join(sorted(map(turtle, members)))} ) ]"
        case Not(member):
            return f"[ a owl:Class ; owl:complementOf {turtle(member)} ]"
        case Some(part, member) | Only(part, member):
            quantifier = "some" if isinstance(expression, Some) else "all"
            return f"[ a owl:Restriction ; owl:onProperty {part} ; owl:{quantifier}ValuesFrom {turtle(member)} ]"
    return expression


def words(expression: Expression, nested: bool = False) -> str:
    """Such as: the activity is Sitting, and the emotion, if any, is Happiness or Neutral."""
    match expression:
        case And(members):
            # A context has one part of a kind, so `only` says nothing beside the same `some`.
            kept = [one for one in members if not (isinstance(one, Only) and Some(one.part, one.member) in members)]
            kept = sorted((one for one in kept if one != HIGH_LEVEL.iri), key=_order)
            said = ", and ".join(_clause(one, len(kept) > 1 or nested) for one in kept)
            return f"({said})" if nested and len(kept) > 1 else said
        case Or(members) if restrictions(expression):
            said = ", or ".join(_clause(one, True) for one in sorted(members, key=_order))
            return f"({said})" if nested else said
        case Or(members):
            *first, last = sorted(words(one, True) for one in members)
            return f"{', '.join(first)} or {last}"
        case Not(Some(part, member)):
            return words(Only(part, NOTHING if member in (THING, *(one.iri for one in PARTS)) else Not(member)))
        case Not(member):
            return f"not ({words(member)})" if restrictions(member) else f"not {words(member, True)}"
        case Only(part, member) if member == NOTHING:
            return f"there is no {_PART_NAMES[part]}"
        case Only(part, member):
            return f"the {_PART_NAMES[part]}, if any, is {words(member, True)}"
        case Some(part, member) if member in (THING, *(one.iri for one in PARTS)):
            return f"the {_PART_NAMES[part]} is known"
        case Some(part, member):
            return f"the {_PART_NAMES[part]} is {words(member, True)}"
    return local_name(expression)


def _clause(expression: Expression, nested: bool) -> str:
    return words(expression, nested) if restrictions(expression) else f"it is {words(expression, nested)}"


def _order(expression: Expression) -> tuple[int, str]:
    parts = [list(_PART_NAMES).index(one.part) for one in restrictions(expression)]
    return min(parts, default=len(PARTS) if isinstance(expression, Not) else -1), turtle(expression)
