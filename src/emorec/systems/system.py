"""A system: what it takes in, the model that it fits, and what it is once trained.

Training and prediction both get a model's input from `assemble`, so the two cannot differ.
"""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from emorec.features.base import FeatureSet
from emorec.models.gmm import Gmm, log_likelihoods
from emorec.models.scaling import normalised_by_speaker
from emorec.stored import stored
from emorec.systems.base import Classifier, Model
from emorec.systems.gauge import Gauge
from emorec.systems.targets import Target


def best_warp(gmm: Gmm, frames: np.ndarray) -> int:
    """Which of the warped copies, side by side in (T, warps * D) `frames`, the unwarped GMM likes best."""
    copies = frames.reshape(-1, gmm.means.shape[1])
    return int(log_likelihoods(gmm, copies).reshape(len(frames), -1).sum(axis=0).argmax())


@stored
class Inputs:
    features: tuple[FeatureSet, ...]
    scores: tuple[str, ...] = ()  # Names of earlier systems.
    speaker_norm: bool = False
    warps: tuple[float, ...] = ()  # VTLN chooses one of these for each clip.

    @property
    def extracted(self) -> tuple[FeatureSet, ...]:
        """The feature sets to extract. With VTLN, one that yields every warp."""
        if not self.warps:
            return self.features
        unwarped: Any = self.features[0]
        return (dataclasses.replace(unwarped, warps=self.warps),)

    @property
    def are_frames(self) -> bool:
        return bool(self.features) and self.features[0].yields == "frames"


def assemble(
    features: Sequence[Iterable[np.ndarray]],
    scores: Sequence[np.ndarray],
    are_frames: bool,
    speakers: np.ndarray | None,
    warp_gmm: Gmm | None,
    count: int,
    target: Target,
) -> Any:
    """A model's input for `count` clips, from each set's array per clip and each system's scores.

    Vectors are normalised within `speakers`, if those are given.
    """
    if are_frames:
        return features[0] if warp_gmm is None else (_unwarp(warp_gmm, x) for x in features[0])
    if not features:
        return np.stack(scores, axis=1)
    vectors = np.empty((0, 0), np.float32)
    for row, parts in enumerate(zip(*features, *map(target.stacked, scores))):
        if row == 0:
            vectors = np.empty((count, sum(map(len, parts))), np.float32)
        np.concatenate(parts, out=vectors[row])
    return vectors if speakers is None else normalised_by_speaker(vectors, speakers)


def _unwarp(gmm: Gmm, frames: np.ndarray) -> np.ndarray:
    dimension = gmm.means.shape[1]
    start = dimension * best_warp(gmm, frames) if len(frames) else 0
    return frames[:, start : start + dimension]


@stored
class System:
    name: str
    inputs: Inputs
    candidates: tuple[Model, ...]  # The inner folds choose one.
    augment: tuple[str, ...] = ()

    @property
    def takes(self) -> str:
        return self.candidates[0].takes

    @property
    def is_gauged(self) -> bool:
        """As a final system: whether it has held-out scores, by which to tell unfamiliar audio."""
        return bool(self.inputs.scores) or not self.candidates[0].calibrates_itself


@stored
class Fit:
    """A classifier for the classes of one training list, among all those of the corpus."""

    classifier: Classifier | None  # None where the list held one class.
    seen: np.ndarray  # (names,) bool
    projection: np.ndarray | None = None  # From a classifier of ranges to the numbers themselves.

    def score(self, inputs: Any, count: int) -> np.ndarray:
        """(count, classes). A class that the list lacked keeps its column, at minus infinity."""
        scores = np.full((count, len(self.seen)), -np.inf)
        if self.classifier is None:
            scores[:, self.seen] = 0
        else:
            found = self.classifier.score(inputs)
            scores[:, self.seen] = found if self.projection is None else found @ self.projection
        return scores


@stored
class TrainedSystem:
    name: str
    inputs: Inputs
    warp_gmm: Gmm | None
    fit: Fit
    calibration: Any  # What its target's `fuse` gave, or None.
    gauge: Gauge | None = None  # Of a final system.
