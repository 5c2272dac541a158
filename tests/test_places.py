"""What place discovery promises. Tracks are simulated unless they say real."""

import io
import json

import pandas as pd
import pytest
from click.testing import CliRunner
from support import snapshot

from situgraph import Study, places, simulation
from situgraph.commands.places import places as command
from situgraph.kg.change import Change, ShapeError
from situgraph.kg.errors import InputError

ZONE = "Asia/Tokyo"
MONDAY = pd.Timestamp("2024-05-06", tz=ZONE)
FLAT, DESK, CAFE, KIOSK = (35.68, 139.70), (35.69, 139.72), (35.681, 139.70), (35.70, 139.75)
# More hours at the desk than in the flat, and in UTC the desk has the nights.
DAY = [(FLAT, 7), (CAFE, 1), (DESK, 14), (FLAT, 2)]


def track(plan=DAY * 3, start=MONDAY, interval_s=1200):
    return simulation.track(start, [(point, hours * 3600) for point, hours in plan], interval_s)


def place(label, point, radius_m=60):
    return pd.DataFrame([(label, *point, radius_m)], columns=["label", "latitude", "longitude", "radius_m"])


def on_map(study, who="ana"):
    return [(one.label, one.proposed) for one in study.query("places", participant=who).itertuples()]


def inferred(study):
    """The location on the first day at 03:00 in the flat and at noon at the desk."""
    study.infer()
    rows = study.query("contexts", participant="ana", category="location")
    instants = (MONDAY + pd.Timedelta(hours=hour) for hour in (3, 12))
    return ["".join(rows.label[(rows.start <= instant) & (rows.end > instant)]) for instant in instants]


@pytest.fixture
def ana(study):
    study.ingest(track(), participant="ana", timezone=ZONE)
    return study


def test_places_are_listed_by_hours_and_home_is_where_the_local_nights_are(ana):
    found = places.discover(ana.graph)
    assert found[["number", "label", "proposed", "hours", "visits", "nights"]].to_numpy().tolist() == [
        [1, "", False, 41.0, 3, 0],
        [2, "Home", True, 25.7, 4, 3],
        [3, "", False, 2.0, 3, 0],
    ]
    assert found[["latitude", "longitude"]].to_numpy().ravel() == pytest.approx([*DESK, *FLAT, *CAFE], abs=1e-4)
    assert ana.validate().empty


def test_a_single_short_stay_is_stored_but_is_no_place(study):
    study.ingest(track([(FLAT, 7), (KIOSK, 0.5), (FLAT, 2)], interval_s=5), participant="ana", timezone=ZONE)
    assert len(places.discover(study.graph)) == 1
    stays = study.query("stays", local_times=True)
    assert stays.place.fillna(0).tolist() == [1, 0, 1]
    assert stays.start[1] == "2024-05-06T07:00:00+09:00"


def test_a_stray_fix_or_a_silent_night_does_not_end_a_stay(study):
    fixes = track([(FLAT, 14)], MONDAY - pd.Timedelta(hours=4))
    fixes.loc[3, "latitude"] += 0.01
    study.ingest(fixes.drop(index=range(10, 33)), participant="ana", timezone=ZONE)
    assert places.discover(study.graph).nights.tolist() == [1]
    assert len(study.query("stays")) == 1


def test_a_row_of_buildings_is_not_chained_into_one_place(study):
    row = [((35.68 + step * 40 / simulation.METRES_PER_DEGREE, 139.7), 5) for step in range(10)]
    study.ingest(track([stay for one in row for stay in (one, (KIOSK, 1))]), participant="ana", timezone=ZONE)
    found = places.discover(study.graph)
    assert len(found) >= 5
    assert found.radius_m.max() < 70


def test_a_home_on_the_date_line_is_found_there(study):
    fixes = track([((-16.8, 180.0), 30)])
    study.ingest(fixes.assign(longitude=(fixes.longitude + 180) % 360 - 180), participant="ana", timezone=ZONE)
    assert places.discover(study.graph).longitude.abs().tolist() == pytest.approx([180], abs=1e-4)


def test_discovering_twice_changes_nothing(ana):
    first, before = places.discover(ana.graph), snapshot(ana)
    assert places.discover(ana.graph).equals(first)
    assert snapshot(ana) == before


def test_discovering_one_person_leaves_the_others_alone(ana):
    ana.ingest(track(), participant="ana/b c", timezone=ZONE)
    assert set(places.discover(ana.graph, "ana/b c").participant) == {"ana/b c"}
    assert on_map(ana) == []
    places.discover(ana.graph, "ana")
    assert ana.query("stays").participant.value_counts().tolist() == [10, 10]


def test_the_proposed_home_and_names_reach_the_contexts_and_unnamed_places_do_not(ana):
    assert inferred(ana) == ["", ""]
    places.discover(ana.graph)
    assert inferred(ana) == ["Home", ""]
    places.name(ana.graph, "ana", 1, "gym")
    assert inferred(ana) == ["Home", "Gym"]
    places.name(ana.graph, "ana", 1, "Office")
    assert inferred(ana) == ["Home", "Office"]
    ana.ingest(place("Home", KIOSK), participant="ana")
    assert inferred(ana) == ["", "Office"]
    assert ana.validate().empty


