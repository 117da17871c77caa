"""Synthetic clips: Gaussian classes and speakers, and a base model with a known fault."""

import numpy as np
import pytest

from emorec.errors import EmorecError
from emorec.models.adapting import train_adapter
from emorec.models.logistic import log_softmax
from emorec.models.metrics import calibration_error

CLASSES = np.arange(4)
CENTRES = np.random.default_rng(0).normal(0, 0.25, (4, 100))


def draw(each, speakers, seed, offset=0.0, skill=2.0):
    """Base scores, vectors, labels and speakers. With no offset, the scores are true log posteriors."""
    rng = np.random.default_rng(seed)
    labels = np.repeat(CLASSES, each)
    who = np.arange(len(labels)) % speakers
    vectors = CENTRES[labels] + rng.normal(0, 0.3, (speakers, 100))[who] + rng.normal(size=(len(labels), 100))
    evidence = skill * (skill * np.eye(4)[labels] + rng.normal(size=(len(labels), 4)))
    return log_softmax(evidence + offset * (CLASSES == 0)), vectors.astype(np.float32), labels, who


def accuracies(each, speakers=5, sources=CLASSES, **base):
    """Of the base, and of the adapted model over five draws, on other speakers."""
    scores, vectors, labels, _ = draw(300, 50, 99, **base)
    adapters = [train_adapter(*draw(each, speakers, seed, **base), sources) for seed in range(5)]
    adapted = [adapter.score(scores, vectors).argmax(axis=1) == labels for adapter in adapters]
    return np.mean(scores.argmax(axis=1) == labels), np.mean(adapted)


@pytest.mark.parametrize("speakers", [1, 5])
def test_two_clips_a_class_do_a_good_base_no_harm_and_mend_an_offset(speakers):
    before, after = accuracies(2, speakers)
    assert after > before - 0.02
    before, after = accuracies(2, speakers, offset=6)
    assert after > before + 0.15


def test_more_clips_keep_helping():
    curve = [accuracies(each, 10, skill=1)[1] for each in (2, 10, 100)]
    assert (np.diff(curve) > 0.04).all()


def test_a_useless_base_is_set_aside():
    assert accuracies(50, sources=np.roll(CLASSES, 1))[1] > accuracies(50, skill=0)[1] - 0.02


def test_a_class_that_the_base_lacks_is_learnt_and_one_that_the_clips_lack_is_dropped():
    def lacking(scores, vectors, labels, who):
        """The base knows classes 2, 1 and 3, in that order. The clips are of 0, 1 and 2."""
        return [x[labels < 3] for x in (log_softmax(scores[:, [2, 1, 3]]), vectors, labels, who)]

    adapter = train_adapter(*lacking(*draw(15, 5, 0)), np.array([-1, 1, 0]))
    scores, vectors, labels, _ = lacking(*draw(300, 50, 1))
    logs = adapter.score(scores, vectors)
    assert logs.shape == (900, 3)
    assert min(np.mean(logs[labels == label].argmax(axis=1) == label) for label in range(3)) > 0.55


def test_the_posteriors_are_calibrated_and_each_clip_is_scored_alone():
    adapter = train_adapter(*draw(25, 10, 0, offset=2, skill=1), CLASSES)
    scores, vectors, labels, _ = draw(500, 50, 1, offset=2, skill=1)
    logs = adapter.score(scores, vectors)
    assert calibration_error(np.exp(logs), labels) < 0.1
    np.testing.assert_allclose(adapter.score(scores[:1], vectors[:1]), logs[:1])


def test_unbalanced_clips_leave_the_priors_equal():
    clips = draw(100, 10, 0, skill=1)
    kept = (clips[2] == 0) | (np.arange(400) % 100 < 10)
    adapter = train_adapter(*(x[kept] for x in clips), CLASSES)
    assert np.mean(adapter.score(*draw(300, 50, 1, skill=1)[:2]).argmax(axis=1) == 0) < 0.4


def test_certain_scores_and_constant_vectors_give_finite_answers():
    labels = np.array([0, 0, 1, 1])
    scores, vectors = np.array([[0, -1e4, -np.inf], [-1e4, 0, -np.inf]])[labels], np.ones((4, 3), np.float32)
    logs = train_adapter(scores, vectors, labels, np.zeros(4), np.array([0, 1])).score(scores, vectors)
    assert np.isfinite(logs).all()
    assert (logs.argmax(axis=1) == labels).all()


def test_one_clip_of_a_class_is_refused():
    with pytest.raises(EmorecError, match="two clips or more of each"):
        train_adapter(*(x[1:] for x in draw(2, 2, 0)), CLASSES)


def test_one_speakers_own_ways_do_not_displace_the_base():
    """That speaker's classes are plain in the vectors, in directions that no one else shares."""
    scores, vectors, labels, who = draw(8, 1, 0)
    vectors += np.random.default_rng(1).normal(0, 1, (4, 100)).astype(np.float32)[labels] - CENTRES[labels]
    adapter = train_adapter(scores, vectors, labels, who, CLASSES)
    scores, vectors, labels, _ = draw(300, 50, 99)
    assert (
        np.mean(adapter.score(scores, vectors).argmax(axis=1) == labels)
        > np.mean(scores.argmax(axis=1) == labels) - 0.05
    )
