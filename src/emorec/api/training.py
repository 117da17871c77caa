"""Evaluating and training on a corpus. Keyword options are those of `recipe.settings.Settings`."""

import contextlib
import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from emorec.config.experiment import read_experiment
from emorec.config.files import Layout
from emorec.data.corpora import prepare_data_dir
from emorec.errors import EmorecError
from emorec.evaluation.results import Results
from emorec.io.reading import Reading
from emorec.recipe import previous, stages, workdir
from emorec.recipe.outcome import exported
from emorec.recipe.plan import Plan
from emorec.recipe.settings import Settings
from emorec.recognizer.recognizer import Recognizer

AnyPath = str | os.PathLike[str]
Paths = AnyPath | Sequence[AnyPath]


def evaluate(
    corpus: Paths,
    work: AnyPath | None = None,
    *,
    test: Paths = (),
    label_map: AnyPath | None = None,
    **options: Any,
) -> Results:
    """Runs an experiment by folds, or against `test` corpora. Its files go to `work`/exp/<experiment>."""
    settings = Settings(**options)
    with _trained(corpus, test, label_map, work, settings, evaluate=True) as (plan, conf):
        flags = [f"--conf={folder}" for folder in settings.conf_folders] + [
            "--speaker-norm"
        ] * settings.speaker_norm
        return stages.make_report(plan, ["make_report", *flags, conf, plan.feats, plan.exp])


def train(
    corpus: Paths, work: AnyPath | None = None, *, label_map: AnyPath | None = None, **options: Any
) -> Recognizer:
    """Fits an experiment's final system to every clip. With `work`, a rerun reuses what is current."""
    with _trained(corpus, (), label_map, work, Settings(**options), evaluate=False) as (plan, _):
        return Recognizer(exported(plan, plan.folds.all_data))


@contextlib.contextmanager
def _trained(
    corpus: Paths,
    test: Paths,
    label_map: AnyPath | None,
    work: AnyPath | None,
    settings: Settings,
    evaluate: bool,
) -> Iterator[tuple[Plan, Path]]:
    """Stages 1 to 7, as run.sh has them. Gives the plan, and the experiment's file."""
    with contextlib.ExitStack() as stack:
        folder = Path(work or stack.enter_context(tempfile.TemporaryDirectory(prefix="emorec-"))).resolve()
        conf, data, feats, exp = Layout.of(
            folder, os.fspath(settings.experiment), settings.conf_folders, settings.data
        )
        stack.enter_context(workdir.locked(folder))
        stack.enter_context(threadpool_limits(1))
        if evaluate:
            stack.enter_context(previous.retired_on_failure(exp))
        experiment, jobs = (
            read_experiment(str(conf), settings.conf_folders, settings.speaker_norm),
            settings.jobs(folder),
        )
        if not (evaluate or experiment.can_export):
            raise EmorecError(
                "the final system takes scores or features from a file, so it cannot label new clips"
            )
        reading = Reading(
            label_map=label_map,
            allow_pipes=settings.allow_pipes,
            distinct_speakers=settings.distinct_speakers,
        )
        prepare_data_dir(data, as_paths(corpus), as_paths(test), reading, evaluate=evaluate)
        stages.validate_data(data, feats, jobs, settings.drop_duplicates, settings.allow_pipes)
        stages.make_folds(feats, exp, evaluate, settings.allow_shared_speakers, settings.drop_duplicates)
        plan = stages.read_plan(experiment, feats, exp)
        stages.make_features(plan, jobs)
        for name in stages.MODEL_STAGES:
            stages.make_stage(name, plan, jobs)
        yield plan, conf


def as_paths(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]
