"""What apps export: phyphox, Sensor Logger, Google's location history and GPX, alone and side by side."""

import json
import shutil

import numpy as np
import pytest
from support import count, snapshot

from situgraph.kg.errors import InputError
from situgraph.kg.windows import ACCELERATION, ANGULAR_VELOCITY, FIXES, MAGNETIC_FIELD
from situgraph.mappers.records import Options, Signal
from situgraph.mappers.registry import recordings

NINE = 1_714_986_000  # 2024-05-06 09:00 UTC
G = 9.80665


def read(path, **options):
    """The signals of the one recording there, by device and channel."""
    (recording,), _ = recordings(path, None)
    records = recording.mapper.read(recording.files, Options(None, participant="p01", **options))
    return {(one.device, one.channel): one for one in records if isinstance(one, Signal)}


def seconds(signal):
    return ((signal.instants - NINE * 10**6) / 1e6).round(3).tolist()


# phyphox: the experiment runs for 2 s from 09:00, and again from 09:01.

PHYPHOX = {
    "meta/time.csv": '"event","experiment time","system time"\n"START",0.0E0,1.714986E9\n"PAUSE",2.0E0,1.714986002E9\n'
    '"START",2.0E0,1.71498606E9\n"PAUSE",4.0E0,1.714986062E9\n',
    "Accelerometer.csv": '"Time (s)","X (m/s^2)","Y (m/s^2)","Z (m/s^2)"\n'
    "-1.0E-2,1.0E-1,0.0E0,9.81E0\n1.99E0,1.0E-1,0.0E0,9.81E0\n2.5E0,1.0E-1,0.0E0,9.81E0\n",
    "Linear Accelerometer.csv": '"Time (s)","X (m/s^2)","Y (m/s^2)","Z (m/s^2)"\n1.0E0,1.0E-1,0.0E0,0.0E0\n',
    "Gyroscope.csv": '"Time (s)","Gyroscope x (rad/s)","Gyroscope y (rad/s)","Gyroscope z (rad/s)"\n3.0E0,1.5E0,0,0\n',
    "Location.csv": '"Time (s)","Latitude (°)","Longitude (°)","Horizontal Accuracy (m)"\n'
    "0.0E0,NaN,NaN,NaN\n3.0E0,5.25E1,1.34E1,8.0E0\n",
    "Barometer.csv": '"Time (s)","X (hPa)"\n1.0E0,1.015E3\n',
}


def folder(write, name, files):
    paths = [write(f"{name}/{file}", content) for file, content in files.items()]
    return min((path.parent for path in paths), key=lambda path: len(path.parts))


@pytest.mark.parametrize(("delimiter", "mark"), [(",", "."), ("\t", "."), (";", "."), ("\t", ","), (";", ",")])
def test_phyphox_pauses_become_gaps_in_each_of_its_csv_variants(write, delimiter, mark):
    files = {name: content.replace(",", delimiter).replace(".", mark) for name, content in PHYPHOX.items()}

    found = read(folder(write, "run", files))

    assert seconds(found["phone", ACCELERATION]) == [-0.01, 1.99, 60.5]
    assert found["phone", ACCELERATION].values[0] == pytest.approx([0.1, 0, 9.81])
    assert (seconds(found["phone", ANGULAR_VELOCITY]), seconds(found["gps", FIXES])) == ([61], [61])
    assert found["gps", FIXES].values.tolist() == [[52.5, 13.4, 8]]


def test_a_lone_phyphox_table_counts_from_start(write):
    header = '"Time (s)","Acceleration x (m/s^2)","Acceleration y (m/s^2)","Acceleration z (m/s^2)"\n'
    path = write("Raw Data.csv", header + "5.0E-1,0,0,9.81\n")

    assert seconds(read(path, start="2024-05-06T09:00:00Z")["phone", ACCELERATION]) == [0.5]
    with pytest.raises(InputError, match=r"no meta/time\.csv.*--start"):
        read(path)


def test_phyphox_samples_after_the_last_pause_show_that_its_clock_is_cut_off(write):
    files = PHYPHOX | {"Gyroscope.csv": PHYPHOX["Gyroscope.csv"].replace("3.0E0", "3.0E1")}

    with pytest.raises(InputError, match=r"Gyroscope\.csv, row 2.*after the last pause"):
        read(folder(write, "run", files))


def test_acceleration_without_gravity_is_never_taken_for_the_whole(write):
    files = {name: PHYPHOX[name] for name in ("meta/time.csv", "Linear Accelerometer.csv", "Gyroscope.csv")}

    with pytest.raises(InputError, match=r"without gravity.*Acceleration with g"):
        read(folder(write, "run", files))


