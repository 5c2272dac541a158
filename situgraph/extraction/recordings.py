"""A recording's samples become its statistics, while they still have the file's own precision and repeats."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from situgraph.mappers.records import Options, Record
from situgraph.mappers.summaries import SENSORS, Summary
from situgraph.recognizers.attributes.statistics import statistics


def extracted(records: Iterable[Record], options: Options, where: object) -> Iterator[Record]:
    for record in records:
        if isinstance(record, Summary) and record.samples:
            parts = [statistics(record.samples.get(channel, np.empty((0, 3)))) for channel in SENSORS.values()]
            record = replace(record, statistics=np.concatenate(parts))
        yield record
