"""Reading people's whole tracks from the graph."""

from collections.abc import Collection
from itertools import islice

import numpy as np

from situgraph import queries
from situgraph.kg.samples import TICKS, Samples
from situgraph.kg.store import Graph
from situgraph.kg.terms import node
from situgraph.kg.windows import FIXES, POSITION
from situgraph.recognizers.gps.presence import Track

_WINDOWS_AT_ONCE = 50_000


def by_minute(graph: Graph, participants: Collection[str]) -> dict[str, Track]:
    """The best fix of each minute, for those of the participants who have fixes."""
    # A window's name holds its owner and start. Reading them there is four times faster than a join.
    owners = {node("window", name)[1:-1]: name for name in participants}
    solutions = graph.run(queries.source("internal/fixes"))
    parts: dict[str, list[Track]] = {}
    while batch := list(islice(solutions, _WINDOWS_AT_ONCE)):
        windows: dict[str, list[tuple[int, str]]] = {}
        for solution in batch:
            owner, _, _, start = solution[0].value.rsplit("/", 3)
            if owner in owners:
                windows.setdefault(owners[owner], []).append((int(start), solution[1].value))
        for name, own in windows.items():
            parts.setdefault(name, []).append(_unpacked(sorted(own)))
    return {name: _joined(parts[name]) for name in participants if name in parts}


def _unpacked(windows: list[tuple[int, str]]) -> Track:
    starts, literals = zip(*windows, strict=True)
    samples = Samples.unpack(FIXES, literals)
    window, tick = np.divmod(samples.keys, TICKS)
    instants = np.array(starts)[window] + tick * POSITION.length // TICKS
    return Track.of(instants, samples.values).thinned(POSITION.length)


def _joined(parts: list[Track]) -> Track:
    columns = zip(*((part.instants, part.points, part.accuracy) for part in parts), strict=True)
    track = Track(*map(np.concatenate, columns))
    return track.where(np.argsort(track.instants))
