"""What a model file holds, and how it turns speech into posteriors."""

import contextlib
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
from emorec.systems.system import TrainedSystem, assemble
from emorec.systems.targets import Target

Features = dict[FeatureSet, np.ndarray]


@stored
class ModelFile:
    version: str  # Of the emorec that trained it.
    band: Band
    target: Target
    priors: np.ndarray  # (classes,) shares of the training clips.
    systems: tuple[TrainedSystem, ...]  # Each after those whose scores it takes.
    final: str
    final_speaker_norm: str | None
    typical_seconds: float  # The median speech in a training clip.
    long_seconds: float  # The 95th percentile of a training clip's whole length.
    heard: Heard
    novelty: Novelty | None = None  # What a model of format 1 has in place of gauges.

    @functools.cached_property
    def feature_sets(self) -> list[FeatureSet]:
        wanted = [f for system in self.systems for f in system.inputs.extracted]
        wanted += [f for system in self.systems if system.gauge for f in system.gauge.features]
        return list(dict.fromkeys([*wanted, Profile()] if self.novelty else wanted))

    def extract(self, speech: Speech) -> Features:
        return {feature_set: feature_set.extract(speech) for feature_set in self.feature_sets}

    def judge(self, clips: Sequence[Features], final: str) -> tuple[np.ndarray, np.ndarray]:
        """(clips, names) outputs of the target, and (clips,) unfamiliarity from 0 to 1.

        A speaker-normalised system takes the clips as one speaker's.
        """
        system = self._system(final)
        known: dict[str, np.ndarray] = {}
        outputs = self.target.outputs(self._scores(final, clips, known), system.calibration)
        if system.gauge is None:
            novelty = [self.novelty.unfamiliar(clip[Profile()]) if self.novelty else 0.0 for clip in clips]
            return outputs, np.array(novelty)
        features = [[clip[feature_set] for clip in clips] for feature_set in system.gauge.features]
        logs, scores = self.target.for_gauge(outputs, [known[name] for name in system.gauge.systems])
        posteriors, unfamiliar = system.gauge.apply(logs, features, scores, np.zeros(len(clips)))
        return self.target.flattened(outputs, posteriors), unfamiliar

    def posteriors(self, clips: Sequence[Features], final: str) -> np.ndarray:
        return self.judge(clips, final)[0]

    def unfamiliar(self, clip: Features) -> float:
        return float(self.judge([clip], self.final)[1][0])

    def _system(self, name: str) -> TrainedSystem:
        return next(system for system in self.systems if system.name == name)

    def _scores(self, name: str, clips: Sequence[Features], known: dict[str, np.ndarray]) -> np.ndarray:
        if name not in known:
            system = self._system(name)
            features = [[clip[feature_set] for clip in clips] for feature_set in system.inputs.extracted]
            earlier = [self._scores(other, clips, known) for other in system.inputs.scores]
            speakers = np.zeros(len(clips)) if system.inputs.speaker_norm else None
            inputs = assemble(
                features,
                earlier,
                system.inputs.are_frames,
                speakers,
                system.warp_gmm,
                len(clips),
                self.target,
            )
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
        with contextlib.suppress(EmorecError, TypeError, KeyError):
            if hdf5.read(path)[1]["type"] == ModelFile.__name__:
                return
        raise EmorecError(f"{path} exists and is not an emorec model, so it is not overwritten")
