"""A release: a new study, built from nothing out of the few things that may leave.

No triple of the study is copied. Labels, times and motion samples are read as values, changed, and ingested under
new names, so a kind of data that is not named here cannot get out, whoever adds it to the graph.
"""

import logging
import secrets
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from situgraph import inference, ontologies
from situgraph.audit.recordings import on_grid
from situgraph.audit.remedies import NONE, Remedy
from situgraph.kg import arrivals, ontology, times
from situgraph.kg.errors import InputError
from situgraph.kg.ontology import CATEGORIES, LOW_LEVEL, Ontology
from situgraph.kg.store import Graph
from situgraph.kg.terms import local_name, node, person
from situgraph.kg.times import DAY, MINUTE
from situgraph.kg.windows import MOTION, Windows
from situgraph.mappers.clock import EARLIEST
from situgraph.mappers.datasets.alignment import alignment
from situgraph.mappers.records import Annotation, Clip, DatasetLabel, Mapper, Record, Report, Signal
from situgraph.mappers.registry import Recording
from situgraph.mappers.triples import Writer
from situgraph.progress import progress

log = logging.getLogger(__name__)

NAME = "release"  # Of its data set, files and format: the study's own names may tell who, where or when.
_WEEK = 7 * DAY
# Each person starts in a random week of the 1990s. Unlike a random shift, that says nothing of the true date.
_DATED_WEEKS = range(1_100, 1_550)
# Recordings without a clock lie before 1990, at times that anyone can know. They move apart from the dated ones, or
# the distance between the two would give the true dates away.
_UNDATED_SHIFTS = range(1, 53)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class _Member:
    participant: str
    pseudonym: str
    shifts: Mapping[bool, int]  # By whether a time is a real date.
    labelled: pd.DataFrame  # `kind`, `category`, `label`, `start` and `end`.
    motion: list[times.Span]

    def shift(self, start: int) -> int:
        return self.shifts[start >= EARLIEST]


def chosen(graph: Graph, participants: Sequence[str], datasets: Sequence[str]) -> Sequence[str]:
    """Those of the participants, or of everyone, who are in the data sets."""
    if not datasets:
        return participants
    members = {name for (name,) in graph.rows("audit/people", dataset=[node("dataset", one) for one in datasets])}
    if not (people := members.intersection(participants or members)):
        raise InputError(f"Nobody of these participants is in {', '.join(datasets)}. Check both options.")
    for name, dataset in graph.rows("audit/datasets"):
        if name in people and dataset not in datasets:
            raise InputError(
                f"{name} also has data in {dataset}, and a person's contexts rest on all their data. "
                f"Add --dataset {dataset} to release both, or choose people with --participant alone."
            )
    return sorted(people)


@contextmanager
def released(graph: Graph, remedy: Remedy, participants: Sequence[str] = ()) -> Iterator[Graph]:
    """A temporary graph with the release of some participants or of all. Nothing records who became who."""
    with TemporaryDirectory(prefix="situgraph-") as scratch:
        release = Graph(Path(scratch, "store"))
        try:
            ontology.install(release)
            _fill(graph, release, remedy, participants, Path(scratch, NAME))
            yield release
        finally:
            release.close()


def _fill(graph: Graph, release: Graph, remedy: Remedy, participants: Sequence[str], file: Path) -> None:
    labels, counts, people = _Labels(graph, release), Counter[str](), set[str]()
    zones = {name: zone for name, zone, _ in graph.rows("internal/participants") if name in (participants or [name])}
    # In the order of the pseudonyms, or the order of the triples could tell who is who.
    members = sorted(
        (_member(graph, name, zone, remedy) for name, zone in zones.items()), key=lambda one: one.pseudonym
    )

    def write(member: _Member, records: Sequence[Record]) -> None:
        if records:
            file.write_text(member.pseudonym)
            source = Recording(Mapper(NAME, lambda _: (), lambda *_: ()), (file,))
            counts.update(Writer(release, NAME, "UTC").write(source, records))
            people.add(member.pseudonym)

    for member in progress(members, "Releasing labels", "person"):
        write(member, list(_labelled(member, labels)))
    # Before any samples are there, so that it only derives the high-level contexts.
    inference.infer(release)
    random = np.random.default_rng()
    steps = [(member, span) for member in members for span in times.pieces(member.motion, MOTION.piece)]
    for member, span in progress(steps, "Releasing motion", "span"):
        if len(windows := Windows.within(graph, member.participant, MOTION, span).full()):
            write(member, list(_motion(member, remedy.apply(windows, random), member.shift(span[0]))))

    if not people:
        raise InputError(
            f"With the remedy {remedy.name} there is nothing to release. Run infer first, or check --remedy."
        )
    held = ", ".join(f"{count:,} {what}" for what, count in ({"participants": len(people)} | counts).items())
    log.info("The release holds %s, with the remedy %s. All else stays out.", held, remedy.name)
    if labels.withheld:
        names = ", ".join(f"{count:,} of {local_name(label)}" for label, count in labels.withheld.most_common())
        log.warning("Contexts and annotations with no built-in label above theirs are left out: %s.", names)
    if any(graph.select("internal/arrivals").participant.isin(zones)):
        log.warning("Some data have no contexts yet. Run infer first to release those too.")
    if remedy.keeps_motion:
        how = "unchanged" if remedy.name == NONE else "changed"
        log.warning("It holds %s motion samples, which can still identify people. See what audit measures.", how)


