"""What a recognizer promises.

Its decisions in a span depend on nothing but its model and the windows that it says it needs. That is why data
may arrive in any order: whatever they affect is simply decided again.
"""

from abc import ABC, abstractmethod
from typing import ClassVar

import pandas as pd

from situgraph.kg import times
from situgraph.kg.ontology import Category
from situgraph.kg.store import Graph
from situgraph.kg.times import Span
from situgraph.kg.windows import Modality, Windows

COLUMNS = ["start", "end", "label", "confidence", "evidence"]


class Recognizer(ABC):
    name: ClassVar[str]
    category: ClassVar[Category]
    modality: ClassVar[Modality]  # The kind of data that it subscribes to.
    cure: ClassVar[str]  # What a user must do if it has no model.
    # Whether one model serves everyone, and a decision rests only on windows that start with it. `decide` is then
    # given the windows of many people at once, and its frame names the `participant`.
    pooled: ClassVar[bool] = False

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.unseen = 0  # Windows from sensors that its model knows nothing of.

    @abstractmethod
    def model_node(self, participant: str) -> str | None:
        """The stored `sg:Model` to use for a participant. When it changes, all their data are decided anew."""

    @abstractmethod
    def decide(self, participant: str, windows: Windows, span: Span) -> pd.DataFrame:
        """The decisions that start in a span, with `COLUMNS`. `end` says how long each holds."""

    def affected(self, span: Span) -> Span:
        """Where decisions may change when data change in a span."""
        return times.widen(span, self.modality.length)

    def needed(self, span: Span) -> Span:
        """Where the windows start on which the decisions in a span depend."""
        return span

    def held(self, span: Span) -> Span:
        """The time over which the decisions that start in a span may hold."""
        return span


def evidence(model: str, windows: list[str]) -> str:
    return f"sosa:usedProcedure {model} ; prov:used {', '.join(windows)}"
