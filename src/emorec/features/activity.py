"""Where a signal holds sound, judged from the power of its 10 ms blocks."""

import numpy as np

BLOCKS_PER_SECOND = 100
TRIM_BELOW_PEAK_DB = 40.0
ALWAYS_KEPT_DB = 20.0  # However high the noise floor is, what lies this near the peak is speech.
ABOVE_NOISE_DB = 8.0
FLAT = 1e-7  # Samples that differ by less, at a peak of about 1, are digital silence.


def block_power(samples: np.ndarray, hop: int) -> np.ndarray:
    """The mean square of each whole block of `hop` samples."""
    blocks = samples[: len(samples) // hop * hop].reshape(-1, hop)
    return np.einsum("ij,ij->i", blocks, blocks) / hop


def active_blocks(power: np.ndarray) -> np.ndarray:
    """Which 10 ms blocks hold sound. Only ratios of power count, so the recording level does not."""
    if len(power) < 3:
        return power > 0
    smooth = smoothed(power)
    return smooth > threshold(smooth.max(), noise_floor(smooth))


def threshold(peak: float, noise: float) -> float:
    lowest, highest = peak * ratio(-TRIM_BELOW_PEAK_DB), peak * ratio(-ALWAYS_KEPT_DB)
    return min(max(noise * ratio(ABOVE_NOISE_DB), lowest), highest)


def smoothed(power: np.ndarray) -> np.ndarray:
    return np.convolve(power, np.ones(3) / 3, mode="same")


def noise_floor(power: np.ndarray) -> float:
    return np.partition(power, len(power) // 20)[len(power) // 20]


def ratio(decibels: float) -> float:
    return 10 ** (decibels / 10)


def sliding_max(rows: np.ndarray, width: int, before: int = 0, after: int = 0) -> np.ndarray:
    """The maximum of every `width` rows in succession, with so many rows of nothing `before` and `after`."""
    padded, span = np.full((before + len(rows) + after, *rows.shape[1:]), -np.inf, rows.dtype), 1
    padded[before : before + len(rows)] = rows
    while step := min(span, width - span):  # Each pass doubles the span.
        padded, span = np.maximum(padded[:-step], padded[step:]), span + step
    return padded


def runs(mask: np.ndarray) -> np.ndarray:
    """(runs, 2) starts and ends of the stretches where `mask` holds."""
    closed = np.zeros(len(mask) + 2, bool)
    closed[1:-1] = mask
    return (closed[1:] != closed[:-1]).nonzero()[0].reshape(-1, 2)


def runs_with(mask: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """The stretches of `mask` that hold a seed."""
    run, seeded = np.cumsum(~mask), np.zeros(len(mask) + 1, bool)
    seeded[run[mask & seeds]] = True
    return mask & seeded[run]


def widened(mask: np.ndarray, before: int, after: int) -> np.ndarray:
    """`mask`, with each stretch starting earlier and ending later. Negative counts shorten it."""
    wide = np.zeros_like(mask)
    for start, end in runs(mask):
        wide[max(start - before, 0) : max(end + after, 0)] = True
    return wide
