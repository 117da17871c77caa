"""Stages 4 to 7 of an experiment, as tasks.

Equal work gets the same file name, so it is planned once: features for all systems, a UBM for all
that adapt from it, a fit for all folds that share a training list.
"""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from emorec.evaluation.folds import Fold, Folds
from emorec.features.band import Band
from emorec.features.base import FeatureSet
from emorec.features.profile import Profile
from emorec.io import hdf5
from emorec.recipe.dataset import Dataset
from emorec.recipe.experiment import Experiment
from emorec.recipe.extraction import ORIGINAL, FeaturePlan
from emorec.recipe.tasks import Task
from emorec.recipe.views import EarlierScores, View
from emorec.stored import fingerprint, stored
from emorec.systems.base import Model, Part
from emorec.systems.choice import Choice, choose
from emorec.systems.external import External
from emorec.systems.mixtures import Ubm
from emorec.systems.system import Fit, Inputs, System

VTLN_MODEL = Ubm(components=16)


@stored
class Study:
    """All that the tasks of stages 4 to 7 depend on. Each job plans anew from a copy of it."""

    cache: str
    dataset: Dataset
    folds: Folds
    experiment: Experiment
    feature_code: str
    model_code: str

    @functools.cached_property
    def planner(self) -> "Planner":
        return Planner(self)

    @functools.cached_property
    def features(self) -> dict[Band, FeaturePlan]:
        wanted = [
            (feature_set, copy)
            for system in self.experiment.systems
            for feature_set in (*system.inputs.features, *system.inputs.extracted)
            for copy in (ORIGINAL, *system.augment)
        ]
        distinct = tuple(dict.fromkeys([(Profile(), ORIGINAL), *wanted]))
        bands = [fold.band for fold in (self.folds.final, *self.folds.tested)]
        if any(self.experiment.protocol(s.name) == "optimistic" for s in self.experiment.systems):
            bands.append(self.folds.all_data.band)
        return {
            band: FeaturePlan(self.cache, self.dataset, self.feature_code, band, distinct) for band in bands
        }

    def band(self, fold: Fold) -> Band:
        return fold.band

    def vectors(self, feature_set: FeatureSet, fold: Fold, clips: np.ndarray) -> np.ndarray:
        """(clips, D), as the fold's models see them."""
        return np.array(list(self.features[fold.band].read(feature_set, clips, [ORIGINAL] * len(clips))))

    def tasks(self) -> list[Task]:
        return list(self.planner.tasks.values())

    def release(self) -> None:
        for view in self.planner.views.values():
            view.loaded.clear()


@dataclasses.dataclass(frozen=True)
class Planned:
    """The tasks of one system in one fold. `fits` and `test_scores` have one for each candidate."""

    choice: Task
    fits: Sequence[Task]
    test_scores: Sequence[Task]
    warp: Task | None

    def chosen(self) -> Choice:
        return hdf5.load(self.choice.output)

    def chosen_test_scores(self) -> np.ndarray:
        return hdf5.load(self.test_scores[self.chosen().candidate].output)


