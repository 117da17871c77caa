"""The recipes on the real corpora, held to the accuracies that the docs claim."""

import re

import numpy as np
import pytest

import emorec
from emorec.data.extraction import read_speech
from emorec.features.band import Band
from emorec.features.mfcc import Mfcc
from emorec.io.corpus import read_corpus
from emorec.models import metrics
from emorec.models.gmm import Gmm, accumulate, estimate, split
from emorec.systems.system import best_warp
from recipes import ROOT, plan_of, probabilities, read_rows, results_of, run
from results.robustness import ALTERATIONS, measure
from results.runs import Outcome

pytestmark = pytest.mark.full


def recipe(name, corpus, work, experiment, *options, **run_options):
    arguments = ["--corpus", corpus, "--work", work, "--experiment", experiment, "--nj", 1, *options]
    print(run(ROOT / "egs" / name / "run.sh", *arguments, **run_options).stdout)
    return work / "exp" / experiment


def column(folder, name):
    return {system: float(row[name]) for system, row in results_of(folder).items()}


def test_kockmann2011(emodb, tmp_path):
    folder = recipe("emodb", emodb, tmp_path, "kockmann2011")
    ua, cllr = column(folder, "ua"), column(folder, "cllr")
    assert column(folder, "n")["final"] == 489
    assert ua["gmm_ubm"] >= 62
    assert ua["isv"] >= 68
    assert ua["final"] >= 73
    assert {"ml", "mmi"} < set(ua)
    assert all(cllr["final"] < value for system, value in cllr.items() if system not in ("final", "fused"))
    assert {"ubm.h5", "model.h5", "scores.csv", "train.log"} < {path.name for path in folder.glob("isv/03/*")}
    logs = [path.read_text() for path in folder.glob("mmi/**/train.log")]
    objectives = np.array([re.findall("MMI objective (.*)", log) for log in logs], float)
    assert objectives.shape[1] == 11
    assert (np.diff(objectives.mean(axis=0)) > 0).all()


def test_vlasenko2007(emodb, tmp_path):
    folder = recipe("emodb", emodb, tmp_path, "vlasenko2007")
    wa, rows = column(folder, "wa"), results_of(folder)
    assert rows["final"]["n"] == "493"
    assert wa["tl"] >= 74.9
    assert wa["tl_sn"] >= 79.6
    assert wa["tl_fl_sn"] >= 81.6
    assert wa["final"] == wa["tl_fl"]
    assert [rows[name]["protocol"] for name in ("fl", "tl_sn_fs", "tl_sn_fs_whole")] == [
        "clip",
        "speaker_norm",
        "optimistic",
    ]
    selected = [row for row in read_rows(folder / "facts.csv") if row["fact"] == "selected features"]
    assert len(selected) == 4
    assert all(20 < float(row["median"]) < 300 for row in selected)


def test_default_on_emodb_is_accurate_calibrated_and_steady(emodb, tmp_path):
    folder = recipe("emodb", emodb, tmp_path, "default")
    predictions, clean = read_rows(folder / "predictions.csv"), column(folder, "ua")["final"]
    labels = np.unique([row["truth"] for row in predictions], return_inverse=True)[1]
    assert clean >= 87
    assert metrics.calibration_error(probabilities(predictions), labels) <= 0.05
    ua, same, _ = np.array(list(measure(Outcome(plan_of(tmp_path)), list(ALTERATIONS)).values())).T
    assert ua[:2].min() >= clean - 10
    assert ua[2] >= clean - 15  # The room.
    assert same[3:].min() >= 95


def test_default_on_ravdess(ravdess, tmp_path):
    folder = recipe("ravdess", ravdess, tmp_path, "default")
    assert column(folder, "n")["final"] == 1440
    assert column(folder, "ua")["final"] >= 73


def test_slurm_gives_the_decisions_of_a_local_run(emodb, slurm, tmp_path):
    local = recipe("emodb", emodb, tmp_path / "local", "svm")
    options = ["--cmd", "utils/slurm.py --mem 2G", "--nj", 2]
    cluster = recipe(
        "emodb", emodb, tmp_path / "slurm", "svm", *options, env=slurm | {"EMOREC_INSTALLED": "true"}
    )
    assert "Running on" in (cluster / "log/train_models.2.log").read_text()
    assert read_rows(cluster / "predictions.csv") == read_rows(local / "predictions.csv")


def test_vtln_warps_separate_men_from_women(emodb, tmp_path):
    run(ROOT / "egs/emodb/local/prepare_data.py", emodb, tmp_path)
    clips = read_corpus(tmp_path / "all")
    warps = tuple(np.linspace(0.88, 1.12, 13).round(2).tolist())
    frames = np.vstack([emorec.extract(clip.source.location, features="rasta") for clip in clips])
    gmm = Gmm.standard(13)
    for size in np.repeat([1, 2, 4, 8, 16], 5):
        gmm = split(gmm, size, len(frames))
        gmm = estimate(gmm, accumulate(gmm, frames))
    warped = Mfcc(rasta=True, warps=warps)
    chosen = np.array(
        [warps[best_warp(gmm, warped.extract(read_speech(c.source, Band(16000))))] for c in clips]
    )
    means = {}
    for clip, warp in zip(clips, chosen):
        means.setdefault(clip.gender, {}).setdefault(clip.speaker, []).append(warp)
    men, women = ([np.mean(own) for own in means[gender].values()] for gender in "mf")
    print(f"mean warps of the men: {np.round(men, 3)}; of the women: {np.round(women, 3)}")
    assert min(men) > max(women)
