"""Cutting a long recording at its pauses and around its music, as it streams past."""

from collections.abc import Iterable, Iterator

import numpy as np

from emorec.features.activity import BLOCKS_PER_SECOND, block_power, runs
from emorec.features.front_end import to_mono
from emorec.features.speech_detector import Sounds, find_sounds
from emorec.features.transients import transients

SHORTEST, LONGEST = 0.5, 1.75  # A piece's speech, in typical training clips.
LOOK_AHEAD = 4
PAUSE_BLOCKS = 25
DB_PER_CLIP_LENGTH = 6.0  # A pause this much quieter is worth a piece that is one clip too long.
LEAD_IN_BLOCKS = 10
INTERLUDE_BLOCKS = 100  # Another sound gets a piece of its own if it keeps speech away for this long.
LEAST_BLOCKS = 20


def pieces(
    blocks: Iterable[np.ndarray], rate: int, typical: float, whole_up_to: float
) -> Iterator[np.ndarray]:
    """(n, channels) pieces that tile the recording: just one if it lasts at most `whole_up_to` seconds."""
    window, held, was_cut = round(LOOK_AHEAD * typical * rate), [], False
    for block in blocks:
        held.append(block)
        if sum(map(len, held)) > (window if was_cut else max(window, whole_up_to * rate)):
            rest, was_cut = np.concatenate(held), True
            while len(rest) > window:
                piece, rest = np.split(rest, [_cut(rest[:window], rate, typical)])
                yield piece
            held = [rest]
    rest = np.concatenate(held)
    while was_cut and (end := _cut(rest, rate, typical)) < len(rest):
        piece, rest = np.split(rest, [end])
        yield piece
    yield rest


def _cut(samples: np.ndarray, rate: int, typical: float) -> int:
    """Where the first piece ends. Only samples that are short enough for one piece may stay whole."""
    hop, length = rate // BLOCKS_PER_SECOND, typical * BLOCKS_PER_SECOND
    power, sounds = _analysed(samples, rate)
    fits, shortest = len(power) <= LONGEST * length, round(SHORTEST * length)
    last = len(power) - shortest
    if not sounds.speech.any():  # What is left behind may be the start of a word, or a piece of music.
        return len(samples) if fits else hop * max(min(last, len(power) - 2 * INTERLUDE_BLOCKS), shortest)
    onset = int(sounds.speech.argmax())
    for start, end in runs(~sounds.speech):
        if end - start >= INTERLUDE_BLOCKS and sounds.other[start:end].any():
            if start < LEAST_BLOCKS:
                return hop * min(end, len(power) - LEAST_BLOCKS)
            if start <= onset + LONGEST * length and onset <= length:
                return hop * start
            last = min(last, max(start - shortest, shortest))
            break
    if fits:
        return len(samples)
    if onset > length:  # A long silence is a piece of its own.
        return hop * min(onset - LEAD_IN_BLOCKS, last)
    places = np.arange(min(onset + shortest, last), min(onset + round(LONGEST * length), last) + 1)
    smooth = np.convolve(power, np.hanning(PAUSE_BLOCKS), mode="same")
    level = 10 * np.log10(smooth[places] / smooth[sounds.speech].max() + 1e-6)
    return hop * int(places[np.argmin(level + DB_PER_CLIP_LENGTH * np.abs(places - onset - length) / length)])


def _analysed(samples: np.ndarray, rate: int) -> tuple[np.ndarray, Sounds]:
    """The power and the sounds of each block, with transients muted."""
    mono = to_mono(samples)
    mono = mono - np.median(mono[::17])
    mono /= max(np.abs(mono).max(), np.finfo(np.float32).tiny)
    mono[transients(mono, rate)] = 0
    return block_power(mono, rate // BLOCKS_PER_SECOND), find_sounds(mono, rate)
