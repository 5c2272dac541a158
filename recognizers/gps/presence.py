"""Which of a person's places each fix is in, and for how long that holds."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from situgraph.kg.times import HOUR, MINUTE, SECOND, Instants
from situgraph.recognizers.gps.geodesy import distance_m

NOWHERE = -1
LONGEST_SILENCE = 30 * MINUTE
# The fixes of each hour are followed from this long before it, so that no result depends on older data.
# It spans enough sparse fixes for a person on a boundary to be found inside at least once.
WARM_UP = 3 * HOUR
# A coarser fix cannot tell one building from the next.
COARSEST_M = 200.0
_UNKNOWN_ACCURACY_M = 15.0
_BEST_ACCURACY_M = 3.0
_RECENT = 10 * SECOND
_LONE_FIX_HOLDS = MINUTE
_SPARSE = 5 * MINUTE
# A place this much smaller than another that it overlaps is the more specific one.
_NESTED = 1.5


@dataclass(frozen=True)
class Track:
    instants: Instants
    points: NDArray[np.float64]  # Latitude and longitude.
    accuracy: NDArray[np.float64]

    @classmethod
    def of(cls, instants: Instants, fixes: NDArray[np.float64]) -> Self:
        return cls(
            instants,
            fixes[:, :2],
            np.where(fixes[:, 2] > 0, np.maximum(fixes[:, 2], _BEST_ACCURACY_M), _UNKNOWN_ACCURACY_M),
        )

    def where(self, keep: NDArray[Any]) -> "Track":
        return Track(self.instants[keep], self.points[keep], self.accuracy[keep])

    def thinned(self, cell: int) -> "Track":
        """The most accurate fix in each cell of a grid that starts at the epoch."""
        cells = self.instants // cell
        order = np.lexsort([self.accuracy, cells])
        return self.where(order[np.diff(cells, prepend=cells[:1] - 1) > 0])

    def recent_mean(self, values: NDArray[Any]) -> NDArray[np.float64]:
        """The mean over the last few seconds, weighted by precision. Whole numbers keep the sums exact."""
        weights = np.ceil(1e5 / self.accuracy**2).astype(np.int64)[:, None]
        first = np.searchsorted(self.instants, self.instants - _RECENT, side="right")

        def recent_sum(terms: NDArray[np.int64]) -> NDArray[np.int64]:
            totals = np.cumsum(np.insert(terms, 0, 0, axis=0), axis=0)
            return np.asarray(totals[1:] - totals[first])

        return recent_sum(weights * values.astype(np.int64)) / recent_sum(weights)


def usable(track: Track, places: NDArray[np.float64]) -> NDArray[np.bool_]:
    """A coarse fix counts only where it shows that the person is near none of their places."""
    distances = distance_m(track.points[:, None], places)
    clear = (distances > places[:, 2] + 2 * track.accuracy[:, None]).all(axis=1)
    # Within a park or a campus, a coarse fix is good enough.
    roomy = (distances + track.accuracy[:, None] <= places[:, 2]).any(axis=1)
    return np.asarray((track.accuracy <= COARSEST_M) | clear | roomy)


def locate(track: Track, places: NDArray[np.float64]) -> NDArray[np.int64]:
    """The row in `places` (latitude, longitude, radius) of each fix, or `NOWHERE`.

    One enters a place inside its circle, and leaves it only well outside, by a margin that grows with the
    fix's error. Between the two, nothing changes, so a person on the boundary does not flap.
    """
    if not len(places):
        return np.full(len(track.instants), NOWHERE)
    radii, accuracy = places[:, 2], track.accuracy[:, None]
    distances = np.minimum(distance_m(track.points[:, None], places), 1e6)
    inside = track.recent_mean((distances <= radii) & (accuracy <= np.maximum(radii, COARSEST_M))) > 0.5
    beyond = distances - radii - 10
    outside = track.recent_mean(beyond > 2 * accuracy) > 0.5
    # A lone fix that is only just outside may be noise, and waits for a second, unless fixes are sparse.
    seconded = outside[:-1] | (np.diff(track.instants) > _SPARSE)[:, None]
    left = outside & ((beyond > 4 * accuracy) | np.insert(seconded, 0, True, axis=0))

    near = track.recent_mean(np.rint(distances))
    smallest = np.where(inside, radii, np.inf).min(axis=1, keepdims=True)
    best = np.where(inside & (radii < smallest * _NESTED), near, np.inf).argmin(axis=1)
    best[~inside.any(axis=1)] = NOWHERE
    lead = near - np.take_along_axis(near, best[:, None], axis=1)
    size = radii / radii[best][:, None]
    # The best place takes over if it is nested in the current one, or of like size and clearly nearer.
    beaten = (size >= _NESTED) | ((size > 1 / _NESTED) & (lead > np.maximum(3 * accuracy, 10)))
    gives_way = left | (beaten & (best != NOWHERE)[:, None])
    gives_way[1:][np.diff(track.instants) > LONGEST_SILENCE] = True
    return _follow(track.instants, best.tolist(), gives_way.tolist())


def _follow(instants: Instants, best: list[int], gives_way: list[list[bool]]) -> NDArray[np.int64]:
    hours = np.unique(instants // HOUR) * HOUR
    result: list[int] = []
    for warm, first, last in np.searchsorted(instants, hours[:, None] + [-WARM_UP, 0, HOUR]).tolist():
        current = NOWHERE
        for fix in range(warm, last):
            if current == NOWHERE or gives_way[fix][current]:
                current = best[fix]
            if fix >= first:
                result.append(current)
    return np.array(result, dtype=np.int64)


def holds_until(instants: Instants, states: NDArray[np.int64]) -> Instants:
    """When each fix stops counting: at the next fix, or one sampling interval on where the data stop."""
    gaps = np.append(np.diff(instants), LONGEST_SILENCE + 1)
    heard = gaps <= LONGEST_SILENCE
    interval = np.where(np.roll(heard, 1), np.roll(gaps, 1), np.where(heard, gaps, _LONE_FIX_HOLDS))
    # A silence is bridged if it is about as long as usual, or if the person is found in the same place.
    same_place = (np.roll(states, -1) == states) & (states >= 0)
    bridged = heard & (same_place | (gaps <= np.maximum(2 * interval, _LONE_FIX_HOLDS)))
    return np.asarray(instants + np.where(bridged, gaps, np.minimum(interval, gaps)))


def meet_halfway(instants: Instants, ends: Instants, states: NDArray[np.int64]) -> tuple[Instants, Instants]:
    """When each fix starts and stops counting, given that a move between two sparse fixes came at any time.

    Holding each until the next would keep people in every place for half an interval after they left.
    """
    gaps, settled = np.diff(instants), states >= NOWHERE
    shared = (ends[:-1] == instants[1:]) & (gaps > _SPARSE) & settled[:-1] & settled[1:]
    early = np.where(shared, gaps // 2, 0)
    return instants - np.append(0, early), ends - np.append(early, 0)


def confidence(track: Track, places: NDArray[np.float64]) -> NDArray[np.float64]:
    """The probability that each fix's true position lies in its row of `places`."""
    from scipy.special import chndtr

    # Accuracy is the radius that holds 68% of a circular normal error.
    sigma = track.accuracy / 1.51
    return np.asarray(chndtr((places[:, 2] / sigma) ** 2, 2, (distance_m(track.points, places) / sigma) ** 2))
