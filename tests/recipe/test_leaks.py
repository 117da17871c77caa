"""Nothing but emotion may earn a score: not shared audio, a known voice, a sample rate or an old result."""

import re
import shutil

import numpy as np
import pytest
import scipy.signal
import soundfile

import emorec
from emorec.data import inspection
from emorec.errors import AudioError, EmorecError
from emorec.evaluation.shortcuts import measure_shortcuts
from emorec.features.band import Band, choose_band
from emorec.io.audio.demo import synthesise_clip
from recipes import ROOT, make_rows, run, write_table


def evaluate(rows, work, name="corpus.csv", **options):
    return emorec.evaluate(write_table(work / name, rows), work, **{"experiment": "svm", "nj": 1} | options)


def recoded(row, path, rate=22050):
    """The clip without its first 0.1 s, quieter, at another rate and as MP3."""
    samples = scipy.signal.resample_poly(soundfile.read(row["file"])[0][1601:], rate, 16000)
    soundfile.write(path, samples / 3, rate, format="MP3")
    return row | {"file": str(path), "speaker": "someone else"}


def test_a_recoded_copy_is_refused_across_a_fold_or_left_out_of_training(rows, tmp_path):
    split = [row | {"split": "test" if row["speaker"] == "v3" else "train"} for row in rows]
    split.append(recoded(split[0], tmp_path / "copy.mp3") | {"split": "test"})
    with pytest.raises(EmorecError, match=r"v0_angry_0.wav shares audio with .*copy.mp3"):
        evaluate(split, tmp_path)
    results = evaluate(split, tmp_path, drop_duplicates=True)
    assert results.rows["final"]["n"] == 10
    assert "1 clips share audio with a test clip" in results.summary()
    assert len(emorec.load(tmp_path / "exp/svm/final.h5").model.heard.digests) == 26


def test_a_saved_model_refuses_copies_of_its_clips_and_its_speakers(model_file, rows, tmp_path):
    model = emorec.load(model_file)
    with pytest.raises(EmorecError, match="trained on 1 of these 1 clips"):
        emorec.evaluate_model(model, write_table(tmp_path / "a.csv", [recoded(rows[0], tmp_path / "a.mp3")]))
    new = [row | {"speaker": "V0"} for row in make_rows(tmp_path, speakers=1, takes=1, first_voice=7)]
    table = write_table(tmp_path / "b.csv", new)
    with pytest.raises(EmorecError, match="trained on these speakers: V0"):
        emorec.evaluate_model(model, table)
    assert emorec.evaluate_model(model, table, distinct_speakers=True).protocol == "a saved model"
    assert "speaker-dependent" in emorec.evaluate_model(model, table, allow_shared_speakers=True).protocol


def test_identical_clips_whose_labels_conflict_are_all_left_out_and_named(rows, tmp_path):
    copy = rows[0] | {"file": shutil.copy(rows[0]["file"], tmp_path / "copy.wav"), "emotion": "sad"}
    results = evaluate([*rows, copy], tmp_path, drop_duplicates=True)
    assert results.rows["final"]["n"] == 35
    for text in (results.summary(), (tmp_path / "exp/svm/report.html").read_text()):
        assert "copy.wav (sad)" in text
        assert "v0_angry_0.wav (angry)" in text


@pytest.mark.parametrize("rates", [(8000, 16000), (16000, 44100)])
def test_sample_rates_do_not_give_random_labels_away(rates, tmp_path):
    rows = []
    for voice, take in np.ndindex(3, 24):
        rate, path = rates[take % 2], tmp_path / f"{voice}_{take}.wav"
        clip = synthesise_clip(voice, "neutral", take, 0.8, 48000)
        soundfile.write(path, scipy.signal.resample_poly(clip, rate, 48000), rate)
        rows.append({"file": path, "speaker": voice, "emotion": "xy"[take % 2]})
    results = evaluate(rows, tmp_path)
    assert results.rows["final"]["ua"] < 68
    for text in (results.summary(), (tmp_path / "exp/svm/report.html").read_text()):
        assert "coding alone predicts the class with UA 100.0" in text


@pytest.mark.parametrize(
    ("first", "second", "band"),
    [
        ([16000] * 99, [16000] * 98 + [8000], Band(16000)),
        ([16000, 16000, 8000] * 9, [16000, 16000, 8000] * 9, Band(16000)),
        ([16000] * 99, [8000] * 9, Band(8000, 3400)),
        ([48000] * 9, [16000] * 9, Band(16000, 6800)),
        ([48000] * 9, [22050] * 9, Band(16000)),
        ([48000] * 9, [11025] * 9, Band(8000)),
        ([8000] * 9, [6000] * 9, Band(8000, 2550)),
    ],
)
def test_the_band_narrows_only_where_a_rate_tells_the_class(first, second, band):
    assert choose_band(np.array(first + second), np.repeat([0, 3], [len(first), len(second)])) == band


def test_the_model_is_the_tested_one_and_owes_nothing_to_the_test_clips(rows, table, tmp_path):
    others = make_rows(tmp_path / "test", speakers=7, styles=("angry", "sad"), rate=8000, first_voice=4)
    results = evaluate(rows, tmp_path, test=write_table(tmp_path / "test.csv", others))
    kept, alone = emorec.load(tmp_path / "exp/svm/final.h5"), emorec.train(table, experiment="svm", nj=1)
    assert kept.model.band == Band(16000)
    assert results.chance == pytest.approx(100 / 3)
    for model in (kept, alone):
        again = [list(model.predict(u.source.location)[0].probabilities.values()) for u in results.utterances]
        np.testing.assert_allclose(again, results.systems[-1].posteriors, atol=1e-4)


