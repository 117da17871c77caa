"""Filters along time for (frames, dimensions) arrays: RASTA, deltas and shifted deltas."""

from collections.abc import Collection

import numpy as np

from emorec.jit import kernel

SDC_SHIFT = 3
SDC_BLOCKS = 7
DELTA_PREFIXES = ("", "delta_", "delta2_", "delta3_")


def rasta(x: np.ndarray, pole: float) -> np.ndarray:
    """y[t] = 0.1 (2 x[t] + x[t-1] - x[t-3] - 2 x[t-4]) + pole y[t-1].

    The filter starts as if the first frame had always been there: a transient would swamp a short clip.
    """
    return _filtered(x, 0, pole)


def delta(x: np.ndarray) -> np.ndarray:
    """The regression slope over two frames on each side, with the end frames repeated."""
    return _filtered(x, 2, 0.0)


def _filtered(x: np.ndarray, lead: int, pole: float) -> np.ndarray:
    y = np.zeros((len(x) + 1, x.shape[1]), x.dtype)
    _slopes(np.concatenate([x[:1]] * (4 - lead) + [x] + [x[-1:]] * lead).ravel(), x.shape[1], pole, y.ravel())
    return y[1:]


@kernel
def _slopes(x: np.ndarray, width: int, pole: float, y: np.ndarray) -> None:
    """Over rows of `width` that lie end to end. RASTA is the delta filter with a pole."""
    w = np.uint64(width)
    for i in range(np.uint64(len(y) - width)):
        y[i + w] = (x[i + w + w + w] - x[i + w] + 2 * (x[i + w + w + w + w] - x[i])) * 0.1
    if pole:
        for i in range(np.uint64(len(y) - width)):
            y[i + w] += pole * y[i]


def with_deltas(names: Collection[str], orders: int) -> list[str]:
    """The names of some columns, and then of each order of their deltas."""
    return [prefix + name for prefix in DELTA_PREFIXES[: orders + 1] for name in names]


def shifted_deltas(x: np.ndarray) -> list[np.ndarray]:
    """The seven blocks x[t + 3i + 1] - x[t + 3i - 1], for i from -3 to 3."""
    reach = SDC_SHIFT * (SDC_BLOCKS // 2) + 1
    padded = x[np.clip(np.arange(-reach, len(x) + reach), 0, len(x) - 1)]
    differences = padded[2:] - padded[:-2]
    return [differences[i * SDC_SHIFT :][: len(x)] for i in range(SDC_BLOCKS)]
