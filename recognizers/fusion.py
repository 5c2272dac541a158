"""What a vote must allow for when recognizers know different labels."""

from collections.abc import Container, Mapping

import numpy as np

from situgraph.kg.ontology import EMOTION, Category, Ontology
from situgraph.recognizers.unifier import Tally

# Votes for a label of which a recognizer knows nothing lie this far below its favourite: at 0.15 times the chance.
_DOUBT = 275


def reconciled(counted: Tally, category: Category, ontology: Ontology, known: Mapping[str, Container[str]]) -> Tally:
    """`known` has the labels of each trained recognizer.

    A vote for Home is nearly as much a vote for a room in it that another recognizer has chosen, which then wins.

    A recognizer of emotions cannot reject what it does not know: a wristband that finds no stress says Neutral about
    an angry person too. So it hardly objects to a label that another has chosen and that it has never learned.
    Otherwise the one label that both know would win, even where neither chose it.
    """
    if len(counted.recognizers) < 2:
        return counted
    votes, column = counted.votes.copy(), {label: number for number, label in enumerate(counted.labels)}
    most = votes.max(axis=2, keepdims=True)
    chosen = ((votes == most) & (most > 0)).any(axis=0)
    if category == EMOTION:
        for row, recognizer in enumerate(counted.recognizers):
            if recognizer in known:
                strange = np.array([label not in known[recognizer] for label in counted.labels])
                votes[row] = np.maximum(votes[row], (most[row] - _DOUBT) * (chosen & strange))
    for label, finer in column.items():
        for above in ontology.within.get(label, ()):
            if above in column:
                inherited = (counted.votes[..., column[above]] - 1) * chosen[:, finer]
                votes[..., finer] = np.maximum(votes[..., finer], inherited)
    return counted._replace(votes=votes)
