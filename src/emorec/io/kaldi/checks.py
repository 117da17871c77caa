"""Validating and mending Kaldi data directories. Neither opens audio nor runs a command."""

import itertools
import math
import re
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from emorec.errors import EmorecError
from emorec.io.atomic import write_text
from emorec.io.kaldi.datadir import DataDir, byte_order, holds, is_key, keyed_by, read_records
from emorec.io.problems import Problems

FIX = "utils/fix_data_dir.py mends this"


def _is_segment(value: str) -> bool:
    _, start, end, *channel = value.split()
    if not re.fullmatch(r"\d{0,2}|[ABab]", " ".join(channel)):
        return False
    return 0 <= float(start) < math.inf and (float(start) < float(end) < math.inf or float(end) == -1)


RULES: dict[str, tuple[Callable[[str], bool], str]] = {
    "utt2spk": (is_key, "one speaker id"),
    "segments": (_is_segment, "`recording start end`, with the end after the start, and at most a channel"),
    "wav.scp": (
        lambda value: value[:1] not in ("", "~", "|"),
        "a path without `~`, or a command that ends in `|`",
    ),
    "spk2gender": (lambda value: value in ("m", "f"), "m or f"),
    "utt2dur": (lambda value: 0 < float(value) < math.inf, "a positive number"),
    "utt2num_frames": (str.isdecimal, "a whole number"),
    "utt2warp": (lambda value: 0.5 < float(value) < 1.5, "between 0.5 and 1.5"),
    "spk2warp": (lambda value: 0.5 < float(value) < 1.5, "between 0.5 and 1.5"),
    "text": (lambda _: True, "anything"),
}


def validate(path: Path) -> DataDir:
    """The directory's tables, or one error that lists all that is wrong with them."""
    problems = Problems(path)
    data = DataDir.read(path, problems)
    check_tables(data, problems)
    for name, table in data.tables.items():
        for earlier, key in itertools.pairwise(table):
            if byte_order(earlier) > byte_order(key):
                problems.add(f"{key!r} is out of order; {FIX}", data.lines[name][key], name)
                break
        content = (path / name).read_bytes()
        if content.startswith(b"\xef\xbb\xbf") or b"\r" in content:
            problems.add(f"it has a byte-order mark or Windows line endings; {FIX}", table=name)
        elif content.count(b"\n") != len(table) or content[-1:] not in b"\n":
            problems.add(f"it has empty or repeated lines, or no newline at its end; {FIX}", table=name)
    if data.tables.get("utt2spk"):
        _check_speaker_order(data, problems)
        listed = read_records(path / "spk2utt", problems)[0] if (path / "spk2utt").is_file() else {}
        expected = sorted(data.spk2utt.items(), key=lambda item: byte_order(item[0]))
        if [(speaker, keys.split()) for speaker, keys in listed.items()] != expected:
            problems.add(f"missing, or not the inverse of utt2spk; {FIX}", table="spk2utt")
    problems.raise_if_any()
    return data


def check_tables(data: DataDir, problems: Problems, required: Sequence[str] = ()) -> None:
    """Checks each value, and that each table has just the keys that utt2spk calls for."""
    for name in required:
        if name not in data.tables:
            problems.add("missing", table=name)
    _check_values(data, problems)
    if not data.tables.get("utt2spk"):
        return
    utterances = data.tables["utt2spk"]
    expected = {"utt": set(utterances), "spk": set(utterances.values())}
    expected["reco"] = {data.recording(key) for key in utterances} - {""}
    for name, table in data.tables.items():
        keys = expected[keyed_by(name) or "utt"]
        source = "segments" if keyed_by(name) == "reco" and "segments" in data.tables else "utt2spk"
        for key in keys - table.keys():
            problems.add(f"no line for {key!r}, which is in {source}", table=name)
        for key in table.keys() - keys:
            problems.add(f"{key!r} is not in {source}", data.lines[name][key], name)


def _check_values(data: DataDir, problems: Problems) -> None:
    for name, table in data.tables.items():
        is_valid, wanted = RULES.get(name, (bool, "a value"))
        for key, value in table.items():
            try:
                valid = is_valid(value)
            except ValueError:
                valid = False
            if not is_key(key):
                problems.add(f"the key {key!r} holds a control character", data.lines[name][key], name)
            elif not valid:
                problems.add(f"{key!r} has {value!r}, and needs {wanted}", data.lines[name][key], name)


def _check_speaker_order(data: DataDir, problems: Problems) -> None:
    speakers = data.tables["utt2spk"]
    for earlier, key in itertools.pairwise(data.utterances):
        if byte_order(speakers[earlier]) > byte_order(speakers[key]):
            message = f"{key!r} sorts after {earlier!r} but its speaker does not; name them <speaker>-<rest>"
            problems.add(message, data.lines.get("utt2spk", {}).get(key, 0), "utt2spk")
            return


def write_checked(data: DataDir, path: Path) -> None:
    """Writes a combination, unless its utterances no longer sort by speaker."""
    problems = Problems(path)
    _check_speaker_order(data, problems)
    problems.raise_if_any()
    data.write(path)


def fix(path: Path) -> tuple[int, int, Path | None]:
    """Sorts the tables, keeps the utterances that all of them share, and writes spk2utt.

    Returns how many utterances were kept, of how many, and the folder that holds the originals of
    the files that changed. What only the user can decide is an error, and changes nothing.
    """
    problems = Problems(path)
    data = DataDir.read(path, problems)
    _check_values(data, problems)
    problems.raise_if_any()

    kept = data.subset(key for key in data.utterances if not data.lacking(key))
    if not kept.utterances:
        first = data.utterances[0]
        raise EmorecError(
            f"{path}: no utterance is in every table; {first!r} is not in {', '.join(data.lacking(first))}"
        )
    _check_speaker_order(kept, problems)
    problems.raise_if_any()

    changed = {name: text for name, text in kept.texts().items() if not holds(path / name, text)}
    originals = [name for name in changed if (path / name).exists()]
    backup = None
    if originals:
        # A second fix must not overwrite the only copy of what the first one dropped.
        names = (f".backup{number or ''}" for number in itertools.count())
        backup = next(path / name for name in names if not (path / name).exists())
        backup.mkdir()
        for name in originals:
            shutil.copy2(path / name, backup / name)
    for name, text in changed.items():
        write_text(path / name, text)
    return len(kept.utterances), len(data.utterances), backup
