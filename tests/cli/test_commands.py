import shutil

import pytest

import emorec
from recipes import make_rows, results_of, write_table

QUICK = ("--experiment", "svm", "--nj", "1")


def test_train_takes_a_folder_per_class_and_evaluate_explains_why_it_cannot(command, rows, tmp_path):
    for row in rows:
        (tmp_path / "clips" / row["emotion"]).mkdir(parents=True, exist_ok=True)
        shutil.copy(row["file"], tmp_path / "clips" / row["emotion"])
    assert command("train", tmp_path / "clips", "--out", tmp_path / "m.h5", *QUICK)[0] == 0
    assert emorec.load(tmp_path / "m.h5").predict(rows[0]["file"])[0].emotion == rows[0]["emotion"]
    code, _, errors = command("evaluate", tmp_path / "clips", "--work", tmp_path / "w", *QUICK)
    assert code == 1
    assert "needs to know who speaks" in errors


def test_train_overwrites_only_a_model(command, table, tmp_path):
    (tmp_path / "notes.h5").write_text("mine")
    code, _, errors = command("train", table, "--out", tmp_path / "notes.h5", *QUICK)
    assert (code, (tmp_path / "notes.h5").read_text()) == (1, "mine")
    assert "not an emorec model" in errors


def test_a_saved_model_scores_as_its_fold_did_and_never_on_its_own_clips(command, rows, table, tmp_path):
    train, test = (
        write_table(tmp_path / "train.csv", rows[:27]),
        write_table(tmp_path / "test.csv", rows[27:]),
    )
    split = [row | {"split": "train" if n < 27 else "test"} for n, row in enumerate(rows)]
    options = ["--work", tmp_path, "--speaker-norm"]
    assert command("evaluate", write_table(tmp_path / "split.csv", split), *options, *QUICK)[0] == 0
    assert command("train", train, "--out", tmp_path / "m.h5", "--speaker-norm", *QUICK)[0] == 0
    assert command("evaluate", test, "--model", tmp_path / "m.h5", *options)[0] == 0
    saved, by_fold = results_of(tmp_path / "exp/saved_model"), results_of(tmp_path / "exp/svm")
    assert saved["tl_speaker_norm"]["protocol"] == by_fold["tl_speaker_norm"]["protocol"] == "speaker_norm"
    for name, row in saved.items():
        assert float(row["cllr"]) == pytest.approx(float(by_fold[name]["cllr"]), abs=1e-3)
    code, _, errors = command("evaluate", table, "--model", tmp_path / "m.h5")
    assert code == 1
    assert "trained on 27 of these 36 clips" in errors
    assert "9 test clips" in command("evaluate", table, "--model", tmp_path / "m.h5", "--drop-duplicates")[1]


def test_one_corpus_tests_another_through_a_label_map(command, table, tmp_path):
    other = make_rows(tmp_path / "other", 2, 2, ("angry", "happy", "sad"), rate=8000, first_voice=4)
    other = write_table(
        tmp_path / "other.csv", [r | {"emotion": r["emotion"].replace("angry", "Wut")} for r in other]
    )
    arguments = ["evaluate", table, "--test", other, "--work", tmp_path, *QUICK]
    assert "training lacks: happy, wut" in command(*arguments)[2]
    (tmp_path / "map.csv").write_text("from,to\nwut,angry\nhappy,\nneutral,\n")
    code, output, _ = command(*arguments, "--label-map", tmp_path / "map.csv")
    assert code == 0
    assert "8 test clips, a fixed test set; chance is 50.0" in output


def test_init_leaves_a_used_folder_alone(command, tmp_path):
    (tmp_path / "run.sh").write_text("mine")
    assert command("init", tmp_path)[0] == 1
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
