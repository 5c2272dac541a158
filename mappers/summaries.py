"""Recordings as the privacy audit knows them: what is true of one, and the statistics of its samples."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from urllib.parse import quote

import numpy as np
from numpy.typing import NDArray

from situgraph.kg import times
from situgraph.kg.change import Change
from situgraph.kg.samples import Channel, Samples
from situgraph.kg.terms import PREFIXES, node, person, text
from situgraph.kg.times import Span
from situgraph.kg.windows import ACCELERATION, ANGULAR_VELOCITY, MAGNETIC_FIELD
from situgraph.mappers.records import Statements

SENSORS = {"acc": ACCELERATION, "gyro": ANGULAR_VELOCITY, "mag": MAGNETIC_FIELD}
_STATISTICS = ("mean", "median", "mode", "q1", "q2", "q3", "pstdev", "stdev", "variance")
FEATURES = [f"{sensor}_{axis}_{statistic}" for sensor in SENSORS for axis in "xyz" for statistic in _STATISTICS]
SUMMARY = Channel("sg:motionStatistics1", "<f8", len(FEATURES))


@dataclass(frozen=True)
class Summary(Statements):
    """A recording. An extractor turns its `samples`, which are as the file has them, into `statistics`."""

    participant: str
    name: str  # Unique among the participant's recordings.
    attributes: Mapping[str, str]
    origin: str
    span: Span | None = None  # When the attributes hold.
    statistics: NDArray[np.float64] | None = None
    samples: Mapping[Channel, NDArray[np.float64]] = field(default_factory=dict)

    def describe(self, change: Change, source: str) -> Mapping[str, int]:
        iri = node("recording", self.participant, self.name)
        facts = {f"<{PREFIXES['attribute']}{quote(key, safe='')}>": text(one) for key, one in self.attributes.items()}
        facts |= {"rdf:type": "sg:Recording", "sg:participant": person(self.participant)}
        facts["prov:wasDerivedFrom"] = change.derived_from(iri, source).partition(" ")[2]
        if self.span:
            facts["sg:hasStartTime"], facts["sg:hasEndTime"] = times.literals(self.span)
        if self.statistics is not None:
            stored = unpacked([change.graph.value(iri, SUMMARY.property)])
            # A table's row and its raw file agree but for the last digits. Whichever comes first, ours are kept.
            if self.samples or not len(stored) or not np.allclose(stored, self.statistics, rtol=0, atol=1e-6):
                facts[SUMMARY.property] = (
                    Samples(np.zeros(1, np.int64), self.statistics[None], 1).pack(SUMMARY)[0] or ""
                )
        change.amend(iri, facts)
        change.origins[iri] = self.origin
        return {"recordings": 1}


def unpacked(literals: Iterable[str | None]) -> NDArray[np.float64]:
    """One row of `FEATURES` for each stored literal."""
    return Samples.unpack(SUMMARY, list(literals)).values
