"""Finds the clips that share a stretch of audio, from their audio prints.

Triangles of strong landmarks are sorted by shape. Two clips with one triangle in common are laid over each
other there, and share audio if enough of the landmarks around it coincide.
"""

from collections.abc import Sequence

import numpy as np

from emorec.features.landmarks import unpack
from emorec.jit import kernel

# Times are in ticks of 4 ms, and frequencies in steps of 0.5 Hz.
ANCHOR_RANKS = 10
PARTNER_TICKS = 40
SHAPE_TICKS, SHAPE_STEPS = 6, 10  # The grid on which triangles count as equal.
INDEX_BITS = 31  # A key is a triangle's shape, then its anchor's index.
MAX_FAILURES = 8  # For each triangle, so that a sound in every clip does not cost quadratic time.

NEAR_TICKS, NEAR_STEPS = 2, 2  # Landmarks as close as this coincide.
REACH_TICKS = 375
MISS = 0.15  # What a landmark without a counterpart costs. A pair that coincides earns 1.
MOMENT_TICKS, MOMENT_LIMIT = 8, 3  # The harmonics of one moment, or the splash of a beep, agree all at once.
THRESHOLD = 14.0


def shared_audio(prints: Sequence[np.ndarray], others: Sequence[np.ndarray] | None = None) -> np.ndarray:
    """(n, 2) sorted index pairs: i < j within `prints`, or else i in `prints` and j in `others`."""
    return scored_pairs(prints, others, THRESHOLD)[0]


def scored_pairs(
    prints: Sequence[np.ndarray], others: Sequence[np.ndarray] | None, threshold: float
) -> tuple[np.ndarray, np.ndarray]:
    """The (n, 2) pairs whose evidence reaches `threshold`, and the (n,) evidence that first did."""
    clips = [*prints, *(() if others is None else others)]
    starts = np.cumsum([0, *map(len, clips)])
    times, steps, ranks = unpack(np.concatenate([np.zeros(0, np.uint32), *clips]))
    keys = np.empty(3 * np.count_nonzero(ranks < ANCHOR_RANKS), np.uint64).view(np.int64)
    keys = keys[: _triangles(times, steps, ranks, starts, keys)]
    keys.sort()
    seeds = np.flatnonzero((keys[1:] ^ keys[:-1]) < 1 << INDEX_BITS)
    anchors = keys[seeds] & (1 << INDEX_BITS) - 1
    seeds = seeds[np.argsort(anchors)][: np.count_nonzero(anchors < starts[len(prints)])]
    first_other = 0 if others is None else len(prints)
    owners = np.repeat(np.arange(len(clips), dtype=np.int32), np.diff(starts))
    found = np.array(_search(times, steps, owners, starts, keys, seeds, first_other, threshold)).reshape(
        -1, 3
    )
    found = found[np.lexsort((found[:, 1], found[:, 0]))]
    return found[:, :2].astype(np.int64) - [0, first_other], found[:, 2]


@kernel
def _triangles(
    times: np.ndarray, steps: np.ndarray, ranks: np.ndarray, starts: np.ndarray, keys: np.ndarray
) -> int:
    """Fills `keys` and counts them. An anchor joins each two of the three strongest landmarks above it."""
    count = 0
    partners = np.empty(3, np.int64)
    for clip in range(len(starts) - 1):
        first = starts[clip]
        for a in range(starts[clip], starts[clip + 1]):
            if ranks[a] >= ANCHOR_RANKS:
                continue
            while times[first] < times[a] - PARTNER_TICKS:
                first += 1
            none = 1 << 40
            partners[0] = partners[1] = partners[2] = none
            for b in range(first, starts[clip + 1]):
                if times[b] > times[a] + PARTNER_TICKS:
                    break
                if steps[b] > steps[a] + SHAPE_STEPS:
                    side = steps[b] // SHAPE_STEPS * 16 + (times[b] - times[a] + PARTNER_TICKS) // SHAPE_TICKS
                    entry = ranks[b] << 13 | side
                    for place in range(3):
                        entry, partners[place] = max(entry, partners[place]), min(entry, partners[place])
            for place in range(3):
                one, two = partners[place], partners[(place + 1) % 3]
                if one != none and two != none:
                    one, two = one & 0x1FFF, two & 0x1FFF
                    shape = (min(one, two) << 13 | max(one, two)) * 401 + steps[a] // SHAPE_STEPS
                    keys[count] = shape % 4294967291 << INDEX_BITS | a
                    count += 1
    return count


@kernel
def _search(
    times: np.ndarray,
    steps: np.ndarray,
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
    paired_with[:] = -1
    mask = (1 << INDEX_BITS) - 1
    for seed in seeds:
        shape, a = keys[seed] & ~mask, keys[seed] & mask
        clip = owners[a]
        at, failures = _first_from(keys, seed, shape + starts[max(clip + 1, first_other)]), 0
        while at < len(keys) and keys[at] & ~mask == shape and failures < MAX_FAILURES:
            b = keys[at] & mask
            other = owners[b]
            if paired_with[other] == clip:
                at = _first_from(keys, at, shape + starts[other + 1])
                continue
            evidence = _evidence(times, steps, owners, a, b, 1) + _evidence(times, steps, owners, a, b, -1)
            if evidence >= threshold:
                paired_with[other] = clip
                found.append((float(clip), float(other), evidence))
            else:
                failures += 1
            at += 1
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
def _evidence(times: np.ndarray, steps: np.ndarray, owners: np.ndarray, a: int, b: int, way: int) -> float:
    """The best running score on walking from the landmarks `a` and `b`, forwards (1) or backwards (-1)."""
    score = best = 0.0
    moment, earned = -MOMENT_TICKS, 0
    i, j = a + way, b
    while 0 <= j - way < len(times) and owners[j - way] == owners[b]:
        if (times[b] - times[j - way]) * way > NEAR_TICKS:
            break
        j -= way
    while 0 <= i < len(times) and owners[i] == owners[a] and score > best - 6:
        now = (times[i] - times[a]) * way
        if now > REACH_TICKS:
            break
        score -= MISS
        k = j
        while 0 <= k < len(times) and owners[k] == owners[b]:
            lag = (times[k] - times[b]) * way - now
            if lag > NEAR_TICKS:
                break
            if lag < -NEAR_TICKS:
                j = k + way
                score -= MISS
            elif abs(steps[k] - steps[i]) <= NEAR_STEPS:
                if now >= moment + MOMENT_TICKS:
                    moment, earned = now, 0
                earned += 1
                score += 2 * MISS + (earned <= MOMENT_LIMIT)
                best = max(best, score)
                break
            k += way
        i += way
    return best
