"""The SHACL shapes that users bring with their modules."""

from collections.abc import Iterable

import pyoxigraph as ox

from situgraph.kg.errors import OntologyError
from situgraph.kg.owl.modules import Module

_SHACL = "http://www.w3.org/ns/shacl#"
# A write is checked with its own nodes and the types of those they link to. These words need no more, and run no code.
_HONOURED = frozenset(
    """targetClass targetNode targetSubjectsOf property path alternativePath message name description order group
    defaultValue deactivated severity class datatype nodeKind minCount maxCount minExclusive minInclusive maxExclusive
    maxInclusive minLength maxLength pattern flags languageIn uniqueLang equals disjoint lessThan lessThanOrEquals not
    and or xone closed ignoredProperties hasValue in""".split()  # noqa: SIM905
)
_FIRST = "http://www.w3.org/1999/02/22-rdf-syntax-ns#first"


def of(modules: Iterable[Module]) -> str:
    """The modules that hold shapes, as N-Triples."""
    own = [one for one in modules if any(triple.predicate.value.startswith(_SHACL) for triple in one.triples)]
    return "".join(
        sorted(f"{triple} .\n" for one in own for triple in one.triples if "/owl#imports" not in str(triple.predicate))
    )


def check(module: Module) -> None:
    """Refuse shapes that a single write cannot be checked against."""
    lists = {triple.subject for triple in module.triples if triple.predicate.value == _FIRST}
    links = [(triple.subject, triple.object) for triple in module.triples]
    paths = {triple.subject for triple in module.triples if triple.predicate.value == _SHACL + "path"}
    for triple in module.triples:
        word = triple.predicate.value.removeprefix(_SHACL)
        if word == triple.predicate.value:
            continue
        if word not in _HONOURED:
            raise OntologyError(f"sh:{word} cannot be honoured. A shape may use SHACL Core on a node's own properties.")
        if word == "severity" and triple.object != ox.NamedNode(_SHACL + "Violation"):
            raise OntologyError("A write that breaks a shape is refused, so sh:severity can only be sh:Violation.")
        below = (
            {triple.object} if word in ("property", "not", "and", "or", "xone") and triple.subject in paths else set()
        )
        while (
            more := {target for subject, target in links if subject in below and isinstance(subject, ox.BlankNode)}
            - below
        ):
            below |= more
        if (word == "path" and triple.object in lists) or below & paths:
            raise OntologyError("A shape looks at the properties of a linked node. Give that node a shape of its own.")
