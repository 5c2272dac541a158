"""The whole graph at once: exporting it, importing an export, and validating it."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, TYPE_CHECKING

import pyoxigraph as ox

from situgraph.kg import ontology
from situgraph.kg.errors import InputError
from situgraph.kg.store import Graph, check_format, plain
from situgraph.kg.terms import PREFIXES, SG
from situgraph.kg.validation import Violation, violations

if TYPE_CHECKING:
    import rdflib

FORMATS = {
    "nquads": ox.RdfFormat.N_QUADS,
    "trig": ox.RdfFormat.TRIG,
    "turtle": ox.RdfFormat.TURTLE,
    "jsonld": ox.RdfFormat.JSON_LD,
}
SUFFIXES = {".nq": "nquads", ".nquads": "nquads", ".trig": "trig", ".ttl": "turtle", ".jsonld": "jsonld"}


def export(graph: Graph, output: IO[bytes], format: str) -> None:
    """Write every triple. Turtle has no named graphs, so there the ontology is merged with the data."""
    syntax = FORMATS[format]
    # The format version goes last, so that a file cut off between two lines does not pass for a whole one.
    last = graph.facts(ontology.STORE, "sg:formatVersion")
    quads = chain((quad for quad in graph.store if quad not in last), last)
    statements = quads if syntax.supports_datasets else (quad.triple for quad in quads)
    ox.serialize(statements, output, syntax, prefixes=PREFIXES)


def export_file(graph: Graph, path: Path, format: str) -> None:
    """An earlier file of that name is replaced only once the new one is whole."""
    try:
        if path.exists() and not path.is_file():
            with path.open("wb") as device:
                return export(graph, device, format)
        with TemporaryDirectory(dir=path.parent, prefix=".situgraph-") as scratch:
            partial = Path(scratch, "export")
            partial.touch(mode=0o600)
            with partial.open("wb") as file:
                export(graph, file, format)
            partial.replace(path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}. Choose another place.") from None


def as_rdflib(triples: Iterable[ox.Triple]) -> "rdflib.Graph":
    import rdflib

    result = rdflib.Graph().parse(data=ox.serialize(triples, format=ox.RdfFormat.N_TRIPLES), format="nt")
    for prefix, namespace in PREFIXES.items():
        result.bind(prefix, namespace)
    return result


def validate(quads: Iterable[ox.Quad]) -> list[Violation]:
    triples = ox.serialize((quad.triple for quad in quads), format=ox.RdfFormat.N_TRIPLES) or b""
    return violations(triples.decode())


def restore(graph: Graph, path: Path, format: str) -> bool:
    """Make an empty store the graph of an export, whole or not at all. Returns whether anything changed."""
    if not FORMATS[format].supports_datasets:
        raise InputError(f"{path}: Turtle does not keep the ontology apart from the data. Export as N-Quads.")

    def quads() -> Iterator[ox.Quad]:
        yield from ox.parse(path=path, format=FORMATS[format])

    try:
        _check_export(path, quads)
    except SyntaxError as error:
        raise InputError(f"{path}: {error.msg}. It may be cut off; export it again.") from None
    if any(islice(graph.store.quads_for_pattern(None, None, None, ox.DefaultGraph()), 1)):
        if all(quad in graph.store for quad in quads()):
            return False
        raise InputError(f"{path} is a whole study, and this store holds data. Give --store a new folder.")
    ontology.uninstall(graph)
    try:
        graph.store.extend(quads())
    finally:
        if not ontology.installed(graph):
            ontology.install(graph)
    return True


def _check_export(path: Path, quads: Callable[[], Iterator[ox.Quad]]) -> None:
    marker = ox.NamedNode(f"{SG}formatVersion")
    versions = [plain(quad.object) for quad in quads() if quad.predicate == marker]
    if not versions:
        raise InputError(f"{path} is not a whole situgraph export, or is cut off. Export it again.")
    check_format(int(versions[0]) if versions[0].isdigit() else versions[0], path)
    if found := validate(quads()):
        raise InputError(
            f"{path}: {found[0].node}: {found[0].message}. The file breaks the shapes in {len(found)} "
            "places. It may be cut off or edited; export it again."
        )
