import contextlib
import os
import random
import shutil

import numpy as np
import pytest
import soundfile

import emorec
from emorec.errors import EmorecError
from emorec.io import hdf5
from emorec.io.demo import synthesise_clip
from emorec.io.kaldi_gmm import read_diag_gmm
from emorec.recipe import workdir
from emorec.recipe.corpora import prepare_data_dir
from emorec.recipe.settings import Settings
from emorec.recipe.stages import Recipe
from emorec.systems.gmm_ubm import Isv
from recipes import ROOT, SMALL_GMMS, make_rows, probabilities, read_rows, results_of, run, write_table


def evaluate(corpus, work, experiment=SMALL_GMMS, nj=1, **options):
    return emorec.evaluate(corpus, work, experiment=experiment, nj=nj, **options)


def posteriors(results):
    return np.array([system.posteriors for system in results.systems])


def made(work):
    """The cache's files, with the time at which each was written."""
    cache = work / "exp" / "cache"
    return {(str(p.relative_to(cache)), p.stat().st_mtime_ns) for p in cache.rglob("*") if p.is_file()}


def kinds(files):
    return {name.rsplit("/", 1)[0].split("-")[0] for name, _ in files}


@pytest.fixture(scope="module")
def clean(table, tmp_path_factory):
    work = tmp_path_factory.mktemp("clean")
    return work, evaluate(table, work)


def test_the_outputs_have_the_stated_columns(clean):
    work, _ = clean
    folder = work / "exp" / "small_gmms"
    results, predictions = results_of(folder), read_rows(folder / "predictions.csv")
    assert list(results) == ["gmm_ubm", "isv", "mmi", "fused", "final"]
    assert ",".join(results["final"]) == "system,protocol,ua,wa,ua_low,ua_high,cllr,n"
    assert ",".join(predictions[0]) == "utt,file,speaker,truth,emotion,p_angry,p_neutral,p_sad"
    correct = np.mean([row["truth"] == row["emotion"] for row in predictions])
    assert float(results["final"]["wa"]) == pytest.approx(100 * correct, abs=0.01)
    np.testing.assert_allclose(probabilities(predictions).sum(axis=1), 1, atol=1e-5)
    assert len(read_rows(folder / "differences.csv")) == 10
    assert "Ended (code 0)" in (folder / "log" / "train_models.1.log").read_text()


@pytest.mark.parametrize(
    "options",
    [
        {"nj": 3},
        {"shards": 3},
        pytest.param({"shards": 3, "nj": 3}, marks=pytest.mark.full),
        pytest.param({"cmd": "utils/run.py", "nj": 7}, marks=pytest.mark.full),
    ],
    ids=str,
)
def test_the_way_of_running_changes_nothing(options, clean, table, tmp_path):
    work = tmp_path / "a JOB $(x)"
    np.testing.assert_allclose(posteriors(evaluate(table, work, **options)), posteriors(clean[1]), atol=1e-5)
    assert bool(list(work.glob("exp/*/log/*_accumulate.3.log"))) == ("shards" in options)


def test_shards_that_each_hold_batches_give_the_statistics_of_one_job(table, tmp_path, monkeypatch):
    monkeypatch.setattr("emorec.recipe.views.SECONDS_PER_BATCH", 4)
    whole, sharded = (posteriors(evaluate(table, tmp_path / str(n), shards=n)) for n in (0, 3))
    np.testing.assert_allclose(sharded, whole, atol=1e-5)


def test_row_order_changes_nothing(clean, rows, tmp_path):
    shuffled = write_table(tmp_path / "corpus.csv", random.Random(0).sample(rows, len(rows)))
    np.testing.assert_array_equal(posteriors(evaluate(shuffled, tmp_path)), posteriors(clean[1]))


