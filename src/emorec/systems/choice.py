"""What the inner folds decide for a system: its hyperparameters and its calibration."""

from collections.abc import Sequence

import numpy as np

from emorec.models.logistic import LogisticFusion, balancing_weights, centred, evidence, train_fusion
from emorec.stored import stored


@stored
class Choice:
    candidate: int
    calibration: LogisticFusion | None
    held_out: np.ndarray | None  # The chosen candidate's raw inner-fold scores of the training clips.

    def held_out_for(self, rows: np.ndarray) -> np.ndarray:
        assert self.held_out is not None, "a system that feeds another always has inner folds"
        return self.held_out[rows]


def choose(held_out: Sequence[np.ndarray], labels: np.ndarray, calibrate: bool) -> Choice:
    """The candidate with the least cross-entropy once calibrated: on few clips that is steadier than UA."""
    if len(held_out) == 1 and not calibrate:
        return Choice(0, None, held_out[0])
    calibrations = [train_fusion(scores[:, None], labels) for scores in held_out]
    losses = []
    for scores, calibration in zip(held_out, calibrations):
        usable, rivals = evidence(scores[:, None], labels)
        logs = calibration.log_posteriors(centred(scores[usable, None]), rivals)
        losses.append(-balancing_weights(labels[usable]) @ logs[np.arange(len(logs)), labels[usable]])
    best = int(np.argmin(losses))
    return Choice(best, calibrations[best] if calibrate else None, held_out[best])
