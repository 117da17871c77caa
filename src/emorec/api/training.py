"""Evaluating and training on a corpus. Keyword options are those of `recipe.settings.Settings`."""

import contextlib
import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from emorec.errors import AudioError, EmorecError
from emorec.evaluation.report import write_report
from emorec.evaluation.results import FINAL, Results, Scored, write_tables
from emorec.io.audio import read_audio
from emorec.io.progress import progress
from emorec.recipe import workdir
from emorec.recipe.corpora import prepare_data_dir, read_corpora, unknown_classes
from emorec.recipe.dataset import listed
from emorec.recipe.inspection import audio_digest, describe
from emorec.recipe.outcome import exported
from emorec.recipe.settings import Settings
from emorec.recipe.stages import STAGES, Recipe
from emorec.recognizer.model_file import Features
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
    with _prepared(corpus, test, label_map, work, Settings(**options), evaluate=True) as recipe:
        recipe.run(*STAGES)
        return recipe.results


def train(
    corpus: Paths, work: AnyPath | None = None, *, label_map: AnyPath | None = None, **options: Any
) -> Recognizer:
    """Fits an experiment's final system to every clip. With `work`, a rerun reuses what is current."""
    with _prepared(corpus, (), label_map, work, Settings(**options), evaluate=False) as recipe:
        if any(system.takes == "file" for system in recipe.experiment.systems):
            raise EmorecError("the final system takes scores from a file, so it cannot label new clips")
        recipe.run(*list(STAGES)[:-1])
        return Recognizer(exported(recipe.study, recipe.study.folds.all_data))


@contextlib.contextmanager
def _prepared(
    corpus: Paths,
    test: Paths,
    label_map: AnyPath | None,
    work: AnyPath | None,
    settings: Settings,
    evaluate: bool,
) -> Iterator[Recipe]:
    with contextlib.ExitStack() as stack:
        folder = Path(work or stack.enter_context(tempfile.TemporaryDirectory(prefix="emorec-")))
        recipe = Recipe(folder, settings, evaluate)
        stack.enter_context(workdir.locked(recipe.work))
        mapping = Path(label_map) if label_map else None
        prepare_data_dir(recipe.data_dir, _paths(corpus), _paths(test), mapping, settings.allow_pipes)
        yield recipe


def _paths(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]


def evaluate_model(
    recognizer: Recognizer,
    corpus: Paths,
    work: AnyPath | None = None,
    *,
    label_map: AnyPath | None = None,
    speaker_norm: bool = False,
    drop_duplicates: bool = False,
    allow_pipes: bool = False,
) -> Results:
    """Scores a trained model on labelled clips: those marked `test`, if the corpus has a split."""
    model = recognizer.model
    clips = read_corpora(_paths(corpus), (), Path(label_map) if label_map else None, allow_pipes)
    clips = [clip for clip in clips if clip.split == "test"] or clips
    if unseen := {clip.emotion for clip in clips} - set(model.classes):
        raise EmorecError(unknown_classes(unseen, set(model.classes)))
    normalised_system = recognizer.speaker_norm_system() if speaker_norm else None
    if speaker_norm and not clips[0].speaker:
        raise EmorecError("speaker normalisation needs speaker ids, and the corpus has none")

    alone, together = np.full((2, len(clips), len(model.classes)), np.nan)
    by_speaker: dict[str | None, dict[int, Features]] = {}
    trained_on, repeated, problems = set(model.heard.digests.astype(str)), set(), []
    for index, clip in enumerate(progress(clips, "scoring")):
        try:
            samples, rate = read_audio(clip.source)
            if audio_digest(samples) in trained_on:
                repeated.add(index)
                continue
            features = model.extract(model.band.prepare(samples, rate))
        except AudioError as error:
            problems.append(
                str(error) if clip.source.location in str(error) else f"{describe(clip.source)}: {error}"
            )
            continue
        alone[index] = model.posteriors([features], model.final)[0]
        if speaker_norm:
            by_speaker.setdefault(clip.speaker, {})[index] = features
    kept = [index for index in range(len(clips)) if index not in repeated]
    if repeated and not (drop_duplicates and kept):
        raise EmorecError(
            f"the model was trained on {len(repeated)} of these {len(clips)} clips:\n"
            f"{listed([describe(clips[index].source) for index in sorted(repeated)])}\n"
            "Test it on other clips. --drop-duplicates leaves these out."
        )
    if len(problems) == len(kept):
        raise EmorecError(f"no clip could be scored:\n{listed(problems)}")

    systems = [Scored(FINAL, "clip", alone[kept])]
    if normalised_system:
        for own in by_speaker.values():
            together[list(own)] = model.posteriors(list(own.values()), normalised_system)
        systems.insert(0, Scored(normalised_system, "speaker_norm", together[kept]))
    results = Results(
        "saved_model", "a saved model", model.classes, [clips[i] for i in kept], systems, problems
    )
    if work:
        folder = Path(work).resolve() / "exp" / results.title
        with workdir.locked(folder.parents[1]):
            workdir.claim(folder)
            write_report(results, folder / "report.html")
            write_tables(results, folder)
    return results
