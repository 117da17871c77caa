"""Corpora in the forms that people have. Each holds the same 12 clips: 2 speakers, 3 classes, 2 takes."""

import csv
import itertools
import json

import kaldiio
import numpy as np
import pandas as pd
import praatio.textgrid
import pympi
import pytest
import soundfile

from emorec.data.corpora import prepare_data_dir, read_corpora
from emorec.errors import EmorecError
from emorec.io.audio import read_audio
from emorec.io.corpus import Reading, read_corpus, write_corpus

CLIPS = [
    (n, *pair) for n, pair in enumerate(itertools.product(("03", "08"), ("anger", "neutral", "sad") * 2))
]
PLAIN = [("file", "speaker", "emotion"), *((f"wav/{n}.wav", s, e) for n, s, e in CLIPS)]


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("talk.wav", np.repeat(np.arange(12) / 64, 8000), 8000)


@pytest.fixture
def read(tmp_path):
    """Writes the clips under a template of their names, and a table. Each clip's samples are its number."""

    def run(rows=None, audio="wav/{n}.wav", name="t.csv", delimiter=",", **options):
        for n, s, e in CLIPS:
            path = tmp_path / audio.format(n=n, s=s, e=e, take=n % 6)
            path.parent.mkdir(parents=True, exist_ok=True)
            soundfile.write(path, np.full(8000, n / 64), 8000)
        if rows:
            with (tmp_path / name).open("w", newline="") as file:
                csv.writer(file, delimiter=delimiter).writerows(rows)
        return read_corpora([tmp_path / name], (), Reading(**options))

    return run


def heard(clips):
    levels = [np.unique(read_audio(clip.source)[0]).item() for clip in clips]
    return sorted((round(64 * level), clip.speaker, clip.emotion) for level, clip in zip(levels, clips))


def test_msp_podcast(read):
    rows = [("FileName", "EmoClass", "EmoAct", "EmoVal", "SpkrID", "Split_Set")]
    rows += [(f"{n}.wav", e, n / 2, 4, s, "Train" if s == "03" else "Test1") for n, s, e in CLIPS]
    with pytest.raises(EmorecError, match=r"looked for from .*--audio-dir"):
        read(rows)
    assert heard(read(rows, audio_dir="wav")) == CLIPS
    clip = read(rows, audio_dir="wav", targets="arousal,valence")[1]
    assert (clip.values, clip.split) == ((("arousal", 0.5), ("valence", 4)), "train")


def test_meld(read):
    rows = [("Speaker", "Emotion", "Sentiment", "Dialogue_ID", "Utterance_ID", "StartTime", "EndTime")]
    rows += [(s, e, "negative", 7, n, "00:05:00,000", "00:05:01,000") for n, s, e in CLIPS]
    assert heard(read(rows, "cut/dia7_utt{n}.wav", audio_dir="cut")) == CLIPS
    assert heard(read(rows, columns="file=cut/dia{Dialogue_ID}_utt{Utterance_ID}.wav")) == CLIPS


def test_columns_by_name_and_template(read):
    rows = [("video_id", "clip_id", "who", "Labels"), *((s, n, s, e) for n, s, e in CLIPS)]
    with pytest.raises(EmorecError, match="--column file=NAME"):
        read(rows)
    columns = {"file": "a/{video_id}/{clip_id:03}", "speaker": "Who"}
    assert heard(read(rows, "a/{s}/{n:03}.flac", columns=columns)) == CLIPS
    with pytest.raises(EmorecError, match="no column named 'whom'"):
        read(rows, columns=columns | {"speaker": "whom"})


@pytest.mark.parametrize("start", ["/content/drive/c/", "D:\\study\\c\\", "s3://bucket/", ""])
def test_paths_of_another_machine(read, tmp_path, start):
    rows = [PLAIN[0], *((f"{start}{s}/take{n % 6}.wav", s, e) for n, s, e in CLIPS)]
    assert heard(read(rows, "c/{s}/take{take}.wav", audio_dir=".")) == CLIPS
    with pytest.raises(EmorecError, match=r"could be .*03/take0.* or .*08/take0"):
        read([PLAIN[0], ("take0", "03", "sad")], audio_dir=".")
    (tmp_path / "c/08/take0.wav").unlink()
    with pytest.raises(EmorecError, match="line 8: no such file"):
        read(rows, audio_dir=".")


@pytest.mark.parametrize(
    "row", [("wav/no.wav", "03", "sad"), ("talk.wav", "03", ""), ("talk.wav", "03", "n/a")]
)
def test_one_bad_row(read, tmp_path, row):
    with pytest.raises(EmorecError, match=r"(?s)line 14.*--skip-bad"):
        read([*PLAIN, row])
    prepare_data_dir(tmp_path / "data", [tmp_path / "t.csv"], (), Reading(skip_bad=True))
    assert heard(read_corpus(tmp_path / "data")) == CLIPS
    [line] = (tmp_path / "data/skipped").read_text().splitlines()
    assert "t.csv: line 14: " in line


