import contextlib
import os
import random
import re
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

import emorec
from emorec.config.files import Layout
from emorec.data.corpora import prepare_data_dir
from emorec.errors import EmorecError
from emorec.io import hdf5
from emorec.io.audio.demo import synthesise_clip
from emorec.io.kaldi_gmm import read_diag_gmm
from emorec.io.reading import Reading
from emorec.recipe import stages, workdir
from emorec.recipe.settings import Settings
from emorec.systems.base import TrainingClips
from emorec.systems.gmm_ubm import Isv
from recipes import (
    ENVIRONMENT,
    ROOT,
    SMALL_GMMS,
    command_of,
    make_rows,
    plan_of,
    probabilities,
    read_rows,
    results_of,
    run,
    write_every_system,
    write_table,
)


def evaluate(corpus, work, experiment=SMALL_GMMS, nj=1, **options):
    return emorec.evaluate(corpus, work, experiment=experiment, nj=nj, **options)


def posteriors(results):
    return np.array([system.posteriors for system in results.systems])


def made(work):
    """The files that have stamps, with the time at which each was written."""
    outputs = (stamp.with_name(stamp.name[1:-6]) for stamp in work.glob("exp/**/.*.stamp"))
    return {(path.relative_to(work / "exp"), path.stat().st_mtime_ns) for path in outputs}


def kinds(files):
    """Such as `audio`, `rasta_d` or `isv/ubm`."""
    return {p.parts[2] if p.parts[0] == "feats" else f"{p.parts[1]}/{p.stem}" for p, _ in files}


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
    assert (
        ",".join(predictions[0]) == "utt,file,speaker,truth,emotion,p_angry,p_neutral,p_sad,start,end,channel"
    )
    correct = np.mean([row["truth"] == row["emotion"] for row in predictions])
    assert float(results["final"]["wa"]) == pytest.approx(100 * correct, abs=0.01)
    np.testing.assert_allclose(probabilities(predictions).sum(axis=1), 1, atol=1e-5)
    assert len(read_rows(folder / "differences.csv")) == 10


def test_a_folds_files_have_names_and_its_log_shows_every_pass(clean):
    fold = clean[0] / "exp/small_gmms/isv/v2"
    for folder in (fold, fold / "inner3"):
        assert {"ubm.h5", "model.h5", "scores.csv", "train.log"} < {path.name for path in folder.iterdir()}
        assert (folder / "ubm.h5").samefile(str(folder / "ubm.h5").replace("/isv/", "/gmm_ubm/"))
        log = (folder / "train.log").read_text()
        likelihoods = np.array(re.findall(r"components, pass \d: log-likelihood per frame (.*)", log), float)
        assert len(likelihoods) == 4
        assert (np.diff(likelihoods) > 0).all()
        assert log.count("rank 2, pass") == 10
        assert "Ended (code 0)" in log
    assert [row["utt"][:2] for row in read_rows(fold / "scores.csv")] == ["v2"] * 9
    text = run(ROOT / "steps/print_model.py", fold / "ubm.h5").stdout
    weights = np.array(re.search(r"weights: \(4,\)\s+\[(.*)\]", text)[1].split(), float)
    np.testing.assert_allclose(weights, hdf5.load(fold / "ubm.h5").value.models[0].weights, atol=1e-6)


@pytest.mark.full
def test_the_command_that_opens_a_log_remakes_its_file(table, tmp_path):
    work = tmp_path / "a $work"
    evaluate(table, work, write_every_system(tmp_path / "all.toml"))
    before, logs = made(work), {}
    for log in sorted(work.glob("exp/**/*.log")):  # One for each kind of step and model.
        words = shlex.split(command_of(log))
        logs.setdefault((words[1], *(w for w in words if w.startswith(("--model=", "--warp")))), log)
    assert len(logs) > 20
    # New folds put the results aside, so the report is remade before them, and once more at the end.
    for log in sorted(logs.values(), key=lambda log: log.name == "make_folds.log"):
        output = Path(shlex.split(command_of(log))[-1])
        output = {"make_folds.log": output / "folds.h5", "make_report.log": output / "results.csv"}.get(
            log.name, output
        )
        content = output.read_bytes()
        output.unlink()
        run("bash", "-c", command_of(log), cwd="/")
        assert output.read_bytes() == content, log
    remade = made(work)
    evaluate(table, work, str(tmp_path / "all.toml"))
    assert made(work) == remade != before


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
    log = (work / "exp/small_gmms/mmi/v0/train.log").read_text()
    assert log.count("MMI objective") == 3
    assert log.count("log-likelihood per frame") == 2
    assert not list(work.glob("exp/**/*.passes"))


