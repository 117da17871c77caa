import csv
import io
import json
import os
import pty
import select
import shutil
import subprocess
import sys

import numpy as np
import parselmouth
import pytest
import soundfile
import soxr
from parselmouth.praat import call

import emorec
from recipes import ENVIRONMENT, probabilities, run


def parsed(output):
    return list(csv.DictReader(io.StringIO(output)))


def test_predict_gives_every_input_a_status_and_the_numbers_of_python(command, model_file, rows, tmp_path):
    (tmp_path / "in/sub").mkdir(parents=True)
    (tmp_path / "hollow").mkdir()
    good = shutil.copy(rows[0]["file"], tmp_path / "in/sub/é $(x), 'a'.wav")
    (tmp_path / "in/empty.wav").touch()
    soundfile.write(tmp_path / "in/silent.wav", np.zeros(8000), 8000)
    code, output, errors = command("predict", model_file, tmp_path / "in", "absent.wav", tmp_path / "hollow")
    table = parsed(output)
    assert code == 1
    assert output.startswith("file,start,end,status,emotion,p_angry,p_neutral,p_sad")
    assert [row["status"] for row in table] == ["error", "no_speech", "ok", "error", "error"]
    assert all(name in errors for name in ("empty.wav", "absent.wav", "hollow"))
    (python,) = emorec.load(model_file).predict(good)
    np.testing.assert_allclose(probabilities(table)[2], list(python.probabilities.values()), atol=1e-6)
    code, output, _ = command("predict", model_file, good)
    assert (code, parsed(output)) == (0, [table[2]])


def test_predict_takes_priors_and_draws_a_timeline(command, model_file, rows, tmp_path):
    soundfile.write(
        tmp_path / "long.wav", np.concatenate([soundfile.read(r["file"])[0] for r in rows[:12]]), 16000
    )
    options = ["--priors", "angry=0,neutral=1,sad=0", "--timeline", tmp_path / "t.png"]
    code, output, _ = command("predict", model_file, tmp_path / "long.wav", *options)
    assert code == 0
    assert len(parsed(output)) > 6
    assert {row["emotion"] for row in parsed(output) if row["status"] == "ok"} == {"neutral"}
    assert (tmp_path / "t.png").read_bytes().startswith(b"\x89PNG")


def test_predict_keeps_slow_and_unfree_libraries_out(model_file, rows):
    imported = run(sys.executable, "-X", "importtime", "-m", "emorec", "predict", model_file, rows[0]["file"])
    names = {line.rsplit("|", 1)[-1].strip() for line in imported.stderr.splitlines()}
    assert "h5py" in names
    assert not names & {"kaldiio", "librosa", "sklearn", "matplotlib", "torch", "scipy.signal"}
    assert not names & {"av", "fastapi", "jinja2", "joblib", "praatio", "pysubs2"}


def test_a_terminal_gets_a_progress_bar_and_a_pipe_does_not(model_file, rows):
    arguments = [sys.executable, "-m", "emorec", "predict", model_file, *[rows[0]["file"]] * 2]
    reader, terminal = pty.openpty()
    environment = ENVIRONMENT | {"TQDM_NCOLS": "80", "TQDM_NROWS": "24"}
    subprocess.run(arguments, stdout=subprocess.DEVNULL, stderr=terminal, check=True, env=environment)
    os.write(terminal, b"end")
    assert b"labelling" in os.read(reader, 10000)
    assert run(*arguments).stderr == ""


def test_jobs_give_the_same_rows_in_the_same_order(command, model_file, rows, call_file):
    files = [call_file, "absent.wav", *(row["file"] for row in rows[:6])]
    arguments = ["predict", model_file, *files, "--classes", "sad,angry"]
    done = subprocess.run(
        [sys.executable, "-m", "emorec", *arguments, "--nj", "2"],
        capture_output=True,
        text=True,
        env=ENVIRONMENT,
    )
    assert (done.returncode, done.stdout, done.stderr) == command(*arguments)
    assert done.stdout.startswith("file,start,end,status,emotion,p_angry,p_sad,channel,speaker,unfamiliar\n")


@pytest.fixture(params=["model_file", "numbers_file"])
def either_model(request):
    return request.getfixturevalue(request.param)


