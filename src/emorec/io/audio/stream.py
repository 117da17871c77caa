"""The one input of prediction: blocks of samples, whatever they come from."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from emorec.errors import AudioError, EmorecError
from emorec.io.audio import (
    BLOCK_SECONDS,
    MAX_BLOCK_SAMPLES,
    MAX_CHANNELS,
    _check_layout,
    checked_samples,
    open_audio,
)
from emorec.io.audio.decoders import HEADERLESS, Bare, Decoder, open_decoder

Audio = str | os.PathLike[str] | ArrayLike
LIVE_BLOCKS_PER_SECOND = 20


class Stream(NamedTuple):
    file: str  # Empty where there is none.
    rate: int
    blocks: Iterable[np.ndarray]  # (n, channels) float32, to be read once.
    live: bool = False  # Reading ahead may mean waiting.
    seconds: float = 0.0  # As the header has it; 0 where it does not say.

    @property
    def name(self) -> str:
        return self.file or "the samples"


@contextlib.contextmanager
def open_stream(audio: Audio, rate: int | None, bare: Bare | None = None) -> Iterator[Stream]:
    """Of a file, or of samples at `rate`. `bare` describes a file that has no header."""
    if not isinstance(audio, str | os.PathLike):
        if rate is None:
            raise EmorecError("samples need their sample_rate")
        samples = checked_samples(audio, rate)
        size = BLOCK_SECONDS * int(rate)
        yield Stream("", int(rate), np.split(samples, range(size, len(samples), size)))
    elif (bare := bare or HEADERLESS.get(Path(audio).suffix.lower())) and Path(audio).is_file():
        with named(os.fspath(audio)):
            file = Path(audio).open("rb", buffering=0)  # noqa: SIM115
        with file, file_stream(file, os.fspath(audio), bare) as stream:
            yield stream
    else:
        with open_audio(Path(audio)) as recording:
            yield Stream(os.fspath(audio), recording.rate, recording.blocks())


@contextlib.contextmanager
def file_stream(file: BinaryIO, name: str, bare: Bare | None = None, piped: bool = False) -> Iterator[Stream]:
    """Of an open, unbuffered file. Its `name` is only for rows and errors."""
    with named(name):
        decoder = open_decoder(file, file.seek(0, os.SEEK_END), piped, bare)
    with contextlib.closing(decoder):
        yield decoded(decoder, name, live=False)


def decoded(decoder: Decoder, name: str, live: bool) -> Stream:
    rate, channels = decoder.rate, decoder.channels
    with named(name):
        _check_layout(decoder.frames, rate, channels)
    size = (
        rate // LIVE_BLOCKS_PER_SECOND if live else min(BLOCK_SECONDS * rate, MAX_BLOCK_SAMPLES // channels)
    )

    def blocks() -> Iterator[np.ndarray]:
        with named(name):
            if not len(block := decoder.read(size)):
                raise AudioError("it holds no samples")
            while len(block):
                yield block
                block = decoder.read(size)

    return Stream(name, rate, blocks(), live, decoder.frames / rate)


def live_stream(blocks: Iterable[ArrayLike], rate: int) -> Stream:
    """Of arrays of any number type and length, (n,) or (n, channels), that may be yet to come."""
    checked_samples([0], rate)

    def checked() -> Iterator[np.ndarray]:
        channels = 0
        for block in map(np.asarray, blocks):
            if not block.size:
                yield from [np.empty((0, channels), np.float32)] * bool(channels)
                continue
            # A copy, because a sound card's driver fills the same buffer again.
            samples = checked_samples(block, rate).copy()
            if (
                block.ndim == 2 and len(block) < block.shape[1] <= MAX_CHANNELS
            ):  # Fewer samples than channels.
                samples = samples.T
            if samples.shape[1] != (channels := channels or samples.shape[1]):
                raise AudioError(f"a block has {samples.shape[1]} channels, and the first had {channels}")
            yield samples

    # A list is all there, as a file is.
    return Stream("", int(rate), checked(), live=not isinstance(blocks, list | tuple))


@contextlib.contextmanager
def named(name: str) -> Iterator[None]:
    try:
        yield
    except (AudioError, OSError) as error:
        raise AudioError(f"{name}: {error.strerror if isinstance(error, OSError) else error}") from None
