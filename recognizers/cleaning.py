"""Self-cleaning: each slot takes its label in the most probable sequence of the slots around it.

Scores are the unifier's votes: 1000 for certainty and 0 for a chance of 0.001, so that 100 double the odds. They stay
whole numbers, and a slot sees only `HORIZON` to either side, so no result depends on how the data were batched.
"""

from collections.abc import Callable, Container, Mapping

import numpy as np
from numpy.typing import NDArray

from situgraph.kg.decisions import Decisions
from situgraph.kg.ontology import UNKNOWN
from situgraph.kg.timeline import Episode
from situgraph.kg.times import Instants, Span
from situgraph.recognizers.unifier import SLOT, Tally, horizontal, runs, say, tally

Scores = NDArray[np.int64]
# For some instants and labels, whether the label suits the person's place then.
Suits = Callable[[Instants, list[str]], NDArray[np.bool_]]

NEIGHBOURS = 5
HORIZON = NEIGHBOURS * SLOT
# Just under half of certainty, so that a single certain slot pays for the change to it and the change back.
_CHANGE = 499
_SUITED = 100
_OVERRULE = 100  # For labelling a rejected slot.
_MOST_OVERRULED = 3  # A longer run of rejected slots is something real that the model does not know.
_REJECTED = ""  # Stands for both a recognizer and a label.


def decode(scores: Scores, steps: NDArray[np.int64]) -> NDArray[np.intp]:
    """The best column for each row of scores. `steps` numbers the rows in time, and may have gaps.

    This is Viterbi's recursion from both sides, begun afresh `NEIGHBOURS` steps from each row. A tie goes to the
    column that the row itself prefers.
    """
    position = np.append(0, np.cumsum(np.minimum(np.diff(steps), NEIGHBOURS + 1)))
    own = np.zeros((scores.shape[1], position[-1] + 1), dtype=np.int32)
    own[:, position] = scores.T
    sides = np.stack([own, own[:, ::-1]])
    support = np.zeros_like(sides)
    for _ in range(NEIGHBOURS):
        paths = (sides + support)[..., :-1]
        np.maximum(paths - paths.max(axis=1, keepdims=True), -_CHANGE, out=support[..., 1:])
    totals = (own + support[0] + support[1, :, ::-1])[:, position].T
    return np.where(totals == totals.max(axis=1, keepdims=True), scores, scores.min() - 1).argmax(axis=1)


def cleaned(
    decisions: Decisions,
    span: Span,
    weights: Mapping[str, float],
    reported: Container[str] = (),
    suits: Suits | None = None,
    reconcile: Callable[[Tally], Tally] = lambda counted: counted,
) -> list[Episode]:
    """Like `unify`, from the decisions within `HORIZON` of the span.

    Where a `reported` recognizer has a context nothing is corrected, and time without any decision gets no label.
    """
    rejected = decisions.label == UNKNOWN
    recognizer, label = (np.where(rejected, _REJECTED, one) for one in (decisions.recognizer, decisions.label))
    everyone = tally(decisions._replace(recognizer=recognizer, label=label), reported)
    cuts, labels = everyone.cuts, everyone.labels
    elsewhere, doubting = (
        np.array([one in group for one in everyone.recognizers], dtype=bool) for group in (reported, [_REJECTED])
    )
    accepted = reconcile(everyone._replace(votes=everyone.votes * ~doubting[:, None, None]))
    plain, spoken = horizontal(accepted, weights), np.asarray(everyone.votes.any(axis=2))
    slots = np.arange(span[0] - HORIZON, span[1] + HORIZON, SLOT)
    slots = slots[(slots >= cuts[0]) & (slots < cuts[-1])]
    slots = slots[np.any(spoken[~elsewhere], axis=0)[_cell(cuts, slots)]]
    if not len(slots):
        return runs(cuts, plain, labels, span)

    cell = _cell(cuts, slots)
    weighted = (say(everyone, weights) * ~elsewhere * ~doubting)[:, None] * spoken[:, cell]
    # The heaviest recognizer that speaks counts once, and the others add to it.
    heaviest = weighted.max(axis=0)[:, None]
    votes = (weighted[..., None] * accepted.votes[:, cell]).sum(axis=0) // np.maximum(heaviest, 1)
    if suits:
        votes += _SUITED * (suits(slots, labels) & (votes > 0))
    # A rejected window is unlike all that the model knows, so its chances count half.
    guesses = everyone.votes[doubting].sum(axis=0)[cell] * (np.array(labels) != _REJECTED)
    overruled = (guesses - guesses.max(axis=1, keepdims=True)) // 2 - _OVERRULE
    # The first column stands for no label.
    scores = np.column_stack([np.zeros_like(slots), np.where(heaviest, votes, overruled)])
    codes = decode(scores, slots // SLOT) - 1
    codes[np.isin(slots, _in_long_runs(slots[heaviest[:, 0] == 0]))] = -1

    edges = np.unique(np.concatenate([cuts, slots, slots + SLOT]))
    cell, slot = _cell(cuts, edges[:-1]), _cell(slots, edges[:-1])
    decoded = (slot >= 0) & (edges[:-1] < slots[slot] + SLOT) & ~np.any(spoken[elsewhere], axis=0)[cell]
    return runs(edges, np.where(decoded, codes[slot], plain[cell]), labels, span)


def _in_long_runs(slots: Instants) -> Instants:
    firsts = slots[:-_MOST_OVERRULED][slots[_MOST_OVERRULED:] - slots[:-_MOST_OVERRULED] == _MOST_OVERRULED * SLOT]
    return np.add.outer(firsts, SLOT * np.arange(_MOST_OVERRULED + 1)).ravel()


def _cell(cuts: Instants, instants: Instants) -> NDArray[np.intp]:
    return np.searchsorted(cuts, instants, side="right") - 1
