"""Discovered places in the graph: storing, listing and naming them.

A name is an ordinary `sg:Place`, as a places table makes it, tied to a discovered place only by where it lies.
Discovery can therefore replace all that it wrote before, and never loses a name.
"""

import itertools
import logging
import math

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from situgraph.kg import ontology, times
from situgraph.kg.change import Change
from situgraph.kg.errors import InputError
from situgraph.kg.store import Graph
from situgraph.kg.terms import decimal, local_name, node, person, sg
from situgraph.recognizers.gps import discovery, tracks
from situgraph.recognizers.gps.geodesy import EARTH_RADIUS_M, distance_m

log = logging.getLogger(__name__)

_POINT = ["latitude", "longitude"]
_NUMBERS = {"number": int, "latitude": float, "longitude": float, "radius_m": float}
_COUNTS = {"hours": float, "visits": int, "nights": int}
# A larger circle is a campus or a park around a discovered place, not its name. The queries of maps agree.
_BUILDING_M = 250


def discover(graph: Graph, participant: str | None = None) -> pd.DataFrame:
    """Find and store the stays, places and likely Home of one participant or of all, and list the places."""
    people = {name: (zone, assumed) for name, zone, assumed in graph.rows("internal/participants")}
    if participant is not None and participant not in people:
        raise InputError(f"The store has no participant {participant!r}. It has: {_some(list(people)) or 'none'}.")
    found = tracks.by_minute(graph, people if participant is None else [participant])
    if not found:
        raise InputError(f"There are no position fixes of {participant or 'anyone'}. Ingest a GPS track first.")

    change, earlier, homeless = Change(graph), _discovered(graph), []
    stays = graph.subjects("rdf:type", "sg:Stay")
    for name, track in found.items():
        result = discovery.discover(track, people[name][0])
        own, stem = earlier[earlier.participant == name], node("stay", name)[:-1] + "/"
        old = [*own.place, *(stay for stay in stays if stay.startswith(stem))]
        places = _places(name, result, _numbers(result.places, own))
        change.replace(old, places | _stays(name, people[name][0], result.stays, list(places)))
        change.mention(person(name), *places)
        if result.home is None:
            homeless.append(name)
    change.commit(piecewise=True)

    if homeless:
        log.warning("No Home is proposed for %s, whose fixes show no night in one place.", _some(homeless))
    if unzoned := [name for name in found if people[name][1]]:
        message = "The nights of %s were taken in UTC. A participants table with a timezone column changes that."
        log.warning(message, _some(unzoned))
    return listing(graph, participant)


def listing(graph: Graph, participant: str | None = None) -> pd.DataFrame:
    """The discovered places as a places table. One that has a name shows the circle that is on the map."""
    table, maps = _discovered(graph), graph.select("internal/places")
    if participant is not None:
        table = table[table.participant == participant]
    labels = dict(zip(maps.place, maps.label.map(local_name), strict=True))
    table = table.assign(label=[labels.get(one, "") for one in table.place], proposed=table.place.isin(maps.place))
    given = maps[~maps.place.isin(table.place)]
    for name, own in given.groupby("participant"):
        for one in _names(own, table[table.participant == name]).itertuples():
            circle = float(one.latitude), float(one.longitude), float(one.radius)
            table.loc[one.row, ["label", *_POINT, "radius_m"]] = [labels[one.place], *circle]
    columns = ["participant", "number", "label", "proposed", *_COUNTS, *_POINT, "radius_m"]
    return table[columns].astype({"participant": "str", "label": "str"}).reset_index(drop=True)


