"""The stages, with paths in and a path out. run.sh's steps, the command and Python all call these."""

import dataclasses
import logging
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from emorec.config.experiment import Experiment
from emorec.config.options import as_flags
from emorec.data import lists
from emorec.data.blocks import write_blocks
from emorec.data.dataset import Dataset
from emorec.data.folding import make_folds as folds_of
from emorec.data.inspection import read_inspected, source_state
from emorec.errors import EmorecError
from emorec.evaluation.folds import Folds
from emorec.evaluation.plots import plot_sweep
from emorec.evaluation.report import write_report
from emorec.evaluation.results import Results, Subset, write_csv, write_tables
from emorec.io import hdf5
from emorec.io.atomic import claim, write_bytes, write_text
from emorec.io.corpus import Reading, read_corpus
from emorec.jobs.dispatch import Jobs
from emorec.recipe import previous, stamps
from emorec.recipe.making import Call, Maker
from emorec.recipe.outcome import exported, pooled_results
from emorec.recipe.plan import Plan, fold_lists
from emorec.recipe.step import logged
from emorec.stored import fingerprint
from emorec.systems.catalogue import import_all

log = logging.getLogger(__name__)

MODEL_STAGES = {"train_background": 4, "train_models": 5, "score_clips": 6, "fuse_scores": 7}
CLIPS_PER_BLOCK = 64


def validate_data(data: Path, feats: Path, jobs: Jobs, drop_duplicates: bool, reading: Reading) -> None:
    """Stage 1: `feats`/clips.h5. Only new or changed recordings are read again."""
    if not data.is_dir():
        present = ", ".join(sorted(path.name for path in data.parent.glob("*/"))) or "none"
        raise EmorecError(f"{data} is missing: prepare it, or give --data another (there are: {present})")
    clips, folder = read_corpus(data, reading), feats / "audio"
    claim(feats)
    blocks = write_blocks(
        folder, clips, (source_state(u.source) for u in clips), [1 / CLIPS_PER_BLOCK] * len(clips)
    )
    flags = ["--allow-pipes"] * any(u.source.pipe for u in clips)
    maker = Maker(Call(1, "inspect_audio", [*flags, b], b.with_suffix(".h5"), b, logs="log") for b in blocks)
    for output in maker.calls:  # The cause of a failure to read may have lain outside the file.
        if stamps.is_current(output, stamps.read_stamp(output).get("key", "")) and any(
            clip.unread for clip in read_inspected(output)
        ):
            output.unlink()
    maker.make(1, "validate_data", feats, jobs)
    maker.prune(folder)
    inspected = [clip for output in maker.calls for clip in read_inspected(output)]
    skipped = (
        (data / "skipped").read_text("utf-8", "surrogateescape").splitlines()
        if (data / "skipped").exists()
        else []
    )
    dataset = Dataset.of(
        clips, inspected, list(map(str, maker.calls)), drop_duplicates, (str(data), _tables(data)), skipped
    )
    hdf5.save(feats / "clips.h5", dataset)
    log.info("%s", dataset.overview())


def make_folds(
    feats: Path,
    exp: Path,
    evaluate: bool,
    allow_shared_speakers: bool,
    drop_duplicates: bool,
    by: str | None = None,
) -> None:
    """Stage 2: `exp`/folds.h5, the same as folds.csv, and each fold's lists."""
    claim(exp)
    dataset, output = read_dataset(feats), exp / "folds.h5"
    if evaluate:
        previous.check_same_corpus(exp, dataset)
    protocol = Path(dataset.origin[0], "protocol")
    by = by or (protocol.read_text().strip() if protocol.is_file() else "")
    options = (evaluate, by, allow_shared_speakers, drop_duplicates)
    record = {
        "clips": stamps.digest(feats / "clips.h5"),
        "version": stamps.version(Path(folds_of.__code__.co_filename)),
    }
    record["key"] = fingerprint(*record.values(), options)
    if not stamps.is_current(output, str(record["key"])):
        if evaluate:
            previous.retire(exp)
        flags = zip(
            ["--no-test", "--folds=corpus", "--allow-shared-speakers", "--drop-duplicates"],
            [not evaluate, by == "corpus", *options[2:]],
        )
        with logged(
            exp / "log/make_folds.log", ["make_folds", *(flag for flag, on in flags if on), feats, exp]
        ):
            hdf5.save(output, folds_of(dataset, *options))
        stamps.write_stamp(output, record)

    folds: Folds = hdf5.load(output)
    write_lists(exp, folds, dataset)
    if not evaluate:  # Otherwise they come with the results.
        for note in (*folds.notes, *(shortcut for shortcut in folds.shortcuts if shortcut.is_telling)):
            log.warning("note: %s", note)


