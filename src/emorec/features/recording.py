"""What a clip says of its recording rather than of its voice."""

import numpy as np

from emorec.features.base import FeatureSet, Speech
from emorec.stored import stored

FRAME_SECONDS = 0.064
LOW_BINS = 5  # Up to 63 Hz.
HIGH_BANDS, BINS_PER_BAND = 8, 4  # The last 500 Hz.


@stored
class Recording(FeatureSet):
    """The log duration, then the mean log power at both ends of the spectrum.

    Rumble and filters shape those ends, so they tell studios apart better than the bands of speech do.
    """

    name = "recording"
    yields = "vector"

    def extract(self, speech: Speech) -> np.ndarray:
        import scipy.fft

        length = round(FRAME_SECONDS * speech.rate)
        frames = np.lib.stride_tricks.sliding_window_view(speech.samples, length)[:: length // 2]
        spectra = scipy.fft.rfft(frames * np.blackman(length).astype(np.float32))
        low, high = (
            np.log(np.abs(end) ** 2 + 1e-9).mean(axis=0)
            for end in (spectra[:, :LOW_BINS], spectra[:, -HIGH_BANDS * BINS_PER_BAND :])
        )
        duration = np.log(len(speech.samples) / speech.rate)
        return np.r_[duration, low, high.reshape(HIGH_BANDS, -1).mean(axis=1)].astype(np.float32)
