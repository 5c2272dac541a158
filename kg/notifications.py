"""The log of what subscribers are told. It lies in the graph, so that nothing is missed across a restart."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from situgraph.kg import times
from situgraph.kg.change import Change
from situgraph.kg.ontology import Category
from situgraph.kg.store import Graph
from situgraph.kg.terms import local_name, node, person, text
from situgraph.kg.timeline import Episode, Revised, differing, joined, within
from situgraph.kg.times import Span

Event = dict[str, Any]

_LOG = node("notifications")
# Reading a value steps over all that it has replaced, so the counter moves to a new node now and then.
_PAGE = 128
# A larger correction only names its span, or the log would be a second copy of the history.
MOST_CONTEXTS = 200


def is_kept(graph: Graph) -> bool:
    """A store has a log from the first time that it is served."""
    return graph.value(_LOG, "sg:sequence") is not None


def latest(graph: Graph) -> int:
    return int(graph.value(node("notifications", graph.value(_LOG, "sg:sequence")), "sg:sequence") or 0)


def append(change: Change, events: Iterable[Event]) -> None:
    """Add events to the log, once for each change. Only one thread may do so."""
    before = number = latest(change.graph)
    for event in events:
        number += 1
        facts = f"a sg:Notification ; sg:event {text(json.dumps({'id': number, **event}, ensure_ascii=False))}"
        if "participant" in event:
            facts += f" ; sg:participant {person(event['participant'])}"
            change.mention(person(event["participant"]))
        change.put(node("notification", number), facts)
    change.put(node("notifications", number // _PAGE), f"sg:sequence {number}")
    if not before or before // _PAGE != number // _PAGE:
        change.put(_LOG, f"sg:sequence {number // _PAGE}")


def read(graph: Graph, after: int, through: int) -> list[Event]:
    """Those of a forgotten participant leave a gap in the numbers."""
    stored = graph.values([node("notification", number + 1) for number in range(after, through)], "sg:event")
    return [json.loads(one) for one in stored if one is not None]


def correction(participant: str, zone: str, category: Category, span: Span, now: Iterable[Episode]) -> Event:
    """That a span which subscribers may know of has other classes than before."""
    episodes = joined(within(now, span))
    shown = episodes[:MOST_CONTEXTS]
    stamps = times.iso([*span, *(edge for one in shown for edge in (one.start, one.end))], zone)
    contexts = [
        {"label": local_name(one.label), "start": start, "end": end}
        for one, start, end in zip(shown, stamps[2::2], stamps[3::2], strict=True)
    ]
    return {
        "type": "correction",
        "participant": participant,
        "category": category.name,
        "start": stamps[0],
        "end": stamps[1],
        "contexts": contexts if len(shown) == len(episodes) else None,
    }


def correct(change: Change, participant: str, zone: str, revised: Mapping[Category, Revised]) -> None:
    """Tell of contexts that were rewritten outside the stream: after a file, a new model or new definitions."""
    spans = {category: differing(*own) for category, own in revised.items()}
    if events := [
        correction(participant, zone, category, (own[0][0], own[-1][1]), revised[category].now)
        for category, own in spans.items()
        if own
    ]:
        append(change, events)
