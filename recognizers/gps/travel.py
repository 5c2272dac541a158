"""Whether a person is on the way, by vehicle or under their own power.

Each rule looks at a bounded stretch of time around a fix, so that no result depends on how data were batched.
"""

import numpy as np
from numpy.typing import NDArray

from situgraph.kg.times import MINUTE, SECOND, Instants
from situgraph.recognizers.gps.geodesy import distance_m
from situgraph.recognizers.gps.presence import COARSEST_M, LONGEST_SILENCE, NOWHERE, Track

# States of a fix, beside a row of the map and `NOWHERE`.
OUTDOORS, TRANSPORT = -2, -3

Flags = NDArray[np.bool_]

_CELL = 10 * SECOND
_VEHICLE_M_S = 30 / 3.6
_ROLLING_M_S = 3.0
_AIRLINER_M_S = 340.0
_STROLL_M_S = 0.4
# A ride needs this much vehicle speed nearby: more than a cyclist gets from one slope.
_NEARBY, _FAST_FOR, _FAST_SHARE = 5 * MINUTE, 40 * SECOND, 0.2
_VEHICLE_STOP, _PAUSE, _PASSING = 5 * MINUTE, 2 * MINUTE, 3 * MINUTE
# Under a roof, a receiver seldom does better than this, and its position drifts less far than that.
_GOOD_M, _BEYOND_DRIFT_M = 30.0, 100.0
# Short legs follow a runner round a track; long ones let a walker get clear of the noise.
_LEGS = (20 * SECOND, MINUTE, 2 * MINUTE)
_LONGEST_STEP_ON_FOOT = 5 * MINUTE


def overlay(track: Track, states: NDArray[np.int64]) -> NDArray[np.int64]:
    """The states of `presence.locate`, with `TRANSPORT` or `OUTDOORS` where a fix is on the way to the next."""
    fine = _waypoints(track, COARSEST_M)
    rides = _riding(fine)
    good = _waypoints(track, _GOOD_M)
    walks = _moving(good, _spread(fine.instants, rides, good.instants))
    riding = _spread(fine.instants, rides, track.instants)
    moving = _spread(good.instants, walks, track.instants) & ~riding
    away = states == NOWHERE
    # To be carried into a place and on again, or to cross it without stopping, is no visit.
    carried = riding & (away | np.append(False, riding[:-1]))
    passing = moving & _bridged(track.instants, moving & away, _PASSING)
    return np.select([carried, passing], [TRANSPORT, OUTDOORS], states)


def _waypoints(track: Track, coarsest_m: float) -> Track:
    """The best fix of every few seconds, without those that jump out and straight back."""
    track = track.where(track.accuracy <= coarsest_m).thinned(_CELL)
    if len(track.instants) < 3:
        return track
    steps, heard = distance_m(track.points[:-1], track.points[1:]), np.diff(track.instants) <= LONGEST_SILENCE
    shorter = np.minimum(steps[:-1], steps[1:])
    jump = shorter > 2 * distance_m(track.points[:-2], track.points[2:]) + 3 * track.accuracy[1:-1]
    return track.where(~np.pad(jump & heard[:-1] & heard[1:], 1))


def _riding(track: Track) -> Flags:
    """Which waypoints start a step by vehicle."""
    instants = track.instants
    if len(instants) < 3:
        return np.zeros(len(instants), dtype=bool)
    fast, rolling = _sustained(track, _VEHICLE_M_S), _sustained(track, _ROLLING_M_S)
    lengths = np.diff(instants, append=instants[-1])
    first, last = np.searchsorted(instants, [instants - _NEARBY, instants + _NEARBY])

    def time_nearby(flags: Flags) -> Instants:
        totals = np.append(0, np.cumsum(lengths * flags))
        return np.asarray(totals[last] - totals[first])

    driven = time_nearby(fast) >= np.maximum(_FAST_FOR, _FAST_SHARE * time_nearby(rolling))
    return _bridged(instants, rolling & driven, _VEHICLE_STOP)


def _sustained(track: Track, speed_m_s: float) -> Flags:
    """Which waypoints start one of two steps in a row that make headway at this speed, beyond their error."""
    gaps = np.diff(track.instants)
    seconds = np.maximum(gaps, 1) / SECOND
    speeds = distance_m(track.points[:-1], track.points[1:]) / seconds
    # Each step must do its share, or one leap of the position would pass for a ride.
    able = (speeds >= 0.75 * speed_m_s) & (speeds <= _AIRLINER_M_S) & (gaps <= LONGEST_SILENCE)
    net, error = distance_m(track.points[:-2], track.points[2:]), np.hypot(track.accuracy[:-2], track.accuracy[2:])
    pairs = able[:-1] & able[1:] & (net - error >= speed_m_s * (seconds[:-1] + seconds[1:])) & (net >= 3 * error)
    return np.pad(pairs, (0, 2)) | np.pad(pairs, 1)


def _moving(track: Track, riding: Flags) -> Flags:
    """Which waypoints start a step within three legs in a row that get somewhere, at walking to cycling speed."""
    instants, points, count = track.instants, track.points, len(track.instants)
    if count < 4:
        return np.zeros(count, dtype=bool)
    steps = np.append(distance_m(points[:-1], points[1:]), 0)
    # Legs may span neither a silence nor a ride, which would lend its headway to the wait before it.
    steps[riding | (np.diff(instants, append=instants[-1]) > _LONGEST_STEP_ON_FOOT)] = np.inf
    covering = np.zeros(count, dtype=np.int64)
    for leg in _LEGS:
        after = np.append(np.searchsorted(instants, instants + leg), count)
        corners = np.stack([np.arange(count), after[:-1], after[after[:-1]], after[after[after[:-1]]]], axis=1)
        corners = corners[corners[:, -1] < count]
        first, last = corners[:, 0], corners[:, -1]
        lengths = distance_m(points[corners[:, :-1]], points[corners[:, 1:]])
        speeds = lengths / np.diff(instants[corners]) * SECOND
        net = distance_m(points[first], points[last])
        longest_step = np.maximum.reduceat(steps, corners[:, [0, -1]].ravel())[::2]
        found = (
            (net >= np.maximum(_BEYOND_DRIFT_M, 4 * np.hypot(track.accuracy[first], track.accuracy[last])))
            & (speeds.min(axis=1) >= _STROLL_M_S)
            & (speeds.mean(axis=1) < _VEHICLE_M_S)
            & (lengths.min(axis=1) >= 0.15 * net)
            & (longest_step <= 0.5 * net)
        )
        covering += np.bincount(first[found], minlength=count) - np.bincount(last[found], minlength=count)
    return _bridged(instants, np.cumsum(covering) > 0, _PAUSE)


def _bridged(instants: Instants, flags: Flags, longest: int) -> Flags:
    """Also flag each short break between two flagged stretches."""
    flagged = np.flatnonzero(flags)
    stops, restarts = flagged[:-1] + 1, flagged[1:]
    short = instants[restarts] - instants[stops] <= longest
    edges = np.bincount(stops[short], minlength=len(flags)) - np.bincount(restarts[short], minlength=len(flags))
    return np.asarray(flags | (np.cumsum(edges) > 0))


def _spread(waypoints: Instants, flags: Flags, instants: Instants) -> Flags:
    """Give each instant the flag of the step in which it lies."""
    return np.asarray(np.append(False, flags)[np.searchsorted(waypoints, instants, side="right")])
