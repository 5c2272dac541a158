import pandas as pd

from situgraph.kg.times import SECOND
from situgraph.recognizers.unifier import unify


def unified(*rows, weights=None, alternatives=None):
    table = pd.DataFrame(rows, columns=["recognizer", "label", "confidence", "start", "end"])
    table["alternatives"] = alternatives
    table[["start", "end"]] = (table[["start", "end"]] * SECOND).astype("int64")
    episodes = unify(table, (0, 600 * SECOND), weights or {}, set())
    return [(one.label, one.start / SECOND, one.end / SECOND) for one in episodes]


def test_a_slot_takes_the_label_that_a_recognizer_held_longest():
    found = unified(("a", "Sit", 1, 0, 1), ("a", "Walk", 1, 1, 2), ("a", "Sit", 1, 2, 4), ("a", "Walk", 1, 4, 9))

    assert found == [("Sit", 0, 3), ("Walk", 3, 9)]


def test_overlapping_decisions_of_one_recognizer_count_by_confidence():
    rows = ("a", "Sit", 0.6, 0, 3), ("a", "Walk", 0.9, 1.5, 4.4)

    assert unified(*rows, alternatives=["Walk 0.400", "Sit 0.100"]) == [("Walk", 0, 3)]


def test_a_slot_that_is_mostly_empty_has_no_label():
    assert unified(("a", "Sit", 1, 2, 7)) == [("Sit", 3, 6)]


def test_the_heavier_recognizer_wins_until_it_falls_silent():
    found = unified(("a", "Sit", 1, 0, 6), ("b", "Walk", 1, 0, 12), weights={"a": 0.5076, "b": 0.4924})

    assert found == [("Sit", 0, 6), ("Walk", 6, 12)]


def test_two_lighter_recognizers_outvote_a_heavier_one():
    rows = ("a", "Sit", 1, 0, 3), ("b", "Walk", 1, 0, 3), ("c", "Walk", 1, 0, 3)

    assert unified(*rows, weights={"a": 0.9, "b": 0.5, "c": 0.5}) == [("Walk", 0, 3)]


def test_a_recognizer_that_is_torn_lets_another_settle_it():
    rows = ("a", "Sit", 0.55, 0, 3), ("b", "Walk", 0.99, 0, 3)
    weights = {"a": 0.9, "b": 0.5}

    assert unified(*rows, weights=weights) == [("Sit", 0, 3)]
    assert unified(*rows, weights=weights, alternatives=["Walk 0.450", "Sit 0.010"]) == [("Walk", 0, 3)]
