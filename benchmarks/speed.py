"""All figures of the page on speed, each beside its peer in the same run.

    python benchmarks/speed.py DATA [PART ...]

DATA holds the folders uci-hapt, motionsense and emodb. The peers come with the extra `benchmarks`.
It takes about 40 minutes.
"""

import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from situgraph import Study

HERE = Path(__file__).parent


def seconds(*commands, repeats=1):
    """The median wall time of some commands, each a fresh process."""
    taken = []
    for _ in range(repeats):
        began = time.perf_counter()
        for command in commands:
            subprocess.run([sys.executable, *command], check=True, capture_output=True)
        taken.append(time.perf_counter() - began)
    return float(np.median(taken))


def ours(store, *arguments):
    return ["-m", "situgraph", *arguments, "--store", store]


def peer(name, folder):
    return [HERE / "peers.py", name, folder]


def script(name, *arguments):
    subprocess.run([sys.executable, HERE / f"{name}.py", *arguments], check=True)


def start(data, store):
    Study.demo(store).close()
    print(f"--help: {seconds(['-m', 'situgraph', '--help'], repeats=9):.2f} s")
    print(f"a small query: {seconds(ours(store, 'query', 'contexts'), repeats=9):.2f} s")
    print(f"demo: {seconds(['-m', 'situgraph', 'demo']):.1f} s")


def speech(data, store):
    """Medians of five. The ways take turns, so that a slow minute of the machine falls on all."""
    sound = data / "emodb"
    program = (
        "import sys, situgraph\nwith situgraph.Study(sys.argv[1]) as study: study.ingest(sys.argv[2]); study.infer()"
    )
    ways = {
        "emobase": [peer("emobase", sound)],
        "files to emotions": [[HERE / "speech.py", sound]],
        "to stored contexts, in one Python program": [["-c", program, store, sound]],
        "to stored contexts, by two commands": [ours(store, "ingest", sound), ours(store, "infer")],
    }
    taken = {name: [] for name in ways}
    for name in [*ways] * 5:
        shutil.rmtree(store, ignore_errors=True)
        taken[name].append(seconds(*ways[name]))
    for name, own in taken.items():
        print(f"{name}: {np.median(own):.2f} s, {np.median(taken['emobase']) / np.median(own):.2f} times as fast")


def ten_days(data, _):
    for hours in ("24", "240", "24"):
        script("person_day", data / "uci-hapt", "--hours", hours, "--without-peer")


def evaluation(data, store):
    reading = seconds(ours(store, "ingest", data / "uci-hapt"))
    for model in ("paper", "default"):
        print(
            f"evaluate --model {model}: {seconds(ours(store, 'evaluate', 'inertial-activity', '--model', model)):.1f} s"
        )
    print(
        f"the ingest before: {reading:.1f} s; a plain script: {seconds(peer('plain_script', data / 'uci-hapt')):.1f} s"
    )


PARTS = {
    "start": start,
    "day": lambda data, _: script("person_day", data / "uci-hapt"),
    "ten-days": ten_days,
    "people": lambda *_: script("people"),
    "interfaces": lambda data, _: script("interfaces", data),
    "speech": speech,
    "evaluation": evaluation,
    "lookup": lambda *_: script("lookup"),
    "queries": lambda _, store: script("queries", store),
    "definitions": lambda *_: script("definitions"),
    "latency": lambda *_: script("live", "latency"),
    "crowd": lambda data, _: script("live", "crowd", data / "uci-hapt"),
}

if __name__ == "__main__":
    for name in sys.argv[2:] or PARTS:
        print(f"== {name}", flush=True)
        with TemporaryDirectory() as scratch:
            PARTS[name](Path(sys.argv[1]), Path(scratch, "store"))
