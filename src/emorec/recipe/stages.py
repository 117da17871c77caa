"""The recipe's stages, from validating the data to the report. Steps, command and Python all run these."""

import contextlib
import dataclasses
import functools
import logging
from collections.abc import Sequence
from pathlib import Path

from threadpoolctl import threadpool_limits

from emorec.errors import EmorecError
from emorec.evaluation.folds import Folds
from emorec.evaluation.plots import plot_sweep
from emorec.evaluation.report import write_report
from emorec.evaluation.results import Results, write_csv, write_tables
from emorec.io import hdf5
from emorec.io.atomic import write_text
from emorec.io.corpus import Utterance, read_corpus
from emorec.io.datadir import format_table
from emorec.recipe import previous, workdir
from emorec.recipe.dataset import Dataset
from emorec.recipe.experiment import read_experiment
from emorec.recipe.extraction import ORIGINAL
from emorec.recipe.folding import make_folds
from emorec.recipe.inspection import InspectionPlan
from emorec.recipe.jobs import LOCAL, Jobs
from emorec.recipe.outcome import exported, pooled_results
from emorec.recipe.planner import Study
from emorec.recipe.settings import Settings
from emorec.recipe.sharding import train_in_shards
from emorec.recipe.tasks import Plan, Task, code_fingerprint
from emorec.stored import fingerprint

log = logging.getLogger(__name__)

STAGES = {
    1: "validate_data",
    2: "make_folds",
    3: "make_features",
    4: "train_background",
    5: "train_models",
    6: "score_clips",
    7: "fuse_scores",
    8: "make_report",
}
FRAME_BYTES_PER_JOB = 256 << 20  # A job that trains in memory holds up to twice its training list.


