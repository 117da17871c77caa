"""Which features the final system's answers follow most closely.

A linear model's weights would mislead, since they are large also for columns that only cancel others' noise.
Correlation with the outputs does not (Haufe et al., NeuroImage 87, 2014), and needs no linear model.
"""

import numpy as np

from emorec.data.lists import read_features
from emorec.evaluation.results import Relevant
from emorec.features.base import FeatureSet
from emorec.recipe.plan import Plan
from emorec.recognizer.model_file import BaseModel

MOST_CLIPS = 2000
FEATURES_A_NAME = 5


def relevant_features(plan: Plan, tested: np.ndarray, outputs: np.ndarray) -> list[Relevant]:
    """For each of the target's names, the columns that correlate most with its output on the test clips."""
    data, target = plan.dataset, plan.dataset.target
    rows = np.flatnonzero(~np.isnan(outputs[:, 0]))
    rows = np.sort(np.random.default_rng(0).permutation(rows)[:MOST_CLIPS])
    systems = plan.experiment.upstream(plan.experiment.final)
    sets = dict.fromkeys(f for system in systems if not system.inputs.warps for f in system.inputs.features)
    names, columns, clips = [], [], tested[rows]
    for feature_set in (f for f in sets if len(rows) > 2 and not isinstance(f, BaseModel)):
        vectors: dict[int, np.ndarray] = {}
        for fold in plan.folds.tested:
            own, scp = np.intersect1d(fold.test, clips), plan.features(feature_set, fold.band)
            vectors.update(zip(own.tolist(), map(_summary, read_features(scp, data.ids(own)))))
        columns.append(np.array([vectors[clip] for clip in clips.tolist()]))
        names += [f"{scp.parent.name}: {name}" for name in _names(feature_set, columns[-1].shape[1])]
    if not names:
        return []
    features, truth = _unit(np.hstack(columns)), target.truth(data.utterances[i] for i in clips)
    truth = truth if truth.ndim == 2 else truth[:, None] == np.arange(len(target.names))
    with_outputs, with_labels = _unit(outputs[rows]).T @ features, _unit(truth).T @ features
    return [
        Relevant(name, names[column], round(float(found[column]), 3), round(float(true[column]), 3))
        for name, found, true in zip(target.names, with_outputs, with_labels)
        for column in np.argsort(-np.abs(found), kind="stable")[:FEATURES_A_NAME]
    ]


def _summary(features: np.ndarray) -> np.ndarray:
    if features.ndim == 1:
        return features
    frames = features if len(features) else np.zeros((1, features.shape[1]))
    return np.concatenate([frames.mean(axis=0), frames.std(axis=0)])


def _names(feature_set: FeatureSet, count: int) -> list[str]:
    kinds = ("mean of ", "deviation of ") if feature_set.yields == "frames" else ("",)
    # The inherited method must extract features to count them, which imported ones cannot do.
    has_names = type(feature_set).column_names is not FeatureSet.column_names
    names = (
        feature_set.column_names() if has_names else [f"column {n + 1}" for n in range(count // len(kinds))]
    )
    return [kind + name for kind in kinds for name in names]


def _unit(columns: np.ndarray) -> np.ndarray:
    """Centred and of length 1, so that products are correlations. A constant column is 0."""
    centred = columns - columns.mean(axis=0, dtype=np.float64)
    lengths = np.linalg.norm(centred, axis=0)
    return centred / np.where(lengths > 1e-4 * len(columns) ** 0.5, lengths, np.inf)
