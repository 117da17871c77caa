import dataclasses

import pytest

from emorec.data.corpora import prepare_data_dir, read_corpora
from emorec.errors import EmorecError
from emorec.io.audio import Source
from emorec.io.corpus import Reading, Utterance, read_corpus, utterance_id, write_corpus
from emorec.io.corpus.speakers import check_all_known
from emorec.io.kaldi.checks import validate


@pytest.fixture
def table(tmp_path):
    def write(name, header, *rows):
        """Each row gets a file of its own, and the label `sad`."""
        path = tmp_path / f"{name}.csv"
        path.parent.mkdir(exist_ok=True)
        files = [f"{path.stem}{number}.wav" for number in range(len(rows))]
        for file in files:
            (path.parent / file).touch()
        path.write_text(f"file,emotion,{header}\n" + "".join(f"{f},sad,{r}\n" for f, r in zip(files, rows)))
        return path

    return write


@pytest.fixture
def joined(tmp_path):
    def read(corpora, tests=(), **options):
        """The clips in the order of their files, after a trip through a valid data directory."""
        prepare_data_dir(tmp_path / "data", corpora, tests, Reading(**options))
        validate(tmp_path / "data")
        clips = read_corpus(tmp_path / "data")
        assert set(clips) == set(read_corpora(corpora, tests, Reading(**options)))
        assert set(clips) == set(read_corpora([tmp_path / "data"]))
        return sorted(clips, key=lambda clip: clip.source.location)

    return read


def speakers(clips):
    return [clip.speaker for clip in clips]


@pytest.mark.parametrize(
    ("one", "other"), [("anna", "anna"), ("Anna", "anna"), ("03", "3"), ("3", "3.0"), ("Zoë B", "zoe_b")]
)
def test_one_id_in_two_tables_is_one_person(table, joined, one, other):
    a, b = table("a", "speaker", one, "1_11"), table("b", "speaker", other, "11_1")
    for clips in (joined([a, b]), joined([a], [b])):
        assert speakers(clips) == [one, "1_11", one, "11_1"]
        assert [clip.corpus for clip in clips] == ["a", "a", "b", "b"]
    assert speakers(joined([a, b], distinct_speakers=True)) == [f"a/{one}", "a/1_11", f"b/{other}", "b/11_1"]


def test_a_corpus_column_keeps_speakers_apart(table, joined):
    a = table("a", "speaker,corpus", "Al,x", "al,y")
    assert speakers(joined([a])) == speakers(read_corpus(a)) == ["x/Al", "y/al"]
    assert speakers(joined([a, table("b", "speaker,corpus", "al,X", "al,z")])) == [
        "x/Al",
        "y/al",
        "x/Al",
        "z/al",
    ]
    assert len(set(speakers(joined([a, table("b", "speaker", "al")])))) == 1


def test_tables_of_one_name_with_the_same_ids(table, joined):
    clips = joined([table("x/clips", "speaker", "1"), table("y/clips", "speaker", "1")])
    assert [(clip.corpus, clip.speaker) for clip in clips] == [("x/clips", "1"), ("y/clips", "1")]


def test_one_clip_in_two_tables(table, joined, tmp_path):
    a, b = table("a", "speaker", "1"), tmp_path / "b.csv"
    b.write_text("file,speaker,emotion\na0.wav,01,Sad\n")
    assert len(joined([a, b])) == len(joined([a, a])) == 1
    assert {clip.split for clip in joined([a], [a])} == {"train", "test"}
    b.write_text("file,speaker,emotion\na0.wav,1,glad\n")
    with pytest.raises(EmorecError, match=r"'sad' in .*a\.csv and 'glad' in .*b\.csv"):
        joined([a, b])


def test_a_prepared_directory_shares_speakers_with_a_table(table, joined, tmp_path):
    prepare_data_dir(tmp_path / "ready", [table("a", "speaker", "1"), table("b", "speaker", "2")])
    clips = joined([tmp_path / "ready"], [table("c", "speaker,corpus", "01,new")])
    assert [(clip.corpus, clip.speaker) for clip in clips] == [("a", "1"), ("b", "2"), ("new", "1")]


def test_a_directory_that_the_first_release_joined(joined, tmp_path):
    clips = []
    for number, speaker in enumerate(["corpus1/anna", "corpus2/Anna", "corpus2/Unknown", "corpus3"]):
        (path := tmp_path / f"{number}.wav").touch()
        clips.append(Utterance(utterance_id(speaker, path.name), Source(str(path)), "sad", speaker))
    write_corpus(clips, tmp_path / "old")
    assert set(read_corpus(tmp_path / "old")) == set(clips)
    assert speakers(joined([tmp_path / "old"])) == ["anna", "anna", None, None]
    assert speakers(joined([tmp_path / "old"], distinct_speakers=True))[:2] == speakers(clips)[:2]


@pytest.mark.parametrize("nobody", ["Unknown", "n/a", "?", "-", "NA", "nan", "<unk>", "-1", "unknown_2"])
def test_a_placeholder_is_no_speaker(table, joined, nobody):
    clips = joined([table("a", "speaker", "1", nobody, "UNKNOWN", "Nan")])
    assert speakers(clips) == ["1", None, None, "Nan"]
    with pytest.raises(EmorecError, match=r"2 of the 4 clips have no speaker.*a1\.wav"):
        check_all_known(clips)
    check_all_known([dataclasses.replace(clip, speaker=None) for clip in clips])


def test_na_among_initials_is_a_person(table, joined):
    assert speakers(joined([table("a", "speaker", "KA", "NA", "YM")])) == ["KA", "NA", "YM"]


def test_a_corpus_without_speakers_is_one_only_if_it_shares_none(table, joined):
    tables = [table("a", "speaker", "1"), table("b", "note", "x", "y")]
    assert speakers(joined(tables)) == ["1", None, None]
    assert speakers(joined(tables, distinct_speakers=True)) == ["a/1", "b/", "b/"]


def test_a_join_keeps_splits_and_folds(table, joined):
    a, b = table("a", "split", "train", "test"), table("b", "split", "test", "dev")
    c, d = table("c", "fold", "1", "2"), table("d", "fold", "2.0", "3")
    assert [clip.split for clip in joined([a, b])] == ["train", "test", "test", "train"]
    assert [clip.fold for clip in joined([c, d])] == ["1", "2", "2", "3"]
    for other, kind in ((c, "a fold column"), (table("e", "note", "x"), "no split or fold column")):
        with pytest.raises(EmorecError, match=rf"a\.csv has a split column, and .* has {kind}"):
            joined([a, other])
        assert len(read_corpora([a, other], evaluate=False)) > 2


def test_rows_marked_test_are_never_trained_on(table, joined, caplog):
    a, b = table("a", "split", "train", "test"), table("b", "split", "test", "dev")
    assert [(c.source.location[-6:], c.split) for c in joined([a], [b])] == [
        ("a0.wav", "train"),
        ("b0.wav", "test"),
    ]
    assert "1 rows marked test are not trained on" in caplog.text
    with pytest.raises(EmorecError, match="every row is marked test"):
        joined([table("c", "split", "test")], [b])
