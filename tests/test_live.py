import json
import random
import subprocess
import sys
from threading import Event

import pytest
from serving import believed, http, label, packets, told, until
from support import START, count, intervals, teach, timeline
from test_audio import babble
from websockets.sync.client import connect

from situgraph import Client, SitugraphError, Study, simulation
from situgraph.kg import notifications
from situgraph.live import intake, worker
from situgraph.live.packets import deliveries, parse

BOUTS = [("Sitting", 21), ("Walking", 21), ("Running", 18)]
OFFICE = (52.5, 13.4)
PLACES = "participant,label,latitude,longitude,radius_m\np01,Office,52.5,13.4,100\n"


@pytest.fixture
def live(tmp_path):
    with Study(tmp_path / "store") as study, study.serve() as service:
        yield study, service


def log(study):
    study.graph.refresh()
    return notifications.read(study.graph, 0, notifications.latest(study.graph))


def test_subscribers_hear_only_of_changes_of_class_and_of_corrections(live):
    study, service = live
    events = []
    service.subscribe(events.append)

    for message in (
        [label("activity", "Sitting", 0), label("location", "Office", 0)],
        label("activity", "Sitting", 10),
        label("emotion", "Neutral", 20),
        label("activity", "Walking", 30),
        label("activity", "Standing", 12, end=START.timestamp() + 15),
    ):
        service.send(message)
        service.drain()
    until(lambda: len(events) == len(log(study)))

    assert told(events, "high-level") == [
        ("start", "OfficeWork", 0),
        ("end", "OfficeWork", 30),
        ("start", "Unidentified", 30),
    ]
    assert told(events, "activity") == [("start", "Sitting", 0), ("end", "Sitting", 30), ("start", "Walking", 30)]
    corrections = [one for one in events if one["type"] == "correction"]
    assert [(one["category"], one["contexts"][0]["label"]) for one in corrections] == [
        ("activity", "Standing"),
        ("high-level", "Inactivity"),
    ]
    later = []
    service.subscribe(later.append, category="high-level", after=events[2]["id"])
    until(lambda: later == [one for one in events[3:] if one["category"] == "high-level"])


def test_silence_ends_contexts_where_their_data_end_and_events_add_up_to_the_store(tmp_path):
    draw = random.Random(3)
    choices = {"activity": ["Sitting", "Walking"], "location": ["Office", "Home"]}
    messages = [
        label(category, draw.choice(names), second, hold=draw.choice([1, 2]))
        for second in range(30)
        for category, names in choices.items()
        if draw.random() < 0.8
    ]
    messages.sort(key=lambda one: int(one["time"][17:19]) + draw.choice([0, 0, 0, 4]))
    with Study(tmp_path / "store") as study, study.serve(patience_s=1) as service:
        for one in messages:
            service.send(one)
            service.drain()
        until(lambda: not service.worker.announcer.alarms)
        events = log(study)

        assert {one["type"] for one in events} == {"start", "end", "correction"}
        for category in (*choices, "high-level"):
            stored = timeline(study, category)
            truth = [next((name for name, a, b in stored if a <= second < b), None) for second in range(40)]
            assert believed(events, category, 40) == truth
            assert told(events, category)[-1][::2] == ("end", stored[-1][2])