def _member(graph: Graph, participant: str, zone: str, remedy: Remedy) -> _Member:
    """The shift keeps the weekday and the local time of day. The time zone, which tells where, becomes UTC."""
    labelled = graph.select("audit/labelled", person=person(participant))
    motion = arrivals.occupied(graph, participant).get(MOTION.kind, []) if remedy.keeps_motion else []
    starts, shifts = [*labelled.start.tolist(), *(start for start, _ in motion)], {}
    for dated in (False, True):
        first = min((start for start in starts if (start >= EARLIEST) == dated), default=0)
        local = (_EPOCH + timedelta(microseconds=first)).astimezone(ZoneInfo(zone))
        offset = (local.utcoffset() or timedelta()) // timedelta(minutes=1) * MINUTE
        weeks = secrets.choice(_DATED_WEEKS) - first // _WEEK if dated else secrets.choice(_UNDATED_SHIFTS)
        shifts[dated] = offset + weeks * _WEEK
    return _Member(participant, f"r{secrets.token_hex(6)}", shifts, labelled, motion)


class _Labels:
    """Only the built-in labels may leave. A user's own may be named after a person or a place."""

    def __init__(self, graph: Graph, release: Graph) -> None:
        own, built_in = Ontology(graph), Ontology(release)
        aligned = (alignment(path.stem).values() for path in (ontologies.FOLDER / "alignments").glob("*.ttl"))
        self._public: dict[str, str | DatasetLabel] = {
            one.iri: one for labels in aligned for one in labels if isinstance(one, DatasetLabel)
        }
        for label, category in own.any_category.items():
            # Data may still have the label of an extension that was removed.
            current = own.read_as(label) or ""
            above = [one for one in (current, *own.within.get(current, ())) if built_in.categories.get(one) == category]
            if built_in.categories.get(label) == category:
                self._public[label] = label
            elif above:
                self._public[label] = max(above, key=lambda one: len(built_in.within[one]))
        self.withheld = Counter[str]()

    def public(self, label: str) -> str | DatasetLabel | None:
        """The label itself, or the nearest built-in one above it."""
        if label not in self._public:
            self.withheld[label] += 1
        return self._public.get(label)


def _labelled(member: _Member, labels: _Labels) -> Iterator[Record]:
    categories = {one.iri: one for one in CATEGORIES}
    for one in member.labelled.itertuples():
        category = categories.get(one.category)
        if not (label := labels.public(one.label)) or not category:
            continue
        span = one.start + member.shift(one.start), one.end + member.shift(one.start)
        if one.kind == "annotation":
            yield Annotation(member.pseudonym, category, label, *span, NAME)
        elif category in LOW_LEVEL and isinstance(label, str):
            yield Report(member.pseudonym, category, label, *span, NAME, "", 1.0)


def _motion(member: _Member, windows: Windows, shift: int) -> Iterator[Record]:
    table = windows.table
    grid = on_grid(table).to_numpy()
    for channel in MOTION.channels:
        samples, instants = windows.samples(channel), windows.instants(channel) + shift
        for device in table.device.unique():
            if (own := np.repeat(grid & (table.device == device).to_numpy(), samples.counts)).any():
                yield Signal(member.pseudonym, MOTION, channel, instants[own], samples.values[own], device)
    for one in table[~grid].itertuples():
        channels = {}
        for channel in MOTION.channels:
            first, last = windows.samples(channel).edges[one.Index : one.Index + 2]
            if last > first:
                channels[channel] = windows.samples(channel).values[first:last]
        yield Clip(member.pseudonym, MOTION, one.device, one.start + shift, one.end + shift, channels)
