"""Hands each kind of data to the recognizers that subscribe to it, and stores what they decide.

The buffer is the graph itself: a window that still lacks samples is stored, and held back until it is full.
"""

import logging
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from situgraph.kg import arrivals, decisions, times
from situgraph.kg.change import Change
from situgraph.kg.terms import decimal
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


class Step(NamedTuple):
    recognizer: Recognizer
    participant: str
    span: Span


class Revision(NamedTuple):
    change: Change
    decisions: int  # How many now lie in the spans.
    differences: list[tuple[str, Span]]  # Whose decisions are not as they were, and where.


class Router:
    def __init__(self, recognizers: Iterable[Recognizer]) -> None:
        self.recognizers = list(recognizers)
        self.waiting: dict[Recognizer, set[str]] = {}  # Whose data found no model.

    def plan(self, checkpoints: arrivals.Checkpoints, arrived: Mapping[str, list[Span]]) -> Iterator[Step]:
        """What must be decided for a participant, given the spans in which each kind of their data has changed."""
        graph, participant = checkpoints.graph, checkpoints.participant
        for recognizer in self.recognizers:
            modality = recognizer.modality
            if (spans := arrived.get(modality.kind)) is None:
                continue
            model = recognizer.model_node(participant)
            if model is None:
                self.waiting.setdefault(recognizer, set()).add(participant)
            if model is None and checkpoints.basis(recognizer.name) is None:
                continue
            if checkpoints.outdated(recognizer.name, model or "none"):
                spans = arrivals.hours_with_windows(graph, participant, modality.kind)
            for span in times.pieces(map(recognizer.affected, spans), modality.piece):
                yield Step(recognizer, participant, span)

    def pools(self, steps: Iterable[Step]) -> list[list[Step]]:
        """Steps to take together. A few windows cost nearly as much as a few hundred."""
        pools: list[list[Step]] = []
        room = 0
        for step in sorted(steps, key=lambda one: self.recognizers.index(one.recognizer)):
            length = step.span[1] - step.span[0]
            if not (pools and step.recognizer.pooled and step.recognizer is pools[-1][0].recognizer and length <= room):
                pools.append([])
                room = step.recognizer.modality.piece
            pools[-1].append(step)
            room -= length
        return pools

    def revise(self, pool: list[Step]) -> Revision:
        """Replace a recognizer's decisions in the spans of a pool."""
        recognizer = pool[0].recognizer
        change, count, differences = Change(recognizer.graph), 0, []
        for (_, participant, span), made in zip(pool, _decided(pool), strict=True):
            old = decisions.read(recognizer.graph, participant, span, recognizer.name)
            old = old.where(old.start >= span[0])
            if model := recognizer.model_node(participant):
                change.mention(model)
            new = decisions.describe(change, participant, recognizer.name, made) if made["start"] else {}
            change.replace(old.decision, new)
            count += len(new)
            unlike = _votes({name: column.tolist() for name, column in old._asdict().items()}) ^ _votes(made)
            differences += [(participant, one) for one in times.coalesce((start, end) for start, end, *_ in unlike)]
        return Revision(change, count, differences)

    def report_undecided(self) -> None:
        for recognizer in self.recognizers:
            if recognizer.unseen:
                message = "%s passed over %d windows from a device that its model was not trained on."
                log.warning(message, recognizer.name, recognizer.unseen)
        for recognizer, people in self.waiting.items():
            who = ", ".join(sorted(people)[:3]) + (f" and {len(people) - 3} more" if len(people) > 3 else "")
            log.warning("%s has no model for the data of %s. %s", recognizer.name, who, recognizer.cure)


def _decided(pool: list[Step]) -> Iterator[dict[str, list[Any]]]:
    """The columns of each step's decisions."""
    recognizer, participant, _ = pool[0]
    if len(pool) == 1:
        yield decide(*pool[0]).to_dict("list")
        return
    made = pd.DataFrame(columns=[*COLUMNS, "participant"])
    spans = [(one.participant, one.span) for one in pool]
    if recognizer.model_node(participant) and len(
        windows := Windows.of_several(recognizer.graph, recognizer.modality, spans).full()
    ):
        made = recognizer.decide(participant, windows, (windows.table.start.min(), windows.table.end.max()))
    columns = {name: made[name].to_numpy() for name in made}
    people = made.groupby("participant").indices
    for participant, (start, end) in spans:
        rows = people.get(participant, np.zeros(0, dtype=int))
        rows = rows[(columns["start"][rows] >= start) & (columns["start"][rows] < end)]
        yield {name: column[rows].tolist() for name, column in columns.items()}


def _votes(columns: Mapping[str, list[Any]]) -> set[tuple[int, int, str, str, str]]:
    """All that the unifier is told."""
    others = [one or "" for one in columns.get("alternatives", [""] * len(columns["start"]))]
    confidences = map(decimal, columns["confidence"])
    return set(zip(columns["start"], columns["end"], columns["label"], confidences, others, strict=True))
