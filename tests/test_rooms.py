import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation
from support import at, intervals, timeline

from situgraph import SitugraphError, simulation

DAY = 86_400
# dBm of three access points, and the field along and across gravity in µT.
ROOMS = {"Kitchen": ([-40, -70, -80], (40, 20)), "Bedroom": ([-72, -45, -60], (25, 30))}


def scans(room, first, last, home="aa", every=30, gain=0):
    random = np.random.default_rng(first)
    rows = [
        (at(second), f"{home}:bb:cc:dd:ee:0{point}", round(dbm + gain + random.normal(0, 3)))
        for second in range(first, last, every)
        for point, dbm in enumerate(ROOMS[room][0])
    ]
    return pd.DataFrame(rows, columns=["time", "bssid", "rssi"])


def field(room, first, last):
    """A phone at 5 Hz that is held another way in each visit."""
    random, seconds = np.random.default_rng(first), np.arange(first, last, 0.2)
    turn, (vertical, horizontal) = Rotation.random(rng=first), ROOMS[room][1]
    values = np.hstack([turn.apply([horizontal, 0, vertical]), turn.apply([0, 0, 9.81])])
    columns = [f"{sensor}_{axis}" for sensor in ("mag", "acc") for axis in "xyz"]
    table = pd.DataFrame(values + random.normal(0, 0.2, (len(seconds), 6)), columns=columns)
    return table.assign(time=[at(second) for second in seconds])


def visit(study, sense, rooms=ROOMS, first=-DAY, participant="p01", **options):
    """Two annotated minutes in each room, on the day before."""
    for number, (room, label) in enumerate(zip(ROOMS, rooms, strict=True)):
        span = first + 120 * number, first + 120 * number + 120
        study.ingest(sense(room, *(DAY + edge for edge in span), **options).assign(
            time=lambda table: table.time - pd.Timedelta(days=1)
        ), participant=participant, format="fingerprints")  # fmt: skip
        study.ingest(intervals(("location", label, *span), participant=participant), format="annotations")


def today(study, participant="p01", category="location"):
    return [one for one in timeline(study, category, participant) if one[1] >= 0]


def test_a_room_refines_the_home_that_gps_finds_and_keeps_its_meaning(study):
    study.add_ontology("rooms")
    visit(study, scans)
    study.train("indoor-location")
    study.ingest(scans("Kitchen", 0, 90, gain=-8), scans("Bedroom", 90, 150, gain=-8), participant="p01")
    home = pd.DataFrame([("Home", 52.5, 13.4, 50)], columns=["label", "latitude", "longitude", "radius_m"])
    study.ingest(home, simulation.track(at(0), [((52.5, 13.4), 900)], interval_s=30), participant="p01")
    study.ingest(intervals(("activity", "LyingDown", 120, 600)), format="contexts")
    study.infer()

    # The last scan holds for five minutes, and then GPS is alone again.
    assert [one[:2] for one in today(study)] == [("Kitchen", 0), ("Bedroom", 90), ("Home", 420)]
    assert [one for one in today(study, category="high-level") if one[0] == "Sleeping"] == [
        ("Sleeping", 120, 420),
        ("Sleeping", 420, 600),
    ]
    assert "bb:cc" not in "".join(str(quad) for quad in study.graph.store)
    assert study.validate().empty


def test_a_strange_network_is_no_room_and_peoples_rooms_stay_apart(study):
    visit(study, scans, ("Home", "Yard"))
    visit(study, scans, ("Office", "Gym"), participant="p02")
    study.train("indoor-location")
    for name in ("p01", "p02"):
        study.ingest(scans("Kitchen", 0, 60), participant=name)
        study.ingest(scans("Kitchen", 60, 120, home="ff"), participant=name)
    study.infer()

    assert (today(study), today(study, "p02")) == ([("Home", 0, 60)], [("Office", 0, 60)])


def test_the_field_alone_tells_rooms_however_the_phone_is_held_but_only_to_their_owner(study):
    visit(study, field, ("Home", "Yard"))
    study.train("indoor-location")
    for name in ("p01", "p02"):
        study.ingest(field("Bedroom", 6, 30), field("Kitchen", 30, 60), participant=name, format="fingerprints")
    study.infer()

    assert (today(study), today(study, "p02")) == ([("Yard", 6, 30), ("Home", 30, 60)], [])


def test_a_late_scan_ends_the_one_before_it(study):
    visit(study, scans, ("Home", "Yard"))
    study.train("indoor-location")
    for table in (scans("Kitchen", 0, 30), scans("Kitchen", 240, 270), scans("Bedroom", 120, 150)):
        study.ingest(table, participant="p01")
        study.infer()

    assert today(study) == [("Home", 0, 120), ("Yard", 120, 240), ("Home", 240, 540)]


def test_a_persons_own_rooms_are_scored_on_their_later_days(study):
    for first in (-DAY, 0):
        visit(study, scans, ("Home", "Yard"), first)

    result = study.evaluate("indoor-location", split="first-day-to-later", within_participants=True)

    assert result.score("accuracy") == 1
    assert result.classes.value[result.classes.measure == "support"].sum() == 8


def test_strengths_in_percent_are_refused(study):
    with pytest.raises(SitugraphError, match="dBm"):
        study.ingest(scans("Kitchen", 0, 60).assign(rssi=70), participant="p01")


def test_ujiindoorloc_rooms_for_a_user_who_taught_none(study, real, tmp_path):
    table = pd.read_csv(real("ujiindoorloc") / "trainingData.csv")
    table = table[(table.BUILDINGID == 2) & (table.FLOOR == 3) & (table.SPACEID < 215)]
    table.to_csv(tmp_path / "trainingData.csv", index=False)
    study.ingest(tmp_path / "trainingData.csv")

    result = study.evaluate("indoor-location")

    assert len(set(result.classes.label)) > 20
    assert result.score("accuracy") > 0.3
