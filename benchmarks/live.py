"""The service's latency and its capacity, as a sender and a subscriber in another process see them.

    python benchmarks/live.py latency [--contexts 1000000]
    python benchmarks/live.py crowd HAPT_FOLDER [--people 300] [--seconds 180]

latency  From posting a label to receiving the event of the high-level context that it starts, which is stored by
         then. The history is simulated. The peer is one run of HermiT for each change.
crowd    Each person has a WebSocket, and sends one packet of the phone and one of the watch each second: six axes at
         50 Hz, cut from HAPT's recordings. The shipped model recognizes them.
"""

import argparse
import asyncio
import json
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path
from queue import Queue
from tempfile import TemporaryDirectory

import lookup
import numpy as np
import person_day
from websockets.asyncio.client import connect
from websockets.sync.client import connect as open_socket

from situgraph import Client, Study
from situgraph.kg.ontology import Ontology
from situgraph.kg.reasoner import reason
from situgraph.kg.terms import sg

CHANGES = 400


@contextmanager
def served(store):
    command = [sys.executable, "-m", "situgraph", "serve", "--store", store, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            with Client(*process.stdout.readline().split()[1].split("/#")) as client:
                client.drain()
                yield client
        finally:
            process.terminate()


def status(client):
    connection, _, response = client.request("GET", "/status", None, None)
    with closing(connection):
        return json.load(response)


def latencies_ms(store):
    """By HTTP with a new connection each time, and by a WebSocket."""
    events, taken = Queue(), np.empty((CHANGES, 2))
    with served(store) as client, open_socket(f"ws{client.url[4:]}/stream?token={client.token}", proxy=None) as socket:
        client.subscribe(lambda one: one["type"] == "start" and events.put(time.perf_counter()), category="high-level")
        start = time.time() // 3600 * 3600 - 9000
        client.send({"participant": "p0", "category": "location", "label": "Home", "time": start, "hold": 9000})
        events.get()
        ways = client.send, lambda message: (socket.send(json.dumps(message)), socket.recv())
        for number, (turn, way) in enumerate(np.ndindex(taken.shape), 1):
            label = {"category": "activity", "label": ("Sitting", "Standing")[number % 2], "time": start + 10 * number}
            time.sleep(0.02)
            began = time.perf_counter()
            ways[way]({"participant": "p0", **label})
            taken[turn, way] = events.get() - began
    return taken * 1000


def latency(contexts):
    with Study() as study:
        definitions, runs = Ontology(study.graph).definitions, []
        for _ in range(5):
            began = time.perf_counter()
            reason(definitions, [(sg("Sitting"), sg("Home"), None)])
            runs.append((time.perf_counter() - began) * 1000)
    print(f"one HermiT run: median {np.median(runs):.0f} ms")
    for size in (10_000, contexts):
        with TemporaryDirectory() as scratch:
            lookup.build(store := Path(scratch, "store"), size)
            medians, lates = np.quantile(latencies_ms(store), [0.5, 0.95], axis=0)
        for way, median, late in zip(("HTTP", "WebSocket"), medians, lates, strict=True):
            print(f"{size:,} contexts, {way}: median {median:.1f} ms, 95% {late:.1f} ms")


async def stream(client, number, people, seconds, start, clips, delays):
    sent = asyncio.Queue()
    async with connect(f"ws{client.url[4:]}/stream?token={client.token}", proxy=None, open_timeout=None) as socket:

        async def acknowledged():
            for _ in range(2 * seconds):
                assert "stored" in json.loads(await socket.recv())
                delays.append(time.time() - sent.get_nowait())

        listening = asyncio.create_task(acknowledged())
        for second in range(seconds):
            await asyncio.sleep(start + second + 1 + number / people - time.time())
            for shift, device in enumerate(("phone", "watch")):
                head = {"participant": f"p{number}", "modality": "inertial", "device": device, "rate": 50}
                samples = clips[(37 * number + second + shift) % len(clips)]
                sent.put_nowait(start + second + 1 + number / people)
                await socket.send(json.dumps(head | {"time": start + second})[:-1] + f', "samples": {samples}}}')
        await listening


async def crowd(client, clips, people, seconds):
    start, delays = int(time.time()) + 5, []
    senders = asyncio.gather(*(stream(client, n, people, seconds, start, clips, delays) for n in range(people)))
    print("second  acknowledged after (median)  contexts behind by")
    while not senders.done():
        lags, first = [], len(delays)
        for _ in range(20):
            await asyncio.wait([senders], timeout=1)
            lags.append((await asyncio.to_thread(status, client))["lag_s"])
        print(
            f"{time.time() - start:6.0f}  {np.median(delays[first:]):25.2f} s  {max(lags):14.1f} s at most", flush=True
        )
    await senders
    began = time.time()
    client.drain()
    print(f"all contexts stored {time.time() - began:.1f} s after the last acknowledgement; {status(client)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("what", choices=["latency", "crowd"])
    parser.add_argument("hapt", nargs="?", type=Path)
    parser.add_argument("--contexts", type=int, default=1_000_000)
    parser.add_argument("--people", type=int, default=300)
    parser.add_argument("--seconds", type=int, default=180)
    chosen = parser.parse_args()
    if chosen.what == "latency":
        latency(chosen.contexts)
    else:
        rows = person_day.recorded(chosen.hapt, "2[12]").round(4)
        clips = [json.dumps(rows[first : first + 50].tolist()) for first in range(0, len(rows) - 50, 50)]
        with TemporaryDirectory() as scratch, served(store := Path(scratch, "store")) as client:
            asyncio.run(crowd(client, clips, chosen.people, chosen.seconds))
            with Study(store) as study:
                decisions = study.query("SELECT (COUNT(*) AS ?n) { ?decision a sosa:Observation }").n[0]
            print(f"{decisions:,} decisions")
