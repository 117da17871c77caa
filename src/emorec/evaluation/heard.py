"""What a model keeps of its training clips, so that none of them is ever taken for a test clip."""

import hashlib
from collections.abc import Iterable, Sequence

import numpy as np

from emorec.evaluation.audio_hashes import audio_hashes, found_among
from emorec.evaluation.jingles import without_jingles
from emorec.stored import stored


@stored
class Heard:
    digests: np.ndarray  # Of each clip's samples.
    speakers: np.ndarray | None = None  # Digests of their ids.
    # Model files are handed out, so they never hold audio prints, from which speech can be made.
    hashes: np.ndarray | None = None
    block_sizes: np.ndarray | None = None

    @staticmethod
    def of(digests: np.ndarray, speakers: Iterable[str | None], prints: Sequence[np.ndarray]) -> Heard:
        voices = np.array(sorted({_digest(speaker) for speaker in speakers if speaker}), "S")
        return Heard(np.unique(digests), voices, *audio_hashes(without_jingles(prints)))

    def has_audio(self, digests: Sequence[str], prints: Sequence[np.ndarray]) -> np.ndarray:
        """A mask of the clips that share a stretch of audio with a training clip."""
        found = np.isin(np.array(digests, "S"), self.digests)
        if self.hashes is not None and self.block_sizes is not None:
            found |= found_among(without_jingles(prints), self.hashes, self.block_sizes)
        return found

    def voices_among(self, speakers: Iterable[str | None]) -> list[str]:
        known = set() if self.speakers is None else set(self.speakers.tolist())
        return sorted({speaker for speaker in speakers if speaker and _digest(speaker) in known})


def _digest(speaker: str) -> bytes:
    """`Anna` is `anna`, and `03` is `3`."""
    spelling = "".join(speaker.casefold().split()).lstrip("0")
    return hashlib.sha256(spelling.encode(errors="surrogateescape")).hexdigest()[:16].encode()
