"""The HTTP push of Sensor Logger, as PUSHING.md of awesome-sensor-logger describes it."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, ValidationError

from situgraph.kg.errors import InputError
from situgraph.kg.times import Instants
from situgraph.kg.windows import ACCELERATION, ANGULAR_VELOCITY, MAGNETIC_FIELD
from situgraph.mappers import signals
from situgraph.mappers.apps.sensor_logger import gravity_at, wrist_acceleration
from situgraph.mappers.records import Record

_WHERE = "The push"


class Reading(BaseModel):
    name: str
    time: int = Field(0, ge=0, lt=1 << 63, description="Nanoseconds since the Unix epoch.")
    values: dict[str, Any] = Field(default_factory=dict)


class Push(BaseModel):
    payload: list[Reading]


def records(body: bytes, participant: str, apple_sign: bool) -> Iterator[Record]:
    """Sensors that no recognizer uses are passed over."""
    sensors: dict[str, list[Reading]] = {}
    try:
        for reading in Push.model_validate_json(body).payload:
            sensors.setdefault(reading.name, []).append(reading)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        raise InputError(
            f"{_WHERE} is not Sensor Logger's: {'.'.join(map(str, first['loc']))}: {first['msg']}."
        ) from None

    def take(name: str, keys: Sequence[str] = "xyz", kind: type = np.float32) -> tuple[Instants, NDArray[Any]]:
        try:
            values = np.array([[one.values[key] for key in keys] for one in sensors[name]], dtype=float)
        except (KeyError, TypeError, ValueError):
            values = np.array([np.nan])
        if values.ndim != 2 or not (np.abs(values) < 1e9).all() or not all(one.time for one in sensors[name]):
            raise InputError(f"{_WHERE}: each reading of {name} needs a time, and numbers for {', '.join(keys)}.")
        return np.array([one.time // 1000 for one in sensors[name]]), values.astype(kind)

    sign = -1 if apple_sign else 1
    if "totalacceleration" in sensors:
        yield signals.motion(participant, "phone", ACCELERATION, *take("totalacceleration"), _WHERE)
    elif "accelerometer" in sensors and "gravity" in sensors:
        instants, user = take("accelerometer")
        total = user + gravity_at(instants, *take("gravity"), _WHERE)
        yield signals.motion(participant, "phone", ACCELERATION, instants, sign * total, _WHERE)
    elif "accelerometeruncalibrated" in sensors:
        instants, total = take("accelerometeruncalibrated")
        total *= -signals.GRAVITY if apple_sign else 1
        yield signals.motion(participant, "phone", ACCELERATION, instants, total, _WHERE)
    elif "accelerometer" in sensors:
        raise InputError(f"{_WHERE} has acceleration without gravity. Record with the sensor Gravity switched on.")
    for name, channel in (("gyroscope", ANGULAR_VELOCITY), ("magnetometer", MAGNETIC_FIELD)):
        if name in sensors:
            yield signals.motion(participant, "phone", channel, *take(name), _WHERE)
    if "wrist motion" in sensors:
        keys = [sensor + axis for sensor in ("gravity", "acceleration", "rotationRate") for axis in "XYZ"]
        instants, values = take("wrist motion", keys)
        total = wrist_acceleration(values[:, :3], values[:, 3:6])
        yield signals.motion(participant, "watch", ACCELERATION, instants, total, _WHERE)
        yield signals.motion(participant, "watch", ANGULAR_VELOCITY, instants, values[:, 6:], _WHERE)
    if "location" in sensors:
        for one in sensors["location"]:
            one.values["horizontalAccuracy"] = one.values.get("horizontalAccuracy") or 0
        fixes = take("location", ("latitude", "longitude", "horizontalAccuracy"), np.float64)
        yield signals.position(participant, *fixes, lambda _: _WHERE)
