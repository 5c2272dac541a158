"""A named query's answer as users get it: over the data and the ontology, with numbers as numbers."""

import pandas as pd

from situgraph import queries, results
from situgraph.kg.store import Graph

RECOGNIZER = "behaviour: "  # What a benchmark's runs have for a recognizer, followed by the target.


def answer(graph: Graph, name: str, **parameters: str) -> pd.DataFrame:
    solutions = graph.run(results.sparql_of(name, parameters), all_graphs=queries.needs_all_graphs(name))
    return results.frame(solutions, local_times=True)


def benchmark_scores(graph: Graph) -> pd.DataFrame:
    scores = answer(graph, "scores")
    return scores[scores.recognizer.str.startswith(RECOGNIZER)]
