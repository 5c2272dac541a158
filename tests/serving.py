"""Helpers for tests of the live service."""

import json
import time
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pandas as pd
from support import START, at

AXES = [f"{sensor}_{axis}" for sensor in ("acc", "gyro") for axis in "xyz"]


def label(category, name, seconds, participant="p01", **more):
    return {"participant": participant, "category": category, "label": name, "time": at(seconds).isoformat(), **more}


def packets(table, participant="p01", rows=50):
    """An `inertial` table at 50 Hz, a second at a time."""
    return [
        {
            "participant": participant,
            "modality": "inertial",
            "time": table.time.iloc[first].isoformat(),
            "rate": 50,
            "samples": table[AXES].iloc[first : first + rows].to_numpy().tolist(),
        }
        for first in range(0, len(table), rows)
    ]


def http(service, path, body=None, token=..., **headers):
    """The status and the body of one request."""
    token = service.token if token is ... else token
    connection = HTTPConnection(urlsplit(service.url).netloc)
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    headers |= {"Authorization": f"Bearer {token}"} if token else {}
    body = json.dumps(body) if isinstance(body, dict | list) else body
    connection.request("GET" if body is None else "POST", path, body, headers)
    response = connection.getresponse()
    try:
        return response.status, response.read().decode()
    finally:
        connection.close()


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def seconds(stamp):
    return (pd.Timestamp(stamp) - START).total_seconds()


def told(events, category):
    return [
        (one["type"], one["label"], seconds(one["time"]))
        for one in events
        if one.get("category") == category and "time" in one
    ]


def believed(events, category, length):
    """The label of each second, as a subscriber who applies all events has it."""
    labels = [None] * length

    def paint(name, start, end=None):
        for second in range(length):
            if seconds(start) <= second + 0.5 and (end is None or second + 0.5 < seconds(end)):
                labels[second] = name

    for one in (one for one in events if one.get("category") == category):
        if one["type"] == "correction":
            paint(None, one["start"], one["end"])
            for context in one["contexts"]:
                paint(context["label"], context["start"], context["end"])
        else:
            paint(one["label"] if one["type"] == "start" else None, one["time"])
    return labels