class Recipe:
    """One experiment in one work folder. Hold `workdir.locked` while its stages run."""

    def __init__(self, work: Path, settings: Settings, evaluate: bool = True) -> None:
        self.work, self.settings, self.evaluate = work.resolve(), settings, evaluate
        self.experiment = read_experiment(settings.experiment, [Path(settings.conf)] if settings.conf else [])
        if settings.speaker_norm:
            self.experiment = self.experiment.with_speaker_norm()
        if not evaluate:
            self.experiment = self.experiment.finals_only()
        self.data_dir = self.work / "data" / (settings.data or self.experiment.data)
        other_data = "" if self.data_dir.name == self.experiment.data else f"-{self.data_dir.name}"
        self.cache, self.folder = (
            self.work / "exp" / "cache",
            self.work / "exp" / (self.experiment.name + other_data),
        )
        self.jobs = Jobs(self.work, self.folder / "log", settings.jobs, settings.cmd)

    def run(self, *stages: int) -> None:
        workdir.claim(self.folder)
        if self.settings.cmd != LOCAL:
            workdir.write_path_sh(self.work)
        try:
            with threadpool_limits(1), self.guarded():
                for stage in stages:
                    self._run(stage)
        finally:
            self.jobs.close()

    def guarded(self) -> contextlib.AbstractContextManager[None]:
        return previous.retired_on_failure(self.folder) if self.evaluate else contextlib.nullcontext()

    def _to_do(self, tasks: Sequence[Task], stage: int) -> list[Task]:
        """Results that rest on stale work go aside at once, since a kill gives no later chance."""
        pending = _pending(tasks, stage)
        if pending and self.evaluate:
            previous.retire(self.folder)
        return pending

    def _run(self, stage: int) -> None:
        if stage == 1:
            self.inspection.forget_failures()
            self.jobs.run(STAGES[1], self.inspection, _pending(self.inspection.tasks(), 1), "reading audio")
            log.info("%s", self.dataset.overview())
            if self.evaluate:
                previous.check_same_corpus(self.folder, self.dataset)
        elif stage == 2:
            self._make_folds()
        elif stage == 8:
            self._report()
        else:
            self._run_tasks(stage)

    @functools.cached_property
    def utterances(self) -> list[Utterance]:
        if not self.data_dir.is_dir():
            present = sorted(path.name for path in self.data_dir.parent.glob("*/"))
            others = f", or give --data one of: {', '.join(present)}" if present else ""
            raise EmorecError(f"{self.data_dir} is missing: run stage 1 first{others}")
        utterances = read_corpus(self.data_dir, self.settings.allow_pipes)
        if any(s.inputs.speaker_norm for s in self.experiment.systems) and not all(
            u.speaker for u in utterances
        ):
            raise EmorecError("speaker normalisation needs speaker ids, and some or all clips have none")
        return utterances

    @functools.cached_property
    def inspection(self) -> InspectionPlan:
        return InspectionPlan.of(
            self.cache, [u.id for u in self.utterances], [u.source for u in self.utterances]
        )

    @functools.cached_property
    def dataset(self) -> Dataset:
        _require(self.inspection.tasks(), before=2)
        return Dataset.of(
            self.utterances,
            self.inspection.results(),
            [str(task.output) for task in self.inspection.tasks()],
            self.settings.drop_duplicates,
        )

    @functools.cached_property
    def _folds_task(self) -> Task:
        protocol, data = self.data_dir / "protocol", self.dataset
        within_speaker = protocol.is_file() and protocol.read_text().strip() == "within_speaker"
        options = (
            self.evaluate,
            within_speaker,
            self.settings.allow_shared_speakers,
            self.settings.drop_duplicates,
        )
        code = code_fingerprint("evaluation/*.py", "features/*.py", "recipe/folding.py")
        sides = ascii([(u.fold, u.split, u.source) for u in data.utterances])
        output = (
            self.cache / "folds" / f"{fingerprint(code, options, data.identities, data.labels, sides)}.h5"
        )
        return Task(output, 2, "folds", lambda: hdf5.save(output, make_folds(data, *options)))

    @functools.cached_property
    def study(self) -> Study:
        _require([self._folds_task], before=3)
        folds: Folds = hdf5.load(self._folds_task.output)
        feature_code = code_fingerprint("io/audio.py", "io/decoders.py", "features/*.py")
        model_code = code_fingerprint("models/*.py", "systems/*.py", "recipe/planner.py", "recipe/views.py")
        return Study(str(self.cache), self.dataset, folds, self.experiment, feature_code, model_code)

    def _make_folds(self) -> None:
        for task in self._to_do([self._folds_task], 2):
            task.run()
        ids, folds = [u.id for u in self.dataset.utterances], self.study.folds
        if not self.evaluate:  # Otherwise they come with the results.
            for note in (*folds.notes, *(s for s in folds.shortcuts if s.is_telling)):
                log.warning("note: %s", note)
        rows = []
        for fold in folds.tested:
            rows += [(fold.name, ids[i], f"inner{part + 1}") for i, part in zip(fold.train, fold.inner)]
            rows += [(fold.name, ids[i], "test") for i in fold.test]
        if rows:
            write_csv(self.folder / "folds.csv", ["fold", "utt", "role"], rows)

    def _run_tasks(self, stage: int) -> None:
        name, study = STAGES[stage], self.study
        self._require_before(stage)
        for plan in study.features.values() if stage == 3 else [study]:
            self._run_plan(name, plan, self._to_do(plan.tasks(), stage))
        if stage == 3:
            for feature_name, feature_set in self.experiment.feature_names:
                found = study.features[study.folds.final.band].entries(feature_set, ORIGINAL)
                entries = {key: str(entry) for key, entry in found.items()}
                write_text(self.folder / "feats" / f"{feature_name}.scp", format_table(entries))

    def _run_plan(self, name: str, plan: Plan, pending: list[Task]) -> None:
        log.info("%s: %s", name.replace("_", " "), f"{len(pending)} tasks" if pending else "nothing to do")
        shards = self._shards() if any(task.sums_frames for task in pending) else 0
        for wave in sorted({task.wave for task in pending}):
            tasks, wave_name = [task for task in pending if task.wave == wave], name + "_again" * wave
            if shards:
                train_in_shards(
                    name, self.study, [task for task in tasks if task.sums_frames], self.jobs, shards
                )
                tasks = [task for task in tasks if not task.sums_frames]
            self.jobs.run(wave_name, plan, tasks, name.replace("_", " "))

    def _require_before(self, stage: int) -> None:
        if stage > 3:
            features = [task for plan in self.study.features.values() for task in plan.tasks()]
            _require([*features, *self.study.tasks()], before=stage)

    def _shards(self) -> int:
        """0 where every training list's frames fit in a job's memory."""
        largest = max(
            self.study.features[self.study.folds.final.band].size_in_bytes(system.inputs.features[0])
            * (1 + len(system.augment))
            for system in self.experiment.systems
            if system.inputs.are_frames
        )
        return self.settings.shards or (self.settings.jobs if largest > FRAME_BYTES_PER_JOB else 0)

    @functools.cached_property
    def results(self) -> Results:
        folds = self.study.folds
        notes = (*self.dataset.notes, *folds.notes)
        return dataclasses.replace(pooled_results(self.study), shortcuts=folds.shortcuts, notes=notes)

    def _report(self) -> None:
        self._require_before(8)
        previous.check_same_corpus(self.folder, self.dataset)
        previous.retire(self.folder)
        if self.study.planner.can_export:
            hdf5.save(self.folder / "final.h5", exported(self.study, self.study.folds.final))
        else:
            log.info("no final.h5: the final system takes scores from a file")
        for sweep in self.experiment.sweeps:
            plot_sweep(self.results, sweep.option, sweep.systems, self.folder / f"sweep_{sweep.name}.png")
        write_report(self.results, self.folder / "report.html")
        write_tables(self.results, self.folder)
        previous.discard(self.folder)


def _pending(tasks: Sequence[Task], stage: int) -> list[Task]:
    return [task for task in tasks if task.stage == stage and not task.output.exists()]


def _require(tasks: Sequence[Task], before: int) -> None:
    for stage in range(1, before):
        if _pending(tasks, stage):
            raise EmorecError(
                f"stage {stage} ({STAGES[stage]}) is not done, or is stale: run with --stage {stage} first"
            )
