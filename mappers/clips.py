"""Clips to windows. A clip is one window of its own length, off the grid, and is never merged with another."""

from collections.abc import Sequence

import numpy as np

from situgraph.kg import arrivals, times
from situgraph.kg.arrivals import Announce
from situgraph.kg.change import Change
from situgraph.kg.errors import InputError
from situgraph.kg.samples import TICKS, Samples
from situgraph.kg.terms import node, person, text
from situgraph.kg.times import Span
from situgraph.mappers.records import Clip


def add_clips(
    change: Change, clips: Sequence[Clip], source: str, where: object, announce: Announce = arrivals.announce
) -> int:
    changed: dict[tuple[str, str], list[Span]] = {}
    for clip in clips:
        iri = node("window", clip.participant, clip.modality.name, clip.device, "clip", clip.start)
        (interval,) = times.intervals(clip.participant, [clip.start], [clip.end], "sg:windowHour")
        facts = [
            f"a {clip.modality.kind} ; sg:participant {person(clip.participant)} ; sg:device {text(clip.device)}",
            f"sg:coverage 1.0 ; {interval} ; {change.derived_from(iri, source)}",
        ]
        for channel in clip.modality.channels:
            samples = Samples.unpack(channel, [change.graph.value(iri, channel.property)])
            if (values := clip.channels.get(channel)) is not None:
                if not len(samples.keys):
                    samples = Samples(np.arange(len(values)) * TICKS // len(values), values, 1)
                    changed.setdefault((clip.participant, clip.modality.kind), []).append((clip.start, clip.end))
                # Descriptors differ in their last digits from one machine to the next.
                elif samples.values.shape != values.shape or not np.allclose(samples.values, values, 0.01, 0.01):
                    raise InputError(
                        f"{where}: the store holds another {clip.modality.name} clip of this participant at "
                        f"{times.iso([clip.start])[0]}. Give each file its own --start."
                    )
            facts += [f"{channel.property} {literal}" for literal in samples.pack(channel) if literal]
        change.put(iri, " ; ".join(facts))
    for (participant, kind), spans in changed.items():
        announce(change, participant, kind, spans)
    return len(clips)
