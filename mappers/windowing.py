"""Signals to windows, merged with whatever the graph already holds for the same times."""

from collections.abc import Sequence
from itertools import groupby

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


def add_windows(
    change: Change, signals: Sequence[Signal], source: str, where: object, announce: Announce = arrivals.announce
) -> int:
    """Describe the windows that the signals fall in, and return how many there are."""

    def stream(signal: Signal) -> tuple[str, str, str]:
        return signal.participant, signal.modality.name, signal.device

    filled = sorted((signal for signal in signals if len(signal.instants)), key=stream)
    return sum(_add_stream(change, list(group), source, where, announce) for _, group in groupby(filled, stream))


def _add_stream(change: Change, signals: list[Signal], source: str, where: object, announce: Announce) -> int:
    participant, modality, device = signals[0].participant, signals[0].modality, signals[0].device
    starts, arrived = _on_grid(signals, modality)
    ends = starts + modality.length
    stem = node("window", participant, modality.name, device)[:-1]
    nodes = [f"{stem}/{start}>" for start in starts.tolist()]
    stored = [value is not None for value in change.graph.values(nodes, "sg:hasStartTime")]
    old = [iri for iri, exists in zip(nodes, stored, strict=True) if exists]

    common = f"a {modality.kind} ; sg:participant {person(participant)} ; sg:device {text(device)}"
    common += f" ; prov:wasDerivedFrom {source}" + ("" if modality.continuous else " ; sg:coverage 1.0")
    facts = [[common, interval] for interval in times.intervals(participant, starts, ends, "sg:windowHour")]
    changed = np.zeros(len(nodes), dtype=bool)
    for channel in modality.channels:
        literals = dict(zip(old, change.graph.values(old, channel.property), strict=True))
        before = Samples.unpack(channel, [literals.get(iri) for iri in nodes])
        samples = arrived.get(channel, before)
        if len(before.keys) and channel in arrived:
            samples = before.union(samples)
            if channel == ACCELERATION:
                _refuse_other_recording(before, arrived[channel], samples, starts, modality, where)
        changed |= samples.counts != before.counts
        for own, literal in zip(facts, samples.pack(channel), strict=True):
            if literal:
                own.append(f"{channel.property} {literal}")
        if modality.continuous and channel is modality.channels[0]:
            _refuse_slow(arrived.get(channel), modality, where)
            # Rounded down, so that only a window without a gap has a coverage of 1.
            for own, share in zip(
                facts, (np.floor(coverage(samples, ends - starts) * 1000) / 1000).tolist(), strict=True
            ):
                own.append(f"sg:coverage {decimal(share)}")
    for position in np.flatnonzero(stored):
        facts[position].append(change.derived_from(nodes[position], source))

    change.replace(old, {iri: " ; ".join(own) for iri, own in zip(nodes, facts, strict=True)})
    announce(change, participant, modality.kind, zip(starts[changed].tolist(), ends[changed].tolist(), strict=True))
    return len(nodes)


def _on_grid(signals: list[Signal], modality: Modality) -> tuple[Instants, dict[Channel, Samples]]:
    """The start of each window that has samples, and each channel's samples in those windows."""
    tick = modality.length // TICKS
    whole = {}
    for channel in dict.fromkeys(signal.channel for signal in signals):
        own = [signal for signal in signals if signal.channel == channel]
        keys = np.concatenate([signal.instants for signal in own])
        keys += tick // 2
        keys //= tick
        values = own[0].values if len(own) == 1 else np.concatenate([signal.values for signal in own])
        whole[channel] = Samples.ordered(keys, values.astype(channel.dtype, copy=False), 0)
    cells = {channel: samples.keys // TICKS for channel, samples in whole.items()}
    used = np.unique(np.concatenate([one[np.append(True, one[1:] != one[:-1])] for one in cells.values()]))
    # Keys counted from the epoch become keys counted over the windows in use.
    shift = (used - np.arange(len(used))) * TICKS
    return used * modality.length, {
        channel: Samples(
            samples.keys - np.repeat(shift, np.diff(np.searchsorted(cells[channel], used), append=len(samples.keys))),
            samples.values,
            len(used),
        )
        for channel, samples in whole.items()
    }


def _refuse_slow(samples: Samples | None, modality: Modality, where: object) -> None:
    if samples is not None and len(samples.keys) > 100 and samples.counts.max() < modality.length // LONGEST_GAP // 2:
        raise InputError(
            f"{where}: no {modality.length // SECOND} s hold more than {samples.counts.max()} samples, and "
            f"recognition needs {SECOND // LONGEST_GAP} a second. If time is not in seconds, give --time-unit."
        )


def _refuse_other_recording(
    before: Samples, arrived: Samples, merged: Samples, starts: Instants, modality: Modality, where: object
) -> None:
    """Two recordings of the same device and time would be blended into a signal that nobody made."""
    shared = (before.counts > 0) & (arrived.counts > 0)
    clashes = np.count_nonzero(np.diff(merged.keys) == 0) - sum(
        np.count_nonzero(np.diff(one.keys) == 0) for one in (before, arrived)
    )
    same_instants = clashes > max(10, arrived.counts[shared].sum() / 2)
    lengths = np.full(len(starts), modality.length)
    rows = np.flatnonzero((coverage(before, lengths) >= 1) & (coverage(arrived, lengths) >= 1))
    apart = np.linalg.norm(before.resample(rows, 150).mean(axis=1) - arrived.resample(rows, 150).mean(axis=1), axis=1)
    if same_instants or (len(rows) and np.median(apart) > 2.0):
        raise InputError(
            f"{where}: the store holds other samples for this participant and device from "
            f"{times.iso(starts[shared][:1])[0]} on. Check --participant, --device and --start."
        )
