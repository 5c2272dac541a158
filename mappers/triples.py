"""Records to triples. A recording is validated whole, and then stored with a note of where it came from."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from situgraph.kg import arrivals, decisions, times
from situgraph.kg.arrivals import Announce
from situgraph.kg.change import Change, Write
from situgraph.kg.errors import InputError
from situgraph.kg.overlap import side_by_side
from situgraph.kg.store import Graph
from situgraph.kg.terms import PREFIXES, decimal, digest, local_name, node, person, sg, text
from situgraph.mappers.clips import add_clips
from situgraph.mappers.records import Annotation, Clip, DatasetLabel, Person, Place, Record, Report, Signal, Statements
from situgraph.mappers.registry import Recording
from situgraph.mappers.spool import Pieces, Spool
from situgraph.mappers.windowing import add_windows

log = logging.getLogger(__name__)

REPORTED = "reported-"
# Not 007 or 1e5, which are more likely codes than quantities.
_QUANTITY = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]{1,15})?")


@dataclass
class Writer:
    graph: Graph
    dataset: str
    timezone: str | None
    replace: bool = False
    announce: Announce = arrivals.announce

    def write(self, recording: Recording, records: Iterable[Record]) -> Counter[str]:
        """Store a recording, and count what it holds. The count is empty if the graph had it all.

        Nothing is written until all is read and validated. If that takes several writes, the first marks the
        source as incomplete, and the last takes the mark away.
        """
        with Pieces() as pieces, Spool[Write]() as writes:
            if not (records := pieces.sift(records)):
                # A table of places that nobody has named yet, or of labels with no counterpart, is not wrong.
                log.info("%s has no labelled rows, so nothing of it is stored.", recording.files[0])
                return Counter()
            change, where = Change(self.graph), recording.files[0]
            people = {person(one.participant) for one in records}
            source, about = self._source(change, recording, people)
            counts = self._describe(change, records, source, where)
            change.put(source, about)

            def prepare(positions: list[int]) -> tuple[int, int | None]:
                piece = Change(self.graph, after=change)
                piece.mention(source, *people)
                windows = add_windows(piece, [pieces.get(position) for position in positions], source, where)
                return windows, writes.put(write) if (write := piece.prepare(piecewise=True)) else None

            prepared = side_by_side(prepare, pieces.positions())
            counts["windows"] += sum(windows for windows, _ in prepared)
            if not counts.total():
                counts["participants"] = sum(isinstance(one, Person) for one in records)
            if not counts.total():
                raise InputError(f"{where} holds nothing that can be stored. Check the export that made it.")
            waiting = [position for _, position in prepared if position is not None]
            if not (waiting or change.is_large):
                return +counts if change.commit() else Counter()
            change.put(source, f"{about} ; sg:incomplete true")
            change.commit(piecewise=True)
            side_by_side(lambda position: writes.get(position).apply(self.graph), waiting)
        last = Change(self.graph)
        last.put(source, about)
        last.mention(node("dataset", self.dataset))
        last.commit()
        return +counts

    def stream(self, change: Change, participant: str, records: Sequence[Record], where: str) -> str:
        """Describe what has come live, but for signals. Returns the source, which is one for a person's stream."""
        source, owner = node("source", "stream", self.dataset, participant), person(participant)
        if self.graph.value(source, "sg:format") is None:
            about = f"sg:inDataset {self._dataset(change)} ; sg:participant {owner}"
            change.put(source, f'a sg:Source ; rdfs:label "live stream" ; sg:format "stream" ; {about}')
            self._people(change, records, where)
        elif self.timezone and self.graph.value(owner, "sg:timeZoneAssumed"):
            self._people(change, records, where)
        change.mention(source, owner)
        self._reports(change, [one for one in records if isinstance(one, Report)], source)
        add_clips(change, [one for one in records if isinstance(one, Clip)], source, where, self.announce)
        return source

    def _dataset(self, change: Change) -> str:
        dataset = node("dataset", self.dataset)
        change.put(dataset, f"a sg:Dataset ; rdfs:label {text(self.dataset)}")
        change.origins[dataset] = "--dataset"
        change.mention(dataset)
        return dataset

    def _describe(self, change: Change, records: Sequence[Record], source: str, where: object) -> Counter[str]:
        self._people(change, records, str(where))
        annotations = [one for one in records if isinstance(one, Annotation)]
        reports = [one for one in records if isinstance(one, Report)]
        places = [one for one in records if isinstance(one, Place)]
        self._annotations(change, annotations, source)
        self._reports(change, reports, source)
        self._places(change, places, source)
        counts = Counter(
            windows=add_windows(change, [one for one in records if isinstance(one, Signal)], source, where)
            + add_clips(change, [one for one in records if isinstance(one, Clip)], source, where),
            annotations=len(annotations),
            contexts=len(reports),
            places=len(places),
        )
        for one in records:
            if isinstance(one, Statements):
                counts.update(one.describe(change, source))
        return counts

    def _source(self, change: Change, recording: Recording, people: set[str]) -> tuple[str, str]:
        checksum, dataset = recording.sha256(), self._dataset(change)
        iri = node("source", digest(self.dataset, recording.mapper.name, checksum))
        change.mention(iri, dataset)
        people = people | {str(quad.object) for quad in self.graph.facts(iri, "sg:participant")}
        # Only the name is kept: a full path would tell about the researcher's machine in every export.
        name = self.graph.value(iri, "rdfs:label") or recording.files[0].name.encode(errors="replace").decode()
        return iri, (
            f"a sg:Source ; rdfs:label {text(name)} ; sg:inDataset {dataset} ; "
            f"sg:format {text(recording.mapper.name)} ; sg:sha256 {text(checksum)}"
            + "".join(f" ; sg:participant {one}" for one in people)
        )

    def _people(self, change: Change, records: Sequence[Record], where: str) -> None:
        described = {one.participant: one for one in records if isinstance(one, Person)}
        for name in dict.fromkeys(one.participant for one in records):
            iri, own = person(name), described.get(name, Person(name))
            facts: dict[str, str | None] = {"rdf:type": "sg:User", "rdfs:label": text(name)}
            stored = self.graph.value(iri, "sg:timeZone")
            if own.timezone or stored is None or self.graph.value(iri, "sg:timeZoneAssumed"):
                zone = own.timezone or self.timezone
                facts |= {"sg:timeZone": text(zone or "UTC"), "sg:timeZoneAssumed": None if zone else "true"}
            elif self.timezone not in (None, stored):
                log.info("%s stays in %s. A participants table with a timezone column changes that.", name, stored)
            for key, value in own.attributes.items():
                facts[f"<{PREFIXES['attribute']}{quote(key, safe='')}>"] = (
                    value if _QUANTITY.fullmatch(value) else text(value)
                )
            change.amend(iri, facts)
            change.origins[iri] = f"{where}, participant {name[:40]!r}"
            change.mention(iri)

    def _origins(self, change: Change, iri: str, source: str) -> str:
        return f"prov:wasDerivedFrom {source}" if self.replace else change.derived_from(iri, source)

    def _clear(self, change: Change, kind: str, records: Sequence[Record]) -> None:
        for name in {one.participant for one in records} if self.replace else ():
            change.drop(iri for (iri,) in self.graph.rows("internal/owned", kind=kind, person=person(name)))

    def _annotations(self, change: Change, annotations: list[Annotation], source: str) -> None:
        self._clear(change, sg("Annotation"), annotations)
        people: dict[str, list[Annotation]] = {}
        for one in annotations:
            people.setdefault(one.participant, []).append(one)
        intervals = {
            name: iter(times.intervals(name, [one.start for one in own], [one.end for one in own], "sg:annotationHour"))
            for name, own in people.items()
        }
        for one in annotations:
            label, interval = one.label, next(intervals[one.participant])
            if isinstance(label, DatasetLabel):
                change.put(
                    label.iri,
                    f"a sg:Label, sg:DatasetLabel ; rdfs:label {text(local_name(label.iri))} ; "
                    f"sg:category {label.category}" + " ; sg:auxiliary true" * label.auxiliary,
                )
                label = label.iri
            iri = node("annotation", one.participant, local_name(label), one.start, one.end - one.start)
            change.put(
                iri,
                f"a sg:Annotation ; sg:participant {person(one.participant)} ; sg:category {one.category.iri} ; "
                f"sg:label {label} ; {interval} ; {self._origins(change, iri, source)}",
            )
            change.mention(label)
            change.origins[iri] = one.origin

    def _places(self, change: Change, places: list[Place], source: str) -> None:
        self._clear(change, sg("Place"), places)
        for one in places:
            latitude, longitude = decimal(one.latitude, 7), decimal(one.longitude, 7)
            iri = node("place", one.participant, local_name(one.label), latitude, longitude)
            change.put(
                iri,
                f"a sg:Place ; sg:participant {person(one.participant)} ; sg:label {one.label} ; "
                f"sg:latitude {latitude} ; sg:longitude {longitude} ; sg:radius {decimal(one.radius_m)} ; "
                + self._origins(change, iri, source),
            )
            change.mention(one.label)
            change.origins[iri] = one.origin

    def _reports(self, change: Change, reports: list[Report], source: str) -> None:
        """Contexts from elsewhere are decisions of a recognizer that we only know by name."""
        streams: dict[str, dict[str, list[Report]]] = {}
        for one in reports:
            name = f"{REPORTED}{one.category.name}" + f"/{one.recognizer}" * bool(one.recognizer)
            streams.setdefault(one.participant, {}).setdefault(name, []).append(one)
        for participant, recognizers in streams.items():
            spans = []
            for name, own in recognizers.items():
                recognizer = decisions.declare_recognizer(change, name, own[0].category)
                change.origins[recognizer] = own[0].origin
                if self.replace:
                    for span in arrivals.occupied(self.graph, participant).get(decisions.DECISION, []):
                        old = decisions.read(self.graph, participant, span)
                        change.drop(old.decision[old.recognizer == recognizer])
                        spans.append(span)
                spans += self._decisions(change, name, own, source)
            self.announce(change, participant, decisions.DECISION, spans)

    def _decisions(self, change: Change, recognizer: str, reports: list[Report], source: str) -> list[times.Span]:
        """Describe the reports that are news, and return their spans."""
        participant = reports[0].participant
        nodes = decisions.nodes(participant, recognizer, [(one.start, one.end) for one in reports])
        stored = dict(zip(nodes, self.graph.values(nodes, "sosa:hasResult"), strict=True))
        news: dict[str, Report] = {}
        for iri, one in zip(nodes, reports, strict=True):
            earlier = news[iri].label if iri in news else None if self.replace else stored[iri]
            if earlier is None:
                news[iri] = one
                change.origins[iri] = one.origin
            elif earlier != one.label:
                raise InputError(
                    f"{one.origin}: exactly this time is already labelled {local_name(earlier)}. Keep one of the "
                    "two, name their recognizers in a recognizer column, or give --replace to correct earlier files."
                )
        table = {
            name: [getattr(one, name) for one in news.values()] for name in ("start", "end", "label", "confidence")
        }
        table["evidence"] = [f"prov:wasDerivedFrom {source}"] * len(news)
        change.replace([iri for iri in news if stored[iri]], decisions.describe(change, participant, recognizer, table))
        return [(one.start, one.end) for one in news.values()]
