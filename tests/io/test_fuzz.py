"""Damaged copies of each format that emorec parses itself give a result or a clear error, and nothing else.

EMOREC_FUZZ sets the number of copies, for a longer search.
"""

import json
import os
import random
import re
import shutil
import struct

import numpy as np
import pytest

from emorec.config.experiment import read_experiment
from emorec.config.options import read_feature_set
from emorec.errors import EmorecError
from emorec.io.archives import read_ark, read_entries, read_scp, write_archive
from emorec.io.audio import Source, read_audio
from emorec.io.corpus import Reading, read_corpus, read_label_map
from emorec.io.kaldi_gmm import read_diag_gmm, write_diag_gmm
from emorec.io.segments import read_segments

COPIES = int(os.environ.get("EMOREC_FUZZ", "60"))
TOKENS = [
    *(
        b"",
        b" ",
        b"\0",
        b"\xff",
        b"\n",
        b"\r",
        b"\t",
        b'"',
        b",",
        b"{",
        b"[]",
        b"{}",
        b"null",
        b"true",
        b"-1",
        b"0",
    ),
    *(b"1e999", b"nan", b"inf", b"NaN", b"9" * 30, b"9" * 5000, b"1:2:3:4", b"..", b"/", b"=", b"x" * 300),
    *("²".encode(), "٣".encode(), "İ".encode(), b"\xff\xff\xff\x7f", b"\\ud800"),
]
REGION = {"from_name": "label", "type": "labels", "value": {"start": 0.1, "end": 0.6, "labels": ["sad"]}}
CHOICE = {"from_name": "emotion", "type": "choices", "value": {"choices": ["sad"]}}
KALDI = {
    "wav.scp": "a a.wav\nb wav.ark:2\n",
    "segments": "u1 a 0.1 0.6 0\nu2 b 0.0 -1 0\n",
    "utt2spk": "u1 s1\nu2 s2\n",
    "utt2emo": "u1 sad\nu2 angry\n",
    "spk2gender": "s1 m\ns2 f\n",
    "utt2channel": "u1 1\nu2 1\n",
}


def task(result):
    return json.dumps(
        [{"data": {"audio": "a.wav"}, "annotations": [{"completed_by": 1, "result": [result]}]}]
    )


def rated(path):
    return read_corpus(path, Reading(targets="arousal"))


def audio(path):
    return read_audio(Source(str(path)))


TEXTS = {
    "table.csv": (
        read_corpus,
        "file,emotion,speaker,start,end,channel,split,gender\n"
        "a.wav,sad,s1,0.1,00:00:00.6,1,1,m\nb.wav,angry,s2,0 days 00:00:00.1,,1,2,f\n",
    ),
    "offsets.csv": (read_corpus, "id;label;offset;duration;fold\na;sad;0,1;0,5;1\nb;angry;0;0,6;2\n"),
    "votes.csv": (read_corpus, "file,anger,sadness,neutral\na.wav,3,1,0\nb.wav,0,2,5\n"),
    "raters.csv": (read_corpus, "file,rater,emotion\na.wav,1,sad\na.wav,2,sad\nb.wav,1,angry\n"),
    "numbers.csv": (rated, "file,arousal_1,arousal_2\na.wav,1.5,2\nb.wav,-3,4\n"),
    "lines.jsonl": (
        read_corpus,
        '{"audio_filepath": "a.wav", "offset": 0.1, "duration": 0.5, "label": "sad"}\n' * 2,
    ),
    "regions.json": (read_corpus, task(REGION)),
    "choices.json": (read_corpus, task(CHOICE)),
    "a.txt": (read_corpus, "0.100000\t0.400000\tsad\n0.400000\t0.700000\tangry\n"),
    "map.csv": (read_label_map, "from,to\nsad,low\nangry,\n"),
    "turns.rttm": (
        read_segments,
        "SPEAKER a 1 0.1 0.5 <NA> <NA> s1 <NA> <NA>\nSPEAKER a 2 1 2 <NA> <NA> s2 <NA>\n",
    ),
    "turns.json": (read_segments, '{"segments": [{"start": 0.1, "end": 2, "speaker": "A"}]}'),
    "turns.srt": (read_segments, "1\n00:00:01,000 --> 00:00:02,500\n[Anna]: Hello\n"),
    "turns.csv": (read_segments, "start,end,speaker,channel\n0.1,1:02.5,A,1\n"),
    "set.conf": (
        lambda path: read_feature_set(path.stem, [path.parent]),
        "--type=mfcc\n--deltas=2  # why\n--warps=0.9,1\n--rasta=true\n",
    ),
    "study.toml": (
        lambda path: read_experiment(str(path)),
        'final = "b"\ndata = "all"\n[systems]\nb = { model = "fusion", scores = ["a"] }\n'
        'a = { features = "mfcc", model = "ml", components = [2, 4], augment = "noise" }\n',
    ),
    "text.dubm": (
        read_diag_gmm,
        "<DiagGMM>\n<WEIGHTS> [ 1 ]\n<MEANS_INVVARS> [\n 1 2 ]\n<INV_VARS> [\n 1 2 ]\n</DiagGMM>",
    ),
}
BINARIES = {
    "feats.ark": lambda path: list(read_ark(path)),
    "feats.scp": lambda path: list(read_entries(read_scp(path).values())),
    "binary.dubm": read_diag_gmm,
    "short.wav": audio,
    "short.sph": audio,
}
READERS = {name: reader for name, (reader, _) in TEXTS.items()} | BINARIES
READERS |= {
    f"kaldi/{name}": lambda path: [read_audio(u.source) for u in read_corpus(path.parent)] for name in KALDI
}


