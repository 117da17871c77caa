"""The demo corpus: synthetic source-filter speech, in several voices and four speaking styles.

No person spoke it and it shows no real emotion. It exercises every stage; its scores say nothing
about real speech.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from emorec.io.atomic import atomic_path, write_text

HOP_SECONDS = 0.01
VOWELS = np.array(  # The first three formants, in Hz.
    [[730, 1100, 2450], [530, 1850, 2500], [290, 2250, 3000], [500, 850, 2400], [320, 800, 2250]]
)
SCHWA = np.array([500, 1500, 2500])
FIXED_FORMANTS = (3600.0, 4700.0)
BANDWIDTHS = (80, 110, 160, 250, 400)


class Style(NamedTuple):
    """How a clip is spoken. Each trait is 0 for the voice at rest, and about 1 at its most."""

    pitch: float
    melody: float  # The size of the pitch accents.
    tempo: float
    effort: float  # A flatter spectrum, less breath and sharper onsets.
    clarity: float  # How far the vowels lie from schwa.
    smile: float  # Spread lips shorten the vocal tract, and the phrase ends higher.


STYLES = {
    "angry": Style(0.7, 0.3, 0.6, 1.0, 0.7, -0.5),
    "happy": Style(0.9, 1.0, 0.3, 0.3, 0.3, 0.9),
    "neutral": Style(0.0, 0.0, 0.0, 0.0, 0.0, 0.0),
    "sad": Style(-0.4, -0.7, -0.8, -0.8, -0.8, -0.3),
}
# Each voice has its habits and each clip its whims, so the styles overlap.
HABIT_SPREAD = 0.12
WHIM_SPREAD = 0.22


def synthesise_demo(folder: Path, speakers: int = 6, clips_per_class: int = 6) -> Path:
    """Writes whichever clips `folder` lacks, then the table that lists them, and returns the table."""
    rows = ["file,speaker,emotion"]
    for voice in range(speakers):
        speaker = f"voice{voice + 1}"
        for style in STYLES:
            for take in range(clips_per_class):
                name = f"wav/{speaker}_{style}_{take + 1}.wav"
                if not (folder / name).exists():
                    with atomic_path(folder / name) as partial, partial.open("wb") as stream:
                        soundfile.write(stream, synthesise_clip(voice, style, take), 16000, format="WAV")
                rows.append(f"{name},{speaker},{style}")
    write_text(folder / "corpus.csv", "\n".join(rows) + "\n")
    return folder / "corpus.csv"


def synthesise_clip(
    voice: int, style: str, take: int = 0, seconds: float | None = None, rate: int = 16000
) -> np.ndarray:
    """(n,) float32 samples that depend on the arguments alone. Even voices are low, odd ones high."""
    voice_rng = np.random.default_rng([0, voice])
    rng = np.random.default_rng([1, voice, list(STYLES).index(style), take])
    base_pitch = (115, 200)[voice % 2] * voice_rng.uniform(0.9, 1.1)
    tract = (1.0, 1.12)[voice % 2] * voice_rng.uniform(0.96, 1.04)
    habits = voice_rng.normal(0, HABIT_SPREAD, len(Style._fields))
    traits = Style(*(STYLES[style] + habits + rng.normal(0, WHIM_SPREAD, len(habits))))

    frames = round((seconds or rng.uniform(1.1, 2.0)) / HOP_SECONDS)
    voicing, friction, semitones, formants = _gestures(traits, frames, rng)
    hop = round(rate * HOP_SECONDS)
    times = np.arange(frames * hop) / hop

    def per_sample(track: np.ndarray) -> np.ndarray:
        return np.interp(times, np.arange(frames), track)

    pulses = _pulse_train(per_sample(base_pitch * 2 ** (semitones / 12)), rate)
    breath, hiss, room = rng.standard_normal((3, len(times)))
    glottis = (pulses + 0.15 * 2**-traits.effort * breath) * per_sample(voicing)
    vowels = _vocal_tract(glottis, formants * tract * 1.04**traits.smile, 400 * 3**traits.effort, rate)
    speech = vowels / vowels.std() + 0.15 * np.diff(hiss, prepend=0) * per_sample(friction) + 0.004 * room
    return (speech * rng.uniform(0.2, 0.8) / np.abs(speech).max()).astype(np.float32)


def _gestures(traits: Style, frames: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """A phrase of syllables: (frames,) voicing, friction and semitones, and (frames, 3) formants."""
    voicing, friction = np.zeros((2, frames))
    semitones = 4 * traits.pitch + np.linspace(1, 2 * traits.smile - 1, frames) + rng.normal(0, 0.1, frames)
    centres, targets = [], []
    start, stop = 5, frames - 5
    while start + 10 < stop:
        onset = start + int(rng.integers(2, 6))
        end = min(onset + round(15 * 1.35**-traits.tempo * rng.uniform(0.75, 1.3)), stop)
        arch = np.sin(np.pi * (np.arange(end - onset) + 0.5) / (end - onset))
        friction[start:onset] = rng.uniform(0.1, 1.0)
        voicing[onset:end] = rng.uniform(0.6, 1.0) * arch ** (0.7 * 2**-traits.effort)
        semitones[onset:end] += 2 * 2**traits.melody * rng.uniform(0.2, 1.3) * arch
        centres.append((onset + end) / 2)
        targets.append(SCHWA + min(0.75 + 0.25 * traits.clarity, 1.1) * (rng.choice(VOWELS) - SCHWA))
        start = end + (int(rng.integers(6, 15)) if rng.random() < 0.2 * 2**-traits.tempo else 0)
    formants = np.stack([np.interp(np.arange(frames), centres, track) for track in np.array(targets).T], 1)
    return voicing, friction, semitones, formants


def _pulse_train(pitch: np.ndarray, rate: int) -> np.ndarray:
    """A pulse per period, each shared between the two samples beside its exact time."""
    cycles = np.cumsum(pitch) / rate
    instants = np.interp(np.arange(1, int(cycles[-1])), cycles, np.arange(len(pitch)))
    before = instants.astype(int)
    pulses = np.zeros(len(pitch))
    pulses[before] = 1 - (instants - before)
    pulses[before + 1] = instants - before
    return pulses * np.sqrt(rate / pitch)


def _vocal_tract(source: np.ndarray, formants: np.ndarray, corner: float, rate: int) -> np.ndarray:
    """Filters each hop of `source` by its own resonances and a tilt above `corner` Hz, and adds up."""
    blocks = source.reshape(len(formants), -1)
    frames, hop = blocks.shape
    spans = 4  # A block rings on for three more hops.
    s = (1j * np.fft.rfftfreq(spans * hop, 1 / rate)).astype(np.complex64)
    spectra = np.fft.rfft(blocks.astype(np.float32), spans * hop) * s / (s + 100) / (s + corner)
    for centre, bandwidth in zip([*formants.T.astype(np.float32)[:, :, None], *FIXED_FORMANTS], BANDWIDTHS):
        spectra *= centre**2 / (s * (s + bandwidth) + centre**2)
    ringing = np.fft.irfft(spectra, spans * hop).reshape(frames, spans, hop)
    output = np.zeros((frames + spans, hop))
    for lag in range(spans):
        output[lag : lag + frames] += ringing[:, lag]
    return output[:frames].reshape(-1)
