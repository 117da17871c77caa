"""Stage 8: pooling the folds' scores into results, and gathering a fold's fits into a model file."""

from collections import defaultdict

import numpy as np

from emorec.evaluation.folds import Fold
from emorec.evaluation.results import FINAL, Results, Scored
from emorec.io import hdf5
from emorec.recipe.gauging import fit_gauge, flattened
from emorec.recipe.planner import Study
from emorec.recognizer.model_file import ModelFile
from emorec.systems.system import System, TrainedSystem, log_posteriors
from emorec.version import VERSION


def pooled_results(study: Study) -> Results:
    dataset, experiment = study.dataset, study.experiment
    tested = np.sort(np.concatenate([fold.test for fold in study.folds.tested]))
    # In a study without calibration, the final system's own row must compare with the others.
    systems = [
        _pooled(study, system, system.name, tested, experiment.calibrate) for system in experiment.systems
    ]
    final = _pooled(study, experiment.system(experiment.final), FINAL, tested, calibrate=True)
    utterances = [dataset.utterances[i] for i in tested]
    return Results(
        experiment.name,
        study.folds.protocol,
        dataset.classes,
        utterances,
        [*systems, final],
        dataset.problems,
    )


def _pooled(study: Study, system: System, row: str, tested: np.ndarray, calibrate: bool) -> Scored:
    planner = study.planner
    posteriors = np.full((len(study.dataset.utterances), len(study.dataset.classes)), np.nan)
    facts = defaultdict(list)
    options = [vars(candidate) for candidate in system.candidates]
    tuned = [name for name, value in options[0].items() if any(other[name] != value for other in options)]
    for fold in study.folds.tested:
        planned, clips = planner.planned(system, fold), planner.test_clips(fold)
        choice = planned.chosen()
        if len(clips):
            calibration = choice.calibration if calibrate else None
            logs = log_posteriors(planned.chosen_test_scores(), calibration)
            is_final = row in (FINAL, study.experiment.final_speaker_norm)
            posteriors[clips] = (
                flattened(study, fold, system, logs) if is_final and calibrate else np.exp(logs)
            )
        classifier = hdf5.load(planned.fits[choice.candidate].output).classifier if planned.fits else None
        chosen = {name: options[choice.candidate][name] for name in tuned}
        for name, value in (chosen | (classifier.facts() if classifier else {})).items():
            if not isinstance(value, str | tuple):
                facts[name].append(value)
    calibrated = calibrate or system.takes == "scores"
    return Scored(row, study.experiment.protocol(system.name), posteriors[tested], calibrated, dict(facts))


def exported(study: Study, fold: Fold) -> ModelFile:
    """The final system as fitted to the fold's training list."""
    dataset, experiment, train = study.dataset, study.experiment, fold.train
    systems = []
    for system in experiment.behind(*experiment.finals):
        planned = study.planner.planned(system, fold)
        choice = planned.chosen()
        fit = hdf5.load(planned.fits[choice.candidate].output)
        warp_gmm = hdf5.load(planned.warp.output).models[0] if planned.warp else None
        gauge = fit_gauge(study, fold, system) if system.name in experiment.finals else None
        systems.append(TrainedSystem(system.name, system.inputs, warp_gmm, fit, choice.calibration, gauge))
    return ModelFile(
        version=VERSION,
        band=study.band(fold),
        classes=dataset.classes,
        priors=np.bincount(dataset.labels[train], minlength=len(dataset.classes)) / len(train),
        systems=tuple(systems),
        final=experiment.final,
        final_speaker_norm=experiment.final_speaker_norm,
        typical_seconds=float(np.median(dataset.speech_seconds[train])),
        long_seconds=float(np.percentile(dataset.seconds[train], 95)),
        heard=dataset.heard(train),
    )