def test_every_format_says_the_same(command, either_model, call_file, tmp_path):
    table = parsed(command("predict", either_model, call_file)[1])
    for name in ("rows.jsonl", "rows.TextGrid"):
        options = ["--out", tmp_path / name, "--timeline", tmp_path / "t.svg"]
        assert command("predict", either_model, call_file, *options) == (0, "", "")
    lines = list(map(json.loads, (tmp_path / "rows.jsonl").read_text().splitlines()))
    assert len(lines) == len(table)
    for line, row in zip(lines, table):
        assert list(line) == list(row)
        assert all(
            row[key] == "" if value is None else type(value)(row[key]) == value for key, value in line.items()
        )
    grid = parselmouth.read(str(tmp_path / "rows.TextGrid"))
    assert [call(grid, "Get tier name", tier) for tier in (1, 2)] == ["channel 1", "channel 2"]
    assert call(grid, "Get end time") == soundfile.info(call_file).duration
    for line in lines:
        interval = call(grid, "Get interval at time", line["channel"], (line["start"] + line["end"]) / 2)
        label = call(grid, "Get label of interval", line["channel"], interval)
        assert label.startswith(line.get("emotion", "arousal")) if line["status"] == "ok" else not label


def test_a_summary_weighs_the_rows_by_their_time(command, either_model, call_file):
    table = parsed(command("predict", either_model, call_file)[1])
    *sides, failed = parsed(command("predict", either_model, call_file, "absent.wav", "--summary")[1])
    assert ([side["channel"] for side in sides], failed["status"]) == (["1", "2"], "error")
    for side in sides:
        own = [row for row in table if row["channel"] == side["channel"] and row["status"] == "ok"]
        seconds = [float(row["end"]) - float(row["start"]) for row in own]
        assert float(side["speech_seconds"]) == pytest.approx(sum(seconds), abs=0.02)
        for key in list(side)[3:-2]:
            each = [float(row.get(key) or key == f"share_{row['emotion']}") for row in own]
            assert float(side[key]) == pytest.approx(np.average(each, weights=seconds), abs=0.01)


def test_out_is_whole_or_untouched_and_never_an_input(command, model_file, call_file, tmp_path, monkeypatch):
    assert "is an input" in command("predict", model_file, call_file, "--out", call_file)[2]
    (tmp_path / "rows.csv").write_text("mine")

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("emorec.recognizer.labeller.Labeller.rows", interrupt)
    assert command("predict", model_file, call_file, "--out", tmp_path / "rows.csv")[0] == 130
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_segments_give_a_row_each_with_the_speaker_and_the_channel(command, model_file, call_file, tmp_path):
    turns = [
        (2, 3.4, 'Zoë "Z"'),
        (0, 1.4, "=a"),
        (4, 5.4, "=a"),
        (4.5, 5.4, "=a"),
        (6, 6.05, "b"),
        (99, 100, "b"),
    ]
    with (tmp_path / "turns.csv").open("w", encoding="utf-8") as file:
        csv.writer(file).writerows([("start", "end", "speaker"), *turns])
    arguments = ["predict", model_file, call_file, "--segments", tmp_path / "turns.csv"]
    code, output, errors = command(*arguments, "--format", "jsonl")
    lines = list(map(json.loads, output.splitlines()))
    assert [(line["start"], line["end"], line["speaker"]) for line in lines] == sorted(turns)
    assert [line["status"] for line in lines] == ["ok"] * 4 + ["no_speech", "error"]
    assert (code, [line["channel"] for line in lines[:3]]) == (1, [1, 2, 1])
    assert "starts at 99 s" in errors
    (alone,) = emorec.load(model_file).predict(
        soundfile.read(call_file, start=32000, stop=54400)[0][:, 1], 16000
    )
    assert lines[1]["p_sad"] == pytest.approx(alone.probabilities["sad"], abs=1e-6)
    command(*arguments, "--out", tmp_path / "t.TextGrid")
    grid = parselmouth.read(str(tmp_path / "t.TextGrid"))
    assert {call(grid, "Get tier name", n) for n in (1, 2, 3, 4)} == {"=a", "=a (2)", "b", 'Zoë "Z"'}
    assert "just that one" in command("predict", model_file, call_file, *arguments[2:])[2]


