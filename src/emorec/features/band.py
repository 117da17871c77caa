"""The band in which a model hears every clip, chosen so that a file's sample rate cannot tell its class."""

import numpy as np
import soxr

from emorec.features.base import Speech
from emorec.features.front_end import prepare
from emorec.stored import stored

FLAT_SHARE = 0.85  # Of Nyquist. Above it, recorders and resamplers roll off, each in its own way.
TELLING_SHARE = 0.05  # A rate is a cue once one class has this much more of it than another.


@stored
class Band:
    rate: int  # Of the analysis: 8000 or 16000.
    cutoff: int = 0  # In Hz. All that lies above it is removed first; 0 removes nothing.

    def prepare(self, samples: np.ndarray, rate: int, intact: bool = False) -> Speech:
        return prepare(*self.narrowed(samples, rate), self.rate, intact and not self.cutoff)

    def heard(self, speech: Speech) -> Speech:
        """Speech that was prepared in another band."""
        samples, rate = self.narrowed(speech.samples, speech.rate)
        return (
            speech
            if rate == speech.rate == self.rate
            else Speech(soxr.resample(samples, rate, self.rate), self.rate)
        )

    def narrowed(self, samples: np.ndarray, rate: int) -> tuple[np.ndarray, int]:
        if self.cutoff and rate > 2 * self.cutoff:
            return soxr.resample(samples, rate, 2 * self.cutoff), 2 * self.cutoff
        return samples, rate


def working_rate(rate: float) -> int:
    """Audio without the band from 4 to 8 kHz is analysed at 8 kHz."""
    return 16000 if rate >= 16000 else 8000


def choose_band(rates: np.ndarray, labels: np.ndarray) -> Band:
    """That of the median clip, or that of the lowest rate which some classes have more often than others."""
    analysis = working_rate(np.percentile(rates, 50, method="higher"))
    labels = np.unique(labels, return_inverse=True)[1]
    for rate in np.unique(rates).tolist():
        if np.ptp(np.bincount(labels, rates <= rate) / np.bincount(labels)) > TELLING_SHARE:
            analysis = min(analysis, working_rate(rate))
            cutoff = 50 * int(FLAT_SHARE * rate / 100)
            return Band(analysis, cutoff if 2 * cutoff < analysis else 0)
    return Band(analysis)
