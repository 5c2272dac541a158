"""Telling swapped latitude and longitude by where a person is known to be: their time zone and their places."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

from situgraph.kg.errors import InputError
from situgraph.kg.store import Graph
from situgraph.kg.windows import FIXES
from situgraph.mappers.records import Options, Place, Record, Signal
from situgraph.recognizers.gps.geodesy import distance_m

# A zone is known only by its main city, and New York's reaches to Miami.
_NEAR_M, _FAR_M = 2_500_000, 500_000
# Munich comes 11 times nearer to Berlin by the swap back, and Miami 7 times nearer to New York. A journey from
# Berlin to Dubai, which lands in Lithuania, comes under 6 times nearer.
_TIMES_NEARER = 7
_SAMPLE = 200


class Whereabouts:
    """For the length of one ingest, since reading everyone's places takes longer than reading a file."""

    def __init__(self, graph: Graph, replacing: bool) -> None:
        self._graph, self._replacing = graph, replacing

    @cached_property
    def _places(self) -> dict[str, list[tuple[float, float]]]:
        places: dict[str, list[tuple[float, float]]] = {}
        for name, _, _, latitude, longitude, _ in [] if self._replacing else self._graph.rows("internal/places"):
            places.setdefault(name, []).append((float(latitude), float(longitude)))
        return places

    def unswapped(self, records: Iterable[Record], options: Options, where: object) -> Iterator[Record]:
        """Pass records on, and refuse at their end if a person's positions make sense only when swapped."""
        positions: dict[str, list[NDArray[np.float64]]] = {}
        places = []
        for record in records:
            if isinstance(record, Place):
                places.append(record)
                positions.setdefault(record.participant, []).append(np.array([[record.latitude, record.longitude]]))
            elif isinstance(record, Signal) and record.channel == FIXES and len(record.values):
                sample = record.values[:: len(record.values) // _SAMPLE + 1, :2].copy()
                positions.setdefault(record.participant, []).append(sample)
            yield record
        for participant, parts in positions.items():
            zones = sorted({options.timezone, options.zones.get(participant)} & _cities().keys(), key=str)
            known = {f"their time zone {zone}": _cities()[str(zone)] for zone in zones}
            known |= {"their place at {}, {}".format(*one): one for one in self._places.get(participant, [])}
            if known:
                _refuse_swapped(np.concatenate(parts), known, f"{where}: the positions of {participant}")
        for one in places:
            self._places.setdefault(one.participant, []).append((one.latitude, one.longitude))


def _refuse_swapped(points: NDArray[np.float64], known: dict[str, tuple[float, float]], whose: str) -> None:
    if (np.abs(points) > 90).any():
        return
    anchors = np.array(list(known.values()))
    given = distance_m(points[:, None], anchors).min()
    swapped = distance_m(points[:, None, ::-1], anchors)
    back = np.median(swapped.min(axis=1))
    if back < _NEAR_M and given > max(_FAR_M, _TIMES_NEARER * back):
        raise InputError(
            f"{whose}, such as latitude {points[0, 0]} and longitude {points[0, 1]}, lie {given / 1000:,.0f} km or "
            f"more from {list(known)[np.median(swapped, axis=0).argmin()]}, and would lie {back / 1000:,.0f} km from "
            "it with latitude and longitude swapped. Correct whichever is wrong. If the person has travelled, "
            "give the zone of this recording with --timezone."
        )


@cache
def _cities() -> dict[str, tuple[float, float]]:
    """The latitude and longitude of each zone's main city, from the time zone database."""
    table = files("tzdata").joinpath("zoneinfo", "zone.tab").read_text(encoding="utf-8")
    rows = re.findall(r"^\w\w\t([+-]\d\d)(\d\d)\d*([+-]\d{3})(\d\d)\d*\t(\S+)", table, re.MULTILINE)
    return {zone: (_degrees(*angles[:2]), _degrees(*angles[2:])) for *angles, zone in rows}


def _degrees(whole: str, minutes: str) -> float:
    return int(whole) + int(whole[0] + minutes) / 60
