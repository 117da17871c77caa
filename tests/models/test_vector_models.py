import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import normalized_mutual_info_score
from sklearn.svm import SVC

from emorec.models import logistic
from emorec.models.cfs import _best_first, discretise, select_features, symmetric_uncertainty
from emorec.models.logistic import centred, log_softmax, train_fusion
from emorec.models.ridge import train_ridge
from emorec.models.scaling import fit_scaler, normalised_by_speaker
from emorec.models.svm import train_svm


@pytest.mark.parametrize(("count", "dimension", "cost"), [(90, 300, 0.01), (600, 10, 0.1)])
def test_svm_finds_the_planes_of_libsvm(count, dimension, cost):
    rng, labels = np.random.default_rng(0), np.arange(count) % 3
    vectors = (rng.normal(0, 0.6, (3, dimension))[labels] + rng.normal(size=(count, dimension))).astype("f4")
    ours = train_svm(vectors, labels, np.full(count, cost))
    theirs = SVC(kernel="linear", C=cost, decision_function_shape="ovo").fit(vectors, labels)
    margins = vectors @ ours.planes[:, :-1].T + ours.planes[:, -1]
    assert np.abs(margins - theirs.decision_function(vectors)).mean() < 0.05
    assert np.mean(ours.score(vectors).argmax(axis=1) == theirs.predict(vectors)) > 0.97


@pytest.mark.parametrize(("count", "dimension"), [(40, 300), (2500, 20)])
def test_ridge_agrees_with_scikit_learn_in_both_its_forms(count, dimension):
    rng, indicators = np.random.default_rng(0), np.eye(3)[np.arange(count) % 3]
    vectors = (indicators @ rng.normal(size=(3, dimension)) + rng.normal(size=(count, dimension))).astype(
        "f4"
    )
    costs = rng.uniform(0.5, 2, count)
    ours = train_ridge(vectors, indicators, costs, 0.5)
    standard = ours.scaler.apply(vectors)
    theirs = Ridge(0.5 * dimension).fit(standard, indicators, costs)
    np.testing.assert_allclose(ours.score(vectors), theirs.predict(standard), atol=1e-4)


def test_a_nearly_constant_column_cannot_swamp_a_new_speaker():
    vectors = np.column_stack([np.arange(50), np.full(50, 3.0), np.eye(50)[0] * 1e-4]).astype("f4")
    np.testing.assert_allclose(fit_scaler(vectors).apply(np.array([[24.5, 9, 9]])), [[0, 0, 4]])


@given(st.integers(0, 999))
def test_speaker_normalisation_removes_each_speakers_offset_and_scale(seed):
    rng, speakers = np.random.default_rng(seed), np.arange(30) % 3
    vectors = rng.normal(size=(30, 4))
    altered = vectors * rng.uniform(0.5, 2, (3, 4))[speakers] + rng.normal(size=(3, 4))[speakers]
    np.testing.assert_allclose(*(normalised_by_speaker(v, speakers) for v in (vectors, altered)), atol=1e-4)


@given(st.integers(0, 999))
def test_symmetric_uncertainty_matches_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    bins = rng.integers(0, 4, (3, 60)).astype(np.int16)
    other = ((bins[0] + rng.integers(0, 2, 60)) % 3).astype(np.int16)
    expected = [normalized_mutual_info_score(row, other) for row in bins]
    np.testing.assert_allclose(symmetric_uncertainty(bins, other), expected, atol=1e-9)


def naive_cuts(values, labels):
    """Fayyad and Irani's rule, on sorted distinct values."""

    def bits(y):
        return entropy(np.bincount(y), base=2)

    n = len(labels)
    if n < 2:
        return []
    remaining, i = min(((i * bits(labels[:i]) + (n - i) * bits(labels[i:])) / n, i) for i in range(1, n))
    k, k1, k2 = (len(set(y)) for y in (labels, labels[:i], labels[i:]))
    delta = np.log2(3**k - 2) - (k * bits(labels) - k1 * bits(labels[:i]) - k2 * bits(labels[i:]))
    if bits(labels) - remaining <= (np.log2(n - 1) + delta) / n:
        return []
    return [*naive_cuts(values[:i], labels[:i]), values[i], *naive_cuts(values[i:], labels[i:])]


