"""Stage 8: pooling the folds' scores into results, and gathering a fold's models into a model file."""

import dataclasses
from collections import defaultdict
from typing import Any

import numpy as np

from emorec.data.lists import read_features, read_scores
from emorec.evaluation.folds import Fold
from emorec.evaluation.results import FINAL, Results, Scored
from emorec.features.profile import Profile
from emorec.io import hdf5
from emorec.models.novelty import Novelty, fit_novelty
from emorec.recipe.curve import learning_curve
from emorec.recipe.gauging import fit_gauge, flattened
from emorec.recipe.plan import Plan
from emorec.recipe.relevance import relevant_features
from emorec.recognizer.model_file import ModelFile
from emorec.systems.system import System, TrainedSystem
from emorec.version import VERSION


def pooled_results(plan: Plan) -> Results:
    dataset, experiment, folds = plan.dataset, plan.experiment, plan.folds
    everything, tested = _test_clips(plan)
    # In an experiment without calibration, the final system's own row must compare with the others.
    systems = [_pooled(plan, s, s.name, tested, experiment.calibrate) for s in experiment.systems]
    systems.append(_pooled(plan, experiment.system(experiment.final), FINAL, tested, calibrate=True))
    utterances, notes = [dataset.utterances[i] for i in tested], (*dataset.notes, *folds.notes)
    return Results(
        experiment.name,
        folds.protocol,
        dataset.target,
        utterances,
        systems,
        dataset.problems,
        folds.shortcuts,
        notes,
        [dataset.utterances[i] for i in everything],
        learning_curve(plan, tested),
        relevant_features(plan, tested, systems[-1].posteriors),
    )


def final_outputs(plan: Plan) -> np.ndarray:
    return _pooled(
        plan, plan.experiment.system(plan.experiment.final), FINAL, _test_clips(plan)[1], True
    ).posteriors


def _test_clips(plan: Plan) -> tuple[np.ndarray, np.ndarray]:
    """All of them, and those that have a truth."""
    data, everything = plan.dataset, np.sort(np.concatenate([fold.test for fold in plan.folds.tested]))
    return everything, everything[[data.target.has_truth(data.utterances[i]) for i in everything]]


def _pooled(plan: Plan, system: System, row: str, tested: np.ndarray, calibrate: bool) -> Scored:
    data, facts = plan.dataset, defaultdict(list)
    posteriors = np.full((len(data.utterances), len(data.target.names)), np.nan)
    options = [vars(candidate) for candidate in system.candidates]
    tuned = [name for name, value in options[0].items() if any(other[name] != value for other in options)]
    for fold in plan.folds.tested:
        home, choice = plan.home(system, fold), plan.choice(system, fold)
        if len(clips := fold.test[data.usable[fold.test]]):
            ids = data.ids(clips)
            scores = read_scores(home / "scores.csv", ids)
            posteriors[clips] = data.target.outputs(scores, choice.calibration if calibrate else None)
            if calibrate and system.is_gauged and row in (FINAL, plan.experiment.final_speaker_norm):
                posteriors[clips] = flattened(plan, system, fold, clips, posteriors[clips])
        classifier = hdf5.load(home / "model.h5").value if system.takes != "file" else None
        chosen = {name: options[choice.candidate][name] for name in tuned}
        for name, value in (chosen | (classifier.facts() if classifier else {})).items():
            if not isinstance(value, str | tuple):
                facts[name].append(value)
    calibrated = calibrate or system.candidates[0].calibrates_itself
    return Scored(row, plan.experiment.protocol(system.name), posteriors[tested], calibrated, dict(facts))


def exported(plan: Plan, fold: Fold) -> ModelFile:
    """The final system as fitted to the fold's training list."""
    dataset, experiment, train = plan.dataset, plan.experiment, fold.train
    systems = []
    for system in experiment.upstream(*experiment.finals):
        home, choice = plan.home(system, fold), plan.choice(system, fold)
        place = home / f"candidate{choice.candidate + 1}" if len(system.candidates) > 1 else home
        mixtures = hdf5.load(place / "warp_gmm.h5").value if system.inputs.warps else None
        gauge = (
            fit_gauge(plan, system, fold) if system.name in experiment.finals and system.is_gauged else None
        )
        fit, warp_gmm = hdf5.load(home / "model.h5").fit, mixtures.models[0] if mixtures else None
        systems.append(
            TrainedSystem(
                system.name, _embedded(system.inputs), warp_gmm, fit, choice.calibration, _embedded(gauge)
            )
        )
    return ModelFile(
        version=VERSION,
        band=fold.band,
        target=dataset.target,
        priors=dataset.target.priors(dataset.labels[train]),
        systems=tuple(systems),
        final=experiment.final,
        final_speaker_norm=experiment.final_speaker_norm,
        typical_seconds=float(np.median(dataset.speech_seconds[train])),
        long_seconds=float(np.percentile(dataset.seconds[train], 95)),
        heard=dataset.heard(train),
        novelty=None if experiment.system(experiment.final).is_gauged else _novelty(plan, fold),
    )


def _embedded(holder: Any) -> Any:
    return holder and dataclasses.replace(holder, features=tuple(f.embedded() for f in holder.features))


def _novelty(plan: Plan, fold: Fold) -> Novelty:
    profiles = read_features(plan.features(Profile(), fold.band), plan.dataset.ids(fold.train))
    return fit_novelty(np.array(list(profiles)))
