"""A participant's contexts over time: splicing in low-level ones, and deriving the high-level ones."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyoxigraph as ox
from numpy.typing import NDArray

from situgraph.kg import times
from situgraph.kg.change import Change, Write
from situgraph.kg.ontology import CATEGORIES, HIGH_LEVEL, LOW_LEVEL, UNIDENTIFIED, UNKNOWN, Category
from situgraph.kg.reasoner import Classifier, combination_node, moments
from situgraph.kg.store import Graph, term
from situgraph.kg.terms import node, person
from situgraph.kg.times import Instants, Span

PIECE = 10 * times.DAY  # The most that is rewritten at once.


class Episode(NamedTuple):
    start: int
    end: int
    label: str


class Revised(NamedTuple):
    """One category's contexts in some stretch of time."""

    before: list[Episode]
    now: list[Episode]


# It may add to the change that stores the contexts. It is given their participant and zone.
Witness = Callable[[Change, str, str, Mapping[Category, Revised]], None]


def touching(graph: Graph, participant: str, span: Span) -> list[Episode]:
    """The contexts that overlap a span or meet it at either end. The cost does not grow with the store."""
    named = graph.named_within(node("context", participant), participant, (span[0] - 1, span[1] + 1), "sg:contextHour")
    starts = {iri: start for iri, steps in named if (start := int(steps[-1])) <= span[1]}
    # A reader beside the service may find a context gone by now.
    stamps = {iri: end for iri, end in zip(starts, graph.values(list(starts), "sg:hasEndTime"), strict=True) if end}
    ends = {
        iri: end for iri, end in zip(stamps, times.parse([*stamps.values()]).tolist(), strict=True) if end >= span[0]
    }
    labels = zip(ends, graph.values(list(ends), "sg:label"), strict=True)
    return sorted(Episode(starts[iri], ends[iri], label) for iri, label in labels if label)


def joined(episodes: Iterable[Episode]) -> list[Episode]:
    """Episodes in order, with neighbours of one label made one: a context starts only at a change."""
    result: list[Episode] = []
    for episode in sorted(episodes):
        if result and result[-1].label == episode.label and result[-1].end >= episode.start:
            result[-1] = result[-1]._replace(end=max(episode.end, result[-1].end))
        else:
            result.append(episode)
    return result


def within(episodes: Iterable[Episode], span: Span) -> list[Episode]:
    """The episodes cut to a span."""
    cut = (Episode(max(one.start, span[0]), min(one.end, span[1]), one.label) for one in episodes)
    return [one for one in cut if one.start < one.end]


def differing(before: list[Episode], now: list[Episode]) -> list[Span]:
    """Where two sequences of episodes, each in order, do not give the same label."""
    if before == now:
        return []
    edges = np.unique([edge for one in (*before, *now) for edge in (one.start, one.end)])
    unlike = np.flatnonzero(label_at(before, edges[:-1]) != label_at(now, edges[:-1]))
    return times.coalesce(zip(edges[unlike].tolist(), edges[unlike + 1].tolist(), strict=True))


def label_at(episodes: list[Episode], instants: Instants) -> NDArray[np.object_]:
    """The label of the episode that covers each instant, or `UNKNOWN`. The episodes are in order."""
    starts, ends, labels = zip(Episode(0, np.iinfo(np.int64).min, UNKNOWN), *episodes, strict=True)
    position = np.searchsorted(np.array(starts[1:], dtype=np.int64), instants, side="right")
    return np.array(labels, dtype=object)[np.where(np.array(ends)[position] > instants, position, 0)]


