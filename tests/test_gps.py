"""What `gps-location` promises. Tracks are simulated, in metres east and north of one point, unless they say real."""

from itertools import count

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import START, intervals, timeline

from situgraph import Study
from situgraph.kg.times import HOUR
from situgraph.kg.windows import POSITION, Windows
from situgraph.recognizers.gps.recognizer import GpsLocation
from situgraph.simulation import METRES_PER_DEGREE

HOME, OFFICE = ("Home", 0, 0, 50), ("Office", 6000, 0, 50)
NAMES = (f"p{number}" for number in count())


def degrees(east, north):
    scale = METRES_PER_DEGREE * np.cos(np.radians(52.5))
    return {"latitude": 52.5 + north / METRES_PER_DEGREE, "longitude": 13.4 + east / scale}


def fixes(seconds, east, north=0.0, accuracy=10.0, noise=True, seed=0):
    error = np.random.default_rng(seed).normal(0, 1, (2, len(seconds))) * accuracy / 1.51 * noise
    times = START + pd.to_timedelta(seconds, unit="s")
    return pd.DataFrame({"time": times, **degrees(east + error[0], north + error[1]), "accuracy": accuracy})


def route(*legs, every=5, east=0, start=0, **options):
    """A way eastwards, from legs of seconds and metres a second."""
    edges = np.cumsum([0, *(seconds for seconds, _ in legs)])
    reached = east + np.cumsum([0, *(seconds * speed for seconds, speed in legs)])
    seconds = np.arange(0, edges[-1], every)
    return fixes(start + seconds, np.interp(seconds, edges, reached), **options)


def places(*rows):
    return pd.DataFrame([{"label": label, **degrees(east, north), "radius_m": r} for label, east, north, r in rows])


def labels(contexts):
    return [label for label, _, _ in contexts]


@pytest.fixture(scope="module")
def study():
    """One study for all tests, each with people of its own, because a new one starts the reasoner again."""
    with Study() as opened:
        yield opened


@pytest.fixture(scope="module")
def located(study):
    def locations(track, *rows, who=None):
        who = who or next(NAMES)
        study.ingest(track, *([places(*rows)] if rows else []), participant=who, timezone="UTC")
        study.infer()
        return timeline(study, "location", who)

    return locations


def test_one_persons_home_is_anothers_office(located):
    assert located(route((600, 0)), HOME) == [("Home", 0, 600)]
    assert located(route((600, 0)), ("Office", 0, 0, 50)) == [("Office", 0, 600)]


@pytest.mark.parametrize("every", [1, 60, 1200])
def test_a_stay_is_one_context_at_any_rate_and_ends_with_the_data(located, every):
    assert located(route((7200, 0), every=every), HOME) == [("Home", 0, 7200)]


def test_a_move_between_sparse_fixes_is_placed_halfway(located):
    track = fixes(np.arange(4) * 1200, np.array([0, 0, 6000, 6000]))
    assert located(track, HOME, OFFICE) == [("Home", 0, 1800), ("Office", 1800, 4800)]


def test_a_long_silence_has_no_location(located):
    track = pd.concat([route((600, 0)), route((600, 0), start=7200)])
    assert located(track, HOME) == [("Home", 0, 600), ("Home", 7200, 7800)]


def test_a_map_without_fixes_gives_no_location(located):
    assert located(places(HOME)) == []


@pytest.mark.parametrize(("east", "accuracy"), [(120, 10), (5000, 10), (0, 1500)])
def test_a_fix_that_is_outside_or_too_coarse_snaps_to_no_place(located, east, accuracy):
    assert located(route((1800, 0), east=east, accuracy=accuracy, noise=False), HOME) == []


def test_only_an_accurate_fix_outside_ends_a_visit(located):
    def strays(accuracy):
        away = np.repeat([False, True, False], 10)
        return fixes(np.arange(30) * 30, away * 150.0, accuracy=np.where(away, accuracy, 10), noise=False)

    assert located(strays(100), HOME) == [("Home", 0, 900)]
    assert located(strays(5), HOME) == [("Home", 0, 300), ("Home", 600, 900)]


def test_a_coarser_fix_gives_less_confidence(located, study):
    for accuracy in (5, 150):
        located(route((600, 0), accuracy=accuracy, noise=False), HOME, who=f"within-{accuracy}")
    assert study.query("decisions", participant="within-5").confidence[0] > 0.99
    assert study.query("decisions", participant="within-150").confidence[0] < 0.2


