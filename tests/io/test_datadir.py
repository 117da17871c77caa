import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from emorec.errors import EmorecError
from emorec.io.archives import Entry
from emorec.io.kaldi.checks import fix, validate, write_checked
from emorec.io.kaldi.datadir import DataDir, combine

UTILS = Path(__file__).parents[2] / "utils"


def example(*sizes):
    """A speaker, with one recording, for each number of utterances."""
    speakers = {
        f"s{speaker}-{take}": f"s{speaker}" for speaker, size in enumerate(sizes) for take in range(size)
    }
    return DataDir(
        {
            "utt2spk": speakers,
            "segments": {key: f"r{speaker} 0 1.5" for key, speaker in speakers.items()},
            "wav.scp": {f"r{speaker}": f"/my audio/{speaker}.wav" for speaker in speakers.values()},
            "spk2age": dict.fromkeys(speakers.values(), "30"),
            **{
                name: dict.fromkeys(speakers, "x") for name in ("utt2emo", "utt2mine", "feats.scp", "vad.scp")
            },
        }
    )


@pytest.fixture
def folder(tmp_path):
    example(2, 2).write(tmp_path / "data")
    return tmp_path / "data"


def edit(path, old, new):
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}


def test_what_is_written_is_valid(folder):
    assert validate(folder) == example(2, 2)
    assert (folder / "spk2utt").read_text() == "s0 s0-0 s0-1\ns1 s1-0 s1-1\n"


def test_a_copy_with_features(folder, tmp_path):
    data = DataDir.read(folder)
    data = data.with_table("feats.scp", {key: Entry("/a.ark", 5) for key in data.utterances})
    data.with_table("utt2num_frames", dict.fromkeys(data.utterances, 7)).write(tmp_path / "copy")
    tables = validate(tmp_path / "copy").tables
    assert (tables["feats.scp"]["s0-0"], tables["utt2num_frames"]["s0-0"]) == ("/a.ark:5", "7")


def test_validate_lists_everything_at_once(folder):
    edit(folder / "segments", "s0-1 rs0 0 1.5", "s0-1 rs0 2 1")
    edit(folder / "utt2emo", "s0-0 x\ns0-1 x", "s0-1 x\ns0-0 x")
    edit(folder / "utt2mine", "s1-1", "s1-9")
    edit(folder / "vad.scp", "s1-1 x\n", "s1-1 x\ns1-1 y\n")
    edit(folder / "wav.scp", "\n", "\r\n")
    edit(folder / "spk2utt", " s1-1", "")
    (folder / "spk2gender").write_text("s0 m\ns1 male\n")
    with pytest.raises(EmorecError) as caught:
        validate(folder)
    for part in (
        "segments line 2: 's0-1' has 'rs0 2 1'",
        "utt2emo line 2: 's0-0' is out of order",
        "utt2mine: no line for 's1-1'",
        "utt2mine line 4: 's1-9' is not in utt2spk",
        "vad.scp line 5: 's1-1' has another value in line 4",
        "wav.scp: it has a byte-order mark or Windows line endings",
        "spk2utt: missing, or not the inverse",
        "spk2gender line 2: 's1' has 'male'",
    ):
        assert part in str(caught.value)


def test_utterances_must_sort_by_speaker(tmp_path):
    parts = [DataDir({"utt2spk": {"1_a": "1"}}), DataDir({"utt2spk": {"13_a": "13"}})]
    with pytest.raises(EmorecError, match="<speaker>-<rest>"):
        write_checked(combine(parts)[0], tmp_path)
    combine(parts)[0].write(tmp_path)
    for check in (validate, fix):
        with pytest.raises(EmorecError, match="<speaker>-<rest>"):
            check(tmp_path)