def test_packets_in_any_order_and_a_replay_give_the_contexts_of_an_ingest(live, write, tmp_path):
    study, service = live
    motion, track = simulation.motion(START, BOUTS), simulation.track(START, [(OFFICE, 60)])
    files = [write("places.csv", PLACES), write("gps.csv", track.to_csv(index=False))]
    files.append(write("motion.csv", motion.to_csv(index=False)))
    with Study() as batch:
        teach(batch)
        batch.ingest(*files, participant="p01")
        batch.infer()
        expected = batch.query("contexts", participant="p01")
    assert {"Sitting", "Running", "Office", "OfficeWork"} <= set(expected.label)

    teach(study)
    study.ingest(files[0])
    shuffled = random.Random(1).sample(packets(motion, rows=35) * 2, k=172)
    shuffled += [
        {"participant": "p01", "modality": "gps", "time": row[0].timestamp(), "samples": [row[1:]]}
        for row in track.values.tolist()
    ]
    with connect(f"ws{service.url[4:]}/stream?token={service.sending_token}", proxy=None) as socket:
        for number, one in enumerate([{"participant": "p01"}, *shuffled]):
            socket.send(json.dumps(one))
            if number % 40 == 0:
                service.drain()
        answers = [json.loads(socket.recv()) for _ in range(len(shuffled) + 1)]
    service.drain()

    assert "error" in answers[0] and answers[1:] == [{"message": n + 2, "stored": 1} for n in range(len(shuffled))]
    assert study.query("contexts", participant="p01").equals(expected)
    assert study.validate().empty
    assert study.explain("p01")["parts"][0]["decisions"][0]["sources"] == ["live stream"]
    with Study(tmp_path / "replayed") as other:
        teach(other)
        assert other.replay(*files, participant="p01", speed=200) > 2
        assert other.query("contexts", participant="p01").equals(expected)
        assert count(other, "?arrival a sg:Arrival") == 0


def test_acknowledged_packets_survive_a_kill_and_a_subscriber_misses_nothing(tmp_path):
    def serve(port):
        command = [sys.executable, "-m", "situgraph", "serve", "--store", tmp_path / "store", "--port", port]
        process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        return process, process.stdout.readline().split()[1].split("/#")

    sent, events = packets(simulation.motion(START, BOUTS)), []
    with Study(tmp_path / "store") as study:
        teach(study)
    first, (url, token) = serve("0")
    with Client(url, token) as client:
        try:
            client.subscribe(events.append, after=0)
            client.send(sent[:20])
            until(lambda: any(one["participant"] == "p01" for one in events))
            client.send(sent[20:44])
        finally:
            first.kill()
            first.communicate()
        second, _ = serve(url.rpartition(":")[2])
        try:
            client.send(sent[44:])
            client.drain()
            with Study(tmp_path / "store") as study:
                until(lambda: events == log(study))
        finally:
            second.terminate()
            second.communicate()

    with Study(tmp_path / "store") as study:
        assert timeline(study, "activity") == [("Sitting", 0, 21), ("Walking", 21, 42), ("Running", 42, 60)]
        assert believed([one for one in events if one["participant"] == "p01"], "activity", 60) == [
            name for name, length in BOUTS for _ in range(length)
        ]
        assert second.returncode == 0 and not (tmp_path / "store" / "service.json").exists()


def test_a_bad_packet_is_named_and_costs_no_other_sender_anything(live, monkeypatch):
    study, service = live
    (good,) = packets(simulation.motion(START, [("Sitting", 1)]))
    causes = {
        "rows of 3 or 6 or 9": good | {"samples": [[1, 2]]},
        "m/s²": good | {"samples": [[0, 0, 1.0]] * 50},
        "offset": good | {"time": "2024-05-06T09:00"},
        "in the future": good | {"time": START.timestamp() * 1000},
        "a rate": good | {"rate": None},
        "phone or watch": good | {"device": "ring"},
        "one row of descriptors": good | {"modality": "scene", "samples": [[0.5] * 384] * 9},
        "Did you mean Sitting": label("activity", "Siting", 0),
        "Packet 2, participant": [good, good | {"participant": 7}],
        "Invalid JSON": "{",
    }
    for cause, message in causes.items():
        status, body = http(service, "/packets", message)
        assert status == 422 and cause in body
    assert count(study, "?person a sg:User") == 0

    with service.intake.writing:
        messages = [good | {"participant": "a"}, causes["phone or watch"], good | {"participant": "b"}] * 2
        stored = [
            service.intake.submit(deliveries(parse(json.dumps(one).encode()), service.ontology), 1) for one in messages
        ]
        monkeypatch.setattr(intake, "MOST_QUEUED_BYTES", 1)
        assert http(service, "/packets", good)[0] == 429
    assert [one.exception() is None for one in stored] == [True, False, True] * 2
    assert study.query("participants").participant.tolist() == ["a", "b"]


