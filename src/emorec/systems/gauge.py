"""Which features tell a final system that a clip is unfamiliar."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from emorec.features.base import FeatureSet
from emorec.features.profile import Profile
from emorec.features.recording import Recording
from emorec.models.familiarity import Familiarity
from emorec.models.scaling import normalised_by_speaker
from emorec.stored import stored

COLUMNS = 1024  # Of all the feature sets together. More tell no more, and would swell the model file.


@stored
class Gauge:
    features: tuple[FeatureSet, ...]  # Each yields a vector, and the first is `Recording`.
    columns: tuple[np.ndarray, ...]  # Those of each later set that count.
    speaker_norm: bool
    familiarity: Familiarity

    def apply(
        self,
        log_posteriors: np.ndarray,
        features: Sequence[Iterable[np.ndarray]],
        speakers: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Posteriors and unfamiliarity, from each set's vector per clip."""
        vectors = gauged_vectors(features[1:], self.columns, speakers if self.speaker_norm else None)
        return self.familiarity.apply(log_posteriors, vectors, np.array([*features[0]]))


def gauged_inputs(upstream: Sequence[Any]) -> tuple[tuple[FeatureSet, ...], tuple[str, ...], bool]:
    """From the systems that reach a final one: feature sets, their augmentations, and whether by speaker."""
    of_vectors = [system for system in upstream if system.takes == "vector" and system.inputs.features]
    if not of_vectors:
        return (Recording(), Profile()), (), False
    features = tuple(dict.fromkeys(f for system in of_vectors for f in system.inputs.features))
    # Noise and narrow bands are familiar if every system was trained on them.
    copies = tuple(copy for copy in of_vectors[0].augment if all(copy in s.augment for s in of_vectors))
    return (Recording(), *features), copies, all(system.inputs.speaker_norm for system in of_vectors)


def sampled_columns(dimensions: Sequence[int]) -> tuple[np.ndarray, ...]:
    """An equal share of each set, at random, since a fixed stride could meet one functional alone."""
    rng, share = np.random.default_rng(0), COLUMNS // len(dimensions)
    return tuple(np.sort(rng.permutation(size)[:share]).astype(np.int32) for size in dimensions)


def gauged_vectors(
    features: Sequence[Iterable[np.ndarray]], columns: Sequence[np.ndarray], speakers: np.ndarray | None
) -> np.ndarray:
    """(clips, D), normalised within each speaker if `speakers` are given."""
    vectors = np.hstack([[vector[own] for vector in clips] for clips, own in zip(features, columns)])
    return vectors if speakers is None else normalised_by_speaker(vectors, speakers)
