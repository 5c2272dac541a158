"""Signals to windows, merged with whatever the graph already holds for the same times."""

from collections.abc import Mapping, Sequence
from itertools import islice, pairwise, starmap
from typing import NamedTuple

import numpy as np

from situgraph.kg import arrivals, times
from situgraph.kg.arrivals import Announce
from situgraph.kg.change import Change
from situgraph.kg.errors import InputError
from situgraph.kg.samples import TICKS, Channel, Samples
from situgraph.kg.terms import decimal, node, person, text
from situgraph.kg.times import SECOND, Instants
from situgraph.kg.windows import ACCELERATION, LONGEST_GAP, Modality, coverage
from situgraph.mappers.records import Signal

# Cells of the grid are numbered through all streams, so that hundreds of short ones cost one pass of NumPy.
_CELLS = 1 << 33
_MOST_STREAMS = 4096


class _Stream(NamedTuple):
    participant: str
    device: str


def add_windows(
    change: Change,
    signals: Sequence[Signal],
    source: str | Mapping[str, str],
    where: object,
    announce: Announce = arrivals.announce,
) -> int:
    """Describe the windows that the signals fall in, and return how many there are.

    The source is one for all, or one for each participant.
    """
    modalities: dict[Modality, dict[_Stream, list[Signal]]] = {}
    for one in (signal for signal in signals if len(signal.instants)):
        modalities.setdefault(one.modality, {}).setdefault(_Stream(one.participant, one.device), []).append(one)
    sources = {one.participant: source for one in signals} if isinstance(source, str) else source
    return sum(
        _add_streams(
            change, modality, dict(islice(own.items(), first, first + _MOST_STREAMS)), sources, where, announce
        )
        for modality, own in modalities.items()
        for first in range(0, len(own), _MOST_STREAMS)
    )


def _add_streams(
    change: Change,
    modality: Modality,
    streams: Mapping[_Stream, list[Signal]],
    sources: Mapping[str, str],
    where: object,
    announce: Announce,
) -> int:
    owner, starts, arrived = _on_grid(list(streams.values()), modality)
    ends = starts + modality.length
    rows = dict(zip(streams, starmap(slice, pairwise(np.searchsorted(owner, range(len(streams) + 1)))), strict=True))
    nodes, facts, origins = [], [], list[str]()
    for (participant, device), own in rows.items():
        stem = node("window", participant, modality.name, device)[:-1]
        common = f"a {modality.kind} ; sg:participant {person(participant)} ; sg:device {text(device)}"
        common += "" if modality.continuous else " ; sg:coverage 1.0"
        nodes += [f"{stem}/{start}>" for start in starts[own].tolist()]
        facts += [[common, one] for one in times.intervals(participant, starts[own], ends[own], "sg:windowHour")]
        origins += [sources[participant]] * (len(nodes) - len(origins))
    stored = [value is not None for value in change.graph.values(nodes, "sg:hasStartTime")]
    old = [iri for iri, exists in zip(nodes, stored, strict=True) if exists]

    changed = np.zeros(len(nodes), dtype=bool)
    for channel in modality.channels:
        literals = dict(zip(old, change.graph.values(old, channel.property), strict=True))
        before = Samples.unpack(channel, [literals.get(iri) for iri in nodes])
        samples = arrived.get(channel, before)
        if len(before.keys) and channel in arrived:
            samples = before.union(samples)
            if channel == ACCELERATION:
                _refuse_other_recording(before, arrived[channel], samples, owner, starts, modality, where)
        changed |= samples.counts != before.counts
        for parts, literal in zip(facts, samples.pack(channel), strict=True):
            if literal:
                parts.append(f"{channel.property} {literal}")
        if modality.continuous and channel is modality.channels[0]:
            if channel in arrived:
                _refuse_slow(arrived[channel], [own.start for own in rows.values()], modality, where)
            # Rounded down, so that only a window without a gap has a coverage of 1.
            shares = np.floor(coverage(samples, ends - starts) * 1000) / 1000
            for parts, share in zip(facts, shares.tolist(), strict=True):
                parts.append(f"sg:coverage {decimal(share)}")
    for parts, iri, source, exists in zip(facts, nodes, origins, stored, strict=True):
        parts.append(change.derived_from(iri, source) if exists else f"prov:wasDerivedFrom {source}")

    change.replace(old, {iri: " ; ".join(parts) for iri, parts in zip(nodes, facts, strict=True)})
    for (participant, _), own in rows.items():
        news = starts[own][changed[own]].tolist()
        announce(change, participant, modality.kind, [(start, start + modality.length) for start in news])
    return len(nodes)


