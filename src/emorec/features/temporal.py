"""Filters along time for (frames, dimensions) arrays: RASTA, deltas and shifted deltas."""

from collections.abc import Collection

import numpy as np

from emorec.jit import kernel

SDC_SHIFT = 3
SDC_BLOCKS = 7
DELTA_PREFIXES = ("", "delta_", "delta2_", "delta3_")


@kernel
def rasta(x: np.ndarray, pole: float) -> np.ndarray:
    """y[t] = 0.1 (2 x[t] + x[t-1] - x[t-3] - 2 x[t-4]) + pole y[t-1].

    The filter starts as if the first frame had always been there: a transient would swamp a short clip.
    """
    y = np.zeros_like(x)
    for t in range(1, len(x)):
        now, back1, back3, back4 = x[t], x[t - 1], x[max(t - 3, 0)], x[max(t - 4, 0)]
        for d in range(x.shape[1]):
            y[t, d] = 0.1 * (2 * (now[d] - back4[d]) + back1[d] - back3[d]) + pole * y[t - 1, d]
    return y


@kernel
def delta(x: np.ndarray) -> np.ndarray:
    """The regression slope over two frames on each side, with the end frames repeated."""
    y = np.empty_like(x)
    last = len(x) - 1
    for t in range(len(x)):
        ahead1, ahead2 = x[min(t + 1, last)], x[min(t + 2, last)]
        back1, back2 = x[max(t - 1, 0)], x[max(t - 2, 0)]
        for d in range(x.shape[1]):
            y[t, d] = (ahead1[d] - back1[d] + 2 * (ahead2[d] - back2[d])) / 10
    return y


def with_deltas(names: Collection[str], orders: int) -> list[str]:
    """The names of some columns, and then of each order of their deltas."""
    return [prefix + name for prefix in DELTA_PREFIXES[: orders + 1] for name in names]


def shifted_deltas(x: np.ndarray) -> list[np.ndarray]:
    """The seven blocks x[t + 3i + 1] - x[t + 3i - 1], for i from -3 to 3."""
    reach = SDC_SHIFT * (SDC_BLOCKS // 2) + 1
    padded = x[np.clip(np.arange(-reach, len(x) + reach), 0, len(x) - 1)]
    differences = padded[2:] - padded[:-2]
    return [differences[i * SDC_SHIFT :][: len(x)] for i in range(SDC_BLOCKS)]
