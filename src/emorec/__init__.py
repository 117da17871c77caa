"""Speech emotion recognition.

    model = emorec.train("corpus.csv")
    model.save("model.h5")
    emorec.load("model.h5").predict("clip.wav")[0].emotion

Names are imported on first use, so that each command loads only what it needs.
"""

import importlib
from typing import TYPE_CHECKING, Any

from emorec.errors import AudioError, EmorecError, NoSpeechError
from emorec.version import VERSION

if TYPE_CHECKING:
    from emorec.api.estimators import EmotionClassifier, EmotionRegressor, FeatureExtractor
    from emorec.api.features import extract
    from emorec.api.scoring import evaluate_model
    from emorec.api.training import evaluate, train
    from emorec.recognizer.labeller import Prediction
    from emorec.recognizer.recognizer import Recognizer, load

__version__ = VERSION
__all__ = [
    "AudioError",
    "EmorecError",
    "EmotionClassifier",
    "EmotionRegressor",
    "FeatureExtractor",
    "NoSpeechError",
    "Prediction",
    "Recognizer",
    "evaluate",
    "evaluate_model",
    "extract",
    "load",
    "train",
]
_MODULES = {
    "api.estimators": ("EmotionClassifier", "EmotionRegressor", "FeatureExtractor"),
    "api.features": ("extract",),
    "api.scoring": ("evaluate_model",),
    "api.training": ("evaluate", "train"),
    "recognizer.labeller": ("Prediction",),
    "recognizer.recognizer": ("Recognizer", "load"),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(importlib.import_module(f"emorec.{module}"), name)
    raise AttributeError(f"module 'emorec' has no attribute {name!r}")
