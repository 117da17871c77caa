"""Reading every clip once, to find what is unusable, what is identical and what has changed."""

import contextlib
import hashlib
import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xxhash

from emorec.errors import AudioError
from emorec.features.band import working_rate
from emorec.features.front_end import prepare, to_mono
from emorec.features.landmarks import audio_print
from emorec.features.recording import CEPSTRA, voice_print
from emorec.features.traits import bandwidth, level
from emorec.io import hdf5
from emorec.io.audio import Source, read_audio


class Inspected(NamedTuple):
    digest: str = ""  # Of the samples; empty for a clip that cannot be used.
    rate: int = 0
    seconds: float = 0.0
    speech_seconds: float = 0.0
    level: float = 0.0
    bandwidth: float = 0.0
    coding: str = ""
    intact: bool = False
    checksum: str = ""
    problem: str = ""
    unread: bool = False  # The cause may lie outside the file, so each run tries again.


def audio_digest(samples: np.ndarray) -> str:
    return hashlib.sha256(np.ascontiguousarray(samples).data).hexdigest()[:16]


def audio_checksum(samples: np.ndarray) -> str:
    """For the check at each later reading. Models store the digest, which is ten times as slow."""
    return xxhash.xxh3_64_hexdigest(np.ascontiguousarray(samples).data)


def describe(source: Source) -> str:
    parts = [f"channel {source.channel}"] if source.channel else []
    parts += [f"from {source.start:g} s"] if source.is_segment else []
    return f"{source.location} ({', '.join(parts)})" if parts else source.location


def inspect(source: Source) -> tuple[Inspected, np.ndarray, np.ndarray]:
    """With the clip's audio print, and its voice print."""
    nothing = np.zeros(0, np.uint32), np.zeros(CEPSTRA, np.float32)
    try:
        samples, rate = read_audio(source)
    except AudioError as error:
        return Inspected(problem=str(error), unread=True), *nothing
    try:
        speech = prepare(samples, rate, working_rate(rate))
    except AudioError as error:
        return Inspected(problem=f"{describe(source)}: {error}"), *nothing
    mono, lengths = to_mono(samples), (len(samples) / rate, len(speech.samples) / speech.rate)
    coding = f"{_format(source)}, {rate} Hz, {samples.shape[1]} channels"
    measures = (*lengths, level(mono, rate), bandwidth(mono, rate))
    found = Inspected(audio_digest(samples), rate, *measures, coding, speech.intact, audio_checksum(samples))
    return found, audio_print(mono, rate), voice_print(speech)


def _format(source: Source) -> str:
    import soundfile

    with (
        contextlib.suppress(soundfile.LibsndfileError),
        soundfile.SoundFile(os.fsencode(source.location)) as file,
    ):
        return f"{file.format} {file.subtype}"
    return "other"


def source_state(source: Source) -> str:
    """Changes when the recording's file does; for a command, when any file that it names does."""
    names = [source.location]
    if source.pipe:
        with contextlib.suppress(ValueError):
            names = shlex.split(source.location)
    states = []
    for name in names:
        with contextlib.suppress(OSError):
            status = os.stat(name)  # noqa: PTH116 (pathlib is several times slower, on every clip)
            states.append((status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return hashlib.sha256(repr(states).encode()).hexdigest()[:16]


def read_voices(files: Sequence[str]) -> np.ndarray:
    return np.vstack([hdf5.load(Path(file))[3] for file in files])


def read_prints(files: Sequence[str]) -> list[np.ndarray]:
    blocks = (hdf5.load(Path(file)) for file in files)
    return [one for _, prints, ends, _ in blocks for one in np.split(prints, ends[:-1])]


def inspect_block(sources: Sequence[Source]) -> tuple[Any, ...]:
    """A row for each clip, the audio prints end to end, where each of those ends, and the voice prints."""
    rows, prints, voices = zip(*map(inspect, sources))
    return rows, np.concatenate(prints), np.cumsum([len(one) for one in prints]), np.array(voices)


def read_inspected(path: Path) -> list[Inspected]:
    return [Inspected(*row) for row in hdf5.load(path)[0]]
