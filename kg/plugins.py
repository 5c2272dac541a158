"""Mappers and recognizers that other installed packages offer as entry points."""

from importlib.metadata import entry_points
from typing import Any

from situgraph.kg.errors import SitugraphError


def installed(group: str) -> list[Any]:
    found = []
    for entry in entry_points(group=group):
        try:
            found.append(entry.load())
        except (ImportError, AttributeError) as error:
            raise SitugraphError(f"The plug-in {entry.value} cannot be loaded: {error}. Repair or remove it.") from None
    return found
