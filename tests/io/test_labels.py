"""Labels that are not classes, in tables, folders and utt2emo alike."""

import pytest

from emorec.data.corpora import prepare_data_dir
from emorec.errors import EmorecError
from emorec.io.corpus import Reading, class_name, read_corpus, read_label_map
from emorec.io.tables import CsvWriter


def write_csv(path, rows):
    with path.open("w") as file:
        writer = CsvWriter(file)
        for row in rows:
            writer.writerow(row)
    return path


def folders(root, files):
    for file in files:
        (root / file).parent.mkdir(parents=True, exist_ok=True)
        (root / file).touch()
    return root


@pytest.fixture(params=["table", "folders", "kaldi"])
def corpus(request, tmp_path):
    def write(labels):
        root = tmp_path / "corpus"
        if request.param == "folders" and not any("/" in label for label in labels):
            return folders(root, [f"{label}/1.wav" for label in labels])
        files = [f"{number}.wav" for number in range(len(labels))]
        folders(root, files)
        if request.param != "kaldi":
            return write_csv(root / "table.csv", [("file", "emotion"), *zip(files, labels)])
        for name, values in {
            "wav.scp": [root / f for f in files],
            "utt2spk": files,
            "utt2emo": labels,
        }.items():
            (root / name).write_text("".join(f"{key} {value}\n" for key, value in zip(files, values)))
        return root

    return write


@pytest.mark.parametrize(
    ("good", "doubtful", "cause"),
    [
        (["1"], ["-0.8", "3,5", "1e-05", "75%"], "ratings"),
        ([], [str(n * n) for n in range(25)], "ratings or ids"),
        (["D", "S"], ["D:F:S", "A:N"], "tied votes"),
        (["sad", "angry"], ["sad, angry", "angry|fear", "sad angry", "sad or calm"], "tied votes"),
        ([], ["sad;sad;calm", "calm;sad;calm"], "tied votes"),
        (["sad"], ['{"choices": ["sad"]}', "['sad', 'calm']", "[]", "[0 1 0]", "sad:0.6"], "JSON"),
        (["sad"], ["NA", "nan", "None", "NULL", "?", "-", "<NA>", "unknown", "xxx"], "missing"),
        (["sad"], ["n/a", "#N/A"], "missing"),
        (["A", "N", "S"], ["X"], "undecided"),
        ([], ["Actor_01", "Actor_02"], "speakers"),
        ([], ["OAF_angry", "OAF_very_sad", "YAF_angry", "YAF_very_sad"], "a speaker joined to a class"),
        ([], ["wut-anna", "wut-ben", "angst-anna", "angst-ben"], "a speaker joined to a class"),
    ],
)
def test_doubtful_labels_stop_the_run_until_they_are_mapped(corpus, tmp_path, good, doubtful, cause):
    path = corpus(good + doubtful)
    with pytest.raises(EmorecError, match=rf"{cause}.*\({len(doubtful)} of the clips"):
        read_corpus(path)
    dropped, *kept = doubtful
    rows = [("from", "to"), (dropped, ""), *zip(kept, ["renamed", *kept[1:]])]
    prepare_data_dir(tmp_path / "data", [path], (), Reading(label_map=write_csv(tmp_path / "map.csv", rows)))
    expected = {class_name(label) for label in good + [to for _, to in rows[2:]]}
    assert {clip.emotion for clip in read_corpus(tmp_path / "data")} == expected


@pytest.mark.parametrize(
    "labels",
    [
        ["0", "1", "2", "10"],
        ["-1", "0", "+1"],
        ["01", "02", "08"],
        [str(number) for number in range(50)],
        ["+", "-", "0"],
        ["-x", "=x", "@a", "'x", "x"],
        ["happy/excited", "sad", "neutral", "other"],
        ["anger:high", "anger:low", "fear:high", "fear:low"],
        ["high_arousal", "low_arousal", "high_valence", "low_valence"],
        ["very sad", "very happy", "slightly sad", "slightly happy", "sad"],
        ["male_sad", "female_sad", "male_calm", "female_calm"],
        ["q1_happy", "q2_angry", "level_1", "level_2"],
        ["[laughter]", "(sigh)", "not sad", "sad"],
        ["怒り", "悲しみ", "грусть", "गुस्सा", "colère"],
    ],
)
def test_classes_of_any_kind_are_kept(corpus, labels):
    assert {clip.emotion for clip in read_corpus(corpus(labels))} == set(labels)


@pytest.mark.parametrize(
    ("speakers", "files"),
    [
        (["0011", "0012"], ["1.wav"]),
        (["S03", "S08"], ["1.wav"]),
        (["anna", "ben"], ["angry_1.wav", "sad_1.wav"]),
        (["DC", "JE"], ["a01.wav", "sa01.wav"]),
        (["03", "08"], ["03a01Wa.wav", "03a01Ta.wav"]),
    ],
)
def test_a_folder_per_speaker(tmp_path, speakers, files):
    with pytest.raises(EmorecError, match="speakers or sessions"):
        read_corpus(folders(tmp_path, [f"{speaker}/{file}" for speaker in speakers for file in files]))


def test_folders_may_group_or_cut_across_emotions(tmp_path):
    grouped = ["0/angry.wav", "0/sad.wav", "1/happy.wav", "1/calm.wav"]
    across = ["male/angry.wav", "male/sad.wav", "female/angry.wav", "female/sad.wav"]
    assert (
        len(read_corpus(folders(tmp_path / "a", grouped)) + read_corpus(folders(tmp_path / "b", across))) == 8
    )


def test_a_map_that_r_saved_makes_no_class_of_na(tmp_path):
    with pytest.raises(EmorecError, match="leave it empty"):
        read_label_map(write_csv(tmp_path / "map.csv", [("from", "to"), ("other", "NA")]))
