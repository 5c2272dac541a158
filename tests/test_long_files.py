"""A long table is read in blocks and written in pieces. Here both are tiny, and must make no difference."""

import numpy as np
import pandas as pd
import pytest
from support import START, count, snapshot

from situgraph import SitugraphError, Study
from situgraph.kg.store import Graph
from situgraph.mappers import signals

NINE = int(START.timestamp())
HEADER = "time,acc_x,acc_y,acc_z,gyro_x,gyro_y,gyro_z\n"


@pytest.fixture
def shrink(monkeypatch):
    def shrunk():
        monkeypatch.setattr("situgraph.mappers.delimited._BATCH_BYTES", 4_000)
        monkeypatch.setattr("situgraph.mappers.table.BLOCK_BYTES", 15_000)
        monkeypatch.setattr("situgraph.mappers.spool.PIECE_BYTES", 15_000)

    return shrunk


def bursts(seed=0):
    """Twelve seconds around each of four full hours."""
    seconds = np.concatenate([3600 * hour + np.arange(-300, 300) / 50 for hour in range(4)])
    values = np.random.default_rng(seed).normal([0, 0, 9.8, 0, 0, 0], 0.3, (len(seconds), 6)).round(3)
    return pd.DataFrame(np.column_stack([NINE + seconds, values]), columns=HEADER.strip().split(","))


def kept(study):
    """Arrivals are cut differently, and inference removes them."""
    return {quad for quad in snapshot(study) if "arrival/" not in str(quad.subject)}


TABLES = {
    "in order": lambda table: table,
    "shuffled, with repeats": lambda table: pd.concat([table, table[:99]]).sample(frac=1, random_state=0),
    "a tick before each window": lambda table: table.assign(time=table.time - 0.00001),
    "rounded": lambda table: table.assign(time=table.time // 1),
    "elapsed": lambda table: table.assign(time=(table.time - NINE + 500).round(2)),
    "people and devices": lambda table: pd.concat(
        table[:1200].assign(participant=name, device=device) for name in "ab" for device in ("phone", "watch")
    ).sort_values("time", kind="stable"),
}


@pytest.mark.parametrize("case", TABLES)
def test_pieces_give_the_graph_of_the_whole(study, tmp_path, shrink, monkeypatch, case):
    table = TABLES[case](bursts())
    table.to_csv(path := tmp_path / "a.csv", index=False, sep=";", decimal=",")
    options = {"participant": None if "participant" in table else "p01", "start": "2024-05-06T08:59:54Z"}
    counts = study.ingest(path, **options)
    shrink()
    writes, write = [], Graph.write
    monkeypatch.setattr(Graph, "write", lambda *arguments: writes.append(write(*arguments)))

    with Study() as other:
        assert other.ingest(path, **options) == counts
        assert len(writes) > 3
        assert kept(other) == kept(study)
        assert other.ingest(path, **options) == {}


def sensor_logger(table):
    """Gravity has a clock of its own, and a gap."""
    axes = table.rename(columns={f"acc_{axis}": axis for axis in "xyz"})[["time", *"zyx"]]
    axes = axes.assign(time=(axes.time * 1000).round().astype(int) * 10**6, seconds_elapsed=0)
    gravity = axes.assign(time=axes.time + 7 * 10**6).drop(range(700, 900))
    return {
        "Accelerometer.csv": axes.assign(z=axes.z - 9.8),
        "Gravity.csv": gravity,
        "Gyroscope.csv": axes / [1, 9, 9, 9, 1],
    }


def phyphox(table):
    names = {"time": "Time (s)"} | {f"acc_{axis}": f"Acceleration {axis} (m/s^2)" for axis in "xyz"}
    return {"Raw Data.csv": table.assign(time=(table.time - NINE + 500).round(2))[[*names]].rename(columns=names)}


@pytest.mark.parametrize("app", [sensor_logger, phyphox])
def test_so_do_the_pieces_of_an_apps_export(study, tmp_path, shrink, monkeypatch, app):
    (folder := tmp_path / "export").mkdir()
    for name, table in app(bursts()).items():
        table.to_csv(folder / name, index=False)
    options = {"participant": "p01", "start": "2024-05-06T08:50:00Z"}
    counts = study.ingest(folder, **options)
    shrink()
    lengths, axes = [], signals.axes
    monkeypatch.setattr(signals, "axes", lambda table, *more: lengths.append(len(table)) or axes(table, *more))

    with Study() as other:
        assert other.ingest(folder, **options) == counts
        assert 0 < max(lengths) < len(bursts()) / 3
        assert kept(other) == kept(study)


def test_inference_finds_every_piece(study, shrink):
    shrink()
    study.ingest(bursts(), participant="p01")

    study.infer()

    assert count(study, "?decision a sosa:Observation") == count(study, "?window sg:coverage 1.0") == 16


LATE = NINE + 5 * 3600
FAULTS = {
    "row": (f"\n \n{LATE},x,0,9,0,0,0\n", "row 2404: acc_x is 'x'"),
    "cut": (f"{LATE},0,0,9,0,0,1", "row 2402.*cut off"),
    "clock": ("5.5,0,0,9,0,0,0\n" * 2000, "row 2402.*the first row has Unix time"),
    "unit": ("".join(f"{LATE + row / 50},0,0,1,0,0,0\n" for row in range(2000)), "from row.*gravity alone"),
    "other recording": (bursts(1)[:600].assign(time=lambda own: own.time + 5 * 3600).to_csv(header=False, index=False),
                        "holds other samples"),
}  # fmt: skip


@pytest.mark.parametrize("case", FAULTS)
def test_a_fault_at_the_very_end_leaves_the_graph_as_it_was(study, write, shrink, case):
    study.ingest(bursts(2)[:600].assign(time=lambda own: own.time + 5 * 3600), participant="p01")
    before, (tail, message) = snapshot(study), FAULTS[case]
    shrink()

    with pytest.raises(SitugraphError, match=message):
        study.ingest(write("a.csv", bursts().to_csv(index=False, float_format="%.3f") + tail), participant="p01")
    assert snapshot(study) == before


def test_a_long_table_of_elapsed_times_must_begin_at_its_start(study, shrink):
    shrink()

    with pytest.raises(SitugraphError, match="must begin at its start"):
        study.ingest(TABLES["elapsed"](bursts())[::-1], participant="p01", start="2024-05-06T09:00Z")


def test_half_a_file_is_not_taken_for_the_whole(study, shrink, monkeypatch, caplog):
    shrink()
    write, calls = Graph.write, iter(range(99))

    def failing(*arguments):
        if next(calls) > 1:
            raise OSError("No space left on device")
        write(*arguments)

    with monkeypatch.context() as disk, pytest.raises(SitugraphError, match="No space"):
        disk.setattr(Graph, "write", failing)
        study.ingest(bursts(), participant="p01")

    assert 0 < count(study, "?window a sg:MotionWindow") < 16
    assert "frame-1.csv was cut short" in caplog.text
    assert study.validate().empty
    with pytest.raises(SitugraphError, match="cut short"):
        study.infer()
    study.ingest(bursts(), participant="p01")
    assert study.infer()["decisions"] == 16
