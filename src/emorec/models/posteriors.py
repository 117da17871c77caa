"""The inner loop of EM, for 16 frames at a time: likelihoods, posteriors, and sums weighted by those.

Neighbouring frames lie near the same few components. Visiting only those costs far less than
exponentiating them all and taking a second full matrix product.
"""

import numpy as np

from emorec.jit import kernel
from emorec.simd import (
    LANES,
    ROWS,
    aligned,
    any_above,
    exp_above,
    load,
    maximum,
    products,
    rounded_up,
    splat,
    store,
    transpose,
)

PRUNE_BELOW = -12.0  # A component under exp(-12) of a frame's best is left out: 6 in a million.


def expectation(
    projection: np.ndarray,
    centre: np.ndarray,
    frames: np.ndarray,
    ends: np.ndarray,
    weights: np.ndarray | None,
    columns: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The (T,) log-likelihoods, and (stretches, K, columns) sums of weight * posterior * powers, in float32.

    A frame's powers are [1, x, x²] about `centre`. `projection` is (K, 2D + 1), and K a multiple of ROWS.
    Each stretch of the (T, D) frames stops at one of `ends`.
    """
    # Arrays are made here, because numba is slow to compile that.
    (size, depth), width = projection.shape, rounded_up(columns)
    sums, by_frame = aligned(len(ends) * size, width), np.ones((3, len(frames) + LANES), np.float32)
    if weights is not None:
        by_frame[0, :-LANES] = weights
    padded = rounded_up(depth)
    scratch = aligned(2 * padded + size + ROWS)
    powers, turned = scratch[:padded].reshape(LANES, -1), scratch[padded : 2 * padded]
    joint, near = scratch[2 * padded :], np.zeros(size + ROWS, np.intp)
    _expectation(frames, ends, centre, projection, powers, turned, joint, near, by_frame, sums)
    _, peaks, totals = by_frame[:, :-LANES]
    return peaks + np.log(totals), sums.reshape(len(ends), size, width)[..., :columns]


@kernel
def _expectation(
    frames: np.ndarray,
    ends: np.ndarray,
    centre: np.ndarray,
    projection: np.ndarray,
    powers: np.ndarray,
    turned: np.ndarray,
    joint: np.ndarray,
    near: np.ndarray,
    by_frame: np.ndarray,
    sums: np.ndarray,
) -> None:
    """`by_frame` holds the weights, and gets each frame's peak and its sum of exp(joint - peak)."""
    (size, depth), dimension, t = projection.shape, len(centre), 0
    for stretch in range(len(ends)):
        while t < ends[stretch]:
            count = min(ends[stretch] - t, LANES)
            for lane in range(count):
                powers[lane, 0] = 1
                for d in range(dimension):
                    x = frames[t + lane, d] - centre[d]
                    powers[lane, np.uint64(1 + d)], powers[lane, np.uint64(1 + dimension + d)] = x, x * x
            for column in range(0, depth, LANES):
                transpose(powers, 0, column, turned, column, 0)

            peak = splat(-np.inf)
            for k in range(0, size, ROWS):
                tile = products(projection, k, turned, 0, 0, depth)
                for row in range(ROWS):
                    store(joint, k + row, 0, tile[row])
                    peak = maximum(tile[row], peak)
            used = 0
            for k in range(size):  # Packs the components that matter at the front, with no branch.
                below = load(joint, k, 0) - peak
                store(joint, used, 0, below)
                near[used] = stretch * size + k
                used += any_above(below, PRUNE_BELOW)
            total = splat(0.0)
            for k in range(used):
                term = exp_above(load(joint, k, 0), PRUNE_BELOW)
                store(joint, k, 0, term)
                total += term
            store(by_frame, 1, t, peak)
            store(by_frame, 2, t, total)

            scale = load(by_frame, 0, t) / total
            for k in range(used + ROWS if sums.size else 0):
                store(joint, k, 0, load(joint, k, 0) * scale if k < used else splat(0.0))
            for k in range(0, used, ROWS):
                for column in range(0, sums.shape[1], LANES):
                    tile = products(joint, k, powers, column, 0, count)
                    for row in range(ROWS):
                        store(sums, near[k + row], column, load(sums, near[k + row], column) + tile[row])
            t += count
