"""The inner loop of EM: a block's component posteriors, kept sparse.

Of 512 components about 20 matter to any one frame. Visiting only those costs far less than
exponentiating them all and taking a second matrix product.
"""

from typing import NamedTuple

import numpy as np

from emorec.jit import kernel

PRUNE_BELOW = np.float32(12)  # A component under exp(-12) of a frame's best is left out: 6 in a million.
MASK_BITS = 64


class Posteriors(NamedTuple):
    ends: np.ndarray  # (n,) where each frame's entries end.
    components: np.ndarray  # (entries,)
    terms: np.ndarray  # (entries,) unnormalised posteriors.
    totals: np.ndarray  # (n,) their sum for each frame.
    log_likelihoods: np.ndarray  # (n,)


def sparse_posteriors(joint: np.ndarray) -> Posteriors:
    """From (n, K) float32 joint log-likelihoods, whose memory it reuses."""
    # Arrays are made and viewed here, because numba is slow to compile that.
    ends, components = np.empty(len(joint), np.uint32), np.empty(joint.size, np.uint32)
    (peaks, totals), packed = np.empty((2, len(joint)), np.float32), joint.reshape(-1)
    _near_peak(joint, joint.view(np.int32), packed, ends, components, peaks, peaks.view(np.int32))
    terms = packed[: ends[-1]]
    np.exp(terms, out=terms)
    _frame_sums(ends, terms, totals)
    return Posteriors(ends, components, terms, totals, peaks + np.log(totals))


@kernel
def _near_peak(
    joint: np.ndarray,
    bits: np.ndarray,
    packed: np.ndarray,
    ends: np.ndarray,
    components: np.ndarray,
    peaks: np.ndarray,
    peak_bits: np.ndarray,
) -> None:
    """Packs each frame's leading values, less their peak, at the front of `joint`."""
    (count, size), used = joint.shape, np.uint64(0)
    for t in range(count):
        # A maximum vectorises over integers but not over floats. This flip makes their orders agree.
        row_bits, highest = bits[t], np.int32(-(2**31))
        for k in range(size):
            highest = max(highest, np.int32(row_bits[k] ^ ((row_bits[k] >> 31) & 0x7FFFFFFF)))
        peak_bits[t] = highest ^ ((highest >> 31) & 0x7FFFFFFF)
    for t in range(count):
        peak = peaks[t]
        for first in range(0, size, MASK_BITS):
            part, mask = joint[t, first : first + MASK_BITS], np.uint64(0)
            for k in range(len(part)):
                mask |= np.uint64(part[k] >= peak - PRUNE_BELOW) << np.uint64(k)
            while mask:
                rest = mask & (mask - np.uint64(1))
                # The exponent of a power of two is the place of its bit.
                place = (np.float64(mask ^ rest).view(np.uint64) >> np.uint64(52)) - np.uint64(1023)
                components[used], packed[used] = np.uint64(first) + place, part[place] - peak
                used += np.uint64(1)
                mask = rest
        ends[t] = used


@kernel
def _frame_sums(ends: np.ndarray, terms: np.ndarray, totals: np.ndarray) -> None:
    start = np.uint32(0)
    for t in range(len(ends)):
        total = np.float32(0)
        for i in range(start, ends[t]):
            total += terms[np.uint32(i)]
        totals[t], start = total, ends[t]


@kernel
def add_weighted(
    ends: np.ndarray,
    components: np.ndarray,
    terms: np.ndarray,
    totals: np.ndarray,
    log_likelihoods: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
    clip_ends: np.ndarray,
    block_sums: np.ndarray,
    sums: np.ndarray,
    likelihoods: np.ndarray,
) -> None:
    """Adds weight * posterior * row to each component's `sums`, and the weighted log-likelihood, by clip."""
    start, first = np.uint32(0), 0
    for clip in range(len(clip_ends)):
        last = min(clip_ends[clip], len(ends))
        if last <= first:
            continue
        for t in range(first, last):
            scale, row = np.float32(weights[t]) / totals[t], rows[t]
            for i in range(start, ends[t]):
                k, posterior = components[np.uint32(i)], terms[np.uint32(i)] * scale
                for j in range(len(row)):
                    block_sums[k, j] += posterior * row[j]
            likelihoods[clip] += weights[t] * log_likelihoods[t]
            start = ends[t]
        for k in range(len(block_sums)):
            for j in range(block_sums.shape[1]):
                sums[clip, k, j] += block_sums[k, j]
                block_sums[k, j] = 0
        first = last
