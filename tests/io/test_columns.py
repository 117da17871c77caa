"""Columns that change which audio, or which split, a row means."""

import numpy as np
import pytest
import soundfile

from emorec.errors import EmorecError
from emorec.io.audio import read_audio
from emorec.io.corpus import Reading, read_corpus, write_corpus
from emorec.io.kaldi.checks import validate
from emorec.io.kaldi.datadir import combine

LEFT, RIGHT = 0.25, -0.5


@pytest.fixture
def corpus(tmp_path):
    soundfile.write(tmp_path / "call.wav", np.tile([LEFT, RIGHT], (80000, 1)), 8000)
    for name in "abc":
        soundfile.write(tmp_path / f"{name}.wav", np.zeros(16000), 8000)

    def read(header, *rows):
        lines = [f"emotion;file;{header}", *(f"class{number};{row}" for number, row in enumerate(rows))]
        (tmp_path / "table.csv").write_text("\n".join(lines))
        return sorted(read_corpus(tmp_path / "table.csv"), key=lambda clip: clip.emotion)

    return read


def heard(clips):
    return [read_audio(clip.source)[0][0].tolist() for clip in clips]


@pytest.mark.parametrize("names", ["1 2", "A b", "Left RIGHT", "L R", "0 1", "ch1 ch2", "1.0 2.0"])
def test_each_side_of_a_call_is_a_clip(corpus, tmp_path, names):
    clips = corpus("Channel", *(f"call.wav;{name}" for name in [*names.split(), ""]))
    assert heard(clips) == [[LEFT], [RIGHT], [LEFT, RIGHT]]
    write_corpus(clips, tmp_path / "data")
    assert set(read_corpus(tmp_path / "data")) == set(clips)
    write_corpus(corpus("note", "a.wav;"), tmp_path / "mono")
    combine([validate(tmp_path / "data"), validate(tmp_path / "mono")])[0].write(tmp_path / "both")
    assert set(read_corpus(tmp_path / "both")) > set(clips)


def test_the_channel_of_a_mono_file_only_tells_its_origin(corpus):
    assert len(heard(corpus("channel", "a.wav;A", "b.wav;B", "c.wav;phone"))) == 3


@pytest.mark.parametrize(
    "tables",
    [
        {"wav.scp": "r {0}", "segments": "u r 0 1 0\nv r 0 1 1"},
        {"wav.scp": "r {0}", "segments": "u r 0 1 A\nv r 0 1 B"},
        {"wav.scp": "u {0}\nv {0}", "reco2file_and_channel": "u call A\nv call B"},
        {"wav.scp": "u cat {0} |\nv cat {0} |", "reco2file_and_channel": "u call 1\nv call 2"},
        {"wav.scp": "u {0}\nv {0}", "utt2channel": "u left\nv right"},
        {"wav.scp": "u {1}\nv cat {2} |", "reco2file_and_channel": "u call A\nv call B"},
    ],
)
def test_channels_in_a_kaldi_directory(corpus, tmp_path, tables):
    files = [tmp_path / f"{name}.wav" for name in ("call", "left", "right")]
    soundfile.write(files[1], np.full(8000, LEFT), 8000)
    soundfile.write(files[2], np.full(8000, RIGHT), 8000)
    for name, text in (tables | {"utt2spk": "u s\nv t", "utt2emo": "u sad\nv glad"}).items():
        (tmp_path / name).write_text(text.format(*files))
    assert heard(read_corpus(tmp_path, Reading(allow_pipes=True))) == [[LEFT], [RIGHT]]