def test_a_damaged_file(read, tmp_path, caplog):
    (tmp_path / "cut.wav").write_bytes((tmp_path / "talk.wav").read_bytes()[:9000])
    read([*PLAIN, ("cut.wav", "03", "sad")])
    assert "line 14" in caplog.text
    assert heard(read(skip_bad=True)) == CLIPS


@pytest.mark.parametrize(
    ("audio", "pattern"),
    [
        ("c/{s}/{e}/{s}_{n}.wav", None),
        ("c/{s}_{e}/{s}_word{n}_{e}.wav", None),
        ("c/{s}/{e}/train/{n}.wav", "{speaker}/{emotion}/*"),
        ("c/Actor_{s}/03-01-{e}-{n}-{s}.wav", "Actor_{speaker}/*-*-{emotion}-*"),
        ("c/x/{s}_a_b{n}_{e}.wav", "{speaker}_*_{emotion}.wav"),
    ],
)
def test_labels_in_paths(read, audio, pattern):
    if pattern:
        with pytest.raises(EmorecError, match="--pattern"):
            read(None, audio, "c")
    assert heard(read(None, audio, "c", pattern=pattern)) == CLIPS


def test_manifests_and_frames(read, tmp_path):
    read(PLAIN)
    nemo = [
        {"audio_filepath": "talk.wav", "offset": n, "duration": 1.0, "label": e, "speaker": s}
        for n, s, e in CLIPS
    ]
    emobox = [
        {"key": n, "wav": f"wav/{n}.wav", "length": 1, "emo": e, "channel": 1, "speaker": s}
        for n, s, e in CLIPS
    ]
    for text in ("\n".join(map(json.dumps, nemo)), json.dumps(emobox, indent=1)):
        (tmp_path / "m.json").write_text(text)
        assert heard(read(name="m.json")) == CLIPS
    times = [
        ("talk.wav", pd.Timedelta(n, "s"), pd.Timedelta(n + 1, "s") if n < 11 else pd.NaT) for n in range(12)
    ]
    frame = pd.DataFrame(
        CLIPS, pd.MultiIndex.from_tuples(times, names=["file", "start", "end"]), ["n", *PLAIN[0][1:]]
    )
    frame.to_csv("t.csv")
    assert heard(read_corpora([frame])) == heard(read()) == CLIPS


def test_label_studio(read, tmp_path):
    file, regions = (
        "/data/upload/1/0a1b2c3d-talk.wav",
        [{"start": n, "end": n + 1, "labels": [e]} for n, _, e in CLIPS],
    )
    result = [{"from_name": "label", "type": "labels", "value": region} for region in regions]
    task = {"data": {"audio": file}, "annotations": [{"completed_by": 1, "result": result}]}
    (tmp_path / "m.json").write_text(json.dumps([task]))
    short = read([("annotator", "audio", "id", "label"), (1, file, 5, json.dumps(regions))], audio_dir=".")
    assert heard(short) == heard(read(name="m.json", audio_dir=".")) == [(n, None, e) for n, _, e in CLIPS]


def test_annotations(read, tmp_path):
    times = [[x for t in (n, n + 1, 1) for x in (f"00:00:{t:02}.000", float(t))] for n in range(12)]
    rows = [(f"emotion@{s}", s, *times[n], e) for n, s, e in CLIPS]
    assert heard(read(rows, name="talk.txt", delimiter="\t")) == CLIPS
    rows = [
        ("Begin Time - ss.msec", "End Time - ss.msec", *PLAIN[0][1:]),
        *((n, n + 1, s, e) for n, s, e in CLIPS),
    ]
    assert heard(read(rows, name="talk.tsv", delimiter="\t")) == CLIPS
    audacity = read([(f"{n:f}", f"{n + 1:f}", e) for n, _, e in CLIPS], name="talk.txt", delimiter="\t")
    assert heard(audacity) == [(n, None, e) for n, _, e in CLIPS]
    grid, eaf = praatio.textgrid.Textgrid(), pympi.Eaf()
    grid.addTier(praatio.textgrid.IntervalTier("Emotion", [(n, n + 1, e) for n, _, e in CLIPS]))
    grid.addTier(praatio.textgrid.IntervalTier("speaker", [(0, 6, "03"), (6, 12, "08")]))
    grid.save("talk.TextGrid", "long_textgrid", True)
    for speaker in ("03", "08"):
        eaf.add_tier(f"emotion@{speaker}", part=speaker)
    for n, s, e in CLIPS:
        eaf.add_annotation(f"emotion@{s}", 1000 * n, 1000 * n + 1000, e)
    eaf.to_file("talk.eaf")
    assert heard(read(name="talk.TextGrid")) == heard(read(name="talk.eaf")) == heard(read(name=".")) == CLIPS


@pytest.mark.parametrize(("marks", "tested"), [("000000001122", 2), ("111111111000", 3)])
def test_numbered_splits(read, caplog, marks, tested):
    clips = read([(*row, mark) for row, mark in zip(PLAIN, ["split", *marks])])
    assert sum(clip.split == "test" for clip in clips) == tested
    assert f"{marks[-1]} is test" in caplog.text


