"""Each way to read what Vlasenko et al. leave open: over what to normalise, and which scores to join."""

import functools

import numpy as np

from emorec.data.lists import read_features
from emorec.models.logistic import centred, log_softmax
from emorec.models.scaling import normalised_by_speaker
from emorec.systems.base import TrainingClips
from emorec.systems.class_gmms import Ml
from emorec.systems.svm import Svm
from emorec.systems.training import train_with_needs
from results.runs import Runs, Table

COMPONENTS = (32, 64, 120)
# Over what the means, and then the variances, are taken. A diagonal GMM is blind to the corpus's.
READINGS = (
    ("clip", "clip"),
    ("clip", "speaker"),
    ("clip", "corpus"),
    ("speaker", "speaker"),
    ("corpus", "corpus"),
)


class Study:
    def __init__(self, runs: Runs) -> None:
        plan = runs.recipe("emodb", "study_readings").plan
        self.data, self.folds = plan.dataset, plan.folds.tested
        ids, band = [u.id for u in self.data.utterances], plan.folds.final.band
        frames, vectors = (plan.experiment.system(name).inputs.features[0] for name in ("fl", "tl"))
        self.frames = list(read_features(plan.features(frames, band), ids))
        self.vectors = np.array([*read_features(plan.features(vectors, band), ids)])

    def normalised(self, means: str, variances: str) -> list[np.ndarray]:
        clips = list(self.frames)
        groups = {"clip": np.arange(len(clips)), "speaker": self.data.speakers, "corpus": []}
        for scope, statistic, undo in ((means, np.mean, np.subtract), (variances, np.std, np.divide)):
            for group in np.unique(groups[scope]):
                members = np.flatnonzero(groups[scope] == group)
                value = statistic(np.vstack([clips[i] for i in members]), axis=0)
                for i in members:
                    clips[i] = undo(clips[i], value)
        return clips

    def fitted(self, model, inputs, train):
        """A function from clips' numbers to their scores."""

        def take(clips):
            return inputs[clips] if isinstance(inputs, np.ndarray) else [inputs[i] for i in clips]

        data = self.data
        listed = TrainingClips(
            lambda rows: take(train[rows]), data.target, data.labels[train], data.speakers[train]
        )
        fit = train_with_needs(model, listed).fit
        return lambda clips: fit.score(take(clips), len(clips))

    def accuracy(self, scorers) -> str:
        """From a scorer for each fold."""
        hits = [
            score(f.test).argmax(axis=1) == self.data.labels[f.test] for f, score in zip(self.folds, scorers)
        ]
        return f"{100 * np.concatenate(hits).mean():.1f}"


study_of = functools.cache(Study)


def normalisation(runs: Runs) -> Table:
    study = study_of(runs)
    yield "Means over the", "Variances over the", *(f"WA, {count} components" for count in COMPONENTS)
    for reading in READINGS:
        frames = study.normalised(*reading)
        yield (
            *reading,
            *(
                study.accuracy(study.fitted(Ml(count), frames, fold.train) for fold in study.folds)
                for count in COMPONENTS
            ),
        )


def joining(runs: Runs) -> Table:
    study = study_of(runs)
    frames, everything = study.normalised("clip", "corpus"), np.arange(len(study.frames))
    own, held_out = [], []
    for fold in study.folds:
        own.append(study.fitted(Ml(), frames, fold.train)(everything))
        held_out.append(own[-1].copy())
        for train, test in fold.inner_lists():
            held_out[-1][test] = study.fitted(Ml(), frames, train)(test)
    kinds = {
        "None": [scores[:, :0] for scores in own],
        "Log-likelihoods per frame, from inner folds": held_out,
        "The same, less their mean over the classes": list(map(centred, held_out)),
        "Posteriors from those": [np.exp(log_softmax(scores)) for scores in held_out],
        "Centred, from the GMMs that were trained on those clips": list(map(centred, own)),
    }
    choices = {"all columns": "none", "selected in the fold": "cfs"}
    yield "Scores that join the 1,406 features", *(f"WA, {name}" for name in choices)
    for kind, by_fold in kinds.items():
        joined = [normalised_by_speaker(np.hstack([study.vectors, s]), study.data.speakers) for s in by_fold]
        yield (
            kind,
            *(
                study.accuracy(study.fitted(Svm(4, select), x, f.train) for x, f in zip(joined, study.folds))
                for select in choices.values()
            ),
        )


TABLES = (normalisation, joining)
