"""The plain tables: what they mean, however they were saved, and what a user is told about bad ones."""

import gzip
import io
import zipfile
from datetime import datetime

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import count, snapshot

from situgraph import Study
from situgraph.kg.errors import InputError, QueryError
from situgraph.kg.windows import ACCELERATION, ANGULAR_VELOCITY, FIXES, MOTION, Windows
from situgraph.mappers.records import Options
from situgraph.mappers.registry import recordings

NINE = 1_714_986_000  # 2024-05-06 09:00 UTC
PLACES = "participant,label,latitude,longitude,radius_m\nZoë,Home,52.52,-13.405,80\nben,Gym,48.1,11.5,50.5\n"
INTERVALS = "participant,category,label,start,end\n"
SITTING = "p01,activity,Sitting,2024-05-06T09:00:00Z,2024-05-06T09:10:00Z\n"


def motion(seconds, values="0.100,0.200,9.800", header="time,acc_x,acc_y,acc_z"):
    return header + "\n" + "".join(f"{second:.2f},{values}\n" for second in seconds)


def read(path, **options):
    (recording,), _ = recordings(path, None)
    return list(recording.mapper.read(recording.files, Options(None, **{"participant": "p01"} | options)))


def places(study):
    return (
        study.query("places")
        .drop(columns="proposed")
        .astype({"latitude": float, "longitude": float, "radius_m": float})
        .values.tolist()
    )


@pytest.mark.parametrize(
    "saved",
    [
        pytest.param(PLACES, id="clean"),
        pytest.param(PLACES.replace(",", ";").replace(".", ","), id="decimal-commas"),
        pytest.param(PLACES.replace(",", "\t").replace(".", ","), id="tabs"),
        pytest.param("\ufeff" + PLACES.replace("\n", "\r\n"), id="windows"),
        pytest.param("My places\n\n" + PLACES, id="title"),
        pytest.param(PLACES.replace("80\n", "80\n\n   \n,,,,\n"), id="blank-rows"),
        pytest.param(PLACES.replace("80\n", "80,\n").replace("50.5\n", "50.5,\n"), id="trailing-commas"),
        pytest.param(PLACES.replace("latitude,longitude,radius_m", "Lat, LNG ,Radius (m)"), id="headers"),
        pytest.param(PLACES.replace(",Home", ', "home"'), id="space-before-quote"),
        pytest.param(PLACES.replace("ë", "e\N{COMBINING DIAERESIS}"), id="macos-accent"),
        pytest.param(PLACES.replace("-", "\N{MINUS SIGN}").rstrip(), id="typed"),
    ],
)
def test_a_table_means_the_same_however_it_was_saved(study, write, saved):
    study.ingest(write("map.csv", saved))

    assert places(study) == [["Zoë", "Home", 52.52, -13.405, 80], ["ben", "Gym", 48.1, 11.5, 50.5]]


@pytest.mark.parametrize(
    "time",
    [
        "1714986000.5",
        "1714986000500",
        "1714986000500000",
        "1714986000500000000",
        "2024-05-06T09:00:00.5Z",
        "2024-05-06 14:30:00.5 +05:30",
        "2024-05-06 11:00:00.5",
        "2024/05/06 11:00:00.5",
    ],
)
def test_every_spelling_of_a_time_is_the_same_utc_instant(write, time):
    (signal,) = read(write("a.csv", f"time,latitude,longitude\n{time},1,2\n"), timezone="Europe/Berlin")

    assert signal.instants.tolist() == [NINE * 10**6 + 500_000]


@pytest.mark.parametrize(
    ("header", "options"),
    [
        ("time,acc_x,acc_y,acc_z,gyro_x,gyro_y,gyro_z", {"acc_unit": "g", "gyro_unit": "deg/s"}),
        ("time,acc_x (g),acc_y (g),acc_z [g],gyro_x (°/s),gyro_y (°/s),gyro_z (dps)", {}),
    ],
)
def test_declared_units_and_apples_sign_become_si_with_androids_sign(write, header, options):
    acc, gyro = read(write("a.csv", motion([NINE], "0,0.5,-1,180,-90,0", header)), acc_sign="apple", **options)

    assert (acc.channel, gyro.channel) == (ACCELERATION, ANGULAR_VELOCITY)
    assert acc.values[0] == pytest.approx([0, -4.903325, 9.80665])
    assert gyro.values[0] == pytest.approx([np.pi, -np.pi / 2, 0])


def test_elapsed_times_count_from_start_in_the_unit_of_their_header(write):
    path = write("a.csv", motion([500, 520], header="Time (milliseconds),acc_x,acc_y,acc_z"))

    (signal,) = read(path, start="2024-05-06T11:00:00+02:00")

    assert (signal.instants - NINE * 10**6).tolist() == [0, 20_000]


