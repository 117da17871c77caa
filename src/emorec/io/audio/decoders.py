"""From an open file to samples, by `wave`, libsndfile or FFmpeg, whichever suits what the file holds.

Neither libsndfile nor FFmpeg complains of a file that was cut short, so each decoder checks for that.
"""

import contextlib
import io
import itertools
import os
import re
import wave
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from emorec.errors import AudioError

HEAD_BYTES = 4096
OGG_PAGE_BYTES = 65307  # At most.
SIZE_IN_LOG = re.compile(r"(?im)^ *(?:riff|form|ssnd|data)(?: size)? *: (\d+)(?: \(should be (\d+)\))?$")
TRUNCATED = "truncated: it holds less audio than its header promises"


class Bare(NamedTuple):
    """What a header would say of samples that have none."""

    rate: int = 8000
    channels: int = 1
    coding: str = "PCM_16"  # As libsndfile names it.


# By the extensions that telephone exchanges, such as Asterisk, give them.
HEADERLESS = {
    **dict.fromkeys((".ulaw", ".mulaw", ".ul", ".pcmu"), Bare(coding="ULAW")),
    **dict.fromkeys((".alaw", ".al", ".pcma"), Bare(coding="ALAW")),
    ".gsm": Bare(coding="GSM610"),
    ".sln": Bare(),
    **{f".sln{rate // 1000}": Bare(rate) for rate in (12000, 16000, 24000, 32000, 44100, 48000, 96000)},
}
HEADERS = (b"RIFF", b".snd", b"NIST", b"fLaC", b"OggS")  # These count for more than a name.


class Decoder:
    """Reads one recording from start to end. Its errors leave naming the file to the caller."""

    rate: int
    channels: int
    frames: int  # As the header has it; 0 where it does not say.

    def seek(self, frame: int) -> None:
        """Called at most once, before any read. Past the end, reads give nothing."""
        raise NotImplementedError

    def read(self, frames: int) -> np.ndarray:
        """(n, channels) float32, with n < `frames` only at the end."""
        raise NotImplementedError

    def close(self) -> None:
        pass


def open_decoder(file: BinaryIO, size: int, piped: bool, bare: Bare | None = None) -> Decoder:
    """The decoder for an unbuffered file of `size` bytes. A `piped` WAV may misstate its length."""
    head = _read_at(file, 0, HEAD_BYTES)
    if not head:
        raise AudioError("the file is empty")
    if head.startswith(b"version https://git-lfs"):
        raise AudioError("a Git LFS pointer, not the audio; fetch it with `git lfs pull`")
    if bare and not head.startswith(HEADERS):
        return _headerless(file, head, bare)
    try:
        return Pcm16(file, size, head)
    except wave.Error, EOFError, RuntimeError:
        import soundfile

    if head.startswith(b"OggS") and _ogg_has_several_ends(file, size, head):
        return Ffmpeg(file)  # libsndfile stops at the first.
    riff_size = int.from_bytes(head[4:8], "little") + 8 if head.startswith(b"RIFF") else 0
    may_misstate = piped and riff_size
    file.seek(0)
    try:
        sound = soundfile.SoundFile(os.dup(file.fileno()))  # libsndfile closes a file that it rejects.
    except soundfile.LibsndfileError as error:
        if not may_misstate and _exceeds(riff_size, size):
            raise AudioError(TRUNCATED) from None
        known = error.code != 1 or head[4:8] == b"ftyp"
        return Ffmpeg(file) if known else Ffmpeg(file, "not audio, or in an unknown format")
    with contextlib.ExitStack() as unless_used:
        unless_used.enter_context(sound)
        if not may_misstate and _is_cut_short(sound, head):
            raise AudioError(TRUNCATED)
        # libsndfile stops early at a length that it guessed, or that a recorder never wrote.
        guessed = sound.subtype.startswith("MPEG") and not _has_xing_header(file, head)
        if guessed or (not sound.frames and (may_misstate or riff_size not in (0, size))):
            return Ffmpeg(file)
        unless_used.pop_all()
    return Libsndfile(sound)


def _headerless(file: BinaryIO, head: bytes, bare: Bare) -> Decoder:
    import soundfile

    if bare.coding == "GSM610" and any(byte >> 4 != 0xD for byte in head[::33]):
        raise AudioError("not GSM 06.10: its frames lack their signature")
    file.seek(0)
    with _damage(soundfile.LibsndfileError):
        return Libsndfile(
            soundfile.SoundFile(os.dup(file.fileno()), "r", *bare, endian="LITTLE", format="RAW")
        )


