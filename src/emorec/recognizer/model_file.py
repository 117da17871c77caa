"""What a model file holds, and how it turns speech into posteriors."""

import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from emorec.errors import EmorecError
from emorec.evaluation.heard import Heard
from emorec.features.band import Band
from emorec.features.base import FeatureSet, Speech
from emorec.features.profile import Profile
from emorec.io import hdf5
from emorec.models.novelty import Novelty
from emorec.recognizer.migrations import MIGRATIONS
from emorec.stored import stored
from emorec.systems.catalogue import import_all
from emorec.systems.system import TrainedSystem, log_posteriors

Features = dict[FeatureSet, np.ndarray]


@stored
class ModelFile:
    version: str  # Of the emorec that trained it.
    band: Band
    classes: tuple[str, ...]
    priors: np.ndarray  # (classes,) shares of the training clips.
    systems: tuple[TrainedSystem, ...]  # Each after those whose scores it takes.
    final: str
    final_speaker_norm: str | None
    typical_seconds: float  # The median speech in a training clip.
    long_seconds: float  # The 95th percentile of a training clip's whole length.
    novelty: Novelty
    heard: Heard

    @functools.cached_property
    def feature_sets(self) -> list[FeatureSet]:
        return list(dict.fromkeys([Profile(), *(f for s in self.systems for f in s.inputs.extracted)]))

    def extract(self, speech: Speech) -> Features:
        return {feature_set: feature_set.extract(speech) for feature_set in self.feature_sets}

    def unfamiliar(self, clip: Features) -> float:
        return float(self.novelty.is_novel(clip[Profile()]))

    def posteriors(self, clips: Sequence[Features], final: str) -> np.ndarray:
        """(clips, classes) under equal priors. A speaker-normalised system takes them as one speaker's."""
        return np.exp(log_posteriors(self._scores(final, clips, {}), self._system(final).calibration))

    def _system(self, name: str) -> TrainedSystem:
        return next(system for system in self.systems if system.name == name)

    def _scores(self, name: str, clips: Sequence[Features], known: dict[str, np.ndarray]) -> np.ndarray:
        if name not in known:
            system = self._system(name)
            features = [[clip[feature_set] for clip in clips] for feature_set in system.inputs.extracted]
            earlier = [self._scores(other, clips, known) for other in system.inputs.scores]
            inputs = system.inputs.assemble(features, earlier, np.zeros(len(clips)), system.warp_gmm)
            known[name] = system.fit.score(inputs, len(clips))
        return known[name]


def read_model(path: Path) -> ModelFile:
    import_all()
    model = hdf5.load(path, MIGRATIONS)
    if not isinstance(model, ModelFile):
        raise EmorecError(f"{path}: not a whole model. Use an experiment's final.h5, or `emorec train`.")
    return model


def check_model_path(path: Path) -> None:
    """A model may replace an older model, and nothing else."""
    if path.exists():
        try:
            read_model(path)
        except EmorecError as error:
            raise EmorecError(
                f"{path} exists and is not an emorec model, so it is not overwritten"
            ) from error
