"""Each recipe's stage 1, on a synthetic tree in its corpus's layout and on the open corpora themselves."""

import runpy
import shutil
import sys
from collections import Counter
from pathlib import Path

import pytest
import soundfile

import corpus_trees
from emorec.io.audio import read_audio
from emorec.io.corpus import Reading, read_corpus

EGS = Path(__file__).parents[2] / "egs"
RECIPES = ("emodb", "ravdess", "aibo", "susas", "iemocap", "cremad", "nemo", "msp_podcast")


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    """Builds each tree once. A test that changes one works on a copy."""
    root = tmp_path_factory.mktemp("trees") / "my corpora"

    def build(name):
        if not (root / name).exists():
            getattr(corpus_trees, name)(root / name / "unpacked")
        return root / name

    return build


@pytest.fixture
def copy(tree, tmp_path):
    return lambda name: shutil.copytree(tree(name) / "unpacked", tmp_path / "copy")


@pytest.fixture
def prepare(tmp_path, monkeypatch):
    """Runs a recipe's script and returns its data directories by name."""

    def run(name, corpus, partial=True):
        script = str(EGS / name / "local/prepare_data.py")
        monkeypatch.setenv("EMOREC_PARTIAL_CORPUS", str(partial).lower())
        monkeypatch.setattr(sys, "argv", [script, str(corpus), str(tmp_path / "data")])
        runpy.run_path(script, run_name="__main__")
        return {
            folder.name: read_corpus(folder, Reading(targets="arousal" * ("dimensions" in folder.name)))
            for folder in (tmp_path / "data").glob("[!.]*")
        }

    return run


@pytest.fixture
def refusal(prepare, capsys):
    def run(*arguments, **options):
        with pytest.raises(SystemExit, match="1"):
            prepare(*arguments, **options)
        return capsys.readouterr().err

    return run


def classes(clips):
    return Counter(clip.emotion for clip in clips)


def folds(clips):
    return {fold: {clip.speaker for clip in clips if clip.fold == fold} for fold in {c.fold for c in clips}}


@pytest.mark.parametrize("name", RECIPES)
def test_other_counts_are_an_error_unless_a_partial_corpus_was_asked_for(
    name, tree, prepare, refusal, capsys, tmp_path
):
    message = refusal(name, tree(name), partial=False)
    assert ": found " in message and ", published " in message and "--partial-corpus" in message
    assert not (tmp_path / "data").exists()

    clips = prepare(name, tree(name))["all"]
    assert "warning: " in capsys.readouterr().err
    for clip in clips:
        samples, rate = read_audio(clip.source)
        assert len(samples) / rate == pytest.approx(0.7)


@pytest.mark.parametrize("name", RECIPES)
def test_a_wrong_folder_is_always_an_error(name, refusal, tmp_path):
    assert f"{tmp_path}: holds no file like " in refusal(name, tmp_path)
    assert "not a folder" in refusal(name, tmp_path / "corpus.zip")


def test_cremad_takes_what_was_heard_in_the_voice(tree, prepare, tmp_path):
    data = prepare("cremad", tree("cremad"))
    assert classes(data["votes"])[""] == classes(data["all"])["fear"] == 15
    assert classes(data["majority"]) == classes(clip for clip in data["all"] if clip.emotion != "fear")
    assert not any(clip.votes for clip in data["all"] + data["majority"])
    rated = read_corpus(tmp_path / "data/all", Reading(targets="intensity"))
    assert [clip.values[0][1] for clip in rated] == [number + 0.5 for number in range(1, 91)]


def test_iemocap_rates_every_turn(tree, prepare):
    clips = prepare("iemocap", tree("iemocap"))["dimensions"]
    assert len(clips) == 140 and all(
        clip.values == (("arousal", 1 + int(clip.id[-1]) / 2),) for clip in clips
    )


