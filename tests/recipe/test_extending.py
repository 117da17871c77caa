"""Features from elsewhere, the user's own modules, and a recipe's own steps."""

import shutil
import sys

import numpy as np
import pytest

import emorec
from emorec.errors import EmorecError
from emorec.io.archives import write_archive
from emorec.io.corpus import read_corpus
from recipes import ROOT, SMALL_GMMS, read_rows, results_of, run, write_table

MODULE = """
import numpy as np
from emorec.extend import Classifier, FeatureSet, Model, stored

@stored
class Loudness(FeatureSet):
    name, yields = "loudness", "vector"
    bins: int = 8

    def extract(self, speech):
        return np.log([part.std() for part in np.array_split(np.abs(np.fft.rfft(speech.samples)), self.bins)])

@stored
class Centres(Classifier):
    means: np.ndarray

    def score(self, inputs):
        return -np.square(inputs[:, None] - self.means).sum(axis=2)

@stored
class Nearest(Model):
    name, takes = "nearest", "vector"

    def fit(self, clips, needed):
        members = [clips.inputs()[clips.labels == c] for c in range(clips.classes)]
        return Centres(np.mean(members, axis=1))
"""
OWN_STEP = """
import sys
from pathlib import Path
from emorec.recipe.step import run_step

feats, exp = map(Path, sys.argv[-2:])
for train in exp.glob("lists/**/train"):
    ubm = exp / "a" / train.parent.relative_to(exp / "lists") / "ubm.h5"
    inputs = [feats / "mfcc/feats.scp", train]
    run_step("train_model", "--model=ubm", "--components=4", *inputs, ubm)
    run_step("train_model", "--model=session_stats", "--from", ubm, *inputs, ubm.with_stem("session_stats"))
"""


def with_archive(table, folder, change, model='model = "ridge"'):
    clips = read_corpus(table)
    classes = sorted({clip.emotion for clip in clips})
    vectors = np.eye(3, 5)[[classes.index(clip.emotion) for clip in clips]]
    vectors += np.random.default_rng(0).normal(0, 0.05, vectors.shape)
    write_archive(folder / "xvectors/feats.ark", change([(c.id, x) for c, x in zip(clips, vectors)]))
    (folder / "x.toml").write_text(
        f'final = "x"\n[systems]\nx = {{ features = "xvectors/feats.scp", {model} }}'
    )
    return emorec.evaluate(table, folder, experiment=str(folder / "x.toml"), nj=1)


def test_features_from_elsewhere_are_used_and_a_change_in_them_is_seen(table, tmp_path):
    assert (
        with_archive(table, tmp_path, lambda items: [(k, x[None]) for k, x in items]).rows["final"]["ua"]
        == 100
    )
    assert not (tmp_path / "exp/x/final.h5").exists()
    assert (
        with_archive(table, tmp_path, lambda items: [(k, x[None] * (x < 0.5)) for k, x in items]).rows[
            "final"
        ]["ua"]
        < 80
    )
    frames = lambda items: [(k, x + np.linspace(-0.1, 0.1, 30)[:, None]) for k, x in items]  # noqa: E731
    assert with_archive(table, tmp_path, frames, 'model = "ml", components = 1').rows["final"]["ua"] == 100


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda items: items[1:], "lacks 1 utterances, such as v0-"),
        (lambda items: [*items[:-1], (items[-1][0], np.zeros(4))], r"v3-.* has the shape \(4,\)"),
        (lambda items: [(key, x * np.nan) for key, x in items], "NaN"),
    ],
)
def test_faulty_features_from_elsewhere_are_named(change, message, table, tmp_path):
    with pytest.raises(EmorecError, match=f"xvectors/feats.scp: .*{message}"):
        with_archive(table, tmp_path, change)


@pytest.mark.full
def test_a_users_module_runs_in_jobs_and_only_where_it_is_named(table, rows, tmp_path):
    (tmp_path / "mine.py").write_text(MODULE)
    (tmp_path / "mine.toml").write_text(
        'final = "a"\nmodules = ["mine.py"]\n[systems]\na = { features = "loudness", model = "nearest" }'
    )
    command = [sys.executable, "-m", "emorec"]
    evaluate = [
        *command,
        "evaluate",
        table,
        "--work",
        tmp_path,
        "--experiment",
        tmp_path / "mine.toml",
        "--nj=2",
    ]
    run(*evaluate)
    first = results_of(tmp_path / "exp/mine")["final"]
    assert float(first["ua"]) > 40  # Chance is 33, and these features are crude.
    predict = [*command, "predict", tmp_path / "exp/mine/final.h5", rows[0]["file"]]
    assert "Loudness is not part of emorec" in run(*predict, check=False).stderr
    assert ",ok," in run(*predict, "--module", tmp_path / "mine.py").stdout
    (tmp_path / "mine.py").write_text(MODULE.replace("return -np.square", "return -np.abs"))
    run(*evaluate)
    assert results_of(tmp_path / "exp/mine")["final"] != first


@pytest.mark.full
def test_a_recipes_own_step_replaces_a_stage(table, tmp_path):
    """This one trains every UBM by hand, with twice the components."""
    shutil.copytree(ROOT / "local", tmp_path / "local")
    (tmp_path / "local/train_background.py").write_text(OWN_STEP)
    (tmp_path / "own.toml").write_text(
        'final = "a"\n[systems]\na = { features = "mfcc", model = "gmm_ubm", components = 2 }'
    )
    run(
        ROOT / "run.sh",
        "--recipe",
        tmp_path,
        "--corpus",
        table,
        "--experiment",
        tmp_path / "own.toml",
        "--nj=1",
    )
    assert read_rows(tmp_path / "exp/own/facts.csv")[0]["most"] == "4"


def test_the_estimator_gives_the_scores_of_the_recipe(rows, tmp_path):
    split = [row | {"split": "test" if row["speaker"] == "v3" else "train"} for row in rows]
    results = emorec.evaluate(write_table(tmp_path / "c.csv", split), experiment=SMALL_GMMS, nj=1)
    files, speakers, emotions = zip(*(row.values() for row in rows))
    frames = emorec.FeatureExtractor("rasta_d").transform(files)
    isv = emorec.EmotionClassifier("isv", {"components": 4, "passes": 2, "rank": 2})
    posteriors = isv.fit(frames[:27], emotions[:27], speakers[:27]).predict_proba(frames[27:])
    np.testing.assert_allclose(posteriors, results.systems[1].posteriors, atol=1e-6)
