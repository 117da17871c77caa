"""The scripts that work on their own, outside the stages."""

import re
import subprocess

import numpy as np
import pytest

import emorec
from emorec.data.gmm_files import write_gmm
from emorec.io import hdf5
from emorec.io.archives import read_ark, read_scp
from emorec.io.kaldi_gmm import read_diag_gmm
from emorec.models.gmm import Gmm, accumulate, estimate, split
from recipes import ROOT, read_rows, run


def step(name, *arguments, **options):
    return run(ROOT / "steps" / f"{name}.py", *arguments, **options)


@pytest.fixture(scope="module")
def exported(table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    step("export_features", "--vad", "mfcc_dd", table, folder)
    return folder


def test_features_go_out_as_a_valid_data_directory(exported):
    run(ROOT / "utils/validate_data_dir.py", exported / "data")
    frames, marks = dict(read_ark(exported / "feats.ark")), dict(read_ark(exported / "vad.ark"))
    assert (
        list(frames)
        == list(read_scp(exported / "data/feats.scp"))
        == list(read_scp(exported / "data/vad.scp"))
    )
    assert [len(x) for x in frames.values()] == [len(x) for x in marks.values()]
    assert 0.5 < np.concatenate(list(marks.values())).mean() < 1


def test_vectors_go_out_as_csv_with_the_numbers_of_the_python_call(table, tmp_path):
    step("export_features", "--csv", "turn_level", table, tmp_path)
    row = read_rows(tmp_path / "features.csv")[5]
    extractor = emorec.FeatureExtractor()
    values = np.array([row[name] for name in extractor.get_feature_names_out()], np.float32)
    assert len(values) == 1406
    np.testing.assert_array_equal(values, extractor.transform([row["file"]])[0])


@pytest.mark.full
def test_accumulate_sum_estimate_is_one_em_pass(exported, tmp_path):
    run(ROOT / "utils/split_data_dir.py", exported / "data", "2")
    step("init_gmm", exported / "data/feats.scp", tmp_path / "0.dubm")
    shard = exported / "data/split2/JOB/feats.scp"
    job = [ROOT / "steps/accumulate_stats.py", tmp_path / "0.dubm", shard, tmp_path / "JOB.h5"]
    run(ROOT / "utils/run.py", "JOB=1:2", tmp_path / "acc.JOB.log", *job)
    step("sum_stats", tmp_path / "1.h5", tmp_path / "2.h5", tmp_path / "sum.h5")
    step("estimate_gmm", "--components=2", tmp_path / "0.dubm", tmp_path / "sum.h5", tmp_path / "1.dubm")
    frames = np.vstack([x for _, x in read_ark(exported / "feats.ark")])
    means = read_diag_gmm(tmp_path / "1.dubm")[1]
    np.testing.assert_allclose(
        means, frames.mean(axis=0) + np.outer([-0.2, 0.2], frames.std(axis=0)), atol=1e-3
    )


@pytest.mark.full
def test_statistics_match_kaldis(exported, kaldi, tmp_path):
    frames, gmm = np.vstack([x for _, x in read_ark(exported / "feats.ark")]), Gmm.standard(39)
    for size in (2, 4, 8, 16, 16, 16):
        gmm = split(gmm, size, len(frames))
        gmm = estimate(gmm, accumulate(gmm, frames))
    write_gmm(tmp_path / "g.dubm", gmm)
    scp = exported / "data/feats.scp"
    step("accumulate_stats", tmp_path / "g.dubm", scp, tmp_path / "ours.h5")
    command = [kaldi("gmm-global-acc-stats"), "--binary=false", tmp_path / "g.dubm", f"scp:{scp}", "-"]
    text = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    ours = hdf5.load(tmp_path / "ours.h5")
    for mine, theirs in zip(
        [ours.counts, ours.first, ours.second], re.findall(r"\[([^]]*)\]", text), strict=True
    ):
        np.testing.assert_allclose(mine.ravel(), np.array(theirs.split(), float), rtol=1e-4, atol=1e-2)
