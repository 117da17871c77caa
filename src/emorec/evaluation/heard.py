"""What a model keeps of its training audio, so that none of it is ever taken for a test clip."""

import numpy as np

from emorec.stored import stored


@stored
class Heard:
    digests: np.ndarray  # Of each clip's samples.
