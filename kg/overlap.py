"""Threads for work in Oxigraph, the SHACL engine and NumPy, which release the interpreter's lock."""

from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

S = TypeVar("S")
T = TypeVar("T")


def side_by_side(work: Callable[[S], T], pieces: Iterable[S]) -> list[T]:
    if len(pieces := list(pieces)) < 2:
        return list(map(work, pieces))
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(work, pieces))  # A failure cancels what has not begun.


def ahead(work: Callable[[S], T], pieces: Iterable[S]) -> Iterator[T]:
    """Like `map`, but a thread works on the next piece while the caller uses a result, or makes the piece after."""
    if isinstance(pieces, Sized) and len(pieces) < 2:
        return map(work, pieces)
    return (one.result() for one in begun(work, pieces))


def begun(work: Callable[[S], T], pieces: Iterable[S]) -> Iterator[Future[T]]:
    """The same, for a caller who chooses where a failure is raised."""
    with ThreadPoolExecutor(1) as pool:
        running: list[Future[T]] = []
        for piece in pieces:
            running.append(pool.submit(work, piece))
            if len(running) > 1:
                yield running.pop(0)
        yield from running
