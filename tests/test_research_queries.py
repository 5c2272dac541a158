"""Berlin's 31 March 2024 has 23 hours, and its 27 October 25."""

import json

import pandas as pd
import pytest
from support import snapshot

from situgraph import SitugraphError, Study, queries
from situgraph.kg import calendar
from situgraph.kg.change import Change
from situgraph.kg.terms import node, person, sg
from situgraph.kg.times import literals

ZONE = "Europe/Berlin"
DIARY = [
    ("location", "Home", "03-29 20:00", "03-30 09:00"),
    ("activity", "LyingDown", "03-29 23:00", "03-30 03:00"),
    ("activity", "Walking", "03-30 03:00", "03-30 03:30"),
    ("activity", "LyingDown", "03-30 03:30", "03-30 07:00"),
    ("location", "Restaurant", "03-30 12:00", "03-30 13:00"),
    ("activity", "Sitting", "03-30 12:00", "03-30 12:15"),
    ("activity", "Eating", "03-30 12:15", "03-30 12:45"),
    ("activity", "Sitting", "03-30 12:45", "03-30 13:30"),
    ("location", "Home", "03-30 15:00", "03-31 12:00"),
    ("activity", "LyingDown", "03-30 15:00", "03-30 16:00"),
    ("activity", "Eating", "03-30 23:30", "03-31 00:30"),
    ("emotion", "Neutral", "03-31 00:15", "03-31 05:00"),
    ("activity", "LyingDown", "03-31 01:00", "03-31 09:00"),
    ("activity", "Sitting", "04-02 23:00", "04-03 01:00"),
]


def instant(clock, zone=ZONE):
    return pd.Timestamp(f"2024-{clock}", tz=zone)


def live(study, participant, rows, zone=ZONE):
    table = [(participant, kind, label, instant(start, zone), instant(end, zone)) for kind, label, start, end in rows]
    columns = ["participant", "category", "label", "start", "end"]
    study.ingest(pd.DataFrame(table, columns=columns), format="contexts", timezone=zone)


def put(study, nodes):
    change = Change(study.graph)
    for iri, facts in nodes.items():
        change.put(iri, facts)
    change.mention(
        person("ana"), *study.graph.subjects("rdf:type", "sg:Source"), *(sg(name) for name in ("Sitting", "Home"))
    )
    change.commit()


