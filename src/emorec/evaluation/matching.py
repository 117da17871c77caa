"""How audio prints are compared: triangles of landmarks propose an alignment, and phases confirm it."""

from collections.abc import Sequence

import numpy as np

from emorec.features.landmarks import TICK_SECONDS, Landmarks, unpack
from emorec.jit import kernel

# A tick is 4 ms.
ANCHOR_RANKS = 10
PARTNERS, PARTNER_TICKS = 4, 40
SHAPE_TICKS, SHAPE_HERTZ = 6, 6  # The grid on which triangles count as equal.
INDEX_BITS = 31  # A key is a triangle's shape, then its anchor's index.
INDEX_MASK = (1 << INDEX_BITS) - 1

NEAR_TICKS, NEAR_HERTZ = 4, 5  # Landmarks as close as this coincide.
GLANCE_TICKS, GLANCE_SHARE = 50, 0.75  # A quick look dismisses most chance hits.
REACH_TICKS, MAX_MATCHES = 375, 512
DELAY_STEP, DELAYS = 1 / 5000, 160  # Seconds. Together they span NEAR_TICKS either way.
# The harmonics of one moment, or of a beep, agree all at once. So evidence is rationed over time.
ALLOWANCE, ALLOWANCE_PER_TICK = 4.5, 0.2
THRESHOLD = 13.0  # Among thousands of takes of a few sentences, the closest two reach 8.


def joined(prints: Sequence[np.ndarray]) -> tuple[Landmarks, np.ndarray, np.ndarray]:
    """The landmarks of all clips, the clip of each, and the (clips + 1,) places where clips start."""
    starts = np.cumsum([0, *map(len, prints)])
    owners = np.repeat(np.arange(len(prints), dtype=np.int32), np.diff(starts))
    return unpack(np.concatenate([np.zeros(0, np.uint32), *prints])), owners, starts


