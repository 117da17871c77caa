"""Which channels carry one sound, and silencing what leaks from one channel into another."""

import collections

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from emorec.features.activity import BLOCKS_PER_SECOND, block_power, ratio

FAINT_DB = -12.5  # A copy that is fainter is crosstalk, and a louder one is the same sound.
CELLS_PER_SECOND, CELL_EDGES = 8, (80, 600, 1200, 1900, 3500)
LOUD_DB, MOST_SWING_DB = -18.0, 6.0
LONGEST_ECHO_BLOCKS, RING_BLOCKS = 60, 40
FORGETTING, SURE = 0.9, 11.0  # A leak is a peak of correlation that stands this many deviations high.
SLACK_DB, GAINS_KEPT = 6.0, 25


def same_sound(samples: np.ndarray, rate: int) -> list[list[int]]:
    """The columns of (n, channels) samples, grouped by the sound that they carry."""
    size = rate // CELLS_PER_SECOND
    if samples.shape[1] == 1 or len(samples) < 2 * size:
        return [list(range(samples.shape[1]))]
    frames = sliding_window_view(samples, size, axis=0)[:: size // 2].astype(float)
    power = np.abs(np.fft.rfft((frames - frames[:, :, :1]) * np.hanning(size))) ** 2
    edges = [hertz // CELLS_PER_SECOND for hertz in CELL_EDGES if 2 * hertz < rate]
    cells = np.add.reduceat(power, edges, axis=2)[:, :, :-1].swapaxes(0, 1)
    groups: list[list[int]] = []
    for column, own in enumerate(cells):
        if group := next((group for group in groups if _alike(cells[group[0]], own)), None):
            group.append(column)
        else:
            groups.append([column])
    return groups


def _alike(one: np.ndarray, other: np.ndarray) -> bool:
    """Whether (frames, bands) powers keep their balance. A delay, a filter or a room leaves it steady."""
    totals, both = sorted([one.sum(), other.sum()]), one + other
    if totals[0] <= totals[1] * ratio(FAINT_DB):
        return not totals[1]
    loud = both > both.max() * ratio(LOUD_DB)
    balance = 10 * np.log10((one + both.max() / 1e9) / (other + both.max() / 1e9))
    swings = [
        band[is_loud] - np.median(band[is_loud]) for band, is_loud in zip(balance.T, loud.T) if is_loud.any()
    ]
    return bool(np.percentile(np.abs(np.concatenate(swings)), 80) < MOST_SWING_DB)


class Leak:
    """The path from one channel into another, learnt from the ticks in which the second is faint."""

    def __init__(self, hop: int) -> None:
        self.hop, self.cross = hop, np.zeros(1, complex)
        self.gains: collections.deque[float] = collections.deque(maxlen=GAINS_KEPT)
        self.delay = 0

    def explains(self, own: np.ndarray, source: np.ndarray) -> bool:
        """Whether a tick is mostly an echo of `source`, which starts earlier and ends with it."""
        powers, theirs = block_power(own, self.hop), block_power(source, self.hop)
        if powers.max() < theirs[RING_BLOCKS:].max() * ratio(FAINT_DB + SLACK_DB):
            self._learn(own, source, powers, theirs)
        if not self.gains or (gain := np.median(self.gains)) > ratio(FAINT_DB):
            return False
        # A room rings on, and falls by about 1 dB a block.
        decay = ratio(-1.0) ** np.arange(len(theirs))
        ringing = np.maximum.accumulate(np.maximum(theirs, np.append(theirs[1:], 0)) / decay) * decay
        echo = gain * ratio(SLACK_DB) * self._delayed(ringing, len(powers))
        return bool(np.maximum(powers - echo, 0).sum() < powers.sum() / 2)

    def _learn(self, own: np.ndarray, source: np.ndarray, powers: np.ndarray, theirs: np.ndarray) -> None:
        source, reach = source[RING_BLOCKS * self.hop :], LONGEST_ECHO_BLOCKS * self.hop
        size = 1 << (reach + 40 * self.hop).bit_length()
        # Tapered, or the two signals' ends would correlate.
        tapered = own * np.minimum(8 * np.hanning(len(own)), 1)
        cross = np.fft.rfft(source, size) * np.fft.rfft(tapered, size).conj()
        self.cross = FORGETTING * self.cross + cross / (np.abs(cross) + 1e-300)
        correlation = np.abs(np.fft.irfft(self.cross)[: reach + 3 * self.hop])
        if correlation.max() > SURE * np.sqrt(np.mean(correlation**2)):
            self.delay = max(round((reach - int(correlation.argmax())) / self.hop), 0)
            heard = self._delayed(theirs, len(powers)).sum()
            if heard > theirs.max() / 100:
                self.gains.append(powers.sum() / heard)

    def _delayed(self, powers: np.ndarray, count: int) -> np.ndarray:
        return powers[: len(powers) - self.delay][-count:]


class Crosstalk:
    """Silences a channel in each tick where it holds only a faint copy of another."""

    def __init__(self, rate: int, channels: int) -> None:
        self.hop = rate // BLOCKS_PER_SECOND
        self.past = np.zeros((channels, (LONGEST_ECHO_BLOCKS + RING_BLOCKS) * self.hop))
        self.leaks: dict[tuple[int, int], Leak] = collections.defaultdict(lambda: Leak(self.hop))

    def removed(self, tick: np.ndarray) -> np.ndarray:
        if tick.shape[1] == 1 or len(tick) < self.hop:
            return tick
        now = tick.T.astype(float)
        now -= now.mean(axis=1, keepdims=True)
        signals, kept = np.hstack([self.past, now]), tick.copy()
        self.past = signals[:, len(tick) :]
        recent = signals[:, RING_BLOCKS * self.hop :]
        loudest = np.argsort(-np.einsum("ij,ij->i", recent, recent), kind="stable")[:2].tolist()
        for channel, own in enumerate(now):
            source = loudest[loudest[0] == channel]
            if own.any() and self.leaks[source, channel].explains(own, signals[source]):
                kept[:, channel] = 0
        return kept
