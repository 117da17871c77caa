"""The one input of prediction: blocks of samples, whatever they come from."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from emorec.errors import EmorecError
from emorec.io.audio import checked_samples, open_audio

Audio = str | os.PathLike[str] | ArrayLike


class Stream(NamedTuple):
    file: str  # Empty where there is none.
    rate: int
    blocks: Iterable[np.ndarray]  # (n, channels) float32, to be read once.


@contextlib.contextmanager
def open_stream(audio: Audio, rate: int | None) -> Iterator[Stream]:
    """Of a file, or of samples at `rate`."""
    if isinstance(audio, str | os.PathLike):
        with open_audio(Path(audio)) as recording:
            yield Stream(os.fspath(audio), recording.rate, recording.blocks())
    elif rate is None:
        raise EmorecError("samples need their sample_rate")
    else:
        samples = checked_samples(audio, rate)
        yield Stream("", int(rate), [samples])
