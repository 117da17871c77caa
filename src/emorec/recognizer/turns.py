"""Finding the turns of one voice as its samples arrive: cut at pauses, and around music."""

from collections.abc import Iterator

import numpy as np

from emorec.features.activity import BLOCKS_PER_SECOND, ratio, runs
from emorec.features.front_end import to_mono
from emorec.features.speech_detector import find_sounds
from emorec.features.transients import transients

# Lengths count blocks of 10 ms. The pause that ends a turn is shorter, the longer the turn already is,
# in typical training clips. With a tick, the longest must leave time to answer within a second.
TURN_LENGTHS, PAUSES = (0.3, 0.4, 1.25, 1.75), (50, 18, 16, 8)
LONGEST = 3.0  # Speech with no pause is then cut at its quietest place.
MARGIN, KEPT = 15, 100
INTERLUDE, AT_AN_EDGE = 80, 40  # What is not speech for this long belongs to no turn.
BAND_EDGES = (2, 6, 11, 18, 27, 39, 80)  # In steps of 100 Hz, above a room's rumble.
SMOOTHING, FLOOR_BLOCKS = 5, 600
ABOVE_FLOOR_DB, BELOW_PEAK_DB, ONSET_DB = 9.0, -35.0, -25.0

Turn = tuple[int, np.ndarray]  # Its first sample's number, and (n, channels) samples.


class Cutter:
    """Holds what has come since the last turn. Its decisions rest on nothing later than the last tick."""

    def __init__(self, rate: int, channels: int, typical_seconds: float, position: int = 0) -> None:
        self.rate, self.hop, self.position = rate, rate // BLOCKS_PER_SECOND, position
        self.typical = typical_seconds * BLOCKS_PER_SECOND
        self.samples = np.empty((0, channels), np.float32)
        edges = [edge for edge in BAND_EDGES if edge < self.hop // 2 - 3]
        self._edges = [*edges, self.hop // 2][: len(BAND_EDGES)]
        self._taper = np.hanning(self.hop + 2)[1:-1]
        self._powers = self._history = np.empty((0, len(self._edges) - 1))
        self.active = np.empty(0, bool)

    def feed(self, tick: np.ndarray, is_last: bool = False) -> Iterator[Turn]:
        """The turns that (n, channels) more samples end. Only the last tick may hold part of a block."""
        powers = self._band_powers(tick)
        self.samples, self._powers = np.vstack([self.samples, tick]), np.vstack([self._powers, powers])
        self._history = np.vstack([self._history, powers[powers.any(axis=1)]])[-FLOOR_BLOCKS:]
        while span := self._next_span(is_last):
            if not self._muted_transients():
                yield from self._speech_in(*span)

    def _band_powers(self, samples: np.ndarray) -> np.ndarray:
        """(blocks, bands), and 0 in digital silence."""
        blocks = samples[: len(samples) // self.hop * self.hop].T.astype(float)
        blocks = blocks.reshape(len(blocks), -1, self.hop)
        power = (np.abs(np.fft.rfft((blocks - blocks[:, :, :1]) * self._taper)) ** 2).sum(axis=0)
        return np.add.reduceat(power, self._edges, axis=1)[:, :-1]

    def _levels(self) -> np.ndarray:
        """Each held block's power. Sets `active`: above the noise in some band, and near the turn's peak."""
        self.active = np.zeros(len(self._powers), bool)
        if min(len(self._powers), len(self._history)) < SMOOTHING:
            return np.zeros(len(self._powers))
        past = _means(self._history)
        floor = np.partition(past, len(past) // 20, axis=0)[len(past) // 20]
        smooth = _means(self._powers[np.arange(-2, len(self._powers) + 2).clip(0, len(self._powers) - 1)])
        # Smoothing would carry a word into the pause beside it, so a block must also be loud by itself.
        least = np.minimum(smooth, 2 * self._powers)
        levels, audible = least.sum(axis=1), np.where(least > floor * ratio(ABOVE_FLOOR_DB), least, 0)
        self.active = audible.sum(axis=1) > np.maximum.accumulate(levels) * ratio(BELOW_PEAK_DB)
        return levels

    def _next_span(self, is_last: bool) -> tuple[int, int, bool] | None:
        """The blocks of the first finished stretch of sound, and whether it was too long to wait for."""
        levels = self._levels()
        count = len(levels)
        if not self.active.any():
            self._drop(count - KEPT if count > 2 * KEPT else 0)
            return None
        onset = int(self.active.argmax())
        first, pauses = max(onset - MARGIN, 0), runs(~self.active)
        for start, end in pauses[(pauses[:, 0] > onset) & (pauses[:, 1] - pauses[:, 0] >= PAUSES[-1])]:
            spoken = start - np.argmax(
                self.active[:start] & (levels[:start] > levels[:start].max() * ratio(ONSET_DB))
            )
            if end - start >= np.interp(spoken / self.typical, TURN_LENGTHS, PAUSES):
                last = start + min((end - start) * 2 // 3, MARGIN)
                return first, count if is_last and end == count < last + MARGIN else int(last), False
        is_overlong = count - onset > LONGEST * self.typical + KEPT
        return (first, count, is_overlong) if is_overlong or is_last else None

    def _muted_transients(self) -> bool:
        """A knock must neither fill a pause nor set the peak. Returns whether there was a new one."""
        marked = transients(_normalised(self.samples), self.rate)[: len(self._powers) * self.hop]
        knocks = marked.reshape(-1, self.hop).any(axis=1) & self._powers.any(axis=1)
        self._powers[knocks] = 0
        return bool(knocks.any())

    def _speech_in(self, first: int, last: int, is_overlong: bool) -> Iterator[Turn]:
        """Gives the span's first turn, if it has one, and lets go of all up to there."""
        mono = _normalised(self.samples[first * self.hop : last * self.hop])
        mono[np.repeat(~self._powers[first:last].any(axis=1), self.hop)] = 0
        speech = find_sounds(mono, self.rate).speech
        if not speech.any():  # The end of an overlong span may be the start of a word.
            return self._drop(last - KEPT * is_overlong)
        start, stop = first, last
        for begin, end in runs(~speech).tolist():
            if begin == 0 and end >= AT_AN_EDGE:
                start = first + end - MARGIN
                if is_overlong:
                    return self._drop(start)
            elif end - begin >= (AT_AN_EDGE if end == len(speech) and not is_overlong else INTERLUDE):
                stop = first + begin + MARGIN
                break
        if is_overlong and stop == last:
            places = np.arange(round(self.typical / 2), len(speech) - KEPT)
            level = np.convolve(self._powers[first:last].sum(axis=1), np.hanning(25), mode="same")
            stop = first + int(places[level[places].argmin()])
        limit = len(self.samples) if stop == len(self._powers) else stop * self.hop
        turn = self.position + start * self.hop, self.samples[start * self.hop : limit]
        self._drop(stop)
        yield turn

    def _drop(self, blocks: int) -> None:
        count = len(self.samples) if blocks == len(self._powers) > 0 else blocks * self.hop
        self.samples, self._powers = self.samples[count:], self._powers[blocks:]
        self.position += count


def _means(powers: np.ndarray) -> np.ndarray:
    count = len(powers) - SMOOTHING + 1
    return np.add.reduce([powers[shift : shift + count] for shift in range(SMOOTHING)]) / SMOOTHING


def _normalised(samples: np.ndarray) -> np.ndarray:
    mono = to_mono(samples)
    mono = mono - np.median(mono[::17])
    return mono / max(np.abs(mono).max(), np.finfo(np.float32).tiny)
