"""The interface of whatever is trained.

To add a model, write a `@stored` subclass of `Model`, whose fields are its options in an experiment, and a
`@stored` subclass of `Classifier` for what it learns.
"""

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from emorec.errors import EmorecError
from emorec.systems.targets import Target

MOST = {"components": 16384, "states": 64, "rank": 1000, "passes": 1000, "iterations": 1000}  # Of options.
CLIPS_PER_BATCH = 64


@dataclass(frozen=True)
class Batch:
    """A few minutes of training clips: the unit from which statistics are summed."""

    frames: np.ndarray  # (T, D), the clips end to end, in order of their labels.
    lengths: np.ndarray  # (clips,)
    labels: np.ndarray
    speakers: np.ndarray
    rows: np.ndarray  # Their places in the training list.

    @functools.cached_property
    def frame_labels(self) -> np.ndarray:
        return np.repeat(self.labels, self.lengths)

    def frames_of(self, label: int) -> np.ndarray:
        start, stop = self.frame_labels.searchsorted((label, label + 1))
        return self.frames[start:stop]


def end_to_end(clips: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The clips' frames, and their lengths. In an archive, a clip with no frames has no columns either."""
    return np.concatenate([x for x in clips if len(x)] or clips[:1]), np.array([len(x) for x in clips])


def in_batches(clips: Iterable[np.ndarray]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For scoring, where a call for each clip would cost more than its arithmetic."""
    return map(end_to_end, itertools.batched(clips, CLIPS_PER_BATCH, strict=False))


class TrainingClips:
    """One training list, with a row for each clip, and then for each of their augmented copies.

    `labels` are classes, which run from 0 to `classes` - 1 with no gap; where the target is numbers, they are
    ranges of those. Speakers and corpora are numbered too; where the corpus names no speakers, each clip is
    its own. `read` gives the model's input for some of the rows.
    """

    def __init__(
        self,
        read: Callable[[np.ndarray], Any],
        target: Target,
        given: np.ndarray,
        speakers: Any,
        corpora: Any = 0,
        copies: int = 1,
    ) -> None:
        self.read, self.target, self.given = read, target, given  # `given` has the clips' own labels.
        labels = target.strata(given)
        self.classes = len(np.unique(labels))
        self.labels, self.speakers, self.corpora = (
            np.tile(np.unique(np.broadcast_to(values, len(labels)), return_inverse=True)[1], copies)
            for values in (labels, speakers, corpora)
        )
        # For least squares: the target's columns that the list has, their values, and each row's cost.
        # A clip and its copies count as one clip together, since copies bring no new evidence. The clip
        # keeps half of that, since most test clips are like it.
        self.columns, values, costs = target.regressands(given)
        shares = [1.0] if copies == 1 else [0.5, *[0.5 / (copies - 1)] * (copies - 1)]
        self.values, self.costs = np.tile(values, (copies, 1)), np.outer(shares, costs).ravel()
        self.copies = np.repeat(np.arange(copies), len(labels))  # 0 for a clip itself.
        self._held: dict[bytes | None, Any] = {}

    def inputs(self) -> Any:
        """(rows, D) vectors, (rows, systems, classes) scores or a list of frames. Do not change them."""
        if None not in self._held:
            found = self.read(np.arange(len(self.labels)))
            self._held[None] = found if isinstance(found, np.ndarray) else list(found)
        return self._held[None]

    def batches(self, rows: np.ndarray | None, shard: int = 0, shards: int = 1) -> Iterator[Batch]:
        """One shard's frames. The batches do not depend on `shards`, so neither does float32 rounding."""
        rows = np.arange(len(self.labels)) if rows is None else rows
        runs = np.split(rows, range(CLIPS_PER_BATCH, len(rows), CLIPS_PER_BATCH))
        for run in runs[len(runs) * shard // shards : len(runs) * (shard + 1) // shards]:
            clips, order = list(self.read(run)), np.argsort(self.labels[run], kind="stable")
            frames, lengths = end_to_end([clips[i] for i in order])
            if len(frames):
                yield Batch(frames, lengths, self.labels[run[order]], self.speakers[run[order]], run[order])

    def held_batches(self, rows: np.ndarray | None) -> list[Batch]:
        """All the batches, read once for all passes."""
        key = b"" if rows is None or len(rows) == len(self.labels) else rows.tobytes()
        if key not in self._held:
            self._held[key] = list(self.batches(rows))
        return self._held[key]


class Pass:
    """One pass over a training list's frames. Subclasses are `@stored`, so that jobs can share the work."""

    @property
    def rows(self) -> np.ndarray | None:
        """The part of the list that it needs, if not all."""
        return None

    def accumulate(self, batch: Batch) -> Any:
        """`@stored` statistics that add with `+`."""
        raise NotImplementedError

    def estimate(self, stats: Any) -> Any:
        """The next pass, or the finished result."""
        raise NotImplementedError


class Trainer:
    """Options for something that is fitted to one training list, such as a UBM or a model."""

    name: ClassVar[str]
    stage: ClassVar[int] = 4
    regresses: ClassVar[bool] = False  # Whether it learns `clips.values`, and not `clips.labels`.

    def needs(self) -> tuple[Trainer, ...]:
        """What is fitted first, in order. Each gets the results of those before it."""
        return ()

    def continues(self, other: Trainer) -> bool:
        """Whether fitting passes through `other`'s result, which may then be given as `needed`."""
        return False

    def sees_whole_corpus(self) -> bool:
        """True breaks the evaluation rules on purpose, and marks the results as optimistic."""
        return False

    def fit(self, clips: TrainingClips, needed: Sequence[Any]) -> Any:
        """A `@stored` value or an array, or else the first `Pass` towards one."""
        raise NotImplementedError

    def require_positive(self, *options: str) -> None:
        for option in options:
            if not getattr(self, option) > 0:
                raise EmorecError(f"{option} must be positive, not {getattr(self, option)}")
            if getattr(self, option) > MOST.get(option, math.inf):
                raise EmorecError(f"{option} is {getattr(self, option)}, and the limit is {MOST[option]}")


class Classifier:
    def score(self, inputs: Any) -> np.ndarray:
        """(clips, classes), larger for likelier classes. A row depends on its own clip alone.

        `inputs` is an iterable of (T, D) arrays, a (clips, D) array or (clips, systems, classes) scores.
        """
        raise NotImplementedError

    def facts(self) -> dict[str, float]:
        """What the report should say about this fit."""
        return {}


class Model(Trainer):
    """A trainer whose result is a `Classifier`. Experiments choose it with `model = name`."""

    stage = 5
    calibrates_itself: ClassVar[bool] = False  # Its scores are log posteriors, or numbers on their scale.
    learns_from_few: ClassVar[bool] = False  # Its report then shows what more labels would gain.
    takes: ClassVar[Literal["frames", "vector", "scores", "file"]]
