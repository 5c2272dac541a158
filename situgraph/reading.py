"""Having recordings read, in turn or ahead of time by a thread or a cluster's workers."""

import logging
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from situgraph import cluster
from situgraph.extraction import extracted
from situgraph.kg.errors import InputError, SitugraphError
from situgraph.kg.overlap import begun
from situgraph.kg.store import Graph
from situgraph.kg.terms import person
from situgraph.mappers.apps.sound import SUFFIXES
from situgraph.mappers.records import Options, Record
from situgraph.mappers.registry import Recording, known

log = logging.getLogger(__name__)

Reading = tuple[Recording, Options, Iterable[Record]]

# A worker hands a recording back whole, which is about 0.6 times the size of a table of motion.
_LARGEST_FOR_A_WORKER = 1 << 29
# Ctrl-C must wait for a thread, and this much sound takes it a second or two.
_LARGEST_FOR_A_THREAD = 1 << 24


def readings(graph: Graph, recordings: Sequence[Recording], options: Options) -> Generator[Reading, None, None]:
    """Each recording with its records, as they are once those before it are stored."""
    if cluster.is_used():
        yield from _from_cluster(graph, recordings, options)
        return
    for is_clip, group in groupby(recordings, _is_clip):
        if is_clip and not options.speech_encoder:
            yield from _listened(list(group), _with_zones(graph, options))
            continue
        for recording in group:
            own = _for(recording, _with_zones(graph, options))
            yield recording, own, _read(recording, own)


def _is_clip(recording: Recording) -> bool:
    return all(
        one.suffix.lower() in SUFFIXES and one.stat().st_size <= _LARGEST_FOR_A_THREAD for one in recording.files
    )


def _listened(recordings: list[Recording], options: Options) -> Iterator[Reading]:
    """Describing sound takes longer than storing it, leaves little to hold, and changes nobody's time zone."""

    def records(reading: Future[list[Record]]) -> Iterator[Record]:
        yield from reading.result()

    started = begun(lambda one: list(_read(one, _for(one, options))), recordings)
    for recording, reading in zip(recordings, started, strict=True):
        yield recording, _for(recording, options), records(reading)


def _from_cluster(graph: Graph, recordings: Sequence[Recording], options: Options) -> Iterator[Reading]:
    early = replace(options, zones=_all_zones(graph))
    ahead = cluster.spread(_read_ahead, early, map(_order, recordings))
    unread = 0
    for recording in recordings:
        own = _for(recording, _with_zones(graph, options))
        checksum, records = next(ahead)
        # A worker may see another file under that path, and has not seen the zones that earlier files have given.
        if checksum and checksum == recording.sha256() and _same_zones(own, early, records):
            yield recording, own, records
        else:
            unread += 1
            yield recording, own, _read(recording, own)
    if unread:
        log.info("%d of %d recordings were read here, and not by the cluster.", unread, len(recordings))


def _for(recording: Recording, options: Options) -> Options:
    return replace(options, timezone=options.timezone or recording.mapper.timezone)


class _Zones(Mapping[str, str]):
    """The time zones that participants were given. A file asks for a few, and a study may have thousands."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._asked: dict[str, str | None] = {}

    def __getitem__(self, name: str) -> str:
        if name not in self._asked:
            (zone,), (assumed,) = self._graph.columns([person(name)], "sg:timeZone", "sg:timeZoneAssumed")
            self._asked[name] = None if assumed else zone
        if (zone := self._asked[name]) is None:
            raise KeyError(name)
        return str(zone)

    def __iter__(self) -> Iterator[str]:
        return iter(_all_zones(self._graph))

    def __len__(self) -> int:
        return len(_all_zones(self._graph))


def _all_zones(graph: Graph) -> dict[str, str]:
    return {name: zone for name, zone, assumed in graph.rows("internal/participants") if not assumed}


def _with_zones(graph: Graph, options: Options) -> Options:
    return replace(options, zones=_Zones(graph))


def _same_zones(now: Options, then: Options, records: list[Record]) -> bool:
    people = {one.participant for one in records}
    return bool(now.timezone) or all(now.zone(name) == then.zone(name) for name in people)


def _read(recording: Recording, options: Options) -> Iterator[Record]:
    try:
        yield from extracted(recording.mapper.read(recording.files, options), options, recording.files[0])
    except OSError as error:
        raise InputError(f"{error.filename or recording.files[0]} cannot be read: {error.strerror or error}.") from None


def _order(recording: Recording) -> tuple[str, str, tuple[Path, ...]]:
    return recording.mapper.name, recording.mapper.read.__module__, tuple(one.absolute() for one in recording.files)


def _read_ahead(options: Options, order: tuple[str, str, tuple[Path, ...]]) -> tuple[str, list[Record]]:
    """The checksum and the records. What a worker cannot read is left to the caller, who then tells what is wrong."""
    name, module, files = order
    mapper = known().get(name)
    try:
        if (
            mapper
            and mapper.read.__module__ == module
            and sum(one.stat().st_size for one in files) <= _LARGEST_FOR_A_WORKER
        ):
            recording = Recording(mapper, files)
            return recording.sha256(), list(_read(recording, _for(recording, options)))
    except (SitugraphError, OSError):
        pass
    return "", []
