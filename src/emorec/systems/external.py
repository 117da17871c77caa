"""`external`: the scores of a system outside emorec, from a table with a row per fold and utterance."""

import functools
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from emorec.errors import EmorecError
from emorec.io.tables import read_table
from emorec.stored import stored
from emorec.systems.base import Model


@stored
class External(Model):
    name = "external"
    takes = "file"

    scores_file: str = ""

    def __post_init__(self) -> None:
        if not self.scores_file:
            raise EmorecError("an external system needs scores_file")

    def read(self, fold: str, utterances: Sequence[str], classes: tuple[str, ...]) -> np.ndarray:
        """(utterances, classes) scores."""
        table = _read(self.scores_file, Path(self.scores_file).stat().st_mtime_ns, classes)
        if missing := [utterance for utterance in utterances if (fold, utterance) not in table]:
            raise EmorecError(
                f"{self.scores_file}: fold {fold} lacks {len(missing)} utterances, such as {missing[0]}. "
                "It needs a row for each row of folds.csv."
            )
        return np.array([table[fold, utterance] for utterance in utterances])


@functools.lru_cache(maxsize=4)
def _read(path: str, changed: int, classes: tuple[str, ...]) -> dict[tuple[str, str], list[float]]:
    columns = [name.lower() for name in classes]
    table: dict[tuple[str, str], list[float]] = {}
    for row in read_table(Path(path), ["fold", "utt", *columns]):
        try:
            scores = [float(row[column].replace(",", ".")) for column in columns]
        except ValueError:
            scores = [math.nan]
        if not all(map(math.isfinite, scores)):
            raise EmorecError(f"{path}, line {row.line}: every score must be a finite number")
        if table.setdefault((row["fold"], row["utt"]), scores) != scores:
            raise EmorecError(f"{path}, line {row.line}: a second, different row for this fold and utterance")
    return table
