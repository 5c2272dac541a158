"""Each participant's local days as nodes, so that SPARQL can count by day across midnight and clock changes."""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from itertools import pairwise
from zoneinfo import ZoneInfo

from situgraph.kg import times
from situgraph.kg.change import Change
from situgraph.kg.store import Graph
from situgraph.kg.terms import node, person, text
from situgraph.kg.times import HOUR, SECOND, Span

# A longer silence is a break in the study, or lies between a recording without a clock (1970) and the others.
LONGEST_SILENCE_DAYS = 31


def cover(graph: Graph, participant: str, zone: str, span: Span) -> None:
    """Bring a participant's days up to date after their contexts have changed in a span, or their zone has.

    There is a node for each day with a window or a context, and for the silent days between two of those. It costs
    a few lookups for each day of the span if nothing has to change.
    """
    touched = set(_dates(zone, times.widen(span, HOUR)))
    if all(
        graph.value(_node(participant, day), "sg:timeZone")
        == (zone if _has_data(graph, participant, zone, day) else None)
        for day in touched
    ):
        return
    stored = graph.select("internal/local-days", person=person(participant))
    for known in times.coalesce(zip(stored.start.tolist(), stored.end.tolist(), strict=True)):
        touched.update(_dates(zone, times.widen(known, HOUR)))
    filled = sorted(day for day in touched if _has_data(graph, participant, zone, day))
    silent = [
        first + timedelta(step)
        for first, second in pairwise(filled)
        if (second - first).days <= LONGEST_SILENCE_DAYS + 1
        for step in range(1, (second - first).days)
    ]
    wanted = {_node(participant, day): day for day in filled + silent}
    right = set(stored.day[stored.zone == zone]) & wanted.keys()
    change = Change(graph)
    change.replace(
        set(stored.day) - right,
        {iri: _description(participant, zone, day) for iri, day in wanted.items() if iri not in right},
    )
    change.mention(person(participant))
    change.commit()


@lru_cache(maxsize=1 << 12)
def bounds(zone: str, day: date) -> Span:
    """The first instant of a local day, and that of the next."""
    start, end = (datetime.combine(one, time(), ZoneInfo(zone)).timestamp() for one in (day, day + timedelta(1)))
    return int(start) * SECOND, int(end) * SECOND


def _dates(zone: str, span: Span) -> Iterator[date]:
    first, last = (datetime.fromtimestamp(edge // SECOND, ZoneInfo(zone)).date() for edge in (span[0], span[1] - 1))
    return (first + timedelta(step) for step in range((last - first).days + 1))


def _has_data(graph: Graph, participant: str, zone: str, day: date) -> bool:
    hours = times.hours(participant, *bounds(zone, day))
    return any(graph.is_linked(index, hour) for index in ("sg:contextHour", "sg:windowHour") for hour in hours)


def _node(participant: str, day: date) -> str:
    return node("local-day", participant, day)


def _description(participant: str, zone: str, day: date) -> str:
    start, end = bounds(zone, day)
    (interval,) = times.intervals(participant, [start], [end], "sg:dayHour", zone)
    return (
        f'a sg:LocalDay ; sg:dayOf {person(participant)} ; sg:date "{day}"^^xsd:date ; '
        f"sg:timeZone {text(zone)} ; {interval}"
    )
