"""The band in which a model hears every clip."""

import numpy as np

from emorec.features.base import Speech
from emorec.features.front_end import prepare
from emorec.stored import stored


@stored
class Band:
    rate: int  # Of the analysis: 8000 or 16000.

    def prepare(self, samples: np.ndarray, rate: int) -> Speech:
        return prepare(samples, rate, self.rate)
