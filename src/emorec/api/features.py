"""Features of one clip."""

import functools
import os
from pathlib import Path

import numpy as np

from emorec.config.files import find_conf
from emorec.config.options import read_feature_set
from emorec.data.extraction import read_speech
from emorec.errors import EmorecError
from emorec.features.band import Band
from emorec.features.base import FeatureSet
from emorec.features.front_end import prepare
from emorec.io.audio import Source, checked_samples
from emorec.io.audio.stream import Audio


def extract(
    audio: Audio, sample_rate: int | None = None, *, features: str = "turn_level", working_rate: int = 16000
) -> np.ndarray:
    """The features that the recipe would compute for a file or for samples at `sample_rate`.

    `features` is a name in conf/ or the path of a .conf file. `working_rate` is 16000 or 8000.
    """
    if working_rate not in (8000, 16000):
        raise EmorecError(f"working_rate is {working_rate}, and must be 8000 or 16000")
    if isinstance(audio, str | os.PathLike):
        speech = read_speech(Source(os.fspath(audio)), Band(working_rate))
    elif sample_rate is None:
        raise EmorecError("samples need their sample_rate")
    else:
        speech = prepare(checked_samples(audio, sample_rate), int(sample_rate), working_rate)
    return feature_set(features).extract(speech)


def feature_set(name: str) -> FeatureSet:
    path = find_conf(name, ".conf", ())
    return _read_once(path, path.stat().st_mtime_ns)


@functools.lru_cache
def _read_once(path: Path, changed: int) -> FeatureSet:
    return read_feature_set(str(path))
