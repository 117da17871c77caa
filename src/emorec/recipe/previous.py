"""The results of an experiment's last run: never lost to another corpus, and never left looking current."""

import contextlib
import logging
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from emorec.data.dataset import Dataset
from emorec.errors import EmorecError
from emorec.io.atomic import MARKER
from emorec.recognizer.model_file import read_model

log = logging.getLogger(__name__)

PREVIOUS = "previous"
OUTPUTS = (
    "results.csv",
    "predictions.csv",
    "recalls.csv",
    "cccs.csv",
    "curve.csv",
    "groups.csv",
    "relevance.csv",
    "learning_curve.csv",
    "differences.csv",
    "facts.csv",
    "report.html",
    "final.h5",
    "sweep_*.png",
)


class OtherCorpusError(EmorecError):
    """The results in the folder are still true of their own corpus, so they stay where they are."""


def check_same_corpus(folder: Path, dataset: Dataset) -> None:
    """A corpus may grow and be corrected. It is another once most of its clips or classes are gone."""
    for path in (folder / "final.h5", folder / PREVIOUS / "final.h5"):
        try:
            model = read_model(path)
        except EmorecError:
            continue
        clips, classes = (
            np.isin(model.heard.digests, dataset.digests),
            np.isin(model.target.names, dataset.target.names),
        )
        if clips.mean() <= 0.5 or classes.mean() < 0.5:
            raise OtherCorpusError(
                f"{path} was trained on another corpus: this one has {clips.sum()} of its {len(clips)} "
                f"clips, and {classes.sum()} of its {len(classes)} classes or targets. Give another --work, "
                "or delete that file."
            )
        return


def retire(folder: Path) -> None:
    """Moves the results to previous/, until a run finishes."""
    if (folder / MARKER).exists():
        for path in [path for pattern in OUTPUTS for path in folder.glob(pattern)]:
            (folder / PREVIOUS).mkdir(exist_ok=True)
            path.replace(folder / PREVIOUS / path.name)


def discard(folder: Path) -> None:
    shutil.rmtree(folder / PREVIOUS, ignore_errors=True)


@contextlib.contextmanager
def retired_on_failure(folder: Path) -> Iterator[None]:
    try:
        yield
    except OtherCorpusError:
        raise
    except BaseException:
        retire(folder)
        if (folder / PREVIOUS).is_dir():
            log.warning("note: this run did not finish. The last results are in %s", folder / PREVIOUS)
        raise
