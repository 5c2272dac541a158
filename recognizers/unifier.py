"""From overlapping decisions to one label at a time.

Vertical fusion gathers each recognizer's votes in each time slot. Horizontal fusion then takes a weighted vote
across recognizers. A decision votes for every label that it gives a chance, by the logarithm of that chance, so a
recognizer that is torn between two labels lets another settle it. Votes are whole numbers, so that a tie falls the
same way however the data were batched.
"""

from collections.abc import Container, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from situgraph.kg.decisions import LEAST_CHANCE, Decisions, chances
from situgraph.kg.ontology import UNKNOWN
from situgraph.kg.timeline import Episode
from situgraph.kg.times import SECOND, Instants, Span

SLOT = 3 * SECOND
_PARTS = 1000


class Track(NamedTuple):
    """Intervals, each with its votes for the code of one label."""

    starts: Instants
    ends: Instants
    labels: NDArray[np.int64]
    votes: NDArray[np.int64]


class Tally(NamedTuple):
    """Each recognizer's votes in each cell between two cuts for each label."""

    recognizers: list[str]
    cuts: Instants
    labels: list[str]
    votes: NDArray[np.int64]


def unify(
    decisions: Decisions | pd.DataFrame, span: Span, weights: Mapping[str, float], reported: Container[str] = ()
) -> list[Episode]:
    """The labels within a span, whose ends lie on the grid of slots, from the decisions of one category.

    A rejection is no vote. The `reported` recognizers are those elsewhere, whose contexts keep their exact times.
    """
    return elect(tally(decisions, reported), span, weights)


def elect(counted: Tally, span: Span, weights: Mapping[str, float]) -> list[Episode]:
    return runs(counted.cuts, horizontal(counted, weights), counted.labels, span)


def tally(decisions: Decisions | pd.DataFrame, reported: Container[str] = ()) -> Tally:
    row, labels, odds = chances(decisions)
    kept = (np.asarray(decisions.label) != UNKNOWN)[row]
    if not kept.any():
        return Tally([], np.zeros(1, np.int64), [], np.zeros((0, 0, 1), np.int64))
    codes, names = pd.factorize(np.array(labels, dtype=object)[kept], sort=True)
    chosen, row = np.flatnonzero(kept) < len(decisions.label), row[kept]
    likelihood = np.log(np.maximum(np.round(odds, 3)[kept], LEAST_CHANCE))
    votes = np.rint(_PARTS * (1 - likelihood / np.log(LEAST_CHANCE))).astype(np.int64) + chosen
    everyone = Track(np.asarray(decisions.start)[row], np.asarray(decisions.end)[row], codes, votes)
    voters, recognizers = pd.factorize(np.asarray(decisions.recognizer))
    tracks = {}
    for voter in np.unique(voters[row]):
        recognizer, rows = recognizers[voter], voters[row] == voter
        track = Track(*(column[rows] for column in everyone))
        tracks[recognizer] = _latest(track) if recognizer in reported else vertical(track, chosen[rows], len(names))
    cuts = np.unique(np.concatenate([everyone.starts[:1], *(edges for one in tracks.values() for edges in one[:2])]))
    counts = []
    for track in tracks.values():
        interval, cell = _cells(track, cuts)
        counts.append(_scores(cell, track.labels[interval], track.votes[interval], len(cuts) - 1, len(names)))
    return Tally(list(tracks), cuts, names.tolist(), np.array(counts))


def vertical(track: Track, chosen: NDArray[np.bool_], labels: int) -> Track:
    """For each slot that decisions cover at least half of, their votes averaged over time."""
    edges = np.concatenate([track.starts, track.ends])
    # Between these cuts lies either one slot, or a run of slots that are all alike.
    cuts = np.unique(np.concatenate([edges // SLOT, -(-edges // SLOT)])) * SLOT
    interval, cell = _cells(track, cuts)
    overlap = np.minimum(track.ends[interval], cuts[cell + 1]) - np.maximum(track.starts[interval], cuts[cell])
    share = overlap * _PARTS // np.diff(cuts)[cell]
    scores = _scores(cell, track.labels[interval], share * track.votes[interval], len(cuts) - 1, labels)
    covered = np.bincount(cell, share * chosen[interval], len(cuts) - 1).astype(np.int64)
    kept, label = np.nonzero(scores * (covered * 2 >= _PARTS)[:, None])
    return Track(cuts[kept], cuts[kept + 1], label, -(-scores[kept, label] // covered[kept]))


def say(counted: Tally, weights: Mapping[str, float]) -> NDArray[np.int64]:
    """Each recognizer's weight, as a whole number."""
    return np.array([max(round(weights.get(one, 1.0) * 10_000), 1) for one in counted.recognizers], dtype=np.int64)


def horizontal(counted: Tally, weights: Mapping[str, float]) -> NDArray[np.intp]:
    """In each cell, the code of the label with the most weighted votes, or -1. A silent recognizer has none."""
    scores = (say(counted, weights)[:, None, None] * counted.votes).sum(axis=0)
    return np.where(scores.any(axis=1), scores.argmax(axis=1), -1)


def _latest(track: Track) -> Track:
    """Where reports overlap, the one that starts later holds; of two that start together, the shorter."""
    track = Track(*(column[np.lexsort([-track.ends, track.starts])] for column in track))
    cuts = np.unique(np.concatenate([track.starts, track.ends]))
    interval, cell = _cells(track, cuts)
    winner = np.full(len(cuts) - 1, -1)
    np.maximum.at(winner, cell, interval)
    kept = np.flatnonzero(winner >= 0)
    return Track(cuts[kept], cuts[kept + 1], track.labels[winner[kept]], track.votes[winner[kept]])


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


def runs(cuts: Instants, codes: NDArray[np.intp], names: list[str], span: Span) -> list[Episode]:
    """The episodes within a span, from the code of each cell between two cuts."""
    starts, ends = np.maximum(cuts[:-1], span[0]), np.minimum(cuts[1:], span[1])
    starts, ends, labels = (column[(starts < ends) & (codes >= 0)] for column in (starts, ends, codes))
    if not len(starts):
        return []
    breaks = np.flatnonzero((labels[1:] != labels[:-1]) | (starts[1:] != ends[:-1]))
    first, last = np.append(0, breaks + 1), np.append(breaks, len(starts) - 1)
    found = zip(starts[first].tolist(), ends[last].tolist(), labels[first].tolist(), strict=True)
    return [Episode(start, end, names[label]) for start, end, label in found]
