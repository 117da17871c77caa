"""Audio from files, commands and arrays, as (samples, channels) float32 with full scale at 1.

Float files and arrays keep their own scale, which may pass 1: clipping would distort them.
"""

import contextlib
import functools
import io
import os
import stat
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import IO, BinaryIO

import numpy as np
from numpy.typing import ArrayLike

from emorec.errors import AudioError, EmorecError
from emorec.io.audio.decoders import HEADERLESS, Decoder, check_finite, open_decoder
from emorec.io.audio.in_archive import latest_member
from emorec.stored import stored

MIN_RATE, MAX_RATE = 4_000, 384_000
MAX_CHANNELS = 32
MAX_CLIP_SECONDS = 10 * 60
MAX_CLIP_SAMPLES = 2**28  # Over all channels: 1 GiB in memory.
MAX_RECORDING_SECONDS = 24 * 3600
MAX_PIPE_BYTES = 2**32  # The most that a WAV can hold.
MAX_OVERSHOOT_SECONDS = 0.5  # As Kaldi's extract-segments.
BLOCK_SECONDS, MAX_BLOCK_SAMPLES = 4, 2**21
# Without the first, opening a named pipe would wait for ever. Windows has only the second.
OPEN_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


@stored
class Source:
    """Where one clip's audio is. Times are in seconds, and no `end` means the end of the recording."""

    location: str  # An absolute path, or a shell command if `pipe`.
    start: float = 0.0
    end: float | None = None
    pipe: bool = False
    channel: int | None = None  # Counted from 1. None takes them all.
    offset: int = 0  # Where the recording starts in a Kaldi archive, in bytes.

    @property
    def is_segment(self) -> bool:
        return self.start != 0 or self.end is not None


