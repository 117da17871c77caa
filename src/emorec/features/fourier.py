"""Power spectra of short frames, 16 at a time, weighed by a filter bank while they are still in the cache."""

import functools
from typing import NamedTuple

import numpy as np

from emorec.jit import kernel
from emorec.simd import LANES, ROWS, aligned, load, products, rounded_up, splat, store, transpose


class Bank(NamedTuple):
    """Filters as `framed_power` takes them."""

    bands: int
    weights: np.ndarray  # (bands rounded up to ROWS, bins)
    spans: np.ndarray  # The first and the last-plus-one bin that each ROWS filters touch.

    @staticmethod
    def of(filters: np.ndarray) -> Bank:
        """From (bins, filters) weights for the bins below Nyquist."""
        weights = np.zeros((rounded_up(filters.shape[1], ROWS), len(filters)), np.float32)
        weights[: filters.shape[1]] = filters.T
        touched = np.abs(weights).reshape(-1, ROWS, len(filters)).sum(axis=1) > 0
        spans = np.column_stack([touched.argmax(axis=1), len(filters) - touched[:, ::-1].argmax(axis=1)])
        return Bank(filters.shape[1], weights, spans)


NO_BANK = Bank(0, np.zeros((0, 0), np.float32), np.zeros((0, 2), np.intp))


def fft_size(frame_length: int) -> int:
    return 1 << (frame_length - 1).bit_length()


def power_spectra(samples: np.ndarray, hop: int, taper: np.ndarray) -> np.ndarray:
    """(frames, FFT size / 2 + 1) float32. Frame t covers len(taper) samples from t * hop."""
    return _analysed(samples, hop, taper, 0, False, NO_BANK)[0]


def band_energies(
    samples: np.ndarray, hop: int, taper: np.ndarray, preemphasis: float, bank: Bank
) -> tuple[np.ndarray, np.ndarray]:
    """The (frames, bands) power in each filter, and each frame's (frames,) energy before windowing.

    As in Kaldi, each frame first loses its mean.
    """
    return _analysed(samples, hop, taper, preemphasis, True, bank)


def _analysed(
    samples: np.ndarray, hop: int, taper: np.ndarray, preemphasis: float, centre: bool, bank: Bank
) -> tuple[np.ndarray, np.ndarray]:
    count, size = max(0, 1 + (len(samples) - len(taper)) // hop), max(fft_size(len(taper)), LANES)
    rows, columns = rounded_up(max(count, 1)), bank.bands or size // 2 + 1
    assert not bank.bands or bank.weights.shape[1] == size // 2
    padded = np.empty(max(rows * hop + size, len(samples)), np.float32)
    padded[: len(samples)], padded[len(samples) :] = samples, 0
    # Only where each frame starts: whole frames that lay end to end would be another type to compile for.
    starts = padded[: rows * hop : hop, None]
    result, energy = np.empty((rows + LANES, columns), np.float32), np.empty((1, rows), np.float32)
    scratch = aligned(2 * size + rounded_up(columns))
    _analyse(
        starts,
        taper,
        np.float32(preemphasis),
        np.float32(centre),
        *_twiddles(size),
        bank.weights,
        bank.spans,
        scratch,
        result,
        energy,
    )
    return result[:count], energy[0, :count]


@functools.cache
def _twiddles(size: int) -> tuple[np.ndarray, np.ndarray]:
    """The bit-reversed place in which the FFT leaves each bin, and each bin's cosine and sine."""
    places = np.zeros(1, np.intp)
    while len(places) < size // 2:
        places = np.concatenate([2 * places, 2 * places + 1])
    angles = -2 * np.pi / size * np.arange(size // 2)
    return np.append(places, 0), np.column_stack([np.cos(angles), np.sin(angles)]).astype(np.float32)


@kernel
def _analyse(
    frames: np.ndarray,
    taper: np.ndarray,
    preemphasis: np.float32,
    centre: np.float32,
    places: np.ndarray,
    twiddles: np.ndarray,
    weights: np.ndarray,
    spans: np.ndarray,
    z: np.ndarray,
    result: np.ndarray,
    energy: np.ndarray,
) -> None:
    """`z` has rows for the samples, which become their transform, then the power, then the bands."""
    length, pairs = len(taper), len(twiddles)
    size = 2 * pairs
    for t in range(0, len(frames), LANES):
        for i in range(0, length, LANES):
            transpose(frames, t, i, z, i, 0)
        total = squares = splat(0.0)
        for i in range(length):  # From the first sample, so that a constant frame leaves exactly nothing.
            total += load(z, i, 0) - load(z, 0, 0)
        mean = (load(z, 0, 0) + total * splat(1 / length)) * splat(centre)
        before = load(z, 0, 0) - mean
        for i in range(length):
            now = load(z, i, 0) - mean
            squares += now * now
            store(z, i, 0, (now - splat(preemphasis) * before) * splat(taper[i]))
            before = now
        for i in range(length, size):
            store(z, i, 0, splat(0.0))
        store(energy, 0, t, squares)

        # Even and odd samples are the real and imaginary parts of a transform of half the size.
        groups, reach = 1, pairs
        while reach > 1:
            for group in range(groups):
                cos, sin = splat(twiddles[places[group], 0]), splat(twiddles[places[group], 1])
                for i in range(2 * reach * group, 2 * reach * group + reach, 2):
                    a, b, c, d = (
                        load(z, i, 0),
                        load(z, i + 1, 0),
                        load(z, i + reach, 0),
                        load(z, i + reach + 1, 0),
                    )
                    real, imaginary = c * cos - d * sin, c * sin + d * cos
                    store(z, i, 0, a + real)
                    store(z, i + 1, 0, b + imaginary)
                    store(z, i + reach, 0, a - real)
                    store(z, i + reach + 1, 0, b - imaginary)
            groups, reach = 2 * groups, reach >> 1
        for k in range((pairs >> 1) + 1):  # Its bins k and -k give the real transform's k and Nyquist - k.
            i, j = 2 * places[k], 2 * places[pairs - k]
            a, b, c, d = load(z, i, 0), load(z, i + 1, 0), load(z, j, 0), load(z, j + 1, 0)
            cos, sin = splat(twiddles[k, 0]), splat(twiddles[k, 1])
            real, imaginary = (b + d) * cos - (c - a) * sin, (b + d) * sin + (c - a) * cos
            a, b, c, d = a + c + real, b - d + imaginary, a + c - real, b - d - imaginary
            store(z, size + k, 0, (a * a + b * b) * splat(0.25))
            store(z, size + pairs - k, 0, (c * c + d * d) * splat(0.25))

        first = size
        if len(spans):
            first = 2 * size
            for group in range(len(spans)):
                tile = products(weights, ROWS * group, z[size:], 0, spans[group, 0], spans[group, 1])
                for row in range(ROWS):
                    store(z, first + ROWS * group + row, 0, tile[row])
        # Backwards, since the last square spills over the end of each row into the next.
        for column in range((result.shape[1] - 1) & -LANES, -1, -LANES):
            transpose(z, first + column, 0, result, t, column)