def from_pcm16(data: bytes, channels: int) -> np.ndarray:
    """(n, channels) float32 from the whole frames among little-endian bytes."""
    samples = np.frombuffer(data, "<i2", len(data) // (2 * channels) * channels).astype(np.float32)
    samples *= np.float32(2**-15)
    return samples.reshape(-1, channels)


def _read_at(file: BinaryIO, offset: int, count: int) -> bytes:
    file.seek(offset)
    return file.read(count)


def _exceeds(promised: int, held: int) -> bool:
    """Padding aside. A program that streams cannot know the length, and promises about 2 or 4 GiB."""
    return promised > held + 8 and min(abs(promised - 2**31), abs(promised - 2**32)) > 2**25


def _is_cut_short(sound: Any, head: bytes) -> bool:
    if sound.format == "NIST" and (count := re.search(rb"sample_count -i (\d+)", head)):
        return int(count[1]) > sound.frames
    # libsndfile logs the sizes that it corrects. The last is the samples', unless tags filled the log.
    sizes = SIZE_IN_LOG.findall(sound.extra_info)[0 if sound.format in ("W64", "RF64") else -1 :]
    return any(held and _exceeds(int(promised), int(held)) for promised, held in sizes)


def _ogg_has_several_ends(file: BinaryIO, size: int, head: bytes) -> bool:
    """Two last pages, or the last page of another stream than the first. That page must be whole."""
    tail = _read_at(file, max(size - 2 * OGG_PAGE_BYTES, 0), 2 * OGG_PAGE_BYTES)
    page = tail[max(tail.rfind(b"OggS\0"), 0) :]
    if len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]]):
        raise AudioError(TRUNCATED)
    return page[14:18] != head[14:18] or len(re.findall(rb"OggS\0[\4\5]", tail)) > 1


def _has_xing_header(file: BinaryIO, head: bytes) -> bool:
    tag = 10 + sum(byte << 7 * n for n, byte in enumerate(head[9:5:-1])) if head.startswith(b"ID3") else 0
    position, frame = file.tell(), _read_at(file, tag, 48)
    file.seek(position)  # libsndfile shares it.
    return b"Xing" in frame or b"Info" in frame


class Pcm16(Decoder):
    """Nearly every corpus is 16-bit WAV, and opening a clip with libsndfile costs more than reading it."""

    def __init__(self, file: BinaryIO, size: int, head: bytes) -> None:
        header = wave.Wave_read(stream := io.BytesIO(head))
        self.rate, self.channels, self.frames = (
            header.getframerate(),
            header.getnchannels(),
            header.getnframes(),
        )
        self.file, self.offset, self.width = file, stream.tell(), 2 * self.channels
        self.end = self.offset + self.frames * self.width
        if header.getsampwidth() != 2 or not self.offset < self.end <= size:
            raise wave.Error("not a whole 16-bit WAV")

    def seek(self, frame: int) -> None:
        self.offset = min(self.offset + frame * self.width, self.end)

    def read(self, frames: int) -> np.ndarray:
        count = min(frames * self.width, self.end - self.offset)
        if len(data := _read_at(self.file, self.offset, count)) < count:
            raise AudioError(TRUNCATED)
        self.offset += count
        return from_pcm16(data, self.channels)


class Libsndfile(Decoder):
    def __init__(self, sound: Any) -> None:
        self.sound, self.rate, self.channels, self.position = sound, sound.samplerate, sound.channels, 0
        self.frames = 0 if sound.frames == 2**63 - 1 else sound.frames
        # soundfile would seek after every read, and each seek puts a click into an MP3.
        self.can_seek, sound.seekable = sound.seekable(), bool

    def seek(self, frame: int) -> None:
        # An MP3 frame borrows bits from earlier ones, and is silent if those were not decoded.
        start = frame - 2 * self.rate * self.sound.subtype.startswith("MPEG")
        if 0 < self.frames <= frame:
            self.position = self.frames
        elif self.can_seek and start > 0:  # Telephone codings, such as GSM, cannot.
            with _damage(RuntimeError):
                self.position = self.sound.seek(start)
        while self.position < frame and len(self.read(min(frame - self.position, 2**16))):
            pass

    def read(self, frames: int) -> np.ndarray:
        frames = min(frames, self.frames - self.position) if self.frames else frames
        with _damage(RuntimeError):
            samples = self.sound.read(frames, dtype="float32", always_2d=True)
        self.position += len(samples)
        if len(samples) < frames and self.frames:
            raise AudioError(TRUNCATED)
        return check_finite(samples)

    def close(self) -> None:
        self.sound.close()


