"""Each recipe from first stage to last, on a small synthetic tree in its corpus's layout."""

import pytest

import corpus_trees
import emorec
from recipes import ROOT, results_of, run

CHALLENGE = ["gmm_ubm", "isv", "ml", "mmi", "winner"]


@pytest.mark.full
@pytest.mark.parametrize(
    ("corpus", "experiment", "systems", "protocol", "rate"),
    [
        ("aibo", "challenge", CHALLENGE, "a fixed test set", 16000),
        ("aibo", "challenge_two_classes", CHALLENGE, "a fixed test set", 16000),
        ("aibo", "development", CHALLENGE, "the corpus's own folds", 16000),
        (
            "susas",
            "vlasenko2007",
            ["fl", "tl", "tl_sn", "tl_sn_fs", "tl_fl_sn", "tl_fl_sn_fs"],
            "speaker-dependent",
            8000,
        ),
        ("susas", "study_mixtures", ["fl_1", "fl_120"], "speaker-dependent", 8000),
        ("iemocap", "default", [], "the corpus's own folds", 16000),
        ("cremad", "default", [], "leave one speaker out", 16000),
        ("ravdess", "svm", ["tl"], "the corpus's own folds", 16000),
    ],
)
def test_a_recipe_runs_to_its_report(corpus, experiment, systems, protocol, rate, tmp_path):
    getattr(corpus_trees, corpus)(tmp_path / "corpus")
    options = ["--corpus", tmp_path / "corpus", "--work", tmp_path, "--experiment", experiment, "--nj", 1]
    output = run(ROOT / "egs" / corpus / "run.sh", *options, "--partial-corpus").stdout
    folder = tmp_path / "exp" / experiment
    assert protocol in output
    assert {*systems, "final"} <= set(results_of(folder))
    model = emorec.load(folder / "final.h5").model
    assert model.band.rate == rate
    assert float(results_of(folder)["final"]["ua"]) > 100 / len(model.target.names)
    report = (folder / "report.html").read_text()
    assert ("1076_MTI_SAD_XX.wav: no speech" in report) == (corpus == "cremad")  # It is silent.
    assert report.count("no speech") <= 2  # The detector doubts a few synthetic clips as short as these.
