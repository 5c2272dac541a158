"""Linear algebra on one thread.

The matrices here are small. With a thread for each core, an evaluation took ten times as long once another program
was busy, and a result's last digits would depend on the machine.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any


@contextmanager
def single_threaded() -> Iterator[None]:
    with _libraries().limit(limits=1, user_api="blas"):
        yield


@cache
def _libraries() -> Any:
    import scipy.linalg  # noqa: F401  SciPy brings a BLAS of its own, which must be loaded to be limited.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
