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
from situgraph.kg.overlap import ahead
from situgraph.kg.terms import decimal
from situgraph.kg.times import Span
from situgraph.kg.windows import Windows
from situgraph.recognizers.base import COLUMNS, Recognizer

log = logging.getLogger(__name__)


class Step(NamedTuple):
    recognizer: Recognizer
    participant: str
    span: Span


class Revision(NamedTuple):
    """The decisions that a step's span has, and those that it should have."""

    step: Step
    before: decisions.Decisions
    now: dict[str, list[Any]]  # Columns.

    def describe(self, change: Change) -> None:
        recognizer, participant, _ = self.step
        if model := recognizer.model_node(participant):
            change.mention(model)
        new = decisions.describe(change, participant, recognizer.name, self.now) if self.now["start"] else {}
        change.replace(self.before.decision, new)

    def differences(self) -> list[Span]:
        unlike = _votes({name: column.tolist() for name, column in self.before._asdict().items()}) ^ _votes(self.now)
        return times.coalesce((start, end) for start, end, *_ in unlike)


def decide(recognizer: Recognizer, participant: str, span: Span) -> pd.DataFrame:
    """A recognizer's decisions in a span."""
    pool = [Step(recognizer, participant, span)]
    return _decide(pool, _needed(pool))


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

    def _pools(self, steps: Iterable[Step]) -> list[list[Step]]:
        """Steps to take together. A few windows cost nearly as much as a few hundred."""
        pools: list[list[Step]] = []
        room = 0
        # Sparse data go first: looking for their old decisions means passing over all others of the same hours.
        order = sorted(self.recognizers, key=lambda one: -one.modality.piece)
        for step in sorted(steps, key=lambda one: order.index(one.recognizer)):
            length = step.span[1] - step.span[0]
            if not (pools and step.recognizer.pooled and step.recognizer is pools[-1][0].recognizer and length <= room):
                pools.append([])
                room = step.recognizer.modality.piece
            pools[-1].append(step)
            room -= length
        return pools

    def revisions(self, steps: Iterable[Step]) -> Iterator[Revision]:
        """One for each step."""
        pools = self._pools(steps)
        for pool, windows in zip(pools, ahead(_needed, pools), strict=True):
            for step, made in zip(pool, _by_step(pool, _decide(pool, windows)), strict=True):
                old = decisions.read(step.recognizer.graph, step.participant, step.span, step.recognizer.name)
                yield Revision(step, old.where(old.start >= step.span[0]), made)

    def report_undecided(self) -> None:
        for recognizer in self.recognizers:
            if recognizer.unseen:
                message = "%s passed over %d windows from a device that its model was not trained on."
                log.warning(message, recognizer.name, recognizer.unseen)
        for recognizer, people in self.waiting.items():
            who = ", ".join(sorted(people)[:3]) + (f" and {len(people) - 3} more" if len(people) > 3 else "")
            log.warning("%s has no model for the data of %s. %s", recognizer.name, who, recognizer.cure)


def _needed(pool: list[Step]) -> Windows | None:
    """The full windows on which a pool's decisions rest, if there is a model for them."""
    recognizer, participant, _ = pool[0]
    if not recognizer.model_node(participant):
        return None
    spans = [(one.participant, recognizer.needed(one.span)) for one in pool]
    return Windows.of_several(recognizer.graph, recognizer.modality, spans).full()


def _decide(pool: list[Step], windows: Windows | None) -> pd.DataFrame:
    recognizer, participant, span = pool[0]
    if not windows:
        return pd.DataFrame(columns=COLUMNS)
    if len(pool) > 1:
        span = windows.table.start.min(), windows.table.end.max()
    return recognizer.decide(participant, windows, span)


def _by_step(pool: list[Step], made: pd.DataFrame) -> Iterator[dict[str, list[Any]]]:
    """The columns of each step's decisions."""
    if len(pool) == 1 or made.empty:
        yield from [made.to_dict("list")] * len(pool)
        return
    columns = {name: made[name].to_numpy() for name in made}
    people = made.groupby("participant").indices
    for _, participant, (start, end) in pool:
        rows = people.get(participant, np.zeros(0, dtype=int))
        rows = rows[(columns["start"][rows] >= start) & (columns["start"][rows] < end)]
        yield {name: column[rows].tolist() for name, column in columns.items()}


def _votes(columns: Mapping[str, list[Any]]) -> set[tuple[int, int, str, str, str]]:
    """All that the unifier is told."""
    others = [one or "" for one in columns.get("alternatives", [""] * len(columns["start"]))]
    confidences = map(decimal, columns["confidence"])
    return set(zip(columns["start"], columns["end"], columns["label"], confidences, others, strict=True))
