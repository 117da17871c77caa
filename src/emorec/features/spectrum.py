"""Windows, mel filter banks and cepstra, with the arithmetic of Kaldi's compute-mfcc-feats."""

import functools

import numpy as np

from emorec.features.fourier import Bank

FRAMES_PER_SECOND = 100
VTLN_CUTOFF = 0.875
WINDOWS = {
    "blackman": np.blackman,
    "hamming": np.hamming,
    "hann": np.hanning,
    "povey": lambda n: np.hanning(n) ** 0.85,
}


@functools.cache
def window(name: str, length: int) -> np.ndarray:
    return WINDOWS[name](length).astype(np.float32)


def mel(hertz: np.ndarray | float) -> np.ndarray:
    return 1127 * np.log1p(np.asarray(hertz) / 700)


@functools.cache
def mel_banks(
    rate: int, size: int, bands: int, low: float, high: float, warps: tuple[float, ...] = (1.0,)
) -> Bank:
    """warps * bands triangles, linear in mel, for an FFT of `size` points.

    A warp scales frequencies up to 0.875 of Nyquist, and a second straight piece keeps Nyquist fixed.
    """
    nyquist = rate / 2
    edges = np.linspace(mel(low), mel(high), bands + 2)
    banks = []
    for warp in warps:
        knee = VTLN_CUTOFF * nyquist / max(warp, 1)
        hertz = np.interp(np.arange(size // 2) * rate / size, [0, knee, nyquist], [0, knee * warp, nyquist])
        distance = np.abs(mel(hertz)[:, None] - edges[1:-1]) / (edges[1] - edges[0])
        banks.append(np.maximum(1 - distance, 0))
    return Bank.of(np.hstack(banks))


@functools.cache
def dct_matrix(length: int, count: int) -> np.ndarray:
    """(length, count): the first `count` vectors of the orthonormal DCT-II."""
    basis = np.cos(np.pi / length * np.outer(np.arange(length) + 0.5, np.arange(count)))
    basis[:, 0] *= np.sqrt(0.5)
    return (basis * np.sqrt(2 / length)).astype(np.float32)