class Planner:
    def __init__(self, study: Study) -> None:
        self.study, self.dataset, self.experiment = study, study.dataset, study.experiment
        self.tasks: dict[str, Task] = {}
        self.views: dict[str, View] = {}
        self._planned: dict[tuple[str, str], Planned] = {}
        for fold in study.folds.tested:
            for system in self.experiment.systems:
                self.planned(system, fold)
        if self.can_export:
            for system in self.experiment.behind(*self.experiment.finals):
                self.planned(system, study.folds.final)

    @property
    def can_export(self) -> bool:
        """Scores from a file cannot be had for new clips."""
        return all(system.takes != "file" for system in self.experiment.behind(self.experiment.final))

    def is_calibrated(self, system: System) -> bool:
        """A model over scores gives posteriors by itself."""
        wanted = self.experiment.calibrate or system.name in self.experiment.finals
        return wanted and system.takes != "scores"

    def test_clips(self, fold: Fold) -> np.ndarray:
        return fold.test[self.dataset.usable[fold.test]]

    def planned(self, system: System, fold: Fold) -> Planned:
        if (system.name, fold.name) not in self._planned:
            self._planned[system.name, fold.name] = self._plan(system, fold)
        return self._planned[system.name, fold.name]

    def _plan(self, system: System, fold: Fold) -> Planned:
        feeds_another = any(system.name in other.inputs.scores for other in self.experiment.systems)
        calibrated, test = self.is_calibrated(system), self.test_clips(fold)
        inner = list(fold.inner_lists()) if calibrated or feeds_another or len(system.candidates) > 1 else []
        held_out = [
            [self._score(system, model, fold, *lists) for lists in inner] for model in system.candidates
        ]
        labels = self.dataset.labels[fold.train]

        def make_choice() -> Choice:
            if not inner:
                return Choice(0, None, None)
            order = np.argsort(np.concatenate([clips for _, clips in inner]))
            scores = [np.vstack([hdf5.load(task.output) for task in tasks])[order] for tasks in held_out]
            return choose(scores, labels, calibrated)

        scored = [task for tasks in held_out for task in tasks]
        choice = self._task("choices", [labels, calibrated], 7, fold.name, make_choice, scored)
        test_scores = [self._score(system, m, fold, fold.train, test) for m in system.candidates if len(test)]
        if system.takes == "file":
            return Planned(choice, [], test_scores, None)
        fits = [self._fit(system, model, fold, fold.train) for model in system.candidates]
        return Planned(choice, fits, test_scores, self._warp(system, fold, fold.train))

    def _task(
        self,
        folder: str,
        identity: Sequence[Any],
        stage: int,
        group: str,
        compute: Callable[[], Any],
        needs: Sequence[Task],
        sums_frames: bool = False,
    ) -> Task:
        key = fingerprint(self.study.model_code, folder, identity, [task.output.name for task in needs])
        if key not in self.tasks:
            output = Path(self.study.cache, folder, f"{key}.h5")
            self.tasks[key] = Task(
                output, stage, group, lambda: hdf5.save(output, compute()), tuple(needs), sums_frames
            )
        return self.tasks[key]

    def _view(self, system: System, fold: Fold, clips: np.ndarray, train: np.ndarray) -> View:
        """`clips` as input to the system that is fitted to `train`. Only those very clips get copies."""
        earlier = [self._earlier(self.experiment.system(name), fold, clips) for name in system.inputs.scores]
        augment = system.augment if clips is train else ()
        view = View(
            self.study.features[fold.band],
            system.inputs,
            clips,
            augment,
            earlier,
            self._warp(system, fold, train),
        )
        return self.views.setdefault(view.key, view)

    def _earlier(self, system: System, fold: Fold, clips: np.ndarray) -> EarlierScores:
        """Scores of training clips come from the inner folds, whose models never saw them."""
        planned = self.planned(system, fold)
        if clips[0] not in fold.train:
            return (planned.choice, *planned.test_scores), planned.chosen_test_scores
        return (planned.choice,), lambda: planned.chosen().held_out_for(np.searchsorted(fold.train, clips))

    def _warp(self, system: System, fold: Fold, train: np.ndarray) -> Task | None:
        if not system.inputs.warps:
            return None
        unwarped = dataclasses.replace(system, inputs=Inputs(system.inputs.features))
        return self._fit(unwarped, VTLN_MODEL, fold, train)

    def _fit(self, system: System, part: Part, fold: Fold, train: np.ndarray) -> Task:
        if part.sees_whole_corpus():
            fold = self.study.folds.all_data
            train = fold.train
        view, labels = self._view(system, fold, train, train), self.dataset.labels[train]
        seen = np.bincount(labels, minlength=len(self.dataset.classes)) > 0
        is_trivial = isinstance(part, Model) and seen.sum() < 2
        needs = [] if is_trivial else [self._fit(system, needed, fold, train) for needed in part.needs()]

        def fit() -> Any:
            fitted = None if is_trivial else part.fit(view, [hdf5.load(task.output) for task in needs])
            return Fit(fitted, seen) if isinstance(part, Model) else fitted

        stage, group = (7, fold.name) if system.inputs.scores else (part.stage, view.key)
        identity, folder = [part, view.key, labels, seen], f"models/{type(part).__name__}"
        return self._task(
            folder, identity, stage, group, fit, [*needs, *view.needs], system.inputs.are_frames
        )

    def _score(self, system: System, model: Model, fold: Fold, train: np.ndarray, clips: np.ndarray) -> Task:
        if isinstance(model, External):
            ids, classes = [self.dataset.utterances[i].id for i in clips], self.dataset.classes
            read = functools.partial(model.read, fold.name, ids, classes)
            return self._task("scores", [model.contents, fold.name, ids, classes], 6, "external", read, [])
        fit, view = self._fit(system, model, fold, train), self._view(system, fold, clips, train)

        def score() -> np.ndarray:
            return hdf5.load(fit.output).score(view.inputs(), len(clips))

        stage, group = (7, fold.name) if system.inputs.scores else (6, view.key)
        return self._task("scores", [view.key], stage, group, score, [fit, *view.needs])