def test_shards_that_each_hold_batches_give_the_statistics_of_one_job(table, tmp_path, monkeypatch):
    monkeypatch.setattr("emorec.systems.base.CLIPS_PER_BATCH", 4)
    shards, batches = [], TrainingClips.batches
    monkeypatch.setattr(TrainingClips, "batches", lambda *a: shards.append(a[2:]) or batches(*a))
    whole = posteriors(evaluate(table, tmp_path / "whole"))
    assert set(shards) == {()}
    np.testing.assert_allclose(posteriors(evaluate(table, tmp_path / "sharded", shards=3)), whole, atol=1e-5)
    assert set(shards) == {(), (0, 3), (1, 3), (2, 3)}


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
        return made(tmp_path) - before

    everything = redone()
    assert not redone(nj=2)
    assert not redone(shards=2)
    os.utime(rows[0]["file"])
    assert kinds(redone()) == {"audio"}

    experiment.write_text(experiment.read_text().replace("rank = 2", "rank = 1"))
    assert kinds(redone()) == {f"isv/{name}" for name in ("model", "scores", "held_out", "calibration")} | {
        "fused/model",
        "fused/scores",
    }

    rows[-1]["emotion"] = "angry"  # In the test list, so nothing trains on it.
    assert kinds(redone()) == {"folds.h5/folds"}

    soundfile.write(rows[0]["file"], synthesise_clip(0, "angry", 99), 16000)
    assert kinds(redone()) >= {"audio", "rasta_d", "isv/ubm", "mmi/scores"}
    assert {path for path, _ in made(tmp_path)} == {path for path, _ in everything}

    experiment.write_text(
        'final = "a"\n[systems]\na = { features = "rasta_d", model = "ml", components = 2 }'
    )
    redone()
    assert {path.name for path in tmp_path.glob("exp/mine/*/")} & {"a", "isv", "mmi", "fused"} == {"a"}


@pytest.mark.parametrize(
    "name",
    [
        "feats/all/rasta_d/feats.1.ark",
        "feats/all/audio/1.h5",
        "small_gmms/folds.h5",
        "small_gmms/isv/v1/ubm.h5",
        "small_gmms/mmi/v0/inner2/scores.csv",
    ],
)
def test_a_damaged_or_missing_file_is_made_again(name, clean, table):
    path = clean[0] / "exp" / name
    content = path.read_bytes()
    for damage in (lambda: path.write_bytes(content[:-9] + b"123456789"), path.unlink):
        damage()
        np.testing.assert_array_equal(posteriors(evaluate(table, clean[0])), posteriors(clean[1]))
        assert path.read_bytes() == content


def test_another_experiment_links_what_the_first_has_made(clean, table, tmp_path):
    evaluate(table, clean[0], str(shutil.copy(SMALL_GMMS, tmp_path / "twin.toml")))
    assert (clean[0] / "exp/twin/mmi/v0/model.h5").samefile(clean[0] / "exp/small_gmms/mmi/v0/model.h5")


@pytest.mark.full
def test_editing_one_module_redoes_only_its_own_files(table, tmp_path):
    for name in ("src", "steps", "conf"):
        shutil.copytree(ROOT / name, tmp_path / name)
    command = [
        sys.executable,
        "-m",
        "emorec",
        "evaluate",
        table,
        "--work",
        tmp_path,
        "--experiment",
        SMALL_GMMS,
        "--nj=1",
    ]
    environment = ENVIRONMENT | {"PYTHONPATH": str(tmp_path / "src")}
    run(*command, env=environment)
    before = made(tmp_path)
    with (tmp_path / "src/emorec/models/mmi.py").open("a") as file:
        file.write("SMOOTHING = 3.0\n")
    run(*command, env=environment)
    assert {kind.split("/")[0] for kind in kinds(made(tmp_path) - before)} == {"mmi", "fused"}


@pytest.mark.parametrize(("done", "asked"), [(0, 3), (1, 3), (2, 4), (3, 5), (4, 6), (5, 7), (7, 8)])
def test_a_stage_whose_inputs_are_missing_names_the_one_to_run(done, asked, table, tmp_path):
    _, data, feats, exp = Layout.of(tmp_path, SMALL_GMMS, [], None)
    jobs, plan = Settings(nj=1).jobs(tmp_path), lambda: plan_of(tmp_path, SMALL_GMMS)
    calls = [
        lambda: prepare_data_dir(data, [table]),
        lambda: stages.validate_data(data, feats, jobs, False, Reading()),
        lambda: stages.make_folds(feats, exp, True, False, False),
        lambda: stages.make_features(plan(), jobs),
        *(lambda name=name: stages.make_stage(name, plan(), jobs) for name in stages.MODEL_STAGES),
        lambda: stages.make_report(plan(), []),
    ]
    for call in calls[: done + 1]:
        call()
    if done == 7:  # A label has changed since.
        (data / "utt2emo").write_text((data / "utt2emo").read_text().replace(" sad", " angry", 1))
    with pytest.raises(EmorecError, match=f"--stage {done % 7 + 1} first"):
        calls[asked]()


def test_a_failed_job_shows_the_end_of_its_log(table, tmp_path, monkeypatch):
    monkeypatch.setattr(Isv, "fit", lambda *_: 1 / 0)
    with pytest.raises(EmorecError, match=r"(?s)isv/.*train\.log.*ZeroDivisionError.*code 1"):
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
    assert not any(text in report for text in ("<b>", "<i>", "<script", "http"))
    assert all(address.startswith("./") for address in re.findall('src="([^"]*)', report))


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
    assert "a_2/v0/ubm.h5" in command_of(tmp_path / "exp/sizes/a_4/v0/ubm.log")
    (tmp_path / "alone.toml").write_text(
        'final = "a"\n[systems]\na = { features = "mfcc", model = "gmm_ubm", components = 4 }'
    )
    evaluate(table, tmp_path, str(tmp_path / "alone.toml"))
    assert (tmp_path / "exp/alone/a/v0/ubm.h5").read_bytes() == (
        tmp_path / "exp/sizes/a_4/v0/ubm.h5"
    ).read_bytes()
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
