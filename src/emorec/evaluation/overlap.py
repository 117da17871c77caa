"""Finds the clips that share a stretch of audio, from their audio prints.

Triangles of strong landmarks are sorted by shape. Two clips with one triangle in common are laid over each
other there, and share audio if one delay brings the landmarks that coincide into phase.
"""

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
MAX_FAILURES = 8  # For each triangle, so that a sound in every clip does not cost quadratic time.

NEAR_TICKS, NEAR_HERTZ = 4, 5  # Landmarks as close as this coincide.
GLANCE_TICKS, GLANCE_MATCHES = 50, 10  # A quick look dismisses most chance hits.
REACH_TICKS, MAX_MATCHES = 375, 512
DELAY_STEP, DELAYS = 1 / 5000, 160  # Seconds. Together they span NEAR_TICKS either way.
# The harmonics of one moment, or of a beep, agree all at once. So evidence is rationed over time.
ALLOWANCE, ALLOWANCE_PER_TICK = 4.5, 0.2
THRESHOLD = 13.0  # Among thousands of takes of a few sentences, the closest two reach 8.


def shared_audio(prints: Sequence[np.ndarray], others: Sequence[np.ndarray] | None = None) -> np.ndarray:
    """(n, 2) sorted index pairs: i < j within `prints`, or else i in `prints` and j in `others`."""
    return scored_pairs(prints, others, THRESHOLD)[0]


def scored_pairs(
    prints: Sequence[np.ndarray], others: Sequence[np.ndarray] | None, threshold: float
) -> tuple[np.ndarray, np.ndarray]:
    """The (n, 2) pairs whose evidence reaches `threshold`, and the (n,) evidence that first did."""
    clips = [*prints, *(() if others is None else others)]
    starts = np.cumsum([0, *map(len, clips)])
    marks = unpack(np.concatenate([np.zeros(0, np.uint32), *clips]))
    keys = np.empty(PARTNERS * (PARTNERS - 1) // 2 * np.count_nonzero(marks.ranks < ANCHOR_RANKS), np.int64)
    keys = keys[: _triangles(marks, starts, keys)]
    keys.sort()
    seeds = np.flatnonzero(_repeated(keys))
    anchors = keys[seeds] & INDEX_MASK
    seeds = seeds[np.argsort(anchors)][: np.count_nonzero(anchors < starts[len(prints)])]
    first_other = 0 if others is None else len(prints)
    owners = np.repeat(np.arange(len(clips), dtype=np.int32), np.diff(starts))
    found = np.reshape(_search(marks, owners, starts, keys, seeds, first_other, float(threshold)), (-1, 3))
    found = found[np.lexsort((found[:, 1], found[:, 0]))]
    return found[:, :2].astype(np.int64) - [0, first_other], found[:, 2]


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
def _repeated(keys: np.ndarray) -> np.ndarray:
    """Whether the next key has the same shape. NumPy would need a second array as large as `keys`."""
    repeated = np.empty(max(len(keys) - 1, 0), np.bool_)
    for i in range(len(repeated)):
        repeated[i] = keys[i] ^ keys[i + 1] <= INDEX_MASK
    return repeated


@kernel
def _search(
    marks: Landmarks,
    owners: np.ndarray,
    starts: np.ndarray,
    keys: np.ndarray,
    seeds: np.ndarray,
    first_other: int,
    threshold: float,
) -> list[tuple[float, float, float]]:
    """(clip, later clip, evidence) rows. `seeds` are the keys with a successor of their shape, by clip."""
    found = []
    paired_with = np.empty(len(starts), np.int64)
    last_hits = np.empty(
        (len(starts), 2), np.int64
    )  # For each clip, the latest anchor to hit it, and the shift.
    paired_with[:] = -1
    last_hits[:] = -1
    matches = np.empty((5, MAX_MATCHES))
    for seed in seeds:
        shape, a = keys[seed] & ~INDEX_MASK, keys[seed] & INDEX_MASK
        clip = owners[a]
        # Chance hits grow with the square of the corpus. So a common shape needs another to bear it out.
        common = seed > 1 and keys[seed - 2] >= shape
        common |= seed + 3 < len(keys) and keys[seed + 3] <= shape | INDEX_MASK
        at, failures = _first_from(keys, seed, shape + starts[max(clip + 1, first_other)]), 0
        while at < len(keys) and keys[at] & ~INDEX_MASK == shape and failures < MAX_FAILURES:
            b = keys[at] & INDEX_MASK
            other, shift = owners[b], marks.ticks[b] - marks.ticks[a]
            if paired_with[other] == clip:
                at = _first_from(keys, at, shape + starts[other + 1])
                continue
            at += 1
            failures += 1
            last_a, last_shift = last_hits[other, 0], last_hits[other, 1]
            last_hits[other, 0], last_hits[other, 1] = a, shift
            if common and not (starts[clip] <= last_a < a and abs(shift - last_shift) <= NEAR_TICKS):
                continue
            bounds = starts[clip], starts[clip + 1], starts[other], starts[other + 1]
            if _match(marks, a, b, bounds, GLANCE_TICKS, matches) < GLANCE_MATCHES:
                continue
            count = _match(marks, a, b, bounds, REACH_TICKS, matches)
            evidence = _evidence(matches, count) if count >= threshold else 0.0
            if evidence >= threshold:
                paired_with[other] = clip
                found.append((float(clip), float(other), evidence))
                failures -= 1
    return found


@kernel
def _first_from(keys: np.ndarray, at: int, key: int) -> int:
    """The first place after `at` that holds `key` or more. It is nearly always close, so this gallops."""
    stride = 1
    while stride:
        if at + stride < len(keys) and keys[at + stride] < key:
            at += stride
            stride *= 2
        else:
            stride //= 2
    return at + 1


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
def _evidence(matches: np.ndarray, count: int) -> float:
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
