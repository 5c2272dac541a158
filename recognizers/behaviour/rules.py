"""Association rules that tell two groups' days apart. An item is a feature at one of its three levels."""

from dataclasses import dataclass

import numpy as np

from situgraph.recognizers.behaviour.windows import Values

Items = tuple[int, ...]  # Each is three times a feature's number, plus its level from 0 to 2.

# Among correlated features, the number of frequent sets doubles with each further item.
_MOST_ITEMS = 4
_LEAST_SUPPORT = 0.04


@dataclass(frozen=True, order=True)
class Rule:
    context: Items
    outcome: int


def frequent(days: Values, least: float) -> dict[Items, float]:
    """The support of each set of items that holds on a share `least` of the days or more."""
    holds = (days[:, :, None] == (1, 2, 3)).reshape(len(days), 3 * days.shape[1])
    bits = [int.from_bytes(np.packbits(column).tobytes()) for column in holds.T]
    found: dict[Items, float] = {}
    needed = max(least * len(days), 1)

    def grow(items: Items, candidates: list[tuple[int, int]]) -> None:
        common = [(item, where) for item, where in candidates if where.bit_count() >= needed]
        for position, (item, where) in enumerate(common):
            found[(*items, item)] = where.bit_count() / len(days)
            if len(items) + 1 < _MOST_ITEMS:
                grow((*items, item), [(later, where & also) for later, also in common[position + 1 :]])

    grow((), list(enumerate(bits)))
    return found


def contrasting(positive: Values, negative: Values, least: float) -> list[Rule]:
    """The ten best rules that both groups have, and the ten best that only one has."""
    groups = _rules(positive, least), _rules(negative, least)
    keys = list(groups[0] | groups[1])
    if len(keys) < 10 and least > _LEAST_SUPPORT:
        # Features with many gaps seldom meet. Without rules, the method could only answer with the majority.
        return contrasting(positive, negative, least * 0.7)
    if not keys:
        return []
    # For each group and rule: the support, the share of days with its context, and the confidence.
    measures = np.array([[group.get(key, (0, 0, 0)) for key in keys] for group in groups], float)
    shared, gap = (measures[:, :, 0] > 0).all(axis=0), measures[0] - measures[1]
    margin = np.median(np.abs(gap[shared]), axis=0) if shared.any() else np.zeros(3)
    clear = (measures >= least + margin)[:, :, [0, 2]].all(axis=2).any(axis=0)
    sizes = np.array([len(context) for context, _ in keys])
    scores = np.sign(gap[:, 1] * gap[:, 2]) * sizes * np.abs(gap[:, 1]) ** 1.5 * np.abs(gap[:, 2]) ** 0.5
    chosen = []
    for kind in (shared, ~shared):
        eligible = np.flatnonzero(clear & kind)
        best = [Rule(*keys[row]) for row in eligible[np.argsort(-scores[eligible], kind="stable")[:50]]]
        general = {a for a in best for b in best if a.outcome == b.outcome and set(a.context) < set(b.context)}
        chosen += [rule for rule in best if rule not in general][:10]
    return chosen


def _rules(days: Values, least: float) -> dict[tuple[Items, int], tuple[float, float, float]]:
    """A rule's confidence is never below its support, so with one minimum for both, every frequent set counts."""
    supports = frequent(days, least)
    return {
        (context, outcome): (support, supports[context], support / supports[context])
        for items, support in supports.items()
        for position, outcome in enumerate(items)
        if (context := items[:position] + items[position + 1 :])
    }
