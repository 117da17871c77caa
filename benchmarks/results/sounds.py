"""What sounds other than speech do to `predict`. The added sounds are synthetic.

The real sounds are those of Debian's asterisk-moh-opsound-wav and sound-theme-freedesktop.
"""

import csv
import functools
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import scipy.signal
import soxr

import emorec
from corpora import emodb, perturbed, ravdess, read_mono
from emorec.features.front_end import prepare
from results.runs import Runs, Table
from results.synthetic_sounds import MUSIC, NOT_SPEECH, RATE, TRANSIENTS, beep, music, with_sound

CORPORA = {"EmoDB": emodb, "RAVDESS": ravdess}
ALL_CORPORA = {"EmoDB": "emodb", "RAVDESS": "ravdess", "CREMA-D": "cremad", "nEMO": "nemo"}
PLACES = ("before", "within", "after")
CLIPS, MOST_CLIPS = 200, 2000
HOLD_MUSIC, DESKTOP_SOUNDS = Path("/usr/share/asterisk/moh"), Path("/usr/share/sounds/freedesktop/stereo")


def telephone(x: np.ndarray, rate: int) -> tuple[np.ndarray, int]:
    """300 to 3,400 Hz, sampled at 8 kHz."""
    band = scipy.signal.sosfilt(scipy.signal.butter(4, [300, 3400], "band", fs=rate, output="sos"), x)
    return scipy.signal.resample_poly(band, 8000, rate), 8000


def read(file: Path) -> np.ndarray:
    samples, rate = read_mono(file)
    return samples if rate == RATE else soxr.resample(samples, rate, RATE)


def audio_files(folder: Path) -> list[Path]:
    return sorted(f for f in folder.rglob("*") if f.suffix in (".wav", ".flac", ".opus", ".oga", ".ogg"))


def real_sounds(folder: Path) -> list[np.ndarray]:
    """Links repeat other files, and the `audio-channel` files are speech."""
    files = [f for f in audio_files(folder) if not (f.is_symlink() or f.name.startswith("audio-channel"))]
    if not files:
        sys.exit(f"no sounds in {folder}: apt-get install asterisk-moh-opsound-wav sound-theme-freedesktop")
    return [read(file) for file in files]


def spread(items: list, count: int) -> list:
    return [items[i] for i in np.linspace(0, len(items) - 1, min(count, len(items))).astype(int)]


@functools.cache
def held_out(runs: Runs, corpus: str, rate: int = RATE) -> tuple[emorec.Recognizer, list[np.ndarray]]:
    """`default`, trained at `rate` on two thirds of the speakers, and clips of the others."""
    clips, work = CORPORA[corpus](), runs.work / f"sounds-{corpus}-{rate}"
    tested = sorted({speaker for _, speaker, _ in clips})[::3]
    training = [clip for clip in clips if clip[1] not in tested]
    work.mkdir(parents=True, exist_ok=True)
    if rate != RATE:
        shutil.rmtree(work / "wav", ignore_errors=True)
        training = perturbed(training, work / "wav", len(training), rate)
    with (work / "train.csv").open("w", newline="") as table:
        csv.writer(table).writerows([("file", "speaker", "emotion"), *training])
    model = emorec.train(work / "train.csv", work / "work", nj=runs.jobs)
    return model, [read(file) for file, _, _ in spread([c for c in clips if c[1] in tested], CLIPS)]


def label(model: emorec.Recognizer, samples: np.ndarray, rate: int = RATE) -> list[str | None]:
    return [row.emotion for row in model.predict(samples, rate) if row.status == "ok"]


def is_speech(samples: np.ndarray, rate: int = RATE) -> bool:
    """The front end alone decides a clip's status, so no model is needed."""
    try:
        prepare(samples, rate)
    except emorec.NoSpeechError:
        return False
    return True