class Timeline:
    def __init__(self, classifier: Classifier, participant: str, zone: str, *witnesses: Witness) -> None:
        self.witnesses = witnesses
        self.classifier = classifier
        self.graph = classifier.ontology.graph
        self.participant = participant
        self.zone = zone
        self._stems = {one: node("context", participant, one.name)[:-1] for one in CATEGORIES}

    def rewrite(self, span: Span, labels: Mapping[Category, list[Episode]]) -> int:
        """Make these the low-level contexts within a span, and repair every context that this touches.

        Returns how many high-level contexts now lie there.
        """
        start, end = span
        stored = self._stored(span)
        low = {
            category: joined(
                [one._replace(end=start) for one in stored[category] if one.start < start]
                + labels.get(category, [])
                + [one._replace(start=end) for one in stored[category] if one.end > end]
            )
            for category in LOW_LEVEL
        }
        # A context is named by its start. Where that has moved, the links to it must follow as far as it reaches.
        reach = max([end, *(low[one][-1].end for one in LOW_LEVEL if low[one] and low[one][-1] not in stored[one])])
        if reach > end:
            for category, later in self._stored((end, reach)).items():
                stored[category] += [one for one in later if one.start > end]
                if category in low:
                    low[category] += [one for one in later if one.start > end]
        first = min([start, *(one.start for one in stored[HIGH_LEVEL])])
        last = max([reach, *(one.end for one in stored[HIGH_LEVEL])])

        change = Change(self.graph)
        change.mention(person(self.participant))
        high, links = self._high_level(change, low, (first, last))
        # What starts after all that is stored may follow in bulk: nothing earlier links to it, and if it is lost in a
        # crash, the next run makes it again.
        frontier = max((one.end for own in stored.values() for one in own), default=start - 1)
        for category, own in (*low.items(), (HIGH_LEVEL, high)):
            at_once = (one.start for one in (*stored[category], *own) if one.start <= frontier)
            described = self._describe(change, category, own, links if category is HIGH_LEVEL else [""] * len(own))
            change.replace((self._node(category, instant) for instant in at_once), described)
        for witness in self.witnesses:
            revised = {category: Revised(stored[category], low.get(category, high)) for category in CATEGORIES}
            witness(change, self.participant, self.zone, revised)
        if write := change.prepare(piecewise=True):
            write.apply(self.graph, in_order=True)  # Parts go before what links to them.
        return len(high)

    def reclassify(self, span: Span) -> int:
        """Derive the high-level contexts of a span again, from the low-level ones that are stored."""
        return self.rewrite(span, {category: within(own, span) for category, own in self._stored(span).items()})

    def relabel(self, contexts: list[Episode], labels: Mapping[int, str]) -> None:
        """Give those of some consecutive high-level contexts that start at these instants another class.

        The built-in shapes ask the same of every such step from one class to another, so one context of each is
        validated whole. That makes it ten times faster than `reclassify`.
        """
        change, removed, added = Change(self.graph), set[ox.Quad](), set[ox.Quad]()
        steps: dict[tuple[str, str], list[int]] = {}
        for one in contexts:
            if one.start in labels:
                steps.setdefault((one.label, labels[one.start]), []).append(one.start)
        for step, starts in steps.items():
            first = self._node(HIGH_LEVEL, starts[0])
            old, new = (
                {("sg:label", one), *(("rdf:type", own) for own in self._types(HIGH_LEVEL, one))} for one in step
            )
            # The stored types count, since a class that is gone no longer says what it fell under.
            old |= {("rdf:type", one) for one in self.graph.targets(first, "rdf:type")}
            change.amend(first, {"sg:label": step[1], "rdf:type": ", ".join(self._types(HIGH_LEVEL, step[1]))})
            change.mention(
                step[1], *(str(one.object) for one in self.graph.facts(first) if type(one.object) is ox.NamedNode)
            )
            nodes = [term(self._node(HIGH_LEVEL, start)) for start in starts[1:]]
            for quads, facts in ((removed, old - new), (added, new - old)):
                quads.update(ox.Quad(one, term(edge), term(target)) for edge, target in facts for one in nodes)
        for witness in self.witnesses:
            now = [one._replace(label=labels.get(one.start, one.label)) for one in contexts]
            witness(change, self.participant, self.zone, {HIGH_LEVEL: Revised(contexts, now)})
        if write := change.prepare():
            Write(write.removed | removed, write.added | added, []).apply(self.graph)

    def _types(self, category: Category, label: str) -> list[str]:
        return [category.iri, *([] if label == UNIDENTIFIED else [label, *self.classifier.ontology.within[label]])]

    def _stored(self, span: Span) -> dict[Category, list[Episode]]:
        stored: dict[Category, list[Episode]] = {category: [] for category in CATEGORIES}
        for episode in touching(self.graph, self.participant, span):
            stored[self.classifier.ontology.any_category[episode.label]].append(episode)
        return stored

    def _high_level(
        self, change: Change, low: Mapping[Category, list[Episode]], span: Span
    ) -> tuple[list[Episode], list[str]]:
        """One context between each two instants at which any part starts or ends, or the clock changes the class."""
        edges = {edge for episodes in low.values() for one in episodes for edge in (one.start, one.end)}
        edges.update(span)  # The part that ends the last context may lie beyond those at hand.
        starts = {category: [one.start for one in low[category]] for category in LOW_LEVEL}

        def part_at(category: Category, instant: int) -> Episode | None:
            position = bisect_right(starts[category], instant) - 1
            return low[category][position] if position >= 0 and low[category][position].end > instant else None

        stretches = [
            (parts, list(moments(self.classifier.ontology.definitions, self.zone, start, end, labels)))
            for start, end in pairwise(sorted(edge for edge in edges if span[0] <= edge <= span[1]))
            if any(parts := [part_at(category, start) for category in LOW_LEVEL])
            and (labels := tuple(part.label if part else None for part in parts))
        ]
        answers = self.classifier.classify(combination for _, own in stretches for *_, combination in own)
        episodes, links = [], []
        for parts, own in stretches:
            answer = combination_node(own[0][2][: len(LOW_LEVEL)])
            nodes = {one.part: self._node(one, part.start) for one, part in zip(LOW_LEVEL, parts, strict=True) if part}
            link = f" ; sg:combination {answer}" + "".join(f" ; {edge} {iri}" for edge, iri in nodes.items())
            for episode in joined(Episode(start, end, answers[combination]) for start, end, combination in own):
                episodes.append(episode)
                links.append(link)
            change.mention(answer, *nodes.values())
        return episodes, links

    def _node(self, category: Category, start: int) -> str:
        return f"{self._stems[category]}/{start}>"

    def _describe(
        self, change: Change, category: Category, episodes: list[Episode], links: list[str]
    ) -> dict[str, str]:
        if not episodes:
            return {}
        owner = person(self.participant)
        types = {label: ", ".join(self._types(category, label)) for label in {one.label for one in episodes}}
        change.mention(*types)
        # Local offsets let SPARQL's HOURS() and DAY() answer in the participant's own time.
        intervals = times.intervals(
            self.participant,
            [one.start for one in episodes],
            [one.end for one in episodes],
            "sg:contextHour",
            self.zone,
        )
        return {
            self._node(category, one.start): (
                f"a {types[one.label]} ; sg:label {one.label} ; sg:isContextOf {owner} ; {interval}{link}"
            )
            for one, interval, link in zip(episodes, intervals, links, strict=True)
        }
