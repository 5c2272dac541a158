"""Surveys, daily features, GLOBEM, Depresjon and StudentLife's questionnaires, from files to the graph."""

import json

import numpy as np
import pandas as pd
import pytest
from support import count, snapshot

from situgraph import SitugraphError

STEPS = "f_steps:fitbit_steps_intraday_rapids_sumsteps"
SCREEN = "f_screen:phone_screen_rapids_sumdurationunlock"
SURVEYS = "participant,time,instrument,score\n"


@pytest.fixture
def globem(write):
    steps = f"pid,date,{STEPS}:allday,{STEPS}_norm:allday,{STEPS}_dis:allday\n"
    write("g/A_1/FeatureData/steps.csv", steps + "p1,2019-05-01,10.0,0.5,h\np1,2019-05-02,,,\np2,2019-05-01,-inf,,l\n")
    write("g/A_1/FeatureData/screen.csv", f"date,pid,{SCREEN}:night\n2019-05-02,p1,7\n")
    weekly = "p1,2019-05-05,1.0,False,\np1,2019-05-05,4.0,True,\np1,2019-05-12,,False,7.0\n"
    write("g/A_1/SurveyData/dep_weekly.csv", "pid,date,phq4,dep,BDI2\n" + weekly)
    write("g/A_1/ParticipantsInfoData/platform.csv", "pid,platform\np1,ios;android\np2,unknown\n")
    pools = {"dep_weekly": {"A_2": {"A_1": ["p1#A_1", "gone#A_1"], "A_2": ["p9#A_2"]}}}
    return write("g/overlapping_pids.json", json.dumps(pools)).parent


def test_globems_files_become_people_days_and_responses(study, globem):
    assert study.ingest(globem) == {"files": 1, "days": 3, "responses": 4, "listings": 1}

    responses = study.query("responses", local_times=True)
    assert responses[["time", "instrument", "score"]].values.tolist() == [
        ["2019-05-05T00:00:00-07:00", "dep_weekly", 1],
        ["2019-05-05T00:00:00-07:00", "phq4", 4],
        ["2019-05-12T00:00:00-07:00", "bdi2", 7],
        ["2019-05-12T00:00:00-07:00", "dep_weekly", 0],
    ]
    assert study.daily_features().fillna(-1).values.tolist() == [
        ["p1", "2019-05-01", -1, 10],
        ["p1", "2019-05-02", 7, -1],
        ["p2", "2019-05-01", -1, -1],
    ]
    platforms = study.query('SELECT ?p { ?x attribute:cohort "A_1" ; attribute:platform ?p } ORDER BY ?x')
    assert platforms.p.tolist() == ["ios", "android"]
    assert study.validate().empty
    before = snapshot(study)
    assert (study.ingest(globem), snapshot(study)) == ({}, before)


def test_rapids_csv_is_read_in_place_of_the_sensor_files_however_long_its_header(study, globem, write):
    names = [f"{SCREEN}{number:04}:allday" for number in range(5508)]
    write(
        "g/A_1/FeatureData/rapids.csv",
        f",pid,date,{','.join(names)}\n0,p1,2019-05-01,{','.join(map(str, range(5508)))}\n",
    )

    study.ingest(globem, format="globem")

    assert study.daily_features().iloc[0, 2:].tolist() == list(range(5508))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("A_1/FeatureData/screen.csv", f"pid,date,{SCREEN}:night\np1,2019-05-02,7\np1,2019-05", "cut off"),
        (
            "A_1/FeatureData/screen.csv",
            f"pid,date,{SCREEN}:night\np1,2019-05-02,7\np1,2019-05-02,8\n",
            "one row for each",
        ),
        ("A_1/SurveyData/dep_weekly.csv", "pid,date,dep\np1,2019-05-05,WAHR\n", "row 2: dep is 'WAHR'"),
        ("overlapping_pids.json", "[1]", "returning participants"),
    ],
)
def test_a_damaged_globem_file_is_named_and_nothing_is_stored(study, globem, write, name, content, message):
    write(f"g/{name}", content)

    with pytest.raises(SitugraphError, match=message):
        study.ingest(globem)
    assert count(study, "?x a sg:User") == 0


def test_a_survey_table_gives_one_response_for_each_person_instrument_and_time(study, write):
    rows = "p1,2024-05-06,PHQ-9,12\np1,2024-05-06,PHQ-9,12\np1,2024-05-06,GAD-7,2.5\np2,2024-05-06,PHQ-9,\n"

    assert study.ingest(write("a.csv", SURVEYS + rows), timezone="Europe/Berlin") == {"files": 1, "responses": 2}
    assert study.query(
        'ASK { ?r a sg:Response ; sg:participant/rdfs:label "p1" ; sg:instrument "PHQ-9" ; sg:score 12 ; '
        'sg:hasStartTime "2024-05-06T00:00:00+02:00"^^xsd:dateTime }'
    )


