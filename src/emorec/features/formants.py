"""Formants as the resonances of a linear predictor: frequencies, bandwidths and amplitudes."""

import cmath
import functools
import math
from typing import NamedTuple

import numpy as np

from emorec.features import grid, spectrum
from emorec.features.base import Speech
from emorec.features.fourier import Bank, band_energies, fft_size
from emorec.jit import kernel

COUNT = 5
ORDER = 2 * COUNT
CEILING_HERTZ = 5500.0  # Adults have five formants below this. At 8 kHz the ceiling is Nyquist.
EDGE_HERTZ = 50.0  # A pole this near either end shapes the spectrum's slope, and is no formant.
MAX_BANDWIDTH = 1500.0  # Nor is a wider one.
PREEMPHASIS = 0.98
NOISE_FLOOR = 1e-5  # Of the frame's power: keeps the predictor stable for pure tones and empty bands.
SILENCE = 1e-9


class Formants(NamedTuple):
    """Three (frames, 5) float32 arrays, lowest formant first. NaN where a frame has fewer."""

    hertz: np.ndarray
    bandwidth: np.ndarray  # In hertz, at 3 dB below the peak.
    amplitude: np.ndarray  # In dB: the predictor's power spectrum at the formant's frequency.


def track_formants(speech: Speech) -> Formants:
    length, hop = grid.frame_shape(speech.rate)
    ceiling = min(CEILING_HERTZ, speech.rate / 2)
    cosines = _band_cosines(speech.rate, fft_size(length), ceiling)
    taper = spectrum.window("hann", length)
    autocorrelation, _ = band_energies(speech.samples, hop, taper, PREEMPHASIS, cosines)
    autocorrelation = autocorrelation.astype(np.float64)
    autocorrelation[:, 0] += NOISE_FLOOR * autocorrelation[:, 0] + SILENCE

    predictors, errors = np.zeros_like(autocorrelation), np.empty(len(autocorrelation))
    _levinson(autocorrelation, predictors, errors)
    poles = np.zeros((len(predictors), COUNT), np.complex128)
    _find_poles(predictors.copy(), poles)

    formants = np.full((3, len(poles), COUNT), np.nan, np.float32)
    _describe_poles(poles, predictors, errors, ceiling, formants)
    formants[2] = 10 * np.log10(formants[2])
    return Formants(*formants)


@functools.cache
def _band_cosines(rate: int, size: int, ceiling: float) -> Bank:
    """ORDER + 1 filters that turn a power spectrum into the autocorrelation of its part below `ceiling`.

    This is selective linear prediction, which spares resampling to twice the ceiling.
    """
    position = np.arange(size // 2) * rate / size / ceiling
    cosines = np.cos(np.pi * np.outer(position, np.arange(ORDER + 1))) * (position < 1)[:, None]
    return Bank.of(cosines)


@kernel
def _levinson(autocorrelation: np.ndarray, predictors: np.ndarray, errors: np.ndarray) -> None:
    """Fills each frame's coefficients [1, a1, ...] and the power that they leave unexplained."""
    for t in range(len(errors)):
        r, a = autocorrelation[t], predictors[t]
        a[0], error = 1.0, r[0]
        for order in range(1, ORDER + 1):
            total = 0.0
            for i in range(order):
                total += a[i] * r[order - i]
            reflection = -total / error
            for i in range(order // 2 + 1):
                low, high = a[i], a[order - i]
                a[i], a[order - i] = low + reflection * high, high + reflection * low
            error *= 1 - reflection * reflection
        errors[t] = error


@kernel
def _find_poles(polynomials: np.ndarray, poles: np.ndarray) -> None:
    """One root of each conjugate pair, by Laguerre's method. Divides the roots out of `polynomials`."""
    for t in range(len(poles)):
        a = polynomials[t]
        degree, found = ORDER, 0
        while degree > 1:
            # The last frame's pole is usually two or three steps away.
            z = poles[t - 1, found] if t and poles[t - 1, found].imag else 0.5 + 0.8j
            for attempt in range(1, 60):
                value, slope, curve = 1 + 0j, 0j, 0j
                for i in range(1, degree + 1):
                    curve = curve * z + slope
                    slope = slope * z + value
                    value = value * z + a[i]
                root = cmath.sqrt((degree - 1) * ((degree - 1) * slope * slope - 2 * degree * value * curve))
                divisor = slope + root if (slope * root.conjugate()).real > 0 else slope - root
                scale = degree / (divisor.real**2 + divisor.imag**2 + 1e-300)
                step = value * divisor.conjugate() * scale
                z -= step
                if step.real**2 + step.imag**2 < 1e-9:  # Convergence is cubic: the next would be nil.
                    break
                if attempt % 8 == 0:  # A short step breaks the rare cycle.
                    z += 0.5 * step
            if abs(z.imag) < 1e-6:
                degree -= 1
                for i in range(1, degree + 1):
                    a[i] += z.real * a[i - 1]
            else:
                poles[t, found] = complex(z.real, abs(z.imag))
                degree, found = degree - 2, found + 1
                a[1] += 2 * z.real
                for i in range(2, degree + 1):
                    a[i] += 2 * z.real * a[i - 1] - (z.real**2 + z.imag**2) * a[i - 2]


@kernel
def _describe_poles(
    poles: np.ndarray, predictors: np.ndarray, errors: np.ndarray, ceiling: float, formants: np.ndarray
) -> None:
    """Fills the (3, frames, 5) frequency, bandwidth and power of those poles that are formants."""
    for t in range(len(poles)):
        found = 0
        for pole in poles[t]:
            radius = math.sqrt(pole.real * pole.real + pole.imag * pole.imag)
            hertz = math.acos(pole.real / radius) * ceiling / math.pi
            bandwidth = -2 * math.log(radius) * ceiling / math.pi
            if not (EDGE_HERTZ < hertz < ceiling - EDGE_HERTZ and 0 < bandwidth < MAX_BANDWIDTH):
                continue
            on_circle, response = pole * (1 / radius), 0j
            for coefficient in predictors[t]:
                response = response * on_circle + coefficient
            slot = found
            while slot and formants[0, t, slot - 1] > hertz:
                for measure in range(3):
                    formants[measure, t, slot] = formants[measure, t, slot - 1]
                slot -= 1
            formants[0, t, slot], formants[1, t, slot] = hertz, bandwidth
            formants[2, t, slot] = errors[t] / (response.real * response.real + response.imag * response.imag)
            found += 1
