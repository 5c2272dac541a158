"""Commands that are killed at random moments, or that find the disk full.

Afterwards the store opens and validates, has all that it had, and the same command brings it to where an
undisturbed one would have.
"""

import multiprocessing
import os
import random
import shutil
import signal
import threading
import time
from functools import cache

import pandas as pd
import pytest
import servers
from support import ANSWERS, START, intervals, spare_the_reasoner, teach

from situgraph import SitugraphError, Study, simulation
from situgraph.kg import change
from situgraph.kg.owl import storage
from situgraph.kg.remote.endpoint import Endpoint
from situgraph.kg.store import Graph
from situgraph.mappers import spool

resource = pytest.importorskip("resource")

THOROUGH = "SITUGRAPH_TEST_KILLS" in os.environ
KILLS = int(os.environ.get("SITUGRAPH_TEST_KILLS", 3))
LESSON = [("Sitting", 12), ("Walking", 12)]
RELAXING = """
@prefix sg: <https://w3id.org/situgraph/ontology#> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
<https://example.org/study#Relaxing> a owl:Class ; owl:equivalentClass [ owl:intersectionOf ( sg:HighLevelContext
  [ owl:onProperty sg:hasActivity ; owl:someValuesFrom sg:Sitting ] ) ] .
"""
COMMANDS = {
    "ingest": lambda study, files: study.ingest(files / "later.csv", participant="ana"),
    "infer": lambda study, files: study.infer(),
    "ontology add": lambda study, files: study.add_ontology(files / "relaxing.ttl"),
    "forget": lambda study, files: "ben" in set(study.query("participants").participant) and study.forget("ben"),
}


def bursts(day):
    hours = (START + pd.Timedelta(days=day, hours=hour) for hour in range(4))
    return pd.concat(simulation.motion(start, LESSON) for start in hours)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """With the backup of a study in which some data still wait for inference."""
    folder = tmp_path_factory.mktemp("faults")
    bursts(2).to_csv(folder / "later.csv", index=False)
    (folder / "relaxing.ttl").write_text(RELAXING)
    with pytest.MonkeyPatch.context() as patch:
        spare_the_reasoner(patch)
        teach(study := Study(), lesson=LESSON)
        for name in ("ana", "ben"):
            study.ingest(bursts(0), participant=name)
            study.ingest(intervals(("location", "Home", 0, 9000), participant=name), format="contexts")
        study.infer()
        for name in ("ana", "ben"):
            study.ingest(bursts(1), participant=name)
        study.backup(folder / "backup")
        yield folder


def state(study):
    """How the spans that wait for inference are cut depends on where a command was stopped."""
    return {quad for quad in study.graph.store if "arrival/" not in str(quad.subject)}


@cache
def outcome(command, files):
    """The graph before and after the undisturbed command, and after the next inference."""
    with Study.restore(files / "backup", files / command) as study:
        before = state(study)
        COMMANDS[command](study, files)
        after = state(study)
        study.infer()
        return before, after, state(study)


def child(command, store, files, answers, fault, report):
    """It writes in small pieces. `fault` is the number of a write and a delay after its start, or a size of files."""
    ANSWERS.update(answers)
    spare_the_reasoner(pytest.MonkeyPatch())
    change._BULK_FROM_NODES, spool.PIECE_BYTES = 8, 40_000
    starts = []

    def watched(write):
        def call(*arguments, **options):
            starts.append(time.monotonic())
            if isinstance(fault, tuple) and len(starts) == fault[0]:
                threading.Timer(fault[1], os.kill, (os.getpid(), signal.SIGKILL)).start()
            return write(*arguments, **options)

        return call

    study = Study(store)
    if store.startswith("http"):
        Endpoint.update = watched(Endpoint.update)
    else:
        Graph.write, Graph.load, Graph.rebuild = map(watched, (Graph.write, Graph.load, Graph.rebuild))
        storage.save, storage.clear = map(watched, (storage.save, storage.clear))
    if isinstance(fault, int):
        resource.setrlimit(resource.RLIMIT_FSIZE, (fault, fault))
    try:
        COMMANDS[command](study, files)
    except SitugraphError as error:
        report.send(str(error))
    else:
        report.send([*starts, time.monotonic()])
    os.kill(os.getpid(), signal.SIGKILL)  # What it has acknowledged must last without a close.


def run(command, store, files, fault=None):
    """The times of its writes and its end if it has finished, its error, or `None` if it was killed."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        ["situgraph.study", "situgraph.ingestion", "situgraph.redefinition", "sklearn.svm", "skops.io"]
    )
    ours, theirs = context.Pipe()
    process = context.Process(target=child, args=(command, store, files, ANSWERS, fault, theirs))
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL
    return ours.recv() if ours.poll() else None


def restored(files, store):
    if store.startswith("http"):
        servers.emptied(store)
    else:
        shutil.rmtree(store, ignore_errors=True)
    Study.restore(files / "backup", store).close()
    return store


def check(command, store, files, finished):
    before, after, inferred = outcome(command, files)
    time.sleep(store.startswith("http"))  # A server goes on with the request of a client that is gone.
    with Study(store, create=False) as study:
        found = state(study)
        assert study.validate().empty
        if finished:
            assert found == after
        elif command == "forget":
            assert found in (before, after)
        elif command == "ingest" and found not in (before, after):
            assert found > before
            with pytest.raises(SitugraphError, match="cut short"):
                study.infer()

        COMMANDS[command](study, files)
        assert state(study) == after
        study.infer()
        assert state(study) == inferred


def kill_at_random(command, store, files, kills):
    outcome(command, files)
    times = run(command, restored(files, store), files)
    check(command, store, files, finished=True)
    chance, killed = random.Random(command), 0
    for _ in range(kills):
        write = chance.randrange(1, len(times))
        delay = chance.random() ** 2 * (times[write] - times[write - 1])
        reported = run(command, restored(files, store), files, (write, delay))
        check(command, store, files, finished=reported is not None)
        killed += reported is None
    return killed


@pytest.mark.parametrize("command", COMMANDS)
def test_a_killed_command_is_finished_by_the_next(files, tmp_path, command):
    assert kill_at_random(command, str(tmp_path / "store"), files, KILLS)


@pytest.mark.parametrize("server", [servers.oxigraph, *[servers.virtuoso] * THOROUGH])
@pytest.mark.parametrize("command", COMMANDS if THOROUGH else ["ingest"])
def test_so_is_one_that_was_writing_to_a_server(files, tmp_path, command, server):
    with server(tmp_path) as url:
        assert kill_at_random(command, url, files, max(2, KILLS // 4))


@pytest.mark.parametrize(
    ("command", "room"),
    [("ingest", 9_000), ("ingest", 150_000), ("infer", 20_000), ("ontology add", 9_000), ("forget", 20_000)],
)
def test_a_full_disk_is_explained_and_loses_nothing(files, tmp_path, command, room):
    """No file may grow past `room`, which fails a write as a full disk does."""
    outcome(command, files)

    error = run(command, store := restored(files, str(tmp_path / "store")), files, room)

    assert "too large" in error
    check(command, store, files, finished=False)