@pytest.mark.parametrize(
    ("header", "times"),
    [
        ("Begin Time;End Time", "1.5;3.25"),
        ("Begin Time - ss.msec;End Time - ss.msec;Duration - ss.msec", "1.5;3.25;1.75"),
        (
            "Begin Time - hh:mm:ss.ms;Begin Time - msec;Begin Time - PAL;"
            "End Time - hh:mm:ss.ms;End Time - msec",
            "00:00:01.500;1500;00:00:01:12;00:00:03.250;3250",
        ),
        ("start_ms;end_ms", "1500;3250"),
        ("Start (ms);Duration (s)", "1500;1.75"),
        ("offset;duration", "1.5;1.75"),
        ("onset;offset", "1.5;3.25"),
        ("tmin;tmax", "1.5;3.25"),
        ("segment_start;segment_end", "1.5;3.25"),
        ("StartTimeInSeconds;stop_sec", "1.5;3.25"),
        ("start;end;clip_start;weekend", "1.5;3.25;7;1"),
    ],
)
def test_times_under_other_names(corpus, header, times):
    [clip] = corpus(header, f"call.wav;{times}")
    assert (clip.source.start, clip.source.end) == (1.5, 3.25)


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("duration;length;channels;n_channel", "10;10;2;2"),
        ("from;to", "+4930123;anna"),
        ("pitch_dct0;pitch_dct1", "1;2"),
        ("subset;status;vocal channel", "scripted;valid;speech"),
        ("recording_start;recording_end", "2024-01-02 10:00;2024-01-02 10:05"),
        ("start;end;channel;partition", ";;;"),
    ],
)
def test_other_columns_change_nothing(corpus, header, cells):
    assert corpus(header, f"call.wav;{cells}") == corpus("note", "call.wav;")


@pytest.mark.parametrize(
    ("header", "rows", "cause"),
    [
        ("channel", ["agent", "customer"], "the channel is 'agent'"),
        ("channel", ["0", "1", "2"], "the channel is '2', counted from 0"),
        ("side", ["A", "B"], "'side' seems to name channels"),
        ("start_sample;end_sample", ["0;300"], "'start_sample' is not in a unit of time"),
        ("start_ms;end", ["100;300"], "states its unit"),
        ("begin;end", ["100;300"], "'begin' and 'end' lie past the end"),
        ("clip_start;turn_start;end", ["1;2;3"], "give different times"),
        ("start;end;offset", ["1;2;3"], "could each be the start"),
        ("speech_start;speech_end", ["1;2"], "'speech_start' and 'speech_end' seem to hold times"),
        ("from;to", ["1;2"], "'from' and 'to' seem"),
        ("timestamp", ["0:01 - 0:03"], "'timestamp' seems"),
        ("offset", ["2"], "'offset' is only one"),
        ("partition", ["1"], "the partition is '1'"),
        ("is_test", ["True"], "'is_test' seems to mark a split"),
        ("channel;cv1;cv2", ["1;train;test", "2;test;train"], "'cv1' and 'cv2' could each be the split"),
    ],
)
def test_a_column_that_cannot_be_used_is_named(corpus, header, rows, cause):
    with pytest.raises(EmorecError, match=cause):
        corpus(header, *(f"call.wav;{row}" for row in rows))


def test_times_of_clips_that_are_already_cut(corpus):
    """As in MELD. The first row alone would pass for a stretch of its file."""
    rows = ["a.wav;00:00:00,400;00:00:02,400", "b.wav;00:05:10,000;00:05:12,100", "c.wav;0:07:00,0;0:07:01,9"]
    assert corpus("StartTime;EndTime", *rows) == corpus("x;y", *rows)


@pytest.mark.parametrize(
    "header", ["Split_Set", "partition", "subset", "Usage", "fold", "corpus", "Teilmenge"]
)
@pytest.mark.parametrize("values", ["Train Development Test1", "training eval test_2", "train dev eval"])
def test_splits_under_other_names(corpus, header, values):
    clips = corpus(header, *(f"{file}.wav;{value}" for file, value in zip("abc", values.split())))
    assert [(c.split, c.fold, c.corpus) for c in clips] == [
        (s, None, None) for s in ("train", "train", "test")
    ]
