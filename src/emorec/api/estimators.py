"""emorec's feature sets and models as scikit-learn estimators."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, validate_data

from emorec.api.features import extract, feature_set
from emorec.config.options import build, one_of
from emorec.errors import EmorecError
from emorec.evaluation.folds import INNER_FOLDS, Fold, inner_parts
from emorec.features.band import Band
from emorec.systems import catalogue
from emorec.systems.base import TrainingClips
from emorec.systems.system import Fit
from emorec.systems.targets import Classes, Numbers, Target
from emorec.systems.training import train_with_needs


class FeatureExtractor(TransformerMixin, BaseEstimator):
    """Paths, or arrays of samples at `sample_rate`, to (clips, D) vectors or a list of (T, D) frames."""

    def __init__(self, features: str = "turn_level", sample_rate: int | None = None) -> None:
        self.features = features
        self.sample_rate = sample_rate

    def fit(self, X: Any, y: Any = None) -> FeatureExtractor:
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


class _Estimator(BaseEstimator):
    """Trains, scores and calibrates by the very calls that the recipe's steps make, on arrays in memory."""

    model: str
    options: dict[str, Any] | None

    def _fit(
        self, X: Any, target: Target, labels: np.ndarray, speakers: Sequence[Any] | None, calibrate: bool
    ) -> None:
        models = {name: cls for name, cls in catalogue.models().items() if cls.takes in ("frames", "vector")}
        self.model_ = build(one_of(models, self.model, "model"), self.options or {})
        clips, everyone = self._checked(X, reset=True), np.arange(len(labels))
        check_consistent_length(clips, labels, speakers)
        voices = everyone if speakers is None else np.unique(speakers, return_inverse=True)[1]

        def fit(rows: np.ndarray) -> Fit:
            return train_with_needs(
                self.model_, TrainingClips(clips[rows].__getitem__, target, labels[rows], voices[rows])
            ).fit

        self.target_, self.fit_, self.calibration_ = target, fit(everyone), None
        if calibrate:
            parts = inner_parts(target.strata(labels), voices, everyone)
            held_out = np.empty((len(labels), len(target.names)))
            for train, test in Fold("", everyone, everyone[:0], parts, Band(16000)).inner_lists():
                held_out[test] = fit(train).score(clips[test], len(test))
            self.calibration_ = target.choose([held_out], labels)[0].calibration

    def _outputs(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "fit_")
        clips = self._checked(X, reset=False)
        return self.target_.outputs(self.fit_.score(clips, len(clips)), self.calibration_)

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
            if index == 0 or named is not clips[index] or named.shape[1] != clips[0].shape[1]:  # It is slow.
                validate_data(self, named, reset=reset and index == 0, skip_check_array=True)
        return clips


class EmotionClassifier(ClassifierMixin, _Estimator):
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

    def fit(self, X: Any, y: Any, speakers: Sequence[Any] | None = None) -> EmotionClassifier:
        y = validate_data(self, y=y)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        self._fit(X, Classes(tuple(map(str, self.classes_))), labels, speakers, self.calibrate)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._outputs(X)

    def predict(self, X: Any) -> np.ndarray:
        best = self._outputs(X).argmax(axis=1)
        return self.classes_[best]


class EmotionRegressor(MultiOutputMixin, RegressorMixin, _Estimator):
    """The same models for numbers: y is (clips,) or (clips, targets), and predictions are on its scale."""

    def __init__(self, model: str = "ridge", options: dict[str, Any] | None = None) -> None:
        self.model = model
        self.options = options

    def fit(self, X: Any, y: Any, speakers: Sequence[Any] | None = None) -> EmotionRegressor:
        y = validate_data(self, y=y, multi_output=True, y_numeric=True)
        check_array(y, ensure_2d=False, ensure_min_samples=INNER_FOLDS, input_name="y")
        labels, self.shape_ = y.reshape(len(y), -1).astype(float), y.shape[1:]
        self._fit(X, Numbers(tuple(map(str, range(labels.shape[1])))), labels, speakers, calibrate=True)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self._outputs(X).reshape(-1, *self.shape_)
