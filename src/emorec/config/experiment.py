"""Experiment files: which systems to compare, and which of them is final."""

import dataclasses
import itertools
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from emorec.config.files import read_toml
from emorec.config.options import build, converted, errors_in, one_of, read_feature_set
from emorec.errors import EmorecError
from emorec.features.augment import AUGMENTATIONS
from emorec.features.base import FeatureSet
from emorec.features.imported import Imported
from emorec.systems import catalogue
from emorec.systems.system import Inputs, System

SPEAKER_NORM_SUFFIX = "_speaker_norm"
MAX_CANDIDATES = 200  # Of one system.
MAX_SYSTEMS = 300
MAX_CHAIN = 8  # Of systems that each take the last one's scores.
VTLN_STEP = 0.02
VTLN_RANGE = (0.88, 1.12)
RESERVED = re.compile(r"final|feats|lists|log|previous|.*(\.(csv|h5|html|png)|_speaker_norm)")  # Of a system.
Names = tuple[str, ...]


@dataclasses.dataclass(frozen=True)
class Sweep:
    name: str
    option: str
    systems: tuple[tuple[float, str], ...]


@dataclasses.dataclass(frozen=True)
class Experiment:
    name: str
    systems: tuple[System, ...]  # Each after those whose scores it takes.
    final: str
    calibrate: bool
    sweeps: tuple[Sweep, ...]
    feature_names: tuple[tuple[str, FeatureSet], ...]
    modules: tuple[str, ...]  # The user's own.
    final_speaker_norm: str | None = None

    def system(self, name: str) -> System:
        return next(system for system in self.systems if system.name == name)

    @property
    def finals(self) -> list[str]:
        return [self.final, self.final_speaker_norm] if self.final_speaker_norm else [self.final]

    def upstream(self, *names: str) -> list[System]:
        """The named systems and all whose scores reach them, in the experiment's order."""
        wanted = set(names)
        for system in reversed(self.systems):
            if system.name in wanted:
                wanted.update(system.inputs.scores)
        return [system for system in self.systems if system.name in wanted]

    def protocol(self, name: str) -> str:
        systems = self.upstream(name)
        models = [model for system in systems for model in system.candidates]
        if any(trainer.sees_whole_corpus() for model in models for trainer in model.needs()):
            return "optimistic"
        return "speaker_norm" if any(system.inputs.speaker_norm for system in systems) else "clip"

    @property
    def can_export(self) -> bool:
        """Scores and features from a file cannot be had for new clips."""
        return not any(
            system.takes == "file" or any(isinstance(f, Imported) for f in system.inputs.features)
            for system in self.upstream(self.final)
        )

    def finals_only(self) -> Experiment:
        """Without the systems that are there only for comparison."""
        systems = tuple(self.upstream(*self.finals))
        used = {feature_set for system in systems for feature_set in system.inputs.features}
        names = tuple(pair for pair in self.feature_names if pair[1] in used)
        return dataclasses.replace(self, systems=systems, sweeps=(), feature_names=names)

    def with_speaker_norm(self) -> Experiment:
        """Adds a twin of the final system whose vectors are normalised by speaker."""
        twins: dict[str, System] = {}
        for system in self.upstream(self.final):
            scores = tuple(twins[name].name if name in twins else name for name in system.inputs.scores)
            if system.takes == "vector" or scores != system.inputs.scores:
                inputs = dataclasses.replace(
                    system.inputs, scores=scores, speaker_norm=system.takes == "vector"
                )
                twins[system.name] = dataclasses.replace(
                    system, name=system.name + SPEAKER_NORM_SUFFIX, inputs=inputs
                )
        if self.final not in twins:
            raise EmorecError(
                f"speaker normalisation acts on vectors, and the final system of {self.name} has none"
            )
        systems = (*self.systems, *twins.values())
        return dataclasses.replace(self, systems=systems, final_speaker_norm=twins[self.final].name)


def read_experiment(name: str, folders: Sequence[Path] = (), speaker_norm: bool = False) -> Experiment:
    path, table = read_toml(name, folders)
    with errors_in(path):
        for key in table:
            one_of(dict.fromkeys(["final", "data", "calibrate", "modules", "systems"]), key, "a key")
        named = converted(table.get("modules", []), Names, "modules")
        modules = tuple(str(path.parent / name) if name.endswith(".py") else name for name in named)
        catalogue.import_modules(modules)
        if not isinstance(table.get("systems"), dict):
            raise EmorecError("it has no [systems] table")
        reader = _SystemReader(path.parent, folders)
        for system, entry in table["systems"].items():
            with errors_in(f"system {system}"):
                reader.add(system, entry)
        final = one_of(reader.systems, table.get("final"), "final")
        experiment = Experiment(
            path.stem,
            reader.in_order(),
            final.name,
            converted(table.get("calibrate", True), bool, "calibrate"),
            tuple(reader.sweeps),
            tuple((name, feature_set) for feature_set, name in reader.features.items()),
            modules,
        )
        if (protocol := experiment.protocol(final.name)) != "clip":
            raise EmorecError(f"the final system must score each clip alone, and {final.name} is {protocol}")
    return experiment.with_speaker_norm() if speaker_norm else experiment