def test_only_a_trait_that_tells_the_class_is_called_a_shortcut():
    rng, labels, speakers = np.random.default_rng(0), np.arange(300) % 3, np.arange(300) // 30
    traits = {
        "apart": np.array([5, 0, 9])[labels] + rng.normal(0, 0.1, 300),
        "text": np.array([b"mp3", b"wav", b"wav"])[labels],
        "random": rng.normal(size=300),
        "constant": np.ones(300),
    }
    lists = [(np.flatnonzero(speakers != s), np.flatnonzero(speakers == s)) for s in range(10)]
    found = {s.name: s for s in measure_shortcuts(traits, labels, speakers, lists)}
    assert [s.is_telling for s in found.values()] == [True, True, False, False]
    assert (found["apart"].ua, found["text"].ua) == pytest.approx((100, 200 / 3))


@pytest.mark.parametrize("trait", ["level", "duration", "bandwidth"])
def test_a_shortcut_in_the_recordings_is_named(trait, tmp_path):
    alter = {
        "level": lambda x: x / 30,
        "duration": lambda x: np.pad(x, 4000),
        "bandwidth": lambda x: scipy.signal.resample(scipy.signal.resample(x, len(x) // 2), len(x)),
    }[trait]
    rows = []
    for voice, take in np.ndindex(3, 8):
        clip, path = synthesise_clip(voice, "angry", take, 0.8), tmp_path / f"{voice}_{take}.wav"
        soundfile.write(path, alter(clip) if take % 2 else clip, 16000)
        rows.append({"file": path, "speaker": voice, "emotion": "xy"[take % 2]})
    note = re.search(
        rf"note: {trait} alone predicts the class with UA (\S+)", evaluate(rows, tmp_path).summary()
    )
    assert float(note[1]) > 85


def test_the_same_samples_at_another_rate_get_new_features(rows, tmp_path):
    rows = [rows[0] | {"file": shutil.copy(rows[0]["file"], tmp_path)}, *rows[1:]]
    posteriors = []
    for rate in (16000, 17000):
        soundfile.write(rows[0]["file"], soundfile.read(rows[0]["file"], dtype="int16")[0], rate)
        results = evaluate(rows, tmp_path)
        row = [u.source.location for u in results.utterances].index(rows[0]["file"])
        posteriors.append(results.systems[-1].posteriors[row])
    assert not np.allclose(*posteriors, atol=1e-4)


def test_a_clip_that_could_not_be_read_is_tried_again(rows, tmp_path, monkeypatch):
    def read_audio(source, read=inspection.read_audio):
        if source.location == rows[0]["file"]:
            raise AudioError("no decoder")
        return read(source)

    with monkeypatch.context() as patch:
        patch.setattr(inspection, "read_audio", read_audio)
        assert list(evaluate(rows, tmp_path).problems) == ["no decoder"]
    assert not evaluate(rows, tmp_path).problems


def test_another_corpus_does_not_replace_a_model_but_a_grown_one_does(rows, tmp_path):
    evaluate(rows[:27], tmp_path)
    model = (tmp_path / "exp/svm/final.h5").read_bytes()
    relabelled = [row | {"emotion": "xy"[number % 2]} for number, row in enumerate(rows)]
    for other in (make_rows(tmp_path / "other", speakers=3, first_voice=4), relabelled):
        with pytest.raises(EmorecError, match=r"final.h5 was trained on another corpus"):
            evaluate(other, tmp_path, "other.csv")
        assert (tmp_path / "exp/svm/final.h5").read_bytes() == model
    assert evaluate(rows, tmp_path).rows["final"]["n"] == 36


@pytest.mark.parametrize("fault", ["table", "folds", pytest.param("run.sh", marks=pytest.mark.full)])
def test_a_failed_rerun_moves_the_old_results_aside(fault, rows, tmp_path):
    evaluate(rows, tmp_path)
    folder = tmp_path / "exp/svm"
    old = {name: (folder / name).read_bytes() for name in ("results.csv", "report.html", "final.h5")}
    if fault == "run.sh":
        done = run(ROOT / "run.sh", "--work", tmp_path, "--experiment=svm", "--corpus=absent", check=False)
        assert done.returncode == 1
    else:
        with pytest.raises(EmorecError):
            evaluate(
                [row | ({"file": "absent"} if fault == "table" else {"speaker": "a"}) for row in rows],
                tmp_path,
            )
    assert not any((folder / name).exists() for name in old)
    assert {name: (folder / "previous" / name).read_bytes() for name in old} == old
    evaluate(rows, tmp_path)
    assert (folder / "results.csv").read_bytes() == old["results.csv"]
    assert not (folder / "previous").exists()


def test_without_speaker_ids_most_of_a_voice_stays_in_one_inner_fold(tmp_path):
    rows = make_rows(tmp_path, speakers=6, takes=4)
    table = write_table(tmp_path / "c.csv", [{"file": r["file"], "emotion": r["emotion"]} for r in rows])
    emorec.train(table, tmp_path, experiment="svm", nj=1)
    lists = [path.read_text() for path in tmp_path.glob("exp/svm/lists/all-data/inner?/test")]
    shares = [max(text.count(f"@v{voice}_") for text in lists) / 12 for voice in range(6)]
    assert np.mean(shares) > 0.6  # Clips dealt at random give about 0.45.