def test_a_change_redoes_exactly_what_depends_on_it(rows, tmp_path):
    rows = [row | {"file": shutil.copy(row["file"], tmp_path), "split": "train"} for row in rows]
    rows[-9:] = [row | {"split": "test"} for row in rows[-9:]]
    experiment = tmp_path / "mine.toml"
    shutil.copy(SMALL_GMMS, experiment)

    def redone(**options):
        before = made(tmp_path)
        evaluate(write_table(tmp_path / "corpus.csv", rows), tmp_path, str(experiment), **options)
        assert before <= made(tmp_path)
        return made(tmp_path) - before

    everything = redone()
    assert not redone(nj=2)
    assert not redone(shards=2)
    os.utime(rows[0]["file"])
    assert kinds(redone()) == {"audio"}

    experiment.write_text(experiment.read_text().replace("rank = 2", "rank = 1"))
    assert kinds(redone()) == {"models/Isv", "scores", "choices", "models/Fusion"}

    rows[-1]["emotion"] = "angry"  # In the test list, so nothing trains on it.
    new = redone()
    assert kinds(new) == {"folds"} < kinds(everything)

    soundfile.write(rows[0]["file"], synthesise_clip(0, "angry", 99), 16000)
    assert kinds(redone()) >= {"audio", "features/mfcc", "models/Ubm", "scores"}


@pytest.mark.parametrize(("done", "asked"), [(0, 2), (1, 3), (2, 5), (3, 6), (5, 7), (6, 8)])
def test_a_stage_whose_inputs_are_missing_names_the_one_to_run(done, asked, table, tmp_path):
    prepare_data_dir(tmp_path / "data" / "all", [table])
    Recipe(tmp_path, Settings(SMALL_GMMS, nj=1)).run(*range(1, done + 1))
    with pytest.raises(EmorecError, match=f"--stage {done + 1} first"):
        Recipe(tmp_path, Settings(SMALL_GMMS, nj=1)).run(asked)


def test_a_failed_job_shows_the_end_of_its_log(table, tmp_path, monkeypatch):
    monkeypatch.setattr(Isv, "fit", lambda *_: 1 / 0)
    with pytest.raises(EmorecError, match=r"(?s)train_models\.\d+\.log.*ZeroDivisionError.*code 1"):
        evaluate(table, tmp_path)


def test_a_second_run_in_one_folder_is_turned_away(table, tmp_path):
    with workdir.locked(tmp_path.resolve()):
        done = run(ROOT / "run.sh", "--work", tmp_path, check=False)
        assert done.returncode == 1
        assert "another run is using this folder" in done.stderr
        with pytest.raises(EmorecError, match="another run"):
            evaluate(table, tmp_path)
    assert not (tmp_path / "data").exists()


def test_a_run_waits_for_the_last_process_of_a_killed_one(tmp_path, monkeypatch):
    with contextlib.ExitStack() as dying:
        dying.enter_context(workdir.locked(tmp_path))
        partial = tmp_path / "exp" / ".half.emorec-partial"
        partial.touch()
        monkeypatch.setattr(workdir.time, "sleep", lambda _: dying.close())
        with workdir.locked(tmp_path):
            assert not partial.exists()


@pytest.mark.parametrize("own", ["exp/small_gmms/results.csv", "data/all/wav.scp"])
def test_the_users_own_files_are_never_overwritten(own, table, tmp_path):
    (tmp_path / own).parent.mkdir(parents=True)
    (tmp_path / own).write_text("mine\n")
    with pytest.raises(EmorecError, match=own.rsplit("/", 1)[0]):
        evaluate(table, tmp_path)
    assert (tmp_path / own).read_text() == "mine\n"


def test_unusable_clips_count_as_errors_and_rare_classes_keep_their_column(rows, tmp_path, caplog):
    soundfile.write(tmp_path / "silent.wav", np.zeros(16000), 16000)
    (tmp_path / "<b>broken.wav").write_text("not audio")
    rows = rows + [rows[0] | {"file": name} for name in ("silent.wav", "<b>broken.wav")]
    rows[1] = rows[1] | {"emotion": "=<i>rare"}
    with caplog.at_level("INFO", "emorec"):
        results = evaluate(write_table(tmp_path / "corpus.csv", rows), tmp_path)
    assert "class =<i>rare has only one speaker (v0)" in caplog.text
    assert "total" in caplog.text
    predictions = read_rows(tmp_path / "exp/small_gmms/predictions.csv")
    assert results.rows["final"]["n"] == len(predictions) == 38
    assert sum(row["emotion"] == "" for row in predictions) == 2
    (rare,) = (row for row in predictions if row["truth"] == "'=<i>rare")
    assert float(rare["p_'=<i>rare"]) == 0
    report = (tmp_path / "exp/small_gmms/report.html").read_text()
    assert "silent.wav: no speech" in report
    assert "&lt;b&gt;broken.wav" in report
    assert not any(text in report for text in ("<b>", "<i>", "<script", "http", "src="))