def test_the_smaller_of_nested_places_wins(located):
    track = fixes(np.arange(30) * 60, np.repeat([200, 0, 200], 10))
    found = located(track, ("Mall", 100, 0, 300), ("Restaurant", 0, 0, 30))
    assert found == [("Mall", 0, 600), ("Restaurant", 600, 1200), ("Mall", 1200, 1800)]


def test_of_overlapping_places_the_nearer_wins_and_the_middle_does_not_flap(located):
    track = fixes(np.arange(900) * 2, np.repeat([0, 30, 60], 300), accuracy=5)
    assert labels(located(track, ("Office", 0, 0, 80), ("Gym", 60, 0, 80))) == ["Office", "Gym"]


@pytest.mark.parametrize(("every", "hours"), [(1, 2), (30, 6), (1200, 24)])
def test_a_person_on_the_boundary_does_not_flap(located, every, hours):
    assert labels(located(route((hours * 3600, 0), east=50, every=every), HOME)) == ["Home"]


def test_a_changed_map_is_inferred_again(located, study):
    assert located(route((600, 0)), who="mover") == []
    assert located(places(HOME), who="mover") == [("Home", 0, 600)]
    for row, expected in [(("Gym", 0, 0, 50), [("Gym", 0, 600)]), (("Gym", 900, 0, 50), [])]:
        study.ingest(places(row), participant="mover", replace=True)
        study.infer()
        assert timeline(study, "location", "mover") == expected


@pytest.mark.parametrize("every", [1, 10, 30])
def test_a_drive_is_one_commute_through_stops_and_past_the_gym(located, study, every):
    who = next(NAMES)
    # The first stop is at the door of the gym.
    track = route((600, 0), (200, 12), (90, 0), (100, 12), (180, 0), (200, 12), (600, 0), every=every)
    study.ingest(intervals(("activity", "Sitting", 0, 1900), participant=who), format="contexts")
    found = located(track, HOME, ("Gym", 2400, 0, 80), OFFICE, who=who)
    assert labels(found) == ["Home", "Transport", "Office"]
    assert found[1][1:] == pytest.approx((600, 1370), abs=40)
    assert labels(timeline(study, "high-level", who))[:3] == ["Inactivity", "Commuting", "OfficeWork"]


def test_a_bus_is_transport_and_the_walks_to_and_from_it_are_outdoors(located):
    found = located(route((400, 1.4), (400, 0), *[(40, 11), (25, 0)] * 10, (500, 1.4), every=2))
    assert labels(found) == ["Outdoors", "Transport", "Outdoors"]
    assert found[1][1:] == pytest.approx((800, 1425), abs=20)


def test_a_ride_lasts_through_a_tunnel_but_not_through_a_parked_silence(located):
    ride = route((1800, 25))
    assert labels(located(ride.drop(index=range(100, 220)))) == ["Transport"]
    parked = route((500, 25), (600, 0), (700, 25))
    assert labels(located(parked.drop(index=range(101, 220)))) == ["Transport", "Transport"]


def test_a_long_journey_shows_in_sparse_fixes(located):
    assert located(route((7200, 25), every=1200, accuracy=50)) == [("Transport", 0, 6000)]


def test_a_street_run_past_a_restaurant_is_exercising(located, study):
    study.ingest(intervals(("activity", "Running", 30, 870), participant="runner"), format="contexts")
    found = located(route((400, 3), (45, 0), (455, 3), every=1), ("Restaurant", 600, 0, 50), who="runner")
    assert labels(found) == ["Outdoors"]
    assert ("Exercising", 30, 870) in timeline(study, "high-level", "runner")


def test_laps_of_a_running_track_are_outdoors(located):
    seconds = np.arange(1200)
    angle = 2 * np.pi * seconds / 120
    assert labels(located(fixes(seconds, 80 * np.cos(angle), 40 * np.sin(angle), accuracy=5))) == ["Outdoors"]


@pytest.mark.parametrize(("speed", "every"), [(1.0, 1), (1.4, 60), (7, 1)])
def test_walking_to_cycling_speed_is_outdoors_without_a_map(located, speed, every):
    ((label, start, end),) = located(route((1200, speed), every=every))
    assert (label, end - start > 1100) == ("Outdoors", True)


def test_one_slope_does_not_make_a_cyclist_a_passenger(located):
    assert labels(located(route((600, 5), (30, 11), (600, 5), every=1))) == ["Outdoors"]


def test_a_walk_seen_only_in_poor_fixes_is_not_outdoors(located):
    assert located(route((1800, 1.4), accuracy=80)) == []


@pytest.mark.parametrize(("every", "accuracy"), [(1, 5), (1, 30), (10, 30), (60, 30), (10, 150), (30, 1500)])
def test_jitter_in_an_unknown_place_gives_no_location(located, every, accuracy):
    assert located(route((4 * 3600, 0), every=every, accuracy=accuracy)) == []


