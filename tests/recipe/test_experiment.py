import pytest

from emorec.config.experiment import read_experiment
from emorec.config.options import read_feature_set
from emorec.errors import EmorecError
from emorec.features.mfcc import Mfcc
from recipes import ROOT

SHIPPED = [
    path
    for path in [*ROOT.glob("conf/*.toml"), *ROOT.glob("egs/*/conf/*.toml")]
    if "encoder" not in path.read_text()
]


def experiment(tmp_path, systems, final="a"):
    (tmp_path / "x.toml").write_text(f'final = "{final}"\n[systems]\n{systems}')
    return read_experiment(str(tmp_path / "x.toml"))


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: str(path.relative_to(ROOT)))
def test_each_shipped_experiment_has_a_final_that_scores_clips_alone(path):
    read = read_experiment(str(path))
    assert read.protocol(read.final) == "clip"


def test_a_list_makes_candidates_and_systems_follow_their_inputs(tmp_path):
    read = experiment(
        tmp_path,
        'a = { model = "fusion", scores = ["b"] }\n'
        'b = { features = "mfcc", model = "isv", components = [2, 4], rank = [1, 2, 3], vtln = true }',
    )
    assert [system.name for system in read.systems] == ["b", "a"]
    assert len(read.system("b").candidates) == 6
    assert read.system("b").inputs.warps == pytest.approx([0.88 + 0.02 * i for i in range(13)])


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ('features = "mfcc", model = "gmm"', "model is 'gmm', and must be one of: .*gmm_ubm"),
        ('features = "mfc", model = "ml"', "no feature set called 'mfc'.*mfcc"),
        ('features = "mfcc", model = "ml", compnents = 3', "'compnents'.*components"),
        (
            'features = "mfcc", model = "ml", components = 2.5',
            "components is 2.5, and must be a whole number",
        ),
        ('features = "mfcc", model = "ml", components = 0', "components must be positive"),
        ('features = "mfcc", model = "svm"', "svm takes vector features"),
        ('features = "dpe", model = "ml", vtln = true', "vtln is for MFCC"),
        ('model = "fusion", scores = ["a"]', "takes its own scores"),
        ('model = "fusion", scores = ["z"]', "'z'"),
        ('features = "turn_level", model = "svm", speaker_norm = true', "must score each clip alone"),
        ('features = "turn_level", model = "svm", select = "cfs_whole_corpus"', "a is optimistic"),
        ("features = mfcc", "line 3"),
    ],
)
def test_a_faulty_experiment_names_the_file_and_the_cause(entry, message, tmp_path):
    with pytest.raises(EmorecError, match=f"x.toml: .*{message}"):
        experiment(tmp_path, f"a = {{ {entry} }}")


def test_conf_files_follow_kaldis_rules(tmp_path):
    (tmp_path / "f.conf").write_bytes(
        b"\xef\xbb\xbf# Mine\r\n--type=mfcc\r\n\r\n --num_ceps=7 # few\r\n--rasta\r\n--vad=F"
    )
    assert read_feature_set("f", [tmp_path]) == Mfcc(num_ceps=7, rasta=True, vad=False)
    (tmp_path / "f.conf").write_text("--type=mfcc\n--num-ceps 7")
    with pytest.raises(EmorecError, match=r"f.conf: line 2 is not --name=value"):
        read_feature_set("f", [tmp_path])
