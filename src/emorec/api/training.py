"""Evaluating and training on a corpus. Keyword options are the commands', with `_` for `-`.

`--from` is `from_model`, since `from` is one of Python's own words.
"""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from emorec.api.adapting import refuse_heard, write_experiment
from emorec.config.experiment import read_experiment
from emorec.config.files import Layout
from emorec.data.corpora import prepare_data_dir
from emorec.errors import EmorecError
from emorec.evaluation.results import Results
from emorec.io.reading import KEYWORDS, Reading
from emorec.jobs.orphans import scratch_folder
from emorec.recipe import previous, stages, workdir
from emorec.recipe.learning import train_on_subsets
from emorec.recipe.outcome import exported
from emorec.recipe.plan import Plan
from emorec.recipe.settings import Settings
from emorec.recognizer.recognizer import Recognizer

AnyPath = str | os.PathLike[str]
Corpora = AnyPath | Sequence[AnyPath] | Any  # Or a pandas DataFrame, or several.


def evaluate(corpus: Corpora, work: AnyPath | None = None, *, test: Corpora = (), **options: Any) -> Results:
    """Runs an experiment by folds, or against `test` corpora. Its files go to `work`/exp/<experiment>."""
    reading, settings = reading_from(options), Settings(**options)
    if settings.folds and listed_corpora(test):
        raise EmorecError("--folds corpus tests each corpus in turn, so --test does not apply")
    with _trained(corpus, test, work, reading, settings, evaluate=True) as (plan, conf):
        flags = [f"--conf={folder}" for folder in settings.conf_folders]
        flags += [
            f"--{name}"
            for name in ("speaker-norm", "learning-curve", "embed-audio")
            if getattr(settings, name.replace("-", "_"))
        ]
        subsets = (
            train_on_subsets(plan, settings.jobs(plan.exp.parents[1])) if settings.learning_curve else ()
        )
        command = ["make_report", *flags, conf, plan.feats, plan.exp]
        return stages.make_report(plan, command, settings.embed_audio, subsets)


def train(corpus: Corpora, work: AnyPath | None = None, **options: Any) -> Recognizer:
    """Fits an experiment's final system to every clip. With `work`, a rerun reuses what is current."""
    with _trained(corpus, (), work, reading_from(options), Settings(**options), evaluate=False) as (plan, _):
        return Recognizer(exported(plan, plan.folds.all_data))


@contextlib.contextmanager
def _trained(
    corpus: Corpora, test: Corpora, work: AnyPath | None, reading: Reading, settings: Settings, evaluate: bool
) -> Iterator[tuple[Plan, Path]]:
    """Stages 1 to 7, as run.sh has them. Gives the plan, and the experiment's file."""
    with contextlib.ExitStack() as stack:
        folder = Path(work or stack.enter_context(scratch_folder())).resolve()
        stack.enter_context(workdir.locked(folder))
        name: AnyPath = settings.experiment
        base = None
        if settings.from_model:
            if name != Settings.experiment or settings.speaker_norm:
                raise EmorecError(
                    "--from adapts a model as it is, so --experiment and --speaker-norm do not apply"
                )
            name, base = write_experiment(settings.from_model, reading.targets, folder)
        conf, data, feats, exp = Layout.of(folder, os.fspath(name), settings.conf_folders, settings.data)
        stack.enter_context(threadpool_limits(1))
        if evaluate:
            stack.enter_context(previous.retired_on_failure(exp))
        experiment = read_experiment(str(conf), settings.conf_folders, settings.speaker_norm)
        if not (evaluate or experiment.can_export):
            raise EmorecError(
                "the final system takes scores or features from a file, so it cannot label new clips"
            )
        prepare_data_dir(
            data,
            listed_corpora(corpus),
            listed_corpora(test),
            reading,
            evaluate=evaluate and not settings.folds,
        )
        jobs, prepared = (
            settings.jobs(folder),
            Reading(targets=reading.targets, allow_pipes=reading.allow_pipes),
        )
        stages.validate_data(data, feats, jobs, settings.drop_duplicates, prepared)
        stages.make_folds(
            feats, exp, evaluate, settings.allow_shared_speakers, settings.drop_duplicates, settings.folds
        )
        plan = stages.read_plan(experiment, feats, exp)
        if base and evaluate:
            refuse_heard(base, plan, not (settings.allow_shared_speakers or reading.distinct_speakers))
        stages.make_features(plan, jobs)
        for name in stages.MODEL_STAGES:
            stages.make_stage(name, plan, jobs)
        yield plan, conf


def reading_from(options: dict[str, Any]) -> Reading:
    """Takes those for reading out of `options`, where they go by their flags' names."""
    return Reading(**{name: options.pop(key) for name, key in KEYWORDS.items() if key in options})


def listed_corpora(corpora: Any) -> list[Any]:
    several = not isinstance(corpora, str | os.PathLike) and not hasattr(corpora, "columns")
    return [one if hasattr(one, "columns") else Path(one) for one in (corpora if several else [corpora])]
