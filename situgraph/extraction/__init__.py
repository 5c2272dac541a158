"""The step between a mapper and the graph, at which what must not be kept becomes descriptors.

Each module here has a function `extracted`, which replaces the records that it knows and passes on the others.
"""

from collections.abc import Iterable
from importlib import import_module
from pkgutil import iter_modules

from situgraph.mappers.records import Options, Record


def extracted(records: Iterable[Record], options: Options, where: object) -> Iterable[Record]:
    for module in iter_modules(__path__, f"{__name__}."):
        records = import_module(module.name).extracted(records, options, where)
    return records
