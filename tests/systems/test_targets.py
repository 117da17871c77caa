"""Numbers and raters' votes, from their measures to a saved model."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from sklearn.utils.estimator_checks import check_estimator

import emorec
from emorec.errors import EmorecError
from emorec.io.corpus import read_corpus, write_corpus
from emorec.models import metrics
from emorec.models.regression import agreement, resampled_agreement, train_linear_fusion
from recipes import read_rows, write_every_system

AROUSAL, VALENCE = {"angry": 80, "neutral": 50, "sad": 20}, {"angry": -1, "neutral": 1, "sad": -0.5}


@given(st.integers(0, 999), st.floats(-1e4, 1e4))
def test_agreement_is_lins_ccc_pearsons_r_and_the_mean_error(seed, offset):
    rng = np.random.default_rng(seed)
    truth = offset + rng.normal(size=(30, 2))
    outputs = offset + 1 + 2 * (truth - offset) + rng.normal(size=(30, 2))
    for found, x, y in zip(agreement(outputs, truth).T, outputs.T, truth.T):
        ccc = 2 * np.cov(x, y, ddof=0)[0, 1] / (x.var() + y.var() + (x.mean() - y.mean()) ** 2)
        np.testing.assert_allclose(found, [ccc, scipy.stats.pearsonr(x, y)[0], np.abs(x - y).mean()])
    units = np.arange(30) // 5
    first = np.concatenate(
        [np.flatnonzero(units == u) for u in np.repeat(range(6), next(metrics.draws_of(6))[0])]
    )
    np.testing.assert_allclose(
        resampled_agreement(outputs, truth, units)[0], agreement(outputs[first], truth[first])
    )


def test_fusion_restores_the_scale_and_never_inverts_a_system():
    rng = np.random.default_rng(0)
    truth = rng.uniform(1, 7, (500, 1))
    scores = np.stack([0.01 * (truth + rng.normal(size=truth.shape)), -truth], axis=1)
    fusion = train_linear_fusion(scores, truth)
    ccc, r, _ = agreement(fusion.score(scores), truth)
    assert fusion.weights[1] == 0
    assert ccc == pytest.approx(r, abs=0.01)
    assert fusion.score(100 * scores).max() == truth.max()


def test_alpha_and_a_single_raters_accuracy_match_their_definitions():
    rng = np.random.default_rng(0)
    clips = [rng.choice(3, rng.integers(1, 7), p=np.roll([0.7, 0.2, 0.1], n)).tolist() for n in range(40)]
    counts = np.array([np.bincount(votes, minlength=3) for votes in clips], float)
    paired = [votes for votes in clips if len(votes) > 1]
    every = [vote for votes in paired for vote in votes]
    within = sum((a != b) / (len(v) - 1) for v in paired for a, b in itertools.permutations(v, 2)) / len(
        every
    )
    between = np.mean([a != b for a, b in itertools.permutations(every, 2)])
    assert metrics.krippendorff_alpha(counts) == pytest.approx(1 - within / between)
    judged = {0: [], 1: [], 2: []}
    for votes, own in [(v, own) for v in paired for own in range(len(v))]:
        others = np.bincount(votes[:own] + votes[own + 1 :])
        if (others == others.max()).sum() == 1:
            judged[others.argmax()].append(votes[own] == others.argmax())
    assert metrics.single_rater_accuracy(counts) == pytest.approx(
        100 * np.mean(list(map(np.mean, judged.values())))
    )


def rated(table, folder, change=lambda clip: clip):
    rng, clips = np.random.default_rng(0), []
    for clip in read_corpus(table):
        values = (("arousal", AROUSAL[clip.emotion] + rng.normal(0, 3)), ("valence", VALENCE[clip.emotion]))
        clips.append(change(replace(clip, values=tuple((name, float(x)) for name, x in values))))
    write_corpus(clips, folder)
    return folder


def test_numbers_are_measured_reported_and_predicted_on_their_own_scale(table, tmp_path):
    data = rated(
        table, tmp_path / "rated", lambda c: replace(c, split="test" if c.speaker == "v3" else "train")
    )
    results = emorec.evaluate(data, tmp_path, target="arousal,valence", nj=1)
    row, predictions = results.rows["final"], read_rows(tmp_path / "exp/default/predictions.csv")
    assert list(row)[:5] == ["system", "protocol", "ccc", "ccc_low", "ccc_high"]
    assert row["arousal_ccc"] > 0.8
    assert row["arousal_mae_low"] <= row["arousal_mae"] < 15
    assert list(predictions[0])[3:-3] == ["truth_arousal", "truth_valence", "arousal", "valence"]
    assert "Predicted against labelled valence" in (tmp_path / "exp/default/report.html").read_text()
    model = emorec.load(tmp_path / "exp/default/final.h5")
    (one,) = model.predict(predictions[0]["file"])
    assert one.values == pytest.approx({name: float(predictions[0][name]) for name in one.values}, abs=1e-3)
    assert emorec.evaluate_model(model, data).rows["final"]["ccc"] == pytest.approx(row["ccc"], abs=1e-3)
    with pytest.raises(EmorecError, match="priors are for classes"):
        model.predict(predictions[0]["file"], priors="training")


def test_every_model_learns_a_number_and_none_sees_a_test_clips(table, tmp_path):
    def run(name, change):
        data = rated(
            table,
            tmp_path / name,
            lambda c: replace(change(c), split="test") if c.speaker == "v3" else replace(c, split="train"),
        )
        experiment = write_every_system(
            tmp_path / "all.toml", without=("adapted", "unadapted")
        )  # See --from.
        return emorec.evaluate(data, target="arousal", experiment=experiment, nj=1)

    results = run("right", lambda clip: clip)
    other = run("wrong", lambda clip: replace(clip, values=(("arousal", -clip.values[0][1]), clip.values[1])))
    for ours, theirs in zip(results.systems, other.systems):
        assert 10 < ours.posteriors.min() <= ours.posteriors.max() < 90
        assert np.allclose(ours.posteriors, theirs.posteriors) == (ours.protocol != "optimistic"), ours.name
    assert min(results.rows[name]["ccc"] for name in ("svm", "ridge", "stacked", "final")) > 0.6


def test_votes_are_learnt_whole_and_measured_by_their_majority(table, tmp_path):
    clips, other = read_corpus(table), {"angry": "neutral", "neutral": "sad", "sad": "angry"}
    voted = [
        replace(c, votes=tuple(sorted([(c.emotion, 3.0), (other[c.emotion], float(n % 3))])))
        for n, c in enumerate(clips)
    ]
    tied = [replace(voted[0], emotion="", votes=(("angry", 2.0), ("sad", 2.0))), *voted[1:]]
    (tmp_path / "r.toml").write_text(
        'final = "r"\n[systems]\nr = { features = "turn_level", model = "ridge" }'
    )
    outcomes = []
    for number, corpus in enumerate([clips, voted, tied]):
        write_corpus(corpus, tmp_path / str(number))
        outcomes.append(
            emorec.evaluate(tmp_path / str(number), tmp_path, experiment=str(tmp_path / "r.toml"), nj=1)
        )
    majority, distribution, with_tie = outcomes
    assert not np.allclose(majority.systems[0].posteriors, distribution.systems[0].posteriors, atol=1e-3)
    assert distribution.rows["final"]["ua"] > 2 * distribution.chance
    assert with_tie.rows["final"]["n"] == 35
    assert "v0-" + clips[0].id[3:] in (tmp_path / "exp/r/lists/v1/train").read_text()
    for text in (with_tie.summary(), (tmp_path / "exp/r/report.html").read_text()):
        assert "the raters tie on 1 more clips" in text
        assert "alpha 0." in text


def test_the_regressor_passes_scikit_learns_checks():
    check_estimator(emorec.EmotionRegressor(), on_skip=None)
