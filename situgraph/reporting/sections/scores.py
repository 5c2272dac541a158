"""The overall scores of every stored evaluation."""

from collections.abc import Iterator

from situgraph.kg.store import Graph
from situgraph.reporting.section import Section

ORDER = 10


def sections(graph: Graph) -> Iterator[Section]:
    scores = graph.select("scores")
    # An audit has hundreds of scores, and shows them in its own section.
    if len(scores := scores[~scores.recognizer.str.endswith("-attributes")]):
        table = scores.astype(dict.fromkeys(("value", "lower", "upper"), float))
        table = table[["dataset", "recognizer", "task", "model", "measure", "value", "lower", "upper", "run"]]
        text = "Lower and upper bound a 95% interval from resampling people. The majority model is the baseline."
        yield Section("Scores", [text, table])
