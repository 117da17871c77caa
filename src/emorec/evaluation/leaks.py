"""Which clips share audio: the same samples, the same stretch of one file, or a copy in any coding."""

import functools
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from emorec.evaluation.overlap import shared_audio
from emorec.io.audio import Source

ROUNDING_SECONDS = 0.05  # Neighbouring segments overlap by this much when their times are rounded.


@dataclass(frozen=True)
class Overlaps:
    recordings: np.ndarray  # (clips,) numbers, equal for identical samples.
    pairs: np.ndarray  # (n, 2) clips that share a stretch.

    @staticmethod
    def of(sources: Sequence[Source], digests: np.ndarray, prints: Sequence[np.ndarray]) -> Overlaps:
        """A clip with an empty digest could not be read, and shares nothing."""
        _, firsts, recordings = np.unique(digests, return_index=True, return_inverse=True)
        recordings = np.where(digests == "", len(digests) + np.arange(len(digests)), recordings)
        copies = firsts[shared_audio([prints[i] for i in firsts])]
        in_time = np.array(list(_same_stretch(sources)), int).reshape(-1, 2)
        pairs = np.vstack([copies, in_time])
        return Overlaps(recordings, pairs[(digests[pairs] != "").all(axis=1)])

    def touching(self, clips: np.ndarray) -> np.ndarray:
        """A mask of the clips that share audio with any of those in the mask `clips`, themselves included."""
        reached, links = self.recordings[clips], self.recordings[self.pairs]
        return np.isin(self.recordings, np.append(reached, links[np.isin(links, reached).any(axis=1)]))

    def groups(self, clips: np.ndarray, keys: np.ndarray | None = None) -> np.ndarray:
        """A number for each of `clips`, equal wherever shared audio or equal `keys` link two of them.

        Groups are numbered in the order of their keys.
        """
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        own, links = self.recordings[clips], self.recordings[self.pairs]
        nodes = np.unique(own if keys is None else keys, return_inverse=True)[1]
        first = nodes.max() + 1  # The recordings' nodes follow those of the keys.
        links = np.vstack(
            [first + links[np.isin(links, own).all(axis=1)], np.column_stack([nodes, first + own])]
        )
        graph = coo_array((np.ones(len(links)), tuple(links.T)), shape=(links.max() + 1,) * 2)
        return connected_components(graph, directed=False)[1][nodes]


def _same_stretch(sources: Sequence[Source]) -> Iterator[tuple[int, int]]:
    """Times tell of overlaps that are too short, or too quiet, to be found by their sound."""
    by_file: dict[str, list[int]] = {}
    if any(source.is_segment for source in sources):
        real_path = functools.cache(os.path.realpath)
        for index, source in enumerate(sources):
            by_file.setdefault(real_path(source.location), []).append(index)
    for members in by_file.values():
        running: list[int] = []
        for index in sorted(members, key=lambda i: sources[i].start):
            source = sources[index]
            running = [i for i in running if (sources[i].end or np.inf) > source.start + ROUNDING_SECONDS]
            for other in running:
                channels = {source.channel, sources[other].channel}
                if len(channels) == 1 or None in channels:
                    yield other, index
            running.append(index)
