"""The longitudinal benchmark's tables and forest plots."""

from situgraph.kg.store import Graph
from situgraph.longitudinal.table import Benchmark
from situgraph.reporting.section import Picture, Section

ORDER = 11


def sections(graph: Graph) -> list[Section]:
    return [
        Section(
            f"Benchmark: {one.title}",
            [" ".join(one.notes()), one.table(), Picture("Each method's score and interval, by task.", one.figure())],
        )
        for one in Benchmark.stored(graph)
    ]
