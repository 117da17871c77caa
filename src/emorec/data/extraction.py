"""From a block of recordings to its features."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from emorec.data.blocks import INTACT, read_block
from emorec.data.caches import latest
from emorec.data.inspection import audio_checksum, describe
from emorec.errors import AudioError, EmorecError, NoSpeechError
from emorec.features.augment import augmented
from emorec.features.band import Band, working_rate
from emorec.features.base import FeatureSet, Speech
from emorec.features.front_end import prepare
from emorec.io.audio import Source, read_audio


def read_speech(source: Source, band: Band, state: str = "") -> Speech:
    """With a `state`, the clip has been inspected, and must still be the same speech."""
    samples, own_rate = read_audio(source)
    try:
        if state and not state.startswith(f"{audio_checksum(samples)}@{own_rate}"):
            raise AudioError("it has changed since stage 1. Run again from there")
        try:
            return band.prepare(samples, own_rate, state.endswith(INTACT))
        except NoSpeechError:
            if not state:
                raise
            # Inspection heard speech in the clip's own band, and the folds count on it.
            return band.heard(prepare(samples, own_rate, working_rate(own_rate)))
    except AudioError as error:
        raise type(error)(f"{describe(source)}: {error}") from error


def extract_block(
    feature_set: FeatureSet, block: Path, band: Band, augmentation: str | None, allow_pipes: bool
) -> Iterator[tuple[str, np.ndarray]]:
    """The block's speech is kept for its other feature sets, with the analyses that they share."""
    clips = read_block(block, allow_pipes)
    copies: dict[str | None, list[Speech]] = latest(
        (block, band), lambda: {None: [read_speech(source, band, state) for _, state, source in clips]}
    )
    if augmentation and augmentation not in copies:
        copies[augmentation] = [augmented(speech, augmentation) for speech in copies[None]]
    arrays = map(feature_set.extract, copies[augmentation])
    return checked(zip((key for key, _, _ in clips), arrays), feature_set.yields, feature_set.name)


def checked(
    features: Iterator[tuple[str, np.ndarray]], yields: str, origin: object
) -> Iterator[tuple[str, np.ndarray]]:
    """As float32. Features from elsewhere may hold anything, and a vector may come as a matrix of one row."""
    width = None
    for key, given in features:
        array = np.asarray(given, np.float32)
        array = array[0] if yields == "vector" and array.shape[:-1] == (1,) else array
        width = width or (array.shape[-1] if array.size and array.ndim else None)
        if array.ndim != (1 if yields == "vector" else 2) or (len(array) and array.shape[-1] != width):
            raise EmorecError(
                f"{origin}: {key} has the shape {array.shape}, unlike the other clips' {yields}"
            )
        if not np.isfinite(array).all():
            raise EmorecError(f"{origin}: some features of {key} are NaN or infinite")
        yield key, array
