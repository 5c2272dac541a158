"""What a mapper is given, and what it makes of a file: records in SI units and UTC."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from situgraph.kg import times
from situgraph.kg.change import Change
from situgraph.kg.errors import InputError
from situgraph.kg.ontology import Category, Ontology
from situgraph.kg.samples import Channel
from situgraph.kg.times import Instants
from situgraph.kg.windows import Modality


@dataclass(frozen=True)
class Signal:
    participant: str
    modality: Modality
    channel: Channel
    instants: Instants
    values: NDArray[Any]  # One row for each instant.
    device: str


@dataclass(frozen=True)
class Clip:
    """A stretch of at most a minute that is classified whole. Its samples are evenly spread over it."""

    participant: str
    modality: Modality
    device: str
    start: int
    end: int
    channels: Mapping[Channel, NDArray[Any]]


@dataclass(frozen=True)
class Sound:
    """It is turned into clips of descriptors before anything is stored."""

    participant: str
    samples: NDArray[Any]  # A column for each audio channel, if there are several.
    rate_hz: int
    start: int
    end: int
    ambient: bool = False  # Whether to describe what is not speech, even if the user did not ask.


@dataclass(frozen=True)
class Frame:
    """A picture. It is turned into a clip of descriptors before anything is stored."""

    participant: str
    pixels: NDArray[Any]  # Rows, columns, and red, green and blue from 0 to 255.
    start: int
    device: str


@dataclass(frozen=True)
class DatasetLabel:
    """A label with no counterpart in the ontology."""

    iri: str
    category: str
    auxiliary: bool


@dataclass(frozen=True)
class Annotation:
    participant: str
    category: Category
    label: str | DatasetLabel
    start: int
    end: int
    origin: str  # Where in the file it stands, for messages.


@dataclass(frozen=True)
class Report:
    """A low-level context that was recognized elsewhere."""

    participant: str
    category: Category
    label: str
    start: int
    end: int
    origin: str
    recognizer: str
    confidence: float


@dataclass(frozen=True)
class Place:
    participant: str
    label: str
    latitude: float
    longitude: float
    radius_m: float
    origin: str


@dataclass(frozen=True)
class Person:
    participant: str
    attributes: Mapping[str, str] = field(default_factory=dict)
    timezone: str | None = None


class Statements(ABC):
    """A record of any other kind, which knows its own triples."""

    participant: str

    @abstractmethod
    def describe(self, change: Change, source: str) -> Mapping[str, int]:
        """Add the triples to a change, and count what they hold under plural nouns."""


Record = Signal | Clip | Sound | Frame | Annotation | Report | Place | Person | Statements


@dataclass(frozen=True)
class Options:
    """What the user declared about the files, and what the store already knows."""

    ontology: Ontology
    zones: Mapping[str, str] = field(default_factory=dict)
    participant: str | None = None
    device: str | None = None
    timezone: str | None = None
    start: str | None = None
    time_unit: str | None = None
    acc_unit: str | None = None
    gyro_unit: str | None = None
    acc_sign: str = "android"
    speech_encoder: bool = False
    ambient_sound: bool = False
    place: str | None = None

    def zone(self, participant: str | None) -> str | None:
        """The zone in which to read times that have none."""
        return self.timezone or self.zones.get(participant or "")

    def sole_participant(self, path: Path) -> str:
        if not self.participant:
            raise InputError(f"{path} does not say whose it is. Give --participant.")
        return self.participant

    def clock(self, participant: str | None) -> int:
        """When a recording without a clock starts. The default, 1970, shows that it has no real date."""
        if self.start is None:
            return 0
        try:
            return times.instant(self.start, self.zone(participant))
        except InputError:
            raise InputError(
                f"--start {self.start!r} is not one certain instant. "
                "Write it like 2024-05-06T09:00:00+02:00, or leave the offset out and give --timezone."
            ) from None


@dataclass(frozen=True)
class Mapper:
    """A file format.

    `files` is given any file, and returns all the files of the recording that it is part of, or none if it
    does not look like this format. `read` turns those files into records.
    """

    name: str
    files: Callable[[Path], Sequence[Path]]
    read: Callable[[Sequence[Path], Options], Iterable[Record]]
    # The endings of the files to take from a folder when the user names this format. A published data set
    # has none: its files are known by name.
    suffixes: tuple[str, ...] = ()
    subject: Callable[[Path], str | None] = lambda _: None  # Whose a file is, if its name tells.
    timezone: str | None = None  # Where a published data set was recorded.
