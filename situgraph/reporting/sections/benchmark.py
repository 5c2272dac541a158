"""The longitudinal benchmark's tables and forest plots."""

from situgraph.kg.store import Graph
from situgraph.longitudinal.answers import benchmark_scores
from situgraph.reporting.section import Picture, Section

ORDER = 11


def sections(graph: Graph) -> list[Section]:
    if benchmark_scores(graph).empty:
        return []
    from situgraph.longitudinal.table import Benchmark  # With scikit-learn, it takes a second to import.

    return [
        Section(
            f"Benchmark: {one.title}",
            [" ".join(one.notes()), one.table(), Picture("Each method's score and interval, by task.", one.figure())],
        )
        for one in Benchmark.stored(graph)
    ]