def test_a_real_phyphox_export_has_twelve_runs_and_androids_sign(real):
    found = read(real("logger-exports") / "phyphox")
    acc, mag = found["phone", ACCELERATION], found["phone", MAGNETIC_FIELD]

    assert len(acc.instants) == 29_282
    assert acc.instants[0] == 1_686_307_600_793_113 - 1_202
    assert np.count_nonzero(np.diff(acc.instants) > 500_000) == 11
    # In Europe the Earth's field points steeply down, and Android's acceleration at rest points up.
    field = mag.values[np.searchsorted(mag.instants, acc.instants[:-5])]
    assert np.mean((field * acc.values[:-5]).sum(axis=1) < 0) > 0.8


# Sensor Logger writes its axes as z, y, x.


def sensor(*rows, columns="z,y,x"):
    lines = [f"{NINE * 10**9 + round(second * 1e9)},{second},{values}\n" for second, values in rows]
    return f"time,seconds_elapsed,{columns}\n" + "".join(lines)


def logger(platform, standardised, sign):
    return {
        "Metadata.csv": "version,device name,recording time,recording timezone,platform,standardisation\n"
        f"3,Phone,2024-05-06_09-00-00,Asia/Tokyo,{platform},{standardised}\n",
        "Accelerometer.csv": sensor((0.01, f"{sign * 0.5},0,{sign * 1}")),
        "Gravity.csv": sensor((0, f"{sign * 9.7},0,0"), (0.02, f"{sign * 9.9},0,0")),
        "Gyroscope.csv": sensor((0.01, "3,2,1")),
        "Magnetometer.csv": sensor((0.01, "-40,20,10")),
        "Location.csv": sensor((1, "12,13.4,52.5"), columns="horizontalAccuracy,longitude,latitude"),
        "Orientation.csv": sensor((0, "0,0,0"), columns="yaw,pitch,roll"),
        "Annotation.csv": "",
    }


@pytest.mark.parametrize("settings", [("ios", "false", -1), ("ios", "true", 1), ("android", "false", 1)])
def test_sensor_logger_gives_the_same_signals_on_every_platform(write, settings):
    found = read(folder(write, "walk", logger(*settings)))

    assert seconds(found["phone", ACCELERATION]) == [0.01]
    assert found["phone", ACCELERATION].values[0] == pytest.approx([1, 0, 10.3], abs=1e-4)
    assert found["phone", ANGULAR_VELOCITY].values.tolist() == [[1, 2, 3]]
    assert found["phone", MAGNETIC_FIELD].values.tolist() == [[10, 20, -40]]
    assert found["gps", FIXES].values.tolist() == [[52.5, 13.4, 12]]


def test_sensor_logger_prefers_the_total_acceleration(write):
    files = logger("android", "false", 1) | {"TotalAcceleration.csv": sensor((0, "9,2,1"))}

    assert read(folder(write, "walk", files))["phone", ACCELERATION].values.tolist() == [[1, 2, 9]]


def test_sensor_logger_without_metadata_says_which_sign_it_assumes(write, caplog):
    files = logger("ios", "false", -1)
    path = folder(write, "walk", {name: files[name] for name in ("Accelerometer.csv", "Gravity.csv")})

    assert read(path, acc_sign="apple")["phone", ACCELERATION].values[0, 2] == pytest.approx(10.3, abs=1e-4)
    assert not caplog.text
    assert read(path)["phone", ACCELERATION].values[0, 2] == pytest.approx(-10.3, abs=1e-4)
    assert "--acc-sign apple" in caplog.text


@pytest.mark.parametrize("row", ["1,2,3,0,0,-1,-0.5,0,0", f"1,2,3,0,0,{G},{G / 2},0,0"], ids=["raw", "standardised"])
def test_wrist_motion_is_the_watch(write, row):
    columns = ",".join(name + axis for name in ("rotationRate", "gravity", "acceleration") for axis in "XYZ")

    found = read(write("WristMotion.csv", sensor((0, row), columns=columns)))

    assert found["watch", ACCELERATION].values[0] == pytest.approx([G / 2, 0, G])
    assert found["watch", ANGULAR_VELOCITY].values.tolist() == [[1, 2, 3]]


def test_real_wrist_motion_is_in_si_units(real):
    acc = read(real("logger-exports") / "sensor-logger")["watch", ACCELERATION]

    assert len(acc.instants) == 1702
    assert acc.instants[0] == pytest.approx(1_719_102_681_279_387, abs=1)
    assert acc.values[0] == pytest.approx([0.235901 * G, 0.435104 * G, 0.858688 * G], abs=1e-4)


