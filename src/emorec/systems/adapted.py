"""`unadapted` and `adapted`: another model's answer as it is, and corrected by a few labelled clips.

Both take the vectors of a `base_model` feature set, which open with a score for each name that it `knows`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from emorec.errors import EmorecError
from emorec.io.corpus.label_words import emotion_of_word
from emorec.io.corpus.utterance import unescape
from emorec.models.adapting import Adapter, train_adapter
from emorec.stored import stored
from emorec.systems.base import Classifier, Model, TrainingClips

NEVER = -50.0  # The score of a class that the base model lacks.


def matching(names: Sequence[str], known: Sequence[str]) -> np.ndarray:
    """Each name's place among the `known`, in any usual spelling, or -1."""
    places = {emotion_of_word(name) or name: place for place, name in enumerate(known)}
    places |= {name: place for place, name in enumerate(known)}
    return np.array([places.get(name, places.get(emotion_of_word(name) or name, -1)) for name in names])


@stored
class BaseScores(Classifier):
    sources: np.ndarray

    def score(self, inputs: np.ndarray) -> np.ndarray:
        return np.where(self.sources < 0, NEVER, inputs[:, self.sources])


@stored
class Unadapted(Model):
    name = "unadapted"
    takes = "vector"
    regresses = calibrates_itself = True

    knows: tuple[str, ...] = ()

    def sources(self, clips: TrainingClips) -> np.ndarray:
        if not self.knows:
            raise EmorecError(
                f"the model `{self.name}` is for --from: it needs the names that a base `knows`"
            )
        return matching([clips.target.names[c] for c in clips.columns], list(map(unescape, self.knows)))

    def fit(self, clips: TrainingClips, needed: Sequence[Any]) -> Classifier:
        return BaseScores(self.sources(clips))


@stored
class AdaptedScores(Classifier):
    adapter: Adapter

    def score(self, inputs: np.ndarray) -> np.ndarray:
        return self.adapter.score(*np.split(inputs, [len(self.adapter.mapping)], axis=1))


@stored
class Adapted(Unadapted):
    """It holds clips out by itself, since a few have none to spare for inner folds."""

    name = "adapted"
    learns_from_few = True

    def fit(self, clips: TrainingClips, needed: Sequence[Any]) -> Classifier:
        if clips.target.numbers:
            raise EmorecError("the model `adapted` learns classes. For numbers, --from fuses with a ridge.")
        # A lone clip counts twice, so that its class is still there when one is held out.
        rows = np.repeat(np.arange(len(clips.labels)), 1 + (np.bincount(clips.labels)[clips.labels] == 1))
        scores, vectors = np.split(clips.inputs()[rows], [len(self.knows)], axis=1)
        return AdaptedScores(
            train_adapter(scores, vectors, clips.labels[rows], clips.speakers[rows], self.sources(clips))
        )