def test_models_shrink_to_what_a_tiny_narrowband_corpus_can_fill(tmp_path):
    table = write_table(tmp_path / "corpus.csv", make_rows(tmp_path, speakers=2, takes=2, rate=8000))
    (tmp_path / "big.toml").write_text(
        'final = "a"\n[systems]\na = { features = "dpe", model = "isv", rank = 50 }'
    )
    results = evaluate(table, tmp_path, str(tmp_path / "big.toml"))
    assert max(results.systems[0].facts["components"]) < 4
    assert np.isfinite(results.systems[0].posteriors).all()
    assert emorec.load(tmp_path / "exp/big/final.h5").model.band.rate == 8000


def test_outside_scores_join_a_fusion(clean, table, tmp_path):
    truth = {u.id: u.emotion for u in clean[1].utterances}
    scores = [
        {"fold": row["fold"], "utt": row["utt"]}
        | {c: float(c == truth[row["utt"]]) for c in clean[1].classes}
        for row in read_rows(clean[0] / "exp/small_gmms/folds.csv")
    ]
    write_table(tmp_path / "theirs.csv", scores)
    (tmp_path / "joint.toml").write_text(
        'final = "both"\n[systems]\nours = { features = "mfcc", model = "ml", components = 1 }\n'
        'theirs = { model = "external", scores_file = "theirs.csv" }\n'
        'both = { model = "fusion", scores = ["ours", "theirs"] }'
    )
    results = evaluate(table, tmp_path, str(tmp_path / "joint.toml")).rows
    assert results["ours"]["ua"] < results["final"]["ua"] == 100
    assert not (tmp_path / "exp/joint/final.h5").exists()
    write_table(tmp_path / "theirs.csv", scores[1:])
    with pytest.raises(EmorecError, match=r"theirs.csv: fold v0 lacks 1 utterances"):
        evaluate(table, tmp_path, str(tmp_path / "joint.toml"))


def test_a_sweep_shares_one_splitting_run_and_draws_its_curves(table, tmp_path):
    (tmp_path / "sizes.toml").write_text(
        'final = "a_4"\ncalibrate = false\n[systems]\n'
        'a = { features = "mfcc", model = "gmm_ubm", components = [2, 3, 4], sweep = "components" }'
    )
    results = evaluate(table, tmp_path, str(tmp_path / "sizes.toml"))
    assert [s.facts["components"][0] for s in results.systems] == [2, 3, 4, 4]
    assert results.rows["a_4"]["cllr"] == "" != results.rows["final"]["cllr"]
    ubms = [hdf5.load(path).models[0] for path in tmp_path.glob("exp/cache/models/Ubm/*")]
    sizes = np.bincount([len(ubm.weights) for ubm in ubms])
    assert sizes[1] == sizes[2] == sizes[4] > sizes[3] == 4
    assert (tmp_path / "exp/sizes/sweep_a.png").read_bytes().startswith(b"\x89PNG")


def test_a_ubm_goes_out_to_kaldis_format_and_comes_back(clean, table, tmp_path):
    run(ROOT / "steps/export_ubm.py", clean[0] / "exp/small_gmms/final.h5", "isv", tmp_path / "final.dubm")
    (tmp_path / "given.toml").write_text(
        'final = "a"\n[systems]\na = { features = "rasta_d", model = "gmm_ubm", ubm_file = "final.dubm" }'
    )
    imported = (
        emorec.train(table, experiment=str(tmp_path / "given.toml"), nj=1).model.systems[0].fit.classifier
    )
    original = emorec.load(clean[0] / "exp/small_gmms/final.h5").model.systems[0].fit.classifier
    np.testing.assert_allclose(read_diag_gmm(tmp_path / "final.dubm")[1], original.ubm.means, atol=1e-4)
    np.testing.assert_allclose(imported.offsets, original.offsets, atol=1e-3)