def triangles(marks: Landmarks, starts: np.ndarray) -> np.ndarray:
    """The sorted keys of all triangles."""
    keys = np.empty(PARTNERS * (PARTNERS - 1) // 2 * np.count_nonzero(marks.ranks < ANCHOR_RANKS), np.int64)
    keys = keys[: _triangles(marks, starts, keys)]
    keys.sort()
    return keys


@kernel
def _triangles(marks: Landmarks, starts: np.ndarray, keys: np.ndarray) -> int:
    """Fills `keys` and counts them. An anchor joins each two of the strongest landmarks above it."""
    ticks, hertz, ranks, _ = marks
    count, vacant = 0, 1 << 40
    partners = np.empty(PARTNERS, np.int64)
    for clip in range(len(starts) - 1):
        first = starts[clip]
        for a in range(starts[clip], starts[clip + 1]):
            if ranks[a] >= ANCHOR_RANKS:
                continue
            while ticks[first] < ticks[a] - PARTNER_TICKS:
                first += 1
            partners[:] = vacant
            for b in range(first, starts[clip + 1]):
                if ticks[b] > ticks[a] + PARTNER_TICKS:
                    break
                if hertz[b] > hertz[a] + SHAPE_HERTZ:
                    side = hertz[b] // SHAPE_HERTZ * 16 + (ticks[b] - ticks[a] + PARTNER_TICKS) // SHAPE_TICKS
                    entry = ranks[b] << 13 | side
                    for place in range(PARTNERS):
                        entry, partners[place] = max(entry, partners[place]), min(entry, partners[place])
            for weaker in range(PARTNERS):
                if partners[weaker] == vacant:
                    break
                for stronger in range(weaker):
                    one, two = partners[weaker] & 0x1FFF, partners[stronger] & 0x1FFF
                    shape = (min(one, two) << 13 | max(one, two)) * 401 + hertz[a] // SHAPE_HERTZ
                    keys[count] = shape % 4294967291 << INDEX_BITS | a
                    count += 1
    return count


@kernel
def repeated(keys: np.ndarray, distance: int) -> np.ndarray:
    """Whether the key `distance` further on has the same shape. NumPy would need a copy of `keys`."""
    same = np.empty(max(len(keys) - distance, 0), np.bool_)
    for i in range(len(same)):
        same[i] = keys[i] ^ keys[i + distance] <= INDEX_MASK
    return same


@kernel
def evidence_at(
    marks: Landmarks, a: int, b: int, bounds: tuple[int, int, int, int], least: float, matches: np.ndarray
) -> float:
    """The evidence that landmark `b` is a copy of `a`, or -1 if it plainly falls short of `least`."""
    if _match(marks, a, b, bounds, GLANCE_TICKS, matches) < GLANCE_SHARE * least:
        return -1.0
    count = _match(marks, a, b, bounds, REACH_TICKS, matches)
    return phase_evidence(matches, count) if count >= least else -1.0


@kernel
def _match(
    marks: Landmarks, a: int, b: int, bounds: tuple[int, int, int, int], reach: int, matches: np.ndarray
) -> int:
    """Counts the landmarks that coincide when `a` lies on `b`. `bounds` start and stop the two clips.

    The rows of `matches` get their ticks, frequencies, and differences of phase (radians), ticks and Hz.
    """
    ticks, hertz, _, phases = marks
    shift, count = ticks[b] - ticks[a], 0
    a_start, a_stop, b_start, b_stop = bounds
    start, first = a, b
    while start > a_start and ticks[start - 1] >= ticks[a] - reach:
        start -= 1
    while first > b_start and ticks[first - 1] >= ticks[b] - reach:
        first -= 1
    for i in range(start, a_stop):
        if ticks[i] > ticks[a] + reach or count == MAX_MATCHES:
            break
        for j in range(first, b_stop):
            lag = ticks[j] - ticks[i] - shift
            if lag > NEAR_TICKS:
                break
            if lag < -NEAR_TICKS:
                first = j + 1
            elif abs(hertz[i] - hertz[j]) <= NEAR_HERTZ:
                frequency = (hertz[i] + hertz[j]) / 2
                turns = (phases[j] - phases[i]) / 16 - frequency * lag * TICK_SECONDS
                matches[0, count], matches[1, count] = ticks[i], frequency
                matches[2, count] = 2 * np.pi * turns
                matches[3, count], matches[4, count] = lag, hertz[j] - hertz[i]
                count += 1
                break
    return count


@kernel
def phase_evidence(matches: np.ndarray, count: int) -> float:
    """The score of the best run of matches: an exact one earns 1, and a poor one loses up to 0.5.

    In a copy the difference of phase is a line over frequency. Its slope is the delay, and its intercept
    takes up polarity and most of what a filter does.
    """
    ticks, hertz, angles, lags, detunings = matches[0], matches[1], matches[2], matches[3], matches[4]
    real, imaginary = np.empty(count, np.float32), np.empty(count, np.float32)
    turn_real, turn_imaginary = np.empty(count, np.float32), np.empty(count, np.float32)
    for m in range(count):
        step = 2 * np.pi * hertz[m] * DELAY_STEP
        start = angles[m] - step * (DELAYS // 2)
        real[m], imaginary[m] = np.cos(start), np.sin(start)
        turn_real[m], turn_imaginary[m] = np.cos(step), np.sin(step)
    strongest = delay = intercept = 0.0
    for trial in range(DELAYS):
        x = y = np.float32(0)
        for m in range(count):
            re, im = real[m], imaginary[m]
            x, y = x + re, y + im
            real[m] = re * turn_real[m] - im * turn_imaginary[m]
            imaginary[m] = re * turn_imaginary[m] + im * turn_real[m]
        if x * x + y * y > strongest:
            strongest, intercept = float(x * x + y * y), np.arctan2(y, x)
            delay = DELAY_STEP * (trial - DELAYS // 2)

    score = best = 0.0
    allowance = ALLOWANCE
    for m in range(count):
        allowance = min(allowance + ALLOWANCE_PER_TICK * (ticks[m] - ticks[max(m - 1, 0)]), ALLOWANCE)
        discord = 1 - np.cos(angles[m] + 2 * np.pi * hertz[m] * delay - intercept)
        distance = abs(lags[m] - delay / TICK_SECONDS) / NEAR_TICKS + abs(detunings[m]) / NEAR_HERTZ
        gain = min(max(1 - 3 * discord - distance / 2, -0.5), allowance)
        allowance -= gain
        score = max(score + gain, 0.0)
        best = max(best, score)
    return best
