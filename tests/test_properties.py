"""Seeded properties of the readers, and of an export that is ingested again."""

import csv
import io
import unicodedata
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import START, intervals, snapshot

from situgraph import SitugraphError, Study, simulation
from situgraph.mappers.records import Options
from situgraph.mappers.registry import known
from situgraph.mappers.table import NOT_AVAILABLE

seeded = settings(derandomize=True, deadline=None, database=None)
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
CLOCKS = {
    "s": lambda ms: f"{ms // 1000}.{ms % 1000:03}",
    "ms": str,
    "us": lambda ms: f"{ms}000",
    "ns": lambda ms: f"{ms}000000",
    "utc": lambda ms: (EPOCH + timedelta(milliseconds=ms)).isoformat().replace("+00:00", "Z"),
    "offset": lambda ms: str((EPOCH + timedelta(milliseconds=ms)).astimezone(timezone(timedelta(hours=-3.5)))),
}
COLUMNS = {"gps": ["time", "latitude", "longitude"], "inertial": ["time", "acc_x", "acc_y", "acc_z"]}
numbers = st.integers(-89_00000, 89_00000).filter(bool).map(lambda whole: whole / 1e5)
samples = st.lists(
    st.tuples(st.integers(10**12, 2 * 10**12), numbers, numbers, numbers),
    min_size=1,
    max_size=8,
    unique_by=lambda one: one[0],
)


@st.composite
def saved(draw, names, rows):
    """The text of a table, in one of the ways that people save it."""
    delimiter, mark = draw(st.sampled_from([",.", ";,", ";.", "\t.", "\t,", "|."]))
    clock = CLOCKS[draw(st.sampled_from(list(CLOCKS)))]
    order = draw(st.permutations(range(len(names))))
    case = draw(st.sampled_from([str.lower, str.upper, str.title]))
    trailing = [""] * draw(st.integers(0, 2))
    lines = [[case(names[at]) for at in order]]
    for instant, *values in rows:
        cells = [clock(instant), *(f"{value:.5f}" for value in values)]
        lines += [[cells[at].replace(".", mark) for at in order] + trailing]
        lines += draw(st.sampled_from([[], [[]], [[""] * len(lines[-1])]]))
    csv.writer(
        text := io.StringIO(),
        delimiter=delimiter,
        lineterminator=draw(st.sampled_from(["\n", "\r\n", "\r"])),
        quoting=draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
    ).writerows(draw(st.sampled_from([[], [["Export of 6 May"], []]])) + lines)
    return draw(st.sampled_from(["", "\ufeff"])) + text.getvalue()


def read(folder, format, content):
    (path := folder / "property.csv").write_bytes(content)
    return list(known()[format].read([path], Options(None, participant="p01")))


@pytest.mark.parametrize("format", COLUMNS)
@settings(seeded, max_examples=60)
@given(rows=samples, data=st.data())
def test_samples_come_back_however_they_were_saved(tmp_path_factory, format, rows, data):
    names = COLUMNS[format]

    (signal,) = read(tmp_path_factory.getbasetemp(), format, data.draw(saved(names, rows)).encode())

    assert signal.instants.tolist() == [row[0] * 1000 for row in rows]
    assert signal.values[:, : len(names) - 1] == pytest.approx(np.array(rows)[:, 1 : len(names)], rel=1e-6)


@pytest.mark.parametrize("format", COLUMNS)
@settings(seeded, max_examples=80)
@given(rows=samples, data=st.data())
def test_a_damaged_table_is_read_or_refused_but_never_crashes(tmp_path_factory, format, rows, data):
    content = data.draw(saved(COLUMNS[format], rows)).encode()
    at = data.draw(st.integers(0, len(content)))
    noise = data.draw(st.binary(max_size=3) | st.text('",;.\n-e9 T:', max_size=4).map(str.encode))

    try:
        signals = read(
            tmp_path_factory.getbasetemp(), format, content[:at] + noise + content[at + data.draw(st.integers(0, 9)) :]
        )
    except SitugraphError as error:
        assert "property.csv" in str(error)
    else:
        assert all(np.isfinite(one.values).all() and len(one.values) == len(one.instants) for one in signals)


texts = (
    st.text(st.sampled_from("\"'<>=\\{}#@^%/ ,;é名א") | st.characters(categories=["L", "N", "P", "S"]), max_size=12)
    .map(lambda text: unicodedata.normalize("NFC", f"{text}x").strip())
    .filter(lambda text: text not in NOT_AVAILABLE)
)
LABELS = [("activity", "Sitting"), ("activity", "Walking"), ("location", "Home"), ("emotion", "Fear")]
episodes = st.lists(
    st.tuples(st.sampled_from(LABELS), st.integers(0, 10**7), st.integers(1, 10**7)), min_size=1, max_size=4
)


@settings(seeded, max_examples=8)
@given(
    people=st.dictionaries(texts, texts, min_size=1, max_size=3),
    episodes=episodes,
    ending=st.sampled_from(["nq", "trig", "jsonld"]),
)
def test_an_export_is_ingested_as_the_same_graph(tmp_path_factory, people, episodes, ending):
    path, name = tmp_path_factory.getbasetemp() / f"property.{ending}", next(iter(people))
    rows = [(*label, start / 1000, (start + length) / 1000) for label, start, length in episodes]
    study, copy = Study(), Study()
    study.ingest(pd.DataFrame(people.items(), columns=["participant", "note"]), format="participants")
    study.ingest(intervals(*rows, participant=name), format="annotations", dataset=name)
    study.ingest(simulation.motion(START, [("Walking", 4)]), participant=name)

    study.export(path)
    copy.ingest(path)

    assert snapshot(copy) == snapshot(study)
    notes = copy.query("SELECT ?name ?note { ?person rdfs:label ?name ; attribute:note ?note }")
    assert dict(notes.values.tolist()) == people