def test_msp_podcast(tree, prepare):
    data = prepare("msp_podcast", tree("msp_podcast"))
    assert [len(data[name]) for name in ("all", "votes", "dimensions")] == [24, 28, 32]
    for name, speaker in (("all", "4"), ("all_test2", "5")):
        assert {clip.speaker for clip in data[name] if clip.split == "test"} == {speaker}
    assert {clip.emotion: dict(clip.votes) for clip in data["votes"]} == {
        "anger": {"anger": 2, "sadness": 1},
        "sadness": {"sadness": 2},
        "": {"anger": 1, "sadness": 1},
    }


def test_emodb(tree, prepare):
    data = prepare("emodb", tree("emodb"))
    assert {name: len(clips) for name, clips in data.items()} == {"all": 84, "six_classes": 72, "rated": 56}
    assert classes(data["all"]) - classes(data["six_classes"]) == {"disgust": 12}
    assert {clip.speaker: clip.gender for clip in data["all"]} == {"03": "m", "08": "f", "09": "f", "10": "m"}
    assert not any("b01" in clip.id for clip in data["rated"])


def test_emodb_without_its_ratings_says_where_they_are(copy, prepare, capsys):
    corpus = copy("emodb")
    (corpus / "erkennung.txt").unlink()
    assert set(prepare("emodb", corpus)) == {"all", "six_classes"}
    assert "download.zip" in capsys.readouterr().out


def test_linked_folders_are_followed_and_a_loop_ends(tree, prepare, tmp_path):
    corpus = tmp_path / "linked"
    corpus.mkdir()
    (corpus / "audio").symlink_to(tree("emodb"))
    (corpus / "loop").symlink_to(corpus)
    assert len(prepare("emodb", corpus)["all"]) == 84


def test_ravdess_counts_the_doubled_copy_once(tree, prepare):
    data = prepare("ravdess", tree("ravdess"))
    assert len(data["all"]) == 128 and len(classes(data["all"])) == 8
    first_four = {"1": {"01", "11"}, "2": {"04", "12"}, "3": {"08"}, "4": {"03"}}
    assert folds(data["development"]) == first_four
    assert folds(data["all"]) == first_four | {"5": {"02"}, "6": {"06"}}


def test_two_different_files_of_one_name_are_refused(copy, refusal):
    corpus = copy("ravdess")
    corpus_trees.write_clip(corpus / "noisy/03-01-01-01-01-01-01.flac", 0, "sad")
    message = refusal("ravdess", corpus)
    assert "Actor_01/03-01-01-01-01-01-01.wav and " in message and "noisy/03-01" in message


def test_aibo(tree, prepare):
    data = prepare("aibo", tree("aibo"))
    for name in ("all", "two_classes"):
        assert Counter((c.speaker[:3], c.split) for c in data[name]) == {
            ("Ohm", "train"): 66,
            ("Mon", "test"): 33,
        }
    assert classes(data["all"]) == {"anger": 18, "emphatic": 18, "neutral": 27, "positive": 18, "rest": 18}
    assert {c.id[-6:-3] for c in data["two_classes"] if c.emotion == "negative"} == {
        "000",
        "001",
        "002",
        "009",
    }
    neighbours = {"01": {"Ohm_01", "Ohm_02"}, "02": {"Ohm_05", "Ohm_06"}, "03": {"Ohm_18", "Ohm_32"}}
    for name in ("development", "development_two_classes"):
        assert folds(data[name]) == neighbours
        assert {clip.split for clip in data[name]} == {None}


def test_aibo_pairs_a_boy_with_a_girl_where_it_knows_them(copy, prepare, refusal):
    corpus = copy("aibo")
    lines = ["Ohm_01 m", "Ohm_02 m", "Ohm_05 f", "Ohm_06 m", "Ohm_18 f", "Ohm_32 f"]
    (corpus / "spk2gender").write_text("\r\n".join(lines), "utf-8-sig")
    pairs = {"01": {"Ohm_01", "Ohm_05"}, "02": {"Ohm_02", "Ohm_18"}, "03": {"Ohm_06", "Ohm_32"}}
    assert folds(prepare("aibo", corpus)["development"]) == pairs

    corpus_trees.write_lines(corpus / "spk2gender", lines[1:])
    assert "spk2gender lacks Ohm_01" in refusal("aibo", corpus)
    corpus_trees.write_lines(corpus / "spk2gender", [*lines, "Mont_01 boy"])
    assert "spk2gender, line 7" in refusal("aibo", corpus)


