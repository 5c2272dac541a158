"""A plain table of questionnaire scores."""

import logging
from collections.abc import Iterator

import numpy as np

from situgraph.mappers import clock, plain
from situgraph.mappers.longitudinal import Responses
from situgraph.mappers.records import Options, Record
from situgraph.mappers.table import Table

log = logging.getLogger(__name__)


def _read(participant: str, table: Table, options: Options) -> Iterator[Record]:
    scored = ~np.isnan(table.numbers("score", optional=True))
    if not scored.all():
        log.info("%s: skipped %d rows that have no score.", table.origin(int(scored.argmin())), (~scored).sum())
    if not scored.any():
        return
    for instrument, rows in table.where(scored).groups("instrument"):
        instants, scores = clock.instants(rows, "time", options, participant), rows.numbers("score")
        distinct, first, same = np.unique(instants, return_index=True, return_inverse=True)
        rows.refuse(scores != scores[first][same], "an earlier row has another score for that time. Keep one", "score")
        yield Responses(
            participant, instrument, distinct, scores[first], options.zone(participant) or "UTC", rows.origin(0)
        )


MAPPER = plain.mapper("surveys", ("time", "instrument", "score"), _read)