@pytest.mark.parametrize("before", [True, False])
def test_a_home_of_their_own_displaces_the_proposal(ana, before):
    if not before:
        places.discover(ana.graph)
    ana.ingest(place("Home", KIOSK), participant="ana")
    assert not places.discover(ana.graph).proposed.any()
    assert on_map(ana) == [("Home", False)]


def test_neither_a_campus_nor_another_persons_home_displaces_the_proposal(ana):
    ana.ingest(place("Office", FLAT, 2000), participant="ana")
    ana.ingest(place("Home", FLAT), participant="ben")
    assert places.discover(ana.graph).label.tolist() == ["", "Home", ""]
    assert on_map(ana) == [("Home", True), ("Office", False)]


@pytest.mark.parametrize("label", ["Home", "Office"])
def test_naming_the_proposed_home_confirms_or_corrects_it(ana, label):
    places.discover(ana.graph)
    places.name(ana.graph, "ana", 2, label)
    assert places.discover(ana.graph).label.tolist() == ["", label, ""]
    assert on_map(ana) == [(label, False)]


def test_correcting_a_name_keeps_the_circle_that_the_user_drew(ana):
    ana.ingest(place("Gym", DESK, 120), participant="ana")
    places.discover(ana.graph)
    places.name(ana.graph, "ana", 1, "Office")
    assert ana.query("places")[["label", "radius_m"]].to_numpy().tolist() == [["Home", 30], ["Office", 120]]


def test_names_and_numbers_outlast_more_data_while_the_proposal_moves(ana):
    places.discover(ana.graph)
    places.name(ana.graph, "ana", 3, "Restaurant")
    ana.ingest(track([(KIOSK, 20), (CAFE, 4)] * 6, MONDAY + pd.Timedelta(days=3)), participant="ana")
    found = places.discover(ana.graph)
    assert dict(zip(found.number, found.label, strict=True)) == {1: "", 2: "", 3: "Restaurant", 4: "Home"}
    assert ana.validate().empty


@pytest.mark.parametrize("fixes", [track()[:1], track().assign(accuracy=900), track([(DESK, 1)])])
def test_too_little_data_give_no_places_and_say_so(study, caplog, fixes):
    study.ingest(fixes, participant="ana")
    assert places.discover(study.graph).empty
    assert "No Home is proposed for ana" in caplog.text


def test_nights_in_an_assumed_zone_are_pointed_out(study, caplog):
    study.ingest(track(), participant="ana")
    places.discover(study.graph)
    assert "nights of ana were taken in UTC" in caplog.text


def test_mistakes_name_their_cure_and_change_nothing(ana):
    ana.ingest(place("Home", FLAT), participant="ben")
    places.discover(ana.graph)
    before = snapshot(ana)
    for function, arguments, message in [
        (places.discover, ["eve"], "It has: ana, ben"),
        (places.discover, ["ben"], "no position fixes of ben"),
        (places.name, ["ben", 1, "Home"], "places discover"),
        (places.name, ["ana", 9, "Home"], "Use one of 1, 2, 3"),
        (places.name, ["ana", 1, "Ofice"], "Did you mean Office"),
    ]:
        with pytest.raises(InputError, match=message):
            function(ana.graph, *arguments)
    assert snapshot(ana) == before


def test_the_shapes_refuse_a_stay_that_ends_before_it_starts(ana):
    places.discover(ana.graph)
    change, stay = Change(ana.graph), ana.graph.subjects("rdf:type", "sg:Stay")[0]
    change.amend(stay, {"sg:hasEndTime": '"2000-01-01T00:00:00Z"^^xsd:dateTime'})
    change.mention(*ana.graph.values([stay], "sg:participant"), *ana.graph.values([stay], "sg:atPlace"))
    with pytest.raises(ShapeError, match="end is not after the start"):
        change.commit()


def test_the_commands_list_and_name_and_their_csv_is_a_places_table(tmp_path, write):
    store = tmp_path / "store"

    def run(*arguments):
        return CliRunner().invoke(command, [*arguments, "--store", str(store)], catch_exceptions=False).stdout

    with Study(store) as study:
        study.ingest(track(), participant="ana", timezone=ZONE)
    assert run("discover").split()[:7] == ["participant", "number", "label", "proposed", "hours", "visits", "nights"]
    assert "is now Restaurant" in run("name", "ana", "3", "restaurant")
    table = pd.read_csv(io.StringIO(run("discover", "--format", "csv")))
    table.loc[0, "label"] = "Office"
    with Study(store) as study:
        study.ingest(write("edited.csv", table.to_csv(index=False)))
        assert on_map(study) == [("Home", False), ("Office", False), ("Restaurant", False)]
    listed = json.loads(run("discover", "--participant", "ana", "--format", "json"))
    assert [row["label"] for row in listed] == ["Office", "Home", "Restaurant"]


def test_a_real_student_gets_a_home_that_holds_most_nights(study, real):
    study.ingest(real("studentlife") / "sensing" / "gps" / "gps_u00.csv")
    found = places.discover(study.graph)
    assert found.nights[found.proposed].item() > 0.8 * found.nights.sum()
