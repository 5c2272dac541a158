"""The kinds of sensor data, and reading their windows from the graph."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from urllib.parse import unquote

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from situgraph.kg import times
from situgraph.kg.samples import TICKS, Channel, Samples
from situgraph.kg.store import Graph
from situgraph.kg.terms import node, sg
from situgraph.kg.times import DAY, HOUR, MINUTE, SECOND, Instants, Span

ACCELERATION = Channel("sg:acceleration", "<f4", 3)
ANGULAR_VELOCITY = Channel("sg:angularVelocity", "<f4", 3)
MAGNETIC_FIELD = Channel("sg:magneticField", "<f4", 3)
FIXES = Channel("sg:fixes", "<f8", 3)
JOINT_NAMES = (
    "head", "shoulder_center", "spine", "hip_center",
    "left_shoulder", "left_elbow", "left_wrist", "left_hand",
    "right_shoulder", "right_elbow", "right_wrist", "right_hand",
    "left_hip", "left_knee", "left_ankle", "left_foot",
    "right_hip", "right_knee", "right_ankle", "right_foot",
)  # fmt: skip
JOINTS = Channel("sg:joints", "<f4", 3 * len(JOINT_NAMES))
# Descriptors are named by their extractor and its version, so that no model is given numbers that it does not know.
SPEECH_TEXTURE = Channel("sg:speechTexture1", "<f4", 650)
SPEECH_STATISTICS = Channel("sg:speechStatistics1", "<f4", 98)
SPEECH_ENCODING = Channel("sg:whisperSmallEncoding1", "<f4", 3072)
AMBIENT_TEXTURE = Channel("sg:ambientTexture1", "<f4", 160)
HOLDS_SPEECH = Channel("sg:holdsSpeech1", "<f4", 1)
ACTION_UNIT_NAMES = (
    *(f"AU{unit:02}_r" for unit in (1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17, 20, 23, 25, 26, 45)),
    *(f"AU{unit:02}_c" for unit in (1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17, 20, 23, 25, 26, 28, 45)),
)
ACTION_UNITS = Channel("sg:actionUnitMeans1", "<f4", len(ACTION_UNIT_NAMES))
SCENE_ENCODING = Channel("sg:dinov2SmallEncoding1", "<f4", 384)
SKIN_CONDUCTANCE = Channel("sg:skinConductance", "<f4", 1)
HEART_RATE = Channel("sg:heartRate", "<f4", 1)
BEAT_INTERVALS = Channel("sg:beatIntervals", "<f4", 1)
SKIN_TEMPERATURE = Channel("sg:skinTemperature", "<f4", 1)
ACCESS_POINTS = Channel("sg:accessPoints", "<f4", 2)

# Android's slowest standard rate, 5 Hz, still passes.
LONGEST_GAP = SECOND // 4


@dataclass(frozen=True)
class Modality:
    name: str
    kind: str  # The class of its windows.
    length: int
    channels: tuple[Channel, ...]
    continuous: bool  # Whether a window counts only once its first channel has no gap.
    piece: int  # How much of it is held in memory at once.


MOTION = Modality(
    "motion", sg("MotionWindow"), 3 * SECOND, (ACCELERATION, ANGULAR_VELOCITY, MAGNETIC_FIELD), True, 3 * HOUR
)
POSITION = Modality("position", sg("PositionWindow"), MINUTE, (FIXES,), False, 10 * DAY)
SKELETON = Modality("skeleton", sg("SkeletonWindow"), 3 * SECOND, (JOINTS,), True, HOUR)
SPEECH = Modality(
    "speech", sg("SpeechWindow"), 3 * SECOND, (SPEECH_TEXTURE, SPEECH_STATISTICS, SPEECH_ENCODING), False, DAY
)
AMBIENT = Modality("ambient", sg("AmbientWindow"), 6 * SECOND, (AMBIENT_TEXTURE, HOLDS_SPEECH), False, DAY)
FACE = Modality("face", sg("FaceWindow"), 3 * SECOND, (ACTION_UNITS,), False, DAY)
SCENE = Modality("scene", sg("SceneWindow"), 3 * SECOND, (SCENE_ENCODING,), False, DAY)
PHYSIOLOGY = Modality(
    "physiology",
    sg("PhysiologyWindow"),
    30 * SECOND,
    (SKIN_CONDUCTANCE, HEART_RATE, BEAT_INTERVALS, SKIN_TEMPERATURE),
    False,
    DAY,
)
FINGERPRINT = Modality(
    "fingerprint", sg("FingerprintWindow"), 6 * SECOND, (ACCESS_POINTS, MAGNETIC_FIELD, ACCELERATION), False, 3 * HOUR
)


def coverage(samples: Samples, lengths: Instants) -> NDArray[np.float64]:
    return samples.coverage(LONGEST_GAP * TICKS / lengths)


@dataclass
class Windows:
    """Some windows, with the columns `window`, `participant`, `start`, `end`, `device` and `coverage`.

    Where a channel's literals have been read along with those, they are a column under the name of its property.
    """

    graph: Graph
    table: pd.DataFrame
    _samples: dict[Channel, Samples] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        self.table = self.table.sort_values(["participant", "start", "window"], ignore_index=True)

    @classmethod
    def within(cls, graph: Graph, participant: str, modality: Modality, span: Span) -> "Windows":
        """A participant's windows that start in a span."""
        return cls.of_several(graph, modality, [(participant, span)])

    @classmethod
    def of_several(cls, graph: Graph, modality: Modality, spans: Iterable[tuple[str, Span]]) -> "Windows":
        """The windows that start in any of these participants' spans, which do not overlap."""
        rows = [
            (iri, start, unquote(steps[0]), participant, len(steps) > 2)
            for participant, span in spans
            for iri, steps in graph.named_within(
                node("window", participant, modality.name), participant, span, "sg:windowHour"
            )
            if span[0] <= (start := int(steps[-1])) < span[1]
        ]
        iris, starts, devices, people, is_clip = np.array(rows, dtype=object).reshape(-1, 5).T
        starts, is_clip = starts.astype(np.int64), is_clip.astype(bool)
        ends = starts + modality.length
        ends[is_clip] = times.parse(graph.values(iris[is_clip].tolist(), "sg:hasEndTime"))
        channels = [one.property for one in modality.channels]
        shares, *packed = graph.columns(iris.tolist(), "sg:coverage", *channels)
        texts = {"window": iris, "device": devices, "coverage": shares, **dict(zip(channels, packed, strict=True))}
        table = {name: pd.Series(cells, dtype=object) for name, cells in texts.items()}
        return cls(
            graph, pd.DataFrame(table).assign(start=starts, end=ends, participant=pd.Series(people, dtype="str"))
        )

    def __len__(self) -> int:
        return len(self.table)

    def full(self) -> "Windows":
        """Without those that still wait for samples."""
        return Windows(self.graph, self.table[self.table.coverage == "1"])

    @property
    def lengths(self) -> Instants:
        return np.asarray(self.table.end - self.table.start)

    def samples(self, channel: Channel) -> Samples:
        if channel not in self._samples:
            if channel.property in self.table:
                literals = self.table[channel.property].tolist()
            else:
                literals = self.graph.values(self.table.window.tolist(), channel.property)
            self._samples[channel] = Samples.unpack(channel, literals)
        return self._samples[channel]

    def has(self, channel: Channel) -> NDArray[np.bool_]:
        """Which windows the channel covers without a gap."""
        return coverage(self.samples(channel), self.lengths) >= 1

    def instants(self, channel: Channel) -> Instants:
        """The time of each sample."""
        window, tick = np.divmod(self.samples(channel).keys, TICKS)
        return np.asarray(self.table.start.to_numpy()[window] + tick * self.lengths[window] // TICKS)
