"""Finding knocks, pops and claps: loud sounds that peak at once, and then die away."""

import numpy as np

from emorec.features.activity import BLOCKS_PER_SECOND, runs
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


def transients(samples: np.ndarray, rate: int) -> np.ndarray:
    """Which of the (n,) samples belong to a transient that rivals the loudest other sound."""
    tick, marked = rate // TICKS_PER_SECOND, np.zeros(len(samples), bool)
    # A one-sided pop moves the mean, but not the median.
    powers = _band_powers(samples - np.median(samples[::17]), tick)
    found = [(band, *span) for band, power in enumerate(powers) for span in _decays(power)]
    if not found:
        return marked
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
    for start, end in runs(marked):  # In whole blocks, so that a cut does not move the frames after it.
        marked[end : end + (start - end) % (rate // BLOCKS_PER_SECOND)] = True
    return marked


@kernel
def _band_powers(samples: np.ndarray, tick: int) -> np.ndarray:
    """(3, ticks) energy of the last ATTACK ticks: in the whole band, below about 150 Hz, and in the top."""
    ticks = len(samples) // tick + 1
    powers = np.zeros((3, ticks + ATTACK))
    pole, low, lower, previous = 1 / (1 + tick), 0.0, 0.0, 0.0
    for t in range(ticks):
        whole = bottom = top = 0.0
        for value in samples[t * tick : (t + 1) * tick]:
            low += pole * (value - low)
            lower += pole * (low - lower)
            whole, bottom, top = whole + value**2, bottom + lower**2, top + (value - previous) ** 2
            previous = value
        for later in range(t, t + ATTACK):
            powers[0, later] += whole
            powers[1, later] += bottom
            powers[2, later] += top
    return powers


@kernel
def _decays(power: np.ndarray) -> list[tuple[int, int, int]]:
    """The start, peak and end of each sudden rise that dies away."""
    found, faint, t = [], power.max() / 1e4, 0
    while t < len(power) - 1:
        if power[t] > faint and power[t] >= power[t + 1] and power[t] >= power[max(t - 1, 0)]:
            edge = max(t - ATTACK - RISE, 0)
            before = _most(power, edge - HOLD, edge)
            if (
                power[t] > JUMP * before
                and 1.6 * power[t] > _most(power, t, t + DECAYED)
                and power[t] > DECAY * _most(power, t + DECAYED, t + DECAYED + HOLD)
            ):
                start, end = t, _end_of_decay(power, t, before)
                while start > edge and power[start - 1] > before:
                    start -= 1
                found.append((start, t, end))
                t = min(end, t + DECAYED)
        t += 1
    return found


@kernel
def _end_of_decay(power: np.ndarray, peak: int, before: float) -> int:
    """Where the power is back to what it was before, or where another sound has stopped its fall."""
    end, lowest = peak, 2 * power[peak]
    for t in range(peak, len(power) + 1):
        level = _most(power, t, t + BRIDGE)
        if level <= before:
            return t
        if level < 0.8 * lowest:
            end, lowest = t, level
        elif t - end > STALLED or level > 4 * lowest:
            break
    return end + 1


@kernel
def _most(power: np.ndarray, start: int, end: int) -> float:
    most = 0.0
    for value in power[max(start, 0) : max(end, 0)]:
        most = max(most, value)
    return most
