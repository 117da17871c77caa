"""One or more numbers for each clip, such as arousal and valence. Outputs are on the user's own scale."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from emorec.errors import EmorecError
from emorec.io.corpus import Utterance
from emorec.models import metrics
from emorec.models.regression import LinearFusion, agreement, resampled_agreement, train_linear_fusion
from emorec.stored import stored
from emorec.systems.targets.base import Priors, Target

LEVELS = {1: 5, 2: 3}  # Into which each number is cut, by how many there are. Three or more are halved.
MEASURES = ("ccc", "r", "mae")


@stored
class Numbers(Target):
    kind = "numbers"
    lead = "ccc"
    digits = 4
    part = "ccc"
    raw_scores_decide = False

    names: tuple[str, ...]

    @property
    def numbers(self) -> tuple[str, ...]:
        return self.names

    def encode(self, clip: Utterance) -> str:
        values = dict(clip.values)
        return ",".join(repr(float(values[name])) for name in self.names)

    def decode(self, labels: Iterable[str]) -> np.ndarray:
        return np.array([label.split(",") for label in labels], float)

    def strata(self, labels: np.ndarray) -> np.ndarray:
        count, levels = LEVELS.get(len(self.names), 2), []
        for values in labels.T[:3]:
            ordered = np.sort(values)  # Equal values share the middle of their ranks.
            ranks = (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")) / 2
            levels.append((count * ranks / len(values)).astype(int))
        return np.unique(np.column_stack(levels), axis=0, return_inverse=True)[1].ravel()

    def regressands(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return np.arange(len(self.names)), labels, np.ones(len(labels))

    def projection(self, labels: np.ndarray) -> np.ndarray:
        strata = self.strata(labels)
        means = np.array([labels[strata == stratum].mean(axis=0) for stratum in range(strata.max() + 1)])
        return (means - means.mean(axis=0)) / len(means)

    def fuse(
        self, scores: np.ndarray, labels: np.ndarray, full_matrix: bool = False, shrinkage: float = 0
    ) -> LinearFusion:
        return train_linear_fusion(scores, labels)

    def loss(self, scores: np.ndarray, calibration: Any, labels: np.ndarray) -> float:
        return 1 - self.parts(self.outputs(scores, calibration), labels).mean()

    def outputs(self, scores: np.ndarray, calibration: Any) -> np.ndarray:
        return scores if calibration is None else calibration.score(scores[:, None])

    def weights(self, priors: Priors, trained: np.ndarray) -> np.ndarray:
        if priors is not None:
            raise EmorecError(f"priors are for classes, and this model predicts {', '.join(self.names)}")
        return trained

    def fields(self, outputs: np.ndarray, weights: np.ndarray) -> dict[str, Any]:
        return {"values": dict(zip(self.names, outputs.tolist()))}

    @property
    def columns(self) -> list[str]:
        return list(self.names)

    def cells(self, outputs: Sequence[float] | np.ndarray) -> list[str]:
        return ["" if np.isnan(value) else f"{value:.6g}" for value in outputs] or [""] * len(self.names)

    def truth_cells(self, clip: Utterance) -> dict[str, Any]:
        return {f"truth_{name}": value for name, value in clip.values}

    def measures(
        self, outputs: np.ndarray, truth: np.ndarray, units: np.ndarray, calibrated: bool
    ) -> tuple[dict[str, Any], np.ndarray]:
        """Several numbers lead with their mean CCC, and then have each one's measures."""
        found, resampled = agreement(outputs, truth), resampled_agreement(outputs, truth, units)
        several, leading = len(self.names) > 1, resampled[:, 0].mean(axis=1)
        series = {"ccc": (found[0].mean(), leading)} if several else {}
        for column, name in enumerate(self.names):
            for row, measure in enumerate(MEASURES):
                series[f"{name}_" * several + measure] = found[row, column], resampled[:, row, column]
        return {
            name + ending: float(f"{value:.4g}")
            for name, (point, draws) in series.items()
            for ending, value in zip(("", "_low", "_high"), (point, *metrics.interval(draws)))
        }, leading

    def parts(self, outputs: np.ndarray, truth: np.ndarray) -> np.ndarray:
        return agreement(outputs, truth)[0]

    def summary(self, rows: Iterable[dict[str, Any]]) -> list[str]:
        several = len(self.names) > 1
        keys = [f"{name}_{m}" for name in self.names for m in ("ccc", "mae")] if several else ["r", "mae"]
        lines = ["a guess has CCC 0", "   CCC    95% interval" + "".join(f"  {key:>7}" for key in keys)]
        for row in rows:
            others = "".join(f"  {row[key]:{max(len(key), 7)}.3f}" for key in keys)
            lines.append(f"{row['ccc']:6.3f} {row['ccc_low']:6.2f} to {row['ccc_high']:5.2f}{others}")
        return lines