def test_a_push_of_sensor_logger_and_a_packet_of_sound(live):
    study, service = live
    motion = simulation.motion(START, [("Running", 6)])
    readings = [
        {"name": name, "time": row[0].value, "values": dict(zip("xyz", values, strict=True))}
        for row in motion.values.tolist()
        for name, values in (
            ("gravity", [0, -9, 0]),
            ("accelerometer", [-row[1], 9 - row[2], -row[3]]),
            ("gyroscope", row[4:]),
        )
    ]
    readings.append({"name": "location", "time": START.value, "values": {"latitude": 52.5, "longitude": 13.4}})
    readings.append({"name": "battery", "time": START.value, "values": {"batteryState": "full"}})
    path = f"/sensor-logger?participant=p01&acc_sign=apple&token={service.sending_token}"

    assert http(service, path, {"messageId": 0, "payload": readings}, token=None) == (200, '{"stored":3}')
    assert "Gravity" in http(service, path, {"payload": readings[1::3]}, token=None)[1]
    service.send(packets(motion, "p02"))
    service.send({"participant": "p01", "modality": "sound", "time": START, "rate": 16_000, "samples": babble(3)})
    service.drain()

    assert timeline(study, "activity") == timeline(study, "activity", "p02") != []
    assert count(study, "?window a sg:PositionWindow") == count(study, "?window a sg:SpeechWindow") == 1


def test_packets_are_stored_while_the_reasoner_works(live, monkeypatch):
    study, service = live
    asked, free, reason = Event(), Event(), worker.reason
    monkeypatch.setattr(worker, "reason", lambda *question: (asked.set(), free.wait(), reason(*question))[-1])
    try:
        service.send(label("activity", "Sitting", 0))
        until(asked.is_set)
        service.send(label("activity", "Walking", 5))
        assert (count(study, "?decision sosa:hasResult ?label"), timeline(study, "high-level")) == (2, [])
    finally:
        free.set()
    until(
        lambda: (
            told(log(study), "activity") == [("start", "Sitting", 0), ("end", "Sitting", 5), ("start", "Walking", 5)]
        )
    )


def test_commands_work_beside_the_service(live, cli, write, tmp_path):
    study, service = live
    service.send([label("activity", "Walking", 0), label("activity", "Sitting", 0, "leaver-7731")])
    service.drain()
    diary = intervals(("activity", "Eating", 0, 60), participant="p02")

    assert cli("ingest", write("diary.csv", diary.to_csv(index=False)), "--format", "contexts").exit_code == 0
    assert "1 high-level context" in cli("infer").stdout
    assert "MealElsewhere" in cli("ontology", "add", "everyday").stdout
    service.send(label("location", "School", 5))
    until(lambda: ("start", "GettingAround", 0) in told(log(study), "high-level"))
    assert [one["modules"][-1] for one in log(study) if one["type"] == "ontology"] == ["everyday"]
    assert "leaver-7731" in http(service, "/sparql?query=SELECT+*+{?s+rdfs:label+?o}")[1]
    assert "in use" in cli("serve", "--port", 0).stderr

    assert cli("forget", "leaver-7731", "--yes").exit_code == 0
    files = [path for path in (tmp_path / "store").rglob("*") if path.is_file()]
    assert files and not any(b"leaver-7731" in path.read_bytes() for path in files)
    service.send(label("activity", "Sitting", 9))
    service.drain()
    assert "Studying" in cli("query", "contexts").stdout
    assert "leaver" not in json.dumps(log(study)) + http(service, "/sparql?query=SELECT+*+{?s+rdfs:label+?o}")[1]
    assert cli("validate").exit_code == 0


def test_a_write_beside_the_service_never_overwrites_a_newer_one(live, monkeypatch):
    study, service = live
    motion = simulation.motion(START, [("Sitting", 3)])
    study.graph.refresh()
    service.send(packets(motion)[0])

    with monkeypatch.context() as patch, pytest.raises(SitugraphError, match="meanwhile"):
        patch.setattr(study.graph, "refresh", lambda: None)
        study.ingest(motion[50:], participant="p01")
    study.ingest(motion[50:], participant="p01")

    assert count(study, "?window sg:coverage 1.0") == 1
