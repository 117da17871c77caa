"""Fitting a final system's gauge to a fold's training list, and flattening its test posteriors."""

import numpy as np

from emorec.evaluation.folds import Fold
from emorec.features.encoder import Encoder
from emorec.features.profile import Profile
from emorec.io import hdf5
from emorec.models.familiarity import fit_familiarity
from emorec.recipe.extraction import ORIGINAL
from emorec.recipe.planner import Study
from emorec.systems.gauge import Gauge, gauged_vectors, sampled_columns
from emorec.systems.system import System, log_posteriors

# A pretrained encoder has heard many corpora, and loses far less accuracy on a new one.
PRETRAINED_FRAGILITY = 0.25


def fit_gauge(study: Study, fold: Fold, final: System) -> Gauge:
    systems = [system for system in study.experiment.behind(final.name) if system.takes != "scores"]
    of_vectors = [system for system in systems if system.takes == "vector" and system.inputs.features]
    features = tuple(dict.fromkeys(f for s in of_vectors for f in s.inputs.features)) or (Profile(),)
    speaker_norm = bool(of_vectors) and all(system.inputs.speaker_norm for system in of_vectors)
    # Noise and narrow bands are familiar if every system was trained on them.
    offered = of_vectors[0].augment if of_vectors else ()
    copies = [ORIGINAL, *(copy for copy in offered if all(copy in s.augment for s in of_vectors))]

    train = fold.train
    columns = sampled_columns([study.vectors(f, fold, train[:1]).shape[1] for f in features])
    speakers = study.dataset.speakers[train] if speaker_norm else None
    read = study.features[fold.band].read
    vectors = [
        gauged_vectors([read(f, train, [copy] * len(train)) for f in features], columns, speakers)
        for copy in copies
    ]
    calibration = study.planner.planned(final, fold).chosen().calibration
    familiarity = fit_familiarity(
        log_posteriors(_held_out(study, fold, final), calibration),
        np.array(vectors),
        np.stack([_held_out(study, fold, system) for system in systems], axis=1),
        study.dataset.labels[train],
        fold.inner,
        len(np.unique(study.dataset.speakers[train])),
        PRETRAINED_FRAGILITY if any(isinstance(f, Encoder) for f in features) else 1.0,
    )
    return Gauge(features, columns, speaker_norm, tuple(system.name for system in systems), familiarity)


def flattened(study: Study, fold: Fold, final: System, log_posteriors: np.ndarray) -> np.ndarray:
    """The posteriors that the fold's exported model gives its test clips."""
    gauge, clips = fit_gauge(study, fold, final), study.planner.test_clips(fold)
    features = [study.vectors(feature_set, fold, clips) for feature_set in gauge.features]
    scores = [
        study.planner.planned(study.experiment.system(name), fold).chosen_test_scores()
        for name in gauge.systems
    ]
    return gauge.apply(log_posteriors, features, scores, study.dataset.speakers[clips])[0]


def _held_out(study: Study, fold: Fold, system: System) -> np.ndarray:
    """A fusion has no inner folds of its own, so it scores its systems' held-out scores."""
    planned = study.planner.planned(system, fold)
    choice = planned.chosen()
    if choice.held_out is not None:
        return choice.held_out
    earlier = [_held_out(study, fold, study.experiment.system(name)) for name in system.inputs.scores]
    return hdf5.load(planned.fits[choice.candidate].output).score(np.stack(earlier, axis=1), len(fold.train))
