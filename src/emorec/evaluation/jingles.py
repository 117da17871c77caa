"""Takes jingles, recorded greetings and hold music out of audio prints: they cannot tell a clip's label.

A jingle is a stretch that MANY clips hold, and around which they differ: laid over each other there, two of
them agree for less than half of the time that both cover. Copies and sliding windows agree throughout.
"""

from collections.abc import Sequence

import numpy as np

from emorec.evaluation.matching import (
    ANCHOR_RANKS,
    INDEX_BITS,
    INDEX_MASK,
    MAX_MATCHES,
    NEAR_HERTZ,
    NEAR_TICKS,
    evidence_at,
    joined,
    repeated,
    triangles,
)
from emorec.features.landmarks import Landmarks
from emorec.jit import kernel

MANY = 10
FAINT = 2  # Noise hides parts of a jingle. It goes on for as long as this many other clips hold it.
MARGIN_TICKS = 40
THRESHOLD = 6.0  # Lower than for an alarm, so that a jingle that could raise one is seen by every clip.
LEAST_REST = 20  # A clip with fewer landmarks of its own is the stretch itself, and keeps it.
SEED_RUN = 3  # A shape that occurs fewer times is not worth a look.
ENOUGH, MAX_COPIES = 16, 64  # Witnesses for a landmark, and copies of a clip. These keep the time linear.
NEIGHBOURS, AGREEMENT = 8, 0.35  # Clips agree where this share of the nearest strong landmarks coincide.


def without_jingles(prints: Sequence[np.ndarray]) -> list[np.ndarray]:
    kept = list(prints)
    if len(prints) < MANY:
        return kept
    marks, owners, starts = joined(prints)
    keys = triangles(marks, starts)
    pairs = _pairs_to_try(keys)
    witnesses = _witnesses(marks, owners, starts, *pairs)
    jingle = np.zeros(len(owners), bool)
    for clip in np.unique(owners[witnesses >= MANY - 1]):
        own = slice(starts[clip], starts[clip + 1])
        counts, ticks = witnesses[own], marks.ticks[own]
        for start, stop in np.flatnonzero(np.diff(np.r_[False, counts >= FAINT, False])).reshape(-1, 2):
            if counts[start:stop].max() >= MANY - 1:
                reach = ticks[start] - MARGIN_TICKS, ticks[stop - 1] + MARGIN_TICKS
                jingle[own][slice(*np.searchsorted(ticks, reach))] = True
    if jingle.any():
        jingle = _spread(marks, owners, starts, *pairs, jingle)
    for clip in np.unique(owners[jingle]):
        rest = prints[clip][~jingle[starts[clip] : starts[clip + 1]]]
        if len(rest) >= LEAST_REST:
            kept[clip] = rest
    return kept