class Ffmpeg(Decoder):
    """The first audio track of a container, through PyAV."""

    # No playlists, which would open other files. FFmpeg can only estimate the length of the second kind.
    TIMED = "mov,matroska,asf,avi,caf,flac,flv,nistsphere,ogg,wv"
    UNTIMED = "aac,amr,mp3,mpeg,mpegts,wav"
    UNSEEKABLE = ("shorten", "g722")
    SLACK_SECONDS = 0.2  # Containers count an encoder's delay in their length, or not.

    def __init__(self, file: BinaryIO, complaint: str = "truncated or damaged") -> None:
        import av

        allowed = {"format_whitelist": f"{self.TIMED},{self.UNTIMED}", "protocol_whitelist": "none"}
        self.frame_size = 2**14 if file.seekable() else None
        if file.seekable():
            file.seek(0)
        else:  # Live audio cannot wait while seconds of it are studied.
            allowed |= {"probesize": "4096", "analyzeduration": "1"}
            allowed["format_whitelist"] += ",aiff,au,w64"  # In a file, libsndfile reads these.
        try:
            self.container = av.open(file, "r", container_options=allowed)
        except av.FFmpegError, OSError:
            raise AudioError(complaint) from None
        if not (tracks := [track for track in self.container.streams.audio if track.codec_context]):
            raise AudioError("it has no audio track in a known coding")
        self.track = track = tracks[0]
        seconds = track.duration * track.time_base if track.duration else (self.container.duration or 0) / 1e6
        self.seconds = 0 if self.container.format.name in self.UNTIMED.split(",") else seconds
        if (first := self._restart()) is None:
            raise AudioError("it holds no samples")
        self.rate, self.layout, self.origin = first.sample_rate, first.layout, first.time or 0
        self.channels, self.frames = first.layout.nb_channels, round(self.seconds * self.rate)
        self.pending = np.empty((0, self.channels), np.float32)

    def _restart(self) -> Any:
        """Decodes from wherever the container is, and returns the first frame."""
        frames = self._decoded()
        first = next(frames, None)
        self.blocks = self._converted(itertools.chain([first] if first else [], frames))
        return first

    def _decoded(self) -> Iterator[Any]:
        import av

        reached = decoded = 0.0
        with _damage(av.FFmpegError):
            for packet in self.container.demux():  # The stated length may be that of the pictures.
                reached = max(
                    reached, ((packet.pts or 0) + (packet.duration or 0)) * float(packet.time_base or 0)
                )
                if packet.stream is not self.track:
                    continue
                if packet.is_corrupt and self.seconds:
                    raise AudioError(TRUNCATED)
                for frame in self._frames_of(packet):
                    decoded += frame.samples / frame.sample_rate
                    yield frame
        if max(reached, decoded) < self.seconds - self.SLACK_SECONDS:
            raise AudioError(TRUNCATED)

    def _frames_of(self, packet: Any) -> list[Any]:
        import av

        codec = self.track.codec_context
        # FFmpeg lacks AMR's comfort noise, so each short packet of a pause becomes 20 ms of silence.
        if codec.name in ("amrnb", "amrwb") and 0 < packet.size <= 6:
            zeros = np.zeros((1, codec.sample_rate // 50), np.float32)
            pause = av.AudioFrame.from_ndarray(zeros, "fltp", "mono")
            pause.sample_rate, pause.pts, pause.time_base = codec.sample_rate, packet.pts, packet.time_base
            return [pause]
        return packet.decode()

    def _converted(self, frames: Iterator[Any]) -> Iterator[np.ndarray]:
        """The layout may change along a track, and each stretch is brought to the first one's."""
        import av

        for _, stretch in itertools.groupby(frames, lambda f: (f.format.name, f.layout.name, f.sample_rate)):
            resampler = av.AudioResampler("flt", self.layout, self.rate, frame_size=self.frame_size)
            for frame in itertools.chain(stretch, [None]):
                with _damage(av.FFmpegError):
                    yield from (x.to_ndarray().reshape(-1, self.channels) for x in resampler.resample(frame))

    def seek(self, frame: int) -> None:
        import av

        position, run_up = 0, frame // self.rate - 1  # In seconds. Lossy codecs need one.
        if run_up > 0 and self.track.codec_context.name not in self.UNSEEKABLE:
            for seconds in (run_up, 0):  # A container may land too late, or not tell where.
                with _damage(av.FFmpegError):
                    self.container.seek(
                        int((self.origin + seconds) / self.track.time_base), stream=self.track
                    )
                time = getattr(self._restart(), "time", np.inf)  # Past the end there is no frame.
                position = frame if time == np.inf else round(((time or 0) - self.origin) * self.rate)
                if time is not None and position <= frame:
                    break
        while position < frame and (count := len(self.read(min(frame - position, 2**16)))):
            position += count

    def read(self, frames: int) -> np.ndarray:
        parts, count = [self.pending], len(self.pending)
        while count < frames and (block := next(self.blocks, None)) is not None:
            parts.append(block)
            count += len(block)
        samples, self.pending = np.split(np.concatenate(parts), [frames])
        return check_finite(samples)

    def close(self) -> None:
        self.container.close()


@contextlib.contextmanager
def _damage(kind: type[Exception]) -> Iterator[None]:
    try:
        yield
    except kind as error:
        raise AudioError(f"truncated or damaged ({getattr(error, 'strerror', error)})") from None


def check_finite(samples: np.ndarray) -> np.ndarray:
    if not np.isfinite(samples).all():
        raise AudioError("some samples are NaN or infinite")
    return samples
