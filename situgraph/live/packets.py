"""What senders post: sensor samples, and labels from other recognizers. They become the records that files do."""

import unicodedata
from collections.abc import Iterator
from datetime import datetime
from time import time as wall_clock
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, BaseModel, ConfigDict, Discriminator, Field, Tag, TypeAdapter, ValidationError

from situgraph.kg import times, windows
from situgraph.kg.errors import InputError
from situgraph.kg.ontology import LOW_LEVEL, Ontology, category_named
from situgraph.kg.samples import Channel
from situgraph.kg.times import DAY, MINUTE, SECOND, Instants
from situgraph.kg.windows import FIXES, MOTION, POSITION, Modality
from situgraph.mappers import signals
from situgraph.mappers.records import Clip, Record, Report, Signal, Sound

LARGEST_MESSAGE = 16_000_000
# By their name in packets, with the device that they are taken to come from.
MODALITIES = {
    "inertial": (MOTION, "phone"),
    "gps": (POSITION, "gps"),
    "skeleton": (windows.SKELETON, "camera"),
    "physiology": (windows.PHYSIOLOGY, "wearable"),
    "fingerprint": (windows.FINGERPRINT, "phone"),
    "speech": (windows.SPEECH, "microphone"),
    "ambient": (windows.AMBIENT, "microphone"),
    "face": (windows.FACE, "camera"),
    "scene": (windows.SCENE, "camera"),
}
_DESCRIPTORS = (windows.SPEECH, windows.AMBIENT, windows.FACE, windows.SCENE)
_LONGEST_LABEL = 31 * DAY

Name = Annotated[
    str, Field(min_length=1, max_length=300), AfterValidator(lambda name: unicodedata.normalize("NFC", name.strip()))
]
Time = Annotated[float | str, Field(description="ISO 8601 with an offset, or seconds since the Unix epoch.")]
Rows = list[list[float]]


class _Message(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, strict=True)

    participant: Name
    time: Time
    end: Time | None = None
    timezone: str | None = Field(None, description="For a participant who has none yet.")
    dataset: Name | None = None


class Packet(_Message):
    """Samples in SI units from `time` on, at a `rate` or at `offsets`. With `end`, they are a clip of their own."""

    modality: str = Field(description=f"One of {', '.join(MODALITIES)}, sound.")
    device: Name | None = None
    rate: float | None = Field(None, gt=0, le=384_000, description="Samples a second.")
    offsets: list[float] | None = Field(None, description="Each sample's seconds after `time`.")
    samples: Rows | dict[str, Rows] | list[float] = Field(union_mode="left_to_right")


class Label(_Message):
    """A low-level context that was recognized elsewhere. It holds until its `end`, or for `hold` seconds."""

    category: Literal["activity", "location", "emotion"]
    label: str = Field(max_length=300)
    hold: float = Field(60, gt=0, le=_LONGEST_LABEL / SECOND)
    recognizer: str = Field("", max_length=200)
    confidence: float = Field(1, ge=0, le=1)


class Delivery(NamedTuple):
    """The records of one person from one message."""

    participant: str
    dataset: str | None
    timezone: str | None
    records: list[Record]
    latest: int  # The last instant that they tell of.


_One = Annotated[
    Annotated[Packet, Tag("packet")] | Annotated[Label, Tag("label")],
    Discriminator(lambda one: "label" if isinstance(one, dict) and "label" in one else "packet"),
]
_SEVERAL = TypeAdapter(list[_One])


def parse(body: bytes) -> list[Packet | Label]:
    """One JSON object, or a list of them."""
    try:
        return _SEVERAL.validate_json(body if body.lstrip()[:1] == b"[" else b"[%b]" % body)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        where = f"Packet {int(first['loc'][0]) + 1}" if first["loc"] else "The message"
        raise InputError(", ".join([where, *map(str, first["loc"][2:3])]) + f": {first['msg']}.") from None


def deliveries(messages: list[Packet | Label], ontology: Ontology) -> list[Delivery]:
    found = []
    for number, one in enumerate(messages, 1):
        where = f"Packet {number}"
        try:
            zone = one.timezone and times.checked_zone(one.timezone)
            start, end = _instant(one.time), None if one.end is None else _instant(one.end, _LONGEST_LABEL)
            if end is not None and not 0 < end - start <= (_LONGEST_LABEL if isinstance(one, Label) else MINUTE):
                raise InputError("The end must follow the time, within a minute for a clip and a month for a label.")
            records = (
                [_report(one, start, end, ontology, where)] if isinstance(one, Label) else _sensed(one, start, end)
            )
            found.append(delivery(one.participant, one.dataset, zone, list(records)))
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
    return found


def delivery(participant: str, dataset: str | None, timezone: str | None, records: list[Record]) -> Delivery:
    latest = [int(one.instants.max()) for one in records if isinstance(one, Signal) and len(one.instants)]
    latest += [one.start for one in records if isinstance(one, Report)]
    latest += [one.end for one in records if isinstance(one, Clip | Sound)]
    _check_time(max(latest, default=0) / SECOND, DAY)
    return Delivery(participant, dataset, timezone, records, max(latest, default=0))