def test_fix_keeps_what_all_tables_share_and_never_loses_an_original(folder):
    edit(folder / "utt2emo", "s0-0 x\ns0-1 x", "s0-1 x\r\n\ns0-0\tx\ns0-0 x")
    edit(folder / "wav.scp", "rs1 ", "other ")
    (folder / "spk2utt").unlink()
    before = contents(folder)
    assert fix(folder) == (2, 4, folder / ".backup")
    assert validate(folder) == example(2)
    assert fix(folder) == (2, 2, None)

    edit(folder / "feats.scp", "s0-1 x\n", "")
    assert fix(folder) == (1, 2, folder / ".backup1")
    assert contents(folder / ".backup") == {name: text for name, text in before.items() if name[0] != "."}


@pytest.mark.parametrize(
    ("old", "new", "cause"), [("s", "t", "not in utt2emo"), ("s0-1 x", "s0-0 y", "another value")]
)
def test_fix_changes_nothing_where_the_user_must_decide(folder, old, new, cause):
    edit(folder / "utt2emo", old, new)
    before = contents(folder)
    with pytest.raises(EmorecError, match=cause):
        fix(folder)
    assert contents(folder) == before


@given(st.lists(st.integers(1, 9), min_size=1, max_size=6), st.integers(1, 12))
def test_splits_keep_the_order_and_combine_to_the_whole(sizes, jobs):
    data = example(*sizes)
    parts = data.split(jobs)
    assert len(parts) == min(jobs, sum(sizes)) and all(part.utterances for part in parts)
    assert [key for part in parts for key in part.utterances] == data.utterances
    assert combine(parts) == (data, [])
    if jobs <= len(sizes):
        assert sum(len(part.spk2utt) for part in parts) == len(sizes)
    else:
        assert max(len(part.utterances) for part in parts) - min(len(part.utterances) for part in parts) <= 1


def test_splits_balance_utterances_not_speakers():
    assert [len(part.utterances) for part in example(6, 2, 2, 2).split(2)] == [6, 6]


def test_combine_names_conflicts_and_tables_that_a_part_lacks():
    whole_file = DataDir({"utt2spk": {"t-0": "t"}, "wav.scp": {"t-0": "/t.wav"}, "utt2emo": {"t-0": "y"}})
    data, left_out = combine([example(1), whole_file])
    assert data.tables["segments"] == {"s0-0": "rs0 0 1.5", "t-0": "t-0 0 -1"}
    assert left_out == ["feats.scp", "spk2age", "utt2mine", "vad.scp"]
    with pytest.raises(EmorecError, match="utt2emo: 't-0' is 'y' in one directory and 'z'"):
        combine([whole_file, whole_file.with_table("utt2emo", {"t-0": "z"})])


def test_someone_elses_tables_are_not_overwritten(tmp_path):
    (tmp_path / "utt2spk").write_text("mine mine\n")
    with pytest.raises(EmorecError, match="already holds"):
        example(1).write(tmp_path)
    assert contents(tmp_path) == {"utt2spk": b"mine mine\n"}


def run(tool, *arguments):
    command = [sys.executable, UTILS / f"{tool}_data_dir.py", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_tools_together(folder, tmp_path):
    assert "1 + 2 + 1" in run("split", folder, "3").stdout
    (tmp_path / "list").write_text("s0 m\n")
    assert "2 of 4" in run("subset", "--spk-list", tmp_path / "list", folder, tmp_path / "s0").stdout
    assert validate(tmp_path / "s0") == example(2)
    run("combine", tmp_path / "all", tmp_path / "s0", folder / "split3/2", folder / "split3/3")
    assert contents(tmp_path / "all") == contents(folder)

    refused = run("subset", "--count", "1", folder, folder)
    assert (refused.returncode, refused.stderr) == (
        1,
        f"error: {folder}: the output must not be one of the inputs\n",
    )
    (folder / "spk2utt").unlink()
    assert run("validate", folder).returncode == 1
    assert "kept 4 of 4" in run("fix", folder).stdout
    assert "4 utterances of 2 speakers" in run("validate", folder).stdout


def test_subsets():
    assert example(2, 2).spread(2).utterances == ["s0-0", "s1-0"]
    for take in (DataDir.subset, DataDir.of_speakers):
        with pytest.raises(EmorecError, match="'typo'"):
            take(example(1), ["typo"])
