"""Training on one list. A pass is accumulate, sum and estimate, here in one process or else as jobs."""

import dataclasses
import functools
import operator
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from emorec.errors import EmorecError
from emorec.stored import stored
from emorec.systems.base import Pass, Trainer, TrainingClips
from emorec.systems.system import Fit
from emorec.systems.targets import Target


@stored
class Trained:
    """What a training step writes."""

    value: Any  # The result, or the next `Pass` towards it. None where the list held one class.
    target: Target
    seen: np.ndarray  # (names,) bool: those that the list held.
    projection: np.ndarray | None

    @property
    def is_finished(self) -> bool:
        return not isinstance(self.value, Pass)

    @property
    def fit(self) -> Fit:
        return Fit(self.value, self.seen, self.projection)

    def estimate(self, stats: Any) -> Trained:
        if stats is None:
            raise EmorecError("the features have no frame in a training list")
        return dataclasses.replace(self, value=self.value.estimate(stats))


def begin(trainer: Trainer, clips: TrainingClips, needed: Sequence[Trained]) -> Trained:
    """All that needs no pass over the frames."""
    value = trainer.fit(clips, [earlier.value for earlier in needed]) if clips.classes > 1 else None
    target, seen = clips.target, np.isin(np.arange(len(clips.target.names)), clips.columns)
    return Trained(value, target, seen, None if trainer.regresses else target.projection(clips.given))


def train(trainer: Trainer, clips: TrainingClips, needed: Sequence[Trained]) -> Trained:
    trained = begin(trainer, clips, needed)
    while not trained.is_finished:
        batches = clips.held_batches(trained.value.rows)
        trained = trained.estimate(summed(map(trained.value.accumulate, batches)))
    return trained


def train_with_needs(trainer: Trainer, clips: TrainingClips) -> Trained:
    results: list[Trained] = []
    for each in (*trainer.needs(), trainer):
        results.append(train(each, clips, results))
    return results[-1]


def summed(statistics: Iterable[Any]) -> Any:
    """None if there are none, as in an empty shard."""
    present = (stats for stats in statistics if stats is not None)
    return functools.reduce(operator.add, present, next(present, None))
