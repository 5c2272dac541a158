"""SHACL validation. pyshacl is the authority; a native engine first sifts each batch on the same shapes."""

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

# pyshacl needs about a millisecond a node and ten for a start, the native engine about a sixtieth of that.
_HAS_NATIVE = find_spec("shacl") is not None


@dataclass(frozen=True, order=True)
class Violation:
    node: str
    message: str
    value: str


def violations(turtle: str, concerns: Callable[[str], bool] = lambda _: True, shapes: str = "") -> list[Violation]:
    """What is wrong with those nodes of a Turtle text that the check `concerns`, by these shapes or the built-in."""
    if _HAS_NATIVE:
        suspects = {found.node for found in by_native_engine(turtle, shapes) if concerns(found.node)}
        if not suspects:
            return []
        return [found for found in by_pyshacl(_around(suspects, turtle), shapes) if found.node in suspects]
    return [found for found in by_pyshacl(turtle, shapes) if concerns(found.node)]


def by_native_engine(turtle: str, shapes: str = "") -> list[Violation]:
    results = _native_shapes(shapes).validate_turtle(turtle).results
    return sorted({Violation(one.focus_node, one.message or "", one.value_plain or "") for one in results})


def by_pyshacl(turtle: str, shapes: str = "") -> list[Violation]:
    import pyshacl
    import rdflib
    from rdflib.namespace import SH

    data = rdflib.Graph(bind_namespaces="none").parse(data=turtle, format="turtle")
    _, report, _ = pyshacl.validate(data, shacl_graph=_rdflib_shapes(shapes), inplace=True)
    return sorted(
        {
            Violation(
                focus.n3(), str(report.value(result, SH.resultMessage)), str(report.value(result, SH.value, default=""))
            )
            for result, focus in report.subject_objects(SH.focusNode)
        }
    )


def text_of(shapes: str) -> str:
    return shapes or ontologies.joined("shapes")


def _around(suspects: set[str], turtle: str) -> str:
    """The suspects and the nodes that they link to, which is as far as a shape looks."""
    quads = list(ox.parse(turtle, ox.RdfFormat.TURTLE))
    near = suspects | {str(quad.object) for quad in quads if str(quad.subject) in suspects}
    about = [quad for quad in quads if str(quad.subject) in near or quad.predicate.value.endswith("#subClassOf")]
    return "".join(f"{quad.triple} .\n" for quad in about)


@cache
def _native_shapes(shapes: str) -> "shacl.Shapes":
    import shacl

    return shacl.Shapes.from_turtle(text_of(shapes))


@cache
def _rdflib_shapes(shapes: str) -> "rdflib.Graph":
    import rdflib

    return rdflib.Graph().parse(data=text_of(shapes), format="turtle")