def name(graph: Graph, participant: str, number: int, label: str) -> str:
    """Put a discovered place on its owner's map, in place of any name that it had. Returns the label's spelling."""
    iri = ontology.Ontology(graph).label(ontology.LOCATION, label)
    table, maps = _discovered(graph), graph.select("internal/places")
    table = table[table.participant == participant]
    if table.empty:
        raise InputError(f"{participant!r} has no discovered places. Check the name, or run: situgraph places discover")
    if number not in table.number.tolist():
        raise InputError(f"{participant} has no place {number}. Use one of {', '.join(map(str, table.number))}.")
    row = table.index[table.number == number][0]
    old = _names(maps[(maps.participant == participant) & ~maps.place.isin(table.place)], table)
    old = old[old.row == row]
    # A circle that the user has drawn is kept.
    circle = old[[*_POINT, "radius"]].iloc[-1] if len(old) else table.loc[row, [*_POINT, "radius_m"]]
    latitude, longitude, radius = (decimal(float(value), 7) for value in circle)
    place = node("place", participant, local_name(iri), latitude, longitude)
    change = Change(graph)
    change.drop(one for one in old.place if one != place)
    facts = {"rdf:type": "sg:Place", "sg:participant": person(participant), "sg:label": iri}
    change.amend(place, facts | {"sg:latitude": latitude, "sg:longitude": longitude, "sg:radius": radius})
    change.mention(person(participant), iri)
    change.commit()
    return local_name(iri)


def _discovered(graph: Graph) -> pd.DataFrame:
    return graph.select("internal/discovered-places").astype(_NUMBERS | _COUNTS)


def _distances(first: pd.DataFrame, second: pd.DataFrame) -> NDArray[np.float64]:
    return distance_m(first[_POINT].to_numpy(float)[:, None], second[_POINT].to_numpy(float))


def _names(given: pd.DataFrame, discovered: pd.DataFrame) -> pd.DataFrame:
    """Those of a person's own places whose centre lies in a discovered one, with the `row` of the nearest."""
    if discovered.empty:
        return given.iloc[:0].assign(row=0)
    distances = _distances(given, discovered)
    distances[distances > discovered.radius_m.to_numpy()] = np.inf
    named = np.isfinite(distances).any(axis=1) & (given.radius.astype(float) <= _BUILDING_M)
    return given.assign(row=discovered.index[distances.argmin(axis=1)])[named]


def _numbers(places: pd.DataFrame, earlier: pd.DataFrame) -> list[int]:
    """A place that is found again keeps its number, so that a list printed earlier still holds."""
    distances, known = _distances(places, earlier), earlier.number.tolist()
    pairs = np.argwhere(distances <= earlier.radius_m.to_numpy())
    kept: dict[int, int] = {}
    for new, old in pairs[np.argsort(distances[tuple(pairs.T)], kind="stable")].tolist():
        if new not in kept and known[old] not in kept.values():
            kept[new] = known[old]
    fresh = itertools.count(max(known, default=0) + 1)
    return [kept.get(row) or next(fresh) for row in range(len(places))]


def _places(participant: str, found: discovery.Discovery, numbers: list[int]) -> dict[str, str]:
    return {
        node("discovered-place", participant, number): (
            f"a sg:DiscoveredPlace ; sg:participant {person(participant)} ; sg:placeNumber {number} ; "
            f"sg:latitude {decimal(one.latitude, 6)} ; sg:longitude {decimal(one.longitude, 6)} ; "
            f"sg:metresPerDegreeEast {round(math.radians(EARTH_RADIUS_M) * math.cos(math.radians(one.latitude)))} ; "
            f"sg:radius {one.radius_m} ; sg:hoursSpent {decimal(one.hours, 1)} ; "
            f"sg:visits {one.visits} ; sg:nights {one.nights}"
            + f" ; sg:proposedLabel {sg('Home')}"
            * (one.Index == found.home)
        )
        for number, one in zip(numbers, found.places.itertuples(), strict=True)
    }


def _stays(participant: str, zone: str, stays: pd.DataFrame, places: list[str]) -> dict[str, str]:
    stem, owner = node("stay", participant)[:-1], person(participant)
    starts, ends = (times.literals(stays[edge], zone) for edge in ("start", "end"))
    return {
        f"{stem}/{one.start}>": (
            f"a sg:Stay ; sg:participant {owner} ; sg:hasStartTime {start} ; sg:hasEndTime {end} ; "
            f"sg:latitude {decimal(one.latitude, 6)} ; sg:longitude {decimal(one.longitude, 6)}"
            + (f" ; sg:atPlace {places[one.place]}" if one.place >= 0 else "")
        )
        for one, start, end in zip(stays.itertuples(), starts, ends, strict=True)
    }


def _some(names: list[str]) -> str:
    return ", ".join(names[:10]) + (f" and {len(names) - 10} more" if len(names) > 10 else "")
