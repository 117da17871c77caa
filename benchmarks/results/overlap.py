"""How often the checks for shared audio find a copy or a cut, and how near other takes come to an alarm."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import soundfile

from corpora import emodb, ravdess
from emorec.evaluation import audio_hashes, matching
from emorec.evaluation.overlap import scored_pairs, shared_audio
from emorec.features.landmarks import audio_print
from results.runs import Runs, Table
from results.sounds import read, spread
from results.synthetic_sounds import RATE

Audio = tuple[np.ndarray, int]

CORPORA = {"EmoDB": emodb, "RAVDESS": ravdess}
CLIPS = 50  # Of each corpus.
CODINGS = {  # ffmpeg's output options, then the extension.
    "Resampled to 22.05 kHz": "-ar 22050 wav",
    "MP3, 32 kbit/s": "-b:a 32k mp3",
    "Opus, 32 kbit/s": "-b:a 32k -compression_level 3 opus",
    "Telephone band, mu-law": "-af highpass=300,lowpass=3400 -ar 8000 -c:a pcm_mulaw wav",
    "GSM": "-ar 8000 -c:a libgsm_ms wav",
    "Opus, 8 kbit/s": "-b:a 8k -compression_level 3 opus",
}


def copies_found(runs: Runs) -> Table:
    """Percentages. A model is given the original after training on the copy, too."""
    yield "Copy", "In a corpus: whole", "1 s of it", "By a model: whole", "2 s of it", "Its original"
    clips = [read(file) for corpus in CORPORA.values() for file, _, _ in spread(corpus(), CLIPS)]
    originals = [audio_print(x, RATE) for x in clips]
    kept = audio_hashes.audio_hashes(originals)
    for name, coding in CODINGS.items():
        copies = recoded(clips, RATE, coding)
        whole, short, long = ([_middle(*copy, seconds) for copy in copies] for seconds in (np.inf, 1, 2))
        shares = (
            *(sum(i == j for i, j in shared_audio(originals, cuts)) / len(clips) for cuts in (whole, short)),
            *(audio_hashes.found_among(cuts, *kept).mean() for cuts in (whole, long)),
            audio_hashes.found_among(originals, *audio_hashes.audio_hashes(whole)).mean(),
        )
        yield name, *(f"{100 * share:.0f}" for share in shares)


def nearest_takes(runs: Runs) -> Table:
    """The most evidence that raises no alarm. The model has heard every other clip, and is given the rest."""
    limits = f"in a corpus (alarm at {matching.THRESHOLD:g})", f"by a model ({audio_hashes.THRESHOLD:g})"
    yield "Corpus", "Clips", "Pairs found", *(f"Nearest miss {limit}" for limit in limits)
    for title, corpus in CORPORA.items():
        prints = [audio_print(read(file), RATE) for file, _, _ in corpus()]
        alarms = len(shared_audio(prints))
        thresholds = range(int(matching.THRESHOLD), 0, -1)
        nearest = next((n for n in thresholds if len(scored_pairs(prints, None, n)[0]) > alarms), 0)
        evidence = audio_hashes.evidence_among(prints[1::2], *audio_hashes.audio_hashes(prints[::2]), 1)
        yield title, len(prints), alarms, nearest, f"{evidence[evidence < audio_hashes.THRESHOLD].max():.0f}"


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


def _middle(samples: np.ndarray, rate: int, seconds: float) -> np.ndarray:
    """The print of so many seconds in mid-speech."""
    middle = np.average(np.arange(len(samples)), weights=np.abs(samples))
    start, stop = np.clip(middle + np.array([-0.5, 0.5]) * seconds * rate, 0, len(samples)).astype(int)
    return audio_print(samples[start:stop], rate)


TABLES = (copies_found, nearest_takes)
