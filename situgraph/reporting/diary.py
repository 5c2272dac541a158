"""One person's contexts, read once and laid over their local days."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from situgraph.kg import timeline
from situgraph.kg.ontology import HIGH_LEVEL, UNKNOWN, Category, Ontology
from situgraph.kg.terms import person
from situgraph.kg.times import HOUR

CELL_MINUTES = 5


@dataclass(frozen=True)
class Diary:
    participant: str
    zone: str
    days: pd.DataFrame  # `date`, `start` and `end`, in order.
    contexts: pd.DataFrame  # `category`, `label`, `start` and `end`, in order.

    @classmethod
    def read(cls, ontology: Ontology, participant: str, zone: str) -> Self:
        days, contexts = (
            ontology.graph.select(name, person=person(participant)).sort_values("start", ignore_index=True)
            for name in ("internal/local-days", "internal/own-contexts")
        )
        names = {label: category.name for label, category in ontology.categories.items()}
        return cls(participant, zone, days, contexts.assign(category=contexts.label.map(names)))

    def of(self, category: Category) -> pd.DataFrame:
        return self.contexts[self.contexts.category == category.name]

    def hours(self, category: Category) -> pd.Series:
        """By label."""
        own = self.of(category)
        return (own.end - own.start).groupby(own.label).sum() / HOUR

    @property
    def day_hours(self) -> NDArray[np.float64]:
        return np.asarray((self.days.end - self.days.start) / HOUR)

    @property
    def observed_hours(self) -> NDArray[np.float64]:
        """For each day. There is a high-level context wherever there is any other."""
        edges = self.of(HIGH_LEVEL)[["start", "end"]].to_numpy().ravel()
        if not len(edges):
            return np.zeros(len(self.days))
        steps = np.diff(edges, prepend=edges[0])
        steps[::2] = 0
        before, after = (np.interp(self.days[edge], edges, steps.cumsum()) for edge in ("start", "end"))
        return np.asarray((after - before) / HOUR)

    def raster(self, category: Category) -> NDArray[np.object_]:
        """The label in each cell of the clock, a row for each day. A repeated hour shows its first pass."""
        minutes = pd.to_timedelta(np.arange(CELL_MINUTES / 2, 24 * 60, CELL_MINUTES), "min").to_numpy()
        clocks = pd.DatetimeIndex((self.days.date.to_numpy("M8[D]")[:, None] + minutes).ravel()).as_unit("us")
        instants = clocks.tz_localize(self.zone, ambiguous=np.ones(len(clocks), bool), nonexistent="NaT")
        episodes = [timeline.Episode(*row) for row in self.of(category)[["start", "end", "label"]].to_numpy().tolist()]
        labels = np.where(instants.isna(), UNKNOWN, timeline.label_at(episodes, instants.asi8))
        return labels.reshape(len(self.days), len(minutes))
