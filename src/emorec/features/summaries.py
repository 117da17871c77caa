"""Three summaries of a clip's descriptors: their spread, how they move together, and their trajectory."""

import numpy as np

from emorec.features.base import FeatureSet, Speech
from emorec.features.descriptors import NAMES, descriptors, named_descriptors
from emorec.features.pitch import track_pitch
from emorec.features.temporal import with_deltas
from emorec.stored import stored

QUANTILES = np.array([0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98])
STATISTICS = ("mean", "std", *(f"p{100 * share:.0f}" for share in QUANTILES), "p75_p25", "p90_p10")

# Gains that bring the contours, and then their deltas, to about the same spread.
COVARYING = {"pitch": 6, "periodicity": 4, "energy": 0.6, "flux": 0.3} | {f"c{n}": 0.4 for n in range(1, 11)}
DELTA_GAINS = (1, 3, 6)
VARIANCE_FLOOR = 0.05  # A short clip's covariance is singular.

FOLLOWED = ("pitch", "relative_pitch", "periodicity", "energy", "loudness", "flux", "centroid", "c1", "c2")
STRETCHES = 5
UNVOICED_WEIGHT = 0.02


@stored
class Voicing(FeatureSet):
    """The distribution of each descriptor over voiced frames, over unvoiced frames, and over all."""

    name = "voicing"
    yields = "vector"

    def extract(self, speech: Speech) -> np.ndarray:
        rows = np.concatenate(speech.shared(descriptors).transpose(0, 2, 1))
        voiced = speech.shared(track_pitch).hertz > 0
        whole = _distribution(rows)
        parts = [_distribution(rows[:, kind]) if kind.sum() > 1 else whole for kind in (voiced, ~voiced)]
        return np.concatenate([*parts, whole]).ravel()

    def column_names(self) -> list[str]:
        return [
            f"{kind}_{track}_{statistic}"
            for kind in ("voiced", "unvoiced", "all")
            for statistic in STATISTICS
            for track in with_deltas(NAMES, 2)
        ]


def _distribution(rows: np.ndarray) -> np.ndarray:
    """(11, contours) from (contours, frames): mean, deviation, quantiles, and two ranges between those."""
    ranks = np.round(QUANTILES * (rows.shape[1] - 1)).astype(int)
    quantiles = np.sort(rows, axis=1)[:, ranks].T
    ranges = quantiles[[4, 5]] - quantiles[[2, 1]]
    return np.vstack([rows.mean(axis=1), rows.std(axis=1), quantiles, ranges])


@stored
class Covariance(FeatureSet):
    """The matrix logarithm of the descriptors' covariance, in which straight-line distances make sense."""

    name = "covariance"
    yields = "vector"

    def extract(self, speech: Speech) -> np.ndarray:
        chosen = named_descriptors(speech, COVARYING)
        frames = np.hstack(chosen * np.outer(DELTA_GAINS, list(COVARYING.values()))[:, None])
        variances, axes = np.linalg.eigh(np.cov(frames, rowvar=False))
        logarithm = (axes * np.log(variances + VARIANCE_FLOOR)) @ axes.T
        return logarithm[np.triu_indices(len(axes))].astype(np.float32)

    def column_names(self) -> list[str]:
        tracks = with_deltas(COVARYING, 2)
        return [f"{one}_by_{other}" for row, one in enumerate(tracks) for other in tracks[row:]]


@stored
class Trajectory(FeatureSet):
    """Level, slope and unrest in five overlapping stretches, as they are and against the whole clip's."""

    name = "course"
    yields = "vector"

    def extract(self, speech: Speech) -> np.ndarray:
        contours, slopes, _ = named_descriptors(speech, FOLLOWED)
        frames = np.hstack([contours, slopes, np.abs(slopes)])
        weights = (speech.shared(track_pitch).hertz > 0) + UNVOICED_WEIGHT
        distances = np.linspace(0, STRETCHES - 1, len(frames)) - np.arange(STRETCHES)[:, None]
        windows = np.maximum(1 - np.abs(distances), 0) * weights
        means = windows @ frames / windows.sum(axis=1, keepdims=True)
        return np.concatenate([means, means - weights @ frames / weights.sum()], dtype=np.float32).ravel()

    def column_names(self) -> list[str]:
        return [
            f"stretch{stretch + 1}_{track}_{measure}{reference}"
            for reference in ("", "_less_clip")
            for stretch in range(STRETCHES)
            for measure in ("level", "slope", "unrest")
            for track in FOLLOWED
        ]
