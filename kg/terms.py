"""RDF terms in Turtle syntax, which SPARQL shares.

Every value reaches a query or a write through one of these functions, so that text stays text.
"""

import hashlib
import re
from functools import lru_cache
from urllib.parse import quote

import pyoxigraph as ox
from pybase64 import b64encode_as_string

SG = "https://w3id.org/situgraph/ontology#"
DATA = "urn:situgraph:"
PREFIXES = {
    "attribute": f"{DATA}attribute/",
    "mls": "http://www.w3.org/ns/mls#",
    "owl": "http://www.w3.org/2002/07/owl#",
    "prov": "http://www.w3.org/ns/prov#",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "sg": SG,
    "sosa": "http://www.w3.org/ns/sosa/",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
}
PROLOGUE = "".join(f"PREFIX {prefix}: <{namespace}>\n" for prefix, namespace in PREFIXES.items())


def sg(name: str) -> str:
    return f"<{SG}{name}>"


def node(*path: object) -> str:
    """The IRI of a thing in a study, made from what identifies it, so that writing it twice is harmless."""
    return f"<{DATA}{'/'.join([_quoted(str(step)) for step in path])}>"


@lru_cache(maxsize=1 << 12)
def _quoted(step: str) -> str:
    return quote(step, safe=":")


def iri(term: str) -> str:
    """An IRI in angle brackets from a source that is not trusted. Raises `ValueError` if it is none."""
    return str(ox.NamedNode(term[1:-1]))


@lru_cache(maxsize=1 << 12)
def person(participant: str) -> str:
    return node("participant", participant)


def local_name(iri: str) -> str:
    return re.split("[#/]", iri[1:-1])[-1]


def text(value: str) -> str:
    return str(ox.Literal(value))


def decimal(value: float, places: int = 3) -> str:
    return f"{value:.{places}f}"


def binary(content: bytes) -> str:
    return f'"{b64encode_as_string(content)}"^^xsd:base64Binary'


def digest(*parts: object) -> str:
    """A short, stable name for the given texts, numbers or bytes."""
    state = hashlib.sha256()
    for part in parts:
        state.update(part if isinstance(part, bytes) else str(part).encode())
        state.update(b"\0")
    return state.hexdigest()[:20]
