"""Fitting a final system's gauge to a fold's training list, and applying it to the test clips."""

import numpy as np

from emorec.data.lists import read_features, read_scores
from emorec.evaluation.folds import Fold
from emorec.features.encoder import Encoder
from emorec.io import hdf5
from emorec.models.familiarity import fit_familiarity
from emorec.recipe.plan import Plan
from emorec.systems.gauge import Gauge, gauged_inputs, gauged_vectors, sampled_columns
from emorec.systems.system import System

# A pretrained encoder has heard many corpora, and loses far less accuracy on a new one.
PRETRAINED_FRAGILITY = 0.25


def fit_gauge(plan: Plan, final: System, fold: Fold) -> Gauge:
    upstream, ids = plan.experiment.upstream(final.name), plan.dataset.ids(fold.train)
    systems = [system for system in upstream if system.takes != "scores"]
    features, augmentations, speaker_norm = gauged_inputs(upstream)
    columns = sampled_columns([len(next(read_features(plan.features(f, fold.band), ids))) for f in features])
    speakers = plan.dataset.speakers[fold.train] if speaker_norm else None
    vectors = [
        gauged_vectors(
            [read_features(plan.features(f, fold.band, copy), ids) for f in features], columns, speakers
        )
        for copy in (None, *augmentations)
    ]
    target = plan.dataset.target
    outputs = target.outputs(_held_out(plan, final, fold, ids), plan.choice(final, fold).calibration)
    logs, scores = target.for_gauge(outputs, [_held_out(plan, system, fold, ids) for system in systems])
    familiarity = fit_familiarity(
        logs,
        np.array(vectors),
        np.stack(scores, axis=1),
        target.strata(plan.dataset.labels[fold.train]) % logs.shape[1],
        fold.inner,
        len(np.unique(plan.dataset.speakers[fold.train])),
        PRETRAINED_FRAGILITY if any(isinstance(f, Encoder) for f in features) else 1.0,
    )
    return Gauge(features, columns, speaker_norm, tuple(system.name for system in systems), familiarity)


def _held_out(plan: Plan, system: System, fold: Fold, ids: list[str]) -> np.ndarray:
    """A fusion has no inner folds of its own, so it scores its systems' held-out scores."""
    home = plan.home(system, fold)
    if home / "held_out.csv" in plan.calls:
        return read_scores(home / "held_out.csv", ids)
    earlier = [_held_out(plan, plan.experiment.system(name), fold, ids) for name in system.inputs.scores]
    return hdf5.load(home / "model.h5").fit.score(np.stack(earlier, axis=1), len(ids))


def flattened(plan: Plan, final: System, fold: Fold, clips: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """The posteriors that the fold's exported model gives its test `clips`."""
    gauge, ids = fit_gauge(plan, final, fold), plan.dataset.ids(clips)
    features = [read_features(plan.features(f, fold.band), ids) for f in gauge.features]
    homes = [plan.home(plan.experiment.system(name), fold) for name in gauge.systems]
    target = plan.dataset.target
    logs, scores = target.for_gauge(outputs, [read_scores(home / "scores.csv", ids) for home in homes])
    return target.flattened(outputs, gauge.apply(logs, features, scores, plan.dataset.speakers[clips])[0])
