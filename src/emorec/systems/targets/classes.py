"""One class for each clip. Outputs are posteriors under equal priors, and labels are class numbers."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from emorec.errors import EmorecError
from emorec.io.corpus import Utterance
from emorec.models import metrics
from emorec.models.logistic import (
    LogisticFusion,
    balancing_weights,
    centred,
    evidence,
    log_softmax,
    train_fusion,
)
from emorec.stored import stored
from emorec.systems.targets.base import Priors, Target


def renormalised(posteriors: np.ndarray, weights: np.ndarray | float = 1.0) -> np.ndarray:
    """Under other priors, or among some of the classes, whose posteriors may all have rounded to 0."""
    weighted = (posteriors + 1e-300) * weights
    return weighted / weighted.sum(axis=-1, keepdims=True)


@stored
class Classes(Target):
    kind = "classes"
    lead = "ua"
    digits = 2
    part = "recall"
    raw_scores_decide = True

    names: tuple[str, ...]

    def encode(self, clip: Utterance) -> str:
        return clip.emotion

    def decode(self, labels: Iterable[str]) -> np.ndarray:
        numbers = {name: number for number, name in enumerate(self.names)}
        return np.array([numbers[label] for label in labels])

    def strata(self, labels: np.ndarray) -> np.ndarray:
        return labels

    def regressands(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        seen = np.unique(labels)
        return seen, labels[:, None] == seen, balancing_weights(labels)

    def among(self, labels: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return np.searchsorted(columns, labels) if labels.ndim == 1 else labels[:, columns]

    def stacked(self, scores: np.ndarray) -> np.ndarray:
        return centred(scores)

    def fuse(
        self, scores: np.ndarray, labels: np.ndarray, full_matrix: bool = False, shrinkage: float = 0
    ) -> LogisticFusion:
        return train_fusion(scores, labels, full_matrix, shrinkage)

    def loss(self, scores: np.ndarray, calibration: Any, labels: np.ndarray) -> float:
        """Cross-entropy in bits, which on few clips is steadier than UA."""
        usable, rivals = evidence(scores[:, None], labels)
        logs = calibration.log_posteriors(centred(scores[usable, None]), rivals) / np.log(2)
        return -np.mean(balancing_weights(labels[usable]) * logs[np.arange(len(logs)), labels[usable]])

    def outputs(self, scores: np.ndarray, calibration: Any) -> np.ndarray:
        return np.exp(log_softmax(scores) if calibration is None else calibration.score(scores[:, None]))

    def for_gauge(self, outputs: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(outputs)

    def flattened(self, outputs: np.ndarray, posteriors: np.ndarray) -> np.ndarray:
        return posteriors

    def priors(self, labels: np.ndarray) -> np.ndarray:
        return np.bincount(self.strata(labels), minlength=len(self.names)) / len(labels)

    def weights(self, priors: Priors, trained: np.ndarray) -> np.ndarray:
        if priors is None:
            return np.ones(len(self.names))
        if priors == "training":
            return trained
        given = {} if isinstance(priors, str) else {k.strip().casefold(): v for k, v in priors.items()}
        if set(given) != {name.casefold() for name in self.names}:
            raise EmorecError(f"priors must be `training`, or a weight for each of: {', '.join(self.names)}")
        weights = np.array([given[name.casefold()] for name in self.names], dtype=float)
        if not (np.isfinite(weights).all() and weights.min() >= 0 and weights @ trained > 0):
            raise EmorecError("priors must be numbers that are not negative, and not all zero")
        return weights

    def fields(self, outputs: np.ndarray, weights: np.ndarray) -> dict[str, Any]:
        weighted = renormalised(outputs, weights)
        probabilities = dict(zip(self.names, weighted.tolist()))
        return {"emotion": self.names[weighted.argmax()], "probabilities": probabilities}

    @property
    def columns(self) -> list[str]:
        return ["emotion", *(f"p_{name}" for name in self.names)]

    def cells(self, outputs: Sequence[float] | np.ndarray) -> list[str]:
        if not len(outputs) or np.isnan(outputs[0]):
            return [""] * len(self.columns)
        return [self.names[np.argmax(outputs)], *(f"{p:.6f}" for p in outputs)]

    def group(self, clip: Utterance) -> str:
        return clip.emotion or "(tied)"

    def has_truth(self, clip: Utterance) -> bool:
        """A clip on which the raters tie has none."""
        return bool(clip.emotion)

    def truth(self, clips: Iterable[Utterance]) -> np.ndarray:
        return Classes.decode(self, (clip.emotion for clip in clips))

    def truth_cells(self, clip: Utterance) -> dict[str, Any]:
        return {"truth": clip.emotion}

    @property
    def chance(self) -> float:
        """A guess among all the classes, whichever of them the test clips have."""
        return 100 / len(self.names)

    def measures(
        self, outputs: np.ndarray, truth: np.ndarray, units: np.ndarray, calibrated: bool
    ) -> tuple[dict[str, Any], np.ndarray]:
        low, high = metrics.interval(resampled := metrics.resampled_accuracies(outputs, truth, units))
        return {
            "ua": round(metrics.unweighted_accuracy(outputs, truth), 2),
            "wa": round(metrics.weighted_accuracy(outputs, truth), 2),
            "ua_low": round(low, 2),
            "ua_high": round(high, 2),
            "cllr": round(metrics.cllr(outputs, truth), 4) if calibrated else "",
        }, resampled

    def parts(self, outputs: np.ndarray, truth: np.ndarray) -> np.ndarray:
        return metrics.recalls(outputs, truth)

    def summary(self, rows: Iterable[dict[str, Any]]) -> list[str]:
        lines = [f"chance is {self.chance:.1f}", "   UA   95% interval     WA   Cllr"]
        for row in rows:
            cllr = "" if row["cllr"] == "" else f"{row['cllr']:.3f}"
            lines.append(
                f"{row['ua']:5.1f}  {row['ua_low']:5.1f} to {row['ua_high']:5.1f} {row['wa']:5.1f}  {cllr:>5}"
            )
        return lines

    def remarks(self, clips: Sequence[Utterance], row: dict[str, Any]) -> list[str]:
        ties = sum(not clip.emotion for clip in clips)
        remarks = [f"the raters tie on {ties} more clips, which are not tested"] * bool(ties)
        counts = [dict(clip.votes) for clip in clips if clip.votes]
        names = sorted({name for votes in counts for name in votes})
        table = np.array([[votes.get(name, 0) for name in names] for votes in counts], float)
        if table.size and not (table % 1).any() and table.sum(axis=1).max() > 1:  # Scores tell of no rater.
            alpha, rater = metrics.krippendorff_alpha(table), metrics.single_rater_accuracy(table)
            remarks.append(
                f"the raters agree with Krippendorff's alpha {alpha:.2f}. One rater has UA {rater:.1f} "
                f"against the majority of the others, and the model {row['ua']:.1f} against that of all"
            )
        return remarks