def test_sensor_logger_gives_a_time_zone_only_to_those_who_have_none(study, write):
    path = folder(write, "walk", logger("android", "false", 1))
    study.ingest(write("participants.csv", "participant,timezone\nana,Europe/Madrid\n"))

    for participant in ("ana", "ben"):
        study.ingest(path, participant=participant)

    assert study.query("participants").values.tolist() == [["ana", "Europe/Madrid"], ["ben", "Asia/Tokyo"]]


# Google

RECORDS = {
    "locations": [
        {"latitudeE7": 525000000, "longitudeE7": 134000000, "accuracy": 25, "timestamp": "2024-05-06T09:00:00.500Z"},
        {"latitudeE7": 2**32 - 339000000, "longitudeE7": 184000000, "timestampMs": f"{NINE + 60}000"},
        {"timestamp": "2024-05-06T09:02:00Z"},
    ]
}
VISIT = {"startTime": "2024-05-06T11:00:00.000+02:00", "endTime": "2024-05-06T11:15:00.000+02:00"}
TRIP = {"startTime": "2024-05-06T09:15:00.000Z", "endTime": "2024-05-06T10:00:00.000Z"}
ANDROID = {
    "semanticSegments": [
        VISIT | {"visit": {"hierarchyLevel": 0, "topCandidate": {"placeLocation": {"latLng": "52.5°, -13.4°"}}}},
        VISIT | {"visit": {"hierarchyLevel": 1, "topCandidate": {"placeLocation": {"latLng": "9°, 9°"}}}},
        TRIP | {"timelinePath": [{"point": "52.6°, -13.5°", "time": "2024-05-06T11:20:00.000+02:00"}]},
    ]
}
IOS = [
    VISIT | {"visit": {"hierarchyLevel": "0", "topCandidate": {"placeLocation": "geo:52.5,-13.4"}}},
    TRIP | {"timelinePath": [{"point": "geo:52.6,-13.5", "durationMinutesOffsetFromStartTime": "5"}]},
]


def test_takeout_records_of_every_age_are_read(write, caplog):
    track = read(write("renamed.json", json.dumps(RECORDS)))["gps", FIXES]

    assert seconds(track) == [0.5, 60]
    assert track.values.tolist() == [[52.5, 13.4, 25], [-33.9, 18.4, 0]]
    assert "left out 1 entries" in caplog.text


@pytest.mark.parametrize("document", [ANDROID, IOS], ids=["android", "ios"])
def test_a_timeline_visit_is_a_fix_every_ten_minutes(write, document):
    track = read(write("Zeitachse.json", json.dumps(document)))["gps", FIXES]

    assert seconds(track) == [0, 600, 900, 1200]
    assert track.values.tolist() == [[52.5, -13.4, 0]] * 3 + [[52.6, -13.5, 0]]


def test_raw_signals_keep_their_accuracy(write):
    position = {"LatLng": "1.5°, 2.5°", "accuracyMeters": 13, "timestamp": "2024-05-06T09:00:07Z"}
    document = {"rawSignals": [{"wifiScan": {}}, {"position": position}]}

    track = read(write("Timeline.json", json.dumps(document)))["gps", FIXES]

    assert (seconds(track), track.values.tolist()) == ([7], [[1.5, 2.5, 13]])


def test_the_takeout_sample_has_seven_fixes(real):
    track = read(real("gps-samples") / "takeout")["gps", FIXES]

    assert len(track.instants) == 7
    assert (track.instants[0], track.values[0].tolist()) == (1_471_030_183_821_000, [35.997488, -78.9221943, 25])


# GPX

GPX = (
    '<gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1"><wpt lat="9" lon="9"/><trk><trkseg>'
    '<trkpt lat="1" lon="2"><time>2024-05-06T11:00:00+02:00</time><hdop>2</hdop></trkpt><trkpt lat="7" lon="7"/>'
    '<trkpt lat="3" lon="4"><time>2024-05-06T09:05:00</time></trkpt></trkseg></trk></gpx>'
)


def test_gpx_gives_its_timed_track_points_in_utc(write, caplog):
    track = read(write("ride.gpx", GPX))["gps", FIXES]

    assert (seconds(track), track.values.tolist()) == ([0, 300], [[1, 2, 10], [3, 4, 0]])
    assert "left out 1 track points" in caplog.text


