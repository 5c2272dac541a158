import pytest
from support import at, count, intervals, snapshot, timeline

from situgraph import SitugraphError, Study
from situgraph.kg import change
from situgraph.kg.store import Graph


def report(study, *rows, **options):
    study.ingest(intervals(*rows), format="contexts", **options)
    study.infer()


def test_a_context_starts_only_when_its_label_changes(study):
    report(study, ("activity", "Sitting", 0, 10), ("activity", "Sitting", 10, 20.5), ("activity", "Walking", 20.5, 31))

    assert timeline(study, "activity") == [("Sitting", 0, 20.5), ("Walking", 20.5, 31)]


def test_time_without_data_has_no_context(study):
    report(study, ("activity", "Sitting", 0, 10), ("activity", "Sitting", 11, 20))

    assert timeline(study, "high-level") == [("Inactivity", 0, 10), ("Inactivity", 11, 20)]


def test_simultaneous_changes_make_one_context(study):
    report(
        study,
        ("activity", "Sitting", 0, 100),
        ("location", "Office", 0, 100),
        ("activity", "Running", 100, 200),
        ("location", "Gym", 100, 250),
    )

    assert timeline(study, "high-level") == [
        ("OfficeWork", 0, 100),
        ("Exercising", 100, 200),
        ("Unidentified", 200, 250),
    ]


def test_a_high_level_context_links_to_its_parts(study):
    report(study, ("activity", "Sitting", 0, 100), ("location", "Office", 40, 200))

    pattern = "?c a sg:OfficeWork ; sg:hasActivity [ a sg:Sitting ] ; sg:hasLocation [ a sg:Office ]"
    assert count(study, pattern) == 1


def test_late_data_repair_the_span_that_they_touch(study):
    report(study, ("activity", "Sitting", 0, 9000), ("location", "Office", 0, 9000))

    report(study, ("emotion", "Sadness", 4000, 5000))

    assert timeline(study, "high-level") == [
        ("OfficeWork", 0, 4000),
        ("Inactivity", 4000, 5000),
        ("OfficeWork", 5000, 9000),
    ]


def test_filling_a_gap_joins_contexts_and_moves_the_links_to_them(study):
    report(study, ("location", "Home", 0, 100), ("location", "Home", 200, 20000), ("activity", "Eating", 15000, 16000))

    report(study, ("location", "Home", 100, 200))

    assert timeline(study, "location") == [("Home", 0, 20000)]
    assert timeline(study, "high-level")[:2] == [("Unidentified", 0, 15000), ("HavingMeal", 15000, 16000)]
    assert study.validate().empty


def test_a_report_within_a_longer_one_interrupts_it(study):
    report(study, ("activity", "Sitting", 0, 100), ("activity", "Walking", 30, 40))

    assert timeline(study, "activity") == [("Sitting", 0, 30), ("Walking", 30, 40), ("Sitting", 40, 100)]


def test_two_labels_for_exactly_the_same_time_are_refused_unless_one_replaces_the_other(study):
    report(study, ("activity", "Sitting", 0, 100), ("activity", "Eating", 200, 300))
    before = snapshot(study)
    with pytest.raises(SitugraphError, match=r"row 2.*already labelled Sitting.*--replace"):
        report(study, ("activity", "Walking", 0, 100))
    assert snapshot(study) == before

    report(study, ("activity", "Walking", 0, 100), replace=True)

    assert timeline(study, "activity") == [("Walking", 0, 100)]


def test_annotations_never_become_contexts(study):
    study.ingest(intervals(("activity", "Sitting", 0, 100)), format="annotations")
    study.infer()

    assert len(study.query("annotations")) == 1
    assert study.query("contexts").empty


def test_contexts_carry_the_offset_of_their_participants_zone_also_after_it_changes(study, write):
    report(study, ("activity", "Sitting", 0, 60), timezone="Asia/Kolkata")
    assert set(study.query("contexts", local_times=True).start) == {"2024-05-06T14:30:00+05:30"}

    study.ingest(write("participants.csv", "participant,timezone\np01,America/St_Johns\n"))
    study.infer()

    assert set(study.query("contexts", local_times=True).start) == {"2024-05-06T06:30:00-02:30"}
    assert set(study.query("contexts").start) == {at(0)}


def test_a_context_of_months_stays_one(study):
    report(study, ("location", "Home", 0, 45 * 86400))

    assert timeline(study, "location") == [("Home", 0, 45 * 86400)]
    assert len(timeline(study, "high-level")) == 1


def test_a_second_inference_changes_nothing(study):
    report(study, ("activity", "Sitting", 0, 100))
    before = snapshot(study)

    assert study.infer() == {}
    assert snapshot(study) == before


@pytest.mark.parametrize("loads", [0, 1, 2])
def test_contexts_that_follow_stored_ones_in_bulk_are_finished_after_a_failure(study, monkeypatch, loads):
    rows = [("activity", ("Sitting", "Walking")[n % 2], 10 * n, 10 * n + 10) for n in range(20)]
    earlier, later = [*rows[:5], ("location", "Home", 0, 50)], [*rows[5:], ("location", "Home", 50, 200)]
    with Study() as undisturbed:
        report(undisturbed, *earlier, *later)
        expected = undisturbed.query("contexts")
    report(study, *earlier)
    study.ingest(intervals(*later), format="contexts")
    monkeypatch.setattr(change, "_BULK_FROM_NODES", 10)
    monkeypatch.setattr(change, "_PIECE_CHARACTERS", 5_000)
    load, calls = Graph.load, iter(range(99))

    def failing(self, turtle):
        if next(calls) == loads:
            raise OSError("No space left on device")
        load(self, turtle)

    monkeypatch.setattr(Graph, "load", failing)
    with pytest.raises(SitugraphError, match="No space"):
        study.infer()
    assert study.validate().empty

    study.infer()
    assert study.query("contexts").equals(expected) and study.validate().empty