def channel_name(channel: Channel) -> str:
    return channel.property.removeprefix("sg:")


def _instant(time: float | str, ahead: int = DAY) -> int:
    if isinstance(time, str):
        try:
            moment = datetime.fromisoformat(time)
        except ValueError:
            moment = None
        if moment is None or moment.tzinfo is None:
            raise InputError(f"{time[:40]!r} is not a time with an offset, such as 2024-05-06T09:00:00+02:00.")
        time = moment.timestamp()
    _check_time(time, ahead)
    return round(time * SECOND)


def _check_time(seconds: float, ahead: int) -> None:
    if not 0 <= seconds <= wall_clock() + ahead / SECOND:
        raise InputError(f"The time {seconds:.0f} is before 1970 or in the future. Give seconds, and check the clock.")


def _report(one: Label, start: int, end: int | None, ontology: Ontology, where: str) -> Report:
    category = category_named(one.category, LOW_LEVEL)
    label, end = ontology.label(category, one.label), end or start + max(round(one.hold * SECOND), 1)
    return Report(one.participant, category, label, start, end, where, one.recognizer, one.confidence)


def _sensed(one: Packet, start: int, end: int | None) -> Iterator[Record]:
    if one.modality == "sound":
        sound = _array(one.samples)
        if not (one.rate and one.rate >= 8000 and len(sound)):
            raise InputError("Sound needs samples, and a rate of at least 8000.")
        yield Sound(one.participant, sound, round(one.rate), start, start + round(len(sound) * SECOND / one.rate))
        return
    if one.modality not in MODALITIES:
        raise InputError(f"{one.modality[:40]!r} is not a modality. Use one of {', '.join(MODALITIES)}, sound.")
    modality, device = MODALITIES[one.modality]
    channels, device = _channels(modality, one.samples), one.device or device
    # A row of descriptors cannot hold what they were made from, and many rows could.
    if modality in _DESCRIPTORS and (end is None or any(len(own) != 1 for own in channels.values())):
        raise InputError(f"A packet of {one.modality} is one row of descriptors, with an end.")
    if end is not None:
        if modality is POSITION:
            raise InputError("Fixes have a rate or offsets, and no end.")
        yield Clip(one.participant, modality, device, start, end, channels)
        return
    for channel, values in channels.items():
        instants = _instants(one, start, len(values))
        if modality is MOTION:
            if channel == windows.ACCELERATION and len(values) >= 10 and np.abs(values).max() < signals.GRAVITY / 3:
                raise InputError("The acceleration is too small for m/s² with gravity included. Convert it.")
            yield signals.motion(one.participant, device, channel, instants, values.astype(np.float32), "its samples")
        elif modality is POSITION:
            yield signals.position(one.participant, instants, values, lambda row: f"row {row + 1}")
        else:
            yield Signal(one.participant, modality, channel, instants, values, device)


def _array(samples: Any) -> NDArray[np.float64]:
    try:
        values = np.array(samples, dtype=float)
    except (ValueError, TypeError):
        raise InputError("All rows of samples must have the same length.") from None
    if values.size and np.abs(values).max() > 1e9:
        raise InputError("No sensor reads more than 1e9.")
    return values


def _channels(modality: Modality, samples: Any) -> dict[Channel, NDArray[np.float64]]:
    """Rows hold the modality's first channels side by side. An object names each channel."""
    if isinstance(samples, dict):
        named = {channel_name(one): one for one in modality.channels}
        if not samples or samples.keys() - named.keys():
            raise InputError(f"Its channels are {', '.join(named)}.")
        parts = {named[name]: _array(rows) for name, rows in samples.items()}
    else:
        rows = _array(samples)
        if modality is POSITION and rows.shape[1:] == (2,):
            return {FIXES: np.column_stack([rows, np.zeros(len(rows))])}
        edges = np.cumsum([one.width for one in modality.channels]).tolist()
        if rows.ndim != 2 or rows.shape[1] not in edges:
            raise InputError(f"Its samples must be rows of {' or '.join(map(str, edges))} numbers.")
        kept = zip(modality.channels, edges[: edges.index(rows.shape[1]) + 1], strict=False)
        parts = {one: rows[:, edge - one.width : edge] for one, edge in kept}
    for channel, values in parts.items():
        if values.shape[1:] != (channel.width,):
            raise InputError(f"{channel_name(channel)} must be rows of {channel.width} numbers.")
    return parts


def _instants(one: Packet, start: int, count: int) -> Instants:
    if one.offsets is not None and one.rate is None and len(one.offsets) == count:
        offsets = np.array(one.offsets)
    elif one.offsets is None and (one.rate or count == 1):
        offsets = np.arange(count) / (one.rate or 1)
    else:
        raise InputError("Give either a rate, or one offset for each row of samples.")
    if offsets.min() < 0 or offsets.max() > DAY / SECOND:
        raise InputError("Samples must lie within a day after the packet's time. Offsets are in seconds.")
    return start + np.rint(offsets * SECOND).astype(np.int64)
