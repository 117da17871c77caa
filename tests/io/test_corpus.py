import dataclasses
import itertools
import shutil
import tempfile
import unicodedata
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import example, given
from hypothesis import strategies as st

from emorec.errors import EmorecError
from emorec.io.audio import Source
from emorec.io.corpus import Reading, Utterance, read_corpus, read_label_map, utterance_id, write_corpus
from emorec.io.kaldi.checks import validate
from emorec.io.kaldi.datadir import combine, is_key

AWKWARD = st.text("aB1é -_=+@|:%$'\"\t\n\u00a0\U0001f600", min_size=1, max_size=5)


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


@pytest.fixture
def corpus(tmp_path):
    touch(tmp_path, "a.wav", "b.wav", "c.wav", "sub/é d.wav")

    def read(*lines):
        (tmp_path / "table.csv").write_text("\n".join(lines), "utf-8")
        return read_corpus(tmp_path / "table.csv")

    return read


@pytest.fixture
def clips(corpus):
    return corpus("file,speaker,emotion,fold,gender", "a.wav,Zoë B,very sad,1,F", "b.wav,03,glad,2,male")


def test_names_stay_text_and_classes_have_one_spelling(corpus, tmp_path):
    found = corpus(
        "file,speaker,emotion", "a.wav,Na,Sad ", "b.wav,03,sad", "c.wav,3,True", "sub/é d.wav,3,Nein"
    )
    assert [(clip.speaker, clip.emotion) for clip in found] == [
        ("03", "sad"),
        ("3", "true"),
        ("3", "nein"),
        ("Na", "sad"),
    ]
    assert found[0] == Utterance("03-b.wav", Source(str(tmp_path / "b.wav")), "sad", "03")


def test_row_order_and_exact_duplicates_change_nothing(corpus):
    rows = ["a.wav,x,Sad", "b.wav,y,sad", "./a.wav,x,SAD"]
    expected = corpus("file,speaker,emotion", *rows[:2])
    for order in itertools.permutations(rows):
        assert corpus("file,speaker,emotion", *order) == expected


def test_an_id_outlasts_its_label_its_neighbours_and_a_move(corpus, tmp_path):
    [alone] = corpus("file,speaker,emotion", "b.wav,x,glad")
    assert alone.id == corpus("file,speaker,emotion", "a.wav,x,sad", "b.wav,x,sad")[1].id
    shutil.copytree(tmp_path, tmp_path / "moved")
    assert alone.id == read_corpus(tmp_path / "moved/table.csv")[1].id


def test_paths_from_windows_and_macos(corpus, tmp_path):
    expected = corpus("file,emotion", "sub/é d.wav,sad")
    for path in ("sub\\é d.wav", unicodedata.normalize("NFD", "sub/é d.wav"), f"{tmp_path}/sub/é d.wav"):
        assert corpus("file,emotion", f"{path},sad") == expected


def test_synonyms_count_only_where_they_are_unambiguous(corpus):
    expected = corpus("file,speaker,emotion", "a.wav,x,sad")
    assert corpus("File Name,speaker_id,Label", "a.wav,x,sad") == expected
    assert corpus("file,speaker,emotion,label,path", "a.wav,x,sad,3,b.wav") == expected
    with pytest.raises(EmorecError, match="'label' and 'class' could each be 'emotion'"):
        corpus("file,label,class", "a.wav,sad,3")


def test_the_speaker_is_optional(corpus):
    assert corpus("file,emotion", "a.wav,sad")[0].speaker is None
    assert corpus("file,speaker,emotion,fold", "a.wav,,sad,") == corpus("file,emotion", "a.wav,sad")


