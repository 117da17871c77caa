"""Audio from a pipe, which may be a whole file or may be live."""

import contextlib
import io
import os
import queue
import tempfile
import threading
import time
import wave
from collections.abc import Iterator
from typing import Any, BinaryIO, cast

import numpy as np

from emorec.errors import AudioError
from emorec.io.audio import MAX_PIPE_BYTES
from emorec.io.audio.decoders import Bare, Decoder, Ffmpeg, _exceeds, from_pcm16
from emorec.io.audio.stream import Stream, decoded, file_stream, named

# A pipe that ends this soon after its first byte is read as the file that it is.
WHOLE_WITHIN_SECONDS, WHOLE_WITHIN_BYTES = 0.4, 2**26
CHUNK_BYTES = 2**16


class Pipe:
    """Read by a thread, since only POSIX can wait on a pipe with a time limit."""

    def __init__(self, descriptor: int) -> None:
        self._chunks: queue.Queue[bytes | OSError] = queue.Queue(2)
        self._held: bytes | None = None  # Empty once the pipe has ended.
        threading.Thread(target=self._pump, args=[descriptor], daemon=True).start()

    def _pump(self, descriptor: int) -> None:
        try:
            while chunk := os.read(descriptor, CHUNK_BYTES):
                self._chunks.put(chunk)
            self._chunks.put(b"")
        except OSError as error:
            self._chunks.put(error)

    def read(self, size: int = CHUNK_BYTES, timeout: float | None = None) -> bytes:
        """Raises `queue.Empty` if nothing comes in time."""
        chunk = self._chunks.get(timeout=timeout) if self._held is None else self._held
        if isinstance(chunk, OSError):
            self._held = b""
            raise chunk
        self._held = (chunk[size:] or None) if chunk else b""
        return chunk[:size]


@contextlib.contextmanager
def pipe_stream(descriptor: int, name: str, bare: Bare | None = None) -> Iterator[Stream]:
    pipe = Pipe(descriptor)
    with tempfile.TemporaryFile(buffering=0) as spool:
        with named(name):
            is_whole = _spooled(pipe, spool)
        if is_whole:
            with file_stream(spool, name, bare, piped=True) as stream:
                yield stream
        else:
            with named(name):
                decoder = _live_decoder(spool, pipe, bare)
            with contextlib.closing(decoder):
                yield decoded(decoder, name, live=True)


def _spooled(pipe: Pipe, spool: BinaryIO) -> bool:
    """Copies what comes at once, and tells whether that was all. An MP4 may have its index at its end."""
    chunk = pipe.read()
    deadline, needs_end = time.monotonic() + WHOLE_WITHIN_SECONDS, chunk[4:8] == b"ftyp"
    while chunk:
        spool.write(chunk)
        if spool.tell() > MAX_PIPE_BYTES:
            raise AudioError(f"an MP4 in a pipe may hold at most {MAX_PIPE_BYTES >> 30} GiB")
        left = deadline - time.monotonic()
        if not needs_end and (left < 0 or spool.tell() > WHOLE_WITHIN_BYTES):
            return False
        try:
            chunk = pipe.read(timeout=None if needs_end else left)
        except queue.Empty:
            return False
    return True


class Joined(io.RawIOBase):
    """The spool and then the pipe. While it `keeps`, it can be read again from the start."""

    def __init__(self, spool: BinaryIO, pipe: Pipe) -> None:
        self.spool, self.pipe, self.keeps = spool, pipe, True
        spool.seek(0)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not (data := self.spool.read(len(buffer))):
            data = self.pipe.read(len(buffer))
            if self.keeps:
                self.spool.write(data)
        buffer[: len(data)] = data
        return len(data)


def _live_decoder(spool: BinaryIO, pipe: Pipe, bare: Bare | None) -> Decoder:
    file = io.BufferedReader(source := Joined(spool, pipe), CHUNK_BYTES)
    try:
        header = None if bare and file.peek(4)[:4] != b"RIFF" else wave.Wave_read(file)
        if header and header.getsampwidth() != 2:
            raise wave.Error("not 16 bits")
    except wave.Error, EOFError, RuntimeError:
        source = Joined(spool, pipe)
        source.keeps = False
        return Ffmpeg(cast(BinaryIO, source), "not audio in a known format. Bare samples need --raw-rate")
    source.keeps = False
    if header:
        frames, channels = header.getnframes(), header.getnchannels()
        return LivePcm16(file, header.getframerate(), channels, frames * _exceeds(2 * channels * frames, 0))
    assert bare
    return LivePcm16(file, bare.rate, bare.channels, 0)


class LivePcm16(Decoder):
    def __init__(self, file: BinaryIO, rate: int, channels: int, frames: int) -> None:
        self.file, self.rate, self.channels, self.frames, self.position = file, rate, channels, frames, 0

    def read(self, frames: int) -> np.ndarray:
        frames = min(frames, self.frames - self.position) if self.frames else frames
        samples = from_pcm16(self.file.read(2 * self.channels * frames), self.channels)
        self.position += len(samples)
        return samples
