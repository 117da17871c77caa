import numpy as np

from emorec.systems.base import TrainingClips
from emorec.systems.corpus_ridge import CorpusRidge
from emorec.systems.targets import Classes


def fitted(vectors, labels, corpora):
    target = Classes(tuple(map(str, np.unique(labels))))
    return CorpusRidge().fit(TrainingClips(vectors.__getitem__, target, labels, 0, corpora), [])


def test_a_small_corpus_counts_as_much_as_a_large_one():
    """Each corpus shows the class in a column of its own."""
    corpora, labels = np.repeat([0, 1], [2000, 100]), np.arange(2100) % 2
    vectors = np.random.default_rng(0).normal(0, 0.3, (2100, 2)).astype(np.float32)
    vectors[np.arange(2100), corpora] += labels - 0.5
    first, second = np.diff(fitted(vectors, labels, corpora).score(np.array([[0.5, 0], [0, 0.5]])), axis=1)
    assert 0.75 < first / second < 1.33


def test_a_class_that_one_corpus_lacks_is_no_less_likely():
    corpora, labels = np.repeat([0, 1], [30, 20]), np.r_[np.arange(30) % 3, np.arange(20) % 2]
    scores = fitted(np.ones((50, 2), np.float32), labels, corpora).score(np.ones((1, 2)))
    np.testing.assert_allclose(scores, 1 / 3, atol=1e-6)
