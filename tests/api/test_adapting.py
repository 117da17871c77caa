"""`--from`, with the tests' own small model as the base."""

import shutil

import numpy as np
import pytest
import soundfile

import emorec
from emorec.cli import main
from emorec.errors import EmorecError
from emorec.systems.adapted import matching
from recipes import make_rows, read_rows, write_table

SPELLINGS = {"angry": "Anger", "sad": "sadness", "happy": "giddy"}


@pytest.fixture(scope="module")
def others(tmp_path_factory):
    """New voices at 8 kHz, with other spellings, a class that the base lacks, and none that is neutral."""
    rows = make_rows(tmp_path_factory.mktemp("others"), 3, 3, tuple(SPELLINGS), rate=8000, first_voice=4)
    return [row | {"emotion": SPELLINGS[row["emotion"]]} for row in rows]


def test_usual_spellings_match_and_an_exact_one_wins():
    assert matching(["angry", "joy", "calm", "wut"], ["wut", "anger", "happiness"]).tolist() == [1, 2, -1, 0]
    assert matching(["joy", "happy"], ["happy", "joy"]).tolist() == [1, 0]


def test_evaluate_shows_the_unadapted_model_and_a_curve(model_file, others, tmp_path, capsys):
    table = write_table(tmp_path / "others.csv", others)
    main(["evaluate", str(table), "--from", str(model_file), "--work", str(tmp_path), "--nj=1"])
    recalls = {row["system"]: row for row in read_rows(tmp_path / "exp/adapted/recalls.csv")}
    assert list(recalls) == ["unadapted", "adapted", "final"]
    assert float(recalls["unadapted"]["giddy"]) == 0 < float(recalls["unadapted"]["sadness"])
    assert float(recalls["final"]["giddy"]) > 50
    assert [row["clips_per_class"] for row in read_rows(tmp_path / "exp/adapted/curve.csv")] == ["2", "5"]
    assert "UA by labelled clips a class" in capsys.readouterr().out
    assert "Accuracy against labelled clips" in (tmp_path / "exp/adapted/report.html").read_text()


def test_two_clips_a_class_give_a_model_that_stands_alone(model_file, rows, others, tmp_path):
    base = shutil.copy(model_file, tmp_path / "private folder.h5")
    few = write_table(tmp_path / "few.csv", [row for row in others[:9] if not row["file"].endswith("2.wav")])
    emorec.train(few, from_model=base, nj=1).save(tmp_path / "adapted.h5")
    base.unlink()
    model = emorec.load(tmp_path / "adapted.h5")
    assert model.classes == ("anger", "giddy", "sadness")
    assert str(tmp_path).encode() not in (tmp_path / "adapted.h5").read_bytes()
    labelled = [model.predict(row["file"])[0] for row in others[9:]]
    assert (
        np.mean([row.emotion == given["emotion"].lower() for row, given in zip(labelled, others[9:])]) > 0.6
    )
    samples, rate = soundfile.read(others[0]["file"])
    noisy = samples + np.random.default_rng(0).normal(0, samples.std() / 2, len(samples))
    assert model.predict(samples, rate)[0].unfamiliar < 0.5 < model.predict(noisy, rate)[0].unfamiliar
    with pytest.raises(EmorecError, match="trained on 3 of these 3 clips"):
        emorec.evaluate_model(model, write_table(tmp_path / "base.csv", rows[:3]))


def test_a_base_is_never_scored_on_its_own_clips(model_file, table):
    with pytest.raises(EmorecError, match="the model to adapt was trained on 36 of these 36 clips"):
        emorec.evaluate(table, from_model=model_file, nj=1)


def test_a_saved_model_is_scored_in_usual_spellings_and_among_chosen_classes(model_file, others, tmp_path):
    table = write_table(tmp_path / "two.csv", [row for row in others if row["emotion"] != "giddy"])
    every, two = (
        emorec.evaluate_model(emorec.load(model_file), table, classes=c) for c in (None, "Anger,sad")
    )
    assert (every.classes, two.classes) == (("angry", "neutral", "sad"), ("angry", "sad"))
    odds = every.systems[0].posteriors[:, [0, 2]]
    np.testing.assert_allclose(two.systems[0].posteriors, odds / odds.sum(axis=1, keepdims=True))


def test_numbers_adapt_from_classes_and_from_numbers(model_file, rows, others, tmp_path):
    def rated(name, rows):
        arousal = [{"a": 9, "g": 7, "n": 5, "s": 1}[row["emotion"][0].lower()] for row in rows]
        return write_table(tmp_path / name, [row | {"arousal": x} for row, x in zip(rows, arousal)])

    emorec.train(rated("base.csv", rows), target="arousal", experiment="svm", nj=1).save(tmp_path / "base.h5")
    for base, systems in ((model_file, 2), (tmp_path / "base.h5", 4)):
        results = emorec.evaluate(rated("others.csv", others), from_model=base, target="arousal", nj=1)
        assert len(results.rows) == systems
        assert results.rows["final"]["ccc"] > 0.6
