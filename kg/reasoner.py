"""High-level classification by HermiT.

HermiT takes a second to start and does not scale with individuals. So each distinct combination of labels is
put to it once, as a class that is closed to exactly those parts, and its answers are kept in the graph.
"""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import product
from math import prod
from zoneinfo import ZoneInfo

from situgraph.kg.change import Change
from situgraph.kg.errors import OntologyError
from situgraph.kg.ontology import LOW_LEVEL, Ontology
from situgraph.kg.owl.definitions import Combination, Definitions, in_words
from situgraph.kg.terms import digest, node, sg, text
from situgraph.kg.times import SECOND

Answers = Mapping[Combination, str | None]

_BATCH = 2_500
_DAY_PARTS = [sg(name) for name in ("Night", "Morning", "Afternoon", "Evening")]


class UnansweredError(Exception):
    """A classifier that may not wait for the reasoner has met new combinations."""

    def __init__(self, combinations: list[Combination]) -> None:
        self.combinations = combinations


class Classifier:
    """Looks up the class of combinations, and asks the reasoner about those it has not seen."""

    def __init__(self, ontology: Ontology, *, waits: bool = True) -> None:
        self.ontology = ontology
        self.waits = waits
        self._answers = dict(ontology.graph.rows("internal/combinations", version=text(ontology.version)))

    def classify(self, combinations: Iterable[Combination]) -> dict[Combination, str]:
        wanted = set(combinations)
        if missing := self.unanswered(wanted):
            if not self.waits:
                raise UnansweredError(missing)
            self.learn(reason(self.ontology.definitions, missing + self.likely()))
            require_answers(self.unanswered(missing))
        return {one: self._answers[combination_node(one)] for one in wanted}

    def consider(self, combinations: Iterable[Combination]) -> Answers:
        """Classes for combinations that nobody has had, which are not worth storing."""
        wanted = list(combinations)
        known = {one: self._answers.get(combination_node(one)) for one in wanted}
        return known | reason(self.ontology.definitions, self.unanswered(wanted))

    def unanswered(self, combinations: Iterable[Combination]) -> list[Combination]:
        return [one for one in combinations if combination_node(one) not in self._answers]

    def likely(self, *, unseen: bool = False) -> list[Combination]:
        """What else the labels in use could form, since one more question costs far less than one more start.

        With `unseen`, all labels count, if they are few enough.
        """
        used = {None, *self.ontology.labels_in_use()}
        choices = self.ontology.definitions.choices()
        if not unseen or prod(map(len, choices)) > _BATCH:
            choices[: len(LOW_LEVEL)] = [[one for one in own if one in used] for own in choices[: len(LOW_LEVEL)]]
        if prod(map(len, choices)) > _BATCH:
            return []
        return self.unanswered(one for one in product(*choices) if any(one[: len(LOW_LEVEL)]))

    def learn(self, answers: Answers) -> None:
        """Keep the reasoner's answers. Contexts link to the combination of their parts, without the time."""
        change = Change(self.ontology.graph)
        found = {one: label for one, label in answers.items() if label}
        for combination, label in ({one[: len(LOW_LEVEL)]: None for one in found} | found).items():
            change.put(
                combination_node(combination),
                f"a sg:Combination ; sg:ontologyVersion {text(self.ontology.version)}"
                + f" ; sg:label {label}" * bool(label)
                + "".join(f" ; sg:partLabel {part}" for part in combination if part),
            )
        change.commit()
        self._answers |= {combination_node(one): label for one, label in found.items()}


@lru_cache(maxsize=1 << 16)
def combination_node(combination: Combination) -> str:
    """It is the same under all definitions, so new ones rewrite only the contexts whose class changes."""
    return node("combination", digest(*combination))


def reason(definitions: Definitions, combinations: Iterable[Combination]) -> dict[Combination, str | None]:
    """The class of each combination, `UNIDENTIFIED` for none, or `None` if it contradicts the definitions."""
    distinct = sorted(set(combinations), key=str)
    batches = (definitions.classify(distinct[first : first + _BATCH]) for first in range(0, len(distinct), _BATCH))
    return {one: ranked[0] if ranked else None for batch in batches for one, ranked in batch.items()}


def require_answers(unanswered: Iterable[Combination]) -> None:
    for combination in unanswered:
        raise OntologyError(f"The definitions contradict each other for {in_words(combination)}. Correct them.")


def moments(
    definitions: Definitions, zone: str, start: int, end: int, parts: Combination
) -> Iterator[tuple[int, int, Combination]]:
    """A stretch with unchanging parts, cut wherever the clock could change its class."""
    if not definitions.timed:
        yield start, end, parts
        return
    while start < end:
        local = datetime.fromtimestamp(start // SECOND, ZoneInfo(zone))
        following = local.replace(hour=local.hour // 6 * 6, minute=0, second=0) + timedelta(hours=6)
        stop = min(end, max(int(following.replace(fold=local.fold).timestamp()) * SECOND, start + SECOND))
        yield start, stop, (*parts, _DAY_PARTS[local.hour // 6], sg("Weekend" if local.weekday() >= 5 else "Weekday"))
        start = stop