class _SystemReader:
    def __init__(self, folder: Path, other_folders: Sequence[Path]) -> None:
        self.folder, self.folders = folder, [*other_folders, folder]
        self.systems: dict[str, System] = {}
        self.features: dict[FeatureSet, str] = {}
        self.sweeps: list[Sweep] = []

    def add(self, name: str, entry: Any) -> None:
        if not isinstance(entry, dict):
            raise EmorecError('it must be a table, such as { features = "mfcc", model = "ml" }')
        if not re.fullmatch(r"\w[\w.-]*", name) or RESERVED.fullmatch(name):
            raise EmorecError("this name is reserved, or holds more than letters, digits, _, . and -")
        if name in self.systems:
            raise EmorecError(f"two systems are called {name}")
        if len(self.systems) == MAX_SYSTEMS:
            raise EmorecError(f"the limit is {MAX_SYSTEMS} systems, with those of sweeps")
        options = dict(entry)
        if "sweep" not in options:
            self.systems[name] = self._system(name, options)
            return
        option = converted(options.pop("sweep"), str, "sweep")
        if not isinstance(values := options.get(option), list):
            raise EmorecError(f"to sweep {option}, give it a list of numbers")
        points = tuple((converted(value, float, option), f"{name}_{value}") for value in values)
        for value, (_, point) in zip(values, points):
            self.add(point, options | {option: value})
        self.sweeps.append(Sweep(name, option, points))

    def _system(self, name: str, options: dict[str, Any]) -> System:
        model = one_of(catalogue.models(), options.pop("model", None), "model")
        features = tuple(map(self._feature_set, converted(options.pop("features", []), Names, "features")))
        scores = converted(options.pop("scores", []), Names, "scores")
        augment = converted(options.pop("augment", []), Names, "augment")
        speaker_norm = converted(options.pop("speaker_norm", False), bool, "speaker_norm")
        warps = _warps(options.pop("vtln", False))
        for augmentation in augment:
            one_of(AUGMENTATIONS, augmentation, "augment")
        kinds = [feature_set.yields for feature_set in features]
        fitting = {
            "frames": ("one set of frame features", kinds == ["frames"] and not scores),
            "vector": ("vector features, and perhaps scores", set(kinds) == {"vector"}),
            "scores": ("scores and no features", bool(scores) and not kinds),
            "file": ("only scores_file", not scores and not kinds),
        }
        if not fitting[model.takes][1]:
            raise EmorecError(f"the model {model.name} takes {fitting[model.takes][0]}")
        if speaker_norm and model.takes != "vector":
            raise EmorecError("speaker_norm is for vectors")
        if augment and (scores or not features):
            raise EmorecError("augment is for systems that take features alone")
        if augment and any(isinstance(feature_set, Imported) for feature_set in features):
            raise EmorecError("features from a file cannot be augmented")
        if warps and not (features and hasattr(features[0], "warps")):
            raise EmorecError("vtln is for MFCC features")
        for option, value in options.items():
            if option.endswith("_file"):
                options[option] = str(self.folder / converted(value, str, option))
        lists = [value if isinstance(value, list) else [value] for value in options.values()]
        if (count := math.prod(map(len, lists))) > MAX_CANDIDATES:
            raise EmorecError(f"its lists make {count} combinations, and the limit is {MAX_CANDIDATES}")
        candidates = tuple(build(model, dict(zip(options, values))) for values in itertools.product(*lists))
        if not candidates:
            raise EmorecError("an option is an empty list")
        return System(name, Inputs(features, scores, speaker_norm, warps), candidates, augment)

    def _feature_set(self, name: str) -> FeatureSet:
        own = catalogue.feature_sets().get(name)
        feature_set: FeatureSet
        if name.endswith(".scp"):
            feature_set = Imported.of(path := (self.folder / name).resolve())
            name = path.parent.name if path.stem == "feats" else path.stem
        elif own and not own.__module__.startswith("emorec."):  # A user's own needs no conf file.
            feature_set = build(own, {})
        else:
            feature_set = read_feature_set(name, self.folders)
        self.features.setdefault(feature_set, Path(name).name.removesuffix(".conf"))
        return feature_set

    def in_order(self) -> tuple[System, ...]:
        chains: dict[str, int] = {}  # The longest that ends at each system, in the order of training.

        def visit(system: System, above: Names) -> int:
            if system.name in above:
                raise EmorecError(f"system {system.name} takes its own scores")
            if len(above) + chains.get(system.name, 1) > MAX_CHAIN:
                raise EmorecError(
                    f"system {above[0]}: the limit for a chain of scores is {MAX_CHAIN} systems"
                )
            if system.name not in chains:
                earlier = (
                    one_of(self.systems, n, f"a score of system {system.name}") for n in system.inputs.scores
                )
                chains[system.name] = 1 + max(
                    (visit(other, (*above, system.name)) for other in earlier), default=0
                )
            return chains[system.name]

        for system in self.systems.values():
            visit(system, ())
        return tuple(self.systems[name] for name in chains)


def _warps(vtln: Any) -> tuple[float, ...]:
    if vtln is False:
        return ()
    ends = VTLN_RANGE if vtln is True else converted(vtln, tuple[float, ...], "vtln")
    if len(ends) != 2 or not 0.5 < ends[0] < ends[1] < 1.5:
        raise EmorecError("vtln must be true, or the least and the greatest warp, between 0.5 and 1.5")
    return tuple(round(ends[0] + VTLN_STEP * i, 6) for i in range(round((ends[1] - ends[0]) / VTLN_STEP) + 1))
