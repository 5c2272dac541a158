"""From overlapping decisions to one label at a time.

Vertical fusion gives each recognizer one label in each time slot. Horizontal fusion then takes a weighted vote
across recognizers. Scores are whole numbers, so a tie falls the same way however the data were batched.
"""

from collections.abc import Container, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from situgraph.kg.timeline import Episode
from situgraph.kg.times import SECOND, Instants, Span

SLOT = 3 * SECOND
_PARTS = 1000


class Track(NamedTuple):
    """Intervals, each with the code of a label and a confidence in thousandths."""

    starts: Instants
    ends: Instants
    labels: NDArray[np.int64]
    confidences: NDArray[np.int64]


def unify(decisions: pd.DataFrame, span: Span, weights: Mapping[str, float], reported: Container[str]) -> list[Episode]:
    """The labels within a span, whose ends lie on the grid of slots, from the decisions of one category.

    The `reported` recognizers are those elsewhere, whose contexts keep their exact times.
    """
    if decisions.empty:
        return []
    names, codes = np.unique(decisions.label.to_numpy(dtype=str), return_inverse=True)
    tracks = []
    for recognizer, rows in decisions.groupby("recognizer").indices.items():
        own = decisions.iloc[rows]
        confidences = np.maximum(np.rint(own.confidence.to_numpy() * _PARTS), 1).astype(np.int64)
        track = Track(own.start.to_numpy(), own.end.to_numpy(), codes[rows], confidences)
        track = _latest(track) if recognizer in reported else vertical(track, len(names))
        tracks.append(track._replace(confidences=track.confidences * round(weights.get(recognizer, 1.0) * 10_000)))
    fused = horizontal(tracks, len(names))
    return _episodes(fused, names.tolist(), span)


def vertical(track: Track, labels: int) -> Track:
    """Each slot that is at least half covered takes the label with the most confidence over time."""
    edges = np.concatenate([track.starts, track.ends])
    # Between these cuts lies either one slot, or a run of slots that are all alike.
    cuts = np.unique(np.concatenate([edges // SLOT, -(-edges // SLOT)])) * SLOT
    interval, cell = _cells(track, cuts)
    overlap = np.minimum(track.ends[interval], cuts[cell + 1]) - np.maximum(track.starts[interval], cuts[cell])
    share = overlap * _PARTS // np.diff(cuts)[cell]
    scores = _scores(cell, track.labels[interval], share * track.confidences[interval], len(cuts) - 1, labels)
    covered = np.bincount(cell, share, len(cuts) - 1).astype(np.int64)
    kept = np.flatnonzero(covered * 2 >= _PARTS)
    confidences = np.maximum(scores[kept].max(axis=1) // covered[kept], 1)
    return Track(cuts[kept], cuts[kept + 1], scores[kept].argmax(axis=1), confidences)


def horizontal(tracks: list[Track], labels: int) -> Track:
    """At each instant, the label with the most weighted confidence. A silent recognizer has no vote."""
    track = Track(*map(np.concatenate, zip(*tracks, strict=True)))
    cuts = np.unique(np.concatenate([track.starts, track.ends]))
    interval, cell = _cells(track, cuts)
    scores = _scores(cell, track.labels[interval], track.confidences[interval], max(len(cuts) - 1, 0), labels)
    kept = np.flatnonzero(scores.any(axis=1))
    return Track(cuts[kept], cuts[kept + 1], scores[kept].argmax(axis=1), scores[kept].max(axis=1))


def _latest(track: Track) -> Track:
    """Where reports overlap, the one that starts later holds; of two that start together, the shorter."""
    track = Track(*(column[np.lexsort([-track.ends, track.starts])] for column in track))
    cuts = np.unique(np.concatenate([track.starts, track.ends]))
    interval, cell = _cells(track, cuts)
    winner = np.full(len(cuts) - 1, -1)
    np.maximum.at(winner, cell, interval)
    kept = np.flatnonzero(winner >= 0)
    return Track(cuts[kept], cuts[kept + 1], track.labels[winner[kept]], track.confidences[winner[kept]])


def _cells(track: Track, cuts: Instants) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Every pair of an interval and a cell between two cuts that overlap."""
    first = np.searchsorted(cuts, track.starts, side="right") - 1
    counts = np.searchsorted(cuts, track.ends) - first
    interval = np.repeat(np.arange(len(counts)), counts)
    return interval, np.arange(len(interval)) + np.repeat(first - (np.cumsum(counts) - counts), counts)


def _scores(
    cell: NDArray[np.intp], label: NDArray[np.int64], votes: NDArray[np.int64], cells: int, labels: int
) -> NDArray[np.int64]:
    return np.bincount(cell * labels + label, votes, cells * labels).astype(np.int64).reshape(cells, labels)


def _episodes(track: Track, names: list[str], span: Span) -> list[Episode]:
    starts, ends = np.maximum(track.starts, span[0]), np.minimum(track.ends, span[1])
    starts, ends, labels = (column[starts < ends] for column in (starts, ends, track.labels))
    if not len(starts):
        return []
    breaks = np.flatnonzero((labels[1:] != labels[:-1]) | (starts[1:] != ends[:-1]))
    first, last = np.append(0, breaks + 1), np.append(breaks, len(starts) - 1)
    runs = zip(starts[first].tolist(), ends[last].tolist(), labels[first].tolist(), strict=True)
    return [Episode(start, end, names[label]) for start, end, label in runs]
