"""How often the check for shared audio finds a copy or a cut, and how near other takes come to an alarm."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import soundfile

from emorec.evaluation.overlap import THRESHOLD, scored_pairs, shared_audio
from emorec.features.front_end import active_blocks, block_power
from emorec.features.landmarks import audio_print

Audio = tuple[np.ndarray, int]

CODINGS = {  # ffmpeg's output options, then the extension.
    "unaltered": "wav",
    "resampled to 8 kHz": "-ar 8000 wav",
    "resampled to 22.05 kHz": "-ar 22050 wav",
    "resampled to 44.1 kHz, inverted, 20 dB quieter": "-ar 44100 -af volume=-0.1 wav",
    "MP3, 64 kbit/s": "-b:a 64k mp3",
    "MP3, 16 kbit/s": "-b:a 16k mp3",
    "AAC, 48 kbit/s": "-b:a 48k m4a",
    "AAC, 16 kbit/s": "-b:a 16k m4a",
    "Opus, 24 kbit/s": "-b:a 24k -compression_level 3 opus",
    "Opus, 8 kbit/s": "-b:a 8k -compression_level 3 opus",
    "telephone band, mu-law": "-af highpass=300,lowpass=3400 -ar 8000 -c:a pcm_mulaw wav",
    "GSM": "-ar 8000 -c:a libgsm_ms wav",
}
NOISES = {"white noise at 20 dB SNR": (20, "wav"), "noise at 10 dB SNR, then MP3": (10, "-b:a 32k mp3")}
OVERLAPS = (0.5, 0.75, 1.0, 1.5, None)  # Seconds, or the whole clip.


def recoded(clips: list[np.ndarray], rate: int, coding: str) -> list[Audio]:
    """The clips after one pass through ffmpeg, which is slow to start. A pause takes up the codec's delay."""
    *options, extension = coding.split()
    padded = [np.pad(x / np.abs(x).max() / 2, (0, rate // 4)) for x in clips]
    with tempfile.TemporaryDirectory() as folder:
        original, coded, decoded = (Path(folder) / name for name in ("a.wav", f"b.{extension}", "c.wav"))
        soundfile.write(original, np.concatenate(padded), rate)
        subprocess.run(["ffmpeg", "-v", "error", "-i", original, *options, coded], check=True)
        subprocess.run(["ffmpeg", "-v", "error", "-i", coded, decoded], check=True)
        samples, new_rate = soundfile.read(decoded, dtype="float32")
    ends = np.cumsum([len(x) for x in padded]) * new_rate // rate
    return [(x, new_rate) for x in np.split(samples, ends[:-1])]


def noisy(x: np.ndarray, rate: int, snr: float) -> np.ndarray:
    power = block_power(x, rate // 100)
    level = np.sqrt(power[active_blocks(power)].mean()) / 10 ** (snr / 20)
    return x + np.random.default_rng(len(x)).normal(0, level, len(x))


def copies(clips: list[np.ndarray], rate: int) -> dict[str, list[Audio]]:
    return {name: recoded(clips, rate, coding) for name, coding in CODINGS.items()} | {
        name: recoded([noisy(x, rate, snr) for x in clips], rate, coding)
        for name, (snr, coding) in NOISES.items()
    }


def recall(clips: list[np.ndarray], rate: int, altered: list[Audio], seconds: float | None) -> float:
    """The percentage found when each clip ends `seconds` after its copy starts, in mid-speech."""
    heads, tails = [], []
    for x, (y, new_rate) in zip(clips, altered):
        middle = np.average(np.arange(len(x)), weights=np.abs(x)) / rate
        half = np.inf if seconds is None else seconds / 2
        heads.append(audio_print(x[: int(min((middle + half) * rate, len(x)))], rate))
        tails.append(audio_print(y[int(max(middle - half, 0) * new_rate) :], new_rate))
    return 100 * sum(i == j for i, j in shared_audio(heads, tails)) / len(clips)


def measure(clips: list[np.ndarray], rate: int) -> dict[str, tuple[float, ...]]:
    """For each kind of copy of these mono clips, the percentage found at each of OVERLAPS."""
    return {
        name: tuple(recall(clips, rate, altered, seconds) for seconds in OVERLAPS)
        for name, altered in copies(clips, rate).items()
    }


def nearest_miss(prints: list[np.ndarray]) -> float:
    """The most evidence, to within 1, for any pair of these clips that raises no alarm."""
    alarms = len(shared_audio(prints))
    return next(
        (n for n in range(int(THRESHOLD), 0, -1) if len(scored_pairs(prints, None, n)[0]) > alarms), 0
    )
