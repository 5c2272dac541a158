"""Hands each kind of data to the recognizers that subscribe to it, and stores what they decide.

The buffer is the graph itself: a window that still lacks samples is stored, and held back until it is full.
"""

import logging
from collections.abc import Iterable, Iterator

import pandas as pd

from situgraph.kg import arrivals, decisions, times
from situgraph.kg.change import Change
from situgraph.kg.times import Span
from situgraph.kg.windows import Windows
from situgraph.recognizers.base import COLUMNS, Recognizer

log = logging.getLogger(__name__)


def decide(recognizer: Recognizer, participant: str, span: Span) -> pd.DataFrame:
    """A recognizer's decisions in a span, from the full windows that it needs."""
    if recognizer.model_node(participant):
        windows = Windows.within(recognizer.graph, participant, recognizer.modality, recognizer.needed(span)).full()
        if len(windows):
            return recognizer.decide(participant, windows, span)
    return pd.DataFrame(columns=COLUMNS)


class Router:
    def __init__(self, recognizers: Iterable[Recognizer]) -> None:
        self.recognizers = list(recognizers)
        self.waiting: dict[Recognizer, set[str]] = {}  # Whose data found no model.

    def plan(self, checkpoints: arrivals.Checkpoints, arrived: pd.DataFrame) -> Iterator[tuple[Recognizer, Span]]:
        """Which recognizer must decide which spans of one participant, given their arrivals."""
        graph, participant = checkpoints.graph, checkpoints.participant
        days = arrivals.occupied(graph, participant)
        for recognizer in self.recognizers:
            modality = recognizer.modality
            if modality.kind not in days:
                continue
            model = recognizer.model_node(participant)
            if model is None:
                self.waiting.setdefault(recognizer, set()).add(participant)
            own = arrived[arrived.kind == modality.kind]
            spans = list(zip(own.start.tolist(), own.end.tolist(), strict=True))
            if model is None and checkpoints.basis(recognizer.name) is None:
                continue
            if checkpoints.outdated(recognizer.name, model or "none"):
                spans = days[modality.kind]
            for span in times.pieces(map(recognizer.affected, spans), modality.piece):
                yield recognizer, span

    def revise(self, recognizer: Recognizer, participant: str, span: Span) -> tuple[Change, int]:
        """The change that replaces a recognizer's decisions in a span, and how many it then has there."""
        graph = recognizer.graph
        change = Change(graph)
        stored = decisions.read(graph, participant, span)
        old = stored.decision[
            (stored.recognizer == decisions.recognizer_node(recognizer.name)) & (stored.start >= span[0])
        ]
        made = decide(recognizer, participant, span)
        if model := recognizer.model_node(participant):
            change.mention(model)
        change.replace(old, decisions.describe(change, participant, recognizer.name, made) if len(made) else {})
        return change, len(made)

    def report_undecided(self) -> None:
        for recognizer in self.recognizers:
            if recognizer.unseen:
                message = "%s passed over %d windows from a device that its model was not trained on."
                log.warning(message, recognizer.name, recognizer.unseen)
        for recognizer, people in self.waiting.items():
            who = ", ".join(sorted(people)[:3]) + (f" and {len(people) - 3} more" if len(people) > 3 else "")
            log.warning("%s has no model for the data of %s. %s", recognizer.name, who, recognizer.cure)
