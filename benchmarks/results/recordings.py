"""Clips of held-out speakers, joined into long recordings and into calls."""

from collections.abc import Sequence

import numpy as np
import scipy.signal

import emorec
from emorec.features.activity import active_blocks, block_power
from emorec.features.activity import runs as runs_of
from results.runs import Runs, Table
from results.sounds import CORPORA, RATE, held_out, read

PAUSES = ((0.2, 0.2), (0.2, 1.0), (1.0, 3.0))
INNER_PAUSE_BLOCKS = 30
Spans = list[tuple[float, float]]


def trimmed(x: np.ndarray) -> np.ndarray:
    """With no silence at its ends, so that a pause is no longer than stated, and at one level."""
    power = block_power(x, RATE // 100)
    active = np.flatnonzero(active_blocks(power))
    return x[active[0] * RATE // 100 : (active[-1] + 1) * RATE // 100] * 0.05 / np.sqrt(power[active].mean())


def room_noise(count: int, snr: float, rng: np.random.Generator) -> np.ndarray:
    """Synthetic: it falls by 6 dB an octave above 250 Hz, and lies `snr` dB below a `trimmed` clip."""
    noise = scipy.signal.lfilter([1], [1, -0.9], rng.normal(size=count))
    return (noise / noise.std() * 0.05 * 10 ** (-snr / 20)).astype(np.float32)


def joined(
    clips: Sequence[np.ndarray], pauses: tuple[float, float], rng: np.random.Generator
) -> tuple[np.ndarray, Spans]:
    parts = [np.pad(clip, (0, round(rng.uniform(*pauses) * RATE))) for clip in clips]
    starts = np.cumsum([0, *map(len, parts)]) / RATE
    return np.concatenate(parts), [(start, start + len(clip) / RATE) for start, clip in zip(starts, clips)]


def heard(rows: Sequence[emorec.Prediction], spans: Spans) -> list[str | None]:
    """For each span, the likeliest emotion once its rows' probabilities are weighed by their time in it."""
    starts, ends = np.array([(row.start, row.end) for row in rows]).T
    names, each = list(rows[0].probabilities), np.array([list(row.probabilities.values()) for row in rows])
    sums = (np.maximum(np.minimum(ends, end) - np.maximum(starts, start), 0) @ each for start, end in spans)
    return [names[total.argmax()] if total.any() else None for total in sums]


def has_pause(x: np.ndarray) -> bool:
    silences = runs_of(~active_blocks(block_power(x, RATE // 100)))
    return bool((np.diff(silences) >= INNER_PAUSE_BLOCKS).any())


def accuracy(found: Sequence[str | None], truth: Sequence[str]) -> float:
    right = np.array(found) == np.array(truth)
    return 100 * np.mean([right[np.array(truth) == name].mean() for name in set(truth)])


def alone_and_joined(
    model: emorec.Recognizer, clips: Sequence[np.ndarray], pauses: tuple[float, float], snr: float
) -> np.ndarray:
    """(2, clips) emotions. Alone, a clip has the same noise, and 0.1 s of it on each side."""
    rng = np.random.default_rng(0)
    recording, spans = joined(clips, pauses, rng)
    recording += room_noise(len(recording), snr, rng)
    cuts = (
        recording[max(round((start - 0.1) * RATE), 0) : round((end + 0.1) * RATE)] for start, end in spans
    )
    rows = [row for row in model.predict(recording, RATE) if row.status == "ok"]
    return np.array([[model.predict(x, RATE)[0].emotion for x in cuts], heard(rows, spans)])


def unheard_clips(corpus: str) -> tuple[list[np.ndarray], list[str]]:
    """Those of the speakers that `held_out` leaves out, shuffled, and their emotions."""
    clips = CORPORA[corpus]()
    tested = sorted({speaker for _, speaker, _ in clips})[::3]
    clips = [clips[n] for n in np.random.default_rng(0).permutation(len(clips)) if clips[n][1] in tested]
    return [trimmed(read(file)) for file, _, _ in clips], [emotion.lower() for _, _, emotion in clips]


def joined_clips(runs: Runs) -> Table:
    """UA of all the clips, and in the same recording, accuracy on those with no pause of their own."""
    yield (
        "Test clips",
        "Pauses, s",
        "SNR, dB",
        "UA alone",
        "UA joined",
        "Unbroken clips",
        "Right alone, %",
        "Right joined, %",
    )
    for corpus in CORPORA:
        model, (clips, truth) = held_out(runs, corpus)[0], unheard_clips(corpus)
        unbroken = ~np.array(list(map(has_pause, clips)))
        for pauses, snr in zip(PAUSES, (30, 20, 30)):
            both = alone_and_joined(model, clips, pauses, snr)
            yield (
                f"{corpus} ({len(clips)})",
                " to ".join(f"{pause:g}" for pause in sorted(set(pauses))),
                snr,
                *(f"{accuracy(found, truth):.1f}" for found in both),
                unbroken.sum(),
                *(f"{100 * np.mean((found == truth)[unbroken]):.1f}" for found in both),
            )


TABLES = (joined_clips,)
