"""`--learning-curve`: the final system again, on fewer speakers, and on fewer clips of every speaker."""

import dataclasses
import logging
from collections.abc import Callable

import numpy as np

from emorec.data.dataset import Dataset
from emorec.evaluation.folds import INNER_FOLDS, Fold, Folds
from emorec.evaluation.results import Subset
from emorec.io.atomic import claim
from emorec.jobs.dispatch import Jobs
from emorec.recipe import stages
from emorec.recipe.outcome import final_outputs
from emorec.recipe.plan import Plan

log = logging.getLogger(__name__)

SHARES = (0.25, 0.5)
Chooser = Callable[[Fold, Dataset, float], np.ndarray]  # Gives a mask of the fold's training clips.


def train_on_subsets(plan: Plan, jobs: Jobs) -> list[Subset]:
    """Each lies in a folder of its own beside the experiment's, and has the same test clips."""
    data, subsets = plan.dataset, list[Subset]()
    choosers: dict[str, Chooser] = {"speakers": fewer_speakers, "clips": fewer_clips}
    for kind, choose in choosers.items():
        for share in SHARES:
            *tested, all_data = (
                dataclasses.replace(fold, train=fold.train[kept], inner=fold.inner[kept])
                for fold in (*plan.folds.tested, plan.folds.all_data)
                for kept in [choose(fold, data, share)]
            )
            size = float(np.median([len(fold.train) for fold in tested]))
            if size in (
                np.median([len(f.train) for f in plan.folds.tested]),
                *(s.clips for s in subsets if s.fewer == kind),
            ):
                continue  # There are too few to leave any more out.
            log.info("learning curve: %d%% of the %s", 100 * share, kind)
            exp = plan.exp.with_name(f"{plan.exp.name}-{100 * share:.0f}-percent-of-{kind}")
            folds = Folds(plan.folds.protocol, tuple(tested), all_data)
            claim(exp)
            stages.write_lists(exp, folds, data)
            smaller = Plan(plan.experiment.finals_only(), data, folds, plan.feats, exp)
            for stage in stages.MODEL_STAGES:
                stages.make_stage(stage, smaller, jobs)
            voices = float(np.median([len(set(data.speakers[fold.train])) for fold in tested]))
            subsets.append(Subset(kind, voices, size, final_outputs(smaller)))
    return subsets


def fewer_speakers(fold: Fold, data: Dataset, share: float) -> np.ndarray:
    """Taken from the inner folds in turn, so that none of those is left empty."""
    speakers, first = np.unique(data.speakers[fold.train], return_index=True)
    order = np.random.default_rng(0).permutation(len(speakers))
    parts = fold.inner[first[order]]
    turns = [np.sum(parts[:place] == part) for place, part in enumerate(parts)]
    chosen = order[np.argsort(turns, kind="stable")[: max(round(share * len(speakers)), INNER_FOLDS)]]
    return np.isin(data.speakers[fold.train], speakers[chosen])


def fewer_clips(fold: Fold, data: Dataset, share: float) -> np.ndarray:
    """Spread evenly over the inner folds, classes and speakers."""
    strata, shuffled = (
        data.target.strata(data.labels[fold.train]),
        np.random.default_rng(0).random(len(fold.train)),
    )
    order = np.lexsort((shuffled, data.speakers[fold.train], strata, fold.inner))
    count = max(round(share * len(order)), INNER_FOLDS * len(set(strata)))
    return np.isin(np.arange(len(order)), order[np.linspace(0, len(order) - 1, count).astype(int)])
