"""The whole graph at once: exporting it, importing an export, and validating it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, groupby, islice
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, TYPE_CHECKING

import pyoxigraph as ox

from situgraph.kg import ontology, validation
from situgraph.kg.errors import InputError
from situgraph.kg.overlap import ahead
from situgraph.kg.store import Graph, check_format, plain, term, writing
from situgraph.kg.terms import PREFIXES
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
_NODES_AT_ONCE = 5_000
_MOST_TRIPLE_TERMS = 1_000


def whole(graph: Graph, data: Iterable[ox.Quad] | None = None) -> Iterator[ox.Quad]:
    """Every quad of a graph, or its ontology with other `data`."""
    # The format version goes last, so that a file cut off between two lines does not pass for a whole one.
    last = graph.facts(ontology.STORE, "sg:formatVersion")
    for name in graph.store.named_graphs():
        yield from (quad for quad in graph.store.quads_for_pattern(None, None, None, name) if quad not in last)
    yield from graph.store.quads_for_pattern(None, None, None, ox.DefaultGraph()) if data is None else data
    yield from last


def export(quads: Iterable[ox.Quad], output: IO[bytes], format: str) -> None:
    """Turtle has no named graphs, so there the ontology is merged with the data."""
    syntax = FORMATS[format]
    statements = quads if syntax.supports_datasets else (quad.triple for quad in quads)
    ox.serialize(statements, output, syntax, prefixes=PREFIXES)


@contextmanager
def private_file(path: Path) -> Iterator[IO[bytes]]:
    """A file that only its owner can read. An earlier one of that name is replaced only once the new one is whole."""
    try:
        if path.exists() and not path.is_file():
            with path.open("wb") as device:
                yield device
            return
        with TemporaryDirectory(dir=path.parent, prefix=".situgraph-") as scratch:
            draft = Path(scratch, "export")
            draft.touch(mode=0o600)
            with draft.open("wb") as file:
                yield file
            draft.replace(path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}. Choose another place.") from None


def as_rdflib(triples: Iterable[ox.Triple]) -> "rdflib.Graph":
    import rdflib

    result = rdflib.Graph().parse(data=ox.serialize(triples, format=ox.RdfFormat.N_TRIPLES), format="nt")
    for prefix, namespace in PREFIXES.items():
        result.bind(prefix, namespace)
    return result


def validate(quads: Iterable[ox.Quad], shapes: Iterable[str] = ("",)) -> list[Violation]:
    """Check against several sets of shapes. The empty text stands for the built-in ones."""
    triples = _as_triples(quads)
    return [found for own in shapes for found in violations(triples, shapes=own)]


def validate_stored(graph: Graph, shapes: Sequence[str]) -> list[Violation]:
    """The same for a whole graph. In a folder a node's quads lie together, so a part at a time is enough.

    No shape looks further than the classes and the category of a linked node.
    """
    if not graph.folder:
        return validate(graph.store, shapes)
    hierarchy = list(graph.store.quads_for_pattern(None, term("rdfs:subClassOf"), None))
    definitions = sorted(whole(graph, ()), key=lambda quad: str(quad.subject))
    data = graph.store.quads_for_pattern(None, None, None, ox.DefaultGraph())
    nodes = (list(own) for _, own in groupby(chain(definitions, data), attrgetter("subject")))
    named = {quad.object for own in shapes for quad in ox.parse(validation.text_of(own), ox.RdfFormat.TURTLE)}

    def parts() -> Iterator[tuple[str, set[str]]]:
        while quads := [quad for own in islice(nodes, _NODES_AT_ONCE) for quad in own]:
            own = {str(one) for one in {quad.subject for quad in quads}}
            # A linked node is checked too, and fails for all that it lacks here, so it comes only if a shape may look.
            targets = {quad.object for quad in quads if quad.predicate in named}
            linked = {str(one) for one in targets if type(one) is ox.NamedNode}
            quads += [*hierarchy, *graph.facts_of(linked, "rdf:type"), *graph.facts_of(linked, "sg:category")]
            yield _as_triples(quads), own

    def check(part: tuple[str, set[str]]) -> list[Violation]:
        return [found for own in shapes for found in violations(part[0], part[1].__contains__, own)]

    return sorted({found for own in ahead(check, parts()) for found in own})


def _as_triples(quads: Iterable[ox.Quad]) -> str:
    return (ox.serialize((quad.triple for quad in quads), format=ox.RdfFormat.N_TRIPLES) or b"").decode()


def restore(graph: Graph, path: Path, format: str) -> bool:
    """Make an empty store the graph of an export, whole or not at all. Returns whether anything changed."""
    if not FORMATS[format].supports_datasets:
        raise InputError(f"{path}: Turtle does not keep the ontology apart from the data. Export as N-Quads.")

    # The parser is recursive on nested triple terms, of which an export has none.
    with path.open("rb") as file:
        if sum(block.count(b"<<") for block in iter(lambda: file.read(1 << 22), b"")) > _MOST_TRIPLE_TERMS:
            raise InputError(f"{path} has `<<` over {_MOST_TRIPLE_TERMS:,} times, unlike an export. Export it again.")
    quads = ox.parse(path=path, format=FORMATS[format])
    try:
        if holds_data(graph):
            if _holds_all(graph, quads):
                return False
            raise InputError(f"{path} is a whole study, and this store holds data. Give --store a new folder.")
        target = graph if graph.can_rebuild else Graph()
        target.rebuild(quads, partial(_check_export, path))
    except SyntaxError as error:
        raise InputError(f"{path}: {error.msg}. It may be cut off; export it again.") from None
    if target is not graph:
        fill(graph, target.store)
    elif not ontology.installed(graph):
        ontology.install(graph)
    return True


def holds_data(graph: Graph) -> bool:
    return bool(graph.run("ASK { ?subject ?predicate ?object }"))


@writing()
def fill(graph: Graph, quads: Iterable[ox.Quad]) -> None:
    """Make these quads the whole of a graph that has no data, in one transaction."""
    ontology.uninstall(graph)
    try:
        graph.store.extend(quads)
    finally:
        if not ontology.installed(graph):
            ontology.install(graph)


def _holds_all(graph: Graph, quads: Iterator[ox.Quad]) -> bool:
    while batch := list(islice(quads, 2_000)):
        (normal := ox.Store()).extend(batch)
        if set(normal) - set(graph.facts_of({str(quad.subject) for quad in batch})):
            return False
    return True


def _check_export(path: Path, read: Graph) -> None:
    versions = [plain(quad.object) for quad in read.facts(ontology.STORE, "sg:formatVersion")]
    if not versions:
        raise InputError(f"{path} is not a whole situgraph export, or is cut off. Export it again.")
    check_format(int(versions[0]) if versions[0].isdigit() else versions[0], path)
    if found := validate_stored(read, [""]):
        raise InputError(
            f"{path}: {found[0].node}: {found[0].message}. The file breaks the shapes in {len(found)} "
            "places. It may be cut off or edited; export it again."
        )
