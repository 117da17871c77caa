import json

import pytest
from parselmouth.praat import call

from emorec.errors import AudioError, EmorecError
from emorec.io.segments import Segment, read_segments, segments_of

TURNS = [(0.5, 2.25, "Ann"), (62.0, 63.5, "Bo")]
FILES = {
    "a.rttm": ";; note\nSPKR-INFO c 1 <NA> <NA> <NA> unknown Ann <NA>\n"
    "SPEAKER c 1 0.5 1.75 <NA> <NA> Ann <NA> <NA>\nSPEAKER c 1 62 1.5 <NA> <NA> Bo <NA> <NA>\n",
    "segments": "u1 c 0.50 2.25\nu2 c 62 63.5\n",
    "a.csv": "Speaker;Begin;End\nAnn;0,5;2,25\nBo;1:02;1:03,5\n",
    "a.tsv": "start_ms\tduration_ms\tspk\n500\t1750\tAnn\n62000\t1500\tBo\n",
    "a.srt": "\ufeff1\r\n00:00:00,500 --> 00:00:02,250\r\n[Ann]: Hi\r\n\r\n"
    "2\r\n00:01:02,000 --> 00:01:03,500\r\n[Bo]: Yes\r\n",
    "a.vtt": "WEBVTT\n\nNOTE x\n\n00:00.500 --> 00:02.250 align:left\n<v Ann>Hi</v>\n\n"
    "id\n00:01:02.000 --> 00:01:03.500\n<v.loud Bo>Yes\n",
    "a.json": json.dumps({"segments": [{"start": a, "end": b, "speaker": who} for a, b, who in TURNS]}),
    "cpp.json": json.dumps(
        {
            "transcription": [
                {"offsets": {"from": a * 1000, "to": b * 1000}, "speaker": c} for a, b, c in TURNS
            ]
        }
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_the_same_turns_under_any_name(name, tmp_path):
    (tmp_path / "utt2spk").write_text("u1 Ann\nu2 Bo\n")
    for path in (tmp_path / name, tmp_path / "turns.txt"):
        path.write_bytes(FILES[name].encode())
        assert [turn[:4] for turn in read_segments(path)] == [(*turn, None) for turn in TURNS]


@pytest.mark.parametrize("form", ["text", "short text"])
def test_a_textgrid_from_praat_has_a_tier_for_each_speaker(form, tmp_path):
    grid = call("Create TextGrid", 0, 70, "Ann Bo words marks", "marks")
    for tier, (start, end, _) in enumerate([*TURNS, TURNS[0]], 1):
        call(grid, "Insert boundary", tier, start)
        call(grid, "Insert boundary", tier, end)
        call(grid, "Set interval text", tier, 2, "żółć")  # Praat then writes UTF-16.
    call(grid, f"Save as {form} file", str(tmp_path / "a.TextGrid"))
    assert [turn[:3] for turn in read_segments(tmp_path / "a.TextGrid")] == TURNS


def test_an_rttms_channels_count_where_they_vary(tmp_path):
    (tmp_path / "a.rttm").write_text(FILES["a.rttm"].replace("c 1 62", "c 2 62"))
    assert [turn.channel for turn in read_segments(tmp_path / "a.rttm")] == [1, 2]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.rttm", "SPEAKER c 1 x"),
        ("a.rttm", "SPEAKER c 1 nan 1 <NA> <NA> a"),
        ("segments", "u c 2.0 1.0"),
        ("a.json", '{"text": ""}'),
        ("a.TextGrid", "nothing"),
        ("a.srt", ""),
        ("a.csv", "who,what\na,b\n"),
    ],
)
def test_a_faulty_file_is_named(name, text, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(EmorecError, match=name):
        read_segments(tmp_path / name)


def test_turns_go_to_the_recording_that_they_name():
    turns = [Segment(0, 1, recording=name) for name in ("one", "x/two.wav", "y/two.wav", "3.1")]
    for file, turn in zip(("d/one.flac", "/d/x/two.wav", "y/two.wav", "3.1.wav"), turns):
        assert segments_of(file, turns) == [turn]
    assert segments_of("other.wav", turns[:1]) == turns[:1]
    for file, given in (("other.wav", turns[:1]), ("z/two.wav", turns)):
        with pytest.raises(AudioError, match="name no recording"):
            segments_of(file, given, is_only_file=False)
