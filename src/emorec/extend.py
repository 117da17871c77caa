"""All that a feature set or a model of your own needs."""

from emorec.features.base import FeatureSet, Speech
from emorec.stored import stored
from emorec.systems.base import Classifier, Model, TrainingClips

__all__ = ["Classifier", "FeatureSet", "Model", "Speech", "TrainingClips", "stored"]
