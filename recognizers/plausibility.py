"""Which activities the ontology makes plausible in a place."""

from collections.abc import Callable, Iterable, Mapping
from itertools import product

import numpy as np
from numpy.typing import NDArray

from situgraph.kg.ontology import LOW_LEVEL, UNIDENTIFIED, UNKNOWN, Ontology
from situgraph.kg.owl.definitions import Combination
from situgraph.kg.timeline import Episode, label_at
from situgraph.kg.times import Instants

Classify = Callable[[Iterable[Combination]], Mapping[Combination, str | None]]


class Plausibility:
    """An activity suits a place if the reasoner gives the two a class that the activity alone does not get.

    Sitting suits the Office, since that is OfficeWork. LyingDown does not: it is Inactivity there as anywhere.
    Where definitions use the clock, any time will do.
    """

    def __init__(self, ontology: Ontology, classify: Classify) -> None:
        self.ontology, self.classify = ontology, classify
        self._suited: dict[str, set[str]] = {UNKNOWN: set()}

    def suits(self, places: list[Episode], instants: Instants, labels: list[str]) -> NDArray[np.bool_]:
        """For each instant and label."""
        where = label_at(places, instants).tolist()
        distinct = {place: row for row, place in enumerate(dict.fromkeys(where))}
        if new := distinct.keys() - self._suited.keys():
            self._ask(new)
        table = [[self.ontology.read_as(label) in self._suited[place] for label in labels] for place in distinct]
        return np.array(table, dtype=bool)[[distinct[place] for place in where]]

    def _ask(self, places: set[str]) -> None:
        choices = self.ontology.definitions.choices()
        # One run of the reasoner serves all the places that anyone has been to.
        places |= {label for label in self.ontology.labels_in_use() if label in choices[1]}
        cases = list(product(filter(None, choices[0]), product(*choices[len(LOW_LEVEL) :])))
        answers = self.classify((one, place, None, *time) for one, time in cases for place in (None, *places))
        for place in places:
            self._suited[place] = {
                one
                for one, time in cases
                if answers[one, place, None, *time] not in (UNIDENTIFIED, answers[one, None, None, *time])
            }