def _pairs_to_try(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The anchors of the frequent shapes in order, and for each a random anchor of the same shape."""
    firsts = np.flatnonzero(repeated(keys, SEED_RUN - 1))
    frequent = np.zeros(len(keys), bool)
    for step in range(SEED_RUN):
        frequent[firsts + step] = True
    keys = keys[frequent]
    _, starts, sizes = np.unique(keys >> INDEX_BITS, return_index=True, return_counts=True)
    drawn = np.repeat(starts, sizes) + np.random.default_rng(0).integers(np.repeat(sizes, sizes))
    anchors = keys & INDEX_MASK
    order = np.argsort(anchors, kind="stable")
    return anchors[order], anchors[drawn[order]]


@kernel
def _witnesses(
    marks: Landmarks, owners: np.ndarray, starts: np.ndarray, anchors: np.ndarray, partners: np.ndarray
) -> np.ndarray:
    """For each landmark, how many other clips were found to hold its stretch and little else of its clip."""
    ticks = marks.ticks
    witnesses, copies = np.zeros(len(owners), np.int32), np.zeros(len(starts), np.int32)
    settled = np.zeros(len(starts), np.int64)  # Each clip has had its say on the landmarks before this.
    matches = np.empty((5, MAX_MATCHES))
    for n in range(len(anchors)):
        a, b = anchors[n], partners[n]
        clip, other = owners[a], owners[b]
        if clip == other or a < settled[other] or witnesses[a] >= ENOUGH or copies[clip] >= MAX_COPIES:
            continue
        bounds = starts[clip], starts[clip + 1], starts[other], starts[other + 1]
        if evidence_at(marks, a, b, bounds, THRESHOLD, matches) < THRESHOLD:
            continue
        strong, agree = _agreement(marks, ticks[b] - ticks[a], bounds)
        agreed = first = last = 0
        for i in range(1, len(strong)):
            if agree[i - 1] and agree[i]:
                agreed += ticks[strong[i]] - ticks[strong[i - 1]]
            if strong[i] <= a:
                first = last = i
        if len(strong) == 0 or 2 * agreed >= ticks[strong[-1]] - ticks[strong[0]]:
            copies[clip] += 1
            settled[other] = starts[clip + 1]
        elif agree[first]:
            while first > 0 and agree[first - 1]:
                first -= 1
            while last + 1 < len(strong) and agree[last + 1]:
                last += 1
            for i in range(max(strong[first], settled[other]), strong[last] + 1):
                witnesses[i] += 1
            settled[other] = strong[last] + 1
    return witnesses


@kernel
def _spread(
    marks: Landmarks,
    owners: np.ndarray,
    starts: np.ndarray,
    anchors: np.ndarray,
    partners: np.ndarray,
    known: np.ndarray,
) -> np.ndarray:
    """Extends the mask `known` to the same jingles in clips that are too short or too noisy to show them."""
    ticks, jingle = marks.ticks, known.copy()
    matches = np.empty((5, MAX_MATCHES))
    for n in range(2 * len(anchors)):
        a, b = (anchors[n // 2], partners[n // 2]) if n % 2 else (partners[n // 2], anchors[n // 2])
        if jingle[a] or not known[b]:
            continue
        bounds = starts[owners[a]], starts[owners[a] + 1], starts[owners[b]], starts[owners[b] + 1]
        if evidence_at(marks, a, b, bounds, THRESHOLD, matches) < THRESHOLD:
            continue
        first = last = b
        while first > bounds[2] and known[first - 1]:
            first -= 1
        while last + 1 < bounds[3] and known[last + 1]:
            last += 1
        for i in range(bounds[0], bounds[1]):
            tick = ticks[i] + ticks[b] - ticks[a]
            jingle[i] |= ticks[first] - NEAR_TICKS <= tick <= ticks[last] + NEAR_TICKS
    return jingle


@kernel
def _agreement(
    marks: Landmarks, shift: int, bounds: tuple[int, int, int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """The first clip's strong landmarks that the second covers, and whether the clips agree around each."""
    ticks, hertz, ranks, _ = marks
    a_start, a_stop, b_start, b_stop = bounds
    strong, totals = np.empty(a_stop - a_start, np.int64), np.zeros(a_stop - a_start + 1, np.int64)
    count, first = 0, b_start
    for i in range(a_start, a_stop):
        tick = ticks[i] + shift
        if ranks[i] < ANCHOR_RANKS and ticks[b_start] <= tick <= ticks[b_stop - 1]:
            while ticks[first] < tick - NEAR_TICKS:
                first += 1
            j, hit = first, False
            while j < b_stop and ticks[j] <= tick + NEAR_TICKS:
                hit |= abs(hertz[i] - hertz[j]) <= NEAR_HERTZ
                j += 1
            strong[count], totals[count + 1] = i, totals[count] + hit
            count += 1
    agree = np.empty(count, np.bool_)
    for i in range(count):
        low, high = max(i - NEIGHBOURS, 0), min(i + NEIGHBOURS + 1, count)
        agree[i] = totals[high] - totals[low] >= AGREEMENT * (high - low)
    return strong[:count], agree