def shifted(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """With the frames moved by under 10 ms: the labels that this changes are a toss-up anyway."""
    return np.pad(np.trim_zeros(x), (rng.integers(1, RATE // 100), 0), "edge")


def added_sounds(runs: Runs) -> Table:
    """Percent of labels kept. The sound is 0 to 25 dB above the speech, by peak or by RMS in turn."""
    yield "Test clips", "Sound", *(f"{place.title()} the speech" for place in PLACES)
    channels = {
        "": lambda x: (x, RATE),
        ", quiet, at 8 kHz": lambda x: (np.round(soxr.resample(x, RATE, 8000) * 1000) / 32768, 8000),
    }
    for corpus, channel in (("EmoDB", ""), ("EmoDB", ", quiet, at 8 kHz"), ("RAVDESS", "")):
        model, clips = held_out(runs, corpus, 8000) if channel else held_out(runs, corpus)
        clean, rng = [label(model, *channels[channel](x)) for x in clips], np.random.default_rng(0)
        for name, make in {**TRANSIENTS, "beep": beep}.items():
            cells = []
            for place in PLACES:
                mixes = (
                    with_sound(x, make(rng), place, rng.uniform(0, 25), ("peak", "RMS")[i % 2], rng)
                    for i, x in enumerate(clips)
                )
                same = (label(model, *channels[channel](x)) == right for x, right in zip(mixes, clean))
                cells.append("" if (name, place) == ("beep", "within") else f"{100 * np.mean([*same]):.1f}")
            yield f"{corpus}{channel} ({len(clips)})", name, *cells
        same = (label(model, *channels[channel](shifted(x, rng))) == right for x, right in zip(clips, clean))
        yield (
            f"{corpus}{channel} ({len(clips)})",
            "none; frames shifted",
            f"{100 * np.mean([*same]):.1f}",
            "",
            "",
        )


def not_speech(runs: Runs) -> Table:
    yield "Sound", "Clips", "`no_speech`, %"
    rng = np.random.default_rng(1)
    sounds = {f"synthetic {name}": [make(rng) for _ in range(40)] for name, make in NOT_SPEECH.items()}
    for clips in sounds.values():
        for x in clips:
            x += rng.normal(0, x.std() * 10 ** -rng.uniform(1.5, 4), len(x))
    for name, folder in (("real desktop sounds", DESKTOP_SOUNDS), ("real hold music", HOLD_MUSIC)):
        parts = [
            x[start : start + 4 * RATE] for x in real_sounds(folder) for start in range(0, len(x), 4 * RATE)
        ]
        sounds[name] = [x for x in parts if len(x) > RATE // 10]
    for name, clips in sounds.items():
        yield name, len(clips), f"{100 * np.mean([not is_speech(x) for x in clips]):.1f}"


def loudest_word(x: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, int]:
    energy, length = np.cumsum(x.astype(float) ** 2), round(rng.uniform(0.5, 0.7) * RATE)
    start = max((energy[1600:] - energy[:-1600]).argmax() + 800 - length // 2, 0)
    return x[start : start + length], RATE


def noisy(x: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, int]:
    return x + rng.normal(0, x.std() * 10 ** (-rng.uniform(5, 10) / 20), len(x)), RATE


def speech_kept(runs: Runs) -> Table:
    """Percent of clips with the status `ok`: of up to 2,000 as they are, and of 200 when altered."""
    yield "Corpus", "Clips", "As recorded", "Cut to 0.5 to 0.7 s", "Telephone band", "Noise at 5 to 10 dB SNR"
    rng = np.random.default_rng(2)
    for title, name in ALL_CORPORA.items():
        files = spread(audio_files(Path(os.environ["EMOREC_CORPORA"], name).resolve()), MOST_CLIPS)
        some = [read(file) for file in spread(files, CLIPS)]
        changes = loudest_word, lambda x, rng: telephone(x, RATE), noisy
        altered = [np.mean([is_speech(*change(x, rng)) for x in some]) for change in changes]
        kept = np.mean([is_speech(*read_mono(file)) for file in files])
        yield title, len(files), f"{100 * kept:.2f}", *(f"{100 * share:.1f}" for share in altered)


def hold_music(runs: Runs) -> Table:
    """Calls of four clips, 3 to 20 s of music, and four more clips, with no pause around the music."""
    yield "Music", "Calls", "Music in `no_speech` rows, %", "Speech in `ok` rows, %", "Boundary error, s"
    (model, clips), rng = held_out(runs, "EmoDB"), np.random.default_rng(3)
    tunes = {"synthetic": [music(rng, kind, 40) for kind in MUSIC], "real": real_sounds(HOLD_MUSIC)}
    for name, choices in tunes.items():
        shares, errors = [], []
        for call in range(20):
            tune, length = choices[call % len(choices)], round(rng.uniform(3, 20) * RATE)
            tune = tune[rng.integers(len(tune) - length) :][:length]
            talk = [np.concatenate([clips[i] for i in rng.choice(len(clips), 4)]) for _ in range(2)]
            tune = tune * talk[0].std() / tune.std() * 10 ** rng.uniform(-0.75, 0.25)
            recording = np.concatenate([talk[0], tune, talk[1]])
            rows = model.predict(recording, RATE)
            ok = np.zeros(len(recording), bool)
            for row in rows:
                ok[round(row.start * RATE) : round(row.end * RATE)] = row.status == "ok"
            edges = [len(talk[0]), len(talk[0]) + length]
            before, during, after = np.split(ok, edges)
            shares.append([1 - during.mean(), np.concatenate([before, after]).mean()])
            changes = np.flatnonzero(np.diff(ok, prepend=False))
            errors += [np.abs(changes - edge).min() / RATE for edge in edges]
        error = "median {:.2f}, 95th percentile {:.2f}".format(*np.percentile(errors, [50, 95]))
        yield name, len(shares), *(f"{100 * share:.1f}" for share in np.mean(shares, axis=0)), error


TABLES = (added_sounds, not_speech, speech_kept, hold_music)