def test_speaker_normalisation_gives_the_numbers_of_python(command, model_file, rows):
    files = [row["file"] for row in rows[:6]]
    expected = [list(row.probabilities.values()) for row in emorec.load(model_file).predict_speaker(files)]
    table = parsed(command("predict", model_file, *files, "--speaker-norm")[1])
    np.testing.assert_allclose(probabilities(table), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("suffix", "coding"),
    [("ulaw", "ULAW"), ("ALAW", "ALAW"), ("sln", "PCM_16"), ("gsm", "GSM610"), ("raw", "PCM_16")],
)
def test_headerless_audio_scores_as_its_wav_does(command, model_file, rows, tmp_path, suffix, coding):
    samples = soxr.resample(soundfile.read(rows[0]["file"])[0], 16000, 8000)[:7680]
    soundfile.write(bare := tmp_path / f"bare.{suffix}", samples, 8000, coding, format="RAW")
    soundfile.write(tmp_path / "a.wav", samples, 8000, coding)
    misnamed = shutil.copy(tmp_path / "a.wav", tmp_path / f"wav.{suffix}")
    options = ["--raw-rate", 8000] * (suffix == "raw")
    table = parsed(command("predict", model_file, bare, misnamed, tmp_path / "a.wav", *options)[1])
    assert [row | {"file": ""} for row in table] == [table[2] | {"file": "", "status": "ok"}] * 3


def piped(model, *options):
    arguments = [sys.executable, "-m", "emorec", "predict", model, "-", *options]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(arguments, **pipes, bufsize=0, env=ENVIRONMENT)


@pytest.mark.full
@pytest.mark.parametrize("form", ["RAW PCM_16", "WAV PCM_16", "AU ULAW"])
def test_a_live_pipe_answers_before_it_ends_with_the_files_rows(
    command, model_file, call_file, form, tmp_path
):
    kind, coding = form.split()
    samples, rate = soundfile.read(call_file)
    soundfile.write(content := io.BytesIO(), samples, rate, coding, format=kind)
    data = content.getvalue()
    first = round(len(data) * 2.4 * rate / len(samples))  # The first turn ends at 1.4 s.
    with piped(model_file, *["--raw-rate", "16000", "--raw-channels", "2"] * (kind == "RAW")) as process:
        try:
            process.stdin.write(data[:first])
            early = b""
            for _ in range(2):
                assert select.select([process.stdout], [], [], 60)[0]
                early += process.stdout.readline()
            output, errors = process.communicate(data[first:], 60)
        finally:
            process.kill()
    (file := tmp_path / "call").write_bytes(call_file.read_bytes() if kind == "RAW" else data)
    expected = command("predict", model_file, file)[1].replace(str(file), "-")
    assert ((early + output).decode(), errors) == (expected, b"")


@pytest.mark.full
def test_a_pipe_that_ends_at_once_is_read_as_a_file(command, model_file, call_file, tmp_path):
    soundfile.write(tmp_path / "clip.flac", soundfile.read(call_file, stop=96000)[0][:, 0], 16000)
    (row,) = parsed(piped(model_file).communicate((tmp_path / "clip.flac").read_bytes(), 60)[0].decode())
    assert [row | {"file": str(tmp_path / "clip.flac")}] == parsed(
        command("predict", model_file, tmp_path / "clip.flac")[1]
    )
    assert b"-: not audio" in piped(model_file).communicate(b"some text", 60)[1]


def test_a_name_that_is_not_utf_8_and_a_closed_output_leave_no_traceback(model_file, rows, tmp_path):
    shutil.copy(rows[0]["file"], tmp_path / os.fsdecode(b"caf\xe9.wav"))
    words = [sys.executable, "-m", "emorec", "predict", model_file, tmp_path]
    strict = os.environ | {"PYTHONIOENCODING": "utf-8:strict"}
    for form in ("csv", "jsonl"):
        done = subprocess.run([*words, "--format", form], capture_output=True, env=strict)
        assert (done.returncode, done.stderr) == (0, b"")
        assert b"caf" in done.stdout
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(words, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_a_corpus_may_hold_a_name_that_is_not_utf_8(command, rows, tmp_path):
    for number, row in enumerate(rows):
        (folder := tmp_path / "clips" / row["speaker"] / row["emotion"]).mkdir(parents=True, exist_ok=True)
        shutil.copy(row["file"], folder / os.fsdecode(b"caf\xe9_%d.wav" % number))
    code, _, error = command(
        "evaluate",
        tmp_path / "clips",
        "--work",
        tmp_path,
        "--experiment",
        "svm",
        "--nj",
        1,
        "--pattern={speaker}/{emotion}/*",
    )
    assert code == 0, error
    assert (tmp_path / "exp/svm/predictions.csv").read_bytes().count(b"\n") == len(rows) + 1