@pytest.mark.parametrize("every", [1, 10, 60])
def test_jumps_are_not_travel(located, every):
    east = np.zeros(900)
    east[100], east[200], east[300:330] = 150, 3000, 600
    east[500:] += 130
    east[700:] += 2000
    assert located(fixes(np.arange(900) * every, east)) == []


LEGS = st.lists(
    st.tuples(st.sampled_from([90, 400, 1500, 4000]), st.sampled_from([0, 0, 1.5, -1.5, 15, -15])),
    min_size=3,
    max_size=8,
)


@st.composite
def journeys(draw):
    """A track around midnight with silences and mixed accuracy, and a map whose edges lie on its way."""
    legs, random = draw(LEGS), np.random.default_rng(draw(st.integers(0, 1000)))
    duration = sum(seconds for seconds, _ in legs)
    track = route(*legs, every=15, start=15 * 3600 - duration // 2)
    gaps = draw(st.sampled_from([[1], [1, 1, 1, 4], [1] * 30 + [100, 130], [60, 80, 118]]))
    rows = np.append(0, np.cumsum(random.choice(gaps, len(track))))
    track = track.iloc[rows[rows < len(track)]]
    track = track.assign(accuracy=random.choice([10, 10, 10, 25, 90, 900], len(track)))
    stops = np.cumsum([seconds * speed for seconds, speed in legs])
    return track, [("Home", 50, 0, 50), ("Mall", stops[1], 0, 400), ("Gym", stops[2] + 30, 0, 30)], random


@settings(max_examples=15, deadline=None)
@given(journeys(), st.integers(2, 4), st.booleans())
def test_contexts_do_not_depend_on_the_order_or_batches_of_fixes(located, study, journey, batches, interleaved):
    track, rows, random = journey
    whole, piecemeal = next(NAMES), next(NAMES)
    located(track, *rows, who=whole)
    batch = random.integers(batches, size=len(track))
    batch = batch if interleaved else np.sort(batch)
    for number in random.permutation(np.unique(batch)):
        located(track[batch == number].sample(frac=1, random_state=0), *rows, who=piecemeal)
    for category in ("location", "high-level"):
        assert timeline(study, category, piecemeal) == timeline(study, category, whole)


def test_decisions_depend_only_on_the_windows_that_are_said_to_be_needed(study):
    random = np.random.default_rng(0)
    seconds = np.cumsum(random.choice([20, 600, 1200, 1790, 1900], 300, p=[0.3, 0.2, 0.2, 0.27, 0.03]))
    driving = np.repeat(random.random(50) < 0.4, 6)
    east = np.where(driving, seconds % 9000 * 20.0, 50)
    study.ingest(fixes(seconds, east), places(HOME), participant="pure")
    recognizer, first = GpsLocation(study.graph), START.value // 1000
    recognizer.model_node("pure")

    def decided(span, reach):
        return recognizer.decide("pure", Windows.within(study.graph, "pure", POSITION, reach), span)

    days = first, first + 100 * HOUR
    whole = decided(days, days)
    hours = [(start, start + HOUR) for start in range(first, whole.end.max(), HOUR)]
    assert whole.label.nunique() == 2
    assert [row for hour in hours for row in decided(hour, recognizer.needed(hour)).to_numpy().tolist()] == (
        whole.to_numpy().tolist()
    )


def minutes(contexts):
    return {label: sum(end - start for one, start, end in contexts if one == label) / 60 for label in labels(contexts)}


def test_real_tracks_by_car_and_on_foot(located, real):
    folder = real("gps-samples") / "gpx"
    assert 5 < minutes(located(folder / "around-visnjan-with-car.gpx"))["Transport"] < 8
    hike = minutes(located(folder / "korita-zbevnica.gpx"))
    assert list(hike) == ["Outdoors"]
    assert hike["Outdoors"] > 90


def test_a_real_journey_is_one_ride_and_real_network_fixes_are_none(located, real):
    def track(name):
        table = pd.read_csv(real("gps-samples") / "csv" / f"{name}_trajectory.csv", sep=";")
        return table.rename(columns={"tracked_at": "time"})

    ((label, start, end),) = located(track("posmo"))
    assert (label, end - start > 50 * 60) == ("Transport", True)
    assert "Transport" not in labels(located(track("google")))


def test_everything_written_conforms_to_the_shapes(located, study):
    assert labels(located(route((300, 0), (300, 15), (300, 1.5)), HOME)) == ["Home", "Transport", "Outdoors"]
    assert study.validate().empty
