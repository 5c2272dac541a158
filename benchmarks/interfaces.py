"""The life of a study, verb by verb, through the command line, Python and HTTP.

    python benchmarks/interfaces.py DATA [small|large ...]

DATA holds the folders uci-hapt and motionsense. The small study has 4 of MotionSense's people to learn from and ten
minutes of one more person; the large one all 24 and a day. Seconds by the clock, each a single run. A command's time
includes starting Python.
"""

import shutil
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

import pandas as pd
import person_day
from live import served

from situgraph import Study, queries

SIZES = {"small": ("[1-4]", 1 / 6), "large": ("*", 24)}  # MotionSense's people, and the other person's hours.


def sparql(name):
    return "/sparql?" + urlencode({"query": queries.bind(queries.source(name), {})})


ROUTES = {
    "query contexts": sparql("contexts"),
    "query hours": sparql("hours"),
    "explain": "/explain?participant=p01",
    "ontology show": "/definitions",
    "ontology gaps": sparql("gaps"),
    "report": "/report",
    "export": "/export",
    "a timeline": "/timeline?participant=p01",
}


def verbs(lab, own, out):
    """Each one's name, its command, and its call. They build on one another, and write what they must into `out`."""
    learner, page, graph, backup = "inertial-activity", out / "report.html", out / "graph.nq", out / "backup"

    def imported(_):
        with Study(out / "imported") as study:
            study.ingest(graph)

    return [
        ("ingest a data set", ["ingest", lab], lambda s: s.ingest(lab)),
        ("train", ["train", learner], lambda s: s.train(learner)),
        ("evaluate", ["evaluate", learner], lambda s: s.evaluate(learner)),
        ("ingest a person", ["ingest", *own, "--participant", "p01"], lambda s: s.ingest(*own, participant="p01")),
        ("infer", ["infer"], Study.infer),
        ("infer, nothing new", ["infer"], Study.infer),
        ("places discover", ["places", "discover"], Study.discover_places),
        ("query contexts", ["query", "contexts"], lambda s: s.query("contexts")),
        ("query hours", ["query", "hours"], lambda s: s.query("hours")),
        ("features", ["features"], Study.daily_features),
        ("explain", ["explain", "p01"], lambda s: s.explain("p01")),
        ("ontology show", ["ontology", "show"], Study.definitions),
        ("ontology gaps", ["ontology", "gaps"], Study.gaps),
        ("ontology add", ["ontology", "add", "everyday"], lambda s: s.add_ontology("everyday")),
        ("ontology remove", ["ontology", "remove", "everyday"], lambda s: s.remove_ontology("everyday")),
        ("report", ["report", "-o", page], lambda s: s.report(page)),
        ("export --share", ["export", "--share", "-o", graph], lambda s: s.export(graph, share=True)),
        ("export", ["export", "-o", graph], lambda s: s.export(graph)),
        ("ingest the export", ["ingest", graph, "--store", out / "imported"], imported),
        ("validate", ["validate"], Study.validate),
        ("backup", ["backup", backup], lambda s: s.backup(backup)),
        (
            "restore",
            ["restore", backup, "--store", out / "restored"],
            lambda _: Study.restore(backup, out / "restored").close(),
        ),
        ("forget", ["forget", "motionsense-01", "--yes"], lambda s: s.forget("motionsense-01")),
    ]


def seconds(work, *arguments):
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def command(words, store):
    words = words if "--store" in words else [*words, "--store", store]
    done = subprocess.run([sys.executable, "-m", "situgraph", *words], capture_output=True, text=True)
    assert not done.returncode, done.stderr


def fetch(client, path):
    connection, _, response = client.request("GET", path, None, None)
    with closing(connection):
        response.read()


def measure(data, folder, people, hours):
    source, lab, first, second = data / "motionsense", folder / "lab", folder / "commands", folder / "calls"
    for path in [*source.rglob(f"sub_{people}.csv"), *source.rglob("data_subjects_info.csv")]:
        (copy := lab / path.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
    person_day.compose(data / "uci-hapt", folder, hours)
    own = sorted(folder.glob("*.csv"))
    first.mkdir(), second.mkdir()
    found = {"command": {name: seconds(command, words, first / "store") for name, words, _ in verbs(lab, own, first)}}
    with Study(second / "store") as study:
        found["Python"] = {name: seconds(call, study) for name, _, call in verbs(lab, own, second)}
    with served(second / "restored") as client:
        fetch(client, "/sparql?query=ASK{}")  # It starts the process that answers.
        found["HTTP"] = {name: seconds(fetch, client, path) for name, path in ROUTES.items()}
    return pd.DataFrame(found)


if __name__ == "__main__":
    tables = {}
    for size in sys.argv[2:] or SIZES:
        with TemporaryDirectory() as scratch:
            tables[size] = measure(Path(sys.argv[1]), Path(scratch), *SIZES[size])
    print(pd.concat(tables, axis=1).round(2).to_string(na_rep=""))
