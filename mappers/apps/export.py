"""What the logger apps share: an export is a folder with a table for each sensor, of which only some are of use."""

import logging
from collections.abc import Sequence, Set
from pathlib import Path

from situgraph.kg.errors import InputError
from situgraph.kg.samples import Channel
from situgraph.kg.windows import ACCELERATION, FIXES

log = logging.getLogger(__name__)


def tables(folder: Path) -> list[Path]:
    found = (path for path in folder.iterdir() if path.suffix.lower() == ".csv" and not path.name.startswith("."))
    return sorted(path for path in found if path.is_file())


def account(channels: Set[Channel], unread: Sequence[Path], linear: Path | None, cure: str) -> None:
    """Say what was left out. `linear` is a table of acceleration without gravity, which `cure` tells how to avoid."""
    if linear and ACCELERATION not in channels:
        problem = f"{linear} has acceleration without gravity, and postures cannot be told without it. {cure}."
        if FIXES not in channels:
            raise InputError(problem)
        log.warning("%s", problem)
    if unread and not channels:
        raise InputError(
            f"{unread[0]} holds no acceleration, rotation, magnetic field or location that can be read. "
            "Give the whole export, with its original names and columns."
        )
    if unread:
        log.info("%s: not read: %s.", unread[0].absolute().parent.name, ", ".join(path.name for path in unread))


def is_blank(path: Path) -> bool:
    """Whether a sensor wrote nothing, or only its header."""
    with path.open("rb") as file:
        return len(file.read(10_000).strip().splitlines()) < 2
