"""Finding knocks, pops and claps: loud sounds that peak at once, and then die away."""

from collections.abc import Iterator

import numpy as np

from emorec.features.activity import sliding_max
from emorec.jit import kernel

TICKS_PER_SECOND = 1000  # The lengths below count these ticks.
ATTACK = 5  # Power is summed over this long.
RISE = 3
HOLD = 25  # Longer than a pitch period, so that no glottal pulse is an onset.
DECAYED = 35
BRIDGE = 12  # Over the troughs of a low ring.
STALLED = 40
LOUD_PART = 150
MARGIN = 2
# Ratios of power. A transient rises by JUMP within RISE, and has fallen by DECAY after DECAYED.
JUMP, DECAY = 8.0, 3.0
# Plosives do so too. So it must also pass the rest of the clip's loudest moment in the whole band; or
# pass it by far in the bottom or the top, and be near it in the whole band.
ABOVE_THE_REST = (1.25, 3.0, 4.0)
NEAR_THE_REST = 0.3
# A weaker one counts too, if it has silence for APART on both sides.
APART, ALONE, NEAR_IF_ALONE = 100, 100.0, 0.02
# A click has too little energy for all that. It bends the wave by more than the clip's peak, and
# SHARPER times as much as anything within HOLD.
SHARPER = 4.0


def transients(samples: np.ndarray, rate: int) -> np.ndarray:
    """Which of the (n,) samples belong to a transient that rivals the loudest other sound."""
    tick, marked = rate // TICKS_PER_SECOND, np.zeros(len(samples), bool)
    some = samples[::17]  # A one-sided pop moves the mean, but not the median.
    samples = samples - np.partition(some, len(some) // 2)[len(some) // 2]
    measures = np.zeros((4, len(samples) // tick + 1 + ATTACK))
    _measure(samples, tick, measures)
    powers, bends = measures[:3], measures[3]
    for t in np.flatnonzero(bends > np.abs(samples).max()).tolist():
        if bends[t] > SHARPER * max(_most(bends, t - HOLD, t - 1), _most(bends, t + 2, t + HOLD)):
            marked[max(t - 1, 0) * tick : (t + 2) * tick] = True
    found = [(band, *span) for band, power in enumerate(powers) for span in _decays(power)]
    rest = powers.copy()
    for _, start, peak, end in found:
        rest[:, start : min(end, peak + LOUD_PART)] = 0
    loudest = rest.max(axis=1)
    for band, start, peak, end in found:
        stands_out = powers[band, peak] > ABOVE_THE_REST[band] * loudest[band]
        top = powers[0, peak]
        around = max(_most(powers[0], start - APART, start - RISE), _most(powers[0], end, end + APART))
        is_alone = top > ALONE * around and top > NEAR_IF_ALONE * loudest[0]
        if is_alone or (stands_out and top > NEAR_THE_REST * loudest[0]):
            marked[max(start - MARGIN, 0) * tick : max(end - ATTACK + 1 + MARGIN, 0) * tick] = True
    return marked


@kernel
def _measure(samples: np.ndarray, tick: int, measures: np.ndarray) -> None:
    """Fills (4, ticks) zeros. Three rows get the energy of the last ATTACK ticks: in the whole band, below
    about 150 Hz, and in the top. The fourth gets each tick's largest second difference.
    """
    pole, low, lower, previous, slope = 1 / (1 + tick), 0.0, 0.0, 0.0, 0.0
    for t in range(len(samples) // tick + 1):
        whole = bottom = top = bend = 0.0
        for value in samples[t * tick : (t + 1) * tick]:
            low += pole * (value - low)
            lower += pole * (low - lower)
            bend = max(bend, abs(value - previous - slope))
            slope, previous = value - previous, value
            whole, bottom, top = whole + value * value, bottom + lower * lower, top + slope * slope
        measures[3, t] = bend
        for later in range(t, t + ATTACK):
            measures[0, later] += whole
            measures[1, later] += bottom
            measures[2, later] += top


def _decays(power: np.ndarray) -> Iterator[tuple[int, int, int]]:
    """The start, peak and end of each sudden rise that dies away."""
    # The most power in the next BRIDGE ticks, and in the next HOLD. Outside the clip it is 0.
    lead = ATTACK + RISE + HOLD
    levels = sliding_max(np.concatenate([np.zeros(lead), power, np.zeros(DECAYED + HOLD)]), BRIDGE)
    held, levels = sliding_max(levels, HOLD - BRIDGE + 1), levels[lead:]
    earlier, later, now = held[: len(power) - 1], held[-len(power) - 1 : -2], power[:-1]
    sudden = (now >= power[1:]) & (
        now > np.maximum(np.maximum(JUMP * earlier, DECAY * later), power.max() / 1e4)
    )
    resume = 0
    for peak in np.flatnonzero(sudden).tolist():
        top = power[peak]
        if peak < resume or top < power[max(peak - 1, 0)] or 1.6 * top <= _most(power, peak, peak + DECAYED):
            continue
        edge, before = max(peak - ATTACK - RISE, 0), earlier[peak]
        start, end = peak, _end_of_decay(levels, peak, float(top), float(before))
        while start > edge and power[start - 1] > before:
            start -= 1
        yield start, peak, end
        resume = min(end, peak + DECAYED) + 1


def _end_of_decay(levels: np.ndarray, peak: int, top: float, before: float) -> int:
    """Where the power is back to what it was before, or where another sound has stopped its fall."""
    end, lowest = peak, 2 * top
    for t, level in enumerate(levels[peak:].data, peak):
        if level <= before:
            return t
        if level < 0.8 * lowest:
            end, lowest = t, level
        elif t - end > STALLED or level > 4 * lowest:
            break
    return end + 1


def _most(power: np.ndarray, start: int, end: int) -> float:
    return power[max(start, 0) : max(end, 0)].max(initial=0)