def test_all_problems_come_at_once_with_their_lines(corpus):
    with pytest.raises(EmorecError) as caught:
        corpus(
            "file,speaker,emotion,start,end,split",
            "a.wav,anna,sad,,,train",
            "gone.wav,anna,sad,,,train",
            "b.wav,,,,,train",
            "a.wav,anna,glad,,,train",
            "c.wav,anna,sad,2,1,later",
            "c.wav,Anna,sad,soon,1,test",
            "c.wav,anna,sad,3,4,test,extra",
            "c.wav,anna,sad,1000,3500,test",
        )
    expected = [
        "table.csv: 10 problems",
        "line 3: no such file",
        "line 4: the emotion is empty",
        "line 4: the speaker is empty",
        "line 5: the same clip as line 2, but its emotion is 'glad', not 'sad'",
        "line 6: the end, 1, is not after",
        "line 6: the split is 'later'",
        "line 7: the speakers 'Anna' and 'anna' (line 2)",
        "line 7: the start is 'soon'",
        "line 8: more cells",
        "line 9: the clip lasts 2500 s",
        "pass --audio-dir",
        "--column fold=NAME",
        "--column rater=NAME",
    ]
    for part, line in zip(expected, str(caught.value).splitlines(), strict=True):
        assert part in line


def test_a_flood_of_one_problem_does_not_hide_another(corpus):
    with pytest.raises(EmorecError, match=r"line 202: the emotion is empty\n  and 150 more"):
        corpus("file,emotion", *(f"gone{number}.wav,sad" for number in range(200)), "a.wav,")


@pytest.mark.parametrize("times", ["61.5;62.125", "61,5;62,125", "1:01.5;00:01:02,125", "61.5 s;6.2125E1"])
def test_times(corpus, times):
    [clip] = corpus("file;emotion;start;end", f"a.wav;sad;{times}")
    assert (clip.source.start, clip.source.end) == (61.5, 62.125)


@pytest.mark.parametrize(
    ("header", "row", "cause"),
    [
        ("start;end", "1,200;1,203", "thousands or a fraction"),
        ("start;end", "0,5;1.203", "thousands or a fraction"),
        ("start;end", "-1;nan", "must be seconds"),
        ("start;end", ";2", "both the start and the end"),
        ("start;note", "1;2", "only one of the columns"),
        ("fold;split", "1;test", "both"),
    ],
)
def test_unclear_columns_are_refused(corpus, header, row, cause):
    with pytest.raises(EmorecError, match=cause):
        corpus(f"file;emotion;{header}", f"a.wav;sad;{row}")


@pytest.mark.parametrize("times", ["1,200.5;1,203.25", "1.200,5;1.203,25", "1\u00a0200,5;1 203,25"])
def test_times_with_grouped_thousands(corpus, times):
    [clip] = corpus("file;emotion;start;end", f"a.wav;sad;{times}")
    assert (clip.source.start, clip.source.end) == (1200.5, 1203.25)


def test_what_an_export_adds_to_a_label_makes_no_new_class_or_fold(corpus):
    found = corpus("file,emotion,fold", "a.wav,sad.,1.0", "b.wav,ｓａｄ,1", "c.wav,v1.05,10")
    assert [(clip.emotion, clip.fold) for clip in found] == [("sad", "1"), ("sad", "1"), ("v1.05", "10")]


def test_development_clips_count_as_training(corpus):
    found = corpus("file,emotion,split", "a.wav,sad,Dev", "b.wav,sad,validation", "c.wav,sad,TEST")
    assert [clip.split for clip in found] == ["train", "train", "test"]


def test_a_folder_per_class(tmp_path):
    touch(tmp_path, "Sad/1.wav", "Sad/._1.wav", "glad/1.wav", "glad/more/2.flac", "README.txt")
    found = read_corpus(tmp_path)
    assert [(clip.emotion, clip.speaker) for clip in found] == [("sad", None), ("glad", None), ("glad", None)]
    assert len({clip.id for clip in found}) == 3


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["notes.txt"], "no audio"),
        (["sad/1.wav", "2.wav"], "'2.wav' is in no class"),
        (["wav/1.wav", "labels.csv"], r"only class.*did you mean .*labels\.csv"),
        (["train/sad/1.wav", "test/sad/1.wav"], "splits, not classes"),
        (["anna/sad/1.wav", "anna/glad/1.wav", "ben/sad/1.wav", "ben/glad/1.wav"], "could be anna, ben"),
    ],
)
def test_other_folders_are_not_taken_for_classes(tmp_path, names, cause):
    touch(tmp_path, *names)
    with pytest.raises(EmorecError, match=cause):
        read_corpus(tmp_path)


