"""On synthetic voices."""

import numpy as np
from sklearn.metrics import adjusted_rand_score

from emorec.evaluation.voices import voice_clusters
from emorec.features.base import Speech
from emorec.features.recording import voice_print
from emorec.io.audio.demo import synthesise_clip


def test_clusters_follow_the_voices_even_where_the_classes_differ_more():
    rng, (voices, labels) = np.random.default_rng(0), np.divmod(np.arange(240) % 24, 4)
    prints = rng.normal(size=(6, 20))[voices] + 5 * rng.normal(size=(4, 20))[labels]
    prints += rng.normal(0, 0.3, prints.shape)
    assert adjusted_rand_score(voices, voice_clusters(prints, labels)) > 0.95


def test_few_different_clips_stay_apart():
    prints = np.tile(np.eye(4), (30, 1))
    np.testing.assert_array_equal(voice_clusters(prints, np.arange(120) % 2), np.arange(120))


def test_a_voice_print_ignores_the_level():
    clip = synthesise_clip(0, "happy").astype("f4")
    quiet, loud = (voice_print(Speech(gain * clip, 16000)) for gain in (10, 100))
    np.testing.assert_allclose(quiet, loud, atol=0.05)