@pytest.mark.parametrize("separation", [0, 1, 3])
def test_discretisation_matches_a_naive_version(separation):
    rng = np.random.default_rng(separation)
    labels = rng.integers(0, 4, 120)
    values = separation * labels + rng.normal(size=120)
    cuts = naive_cuts(np.sort(values), labels[np.argsort(values)])
    assert bool(cuts) == bool(separation)
    np.testing.assert_array_equal(discretise(values[:, None], labels)[0], np.digitize(values, cuts))


def test_best_first_finds_the_best_subset_of_a_small_problem():
    rng = np.random.default_rng(0)
    relevance, overlap = rng.uniform(0.1, 0.5, 8), np.triu(rng.uniform(0, 0.6, (8, 8)), 1)
    overlap += overlap.T + np.eye(8)
    subsets = [list(s) for size in range(1, 9) for s in itertools.combinations(range(8), size)]
    best = max(subsets, key=lambda s: relevance[s].sum() / np.sqrt(overlap[np.ix_(s, s)].sum()))
    assert list(_best_first(relevance, overlap.__getitem__)) == best


def test_selection_keeps_one_of_each_cue_and_no_noise():
    rng, labels = np.random.default_rng(0), np.arange(400) % 4
    cues = np.column_stack([labels % 2, labels // 2]) * 3 + rng.normal(size=(400, 2))
    chosen = select_features(np.hstack([cues, cues, rng.normal(size=(400, 30))]), labels)
    assert chosen.max() < 4
    assert sorted(chosen % 2) == [0, 1]


def gaussian_scores(rng, labels):
    """True log-likelihoods, up to a constant, of three classes."""
    return 1.2 * (1.2 * np.eye(3)[labels] + rng.normal(size=(len(labels), 3)))


def test_fusion_recovers_true_posteriors_under_equal_priors_from_unbalanced_clips():
    rng = np.random.default_rng(0)
    labels = rng.choice(3, 20000, p=[0.8, 0.15, 0.05])
    first, second = gaussian_scores(rng, labels), gaussian_scores(rng, labels)
    scores = np.stack([40 * first + [5, 0, -30], second / 100, rng.normal(size=first.shape)], axis=1)
    posteriors = np.exp(train_fusion(scores, labels).score(scores))
    assert np.abs(posteriors - np.exp(log_softmax(first + second))).mean() < 0.01


def test_the_full_matrix_matches_scikit_learn(monkeypatch):
    for name in ("SCALE_PRECISION", "OFFSET_PRECISION", "MATRIX_PRECISION"):
        monkeypatch.setattr(logistic, name, 1e-6)
    rng = np.random.default_rng(0)
    labels = rng.choice(3, 1000, p=[0.6, 0.3, 0.1])
    scores = np.stack([gaussian_scores(rng, labels)[:, ::-1], gaussian_scores(rng, labels)], axis=1)
    flat = logistic.centred(scores).reshape(1000, -1)
    theirs = (
        LogisticRegression(alpha=1e-6, class_weight="balanced", tol=1e-8)
        .fit(flat, labels)
        .predict_proba(flat)
    )
    np.testing.assert_allclose(np.exp(train_fusion(scores, labels, True).score(scores)), theirs, atol=1e-3)


def test_a_class_that_a_model_never_saw_gets_no_probability():
    labels = np.arange(90) % 3
    scores = gaussian_scores(np.random.default_rng(0), labels)[:, None]
    scores[:30, :, 2] = -np.inf
    posteriors = np.exp(train_fusion(scores, labels).score(scores))
    np.testing.assert_allclose(posteriors.sum(axis=1), 1)
    assert not posteriors[:30, 2].any()
    assert posteriors[30:, 2].all()


def test_shrinkage_evens_out_a_fusions_weights():
    rng = np.random.default_rng(0)
    labels = np.arange(600) % 3
    scores = np.eye(3)[labels][:, None] * [[1], [0.2]] + rng.normal(size=(600, 2, 3)) + [0.5, 0, 0]
    free, even = (train_fusion(scores, labels, shrinkage=amount) for amount in (0, 100))
    spreads = centred(scores).std(axis=(0, 2))
    assert free.scales[0] > 2 * free.scales[1]
    assert even.scales[0] * spreads[0] == pytest.approx(even.scales[1] * spreads[1], rel=0.02)
    assert np.abs(even.offsets).max() < 0.01 < np.abs(free.offsets).max()