def _on_grid(streams: list[list[Signal]], modality: Modality) -> tuple[Instants, Instants, dict[Channel, Samples]]:
    """The stream and the start of each window that has samples, and each channel's samples in those windows."""
    tick = modality.length // TICKS
    whole = {}
    for channel in dict.fromkeys(signal.channel for own in streams for signal in own):
        found = [(number, one) for number, own in enumerate(streams) for one in own if one.channel == channel]
        keys = np.concatenate([one.instants for _, one in found])
        keys += tick // 2
        keys //= tick
        if len(streams) > 1:
            keys += np.repeat([number * _CELLS * TICKS for number, _ in found], [len(one.instants) for _, one in found])
        values = found[0][1].values if len(found) == 1 else np.concatenate([one.values for _, one in found])
        whole[channel] = Samples.ordered(keys, values.astype(channel.dtype, copy=False), 0)
    cells = {channel: samples.keys // TICKS for channel, samples in whole.items()}
    used = np.unique(np.concatenate([one[np.append(True, one[1:] != one[:-1])] for one in cells.values()]))
    # Keys counted from the epoch become keys counted over the windows in use.
    shift = (used - np.arange(len(used))) * TICKS
    arrived = {
        channel: Samples(
            samples.keys - np.repeat(shift, np.diff(np.searchsorted(cells[channel], used), append=len(samples.keys))),
            samples.values,
            len(used),
        )
        for channel, samples in whole.items()
    }
    owner = (used + _CELLS // 2) // _CELLS  # A clip without a clock may begin just before the epoch.
    return owner, (used - owner * _CELLS) * modality.length, arrived


def _refuse_slow(samples: Samples, firsts: list[int], modality: Modality, where: object) -> None:
    """`firsts` has the first window of each stream."""
    total, most = (one.reduceat(samples.counts, firsts) for one in (np.add, np.maximum))
    for count in most[(total > 100) & (most < modality.length // LONGEST_GAP // 2)]:
        raise InputError(
            f"{where}: no {modality.length // SECOND} s hold more than {count} samples, and "
            f"recognition needs {SECOND // LONGEST_GAP} a second. If time is not in seconds, give --time-unit."
        )


def _refuse_other_recording(
    before: Samples,
    arrived: Samples,
    merged: Samples,
    owner: Instants,
    starts: Instants,
    modality: Modality,
    where: object,
) -> None:
    """Two recordings of the same device and time would be blended into a signal that nobody made."""

    def repeats(samples: Samples) -> Instants:
        return np.bincount(owner[samples.keys[1:][np.diff(samples.keys) == 0] // TICKS], minlength=owner[-1] + 1)

    shared = (before.counts > 0) & (arrived.counts > 0)
    clashes = repeats(merged) - repeats(before) - repeats(arrived)
    wrong = clashes > np.maximum(10, np.bincount(owner, arrived.counts * shared) / 2)
    lengths = np.full(len(starts), modality.length)
    rows = np.flatnonzero((coverage(before, lengths) >= 1) & (coverage(arrived, lengths) >= 1))
    apart = np.linalg.norm(before.resample(rows, 150).mean(axis=1) - arrived.resample(rows, 150).mean(axis=1), axis=1)
    for stream in np.unique(owner[rows]):
        wrong[stream] |= np.median(apart[owner[rows] == stream]) > 2.0
    if wrong.any():
        raise InputError(
            f"{where}: the store holds other samples for this participant and device from "
            f"{times.iso(starts[shared & wrong[owner]][:1])[0]} on. Check --participant, --device and --start."
        )
