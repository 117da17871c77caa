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

# The inverse temperature of unfamiliar audio for a pretrained encoder, which has heard many corpora.
PRETRAINED_KEPT = 0.6


def fit_gauge(plan: Plan, final: System, fold: Fold) -> Gauge:
    ids = plan.dataset.ids(fold.train)
    features, augmentations, speaker_norm = gauged_inputs(plan.experiment.upstream(final.name))
    recording, *sets = features
    columns = sampled_columns([len(next(read_features(plan.features(f, fold.band), ids))) for f in sets])
    speakers = plan.dataset.speakers[fold.train] if speaker_norm else None
    vectors = [
        gauged_vectors(
            [read_features(plan.features(f, fold.band, copy), ids) for f in sets], columns, speakers
        )
        for copy in (None, *augmentations)
    ]
    target = plan.dataset.target
    outputs = target.outputs(_held_out(plan, final, fold, ids), plan.choice(final, fold).calibration)
    familiarity = fit_familiarity(
        target.for_gauge(outputs),
        np.array(vectors),
        np.array([*read_features(plan.features(recording, fold.band), ids)]),
        fold.inner,
        PRETRAINED_KEPT if any(isinstance(f, Encoder) for f in sets) else None,
    )
    return Gauge(features, columns, speaker_norm, familiarity)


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
    target = plan.dataset.target
    logs = target.for_gauge(outputs)
    return target.flattened(outputs, gauge.apply(logs, features, plan.dataset.speakers[clips])[0])