def write_lists(exp: Path, folds: Folds, dataset: Dataset) -> None:
    rows, wanted = [], set()
    lists.write_target(exp / "lists/target", dataset.target)
    for fold in (*folds.tested, folds.all_data):
        for folder, train, test in fold_lists(fold):
            wanted.add(exp / "lists" / folder)
            for name, clips in (("train", train), ("test", test[dataset.usable[test]])):
                lists.write_list(
                    exp / "lists" / folder / name,
                    [dataset.utterances[i] for i in clips],
                    dataset.target if name == "train" else None,
                )
        if fold is not folds.all_data:
            rows += [
                (fold.name, key, f"inner{part + 1}") for key, part in zip(dataset.ids(fold.train), fold.inner)
            ]
            rows += [(fold.name, key, "test") for key in dataset.ids(fold.test)]
    if folds.tested:
        write_csv(exp / "folds.csv", ["fold", "utt", "role"], rows)
        for folder in {path.parent for path in exp.glob("lists/*/**/train")} - wanted:
            shutil.rmtree(folder, ignore_errors=True)


def read_plan(experiment: Experiment, feats: Path, exp: Path) -> Plan:
    dataset, path = read_dataset(feats), exp / "folds.h5"
    if not path.exists() or stamps.read_stamp(path).get("clips") not in (
        None,
        stamps.digest(feats / "clips.h5"),
    ):
        raise EmorecError(f"{path} is missing or stale: run with --stage 2 first")
    if any(s.inputs.speaker_norm for s in experiment.systems) and not all(dataset.speaker_names):
        raise EmorecError("speaker normalisation needs a speaker id for every clip")
    return Plan(experiment, dataset, hdf5.load(path), feats, exp)


def make_features(plan: Plan, jobs: Jobs) -> None:
    """Stage 3: a feats.scp and a feats.conf for each feature set, and an index in the experiment's folder."""
    maker = Maker(plan.calls.values())
    maker.make(3, "make_features", plan.feats, jobs, _retiring(plan))
    for folder in {call.output.parent for call in plan.calls.values() if call.stage == 3}:
        maker.prune(folder, deep=False)
    for folder, feature_set in plan.feature_folders.items():
        write_text(
            folder / "feats.conf", "\n".join([f"--type={feature_set.name}", *as_flags(feature_set), ""])
        )
        write_bytes(plan.exp / "feats" / f"{folder.name}.scp", (folder / "feats.scp").read_bytes())


def make_stage(name: str, plan: Plan, jobs: Jobs) -> None:
    """Stages 4 to 7: the plan's calls of that stage, where their outputs are not current."""
    maker = Maker(plan.calls.values())
    maker.make(MODEL_STAGES[name], name, plan.exp, jobs, _retiring(plan))
    if name == "fuse_scores" and plan.folds.tested:
        for folder in filter(Path.is_dir, list(plan.exp.iterdir())):
            maker.prune(folder)


def _retiring(plan: Plan) -> Callable[[], None]:
    """Results that rest on stale work go aside at once, since a kill gives no later chance."""
    return lambda: previous.retire(plan.exp) if plan.folds.tested else None


def make_report(
    plan: Plan, command: Sequence[object], embed_audio: bool = False, subsets: Sequence[Subset] = ()
) -> Results:
    """Stage 8: the tables, the report and final.h5. `command` is the step that does the same."""
    exp, used = plan.exp, {path for call in plan.calls.values() for path in call.inputs}
    if not plan.folds.tested:
        raise EmorecError(f"{exp}: its folds have no test clips: run with --stage 2 first")
    Maker(plan.calls.values()).require(path for path in plan.calls if path not in used)
    previous.retire(exp)
    with logged(exp / "log/make_report.log", command):
        results = dataclasses.replace(pooled_results(plan), subsets=subsets)
        if plan.experiment.can_export:
            hdf5.save(exp / "final.h5", exported(plan, plan.folds.final))
        else:
            log.info("no final.h5: the final system takes scores or features from a file")
        for sweep in plan.experiment.sweeps:
            plot_sweep(results, sweep.option, sweep.systems, exp / f"sweep_{sweep.name}.png")
        write_report(results, exp / "report.html", embed_audio)
        write_tables(results, exp)
    previous.discard(exp)
    return results


def read_dataset(feats: Path) -> Dataset:
    import_all()
    dataset = hdf5.load(path) if (path := feats / "clips.h5").exists() else None
    if dataset is None or _tables(Path(dataset.origin[0])) != dataset.origin[1]:
        raise EmorecError(f"{path} is missing or stale: run with --stage 1 first")
    return dataset


def _tables(data: Path) -> str:
    return fingerprint([stamps.digest(path) for path in sorted(data.glob("[!.]*")) if path.is_file()])
