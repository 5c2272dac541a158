"""Sends the records of files to a service as packets, in the order of their times."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from time import monotonic, sleep
from typing import Any

import numpy as np

from situgraph.kg.terms import local_name
from situgraph.kg.times import MINUTE, SECOND
from situgraph.live.client import Client
from situgraph.live.packets import MODALITIES, channel_name
from situgraph.mappers.records import Clip, Record, Report, Signal
from situgraph.progress import progress

_NAMES = {modality.kind: name for name, (modality, _) in MODALITIES.items()}
_MOST_NUMBERS = 200_000  # In one request, which keeps it far below the service's limit.


@dataclass
class Replay:
    speed: float | None  # Relative to real time, or as fast as it goes.
    _parts: list[tuple[int, Signal | Clip | Report, slice, dict[str, Any]]] = field(default_factory=list)

    def divert(self, records: Iterable[Record], dataset: str, timezone: str | None) -> Iterator[Record]:
        """Keep what a stream can carry, and pass on the rest, such as places and annotations."""
        step = min(MINUTE, max(SECOND, round(self.speed * SECOND / 5))) if self.speed else MINUTE
        for one in records:
            about = {"participant": one.participant, "dataset": dataset, "timezone": timezone}
            if isinstance(one, Signal):
                cells = one.instants // step
                edges = [0, *(np.flatnonzero(np.diff(cells)) + 1).tolist(), len(cells)]
                self._parts += [((cells[a] + 1) * step, one, slice(a, b), about) for a, b in pairwise(edges) if a < b]
            elif isinstance(one, Clip | Report):
                moment = one.start if isinstance(one, Report) else one.end
                self._parts.append((-(-moment // step) * step, one, slice(0), about))
            else:
                yield one

    def send(self, client: Client) -> int:
        """Returns the number of packets, once they all have their contexts."""
        parts, began = sorted(self._parts, key=lambda part: part[0]), monotonic()
        waiting: list[dict[str, Any]] = []
        numbers = 0
        for moment, own in groupby(progress(parts, "Replaying", "packet"), lambda part: part[0]):
            if self.speed:
                sleep(max(0, began + (moment - parts[0][0]) / SECOND / self.speed - monotonic()))
            for _, record, rows, about in own:
                waiting.append(packet := about | _packet(record, rows))
                numbers += 50 + sum(values.size for values in packet.get("samples", {}).values())
                if numbers > _MOST_NUMBERS:
                    client.send(waiting)
                    waiting, numbers = [], 0
            if self.speed and waiting:
                client.send(waiting)
                waiting, numbers = [], 0
        client.send(waiting)
        client.drain()
        return len(parts)


def _packet(record: Signal | Clip | Report, rows: slice) -> dict[str, Any]:
    if isinstance(record, Report):
        label = {"category": record.category.name, "label": local_name(record.label), "confidence": record.confidence}
        return label | {"time": record.start / SECOND, "end": record.end / SECOND, "recognizer": record.recognizer}
    packet: dict[str, Any] = {"modality": _NAMES[record.modality.kind], "device": record.device}
    if isinstance(record, Clip):
        samples = {channel_name(channel): values for channel, values in record.channels.items()}
        return packet | {"time": record.start / SECOND, "end": record.end / SECOND, "samples": samples}
    first = record.instants[rows].min()
    samples = {channel_name(record.channel): record.values[rows]}
    return packet | {"time": first / SECOND, "offsets": (record.instants[rows] - first) / SECOND, "samples": samples}