class AudioStream:
    """An open recording. Its errors name the file."""

    def __init__(self, source: Source) -> None:
        self.name = f"{source.location} |" if source.pipe else source.location
        self.name += f":{source.offset}" if source.offset else ""
        self._file: BinaryIO | None = None
        self._decoder = Decoder()
        if source.pipe:
            # Segments of one recording follow each other, and one run of its command serves them all.
            run = _latest_output if source.is_segment else _latest_output.__wrapped__
            output = run(source.location, (os.getpid(), threading.get_ident()))
            descriptor = os.dup(output.fileno())
            if not source.is_segment:
                output.close()
        try:
            if source.offset:
                state = Path(source.location).stat().st_mtime_ns, os.getpid(), threading.get_ident()
                descriptor = os.dup(latest_member(source.location, source.offset, state).fileno())
            elif not source.pipe:
                descriptor = os.open(source.location, OPEN_FLAGS)
            status = os.fstat(descriptor)
            if not stat.S_ISREG(status.st_mode):
                os.close(descriptor)
                raise AudioError(
                    "a folder, not a file" if stat.S_ISDIR(status.st_mode) else "not a regular file"
                )
            self._file = io.FileIO(descriptor)  # It has no name, so no decoder goes by the extension.
            bare = None if source.pipe else HEADERLESS.get(Path(source.location).suffix.lower())
            self._decoder = open_decoder(self._file, status.st_size, source.pipe, bare)
            self.rate, self.channels = self._decoder.rate, self._decoder.channels
            _check_layout(self._decoder.frames, self.rate, self.channels)
        except (AudioError, OSError) as error:
            self.close()
            raise self._named(error) from None

    def __enter__(self) -> AudioStream:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._decoder.close()
        if self._file:
            self._file.close()

    def blocks(self) -> Iterator[np.ndarray]:
        """The recording, once, as (n, channels) arrays of a few seconds."""
        size, total = min(BLOCK_SECONDS * self.rate, MAX_BLOCK_SAMPLES // self.channels), 0
        try:
            while len(block := self._decoder.read(size)):
                total += len(block)
                _check_layout(total, self.rate, self.channels)
                yield block
            if not total:
                raise AudioError("it holds no samples")
        except (AudioError, OSError) as error:
            raise self._named(error) from None

    def clip(self, start: float, end: float | None) -> np.ndarray:
        """The samples from `start` up to `end`, rounded and clipped as by Kaldi's extract-segments."""
        try:
            if not 0 <= start < (MAX_RECORDING_SECONDS if end is None else end) < np.inf:
                raise AudioError(
                    f"a segment cannot run from {start:g} s to {'the end' if end is None else end}"
                )
            most = min(MAX_CLIP_SECONDS * self.rate, MAX_CLIP_SAMPLES // self.channels)
            first = int(start * self.rate + 0.5)
            wanted = self._decoder.frames - first if end is None else int(end * self.rate + 0.5) - first
            if wanted <= most:
                if first:
                    self._decoder.seek(first)
                samples = self._decoder.read(most + 1 if end is None else wanted)
            if wanted > most or len(samples) > most:
                raise AudioError(
                    f"too long: the limit for one clip is {most / self.rate / 60:.3g} minutes. "
                    "Cut it into clips with `start` and `end`"
                )
            if not len(samples):
                raise AudioError(
                    f"it holds no samples from {start:g} s on" if start else "it holds no samples"
                )
            if end is not None and wanted - len(samples) > MAX_OVERSHOOT_SECONDS * self.rate:
                length = (first + len(samples)) / self.rate
                raise AudioError(f"a segment ends at {end:g} s, but the recording ends at {length:.2f} s")
        except (AudioError, OSError) as error:
            raise self._named(error) from None
        return samples

    def _named(self, error: AudioError | OSError) -> AudioError:
        return AudioError(f"{self.name}: {error.strerror if isinstance(error, OSError) else error}")


def read_audio(source: Source) -> tuple[np.ndarray, int]:
    """One clip as (n, channels) float32, and its rate."""
    with AudioStream(source) as stream:
        return one_channel(stream.clip(source.start, source.end), source.channel, stream.name), stream.rate


def one_channel(samples: np.ndarray, channel: int | None, name: str) -> np.ndarray:
    """(n, 1) from (n, channels), counting from 1. With no `channel`, all of them."""
    if channel is None:
        return samples
    if not 1 <= channel <= samples.shape[1]:
        raise AudioError(f"{name}: no channel {channel}; channels run from 1 to {samples.shape[1]}")
    return samples[:, channel - 1 : channel]


def open_audio(path: Path) -> AudioStream:
    """Opens a recording of any length, for a `with` block that reads its `blocks()`."""
    return AudioStream(Source(str(path)))


def header_seconds(path: Path) -> float:
    """The length of a recording as its header has it, or 0 where there is none to read."""
    with contextlib.suppress(AudioError), open_audio(path) as stream:
        return stream._decoder.frames / stream.rate
    return 0.0


def checked_samples(samples: ArrayLike, rate: int) -> np.ndarray:
    """An array of any number type, (n,), (n, channels) or (channels, n), as (n, channels) float32."""
    try:
        array = np.asarray(samples)
    except ValueError:
        raise AudioError("the samples are not an array: its rows differ in length") from None
    if array.dtype.kind not in "iuf":
        raise AudioError(f"the samples must be integers or floats, not {array.dtype}")
    if array.ndim not in (1, 2) or not array.size:
        raise AudioError(f"the samples must have the shape (n,) or (n, channels), not {array.shape}")
    if not isinstance(rate, int | float | np.integer | np.floating) or rate % 1:
        raise AudioError(f"the sample rate must be a whole number of Hz, not {rate!r}")
    array = array.reshape(len(array), -1)
    if array.shape[1] > len(array):
        array = array.T
    _check_layout(len(array), rate, array.shape[1])
    if array.dtype.kind == "f":
        with np.errstate(over="ignore"):
            return check_finite(np.ascontiguousarray(array, dtype=np.float32))
    bits = 8 * array.itemsize
    if bits == 64:  # No audio is that wide: this is a list of Python integers.
        peak = max(int(array.max()), -1 - int(array.min()))
        bits = next(width for width in (16, 32, 64) if peak < 2 ** (width - 1) or width == 64)
    scaled = np.multiply(array, 2.0 ** (1 - bits), dtype=np.float32, order="C")
    if array.dtype.kind == "u":
        scaled -= 1
    return scaled


def _check_layout(frames: int, rate: int, channels: int) -> None:
    if not MIN_RATE <= rate <= MAX_RATE:
        raise AudioError(f"the sample rate is {rate} Hz, and must be from {MIN_RATE} to {MAX_RATE}")
    if channels > MAX_CHANNELS:
        raise AudioError(f"{channels} channels, and the limit is {MAX_CHANNELS}")
    if frames > MAX_RECORDING_SECONDS * rate:
        raise AudioError(f"too long: the limit for one recording is {MAX_RECORDING_SECONDS // 3600} hours")


@functools.lru_cache(maxsize=1)
def _latest_output(command: str, reader: tuple[int, int]) -> IO[bytes]:
    """Runs a command into a nameless file. `reader` keeps processes and threads from sharing that file."""
    with contextlib.ExitStack() as on_failure, tempfile.TemporaryFile() as log:
        output = on_failure.enter_context(tempfile.TemporaryFile())
        with subprocess.Popen(
            ["bash", "-o", "pipefail", "-c", command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
        ) as process:
            assert process.stdout
            while block := process.stdout.read(2**20):
                output.write(block)
                if output.tell() > MAX_PIPE_BYTES:
                    process.kill()
                    raise EmorecError(f"the command `{command}` printed more than {MAX_PIPE_BYTES} bytes")
        if process.returncode or not output.tell():
            log.seek(max(log.seek(0, os.SEEK_END) - 2000, 0))
            outcome = (
                f"failed with exit code {process.returncode}" if process.returncode else "printed nothing"
            )
            raise EmorecError(
                f"the command `{command}` {outcome}\n{log.read().decode(errors='replace')}".strip()
            )
        output.flush()
        on_failure.pop_all()
    return output
