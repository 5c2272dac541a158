"""Where a long recording waits between being read, validated and written, so that memory does not grow with it."""

import os
import pickle
from collections.abc import Iterable, Iterator
from dataclasses import replace
from tempfile import TemporaryFile, gettempdir
from threading import Lock
from typing import IO, Generic, Self, TypeVar

import numpy as np

from situgraph.kg.errors import StoreError
from situgraph.kg.samples import TICKS
from situgraph.kg.times import HOUR
from situgraph.mappers.records import Record, Signal

T = TypeVar("T")

# Two and a half hours of six axes at 50 Hz.
PIECE_BYTES = 1 << 24


class Spool(Generic[T]):
    """Objects in a temporary file. It has no name, so no other process can open it, and a kill leaves nothing."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._lock = Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._file:
            self._file.raw.close()  # type: ignore[attr-defined]  # Flushing would fail again on a full disk.

    def put(self, thing: T) -> int:
        with self._lock:
            try:
                self._file = self._file or TemporaryFile()  # noqa: SIM115
                position = self._file.seek(0, os.SEEK_END)
                pickle.dump(thing, self._file, pickle.HIGHEST_PROTOCOL)
                self._file.flush()
            except OSError as error:
                raise StoreError(
                    f"A long recording needs room in {gettempdir()}: {error.strerror}. Nothing of it was written. "
                    "Make room there, or set TMPDIR to another folder."
                ) from None
        return position

    def get(self, position: int) -> T:
        assert self._file
        with self._lock:
            self._file.seek(position)
            return pickle.load(self._file)


class Pieces(Spool[Signal]):
    """The signals of a recording, sorted into pieces that share no window."""

    def __init__(self) -> None:
        super().__init__()
        self._hours: dict[tuple[str, str, str, int], list[tuple[int, int]]] = {}  # Positions and sizes.

    def sift(self, records: Iterable[Record]) -> list[Record]:
        """Take the samples out of a long recording, which leaves an empty signal for each stream."""
        others: list[Record] = []
        held: list[Signal] = []
        streams: dict[tuple[str, str, str], Signal] = {}
        size = 0
        for record in records:
            if not isinstance(record, Signal):
                others.append(record)
                continue
            held.append(record)
            size += _size(record)
            while held and size > PIECE_BYTES:
                signal = held.pop()
                stream = signal.participant, signal.modality.name, signal.device
                streams[stream] = replace(signal, instants=signal.instants[:0].copy(), values=signal.values[:0].copy())
                for hour, part in _by_hour(signal):
                    self._hours.setdefault((*stream, hour), []).append((self.put(part), _size(part)))
        return [*others, *held, *streams.values()]

    def positions(self) -> list[list[int]]:
        """For each piece, where its signals lie."""
        pieces: list[list[int]] = []
        size = PIECE_BYTES
        for _, parts in sorted(self._hours.items()):
            if size >= PIECE_BYTES:
                pieces.append([])
                size = 0
            pieces[-1] += [position for position, _ in parts]
            size += sum(own for _, own in parts)
        # A short remainder says too little about the rate of its stream.
        if len(pieces) > 1 and size < PIECE_BYTES // 8:
            pieces[-2:] = [pieces[-2] + pieces[-1]]
        return pieces


def _size(signal: Signal) -> int:
    return signal.instants.nbytes + signal.values.nbytes


def _by_hour(signal: Signal) -> Iterator[tuple[int, Signal]]:
    """No window crosses a full hour. A sample counts to the window of its nearest tick."""
    length = signal.modality.length
    hours = (signal.instants + length // TICKS // 2) // (length * max(1, HOUR // length))
    order = np.argsort(hours, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(hours[order])) + 1) if len(order) else ():
        yield int(hours[rows[0]]), replace(signal, instants=signal.instants[rows], values=signal.values.take(rows, 0))
