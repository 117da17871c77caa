"""Finds the clips that share a stretch of audio, from their audio prints.

Triangles of strong landmarks are sorted by shape. Two clips with one triangle in common are laid over each
other there, and share audio if one delay brings the landmarks that coincide into phase. Jingles do not count.
"""

from collections.abc import Sequence

import numpy as np

from emorec.evaluation.jingles import without_jingles
from emorec.evaluation.matching import (
    INDEX_MASK,
    MAX_MATCHES,
    NEAR_TICKS,
    THRESHOLD,
    evidence_at,
    joined,
    repeated,
    triangles,
)
from emorec.features.landmarks import Landmarks
from emorec.jit import kernel

MAX_FAILURES = 8  # For each triangle, so that a sound in every clip does not cost quadratic time.


def shared_audio(prints: Sequence[np.ndarray], others: Sequence[np.ndarray] | None = None) -> np.ndarray:
    """(n, 2) sorted index pairs: i < j within `prints`, or else i in `prints` and j in `others`."""
    return scored_pairs(prints, others, THRESHOLD)[0]


def scored_pairs(
    prints: Sequence[np.ndarray], others: Sequence[np.ndarray] | None, threshold: float
) -> tuple[np.ndarray, np.ndarray]:
    """The (n, 2) pairs whose evidence reaches `threshold`, and the (n,) evidence that first did."""
    marks, owners, starts = joined(without_jingles([*prints, *(() if others is None else others)]))
    keys = triangles(marks, starts)
    seeds = np.flatnonzero(repeated(keys, 1))
    anchors = keys[seeds] & INDEX_MASK
    seeds = seeds[np.argsort(anchors)][: np.count_nonzero(anchors < starts[len(prints)])]
    first_other = 0 if others is None else len(prints)
    found = np.reshape(_search(marks, owners, starts, keys, seeds, first_other, float(threshold)), (-1, 3))
    found = found[np.lexsort((found[:, 1], found[:, 0]))]
    return found[:, :2].astype(np.int64) - [0, first_other], found[:, 2]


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
    last_hits = np.empty((len(starts), 2), np.int64)  # The latest anchor to hit each clip, and the shift.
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
            evidence = evidence_at(marks, a, b, bounds, threshold, matches)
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
