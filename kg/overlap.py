"""Threads for work in Oxigraph and the SHACL engine, which both release the interpreter's lock."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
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
    with ThreadPoolExecutor(1) as pool:
        running = None
        for piece in pieces:
            done, running = running, pool.submit(work, piece)
            if done:
                yield done.result()
        if running:
            yield running.result()
