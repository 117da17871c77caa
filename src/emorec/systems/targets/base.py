"""What every target offers."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from emorec.io.corpus import Utterance
from emorec.stored import stored

Priors = str | Mapping[str, float] | None


@stored
class Choice:
    """What the inner folds decide for a system."""

    candidate: int = 0
    calibration: Any = None


class Target:
    """Raw scores, and the outputs that calibration makes of them, are (clips, names) arrays.

    A clip's `label` is what a model learns. Its `truth` is what the outputs are measured against.
    """

    kind: ClassVar[str]
    lead: ClassVar[str]  # The leading measure, as results.csv names it.
    digits: ClassVar[int]  # To which it is rounded.
    part: ClassVar[str]  # What the measure of one name is called.
    raw_scores_decide: ClassVar[bool]  # Whether scores can be measured without calibration.
    names: tuple[str, ...]

    @property
    def numbers(self) -> tuple[str, ...]:
        """The columns of numbers that a corpus must give."""
        return ()

    def encode(self, clip: Utterance) -> str:
        """Its label, as a training list has it."""
        raise NotImplementedError

    def decode(self, labels: Iterable[str]) -> np.ndarray:
        raise NotImplementedError

    def labels(self, clips: Iterable[Utterance]) -> np.ndarray:
        return self.decode(map(self.encode, clips))

    def strata(self, labels: np.ndarray) -> np.ndarray:
        """A class number for each clip, for whatever can only work with classes."""
        raise NotImplementedError

    def regressands(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For least squares: the names that it learns, their (clips, those) values, and each clip's cost."""
        raise NotImplementedError

    def among(self, labels: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The labels, as if the target had only these of its names."""
        return labels[:, columns]

    def projection(self, labels: np.ndarray) -> np.ndarray | None:
        """(strata, names): turns a classifier's scores into the target's, unless they are those already."""
        return None

    def stacked(self, scores: np.ndarray) -> np.ndarray:
        """An earlier system's scores, as features of a later one."""
        return scores

    def fuse(
        self, scores: np.ndarray, labels: np.ndarray, full_matrix: bool = False, shrinkage: float = 0
    ) -> Any:
        """A `@stored` value whose `score` takes (clips, systems, names) scores. One system is calibrated."""
        raise NotImplementedError

    def loss(self, scores: np.ndarray, calibration: Any, labels: np.ndarray) -> float:
        raise NotImplementedError

    def choose(self, held_out: Sequence[np.ndarray], labels: np.ndarray) -> tuple[Choice, list[float]]:
        """The candidate with the least loss once calibrated, and each one's loss."""
        calibrations = [self.fuse(scores[:, None], labels) for scores in held_out]
        losses = [
            self.loss(scores, calibration, labels) for scores, calibration in zip(held_out, calibrations)
        ]
        best = int(np.argmin(losses))
        return Choice(best, calibrations[best]), losses

    def outputs(self, scores: np.ndarray, calibration: Any) -> np.ndarray:
        raise NotImplementedError

    def for_gauge(self, outputs: np.ndarray) -> np.ndarray:
        """The log posteriors that a gauge flattens. Without classes, those of a single one."""
        return np.zeros((len(outputs), 1))

    def flattened(self, outputs: np.ndarray, posteriors: np.ndarray) -> np.ndarray:
        """The outputs, once a gauge has flattened what `for_gauge` gave it to `posteriors`."""
        return outputs

    def priors(self, labels: np.ndarray) -> np.ndarray:
        return np.ones(len(self.names))

    def weights(self, priors: Priors, trained: np.ndarray) -> np.ndarray:
        """For `fields`, from the user's `priors` and those that `priors` gave in training."""
        raise NotImplementedError

    def fields(self, outputs: np.ndarray, weights: np.ndarray) -> dict[str, Any]:
        """One clip's fields of a `Prediction`."""
        raise NotImplementedError

    @property
    def columns(self) -> list[str]:
        """Those of a prediction, in predictions.csv and from `emorec predict`."""
        raise NotImplementedError

    def cells(self, outputs: Sequence[float] | np.ndarray) -> list[str]:
        """Empty for a clip that has no outputs, or only NaN."""
        raise NotImplementedError

    def group(self, clip: Utterance) -> str:
        """Its column in the table of clips by speaker."""
        return "clips"

    def has_truth(self, clip: Utterance) -> bool:
        return True

    def truth(self, clips: Iterable[Utterance]) -> np.ndarray:
        return self.labels(clips)

    def truth_cells(self, clip: Utterance) -> dict[str, Any]:
        raise NotImplementedError

    def measures(
        self, outputs: np.ndarray, truth: np.ndarray, units: np.ndarray, calibrated: bool
    ) -> tuple[dict[str, Any], np.ndarray]:
        """The cells of results.csv, and the leading measure for each draw of the `units`."""
        raise NotImplementedError

    def parts(self, outputs: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """(names,), whose mean is the leading measure."""
        raise NotImplementedError

    def summary(self, rows: Iterable[dict[str, Any]]) -> list[str]:
        """For the console: what chance is, a header, and a line for each row of results.csv."""
        raise NotImplementedError

    def remarks(self, clips: Sequence[Utterance], row: dict[str, Any]) -> list[str]:
        """What the labels of all the test clips say beside the final system's `row`."""
        return []
