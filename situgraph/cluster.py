"""Spreading work over a Dask cluster. Workers only compute: the store is read and written by the caller alone."""

import logging
import pickle
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.metadata import version
from logging.handlers import BufferingHandler
from threading import Lock
from typing import Any, TypeVar

from situgraph.kg.errors import InputError, SitugraphError

S = TypeVar("S")
T = TypeVar("T")

_PATIENCE_S = 30
_LIBRARIES = ("numpy", "pandas", "scikit-learn", "scipy")
_client: ContextVar[Any] = ContextVar("client", default=None)
# Seeds and limits on threads hold for a whole process, so tasks side by side in one would not be repeatable.
_ONE_AT_A_TIME = Lock()


class ClusterError(SitugraphError):
    """A cluster cannot be reached, or cannot do the work."""


@contextmanager
def on_cluster(scheduler: Any) -> Iterator[None]:
    """Within this block, ingest, evaluate and benchmark use a Dask scheduler, given by its address or a client."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("A cluster needs Dask. Install situgraph with its extra: situgraph[cluster].") from None
    try:
        client = scheduler
        if not isinstance(scheduler, Client):
            client = Client(scheduler, timeout=_PATIENCE_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ClusterError(f"No Dask scheduler answers at {scheduler}: {error}") from None
    token = _client.set(client)
    try:
        yield
    finally:
        _client.reset(token)
        if client is not scheduler:
            client.close()


def is_used() -> bool:
    return _client.get() is not None


def spread(work: Callable[[Any, S], T], common: object, items: Iterable[S]) -> Iterator[T]:
    """`work(common, item)` for each item, in their order, and on the cluster if there is one."""
    if (client := _client.get()) is None:
        return (work(common, item) for item in items)
    return _spread(client, work, common, items)


def _spread(client: Any, work: Callable[[Any, S], T], common: object, items: Iterable[S]) -> Iterator[T]:
    import cloudpickle
    from distributed import KilledWorker

    def result(future: Any) -> T:
        try:
            value, notices = future.result()
        except KilledWorker:
            raise ClusterError("One task has taken several workers down. Give them more memory.") from None
        except (CancelledError, OSError, ImportError) as error:
            raise ClusterError(f"The cluster has failed: {error}. What is stored stays; run this again.") from None
        for level, message in notices:
            logging.getLogger("situgraph").log(level, "%s", message)
        return value

    try:
        client.wait_for_workers(1, timeout=_PATIENCE_S)
    except TimeoutError:
        raise ClusterError("The scheduler has no workers. Start some with: dask worker ADDRESS") from None
    # Unlike scattered data, a task is kept by the scheduler, and so outlives the worker that had it.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        shared = client.submit(bytes, cloudpickle.dumps(common), pure=False)
    waiting: deque[Any] = deque()
    try:
        for item in items:
            waiting.append(client.submit(_perform, _software(), work, shared, cloudpickle.dumps(item), pure=False))
            if len(waiting) > 2 * len(client.nthreads()):
                yield result(waiting.popleft())
        while waiting:
            yield result(waiting.popleft())
    finally:
        for future in (*waiting, shared):
            future.release()


def _perform(software: str, work: Callable[..., T], common: bytes, item: bytes) -> tuple[T, list[tuple[int, str]]]:
    from situgraph.recognizers.threads import single_threaded

    if software != _software():
        raise ClusterError(f"A worker has {_software()}, and this machine {software}. Install the same on all.")
    log, notices = logging.getLogger("situgraph"), BufferingHandler(10**9)
    with _ONE_AT_A_TIME, single_threaded():
        log.setLevel(logging.INFO)
        log.addHandler(notices)
        try:
            value = work(pickle.loads(common), pickle.loads(item))
        finally:
            log.removeHandler(notices)
    return value, [(record.levelno, record.getMessage()) for record in notices.buffer]


@cache
def _software() -> str:
    return ", ".join(f"{name} {version(name)}" for name in ("situgraph", *_LIBRARIES))
