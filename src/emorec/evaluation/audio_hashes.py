"""Enough of a clip to know a copy of it, and too little to make speech from.

Each block of about 3 s keeps a few triangles of landmarks, in no order. Of each, it keeps a short hash of the
shape, the anchor's phase, and its time modulo a quarter of a second. So a block does not say what came when.
A copy brings the frequencies and the times with it, and only then can the phases be checked.
"""

from collections.abc import Sequence

import numpy as np

from emorec.evaluation.matching import INDEX_BITS, INDEX_MASK, NEAR_TICKS, phase_evidence, triangles
from emorec.features.landmarks import TICK_SECONDS, Landmarks, unpack

BLOCK_TICKS, BLOCK_SIZE = 750, 52
# A hash is 22 bits of shape, 6 of time and 4 of phase.
SHAPE_BITS, CYCLE = 22, 64
TRIALS = 6
THRESHOLD = 7.0
_JITTER = np.random.RandomState(0).randint(-1, 2, (TRIALS, 3, 1024)).astype(np.int8)


def audio_hashes(prints: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The uint32 hashes of all blocks end to end, and the uint8 size of each block."""
    blocks = [block for words in prints for block in _blocks(unpack(words))]
    return np.concatenate([np.zeros(0, np.uint32), *blocks]), np.array([len(b) for b in blocks], np.uint8)


def found_among(prints: Sequence[np.ndarray], hashes: np.ndarray, block_sizes: np.ndarray) -> np.ndarray:
    """A mask of the prints that share audio with a block."""
    return evidence_among(prints, hashes, block_sizes, THRESHOLD) >= THRESHOLD


def evidence_among(
    prints: Sequence[np.ndarray], hashes: np.ndarray, block_sizes: np.ndarray, least: float
) -> np.ndarray:
    """Each print's best evidence for any block. It may be understated where it is below `least`."""
    blocks = np.repeat(np.arange(len(block_sizes), dtype=np.int64), block_sizes)
    index = hashes.astype(np.int64) << INDEX_BITS | blocks
    index.sort()
    return np.array([_best_evidence(unpack(words), index, least) for words in prints])


def _shaken_triangles(marks: Landmarks) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Hashed shapes, anchors, and how often each triangle survives the small moves that a codec makes."""
    size = len(marks.ticks)
    ticks, hertz, ranks = _JITTER[:, :, np.arange(size) % _JITTER.shape[2]].swapaxes(0, 1)
    shaken = Landmarks(
        (marks.ticks + ticks).ravel(),
        (marks.hertz + hertz).ravel(),
        np.maximum(marks.ranks + 2 * ranks, 0).ravel(),
        marks.phases,
    )
    keys = triangles(shaken, size * np.arange(TRIALS + 1))
    keys, counts = np.unique(keys & ~INDEX_MASK | (keys & INDEX_MASK) % size, return_counts=True)
    shapes = (keys >> INDEX_BITS).astype(np.uint32) * np.uint32(2654435761) >> 32 - SHAPE_BITS
    return shapes.astype(np.int64), keys & INDEX_MASK, counts


def _blocks(marks: Landmarks) -> list[np.ndarray]:
    """Each anchor offers its steadiest triangle, and each block takes the steadiest of those."""
    shapes, anchors, counts = _shaken_triangles(marks)
    if not len(anchors):
        return []
    order = np.lexsort((marks.ranks[anchors], -counts))
    order = order[np.sort(np.unique(anchors[order], return_index=True)[1])]
    ticks, phases = marks.ticks[anchors[order]], marks.phases[anchors[order]]
    hashes = ((shapes[order] * CYCLE + ticks % CYCLE) * 16 + phases).astype(np.uint32)
    span = np.ptp(ticks) + 1
    places = (ticks - ticks.min()) * max(round(span / BLOCK_TICKS), 1) // span
    by_place = np.argsort(places, kind="stable")
    blocks = np.split(hashes[by_place], np.flatnonzero(np.diff(places[by_place])) + 1)
    return [np.sort(block[:BLOCK_SIZE]) for block in blocks]


def _best_evidence(marks: Landmarks, index: np.ndarray, least: float) -> float:
    shapes, anchors, _ = _shaken_triangles(marks)
    unit = CYCLE * 16 << INDEX_BITS
    starts, stops = np.searchsorted(index, [shapes * unit, shapes * unit + (unit - 1)])
    sizes = stops - starts
    hits = index[np.repeat(stops - np.cumsum(sizes), sizes) + np.arange(sizes.sum())]
    anchors = np.repeat(anchors, sizes)
    order = np.lexsort((anchors, hits & INDEX_MASK))
    hits, anchors = hits[order], anchors[order]
    _, firsts, counts = np.unique(hits & INDEX_MASK, return_index=True, return_counts=True)
    spans = (
        slice(first, first + count) for first, count in zip(firsts[counts >= least], counts[counts >= least])
    )
    return max((_evidence(marks, anchors[span], hits[span] >> INDEX_BITS) for span in spans), default=0.0)


def _evidence(marks: Landmarks, anchors: np.ndarray, hashes: np.ndarray) -> float:
    """The evidence of one block's hits, at the shift on which most of them agree."""
    shifts = (hashes >> 4) - marks.ticks[anchors]
    lags = (shifts - np.arange(CYCLE)[:, None] + CYCLE // 2) % CYCLE - CYCLE // 2
    lags = lags[np.maximum(NEAR_TICKS - np.abs(lags), 0).sum(axis=1).argmax()]
    near = np.flatnonzero(np.abs(lags) <= NEAR_TICKS)
    near = near[np.sort(np.unique(hashes[near], return_index=True)[1])]  # A hash counts once.
    anchors, lags = anchors[near], lags[near]
    hertz = marks.hertz[anchors]
    turns = ((hashes[near] & 15) - marks.phases[anchors]) / 16 - hertz * lags * TICK_SECONDS
    matches = np.array([marks.ticks[anchors], hertz, 2 * np.pi * turns, lags, np.zeros(len(near))])
    return float(phase_evidence(matches, len(near)))