@given(st.lists(st.tuples(st.none() | AWKWARD, AWKWARD), unique=True, min_size=2))
@example(
    [
        ("1", "z"),
        ("13", "a"),
        ("1 ", "a"),
        ("1-a", "b"),
        ("1", "a-b"),
        (None, "1-z"),
        ("1", "a/b"),
        ("1", "a+b"),
    ]
)
def test_ids_are_distinct_keys_that_keep_a_speaker_together(pairs):
    speakers = {utterance_id(*pair): pair[0] for pair in pairs}
    assert len(speakers) == len(pairs)
    assert all(is_key(key) and len(key.split()) == 1 for key in speakers)
    runs = [speaker for speaker, _ in itertools.groupby(speakers[key] for key in sorted(speakers))]
    assert len(runs) == len(set(runs))


CLIP = st.tuples(AWKWARD, AWKWARD, st.none() | AWKWARD, st.sampled_from([None, "m", "f"]), st.booleans())


@given(st.dictionaries(AWKWARD, CLIP, min_size=1, max_size=4), st.booleans())
@example(dict.fromkeys(("rm x |", "x:12", "x[0:1]", "x ", "a\nb"), ("s", "sad", None, None, False)), True)
def test_any_text_survives_a_data_directory(rows, has_speakers):
    with tempfile.TemporaryDirectory() as name:
        folder, clips = Path(name), []
        touch(folder, *rows)
        for file, (speaker, emotion, fold, gender, is_segment) in rows.items():
            speaker = speaker if has_speakers else None
            source = Source(str(folder / file), *((0.1, 1 / 3) if is_segment else ()))
            clips.append(Utterance(utterance_id(speaker, file), source, emotion, speaker, gender, fold))
        write_corpus(clips, folder / "data")
        assert read_corpus(folder / "data") == sorted(clips, key=lambda clip: clip.id)
        for value in validate(folder / "data").tables["wav.scp"].values():
            assert "|" not in value and Path(value).is_file()


def test_a_whole_file_among_segments_gets_its_real_end(corpus, tmp_path):
    soundfile.write(tmp_path / "b.wav", np.zeros(12000), 8000)
    clips = corpus("file,emotion,start,end", "a.wav,sad,1,2", "b.wav,sad,,")
    write_corpus(clips, tmp_path / "data")
    assert (tmp_path / "data/segments").read_text().endswith(" 0.0 1.5\n")
    assert read_corpus(tmp_path / "data") == clips


def test_rewriting_removes_only_its_own_stale_tables(clips, tmp_path):
    data = tmp_path / "data"
    write_corpus(clips, data)
    assert (data / "spk2gender").read_text() == "03 m\nZoë=20B f\n"
    touch(data, "feats.scp", "notes")
    plain = [dataclasses.replace(clip, fold=None, gender=None) for clip in clips]
    write_corpus(plain, data)
    assert read_corpus(data) == plain
    names = {file.name for file in data.glob("[!.]*")}
    assert names == {"feats.scp", "notes", "spk2utt", "utt2emo", "utt2spk", "wav.scp"}


def test_a_folder_of_someone_elses_is_not_overwritten(clips, tmp_path):
    with pytest.raises(EmorecError, match="not a corpus that emorec wrote"):
        write_corpus(clips, tmp_path / "sub")
    assert [file.name for file in (tmp_path / "sub").iterdir()] == ["é d.wav"]