@pytest.mark.parametrize(
    ("name", "fixes"),
    [
        ("gpx/around-visnjan-with-car.gpx", 104),
        ("gpx/cerknicko-jezero.gpx", 296),
        ("gpx/korita-zbevnica.gpx", 513),
        ("csv/google_trajectory.csv", 416),
        ("csv/posmo_trajectory.csv", 1327),
    ],
)
def test_real_tracks_keep_all_their_timed_fixes(real, name, fixes):
    track = read(real("gps-samples") / name, timezone="Europe/Zurich")["gps", FIXES]

    assert len(track.instants) == fixes
    assert ((track.values[:, 0] > 45) & (track.values[:, 0] < 48)).all()


def test_a_real_track_with_broken_times_is_refused(real):
    with pytest.raises(InputError, match="no track point with a time"):
        read(real("gps-samples") / "gpx" / "Mojstrovka.gpx")


# All together


@pytest.fixture
def mixed(write, tmp_path):
    folder(write, "all/run", PHYPHOX | {"places.csv": "label,latitude,longitude,radius_m\nHome,1,2,50\n"})
    shutil.make_archive(tmp_path / "all" / "walk", "zip", folder(write, "walk", logger("ios", "false", -1)))
    write("all/Takeout/Records.json", json.dumps(RECORDS))
    write("all/ride.gpx", GPX)
    write("all/track.csv", f"time,latitude,longitude\n{NINE},1,2\n")
    write("all/notes.txt", "Grüße".encode("cp1252"))
    return tmp_path / "all"


@pytest.mark.parametrize("zipped", [False, True])
def test_everything_in_a_folder_is_read_or_named(cli, mixed, zipped):
    result = cli("ingest", shutil.make_archive(mixed, "zip", mixed) if zipped else mixed, "--participant", "p01")

    formats = [row["format"] for row in json.loads(cli("query", "sources", "--format", "json").stdout)]
    assert sorted(formats) == ["google-location", "gps", "gpx", "phyphox", "places", "sensor-logger"]
    for name in ("notes.txt", "Barometer.csv", "Linear Accelerometer.csv", "Orientation.csv"):
        assert name in result.stderr


def test_a_named_format_takes_only_its_own_files(study, mixed, caplog):
    caplog.set_level("INFO", "situgraph")

    study.ingest(mixed / "run", participant="p01", format="phyphox")

    assert study.query("sources").format.tolist() == ["phyphox"]
    assert "places.csv" in caplog.text


def test_ingesting_exports_twice_changes_nothing(study, mixed):
    study.ingest(mixed, participant="p01")
    before = snapshot(study)

    assert study.ingest(mixed, participant="p01") == {}
    assert snapshot(study) == before
    assert count(study, "?w a sg:PositionWindow") == 3  # 09:00, 09:01 and 09:05.


BAD = {
    "cut json": ("Records.json", json.dumps(RECORDS)[:-40], "line 1 column", "cut off; export it again"),
    "deep json": ("Records.json", "[" * 200_000, "not valid UTF-8 JSON"),
    "no positions": ("Timeline.json", "{}", "no position", "Give Records.json"),
    "no zone": ("Timeline.json", json.dumps(IOS).replace("000Z", "000"), "entry 2", "no time zone", "Correct"),
    "no end": ("Timeline.json", json.dumps(IOS).replace("endTime", "x"), "entry 1", "lacks 'endTime'"),
    "off the earth": ("Timeline.json", json.dumps(IOS).replace("52.6", "152.6"), "entry 2", "not on Earth"),
    "cut gpx": ("a.gpx", GPX[:-30], "cut off; export it again"),
    "entities": ("a.gpx", '<!DOCTYPE gpx [<!ENTITY a "b">]>' + GPX, "XML entities", "Remove"),
    "cut sensor": ("Gyroscope.csv", sensor((0, "1,2,3"), (1, "1,2,3"))[:-4], "row 3", "cut off"),
    "no gravity": ("Accelerometer.csv", sensor((0, "1,2,3")), "without gravity", "Gravity switched on"),
    "no sensor": ("Battery.csv", sensor((0, "1"), columns="level"), "holds no acceleration", "whole export"),
}


@pytest.mark.parametrize("case", BAD)
def test_a_bad_export_is_explained_and_stores_nothing(cli, write, case):
    name, content, *expected = BAD[case]
    cli("ingest", write("ride.gpx", GPX), "--participant", "p01")
    before = cli("export").stdout

    result = cli("ingest", write(name, content), "--participant", "p01")

    assert result.exit_code == 1
    assert [words for words in (name, *expected) if words not in result.stderr] == [], result.stderr
    assert cli("export").stdout == before
