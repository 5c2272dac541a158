"""SHACL validation. pyshacl is the authority; a native engine first sifts large batches on the same shapes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING

import pyoxigraph as ox

from situgraph import ontologies

if TYPE_CHECKING:
    import rdflib
    import shacl

# pyshacl needs about a millisecond a node, the native engine about a sixtieth of that.
_NATIVE_FROM_CHARACTERS = 4_000
_HAS_NATIVE = find_spec("shacl") is not None


@dataclass(frozen=True, order=True)
class Violation:
    node: str
    message: str
    value: str


def violations(turtle: str, concerns: Callable[[str], bool] = lambda _: True) -> list[Violation]:
    """What is wrong with those nodes of a Turtle text that the check `concerns`."""
    if _HAS_NATIVE and len(turtle) >= _NATIVE_FROM_CHARACTERS:
        suspects = {found.node for found in by_native_engine(turtle) if concerns(found.node)}
        if not suspects:
            return []
        return [found for found in by_pyshacl(_around(suspects, turtle)) if found.node in suspects]
    return [found for found in by_pyshacl(turtle) if concerns(found.node)]


def by_native_engine(turtle: str) -> list[Violation]:
    results = _native_shapes().validate_turtle(turtle).results
    return sorted({Violation(one.focus_node, one.message or "", one.value_plain or "") for one in results})


def by_pyshacl(turtle: str) -> list[Violation]:
    import pyshacl
    import rdflib
    from rdflib.namespace import SH

    data = rdflib.Graph(bind_namespaces="none").parse(data=turtle, format="turtle")
    _, report, _ = pyshacl.validate(data, shacl_graph=_rdflib_shapes(), inplace=True)
    return sorted(
        {
            Violation(
                focus.n3(), str(report.value(result, SH.resultMessage)), str(report.value(result, SH.value, default=""))
            )
            for result, focus in report.subject_objects(SH.focusNode)
        }
    )


def _around(suspects: set[str], turtle: str) -> str:
    """The suspects and the nodes that they link to, which is as far as a shape looks."""
    about = [quad for quad in ox.parse(turtle, ox.RdfFormat.TURTLE) if str(quad.subject) in suspects]
    linked = {str(quad.object) for quad in about} - suspects
    about += [quad for quad in ox.parse(turtle, ox.RdfFormat.TURTLE) if str(quad.subject) in linked]
    return "".join(f"{quad.triple} .\n" for quad in about)


@cache
def _native_shapes() -> "shacl.Shapes":
    import shacl

    return shacl.Shapes.from_turtle(ontologies.joined("shapes"))


@cache
def _rdflib_shapes() -> "rdflib.Graph":
    import rdflib

    return rdflib.Graph().parse(data=ontologies.joined("shapes"), format="turtle")
