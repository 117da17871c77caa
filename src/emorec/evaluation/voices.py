"""Stand-ins for speaker ids, so that inner folds without them still calibrate on new voices."""

import numpy as np

from emorec.models.scaling import fit_scaler

CLUSTERS = 6  # Two for each inner fold. More would split each voice more often.
MIN_CLIPS = 60


def voice_clusters(prints: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A cluster for each of (clips, D) voice prints; one for each clip where they are too few to cluster."""
    from sklearn.cluster import KMeans

    if len(np.unique(prints, axis=0)) < MIN_CLIPS:
        return np.arange(len(prints))
    residuals = prints.astype(np.float64)
    for label in np.unique(labels):  # Or the clusters would be the emotions.
        residuals[labels == label] -= residuals[labels == label].mean(axis=0)
    return KMeans(CLUSTERS, n_init=3, random_state=0).fit_predict(fit_scaler(residuals).apply(residuals))