def test_two_scores_for_one_time_are_refused_in_one_file_and_announced_as_a_correction_in_two(study, write, caplog):
    first, second = "p1,2024-05-06T09:00:00Z,PHQ-9,12\n", "p1,2024-05-06T09:00:00Z,PHQ-9,13\n"
    with pytest.raises(SitugraphError, match="row 3: score is '13'"):
        study.ingest(write("a.csv", SURVEYS + first + second))

    study.ingest(write("a.csv", SURVEYS + first), write("b.csv", SURVEYS + second))

    assert study.query("responses").score.tolist() == [13]
    assert "was 12, and is now 13" in caplog.text


def test_daily_tables_join_by_day_and_an_empty_cell_erases_nothing(study, write, caplog):
    study.ingest(write("daily-a.csv", "participant,date,steps,naps\np1,2024-05-06,10,1\np1,2024-05-07,20,2\n"))
    study.ingest(write("b.csv", "participant;date;mood;steps;naps;note\np1;2024-05-07;0,5;;3;ill\n"), format="daily")

    days = study.daily_features().fillna(-1)

    assert days.columns.tolist() == ["participant", "date", "mood", "naps", "steps"]
    assert days.values.tolist() == [["p1", "2024-05-06", -1, 1, 10], ["p1", "2024-05-07", 0.5, 3, 20]]
    assert "hold no numbers: note" in caplog.text
    assert "1 daily values of p1 differ" in caplog.text


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("p1,2024-05-06,1\np1,2024-05-06,2\n", "other values for that day"),
        ("p1,2024-05-06T23:00,1\n", "a date is needed"),
        ("p1,05/06/2024,1\n", "day and month"),
        ("p1,2024-05-06,many\np2,2024-05-06,3\n", "not a plain number"),
    ],
)
def test_an_unclear_daily_table_is_refused(study, write, rows, message):
    with pytest.raises(SitugraphError, match=message):
        study.ingest(write("daily.csv", "participant,date,steps\n" + rows))


def test_depresjon_keeps_the_whole_days_of_the_study_and_none_after_them(study, write):
    minutes = pd.date_range("2003-05-07 12:00", "2003-05-12 11:59", freq="min")
    counts = np.where((minutes.hour >= 6) & (minutes.day < 10), 200, 0)
    table = pd.DataFrame({"timestamp": minutes, "date": minutes.date, "activity": counts})
    write("d/condition/condition_1.csv", table.to_csv(index=False))

    study.ingest(write("d/scores.csv", "number,days,madrs1,madrs2\ncondition_1,2,19,17\n").parent)

    days = study.daily_features()
    assert days.date.tolist() == ["2003-05-08", "2003-05-09"]
    measures = ["still_share", "still_share:night", "relative_amplitude", "log_mean"]
    assert days.iloc[0][[f"actigraphy_{name}" for name in measures]].tolist() == pytest.approx(
        [0.25, 1, 1, np.log(151)]
    )
    assert study.query("responses")[["instrument", "score"]].values.tolist() == [
        ["MADRS", 19],
        ["MADRS", 17],
        ["depressed", 1],
    ]


def test_studentlifes_answers_in_words_are_scored(study, write):
    header = "uid,type," + ",".join(f"q{number}" for number in range(10)) + "\n"
    write("s/PHQ-9.csv", header + "u00,post," + "Several days," * 8 + "Nearly every day,Very difficult\n")
    stress = header + "u00,pre," + "Very often," * 9 + "Never\nu01,pre," + "Never," * 9 + "\n"

    study.ingest(write("s/PerceivedStressScale.csv", stress).parent)

    assert study.query("responses", local_times=True).values.tolist() == [
        ["u00", "2013-03-26T00:00:00-04:00", "PSS-10", 20],
        ["u00", "2013-06-01T00:00:00-04:00", "PHQ-9", 11],
    ]


def test_real_studentlife_has_its_known_counts_of_high_scores(study, real):
    study.ingest(real("studentlife") / "survey" / "PHQ-9.csv")

    scores = study.query("responses").query("participant < 'u50'")
    assert (scores.score >= 10).groupby(scores.time).agg(["sum", "count"]).values.tolist() == [[7, 38], [5, 32]]
