"""An experiment as calls of steps: which file is made from which, from features to calibration."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from emorec.config.experiment import Experiment
from emorec.config.options import as_flags
from emorec.data.blocks import INTACT, write_blocks
from emorec.data.dataset import Dataset
from emorec.evaluation.folds import Fold, Folds
from emorec.features.band import Band
from emorec.features.base import FeatureSet
from emorec.features.imported import Imported
from emorec.features.profile import Profile
from emorec.io import hdf5
from emorec.io.corpus.utterance import escape
from emorec.recipe.making import Call
from emorec.systems.base import Model, Trainer
from emorec.systems.gauge import gauged_inputs
from emorec.systems.mixtures import Ubm
from emorec.systems.system import Inputs, System
from emorec.systems.targets import Choice

SECONDS_PER_BLOCK = 120
VTLN_MODEL = Ubm(components=16)


def fold_lists(fold: Fold) -> Iterator[tuple[Path, np.ndarray, np.ndarray]]:
    """The folder of the fold and of each inner fold, with its training and its test clips."""
    name = escape(fold.name, "-" * (len(fold.test) == 0 or fold.name != "all-data"))
    folder = Path("=2E" + name[1:] if name.startswith(".") else name)
    yield folder, fold.train, fold.test
    for number, (train, held_out) in enumerate(fold.inner_lists(), 1):
        yield folder / f"inner{number}", train, held_out


class Plan:
    def __init__(
        self, experiment: Experiment, dataset: Dataset, folds: Folds, feats: Path, exp: Path
    ) -> None:
        self.experiment = experiment if folds.tested else experiment.finals_only()
        if not dataset.target.raw_scores_decide:
            self.experiment = dataclasses.replace(self.experiment, calibrate=True)
        self.dataset, self.folds, self.feats, self.exp = dataset, folds, feats, exp
        self.calls: dict[Path, Call] = {}
        self._names = {feature_set: name for name, feature_set in experiment.feature_names}
        self._folders: dict[tuple[FeatureSet, Band], Path] = {}
        self._homes: dict[tuple[str, str, bool], Path] = {}
        self._trained: dict[tuple[Any, ...], dict[Trainer, tuple[Path, list[Path]]]] = {}
        self._modules = [f"--module={module}" for module in experiment.modules]
        for fold in folds.tested:
            for system in self.experiment.systems:
                self.home(system, fold)
        for fold in [*folds.tested, *[folds.final] * experiment.can_export]:
            for name in experiment.finals:
                self.home(experiment.system(name), fold)
                features, augmentations, _ = gauged_inputs(experiment.upstream(name))
                if not experiment.system(name).is_gauged:
                    features, augmentations = (Profile(),), ()
                for feature_set in features:
                    for augmentation in (None, *augmentations):
                        self.features(feature_set, fold.band, augmentation)

    def _add(self, *fields: Any, **options: Any) -> Path:
        call = Call(*fields, **options)
        return self.calls.setdefault(call.output, call).output

    def _user_modules(self, component: Any) -> list[str]:
        return [] if type(component).__module__.startswith("emorec.") else self._modules

    @functools.cached_property
    def blocks(self) -> list[Path]:
        data, usable = self.dataset, np.flatnonzero(self.dataset.usable)
        clips, states = (
            [data.utterances[i] for i in usable],
            (f"{data.checksums[i].decode()}@{data.rates[i]}{INTACT * int(data.intact[i])}" for i in usable),
        )
        return write_blocks(self.feats / "split", clips, states, data.seconds[usable] / SECONDS_PER_BLOCK)

    def features(self, feature_set: FeatureSet, band: Band, augmentation: str | None = None) -> Path:
        """The feats.scp of a feature set: stage 3."""
        if (feature_set, band) not in self._folders:
            name = self._names.get(feature_set, feature_set.name + "_vtln" * hasattr(feature_set, "warps"))
            name += "" if band == self.folds.final.band else f"-{band.rate}-{band.cutoff}"
            while self.feats / name in (*self._folders.values(), self.feats / "split", self.feats / "audio"):
                name += "_"
            self._folders[feature_set, band] = self.feats / name
        folder = self._folders[feature_set, band] / (augmentation or "")
        if (index := folder / "feats.scp") in self.calls:
            return index
        if isinstance(feature_set, Imported):
            options = [f"--yields={feature_set.yields}", Path(feature_set.scp), *self.blocks]
            return self._add(3, "import_features", options, index, folder, logs="log")
        flags = [f"--type={feature_set.name}", *as_flags(feature_set), *self._user_modules(feature_set)]
        flags += [f"--sample-rate={band.rate}", *[f"--cutoff={band.cutoff}"] * bool(band.cutoff)]
        flags += [f"--augment={augmentation}"] * bool(augmentation)
        flags += ["--allow-pipes"] * any(u.source.pipe for u in self.dataset.utterances)
        parts = [
            self._add(
                3, "extract_features", [*flags, b], folder / f"feats.{b.stem}.scp", b, feature_set, logs="log"
            )
            for b in self.blocks
        ]
        return self._add(3, "index_features", parts, index, folder, logs="log")

    @property
    def feature_folders(self) -> dict[Path, FeatureSet]:
        return {folder: feature_set for (feature_set, _), folder in self._folders.items()}

    def home(self, system: System, fold: Fold) -> Path:
        """The folder of a system in a fold: stages 4 to 7."""
        if (key := (system.name, fold.name, fold is self.folds.all_data)) in self._homes:
            return self._homes[key]
        (name, _, test), *inner = fold_lists(fold)
        home, lists, several = self.exp / system.name / name, self.exp / "lists", len(system.candidates) > 1
        stage = 7 if system.inputs.scores else 6
        feeds_another = any(system.name in other.inputs.scores for other in self.experiment.systems)
        calibrated = not system.candidates[0].calibrates_itself and (
            self.experiment.calibrate or system.name in self.experiment.finals
        )
        inner = inner if calibrated or feeds_another or several else []
        kept = ["model.h5"] * (system.takes != "file") + ["held_out.csv"] * bool(inner)
        kept += ["scores.csv"] * bool(self.dataset.usable[test].any())
        places = [home / f"candidate{n + 1}" if several else home for n in range(len(system.candidates))]
        for model, place in zip(system.candidates, places):
            self._train_and_score(
                system, model, fold, lists / name, place, "scores.csv" * ("scores.csv" in kept)
            )
            for folder, _, _ in inner:
                self._train_and_score(
                    system, model, fold, lists / folder, place / folder.name, "held_out.csv"
                )
            if inner:
                parts = [place / folder.name / "scores.csv" for folder, _, _ in inner]
                self._add(stage, "join_scores", parts, place / "held_out.csv", home)
        if calibrated or several:
            inputs = [
                *(place / "held_out.csv" for place in places),
                lists / "target",
                lists / name / "train",
            ]
            choice = self._add(
                7, "calibrate_scores", ["--raw"] * (not calibrated) + inputs, home / "calibration.h5", home
            )
            for file in kept * several:
                self._add(
                    7, "pick_candidate", [choice, *(place / file for place in places)], home / file, home
                )
        return self._homes.setdefault(key, home)

    def choice(self, system: System, fold: Fold) -> Choice:
        """What stage 7 decided."""
        path = self.home(system, fold) / "calibration.h5"
        return hdf5.load(path) if path in self.calls else Choice()

    def _train_and_score(
        self, system: System, model: Any, fold: Fold, lists: Path, place: Path, scores: str
    ) -> None:
        """`scores` names the file of an earlier system that covers the list's test clips, if it has any."""
        test, output, classes = lists / "test", place / "scores.csv", self.exp / "lists" / "target"
        if system.takes == "file":
            if scores:
                self._add(
                    6,
                    "import_scores",
                    [f"--fold={fold.name}", Path(model.scores_file), classes, test],
                    output,
                    lists,
                )
            return
        needed: list[Path] = []
        for trainer in (*model.needs(), model):
            needed.append(self._train(system, trainer, fold, lists, place, needed))
        if scores:
            options, inputs = self._inputs(system, fold, lists, place, scores, ())
            arguments = [*self._user_modules(model), *options, needed[-1], *inputs, test]
            self._add(7 if system.inputs.scores else 6, "score_list", arguments, output, lists, model)

    def _train(
        self,
        system: System,
        trainer: Trainer,
        fold: Fold,
        lists: Path,
        place: Path,
        needed: Sequence[Path],
        name: str = "",
    ) -> Path:
        if trainer.sees_whole_corpus():
            fold = self.folds.all_data
            lists = self.exp / "lists" / next(fold_lists(fold))[0]
        options, inputs = self._inputs(system, fold, lists, place, "held_out.csv", system.augment)
        flags: list[Any] = [f"--model={trainer.name}", *as_flags(trainer), *self._user_modules(trainer)]
        output = place / f"{name or ('model' if isinstance(trainer, Model) else trainer.name)}.h5"
        # A sweep over sizes grows each model from a smaller one. Equal trainers make the same choice.
        earlier = self._trained.setdefault((*options, *inputs, lists), {})
        smaller = [path for other, (path, _) in earlier.items() if trainer.continues(other)][-1:]
        start = earlier.setdefault(trainer, (output, smaller))[1]
        flags += [word for path in needed or start for word in ("--from", path)]
        return self._add(
            7 if system.inputs.scores else trainer.stage,
            "train_model",
            [*flags, "--target", self.exp / "lists" / "target", *options, *inputs, lists / "train"],
            output,
            lists,
            trainer,
            also_reads=[
                Path(value) for key, value in vars(trainer).items() if key.endswith("_file") and value
            ],
            frames=inputs * (1 + len(system.augment)) if system.inputs.are_frames else (),
        )

    def _inputs(
        self, system: System, fold: Fold, lists: Path, place: Path, scores: str, augment: Sequence[str]
    ) -> tuple[list[Any], list[Path]]:
        """Options and files for `ModelInput`. Training clips' scores come from models that never saw them."""
        sets = system.inputs.extracted
        options: list[Any] = ["--speaker-norm"] * system.inputs.speaker_norm
        options += [
            w for copy in augment for f in sets for w in ("--augmented", self.features(f, fold.band, copy))
        ]
        if system.inputs.warps:
            unwarped = System(system.name, Inputs(system.inputs.features), system.candidates, system.augment)
            options += ["--warp-gmm", self._train(unwarped, VTLN_MODEL, fold, lists, place, (), "warp_gmm")]
        earlier = [self.home(self.experiment.system(name), fold) / scores for name in system.inputs.scores]
        return options, [*(self.features(feature_set, fold.band) for feature_set in sets), *earlier]
