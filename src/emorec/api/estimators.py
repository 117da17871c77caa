"""emorec's feature sets and models as scikit-learn estimators."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from emorec.api.features import extract, feature_set
from emorec.errors import EmorecError
from emorec.evaluation.folds import inner_parts
from emorec.recipe.options import build, one_of
from emorec.recipe.views import SECONDS_PER_BATCH, summed
from emorec.stored import fingerprint
from emorec.systems import catalogue
from emorec.systems.base import Batch, Part, Stats, TrainingClips
from emorec.systems.choice import choose
from emorec.systems.system import Fit, log_posteriors


class FeatureExtractor(TransformerMixin, BaseEstimator):
    """Paths, or arrays of samples at `sample_rate`, to (clips, D) vectors or a list of (T, D) frames."""

    def __init__(self, features: str = "turn_level", sample_rate: int | None = None) -> None:
        self.features = features
        self.sample_rate = sample_rate

    def fit(self, X: Any, y: Any = None) -> "FeatureExtractor":
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = tags.input_tags.two_d_array = False
        tags.input_tags.string = True
        return tags

    def transform(self, X: Any) -> Any:
        arrays = [extract(clip, self.sample_rate, features=self.features) for clip in _clips_of(X)]
        if feature_set(self.features).yields == "vector":
            return np.array(arrays)
        self.set_output(transform="default")  # No table can hold frames, whatever a pipeline asks for.
        return arrays

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array(feature_set(self.features).column_names(), dtype=object)


def _clips_of(X: Any) -> Any:
    """The clips in a list or a Series, in the one column of a table, or in the rows of a table of samples."""
    if isinstance(X, str | os.PathLike):
        raise EmorecError(f"{X}: FeatureExtractor takes a list of clips, and this is one path")
    if len(getattr(X, "shape", ())) != 2:
        return X
    table = np.asarray(X)  # A DataFrame would yield its column names.
    if table.shape[1] == 1:
        return table[:, 0]
    if table.dtype.kind not in "iuf":
        raise EmorecError(f"FeatureExtractor takes one column of clips, and this table has {table.shape[1]}")
    return table


class EmotionClassifier(ClassifierMixin, BaseEstimator):
    """Any model that takes features, by its name and options in an experiment.

    X is (clips, D) for a vector model, or a list of (T, D) arrays for a frame model. Probabilities are
    calibrated on inner folds; with `calibrate=False` they are not, and fitting is about three times as fast.
    """

    def __init__(
        self, model: str = "svm", options: dict[str, Any] | None = None, calibrate: bool = True
    ) -> None:
        self.model = model
        self.options = options
        self.calibrate = calibrate

    def fit(self, X: Any, y: Any, speakers: Sequence[Any] | None = None) -> "EmotionClassifier":
        models = {name: cls for name, cls in catalogue.models().items() if cls.takes in ("frames", "vector")}
        self.model_ = build(one_of(models, self.model, "model"), self.options or {})
        y = validate_data(self, y=y)
        check_classification_targets(y)
        clips, everyone = self._checked(X, reset=True), np.arange(len(y))
        check_consistent_length(clips, y, speakers)
        self.classes_, labels = np.unique(y, return_inverse=True)
        voices = everyone if speakers is None else np.unique(speakers, return_inverse=True)[1]

        def fit(rows: np.ndarray) -> Fit:
            seen = np.bincount(labels[rows], minlength=len(self.classes_)) > 0
            training = _ArrayClips(clips[rows], labels[rows], voices[rows])
            return Fit(training.fitted(self.model_) if seen.sum() > 1 else None, seen)

        self.fit_, self.calibration_ = fit(everyone), None
        if self.calibrate:
            parts, held_out = (
                inner_parts(labels, voices, everyone),
                np.empty((len(labels), len(self.classes_))),
            )
            for part in np.unique(parts):
                held_out[parts == part] = fit(everyone[parts != part]).score(
                    clips[parts == part], sum(parts == part)
                )
            self.calibration_ = choose([held_out], labels, calibrate=True).calibration
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "fit_")
        clips = self._checked(X, reset=False)
        return np.exp(log_posteriors(self.fit_.score(clips, len(clips)), self.calibration_))

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _checked(self, X: Any, reset: bool) -> np.ndarray:
        """Unless `reset`, the columns must be those of `fit`, in number, name and order."""
        if self.model_.takes == "vector":
            return validate_data(self, X, reset=reset, dtype=np.float32)
        clips = np.empty(len(X), object)
        for index, frames in enumerate(X):
            clips[index] = np.asarray(frames, np.float32)
            if clips[index].ndim != 2 or not np.isfinite(clips[index]).all():
                raise EmorecError(
                    f"clip {index}: {self.model} takes a finite (frames, dimensions) array per clip"
                )
            named = frames if hasattr(frames, "columns") else clips[index]
            validate_data(self, named, reset=reset and index == 0, skip_check_array=True)
        return clips


class _ArrayClips(TrainingClips):
    def __init__(self, clips: np.ndarray, labels: np.ndarray, speakers: np.ndarray) -> None:
        self._clips = clips
        self._labels, self._speakers = (np.unique(x, return_inverse=True)[1] for x in (labels, speakers))
        self._batches: dict[str, list[Batch]] = {}

    labels = property(lambda self: self._labels)
    speakers = property(lambda self: self._speakers)
    copies = property(lambda self: np.zeros(len(self._clips), int))

    def fitted(self, part: Part) -> Any:
        return part.fit(self, [self.fitted(needed) for needed in part.needs()])

    def inputs(self) -> np.ndarray:
        return self._clips

    def total(self, accumulator: Callable[[Batch], Stats], rows: np.ndarray | None = None) -> Stats:
        rows = np.arange(len(self._clips)) if rows is None else rows
        if (key := fingerprint(rows)) not in self._batches:
            lengths = np.array([len(frames) for frames in self._clips[rows]])
            ends = np.flatnonzero(np.diff(np.cumsum(lengths) // (100 * SECONDS_PER_BATCH))) + 1
            self._batches[key] = [
                Batch(np.concatenate(self._clips[run]), sizes, self._labels[run], self._speakers[run])
                for run, sizes in zip(np.split(rows, ends), np.split(lengths, ends))
            ]
        return summed(map(accumulator, self._batches[key]))
