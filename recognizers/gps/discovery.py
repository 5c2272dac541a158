"""Stays, significant places and a likely home, from one person's fixes alone."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from situgraph.kg.times import DAY, HOUR, MINUTE, Instants
from situgraph.recognizers.gps.geodesy import cartesian, geographic
from situgraph.recognizers.gps.presence import COARSEST_M, Track

_ROAM_M = 50.0
_SHORTEST_STAY = 10 * MINUTE
# Many phones log nothing while they lie still, so a night's silence does not end a stay.
_LONGEST_SILENCE = 10 * HOUR
_PLACE_M = 50.0
_SMALLEST_RADIUS_M, _RADIUS_SHARE = 30.0, 0.9
_REVISITED_HOURS, _LONE_VISIT_HOURS = 1, 4
_NIGHT, _SLEEP = 6 * HOUR, 2 * HOUR


@dataclass(frozen=True)
class Discovery:
    stays: pd.DataFrame  # `start`, `end`, `latitude`, `longitude`, and `place`: a row of `places`, or -1.
    places: pd.DataFrame  # `latitude`, `longitude`, `radius_m`, `hours`, `visits`, `nights`; most hours first.
    home: int | None  # The row of the place with the most nights.


def discover(track: Track, zone: str) -> Discovery:
    track = track.where(track.accuracy <= COARSEST_M).thinned(MINUTE)
    positions = cartesian(track.points)
    stay, starts, ends, centres = _stays(track, positions)
    hours = (ends - starts) / HOUR
    cluster, middles = _clusters(centres, hours)
    total = np.bincount(cluster, hours, len(middles))
    # Stays that follow one another in one place are one visit, whatever noise lay between them.
    resumed = np.zeros(len(cluster), dtype=bool)
    resumed[1:] = (cluster[1:] == cluster[:-1]) & (starts[1:] - ends[:-1] <= HOUR)
    visits = np.bincount(cluster[~resumed], minlength=len(middles))
    nights = _nights(starts, ends, cluster, len(middles), zone)

    order = np.argsort(-total, kind="stable")
    order = order[((total >= np.where(visits > 1, _REVISITED_HOURS, _LONE_VISIT_HOURS)) | (nights > 0))[order]]
    row = np.full(len(middles), -1)
    row[order] = np.arange(len(order))
    cluster_of_fix = np.append(cluster, -1)[stay]
    radii = [_radius(positions[cluster_of_fix == one] - middles[one]) for one in order]
    places = _frame(
        middles[order], radius_m=radii, hours=total[order].round(1), visits=visits[order], nights=nights[order]
    )
    stays = _frame(centres, start=starts, end=ends, place=row[cluster])
    return Discovery(stays, places, int(nights[order].argmax()) if nights.any() else None)


def _frame(positions: NDArray[np.float64], **columns: object) -> pd.DataFrame:
    latitude, longitude = geographic(positions).round(6).T
    return pd.DataFrame({"latitude": latitude, "longitude": longitude, **columns})


def _stays(
    track: Track, positions: NDArray[np.float64]
) -> tuple[NDArray[np.int64], Instants, Instants, NDArray[np.float64]]:
    """The stay of each fix or -1, and each stay's start, end and centre.

    A stay lasts while fixes keep near its running centre. One stray fix does not end it.
    """
    instants, points, count = track.instants.tolist(), positions.tolist(), len(positions)
    reach, weights = (_ROAM_M + track.accuracy).tolist(), (track.accuracy**-2).tolist()
    stay = np.full(count, -1)
    spans: list[tuple[int, int]] = []
    centres = []
    first = 0
    while first < count:
        (x, y, z), weight, members = points[first], weights[first], [first]
        for fix in range(first + 1, count):
            if fix - members[-1] > 2 or instants[fix] - instants[members[-1]] > _LONGEST_SILENCE:
                break
            if math.dist(point := points[fix], (x, y, z)) <= reach[fix]:
                weight += weights[fix]
                pull = weights[fix] / weight
                x, y, z = x + pull * (point[0] - x), y + pull * (point[1] - y), z + pull * (point[2] - z)
                members.append(fix)
        if instants[members[-1]] - instants[first] >= _SHORTEST_STAY:
            stay[members] = len(spans)
            spans.append((instants[first], instants[members[-1]]))
            centres.append((x, y, z))
            first = members[-1]
        first += 1
    starts, ends = np.array(spans, dtype=np.int64).reshape(-1, 2).T
    return stay, starts, ends, np.array(centres).reshape(-1, 3)


def _clusters(
    centres: NDArray[np.float64], hours: NDArray[np.float64]
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """The cluster of each stay, and the clusters' centres.

    The spot with the most time around it claims the stays within reach, then the next, and so on. Unlike
    density clustering, this cannot chain the buildings of a campus into one place.
    """

    def near(stay: int) -> NDArray[np.bool_]:
        return np.asarray(np.square(centres - centres[stay]).sum(axis=1) <= _PLACE_M**2)

    # Comparing all pairs takes less time than importing a spatial index, up to some years of stays.
    around = np.array([hours[near(stay)].sum() for stay in range(len(centres))])
    cluster = np.full(len(centres), -1)
    middles: list[NDArray[np.float64]] = []
    for seed in np.argsort(-around, kind="stable").tolist():
        if cluster[seed] < 0:
            own = near(seed) & (cluster < 0)
            cluster[own] = len(middles)
            middles.append(hours[own] @ centres[own] / hours[own].sum())
    return cluster, np.array(middles).reshape(-1, 3)


def _radius(offsets: NDArray[np.float64]) -> int:
    return round(max(_SMALLEST_RADIUS_M, float(np.quantile(np.linalg.norm(offsets, axis=1), _RADIUS_SHARE))))


def _nights(starts: Instants, ends: Instants, cluster: NDArray[np.int64], count: int, zone: str) -> NDArray[np.int64]:
    """On how many dates each cluster holds some hours between local midnight and morning."""
    first, last = (
        pd.DatetimeIndex(edge.astype("M8[us]"), tz="UTC").tz_convert(zone).tz_localize(None).asi8.tolist()
        for edge in (starts, ends)
    )
    spent: dict[tuple[int, int], int] = {}
    for one, start, end in zip(cluster.tolist(), first, last, strict=True):
        for midnight in range(start // DAY * DAY, end, DAY):
            overlap = max(min(end, midnight + _NIGHT) - max(start, midnight), 0)
            spent[one, midnight] = spent.get((one, midnight), 0) + overlap
    slept = np.array([one for (one, _), time in spent.items() if time >= _SLEEP], dtype=np.int64)
    return np.bincount(slept, minlength=count)