def test_susas(tree, prepare, tmp_path):
    prepare("susas", tree("susas"))
    clips = prepare("susas", tree("susas"))["all"]
    assert classes(clips) == {
        "neutral": 24,
        "medium_stress": 24,
        "high_stress": 24,
        "scream": 24,
        "freefall": 12,
    }
    assert {clip.speaker: clip.gender for clip in clips} == {"f1": "f", "m4": "m"}
    assert (tmp_path / "data/all/protocol").read_text().strip() == "within_speaker"


def test_iemocap(tree, prepare):
    clips = prepare("iemocap", tree("iemocap"))["all"]
    assert classes(clips) == {"anger": 20, "happiness": 40, "neutral": 20, "sadness": 20}
    assert folds(clips) == {f"Ses0{n}": {f"Ses0{n}F", f"Ses0{n}M"} for n in range(1, 6)}
    (clip,) = [clip for clip in clips if clip.source.location.endswith("Ses01F_impro01_M000.wav")]
    assert (clip.speaker, clip.gender) == ("Ses01M", "m")


def test_cremad_keeps_its_odd_files(tree, prepare):
    clips = {Path(clip.source.location).stem: clip for clip in prepare("cremad", tree("cremad"))["all"]}
    assert set(classes(clips.values()).values()) == {15} and len(clips) == 90
    assert (clips["1040_ITH_SAD_X"].gender, clips["1076_MTI_SAD_XX"].gender) == ("m", "f")


def test_cremad_needs_no_demographics_but_needs_git_lfs(copy, prepare, refusal):
    corpus = copy("cremad")
    (corpus / "VideoDemographics.csv").unlink()
    assert {clip.gender for clip in prepare("cremad", corpus)["all"]} == {None}
    stub = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 72862\n"
    (corpus / "AudioWAV/1001_IEO_ANG_HI.wav").write_text(stub)
    assert "git lfs pull" in refusal("cremad", corpus)


def test_the_script_in_the_docs_prepares_its_corpus(tmp_path, monkeypatch):
    script = (EGS.parent / "docs/new-corpus.md").read_text().split("```python\n")[1].split("```")[0]
    corpus_trees.write_clip(tmp_path / "corpus/s01_anger_003.wav", 0, "angry")
    monkeypatch.setenv("EMOREC_PARTIAL_CORPUS", "true")
    monkeypatch.setattr(sys, "argv", ["prepare_data.py", str(tmp_path / "corpus"), str(tmp_path / "data")])
    exec(script, {})
    assert [(clip.speaker, clip.emotion) for clip in read_corpus(tmp_path / "data/all")] == [("s01", "anger")]


@pytest.mark.full
def test_real_emodb(emodb, prepare):
    data = prepare("emodb", emodb, partial=False)
    assert {name: len(clips) for name, clips in data.items()} == {
        "all": 535,
        "six_classes": 489,
        "rated": 493,
    }


@pytest.mark.full
def test_a_copy_of_emodb_that_was_cut_short_is_refused(emodb, refusal, tmp_path):
    for path in (emodb / "wav").glob("*.wav"):
        soundfile.write(tmp_path / path.name, *soundfile.read(path, frames=32000, dtype="int16"))
    message = refusal("emodb", tmp_path, partial=False)
    assert message.count("found") == 1 and "published 1487" in message


@pytest.mark.full
def test_real_ravdess(ravdess, prepare):
    data = prepare("ravdess", ravdess, partial=False)
    assert Counter(clip.fold for clip in data["all"]) == dict.fromkeys("123456", 240)
    assert len(data["development"]) == 960