VOTES = {"wav/0.wav": ["sad", "sad", "anger"], "wav/1.wav": ["sad", "neutral", "anger"]}
COUNTS = [(file, *map(votes.count, ("anger", "neutral", "sad"))) for file, votes in VOTES.items()]


@pytest.mark.parametrize(
    "rows",
    [
        [("file", "WorkerID", "EmoClass_Major"), *((f, n, x) for f in VOTES for n, x in enumerate(VOTES[f]))],
        [("file", "Rater 1", "Rater 2", "Rater 3"), *((file, *votes) for file, votes in VOTES.items())],
        [("file", "Anger", "Neutral", "Sad"), *COUNTS],
        [("file", "n_anger", "n_neutral", "n_sad"), *COUNTS],
    ],
)
def test_votes(read, tmp_path, rows):
    clips = read(rows)
    assert [(clip.emotion, dict(clip.votes)) for clip in clips] == [
        ("sad", {"anger": 1, "sad": 2}),
        ("", {"anger": 1, "neutral": 1, "sad": 1}),
    ]
    write_corpus(clips, tmp_path / "data")
    assert read_corpus(tmp_path / "data") == clips
    (tmp_path / "map.csv").write_text("from,to\nanger,negative\nsad,negative\n")
    assert [clip.emotion for clip in read(label_map="map.csv")] == ["negative"] * 2


@pytest.mark.parametrize(
    "cells", [["sad", "sad", "calm"], ["sad;sad;calm"], ["['sad', 'calm', 'sad']"], ['{"sad": 2, "calm": 1}']]
)
def test_votes_in_one_column(read, cells):
    [clip] = read([("file", "emotion"), *(("talk.wav", cell) for cell in cells)], columns="votes=emotion")
    assert (clip.emotion, clip.votes) == ("sad", (("calm", 1), ("sad", 2)))


def test_times_by_name(read):
    rows = [("file", "emotion", "in_ms", "out_ms", "start"), ("talk.wav", "sad", 2000, 3000, 9)]
    assert heard(read(rows, columns={"start": "in_ms", "end": "out_ms"})) == [(2, None, "sad")]
    assert not read(columns="start=")[0].source.is_segment
    with pytest.raises(EmorecError, match="line 3: the offset is empty"):
        read([("file", "emotion", "offset", "duration"), ("talk.wav", "a", 1, 1), ("talk.wav", "b", "", 1)])


@pytest.mark.parametrize("delimiter", ",;\t")
def test_however_it_was_saved(read, delimiter):
    header, rows = ("FileName", "Anger", "Neutral", "Sad"), [(file[4:-4], *n) for file, *n in COUNTS]
    expected = read([header, *rows], audio_dir="wav")
    untidy = [["Listening test, day 2"], [], list(map(str.upper, header)), rows[1], [""] * 4, rows[0]]
    assert read(untidy, delimiter=delimiter, audio_dir="wav") == expected


def test_a_consensus_stays_and_carries_votes_on_request(read):
    rows = [("fileName", "A", "N", "S", "emoVote"), (*COUNTS[0], "A"), (*COUNTS[1], "A:N:S")]
    assert [(clip.emotion, clip.votes) for clip in read(rows, skip_bad=True)] == [("a", ())]
    assert [(clip.emotion, len(clip.votes)) for clip in read(columns="votes=A,N,S")] == [("a", 2), ("", 3)]


def test_numbers_are_averaged_over_raters(read, tmp_path):
    by_row = read(
        [("file", "rater", "act"), ("talk.wav", "a", 1), ("talk.wav", "b", "2,5")], targets="arousal"
    )
    assert by_row == read([("file", "arousal_1", "arousal_2"), ("talk.wav", 1, 2.5)], targets="arousal")
    assert by_row[0].values == (("arousal", 1.75),)
    write_corpus(by_row, tmp_path / "data")
    assert read_corpus(tmp_path / "data", Reading(targets="arousal")) == by_row
    with pytest.raises(EmorecError, match="line 2: the arousal is 'high'"):
        read([("file", "arousal"), ("talk.wav", "high")], targets="arousal")


@pytest.mark.parametrize("options", [{}, {"write_function": "soundfile"}])
def test_recordings_in_an_archive(tmp_path, options):
    with kaldiio.WriteHelper("ark,scp:x.ark,wav.scp", **options) as writer:
        for n, s, _ in CLIPS:
            writer(f"{s}-{n}", (8000, np.full(8000, 512 * n, np.int16)))
    (tmp_path / "utt2spk").write_text("".join(f"{s}-{n} {s}\n" for n, s, _ in CLIPS))
    (tmp_path / "utt2emo").write_text("".join(f"{s}-{n} {e}\n" for n, s, e in CLIPS[1:]))
    clips = read_corpus(tmp_path, Reading(skip_bad=True))
    write_corpus(clips, tmp_path / "data")
    assert heard(read_corpus(tmp_path / "data")) == CLIPS[1:] and len(clips.skipped) == 1