def when(clock, zone=ZONE):
    return literals([instant(clock).value // 1000], zone)[0]


@pytest.fixture(scope="module")
def diary():
    with Study() as study:
        live(study, "ana", DIARY)
        # Ben's contexts end just as some of Ana's begin.
        ben = [
            ("activity", "Sitting", "03-30 11:00", "03-30 12:00"),
            ("activity", "Walking", "10-27 00:00", "10-28 00:00"),
        ]
        live(study, "ben", ben)
        live(study, "chitra", [("activity", "Sitting", "05-06 23:45", "05-07 00:15")], "Asia/Kolkata")
        study.infer()
        yield study


@pytest.fixture
def copy(diary):
    with Study() as study:
        study.graph.store.extend(diary.graph.store)
        yield study


def ask(study, name, columns, participant="ana", **more):
    return study.query(name, local_times=True, participant=participant, **more)[columns.split()].to_numpy().tolist()


def test_hours_are_cut_at_local_midnight_and_unobserved_time_is_apart(diary):
    assert ask(diary, "hours", "category label hours", since="2024-03-31", until="2024-03-31") == [
        ["activity", "Eating", 0.5], ["activity", "LyingDown", 7], ["activity", "Unobserved", 15.5],
        ["emotion", "Neutral", 3.75], ["emotion", "Unobserved", 19.25],
        ["high-level", "HavingMeal", 0.5], ["high-level", "Sleeping", 7], ["high-level", "Unidentified", 3.5],
        ["high-level", "Unobserved", 12], ["location", "Home", 11], ["location", "Unobserved", 12],
    ]  # fmt: skip


def test_coverage_has_short_long_and_silent_days(diary):
    assert ask(diary, "coverage", "date day_hours observed_hours enough") == [
        ["2024-03-29", 24, 4, False], ["2024-03-30", 24, 19.5, True], ["2024-03-31", 23, 11, False],
        ["2024-04-01", 24, 0, False], ["2024-04-02", 24, 1, False], ["2024-04-03", 24, 1, False],
    ]  # fmt: skip
    assert diary.query("coverage", participant="ana", min_hours="11").enough.sum() == 2
    assert ask(diary, "coverage", "date observed_hours", "ben") == [["2024-03-30", 1], ["2024-10-27", 25]]
    assert ask(diary, "coverage", "date observed_hours", "chitra") == [["2024-05-06", 0.25], ["2024-05-07", 0.25]]


def test_sleep_spans_a_short_break_and_a_clock_change_and_keeps_a_nap_apart(diary):
    assert ask(diary, "sleep", "night onset wake hours other_hours") == [
        ["2024-03-29", "2024-03-29T23:00:00+01:00", "2024-03-30T07:00:00+01:00", 7.5, 0],
        ["2024-03-30", "2024-03-31T01:00:00+01:00", "2024-03-31T09:00:00+02:00", 7, 1],
    ]
    assert ask(diary, "sleep", "hours", since="2024-03-30", until="2024-03-30") == [[7]]
    assert ask(diary, "sleep", "hours", until="2024-03-29") == [[7.5]]


def test_regularity_averages_clock_times_across_midnight(diary):
    columns = "nights onset_hour wake_hour mean_hours onset_sd_minutes duration_sd_minutes"
    assert ask(diary, "sleep-regularity", columns) == [[2, 24, 32, 7.25, 85, 21]]
    assert diary.query("sleep-regularity", min_hours="7.2").onset_sd_minutes.isna().tolist() == [True]
    sleep, regularity = (" ".join(queries.source(name).split()) for name in ("sleep", "sleep-regularity"))
    assert sleep[sleep.index("SELECT") :] in regularity


def test_time_at_home_keeps_unknown_time_apart(diary):
    rows = ask(diary, "time-at-home", "home_hours elsewhere_hours unknown_hours share_of_day", since="2024-03-30")

    assert rows[:3] == [[18, 1, 5, 0.75], [11, 0, 12, 0.478], [0, 0, 24, 0]]


def test_a_meal_is_one_although_its_parts_change(diary):
    meals = [["2024-03-30", "2024-03-30T12:00:00+01:00", 60], ["2024-03-30", "2024-03-30T23:30:00+01:00", 60]]

    assert ask(diary, "meals", "date start minutes") == meals
    assert ask(diary, "meals", "date start minutes", until="2024-03-30") == meals
    assert ask(diary, "meals", "date", since="2024-03-31") == []


def test_sitting_bouts_come_longest_first(diary):
    assert ask(diary, "sitting-bouts", "date minutes") == [["2024-04-02", 120], ["2024-03-30", 45], ["2024-03-30", 15]]


def test_a_subclass_counts_with_its_parent(copy):
    copy.graph.store.update(
        f"PREFIX sg: {sg('')} PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#> INSERT DATA {{ "
        'GRAPH <urn:vocabulary> { sg:Typing a sg:Label ; rdfs:label "Typing" ; sg:category sg:Activity } '
        "GRAPH <urn:module> { sg:Typing rdfs:subClassOf sg:Sitting } }"
    )
    facts = (
        f"a sg:Activity, sg:Sitting, sg:Typing ; sg:label sg:Sitting ; sg:isContextOf {person('ana')} ; "
        f"sg:hasStartTime {when('04-03 01:00')} ; sg:hasEndTime {when('04-03 01:30')} ; "
        f"sg:contextHour {node('hour', 'ana', '2024-04-02T23')}"
    )
    put(copy, {node("context", "ana", "typing"): facts})

    assert ask(copy, "sitting-bouts", "minutes")[:2] == [[150], [45]]
    rows = copy.query("hours", participant="ana", since="2024-04-03").query("category == 'activity'").fillna("")
    assert rows[["label", "hours", "part_of"]].to_numpy().tolist() == [
        ["Sitting", 1.5, ""], ["Typing", 0.5, "Sitting"], ["Unobserved", 22.5, ""]
    ]  # fmt: skip


def test_entropy_is_of_the_hours_within_each_day(copy):
    spot = f"sg:participant {person('ana')} ; sg:latitude 1 ; sg:longitude 1"
    counts = "sg:radius 9 ; sg:metresPerDegreeEast 1 ; sg:hoursSpent 1 ; sg:visits 1 ; sg:nights 1"
    stays = [(1, "03-30 22:00", "03-31 04:00"), (2, "03-31 10:00", "03-31 10:30"), (2, "03-31 11:00", "03-31 11:30")]
    put(
        copy,
        {node("spot", n): f"a sg:DiscoveredPlace ; {spot} ; sg:placeNumber {n} ; {counts}" for n in (1, 2)}
        | {
            node("stay", a): f"a sg:Stay ; {spot} ; sg:atPlace {node('spot', n)} ; "
            f"sg:hasStartTime {when(a)} ; sg:hasEndTime {when(b)}"
            for n, a, b in stays
        },
    )

    assert ask(copy, "place-hours", "place hours stays") == [[1, 2, 1], [1, 3, 1], [2, 1, 2]]
    # Shares of 3/4 and 1/4.
    assert ask(copy, "location-entropy", "places entropy normalized_entropy") == [[1, 0, 0], [2, 0.562, 0.811]]


def test_the_days_before_a_questionnaire_are_local_and_leave_out_its_own(copy):
    # In UTC, this is still 31 March.
    answer = f'sg:instrument "PHQ-9" ; sg:hasStartTime {when("04-01 00:30", "UTC")} ; sg:score 12'
    answer += f" ; prov:wasDerivedFrom {copy.graph.subjects('rdf:type', 'sg:Source')[0]}"
    put(copy, {node("response", 1): f"a sg:Response ; sg:participant {person('ana')} ; {answer}"})
    columns = "score days_before observed_hours sleep_hours home_hours"

    assert ask(copy, "before-questionnaire", columns) == [[12, 3, 4, 1, 4], [12, 2, 19.5, 7.5, 18], [12, 1, 11, 7, 11]]
    assert ask(copy, "before-questionnaire", "days_before", days="2") == [[2], [1]]
    assert ask(copy, "before-questionnaire", "date", instrument="GAD-7") == []


@pytest.mark.parametrize(
    "name", ["hours", "coverage", "sleep", "sleep-regularity", "time-at-home", "meals", "sitting-bouts"]
)
def test_the_text_alone_gives_the_same_answer(diary, name):
    named = diary.query(name)

    assert len(named)
    pd.testing.assert_frame_equal(diary.query(queries.source(name)), named)


def test_days_follow_a_new_zone_and_new_data(copy):
    copy.ingest(pd.DataFrame({"participant": ["chitra"], "timezone": ["UTC"]}), format="participants")
    copy.infer()
    assert ask(copy, "coverage", "date observed_hours", "chitra") == [["2024-05-06", 0.5]]

    live(copy, "chitra", [("activity", "Sitting", "05-04 10:00", "05-04 11:00")], "UTC")
    copy.infer()
    assert ask(copy, "coverage", "observed_hours", "chitra") == [[1], [0], [0.5]]
    before = snapshot(copy)
    calendar.cover(copy.graph, "ana", ZONE, (instant("03-01").value // 1000, instant("05-01").value // 1000))
    assert snapshot(copy) == before
    assert copy.validate().empty


@pytest.mark.parametrize("wrong", [{"since": "31.03.2024"}, {"until": "20240331"}, {"min_hours": "many"}])
def test_a_malformed_parameter_is_refused(diary, wrong):
    with pytest.raises(SitugraphError, match="cannot be"):
        diary.query("coverage", **wrong)


@pytest.mark.parametrize("name", [name for name in queries.catalogue() if not queries.needs_all_graphs(name)])
def test_a_query_that_names_its_graphs_misses_nothing(copy, name):
    answer = {"participant": "ana", "time": ["2024-04-02T12:00:00Z"], "instrument": "phq4", "score": 3}
    copy.ingest(pd.DataFrame(answer))

    by_name, as_a_file = copy.query(name), copy.query(queries.FOLDER / f"{name}.rq")

    assert len(by_name) and by_name.equals(as_a_file)


def test_any_parameter_can_be_given_on_the_command_line(cli, diary):
    diary.export("all.nq")
    cli("ingest", "all.nq")
    result = cli("query", "coverage", "--param", "min_hours=25", "--param", "participant=ben", "--format", "json")

    assert [row["enough"] for row in json.loads(result.stdout)] == [False, True]
    assert "NAME=VALUE" in cli("query", "coverage", "--param", "min_hours").output
