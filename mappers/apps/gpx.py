"""GPX 1.0 and 1.1 tracks. Waypoints and routes are plans rather than fixes, and are not read."""

import logging
from collections.abc import Iterator, Sequence
from datetime import UTC
from pathlib import Path

import numpy as np

from situgraph.kg.errors import InputError
from situgraph.kg.times import SECOND
from situgraph.mappers import signals
from situgraph.mappers.clock import EARLIEST, LATEST
from situgraph.mappers.records import Mapper, Options, Record

log = logging.getLogger(__name__)

# GPX gives only the dilution of precision. Consumer receivers err by about this much for each unit of it.
_METRES_PER_HDOP = 5.0


def _read(paths: Sequence[Path], options: Options) -> Iterator[Record]:
    import gpxpy.gpx

    path = paths[0]
    participant = options.sole_participant(path)
    content = path.read_bytes()
    if b"<!ENTITY" in content:
        raise InputError(f"{path} declares XML entities, which can expand without bound. Remove its DOCTYPE.")
    try:
        document = gpxpy.parse(content)
    except (gpxpy.gpx.GPXException, ValueError) as error:
        raise InputError(f"{path} is not valid UTF-8 GPX: {error}. It may be cut off; export it again.") from None
    points = [point for track in document.tracks for segment in track.segments for point in segment.points]
    numbers, stamps = [], []
    for number, point in enumerate(points):
        if point.time is not None:
            # The GPX standard says that times are UTC.
            time = point.time if point.time.tzinfo else point.time.replace(tzinfo=UTC)
            if EARLIEST <= (stamp := round(time.timestamp() * SECOND)) < LATEST:
                numbers.append(number)
                stamps.append(stamp)
    if not stamps:
        raise InputError(
            f"{path} has no track point with a time from 1990 to 2100. Export the recorded track, with its times."
        )
    if len(stamps) < len(points):
        log.warning("%s: left out %d track points that have no usable time.", path, len(points) - len(stamps))
    fixes = np.array(
        [(p.latitude, p.longitude, (p.horizontal_dilution or 0) * _METRES_PER_HDOP) for p in points], dtype=float
    )
    yield signals.position(
        participant, np.array(stamps), fixes[numbers], lambda row: f"{path}, track point {numbers[row] + 1}"
    )


MAPPER = Mapper("gpx", lambda path: [path] if path.suffix.lower() == ".gpx" else [], _read, (".gpx",))
