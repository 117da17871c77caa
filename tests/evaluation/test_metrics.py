import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, balanced_accuracy_score, log_loss
from sklearn.utils import compute_sample_weight

from emorec.models import metrics


@given(st.integers(0, 999))
def test_metrics_match_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    labels, posteriors = (
        np.append([0, 1, 2], rng.choice(3, 50, p=[0.7, 0.2, 0.1])),
        rng.dirichlet([2] * 3, 53),
    )
    decided, weights = posteriors.argmax(axis=1), compute_sample_weight("balanced", labels)
    assert metrics.unweighted_accuracy(posteriors, labels) == pytest.approx(
        100 * balanced_accuracy_score(labels, decided)
    )
    assert metrics.weighted_accuracy(posteriors, labels) == pytest.approx(
        100 * accuracy_score(labels, decided)
    )
    assert metrics.cllr(posteriors, labels) == pytest.approx(
        log_loss(labels, posteriors, sample_weight=weights) / np.log(2)
    )


def test_an_unscored_clip_is_an_error_for_every_class():
    posteriors, labels = np.array([[1, 0], [np.nan] * 2, [0, 1], [np.nan] * 2]), np.array([0, 0, 1, 1])
    assert metrics.recalls(posteriors, labels).tolist() == [50, 50]
    assert metrics.cllr(posteriors, labels) == pytest.approx(0.5)


def test_calibration_error_is_small_only_for_true_posteriors():
    rng = np.random.default_rng(0)
    posteriors = rng.dirichlet([0.5] * 3, 20000)
    labels = (rng.random(20000)[:, None] > posteriors.cumsum(axis=1)).sum(axis=1)
    assert metrics.calibration_error(posteriors, labels) < 0.015
    certain = np.eye(3)[posteriors.argmax(axis=1)]
    assert metrics.calibration_error(certain, labels) == pytest.approx(
        1 - metrics.unweighted_accuracy(certain, labels) / 100
    )


def test_intervals_resample_speakers_and_not_clips():
    speakers, labels = np.repeat(np.arange(10), 100), np.arange(1000) % 2
    posteriors = np.eye(2)[
        np.where(speakers < 5, labels, 1 - labels)
    ]  # Each speaker is all right or all wrong.
    assert metrics.interval(metrics.resampled_accuracies(posteriors, labels, speakers)) == pytest.approx(
        (20, 80), abs=1
    )
    assert metrics.interval(
        metrics.resampled_accuracies(posteriors, labels, np.arange(1000))
    ) == pytest.approx((47, 53), abs=1)
