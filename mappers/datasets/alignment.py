"""A data set's own label codes, aligned with the ontology by a Turtle file."""

from functools import cache

import pyoxigraph as ox

from situgraph import ontologies
from situgraph.kg.errors import InputError
from situgraph.kg.store import Graph
from situgraph.mappers.records import DatasetLabel


def aligned(dataset: str, code: str, where: object) -> str | DatasetLabel:
    labels = alignment(dataset)
    if code not in labels:
        raise InputError(f"{where}: {code!r} is not a label of {dataset}. Its labels are {', '.join(labels)}.")
    return labels[code]


@cache
def alignment(dataset: str) -> dict[str, str | DatasetLabel]:
    graph = Graph()
    graph.store.load(path=ontologies.FOLDER / "alignments" / f"{dataset}.ttl", format=ox.RdfFormat.TURTLE)
    return {
        code: counterpart or DatasetLabel(own, category, auxiliary == "true")
        for code, own, counterpart, category, auxiliary in sorted(graph.rows("internal/alignment"))
    }