def test_a_sure_decimal_comma_in_one_column_settles_the_others(write):
    (signal,) = read(write("a.csv", f"time\tacc_x\tacc_y\tacc_z\n{NINE}.02\t0,125\t1,250\t9,750\n"))

    assert signal.values.tolist() == [[0.125, 1.25, 9.75]]


def test_times_rounded_to_the_second_are_spread_over_it(write):
    (signal,) = read(write("a.csv", motion(np.repeat(NINE + np.arange(3), 10))))

    assert (signal.instants - NINE * 10**6).tolist() == list(range(0, 3_000_000, 100_000))


def test_no_window_bridges_a_gap(study, write):
    seconds = np.arange(0, 12, 0.02)
    study.ingest(write("a.csv", motion(NINE + seconds[(seconds < 4) | (seconds > 8.99)])), participant="p01")

    # 0-3 s and 9-12 s are whole, 3-6 s has one second, and 6-9 s has nothing.
    assert count(study, "?w a sg:MotionWindow") == 3
    assert count(study, "?w sg:coverage 1.0") == 2


def test_the_order_of_rows_and_repeated_rows_do_not_matter(write):
    seconds = NINE + np.arange(0, 6, 0.02)
    stored = []
    for order in (seconds, np.concatenate([seconds[::-1], seconds[:40]])):
        with Study() as study:
            study.ingest(write("a.csv", motion(order)), participant="p01")
            stored.append(study.query("SELECT ?w ?a { ?w sg:acceleration ?a } ORDER BY ?w").values.tolist())

    assert stored[0] == stored[1]
    assert len(stored[0]) == 2


def test_a_device_column_keeps_phone_and_watch_apart(write):
    rows = f"time,device,acc_x,acc_y,acc_z\n{NINE},phone,0,0,9\n{NINE},Watch,9,0,0\n"

    found = [(signal.device, signal.values.tolist()) for signal in read(write("a.csv", rows))]

    assert found == [("phone", [[0, 0, 9]]), ("watch", [[9, 0, 0]])]


def test_fixes_without_a_time_or_a_position_are_left_out_with_a_notice(write, caplog):
    rows = f"time,lat,lon,accuracy\n,1,2,5\n{NINE},0,0,5\n{NINE + 1},,,\n{NINE + 2},3,4,-1\n{NINE + 3},5,6,\n"

    (signal,) = read(write("a.csv", rows))

    assert (signal.channel, signal.values.tolist()) == (FIXES, [[5, 6, 0]])
    assert "row 2: left out 1 fixes that have no time" in caplog.text
    assert "row 3: left out 3 fixes that have no position" in caplog.text


def test_places_without_a_label_are_skipped_with_a_notice(cli, write):
    header = "participant,label,latitude,longitude,radius_m,visits\n"

    some = cli("ingest", write("found.csv", header + "p01,Home,1,2,50,30\np01,,3,4,50,7\np02,,5,6,50,2\n"))
    none = cli("ingest", write("unnamed.csv", header + "p01,,3,4,50,7\n"))

    assert (some.exit_code, none.exit_code) == (0, 0)
    assert "1 place" in some.stdout
    assert "found.csv, row 3: skipped 1 places that have no label" in some.stderr
    assert "no labelled rows" in none.stderr


def test_attributes_survive_a_spreadsheet(study, write):
    study.ingest(write("participants.csv", "Participant;all\nparticipant;height;smoker;age\n007;1,82;TRUE;NA\n"))

    rows = study.query("SELECT (STR(?v) AS ?value) { ?p rdfs:label '007' ; ?a ?v FILTER(CONTAINS(STR(?a), 'attrib')) }")
    assert sorted(rows.value) == ["1.82", "true"]


def test_a_participants_table_dates_the_other_files_of_its_folder(study, write, tmp_path):
    write("annotations.csv", INTERVALS + SITTING.replace("Z", ""))
    write("participants.csv", "participant,timezone\np01,Asia/Tokyo\n")

    study.ingest(tmp_path)

    assert str(study.query("annotations").start[0]) == "2024-05-06 00:00:00+00:00"


def test_ingesting_tables_twice_changes_nothing(study, write, tmp_path):
    write("motion.csv", motion(NINE + np.arange(0, 4, 0.02)))
    write("track.csv", f"time,latitude,longitude\n{NINE},1,2\n")
    write("places.csv", "label,latitude,longitude,radius_m\nHome,1,2,50\n")
    write("annotations.csv", INTERVALS + SITTING)
    write("contexts.csv", INTERVALS + SITTING)
    counts = study.ingest(tmp_path, participant="p01")
    before = snapshot(study)

    assert counts == {"files": 5, "windows": 3, "places": 1, "annotations": 1, "contexts": 1}
    assert study.ingest(tmp_path, participant="p01") == {}
    assert snapshot(study) == before


