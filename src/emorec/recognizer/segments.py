"""From a stream to the pieces that get a row each: a whole clip, the turns found in it, or a user's own."""

import collections
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from emorec.features.activity import BLOCKS_PER_SECOND
from emorec.io.audio import one_channel
from emorec.io.audio.stream import Stream
from emorec.io.segments import Segment
from emorec.recognizer.channels import Crosstalk, same_sound
from emorec.recognizer.turns import Cutter

TICK_BLOCKS = 20  # Every decision is taken on this grid, so that it does not matter how the samples arrive.
BLOCKS_TO_COMPARE = 50

Channel = int | Literal["mix"] | None  # None labels apart the channels that differ.


class Piece(NamedTuple):
    channel: int | None
    start: int
    samples: np.ndarray  # (n, channels)
    is_last: bool = False  # Of its channel: a whole clip, or no samples where a long recording ends.
    segment: Segment | None = None


def ticks(stream: Stream, channel: Channel) -> Iterator[list[np.ndarray]]:
    """For each block, the ticks that it completes, without crosstalk; and then what is left."""
    size, rest, crosstalk = stream.rate // BLOCKS_PER_SECOND * TICK_BLOCKS, None, None

    def cleaned(tick: np.ndarray) -> np.ndarray:
        if channel == "mix" or crosstalk is None:
            return tick
        return one_channel(crosstalk.removed(tick), channel, stream.name)

    for block in stream.blocks:
        crosstalk = crosstalk or Crosstalk(stream.rate, block.shape[1])
        block = block if rest is None else np.vstack([rest, block])
        *whole, rest = np.split(block, range(size, len(block) + 1, size))
        yield list(map(cleaned, whole))
    if rest is not None:
        yield [cleaned(rest)]


def pieces(stream: Stream, channel: Channel, typical: float, whole_up_to: float) -> Iterator[list[Piece]]:
    """A list for each block. A clip, which lasts at most `whole_up_to` seconds, is not cut.

    Live audio cannot wait to see whether it is a clip, and stays whole only if it ends with its first turn.
    """
    lanes, rate = Lanes(stream.rate, channel, typical), stream.rate
    waits = not stream.live or 0 < stream.seconds <= whole_up_to
    clip: list[np.ndarray] | None = []
    length = 0
    for batch in ticks(stream, channel):
        length += sum(map(len, batch))
        if clip is not None:
            clip += batch
            is_long = length > whole_up_to * rate
            if waits:
                batch = clip if is_long else []
        found = [piece for tick in batch for piece in lanes.feed(tick)]
        if clip is not None and (found or is_long):
            clip = None
        yield found
    if clip and length:
        samples = np.vstack(clip)
        yield [Piece(lanes.number(group), 0, samples[:, group], True) for group in lanes.groups(samples)]
    elif clip is None:
        yield lanes.finish(length)


class Lanes:
    """A cutter for each group of channels. All start as one, and part for good when they first differ."""

    def __init__(self, rate: int, channel: Channel, typical: float) -> None:
        self.rate, self.channel, self.typical = rate, channel, typical
        self.cutters: dict[tuple[int, ...], Cutter] = {}
        self.compared: set[tuple[int, ...]] = set()
        self.nothing = np.empty((0, 1), np.float32)

    def number(self, group: Sequence[int]) -> int | None:
        return None if self.channel == "mix" else self.channel or group[0] + 1

    def groups(self, samples: np.ndarray) -> list[list[int]]:
        return [list(range(samples.shape[1]))] if self.channel else same_sound(samples, self.rate)

    def feed(self, tick: np.ndarray, is_last: bool = False) -> Iterator[Piece]:
        if not self.cutters:
            self.nothing = tick[:0]
            self.cutters[tuple(range(tick.shape[1]))] = Cutter(self.rate, tick.shape[1], self.typical)
        for group in sorted(self.cutters):
            yield from self._feed(group, tick[:, group], is_last)

    def finish(self, length: int) -> list[Piece]:
        last = list(self.feed(self.nothing, is_last=True))
        return last + [
            Piece(self.number(group), length, self.nothing, True) for group in sorted(self.cutters)
        ]

    def _feed(self, group: tuple[int, ...], tick: np.ndarray, is_last: bool) -> Iterator[Piece]:
        cutter = self.cutters[group]
        for start, samples in cutter.feed(tick, is_last):
            if len(parts := self.groups(samples)) > 1:
                yield from self._part(group, parts, start, np.vstack([samples, cutter.samples]), is_last)
                return
            yield Piece(self.number(group), start, samples)
        # Two voices may leave no pause in their sum, so the first comparison does not wait for one.
        if group not in self.compared and not is_last and cutter.active.sum() >= BLOCKS_TO_COMPARE:
            self.compared.add(group)
            if len(parts := self.groups(cutter.samples)) > 1:
                yield from self._part(group, parts, cutter.position, cutter.samples, is_last)

    def _part(
        self, group: tuple[int, ...], parts: list[list[int]], start: int, held: np.ndarray, is_last: bool
    ) -> Iterator[Piece]:
        del self.cutters[group]
        for part in parts:
            smaller = tuple(group[column] for column in part)
            self.cutters[smaller] = Cutter(self.rate, len(part), self.typical, start)
            yield from self._feed(smaller, held[:, part], is_last)


def given_pieces(stream: Stream, channel: Channel, segments: Sequence[Segment]) -> Iterator[list[Piece]]:
    """A list for each block, with a piece for each segment in the order of their starts."""
    waiting = collections.deque(sorted(segments, key=lambda segment: (segment.start, segment.end)))
    held: collections.deque[np.ndarray] = collections.deque()
    rate, position, length = stream.rate, 0, 0
    shares: dict[str | None, np.ndarray] = {}

    def piece(segment: Segment) -> Piece:
        start = round(segment.start * rate)
        samples = np.vstack(held)[start - position : round(segment.end * rate) - position]
        if channel is not None or not len(samples):
            return Piece(None if channel == "mix" else channel, start, samples, segment=segment)
        if segment.channel and samples.shape[1] > 1:
            return Piece(
                segment.channel, start, one_channel(samples, segment.channel, stream.name), segment=segment
            )
        # The loudest channel, or where both sides talk, that in which this speaker has mostly been.
        power = samples.var(axis=0, dtype=float) + 1e-300
        share = len(samples) * power / power.sum()
        if segment.speaker:
            share = shares[segment.speaker] = shares.get(segment.speaker, 0) + share
        best = np.argmax(share * (power > power.max() / 100))
        group = next(group for group in same_sound(samples, rate) if best in group)
        return Piece(group[0] + 1, start, samples[:, group], segment=segment)

    for batch in ticks(stream, channel):
        found = []
        for tick in batch:
            held.append(tick)
            length += len(tick)
            while waiting and round(waiting[0].end * rate) <= length:
                found.append(piece(waiting.popleft()))
            while len(held) > 1 and (not waiting or position + len(held[0]) < waiting[0].start * rate - 1):
                position += len(held.popleft())
        yield found
    if held:
        yield list(map(piece, waiting))
