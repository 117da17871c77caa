"""What is predicted. A target owns its loss, calibration, measures and columns."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from emorec.models import metrics
from emorec.models.logistic import LogisticFusion, balancing_weights, centred, evidence, train_fusion
from emorec.stored import stored


@stored
class Choice:
    """What the inner folds decide for a system."""

    candidate: int = 0
    calibration: LogisticFusion | None = None


@stored
class Classes:
    """One class for each clip. Scores and posteriors are (clips, classes), and truths are class numbers."""

    names: tuple[str, ...]

    def truth(self, labels: Iterable[str]) -> np.ndarray:
        numbers = {name: number for number, name in enumerate(self.names)}
        return np.array([numbers[label] for label in labels])

    def choose(self, held_out: Sequence[np.ndarray], truth: np.ndarray) -> tuple[Choice, list[float]]:
        """The candidate with the least loss once calibrated, and each one's loss in bits.

        On few clips, cross-entropy is steadier than UA.
        """
        calibrations, losses = [train_fusion(scores[:, None], truth) for scores in held_out], []
        for scores, calibration in zip(held_out, calibrations):
            usable, rivals = evidence(scores[:, None], truth)
            logs = calibration.log_posteriors(centred(scores[usable, None]), rivals) / np.log(2)
            losses.append(
                -np.mean(balancing_weights(truth[usable]) * logs[np.arange(len(logs)), truth[usable]])
            )
        best = int(np.argmin(losses))
        return Choice(best, calibrations[best]), losses

    @property
    def chance(self) -> float:
        """A guess among all the classes, whichever of them the test clips have."""
        return 100 / len(self.names)

    def resampled(self, posteriors: np.ndarray, truth: np.ndarray, units: np.ndarray) -> np.ndarray:
        """The leading measure, for each draw of the `units`."""
        return metrics.resampled_accuracies(posteriors, truth, units)

    def measures(
        self, posteriors: np.ndarray, truth: np.ndarray, resampled: np.ndarray, calibrated: bool
    ) -> dict[str, Any]:
        """The cells of results.csv, the leading measure first."""
        low, high = metrics.interval(resampled)
        return {
            "ua": round(metrics.unweighted_accuracy(posteriors, truth), 2),
            "wa": round(metrics.weighted_accuracy(posteriors, truth), 2),
            "ua_low": round(low, 2),
            "ua_high": round(high, 2),
            "cllr": round(metrics.cllr(posteriors, truth), 4) if calibrated else "",
        }

    @property
    def columns(self) -> list[str]:
        """Those of a prediction, in predictions.csv and from `emorec predict`."""
        return ["emotion", *(f"p_{name}" for name in self.names)]

    def cells(self, posteriors: Sequence[float] | np.ndarray) -> list[str]:
        """Empty for a clip that has no posteriors, or only NaN."""
        if not len(posteriors) or np.isnan(posteriors[0]):
            return [""] * len(self.columns)
        return [self.names[np.argmax(posteriors)], *(f"{p:.6f}" for p in posteriors)]
