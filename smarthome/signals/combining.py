"""Sums and differences of power series, whose steps need not agree."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from smarthome.errors import SmarthomeError
from smarthome.schema import Array
from smarthome.signals.signal import Signal, utc_index


def summed(registers: Sequence[Signal]) -> Signal:
    """Registers may take turns, as by day and night. Fewer than usual at a time leave a gap."""
    if len(registers) == 1:
        return registers[0]
    edges_s, values = _pieces(registers)
    counts = np.count_nonzero(~np.isnan(values), axis=0)
    usual = np.median(counts[counts > 0])
    total = np.where(counts >= usual, np.nansum(values, axis=0), np.nan)
    notes = {
        key: " + ".join(dict.fromkeys(register.notes[key] for register in registers))
        for key in registers[0].notes.keys() & {"column", "rows"}
    }
    spans_s = np.array([register.stamped_s for register in registers])
    whole = replace(registers[0], span_s=(spans_s.min(), spans_s.max()))
    return _with_pieces(whole, edges_s, total, notes)


def added(signal: Signal, other: Signal, sign: int, role: str) -> Signal:
    """One series plus or minus another, wherever both have values."""
    edges_s, (ours, theirs) = _pieces([signal, other])
    if np.isnan(total := ours + sign * theirs).all():
        raise SmarthomeError(f"has no time in common with its {role}: {other.describe()}")
    what = " ".join(other.notes[key] for key in ("column", "rows") if key in other.notes)
    if other.sha256 != signal.sha256:
        what += f" in {other.name}"
        both = hashlib.sha256((signal.sha256 + other.sha256).encode()).hexdigest()
        signal = replace(signal, sha256=both)
    return _with_pieces(signal, edges_s, total, {role: what})


def zero_in_gaps(signal: Signal) -> Signal:
    """For inverters that report nothing while they sleep."""
    steps_s = np.arange(*signal.stamped_s, max(int(np.median(signal.lengths_s)), 60))
    missing_s = steps_s[np.isnan(_at(signal, steps_s))]
    edges_s = np.unique(np.concatenate([_pieces([signal])[0], signal.stamped_s, missing_s]))
    values = np.nan_to_num(_at(signal, edges_s[:-1]))
    return _with_pieces(signal, edges_s, values, {"missing values": "taken as 0"})


def _pieces(signals: Sequence[Signal]) -> tuple[Array, Array]:
    """Every edge of an interval, and each signal's value from one edge to the next."""
    edges = [edge for s in signals for edge in (s.starts_s, s.starts_s + s.lengths_s)]
    edges_s = np.unique(np.concatenate(edges))
    return edges_s, np.array([_at(signal, edges_s[:-1]) for signal in signals])


def _at(signal: Signal, times_s: Array) -> Array:
    latest = np.searchsorted(signal.starts_s, times_s, side="right") - 1
    covered = (latest >= 0) & (times_s < (signal.starts_s + signal.lengths_s)[latest])
    return np.where(covered, signal.values.to_numpy()[latest], np.nan)


def _with_pieces(signal: Signal, edges_s: Array, values: Array, notes: dict[str, str]) -> Signal:
    known = ~np.isnan(values)
    return replace(
        signal,
        values=pd.Series(values[known], index=utc_index(edges_s[:-1][known])),
        lengths_s=np.diff(edges_s)[known],
        notes={**signal.notes, **notes},
    )