def zipped(**members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def workbook(*sheets):
    book = openpyxl.Workbook()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet("Sheet") if number else book.active
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


def with_sheet(xml):
    archive = zipfile.ZipFile(io.BytesIO(workbook([])))
    return zipped(**{name: archive.read(name) for name in archive.namelist()} | {"xl/worksheets/sheet1.xml": xml})


MAP = [PLACES.split()[0].split(","), ["Zoë", "Home", 52.52, -13.405, 80], ["ben", "Gym", 48.1, 11.5, 50.5]]
WIDE_ROWS = (
    '<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><sheetData>'
    + "".join(f'<row r="{row}"><c r="XFD{row}"><v>1</v></c></row>' for row in range(1, 999))
    + "</sheetData></worksheet>"
)
WALK = motion(NINE + np.arange(0, 3, 0.02))
GPS = "time,latitude,longitude\n"
BAD = {
    "missing column": ("a.csv", "time,acc_x,acc_y\n1,2,3\n", "row 1", "no column acc_z", "Add or rename"),
    "half a sensor": ("a.csv", motion([NINE], "0,0,9,1", "time,acc_x,acc_y,acc_z,gyro_x"), "gyro_y", "needs all"),
    "unknown label": ("annotations.csv", INTERVALS + SITTING.replace("tt", "t"), "row 2", "Did you mean Sitting"),
    "end first": ("annotations.csv", INTERVALS + SITTING.replace("09:10", "08:10"), "row 2", "not after", "swapped"),
    "context end first": ("contexts.csv", INTERVALS + SITTING.replace("09:10", "08:10"), "row 2", "swapped"),
    "no zone": ("contexts.csv", INTERVALS + SITTING + SITTING.replace("Z", ""), "row 3", "no time zone", "--timezone"),
    "day or month": ("a.csv", GPS + "01/02/2024 09:00,1,2\n", "row 2", "day and month", "Write it like"),
    "empty": ("a.csv", "", "is empty", "Check the export"),
    "only a header": ("a.csv", GPS, "no rows", "Check the export"),
    "cut in a row": ("a.csv", WALK[:-10], "row 151", "3 cells where 4", "export it again"),
    "cut after a comma": ("a.csv", WALK[:-6], "row 151", "cut off", "complete or remove"),
    "cut in a number": ("a.csv", WALK[:-3], "row 151", "'9.8'", "cut off", "add a line break"),
    "cut before the point": ("a.csv", WALK[:-5], "row 151", "'9'", "cut off", "export it again"),
    "cut in a time": ("contexts.csv", INTERVALS + SITTING + SITTING[:-5], "row 3", "cut off", "export it again"),
    "cut in a quote": ("participants.csv", 'participant,note\np01,"left, ta', "row 2", "never closes", "close the"),
    "stray quote": ("participants.csv", 'participant,note\np01,"tall\np02,short\n', "row 2", "never closes"),
    "cut zip": ("a.zip", zipped(a=WALK)[:-30], "cut off", "copy it again"),
    "row after blanks": ("a.csv", f"{GPS}{NINE},1,2\n \n\n{NINE},x,2\n", "row 5", "not a plain number", "Correct"),
    "extra cell": ("a.csv", f"{GPS}{NINE},1,2\n{NINE},1,2,3\n", "row 3", "4 cells where 3", "Put quotes"),
    "g undeclared": ("a.csv", WALK.replace("9.800", "1.000"), "gravity alone gives 9.81", "--acc-unit"),
    "degrees undeclared": (
        "a.csv",
        motion(NINE + np.arange(0, 3, 0.02), "0,0,9,90,0,0", "time,acc_x,acc_y,acc_z,gyro_x,gyro_y,gyro_z"),
        "faster than people turn",
        "--gyro-unit",
    ),
    "swapped": ("a.csv", f"{GPS}{NINE},139.7,35.7\n", "row 2", "not on Earth", "swapped"),
    "spreadsheet time": ("a.csv", GPS + "1.71499E+12,1,2\n", "row 2", "digits are lost", "original file"),
    "no clock": ("a.csv", motion([0, 0.02]), "row 2", "no Unix time", "--start"),
    "thousands comma": ("a.csv", 'label,lat,lon,radius_m\nHome,1.5,2.5,"1,200"\n', "row 2", "thousands", "plain"),
    "thousands point": ("a.csv", "label;lat;lon;radius_m\nHome;1,5;2,5;1.200\n", "row 2", "thousands", "Remove it"),
    "several people": ("a.csv", f"user_id,{GPS}1,{NINE},1,2\n2,{NINE},3,4\n", "several people", "Name that column"),
    "other encoding": ("a.csv", PLACES.encode("cp1252"), "not UTF-8", "Save it as CSV UTF-8"),
    "old workbook": ("a.xls", "x", "spreadsheet", "CSV UTF-8"),
    "damaged workbook": ("a.xlsx", zipped(sheet="x"), "cannot be read as a workbook", "Save it again"),
    "two sheets": ("a.xlsx", workbook(MAP, MAP), "the sheets Sheet, Sheet1", "file of its own"),
    "row of a sheet": ("a.xlsx", workbook([MAP[0], [], ["p01", "Gym", "#REF!", 2, 9]]), "row 3", "not a plain number"),
    "entities": ("a.xlsx", with_sheet('<!DOCTYPE a [<!ENTITY b "c">]><worksheet>&b;</worksheet>'), "EntitiesForbidden"),
    "endless sheet": ("a.xlsx", with_sheet(WIDE_ROWS), "over 2,000,000 cells"),
    "nested export": ("a.trig", "<urn:a> <urn:a> " + "<<( <urn:a> <urn:a> " * 50_000, "unlike an export"),
    "truth or not": ("a.csv", INTERVALS + SITTING, "ground truth or recognized", "--format annotations"),
}


@pytest.mark.parametrize("case", BAD)
def test_bad_input_is_explained_and_leaves_the_graph_as_it_was(cli, write, case):
    name, content, *expected = BAD[case]
    cli("ingest", write("map.csv", PLACES))
    before = cli("export").stdout

    result = cli("ingest", write(name, content), "--participant", "p01")

    assert result.exit_code == 1
    assert [words for words in (name, *expected) if words not in result.stderr] == [], result.stderr
    assert cli("export").stdout == before


def test_a_workbook_is_read_as_its_sheet_shows_it(study, write, tmp_path):
    book = openpyxl.load_workbook(io.BytesIO(workbook([["participant", "timezone"], [7, "Asia/Tokyo"]])))
    book.active["A2"].number_format = "000"
    book.save(tmp_path / "participants.xlsx")
    write("map.xlsx", workbook([["My places"], [], *MAP, []], []))
    night = ["007", "activity", "LyingDown", datetime(2024, 5, 6), datetime(2024, 5, 6, 9, 0, 30)]
    write("annotations.xlsx", workbook([INTERVALS.strip().split(","), night]))

    study.ingest(tmp_path)

    assert places(study) == [["Zoë", "Home", 52.52, -13.405, 80], ["ben", "Gym", 48.1, 11.5, 50.5]]
    (row,) = study.query("annotations").astype(str).itertuples()
    assert (row.participant, row.start, row.end) == ("007", "2024-05-05 15:00:00+00:00", "2024-05-06 00:00:30+00:00")


@pytest.mark.parametrize("last", ["Total,64", "Mean:,32", "participant,age"])
def test_a_sum_or_a_second_header_is_no_participant(study, write, last):
    with pytest.raises(InputError, match=r"row 4.*a sum or a heading"):
        study.ingest(write("participants.csv", f"participant,age\nSumi,30\np02,34\n{last}\n"))
    assert study.query("participants").empty


HOME = "label,latitude,longitude,radius_m\nHome,{},{},80\n"


@pytest.mark.parametrize(
    ("point", "zone", "home"),
    [
        ((48.14, 11.58), "Europe/Berlin", None),
        ((25.76, -80.19), "America/New_York", None),
        ((-23.55, -46.63), "America/Sao_Paulo", None),
        ((41.9, 12.5), None, (41.8, 12.4)),
    ],
)
def test_swapped_coordinates_are_told_by_the_time_zone_or_the_places(study, write, point, zone, home):
    if home:
        study.ingest(write("map.csv", HOME.format(*home)), participant="p01")
    before = snapshot(study)

    for table in (GPS + f"{NINE},{{}},{{}}\n", HOME):
        with pytest.raises(InputError, match="swapped"):
            study.ingest(write("a.csv", table.format(*point[::-1])), participant="p01", timezone=zone)
    assert snapshot(study) == before
    assert study.ingest(write("a.csv", GPS + f"{NINE},{point[0]},{point[1]}\n"), participant="p01", timezone=zone)


def test_so_are_they_by_places_that_come_in_the_same_ingest(study, write):
    files = write("a.csv", f"{GPS}{NINE},12.5,41.9\n"), write("map.csv", HOME.format(41.8, 12.4))

    with pytest.raises(InputError, match=r"a\.csv.*their place at 41\.8, 12\.4.*swapped"):
        study.ingest(*files, participant="p01")


def test_a_journey_is_not_taken_for_a_swap(study, write):
    study.ingest(write("participants.csv", "participant,timezone\np01,Europe/Berlin\n"))
    dubai, socotra = (
        write(name, f"{GPS}{NINE},{at}\n") for name, at in (("a.csv", "25.2,55.3"), ("b.csv", "12.6,53.9"))
    )

    assert study.ingest(dubai, participant="p01")
    with pytest.raises(InputError, match="If the person has travelled"):
        study.ingest(socotra, participant="p01")
    assert study.ingest(socotra, participant="p01", timezone="Asia/Aden")


@pytest.mark.parametrize("rate_hz", [19.7, 47.3, 104])
def test_samples_are_read_at_their_real_rate(study, write, rate_hz):
    seconds = np.arange(0, 6, 1 / rate_hz)
    rows = "".join(f"{NINE + second:.6f},{second:.6f},0,9\n" for second in seconds)
    study.ingest(write("a.csv", "time,acc_x,acc_y,acc_z\n" + rows), participant="p01")

    windows = Windows.within(study.graph, "p01", MOTION, (NINE * 10**6, (NINE + 6) * 10**6)).full()
    ramp = windows.samples(ACCELERATION).resample(np.arange(2), 150)[..., 0]
    assert ramp[:, 3:-3] == pytest.approx((np.arange(300) / 50).reshape(2, 150)[:, 3:-3], abs=1e-3)


@pytest.mark.parametrize(
    ("query", "message"),
    [("ASK " + "{ FILTER('}')" * 50_000, "nested over 100"), ("ASK {}" + " " * 1_000_000, "over 1,000,000")],
    ids=["deep", "long"],
)
def test_a_huge_query_is_refused(study, query, message):
    with pytest.raises(QueryError, match=message):
        study.query(query)
    assert study.query(f"ASK {{ FILTER('{'(' * 200}' != '') }}")


@pytest.mark.parametrize("time", ["2024-03-31 02:30:00", "2024-10-27 02:30:00"])
def test_a_skipped_or_repeated_local_time_is_refused(write, time):
    with pytest.raises(InputError, match=r"row 2.*skip or repeat.*Add the offset"):
        read(write("a.csv", f"{GPS}{time},1,2\n"), timezone="Europe/Berlin")


def test_a_last_number_that_may_be_cut_gets_a_notice_and_a_whole_one_none(write, caplog):
    read(write("whole.csv", WALK.rstrip()))
    assert not caplog.text

    read(write("a.csv", f"time,latitude,longitude,accuracy\n{NINE},1,2,150\n{NINE + 1},1,2,15"))
    assert "row 3: no line break follows '15'" in caplog.text


@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@given(end=st.integers(len(WALK) // 2, len(WALK)))
def test_a_file_cut_anywhere_is_refused_or_gives_only_true_samples(tmp_path_factory, end):
    path = tmp_path_factory.getbasetemp() / "cut.csv"
    path.write_text(WALK.replace("9.800", "9.876")[:end])
    try:
        (signal,) = read(path)
    except InputError as error:
        assert "cut off" in str(error)
    else:
        assert signal.values[-1] == pytest.approx([0.1, 0.2, 9.876])


@pytest.mark.parametrize("rows", [50_000, 120_000])
def test_a_stray_quote_in_a_large_file_loses_no_rows_silently(write, rows):
    row = f"{NINE},1,2,{'x' * 80}\n"

    with pytest.raises(InputError, match="never closes"):
        read(write("a.csv", f'time,latitude,longitude,note\n{row * 50}{NINE},1,2,"ok\n{row * rows}'))


def test_archives_that_expand_without_bound_are_refused(study, write, monkeypatch):
    monkeypatch.setattr("situgraph.ingestion.most_expanded", lambda path: 200 * path.stat().st_size)
    monkeypatch.setattr("situgraph.mappers.delimited.most_expanded", lambda path: 200 * path.stat().st_size)
    table = "timestamp,label_source\n" + "1,1\n" * 300_000
    inner = zipped(**{"a.csv": table})

    for path in (
        write("a.zip", inner),
        write("b.zip", zipped(**{"a.zip": inner})),
        write("00EABED2.features_labels.csv.gz", gzip.compress(table.encode())),
    ):
        with pytest.raises(InputError, match="expands over 200 times"):
            study.ingest(path)
