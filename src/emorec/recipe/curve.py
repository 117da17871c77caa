"""Accuracy against labelled clips a class, for a final system that learns from a few."""

import numpy as np

from emorec.data.lists import read_features
from emorec.recipe.plan import Plan
from emorec.systems.base import TrainingClips
from emorec.systems.training import train_with_needs

SIZES = (2, 5, 10, 25, 50, 100)
DRAWS = 10


def learning_curve(plan: Plan, tested: np.ndarray) -> list[tuple[float, ...]]:
    """For each size that every fold can supply: the mean, least and greatest UA of the draws.

    Each draw takes its clips from a fold's training side, and is scored on that fold's test clips.
    """
    data, system, target = plan.dataset, plan.experiment.system(plan.experiment.final), plan.dataset.target
    if not system.candidates[0].learns_from_few:
        return []
    strata, rng = target.strata(data.labels), np.random.default_rng(0)
    fewest = min(np.unique(strata[fold.train], return_counts=True)[1].min() for fold in plan.folds.tested)
    sizes = [size for size in SIZES if size <= fewest]
    outputs = np.full((len(sizes), DRAWS, len(strata), len(target.names)), np.nan)
    for fold in plan.folds.tested:
        scp, test = plan.features(system.inputs.features[0], fold.band), fold.test[data.usable[fold.test]]
        vectors = np.array(list(read_features(scp, data.ids(test))))
        members = [fold.train[strata[fold.train] == stratum] for stratum in np.unique(strata[fold.train])]
        for place, draw in np.ndindex(len(sizes), DRAWS if len(test) else 0):
            rows = np.sort(np.concatenate([rng.choice(own, sizes[place], replace=False) for own in members]))
            given = np.array(list(read_features(scp, data.ids(rows))))
            clips = TrainingClips(given.__getitem__, target, data.labels[rows], data.speakers[rows])
            scores = train_with_needs(system.candidates[0], clips).fit.score(vectors, len(test))
            outputs[place, draw, test] = target.outputs(scores, None)
    truth = target.truth(data.utterances[i] for i in tested)
    found = np.array([[np.nanmean(target.parts(one[tested], truth)) for one in draws] for draws in outputs])
    return [
        (size, *np.round([row.mean(), row.min(), row.max()], 2).tolist()) for size, row in zip(sizes, found)
    ]
