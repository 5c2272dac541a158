"""Each everyday verb through the command line, Python and HTTP, on the demo's store and on a person-day.

    python benchmarks/interfaces.py HAPT_FOLDER

Seconds by the clock, each a single run. A command's time includes starting Python.
"""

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


def seconds(work, *arguments, **options):
    began = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - began


def fetch(client, path):
    connection, _, response = client.request("GET", path, None, None)
    with closing(connection):
        response.read()


def measure(store, participant, scratch):
    def sparql(name):
        return "/sparql?" + urlencode({"query": queries.bind(queries.source(name), {})})

    out = scratch / "out"
    verbs = {
        "query contexts": (["query", "contexts"], lambda one: one.query("contexts"), sparql("contexts")),
        "query hours": (["query", "hours"], lambda one: one.query("hours"), sparql("hours")),
        "explain": (
            ["explain", participant],
            lambda one: one.explain(participant),
            f"/explain?participant={participant}",
        ),
        "ontology show": (["ontology", "show"], Study.definitions, "/definitions"),
        "export": (["export", "-o", out], lambda one: one.export(out), "/export"),
        "report": (["report", "-o", out], Study.report, "/report"),
        "validate": (["validate"], Study.validate, None),
        "infer, nothing new": (["infer"], Study.infer, None),
    }
    command = [sys.executable, "-m", "situgraph"]
    found = {
        "command": {
            name: seconds(subprocess.run, [*command, *words, "--store", store], check=True, capture_output=True)
            for name, (words, *_) in verbs.items()
        }
    }
    with Study(store) as study:
        found["Python"] = {name: seconds(call, study) for name, (_, call, _) in verbs.items()}
    with served(store) as client:
        fetch(client, "/sparql?query=ASK{}")  # It starts the process that answers.
        found["HTTP"] = {name: seconds(fetch, client, path) for name, (*_, path) in verbs.items() if path}
    return pd.DataFrame(found)


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        folder = Path(name)
        with Study.demo(folder / "demo") as study:
            person = study.query("contexts", category="location").participant[0]
        person_day.compose(Path(sys.argv[1]), folder, 24)
        with Study(folder / "day") as study:
            study.ingest(*folder.glob("*.csv"), participant="p01")
            study.infer()
        tables = {"demo": measure(folder / "demo", person, folder), "day": measure(folder / "day", "p01", folder)}
    print(pd.concat(tables, axis=1).round(2).to_string())
