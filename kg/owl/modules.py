"""A module is one ontology file: the built-in definitions, an extension, or a replacement."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pyoxigraph as ox

from situgraph import ontologies
from situgraph.kg.errors import OntologyError
from situgraph.kg.owl import axioms
from situgraph.kg.terms import PREFIXES, SG, digest, node

BUILT_IN, EXTENSION, REPLACEMENT = "built-in", "extension", "replacement"
LARGEST_FILE = 5_000_000
_BASE = "https://w3id.org/situgraph/extensions/"
_LABEL, _PREFERRED_LABEL = PREFIXES["rdfs"] + "label", "http://www.w3.org/2004/02/skos/core#prefLabel"
# Protégé abbreviates namespaces by entities. One that is long or holds another could fill all memory.
_UNSAFE_ENTITY = re.compile(rb"""<!ENTITY(?!\s+[\w.-]+\s+("[^"&%]{0,300}"|'[^'&%]{0,300}')\s*>)""")


@dataclass(frozen=True, eq=False)
class Module:
    name: str
    role: str
    content: str  # A digest of the file.
    triples: list[ox.Triple]

    @property
    def iri(self) -> str:
        """Its named graph. A changed file gets another, so that it can be written before it takes over."""
        return node("ontology", self.name, self.content)

    @cached_property
    def axioms(self) -> axioms.Axioms:
        return axioms.read(self.triples)


def shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted((ontologies.FOLDER / "extensions").glob("*.ttl"))}


def built_in(name: str) -> Module:
    return parse(name, BUILT_IN, (ontologies.FOLDER / f"{name}.ttl").read_bytes())


def parse(name: str, role: str, content: bytes) -> Module:
    """Read Turtle or RDF/XML. Protégé saves both with the ending .owl, so the content has to tell."""
    if len(content) > LARGEST_FILE:
        raise OntologyError(f"{name} is larger than {LARGEST_FILE:,} bytes. Add only the classes about contexts.")
    content = content.removeprefix(b"\xef\xbb\xbf").lstrip()
    is_xml = content.startswith((b"<?xml", b"<!", b"<rdf:"))
    if content.startswith((b"Prefix(", b"Prefix:")) or (is_xml and b"RDF" not in content[:20_000]):
        raise OntologyError(f"{name} is in a syntax of OWL that is not RDF. Save it as Turtle or RDF/XML.")
    if is_xml and _UNSAFE_ENTITY.search(content):
        raise OntologyError(f"{name} declares an XML entity that is more than a namespace. Save it as Turtle.")
    syntax = ox.RdfFormat.RDF_XML if is_xml else ox.RdfFormat.TURTLE
    try:
        quads = list(ox.parse(content, syntax, base_iri=_BASE))
    except SyntaxError as error:
        raise OntologyError(f"{name} is not valid {syntax.name}: {error.msg}") from None
    if is_xml and b"RDF>" not in content[-2_000:]:
        raise OntologyError(f"{name} stops before its closing tag. It may be cut off; save it again.")
    fingerprint = digest(role, content)
    terms = _Terms(fingerprint, role)
    return Module(name, role, fingerprint, [ox.Triple(*map(terms.stored, quad.triple)) for quad in quads])


class _Terms:
    def __init__(self, fingerprint: str, role: str) -> None:
        self.fingerprint = fingerprint
        self.numbers: dict[ox.BlankNode, int] = {}
        # Queries name a class by its one rdfs:label, which is made from its IRI.
        self.renamed = {} if role == BUILT_IN else {_LABEL: _PREFERRED_LABEL}
        if role == REPLACEMENT:
            alignment = ox.parse(path=ontologies.FOLDER / "alignments" / "mining-minds.ttl")
            pairs = (one for one in alignment if one.predicate.value == f"{SG}readAs")
            self.renamed |= {str(one.subject)[1:-1]: str(one.object)[1:-1] for one in pairs}

    def stored(self, term: Any) -> Any:
        if isinstance(term, ox.BlankNode):
            # Numbered, so that the same file gives the same export from any store.
            return ox.BlankNode(f"b{self.fingerprint[:8]}-{self.numbers.setdefault(term, len(self.numbers))}")
        if not isinstance(term, ox.NamedNode):
            return term
        namespace, mark, name = term.value.rpartition("#")
        return ox.NamedNode(self.renamed.get(term.value) or self.renamed.get(namespace + mark, namespace + mark) + name)
