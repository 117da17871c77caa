"""Random convolutional kernels over the descriptors, after Dempster, Petitjean and Webb's ROCKET (2020).

Each kernel answers to a few contours' levels, slopes and bends at once, such as a rise in pitch while the
energy falls. No summary of single contours holds such events, and nothing here is trained.
"""

import functools

import numpy as np

from emorec.errors import EmorecError
from emorec.features.base import FeatureSet, Speech
from emorec.features.descriptors import named_descriptors
from emorec.jit import kernel
from emorec.simd import LANES, aligned, load, maximum, rounded_up, splat, store
from emorec.stored import stored

# The rough middle and spread of each contour in speech.
USUAL = {
    "pitch": (7.5, 0.6),
    "relative_pitch": (0, 0.3),
    "periodicity": (0.7, 0.25),
    "energy": (1.5, 2.5),
    "loudness": (20, 12),
    "flux": (2.5, 2),
} | {f"c{n}": (0, 8 / n**0.75) for n in range(1, 9)}
# The deviation in frames and the order of each derivative of a Gaussian: from bursts to syllables and words.
SHAPES = ((0.7, 0), (0.8, 1), (1.2, 2), (3, 1), (4, 2), (8, 0), (8, 1), (10, 2))
REACH, STEP = 30, 3  # In frames.
SMOOTHNESS = 0.9  # About the correlation of neighbouring frames. It evens out the shapes' outputs.
THRESHOLD_SPREAD = 0.5
POOLS = ("all", "early", "late", "voiced_early", "voiced_middle", "voiced_late", "voiced_end", "unvoiced")
MOST_KERNELS = 65536


@stored
class Kernels(FeatureSet):
    """The root of each kernel's mean output above its threshold, over one of several parts of the clip."""

    name = "kernels"
    yields = "vector"

    contours: tuple[str, ...] = tuple(USUAL)
    count: int = 2048
    fan_in: int = 4  # How many shapes of contours a kernel mixes.
    threshold: float = 0.3  # The mean, in deviations of a kernel's output.

    def __post_init__(self) -> None:
        if not self.contours or not set(self.contours) <= set(USUAL):
            raise EmorecError(f"contours must be among {', '.join(USUAL)}")
        if not 0 < self.count <= MOST_KERNELS or self.count % len(POOLS):
            raise EmorecError(f"count must be a multiple of {len(POOLS)}, up to {MOST_KERNELS}")
        if not 0 < self.fan_in <= len(self.contours) * len(SHAPES):
            raise EmorecError(f"fan-in must lie between 1 and {len(SHAPES)} times the number of contours")

    def extract(self, speech: Speech) -> np.ndarray:
        shaped, pools = speech.shared(_shaped_contours)
        pooled = np.empty((self.count, LANES), np.float32)
        _pool(shaped, pools, *_weights(self), pooled)
        return np.sqrt(pooled @ np.ones(LANES, np.float32))

    def column_names(self) -> list[str]:
        """Each is named after the contour that weighs most in it."""
        chosen, gains, _ = _weights(self)
        leading = chosen[np.arange(self.count), np.abs(gains).argmax(axis=1)].reshape(len(POOLS), -1) // len(
            SHAPES
        )
        kind = f"kernel{len(self.contours)}"
        return [
            f"{kind}_{pool}_{list(USUAL)[contour]}_{number + 1}"
            for pool, contours in zip(POOLS, leading)
            for number, contour in enumerate(contours)
        ]


@kernel
def _pool(
    shaped: np.ndarray,
    pools: np.ndarray,
    chosen: np.ndarray,
    gains: np.ndarray,
    biases: np.ndarray,
    pooled: np.ndarray,
) -> None:
    """Each kernel's weighted sum of outputs above 0, still spread over the lanes."""
    for k in range(len(pooled)):
        total, pool = splat(0.0), k * len(pools) // len(pooled)
        for step in range(0, shaped.shape[1], LANES):
            output = splat(biases[k])
            for i in range(chosen.shape[1]):
                output += splat(gains[k, i]) * load(shaped, chosen[k, i], step)
            total += maximum(output, splat(0.0)) * load(pools, pool, step)
        store(pooled, k, 0, total)


def _shaped_contours(speech: Speech) -> tuple[np.ndarray, np.ndarray]:
    """(contours * shapes, steps), and each pool's (pools, steps) weights. Zeros pad both to whole vectors."""
    middles, spreads = np.array(list(USUAL.values()), np.float32).T
    contours = named_descriptors(speech, USUAL)[0]
    padded = np.ascontiguousarray(np.pad((contours - middles) / spreads, ((REACH, REACH), (0, 0)), "edge"))
    windows = np.lib.stride_tricks.sliding_window_view(padded, 2 * REACH + 1, axis=0)[::STEP]
    shaped, weights = (
        aligned(rows, rounded_up(len(windows))) for rows in (len(USUAL) * len(SHAPES), len(POOLS))
    )
    shaped[:, : len(windows)] = (
        (np.ascontiguousarray(windows).reshape(-1, 2 * REACH + 1) @ _shapes()).reshape(len(windows), -1).T
    )

    time = (np.arange(len(windows), dtype=np.float32) + 0.5) / len(windows)
    voiced = np.clip(4 * contours[::STEP, list(USUAL).index("periodicity")] - 2, 0.01, 0.99)
    early, late = (1 - time) ** 2, time**2
    pools = np.stack(
        [
            time**0,
            early,
            late,
            *(voiced * part for part in (early, time * (1 - time), late, time**8)),
            1 - voiced,
        ]
    )
    weights[:, : len(windows)] = pools / pools.sum(axis=1, keepdims=True)
    return shaped, weights


@functools.cache
def _shapes() -> np.ndarray:
    """(taps, shapes). Each gives about unit variance."""
    frames = np.arange(-REACH, REACH + 1)
    correlations = SMOOTHNESS ** np.abs(frames - frames[:, None])
    shapes = []
    for deviation, order in SHAPES:
        bell = np.exp(-0.5 * (frames / deviation) ** 2)
        power = (frames / deviation) ** order
        shape = bell * (power - (power @ bell / bell.sum() if order else 0))
        shapes.append(shape / np.sqrt(shape @ correlations @ shape))
    return np.column_stack(shapes).astype(np.float32)


@functools.cache
def _weights(kernels: Kernels) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each kernel's inputs, their gains, and its bias. A model file holds none, so these must never change.

    NumPy promises the same numbers in every version for RandomState alone.
    """
    random = np.random.RandomState(0)
    inputs = np.flatnonzero(np.repeat([name in kernels.contours for name in USUAL], len(SHAPES)))
    chosen = inputs[random.rand(kernels.count, len(inputs)).argsort(axis=1)[:, : kernels.fan_in]]
    gains = random.randn(kernels.count, kernels.fan_in)
    gains /= np.linalg.norm(gains, axis=1, keepdims=True)
    biases = THRESHOLD_SPREAD * random.randn(kernels.count) - kernels.threshold
    return chosen, gains.astype(np.float32), biases.astype(np.float32)