@pytest.mark.parametrize("is_first_run", [True, False])
def test_a_kill_at_any_write_leaves_no_mixture_and_a_rerun_mends_it(
    clips, tmp_path, monkeypatch, is_first_run
):
    newer = [dataclasses.replace(clip, emotion="calm", fold=None, split="test") for clip in clips]
    replace = Path.replace
    for allowed in itertools.count():
        data, writes = tmp_path / f"data{allowed}", iter(range(allowed))
        if not is_first_run:
            write_corpus(clips, data)
        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", lambda old, new, writes=writes: (next(writes), replace(old, new)))
            try:
                write_corpus(newer, data)
                break
            except StopIteration, RuntimeError:
                pass
        if (data / "utt2spk").exists():
            assert read_corpus(data) in (clips, newer)
        else:
            with pytest.raises(EmorecError, match="utt2spk: missing"):
                read_corpus(data)
        write_corpus(clips, data)
        assert read_corpus(data) == clips
    assert allowed > 4


def kaldi_dir(folder, **tables):
    for name, text in tables.items():
        (folder / name.replace("_", ".")).write_text(text)
    return folder


def test_a_kaldi_directory_without_speaker_ids(tmp_path, monkeypatch):
    touch(tmp_path, "a b.wav")
    monkeypatch.chdir(tmp_path)
    kaldi_dir(tmp_path, wav_scp="u a b.wav\n", utt2spk="u u\n", utt2emo="u Very Sad\r\n")
    assert read_corpus(tmp_path) == [Utterance("u", Source(str(tmp_path / "a b.wav")), "very sad")]


def test_kaldi_ids_that_do_not_sort_by_speaker_get_new_ones(tmp_path):
    touch(tmp_path, "a.wav")
    kaldi_dir(tmp_path, wav_scp=f"r {tmp_path}/a.wav\n", segments="1 r 0 1\n2 r 1 -1\n")
    clips = read_corpus(kaldi_dir(tmp_path, utt2spk="1 z\n2 y\n", utt2emo="2 sad\n1 glad\n"))
    assert [(clip.id, clip.source.end) for clip in clips] == [("y-2", None), ("z-1", 1.0)]
    write_corpus(clips, tmp_path / "copy")
    assert read_corpus(tmp_path / "copy") == clips


def test_clips_without_speakers_do_not_pass_for_speakers_in_a_combination(corpus, clips, tmp_path):
    write_corpus(clips, tmp_path / "named")
    write_corpus(corpus("file,emotion", "c.wav,sad"), tmp_path / "unnamed")
    combine([validate(tmp_path / "named"), validate(tmp_path / "unnamed")])[0].write(tmp_path / "both")
    assert [clip.speaker for clip in read_corpus(tmp_path / "both")] == ["03", "Zoë B", None]


def test_a_command_needs_allow_pipes(tmp_path):
    kaldi_dir(tmp_path, wav_scp="s-u cat a | cat |\n", utt2spk="s-u s\n", utt2emo="s-u sad\n")
    with pytest.raises(EmorecError, match=r"wav\.scp line 1: .*--allow-pipes"):
        read_corpus(tmp_path)
    clips = read_corpus(tmp_path, Reading(allow_pipes=True))
    assert clips[0].source == Source("cat a | cat", pipe=True)
    write_corpus(clips, tmp_path / "copy")
    assert read_corpus(tmp_path / "copy", Reading(allow_pipes=True)) == clips


def test_a_tables_path_never_becomes_a_command(corpus, tmp_path):
    touch(tmp_path, "echo x |")
    write_corpus(corpus("file,emotion", "echo x |,sad"), tmp_path / "data")
    assert read_corpus(tmp_path / "data", Reading(allow_pipes=True))[0].source == Source(
        str(tmp_path / "echo x |")
    )


def test_a_label_map(tmp_path):
    path = tmp_path / "map.csv"
    path.write_text("From;To\nExcited;Happy\nother;\nexcited ;happy\n")
    assert read_label_map(path) == {"excited": "happy", "other": None}
    path.write_text("from,to\na,b\nA,c\n")
    with pytest.raises(EmorecError, match="line 3: 'a' is already mapped to 'b'"):
        read_label_map(path)
