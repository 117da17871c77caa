"""What a model file holds, and how it turns speech into posteriors."""

import contextlib
import dataclasses
import functools
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from emorec.errors import EmorecError
from emorec.evaluation.heard import Heard
from emorec.features.band import Band
from emorec.features.base import FeatureSet, Speech
from emorec.features.profile import Profile
from emorec.io import hdf5
from emorec.models.novelty import Novelty
from emorec.recognizer.migrations import MIGRATIONS
from emorec.stored import fingerprint, stored
from emorec.systems.catalogue import import_all
from emorec.systems.system import TrainedSystem, assemble
from emorec.systems.targets import Target

SHIPPED_MODELS = ("general",)
LEAST_POSTERIOR = 1e-12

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
    novelty: Novelty | None = None  # In place of gauges, in an adapted model and one of format 1.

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
        system, outputs = self._system(final), self.outputs(final, clips)
        if system.gauge is None:
            novelty = [self.novelty.unfamiliar(clip[Profile()]) if self.novelty else 0.0 for clip in clips]
            return outputs, np.array(novelty)
        features = [[clip[feature_set] for clip in clips] for feature_set in system.gauge.features]
        posteriors, unfamiliar = system.gauge.apply(
            self.target.for_gauge(outputs), features, np.zeros(len(clips))
        )
        return self.target.flattened(outputs, posteriors), unfamiliar

    def posteriors(self, clips: Sequence[Features], final: str) -> np.ndarray:
        return self.judge(clips, final)[0]

    def unfamiliar(self, clip: Features) -> float:
        return float(self.judge([clip], self.final)[1][0])

    def outputs(self, final: str, clips: Sequence[Features]) -> np.ndarray:
        """Before a gauge flattens them."""
        return self.target.outputs(self._scores(final, clips, {}), self._system(final).calibration)

    @property
    def _all_heard(self) -> list[Heard]:
        bases = (f.loaded for f in self.feature_sets if isinstance(f, BaseModel))
        return [self.heard, *(heard for base in bases for heard in base._all_heard)]

    def has_heard(self, digests: Sequence[str], prints: Sequence[np.ndarray]) -> np.ndarray:
        """A mask of the clips on whose audio it was trained, or the model from which it was adapted."""
        return np.any([heard.has_audio(digests, prints) for heard in self._all_heard], axis=0)

    def voices_among(self, speakers: Iterable[str | None]) -> list[str]:
        given = set(speakers)
        return sorted({name for heard in self._all_heard for name in heard.voices_among(given)})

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


@stored
class BaseModel(FeatureSet):
    """A model from which another is adapted: its answer, as log posteriors or numbers, then its vectors."""

    name = "base_model"
    yields = "vector"

    model: str = "general"  # Its file, or its name.
    digest: str = ""
    held: Any = dataclasses.field(
        default=None, compare=False, repr=False
    )  # In a model file: the model itself.

    @functools.cached_property
    def loaded(self) -> ModelFile:
        return self.held or (_read_pinned(self.model, self.digest) if self.digest else read_model(self.model))

    def pinned(self) -> BaseModel:
        return dataclasses.replace(self, digest=fingerprint(self.loaded))

    def embedded(self) -> BaseModel:
        """So that the adapted model is one file, and names no path."""
        return BaseModel(Path(self.model).name, self.digest, self.loaded)

    def extract(self, speech: Speech) -> np.ndarray:
        base = self.loaded
        features = base.extract(base.band.heard(speech))
        answer = base.outputs(base.final, [features])[0]
        own = [features[f] for f in dict.fromkeys(f for s in base.systems for f in s.inputs.extracted)]
        vectors = [x for x in own if x.ndim == 1]
        # A model of frames alone has no vector, and the means of its frames stand in.
        vectors = vectors or [x.sum(axis=0) / max(len(x), 1) for x in own]
        scores = answer if base.target.numbers else np.log(np.maximum(answer, LEAST_POSTERIOR))
        return np.concatenate([scores, *vectors], dtype=np.float32)


@functools.lru_cache(maxsize=2)
def _read_pinned(name: str, digest: str) -> ModelFile:
    if fingerprint(model := read_model(name)) != digest:
        raise EmorecError(f"{name}: the model has changed since this run began")
    return model


def read_model(name: str | os.PathLike[str]) -> ModelFile:
    """A file, or by its bare name a model that comes with emorec."""
    import_all()
    path = Path(__file__).with_name(f"{name}.h5") if name in SHIPPED_MODELS else Path(name)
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