@pytest.fixture
def folder(rows, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "kaldi").mkdir()
    for name, row in zip("ab", rows):
        shutil.copy(row["file"], tmp_path / f"{name}.wav")
    (tmp_path / "wav.ark").write_bytes(b"b " + (tmp_path / "b.wav").read_bytes())
    for name, (_, text) in TEXTS.items():
        (tmp_path / name).write_text(text)
    for name, text in KALDI.items():
        (tmp_path / "kaldi" / name).write_text(text)
    write_archive(tmp_path / "feats.ark", [("a", np.ones((2, 2))), ("b", np.ones(2, np.float32))])
    write_diag_gmm(tmp_path / "binary.dubm", np.ones(1), np.zeros((1, 2)), np.ones((1, 2)))
    header = struct.pack(
        "<4sI8sIHHIIHH4sI", b"RIFF", 76, b"WAVEfmt ", 16, 1, 1, 8000, 16000, 2, 16, b"data", 40
    )
    (tmp_path / "short.wav").write_bytes(header + bytes(range(40)))
    fields = "sample_count -i 20\nsample_rate -i 8000\nchannel_count -i 1\nsample_n_bytes -i 2\n"
    sphere = f"NIST_1A\n   1024\n{fields}sample_byte_format -s2 01\nend_head\n"
    (tmp_path / "short.sph").write_bytes(sphere.encode().ljust(1024) + bytes(range(40)))
    return tmp_path


def damaged(content, rng):
    for _ in range(rng.choice([1, 1, 2, 3])):
        words = re.finditer(
            rb'[\w.]+|"[^"]*"|\[[^][]*\]|\{[^{}]*\}' if rng.random() < 0.3 else rb"[\w.]+", content
        )
        start = rng.randrange(len(content) + 1)
        anywhere = start, start + rng.choice([0, 1, 4, 1000])
        start, end = (
            rng.choice([word.span() for word in words] or [anywhere]) if rng.random() < 0.7 else anywhere
        )
        content = content[:start] + rng.choice([*TOKENS, content[start:end] * 2]) + content[end:]
    return content


def refusals(name, path, copies):
    assert READERS[name](path) is not None
    refused = 0
    for copy in copies:
        path.write_bytes(copy)
        try:
            READERS[name](path)
        except EmorecError, OSError:  # Commands print both as one line.
            refused += 1
        except Exception as error:
            error.add_note(f"The file held {copy[:400]!r}")
            raise
    return refused


@pytest.mark.parametrize("name", READERS)
def test_damaged_files(name, folder):
    content, rng = (folder / name).read_bytes(), random.Random(name)
    assert refusals(name, folder / name, (damaged(content, rng) for _ in range(COPIES)))


@pytest.mark.full
@pytest.mark.parametrize("name", READERS)
def test_each_token_in_place_of_each_word(name, folder):
    content = (folder / name).read_bytes()
    spans = [word.span() for word in re.finditer(rb"[\w.]+", content)]
    assert refusals(
        name, folder / name, (content[:a] + token + content[b:] for a, b in spans for token in TOKENS)
    )


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("study.toml", "4", "9" * 5000),
        ("feats.scp", "ark:", "ark:" + "9" * 5000),
        ("table.csv", "0 days", "9" * 5000 + " days"),
        ("table.csv", "0 days 00:00:00.1", "9" * 5000),
        ("votes.csv", "file,anger,sadness,neutral\na.wav,3", "x\nx," + "9" * 5000),
        ("regions.json", "0.1", "[]"),
        ("choices.json", '{"choices": ["sad"]}', "null"),
    ],
    ids=lambda value: value[:12],
)
def test_what_a_longer_search_found(name, old, new, folder):
    path = folder / name
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(EmorecError, match=name):
        READERS[name](path)


def test_a_manifest_whose_records_share_no_key_is_refused(tmp_path):
    (tmp_path / "wide.jsonl").write_text("".join(f'{{"key{n}": 1}}\n' for n in range(5000)))
    with pytest.raises(EmorecError, match=r"wide\.jsonl: the limit for a table"):
        read_corpus(tmp_path / "wide.jsonl")
