"""Evaluating and training on a corpus. Keyword options are those of `recipe.settings.Settings`."""

import contextlib
import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from emorec.errors import EmorecError
from emorec.evaluation.results import Results
from emorec.recipe import workdir
from emorec.recipe.corpora import prepare_data_dir
from emorec.recipe.outcome import exported
from emorec.recipe.settings import Settings
from emorec.recipe.stages import STAGES, Recipe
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
        mapping, options = (
            Path(label_map) if label_map else None,
            (settings.allow_pipes, settings.distinct_speakers),
        )
        with recipe.guarded():
            prepare_data_dir(
                recipe.data_dir, as_paths(corpus), as_paths(test), mapping, *options, evaluate=evaluate
            )
        yield recipe


def as_paths(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]
