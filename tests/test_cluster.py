"""On a Dask cluster, results are those of one machine, also when a worker is killed in the middle of its work."""

import os
import signal
import sys
from contextlib import contextmanager

import pandas as pd
import pytest
import servers
from support import LESSON, START, snapshot

from situgraph import SitugraphError, Study, cluster, on_cluster, simulation
from situgraph.longitudinal.simulation import Simulation

distributed = pytest.importorskip("distributed")

DASK = [sys.executable, "-m", "dask"]
QUIET = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    """The address of a scheduler with one worker, which is started again when it dies."""
    folder, port = tmp_path_factory.mktemp("dask"), servers.free_port()
    address = f"tcp://127.0.0.1:{port}"
    worker = [*DASK, "worker", address, *QUIET, "--nthreads", "1", "--local-directory", folder]
    with (
        servers.running([*DASK, "scheduler", *QUIET, "--port", str(port)], folder, "Scheduler at"),
        servers.running(worker, folder, "Registered to"),
    ):
        yield address


@contextmanager
def losing_a_worker(address):
    """It is killed as it begins its third task, and all that it holds goes with it."""

    def arm():
        from situgraph.recognizers import threads

        begin, fatal = threads.single_threaded, iter([False, False, True])
        threads.single_threaded = lambda: os.kill(os.getpid(), signal.SIGKILL) if next(fatal) else begin()
        return os.getpid()

    with distributed.Client(address, set_as_default=False) as client:
        (doomed,) = client.run(arm).values()
        with on_cluster(client):
            yield
        assert client.submit(os.getpid, pure=False).result() != doomed


@pytest.fixture(scope="module")
def lessons(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lessons")
    for seed in range(8):
        whose = {"participant": f"p{seed}"}
        simulation.motion(START, LESSON[1:3], seed).assign(**whose).to_csv(folder / f"motion-{seed}.csv", index=False)
        labels = simulation.intervals(START, "activity", LESSON[1:3]).assign(**whose)
        labels.to_csv(folder / f"annotations-{seed}.csv", index=False)
    return folder


def test_ingest(dask, lessons, study, caplog):
    counts = study.ingest(lessons)

    with losing_a_worker(dask), Study() as other, caplog.at_level("INFO", "situgraph"):
        assert other.ingest(lessons) == counts
        assert snapshot(other) == snapshot(study)
    assert "read here" not in caplog.text


def test_evaluation(dask, lessons, study):
    study.ingest(lessons)
    alone, predictions = study.evaluate("inertial-activity"), "SELECT * { ?p a sg:Prediction ; ?k ?v } ORDER BY ?p ?k"
    expected = study.query(predictions)

    with losing_a_worker(dask):
        spread = study.evaluate("inertial-activity")

    pd.testing.assert_frame_equal(spread.scores, alone.scores)
    pd.testing.assert_frame_equal(study.query(predictions), expected)


def test_benchmark(dask, study, tmp_path):
    Simulation([(10, 30)]).write(tmp_path / "data")
    study.ingest(tmp_path / "data")
    study.backup(tmp_path / "backup")
    asked = {"method": ["majority", "saeb", "canzian", "farhan"], "task": "k-fold"}
    study.benchmark(**asked, seeds=1, folds=2, jobs=1)

    with losing_a_worker(dask), Study.restore(tmp_path / "backup", tmp_path / "store") as other:
        other.benchmark(**asked, seeds=1, folds=2)
        for name in ("scores", "benchmark-predictions"):
            pd.testing.assert_frame_equal(other.query(name), study.query(name))


def test_later_files_are_read_in_the_zone_that_earlier_ones_give(dask, cli, write):
    write("in/participants.csv", "participant,timezone\np01,Europe/Lisbon\n")
    cli("ingest", "in")
    write("in/participants.csv", "participant,timezone\np01,Asia/Tokyo\n")
    write(
        "in/annotations.csv",
        "participant,category,label,start,end\np01,activity,Sitting,2024-05-06 09:00,2024-05-06 10:00\n",
    )
    write("in/track.csv", f"participant,time,lat,lon\np02,{START},0,0\np02,{START},1,2\n")
    write("in/wrong.csv", "participant,time,lat,lon\np03,yesterday,1,2\n")

    result = cli("ingest", "in", "--cluster", dask)

    assert "left out 1 fixes" in result.stderr and "wrong.csv, row 2" in result.stderr and result.exit_code == 1
    assert "2024-05-06T00:00:00Z" in cli("query", "annotations").stdout


def test_a_worker_with_other_software_and_a_missing_scheduler_are_reported(dask, lessons, study, cli, monkeypatch):
    monkeypatch.setattr(cluster, "_software", lambda: "situgraph 0.0")
    with on_cluster(dask), pytest.raises(SitugraphError, match="Install the same"):
        study.ingest(lessons)

    monkeypatch.setattr(cluster, "_PATIENCE_S", 1)
    assert "No Dask scheduler" in cli("ingest", lessons, "--cluster", f"tcp://127.0.0.1:{servers.free_port()}").stderr
