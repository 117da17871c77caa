"""Spectro-temporal modulation: how strongly the log spectrum ripples, across frequency and in time."""

import functools
from collections.abc import Iterator

import numpy as np

from emorec.features.base import FeatureSet, Speech
from emorec.features.log_spectrum import floored_bands
from emorec.features.spectrum import FRAMES_PER_SECOND
from emorec.stored import stored

BANDS = 64
FLOOR_DB = 28.0
RIPPLE_PERIODS = (4, 8, 16, 32)  # In mel bands: from harmonics to the spectrum's tilt.
LEVEL_WIDTHS = (5, 20)  # Plain averages over about this many bands.
WINDOW_SHARE = 0.4  # A window's deviation, over its period or width.
RATES = (1.0, 2.0, 3.0, 4.5, 7.0, 10.0, 15.0, 22.0, 33.0)  # In Hz: from phrases, past syllables, to bursts.
RATE_SHARE = 0.3  # A rate filter's deviation, over its centre.
MIN_BANDWIDTH = 12.0  # In Hz. Even the slowest envelope is sampled this often.
PADDING_FRAMES = 30


@stored
class Modulation(FeatureSet):
    """The log mean and the relative deviation of each Gabor filter's envelope.

    The layout is (2, 2 * rates + 2, spectral filters): each rate rising and falling in frequency, then the
    spectral filters alone, without and with their mean removed.
    """

    name = "modulation"
    yields = "vector"

    def extract(self, speech: Speech) -> np.ndarray:
        import scipy.fft

        ripples = _spectral_filters() @ np.log(floored_bands(speech, BANDS, FLOOR_DB)).T
        moving = ripples - ripples.mean(axis=1, keepdims=True)
        frames = ripples.shape[1]
        size = scipy.fft.next_fast_len(frames + PADDING_FRAMES)
        spectra = scipy.fft.fft(np.stack([moving, moving.conj()]), size)
        hertz = np.arange(size, dtype=np.float32) * (FRAMES_PER_SECOND / size)
        summaries = []
        for rate in RATES:
            # The filter passes only the first bins, and a transform of just those gives the same envelope.
            bandwidth = max(rate * (1 + 3 * RATE_SHARE), MIN_BANDWIDTH)
            bins = scipy.fft.next_fast_len(int(size * bandwidth / FRAMES_PER_SECOND) + 1)
            gains = np.exp(-0.5 * ((hertz[:bins] / rate - 1) / RATE_SHARE) ** 2) * (bins / size)
            filtered = scipy.fft.ifft(spectra[..., :bins] * gains, overwrite_x=True)
            summaries.append(_summary(filtered[..., : -(-frames * bins // size)]))
        summaries.append(_summary(np.stack([ripples, moving])))
        return np.concatenate(summaries, axis=1).ravel()

    def column_names(self) -> list[str]:
        motions = [f"{way}{rate:g}hz" for rate in RATES for way in ("rising", "falling")]
        return [
            f"{'ripple' if rippled else 'level'}{size}_band{centre:.0f}_{motion}_{statistic}"
            for statistic in ("log_mean", "relative_std")
            for motion in (*motions, "static", "moving")
            for size, rippled, centre in _filter_places()
        ]


def _summary(outputs: np.ndarray) -> np.ndarray:
    # By products, since NumPy's `mean` and `std` are slow on short rows.
    envelopes = np.abs(outputs).reshape(-1, outputs.shape[-1])
    mean = envelopes @ np.full(envelopes.shape[1], 1 / envelopes.shape[1], np.float32)
    envelopes -= mean[:, None]
    deviation = np.sqrt(np.einsum("ij,ij->i", envelopes, envelopes) / envelopes.shape[1])
    mean += 1e-4
    return np.stack([np.log(mean), deviation / mean]).reshape(2, *outputs.shape[:-1])


def _filter_places() -> Iterator[tuple[int, bool, float]]:
    """Each spectral filter's width or period in mel bands, whether it ripples, and its centre."""
    for size, rippled in [(width, False) for width in LEVEL_WIDTHS] + [(p, True) for p in RIPPLE_PERIODS]:
        places = int(np.clip(round(BANDS / (2 * size * WINDOW_SHARE)), 3, 12))
        for centre in (np.arange(places) + 0.5) * BANDS / places - 0.5:
            yield size, rippled, centre


@functools.cache
def _spectral_filters() -> np.ndarray:
    """(filters, BANDS) complex: Gaussian windows along the mel axis, bare or with a ripple of zero mean."""
    filters = []
    for size, rippled, centre in _filter_places():
        distance = np.arange(BANDS) - centre
        window = np.exp(-0.5 * (distance / (size * WINDOW_SHARE)) ** 2)
        window /= window.sum()
        wave = np.exp(2j * np.pi * distance / size)
        filters.append(window * (wave - window @ wave) if rippled else window)
    return np.array(filters, np.complex64)
