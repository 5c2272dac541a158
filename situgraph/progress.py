"""Progress bars on standard error, for work that takes more than a moment and has a terminal to show it."""

from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def progress(steps: Iterable[T], what: str, unit: str, total: int | None = None) -> Iterable[T]:
    return tqdm(steps, desc=what, unit=unit, total=total, delay=0.5, leave=False, disable=None)
