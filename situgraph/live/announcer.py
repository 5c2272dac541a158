"""Turns stored contexts into notifications of starts, ends and corrections.

For each category a cursor holds the instant up to which subscribers know the class. A change before it is a
correction, and is logged in the transaction that makes it. What lies after it is told as the data reach it.
"""

import json
from collections.abc import Mapping
from dataclasses import astuple, dataclass

from situgraph.kg import notifications, times
from situgraph.kg.change import Change
from situgraph.kg.notifications import Event
from situgraph.kg.ontology import CATEGORIES, HIGH_LEVEL, Category, Ontology
from situgraph.kg.store import Graph
from situgraph.kg.terms import local_name, node, person, text
from situgraph.kg.timeline import Episode, Revised, differing, touching


@dataclass
class _Cursor:
    told: int
    label: str | None  # What has started and not ended.
    until: int  # How far there is news.

    @property
    def is_active(self) -> bool:
        return self.label is not None or self.told < self.until


class Announcer:
    def __init__(self, graph: Graph, patience: int) -> None:
        self.graph = graph
        self.patience = patience  # How long after the end of its last context a stream is waited for.
        self.alarms: dict[str, int] = {}  # When, by a participant's clock, silence will be news.
        self._advanced: dict[str, int] = {}
        self._cursors: dict[str, dict[str, _Cursor]] = {}

    def unfinished(self) -> dict[str, int]:
        """Whose contexts were left open when the service last stopped, and how far they were told."""
        people = (
            self.graph.value(self.graph.value(one, "sg:participant"), "rdfs:label")
            for one in self.graph.subjects("sg:told")
        )
        told = {name: [one.told for one in self._of(name).values() if one.is_active] for name in people}
        self.alarms |= {name: max(own) + self.patience for name, own in told.items() if own}
        return {name: max(own) for name, own in told.items() if own}

    def reset(self, participant: str) -> None:
        """Go back to what is stored, after a write has failed."""
        self._cursors.pop(participant, None)
        self._advanced.pop(participant, None)
        self.alarms.pop(participant, None)

    def witness(
        self,
        change: Change,
        participant: str,
        zone: str,
        revised: Mapping[Category, Revised],
        latest: int | None = None,
    ) -> None:
        """With the participant's `latest` instant, it also advances, if it has all the contexts for that at hand."""
        self._advanced.pop(participant, None)
        cursors, events, woken = self._of(participant), [], False
        for category, own in revised.items():
            if not (spans := differing(*own)):
                continue
            cursor = cursors.setdefault(category.name, _Cursor(spans[0][0], None, spans[0][0]))
            if past := [(start, min(end, cursor.told)) for start, end in spans if start < cursor.told]:
                events.append(notifications.correction(participant, zone, category, (past[0][0], past[-1][1]), own.now))
            if ahead := [span for span in spans if span[1] > cursor.told]:
                if not cursor.is_active:
                    cursor.told, woken = max(cursor.told, ahead[0][0]), True
                cursor.until = max(cursor.until, ahead[-1][1])
        if latest is not None and all(
            (now := revised[category].now) and now[0].start <= cursor.told <= latest < now[-1].end
            for category, cursor in self._active(participant).items()
        ):
            events += self._news(participant, zone, {one: own.now for one, own in revised.items()}, latest, latest)
            self._advanced[participant] = latest
        if events or woken:
            self._log(change, participant, events)

    def advance(self, ontology: Ontology, participant: str, latest: int, now: int) -> None:
        """Tell what has become certain, given the participant's latest data and the time by their clock."""
        if self._advanced.pop(participant, None) == now:
            return
        episodes: dict[Category, list[Episode]] = {one: [] for one in CATEGORIES}
        if told := [cursor.told for cursor in self._active(participant).values()]:
            for episode in touching(self.graph, participant, (min(told), max(latest, now - self.patience, *told))):
                episodes[ontology.any_category[episode.label]].append(episode)
        zone = self.graph.value(person(participant), "sg:timeZone")
        if events := self._news(participant, zone, episodes, latest, now):
            change = Change(self.graph)
            self._log(change, participant, events)
            change.commit()

    def _active(self, participant: str) -> dict[Category, _Cursor]:
        cursors = self._of(participant)
        return {one: cursor for one in CATEGORIES if (cursor := cursors.get(one.name)) and cursor.is_active}

    def _news(
        self, participant: str, zone: str, episodes: Mapping[Category, list[Episode]], latest: int, now: int
    ) -> list[Event]:
        """Move the cursors on, and return the starts and ends that they pass."""
        active, horizon = self._active(participant), max(latest, now - self.patience)
        self.alarms.pop(participant, None)
        lasts = {one: max((own.end for own in episodes[one]), default=active[one].told) for one in active}
        expected = {one: last for one, last in lasts.items() if last + self.patience > now}

        changes: list[tuple[int, bool, Category, str]] = []
        for category, cursor in active.items():
            # A high-level context is not known beyond the end of a part whose stream may go on.
            ends = [last for one, last in expected.items() if category in (one, HIGH_LEVEL)]
            limit = min([horizon, *ends]) if ends or cursor.until > lasts[category] else lasts[category]
            edges = {cursor.told, *(edge for one in episodes[category] for edge in (one.start, one.end))}
            for instant in sorted(edge for edge in edges if cursor.told <= edge <= limit and edge not in ends):
                label = next((one.label for one in episodes[category] if one.start <= instant < one.end), None)
                if label != cursor.label:
                    changes += [
                        (instant, starts, category, one)
                        for starts, one in ((False, cursor.label), (True, label))
                        if one
                    ]
                    cursor.label = label
            cursor.told = max(cursor.told, limit)
        if waiting := [(one, cursor) for one, cursor in active.items() if cursor.is_active]:
            edges = {
                edge for one, cursor in waiting for own in episodes[one] for edge in own[:2] if edge >= cursor.told
            }
            self.alarms[participant] = min(edges, default=horizon) + self.patience
        changes.sort(key=lambda one: one[:2])
        return [
            {
                "type": "start" if starts else "end",
                "participant": participant,
                "category": category.name,
                "label": local_name(label),
                "time": stamp,
            }
            for (_, starts, category, label), stamp in zip(
                changes, times.iso([one[0] for one in changes], zone), strict=True
            )
        ]

    def _of(self, participant: str) -> dict[str, _Cursor]:
        if participant not in self._cursors:
            stored = json.loads(self.graph.value(node("cursor", participant), "sg:told") or "{}")
            self._cursors[participant] = {name: _Cursor(*own) for name, own in stored.items()}
        return self._cursors[participant]

    def _log(self, change: Change, participant: str, events: list[Event]) -> None:
        """Between two events the stored cursor may lag, since no class has changed there."""
        state = json.dumps({name: astuple(one) for name, one in self._cursors[participant].items()})
        change.put(
            node("cursor", participant), f"a sg:Cursor ; sg:participant {person(participant)} ; sg:told {text(state)}"
        )
        change.mention(person(participant))
        if events:
            notifications.append(change, events)
