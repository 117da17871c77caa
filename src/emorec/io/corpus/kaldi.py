"""A corpus as a Kaldi data directory."""

import dataclasses
import hashlib
import itertools
import os
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from emorec.errors import EmorecError
from emorec.io.audio import Source, header_seconds
from emorec.io.corpus.channels import SIDES, read_channels
from emorec.io.corpus.ratings import majority, number, tallied
from emorec.io.corpus.speakers import without_placeholders
from emorec.io.corpus.splits import sides
from emorec.io.corpus.utterance import Utterance, class_name, escape, unescape, utterance_id
from emorec.io.kaldi.checks import check_tables
from emorec.io.kaldi.datadir import NO_VALUE, DataDir, byte_order, is_key
from emorec.io.problems import Problems
from emorec.io.reading import Reading

MARKER = ".emorec-corpus"
LINKS = ".emorec-links"
FIELDS = {"utt2emo": "emotion", "utt2fold": "fold", "utt2split": "split", "utt2corpus": "corpus"}
# What Kaldi would take for a command, an offset or a range, or lose from a line of wav.scp.
MISREAD_PATH = re.compile(r"[|\x00-\x1f]|(:\d+|\]|\s)$")


def read_kaldi_corpus(path: Path, reading: Reading) -> list[Utterance]:
    problems = Problems(path)
    data = DataDir.read(path, problems)
    # Features are computed afresh, so whatever else the directory holds need not be in order.
    numbers = [f"utt2{name}" for name in reading.targets]
    used = (
        "utt2spk",
        *FIELDS,
        *numbers,
        "utt2votes",
        "utt2gender",
        "utt2to_end",
        "utt2channel",
        "spk2gender",
    )
    tables = {name: table for name, table in data.tables.items() if name in (*used, "wav.scp", "segments")}
    labels = numbers or ["utt2votes" if "utt2votes" in tables else "utt2emo"]
    check_tables(DataDir(tables, data.lines), problems, required=(*labels, "wav.scp"))
    for name in numbers:
        for key, value in tables.get(name, {}).items():
            if number(value) is None:
                problems.add(f"{key!r} has {value!r}, and needs a number", data.lines[name][key], name)
    side = sides(set(tables.get("utt2split", {}).values()))
    for key, split in tables.get("utt2split", {}).items():
        if split != NO_VALUE and split not in side:
            problems.add(f"{split!r} is not train, dev or test", data.lines["utt2split"][key], "utt2split")
    locations = {}
    for key, value in tables.get("wav.scp", {}).items():
        locations[key] = location, pipe = _location(value)
        if pipe and not reading.allow_pipes:
            message = f"{value!r} is a command; if you trust it, pass --allow-pipes"
            problems.add(message, data.lines["wav.scp"][key], "wav.scp")
        elif not pipe and not os.path.isfile(location):  # noqa: PTH113 (Path's version can raise)
            problems.add(f"no such file: {location!r}", data.lines["wav.scp"][key], "wav.scp")
    problems.raise_if_any()
    channels = _channels(data, locations, problems)
    problems.raise_if_any()

    def field(table: str, key: str) -> str | None:
        token = tables.get(table, {}).get(key, NO_VALUE)
        return None if token == NO_VALUE else unescape(token)

    # Kaldi's way to say that a speaker is unknown is to name it after the utterance.
    speakers = {
        key: None if keys == [speaker] else unescape(speaker)
        for speaker, keys in data.spk2utt.items()
        for key in keys
    }
    is_ours = (path / MARKER).exists()
    utterances = []
    for key, speaker in speakers.items():
        recording, start, end = (
            tables["segments"][key].split()[:3] if "segments" in tables else (key, "0", "-1")
        )
        to_end = float(end) == -1 or field("utt2to_end", key) == "true"
        location, pipe = locations[recording]
        pairs = (vote.partition(":") for vote in tables.get("utt2votes", {}).get(key, "").split())
        votes = tallied((unescape(name), float(share or 1)) for name, _, share in pairs if name != NO_VALUE)
        emotion = field("utt2emo", key) or majority(votes) * ("utt2emo" not in tables)
        utterances.append(
            Utterance(
                id=key,
                source=Source(
                    location, float(start), None if to_end else float(end), pipe, channels.get(key)
                ),
                emotion=emotion if is_ours else class_name(emotion),
                speaker=speaker,
                gender=field("utt2gender", key) or field("spk2gender", tables["utt2spk"][key]),
                fold=field("utt2fold", key),
                split=side.get(field("utt2split", key) or ""),
                corpus=field("utt2corpus", key),
                votes=votes,
                values=tuple((name, number(tables[f"utt2{name}"][key]) or 0.0) for name in reading.targets),
            )
        )
    utterances = utterances if is_ours else without_placeholders(utterances)
    if _sorts_by_speaker(_utt2spk(utterances)):
        return utterances
    return [dataclasses.replace(clip, id=utterance_id(clip.speaker, clip.id)) for clip in utterances]


def _channels(
    data: DataDir, locations: dict[str, tuple[str, bool]], problems: Problems
) -> dict[str, int | None]:
    """From utt2channel, or else the fifth field of segments, or else reco2file_and_channel."""
    channels: dict[str, int | None] = {}
    name = "reco2file_and_channel"
    side = {key: "".join(value.split()[1:][-1:]) for key, value in data.tables.get(name, {}).items()}
    listed = Counter(place for place, _ in {(locations[key], side[key]) for key in side if key in locations})
    # The table says where a recording came from. A command has usually picked that channel already.
    keys = [key for key, place in locations.items() if key in side and (not place[1] or listed[place] > 1)]
    files, lines = [locations[key][0] for key in keys], [data.lines[name][key] for key in keys]
    of_recording = dict(zip(keys, read_channels([side[key] for key in keys], files, lines, problems, name)))
    for key in data.utterances:
        fifth = data.tables.get("segments", {}).get(key, "").split()[3:]
        if fifth:  # Kaldi's extract-segments counts from 0.
            channels[key] = int(fifth[0]) + 1 if fifth[0].isdecimal() else SIDES[fifth[0].lower()]
        else:
            channels[key] = of_recording.get(data.recording(key))
    own = {key: value for key, value in data.tables.get("utt2channel", {}).items() if value != NO_VALUE}
    if (problems.path / MARKER).exists() and all(map(str.isdecimal, own.values())):
        return channels | {key: int(value) for key, value in own.items()}
    files, lines = (
        [locations[data.recording(key)][0] for key in own],
        [data.lines["utt2channel"][key] for key in own],
    )
    return channels | dict(zip(own, read_channels(list(own.values()), files, lines, problems, "utt2channel")))


def _utt2spk(clips: list[Utterance]) -> dict[str, str]:
    return {clip.id: clip.id if clip.speaker is None else escape(clip.speaker) for clip in clips}


def _location(value: str) -> tuple[str, bool]:
    """The path or command in a line of wav.scp, and whether it is a command."""
    if value.endswith("|"):
        return value[:-1].strip(), True
    path = Path(value).absolute()
    return str(path.readlink() if path.parent.name == LINKS and path.is_symlink() else path), False


def write_corpus(utterances: Iterable[Utterance], data_dir: Path) -> None:
    """Writes a valid Kaldi data directory, from which `read_corpus` gives the same list back."""
    clips = list(utterances)
    speakers = _utt2spk(clips)
    _check_writable(clips, speakers, data_dir)
    tables = {"utt2spk": speakers}
    for name, field in FIELDS.items():
        if any(getattr(clip, field) for clip in clips):
            tables[name] = {clip.id: escape(getattr(clip, field) or "", "-") or NO_VALUE for clip in clips}
    if any(clip.votes for clip in clips):
        tables["utt2votes"] = {
            clip.id: " ".join(f"{escape(name, '-')}:{share}".removesuffix(".0") for name, share in clip.votes)
            or NO_VALUE
            for clip in clips
        }
    for name in {name for clip in clips for name, _ in clip.values}:
        tables[f"utt2{name}"] = {clip.id: str(dict(clip.values).get(name, NO_VALUE)) for clip in clips}
    if any(clip.source.channel for clip in clips):  # Kaldi's validator refuses a fifth field in segments.
        tables["utt2channel"] = {clip.id: str(clip.source.channel or NO_VALUE) for clip in clips}
    genders = {speakers[clip.id]: clip.gender or NO_VALUE for clip in clips}
    if all(genders[speakers[clip.id]] == clip.gender for clip in clips):
        tables["spk2gender"] = genders
    elif any(clip.gender for clip in clips):  # spk2gender must give every speaker one gender.
        tables["utt2gender"] = {clip.id: clip.gender or NO_VALUE for clip in clips}

    link_dir, links = data_dir.absolute() / LINKS, {}
    values = {}
    for clip in clips:
        location = clip.source.location
        if clip.source.pipe:
            location += " |"
        elif MISREAD_PATH.search(location := str(Path(location).absolute())):
            links[link_dir / _digest(location)] = location
            location = str(link_dir / _digest(location))
        values[clip.id] = location
    if any(clip.source.is_segment for clip in clips):
        tables["wav.scp"] = {_digest(value): value for value in values.values()}
        tables["segments"] = {
            clip.id: f"{_digest(values[clip.id])} {clip.source.start} {_end(clip.source)}" for clip in clips
        }
        if any(clip.source.end is None for clip in clips):
            tables["utt2to_end"] = {clip.id: str(clip.source.end is None).lower() for clip in clips}
    else:
        tables["wav.scp"] = values

    data_dir.mkdir(parents=True, exist_ok=True)
    if not (data_dir / MARKER).exists():
        (data_dir / MARKER).touch()
    for link, target in links.items():
        link_dir.mkdir(exist_ok=True)
        if not link.is_symlink():
            link.symlink_to(target)
    DataDir(tables).write(data_dir, MARKER)


def _check_writable(clips: list[Utterance], speakers: dict[str, str], data_dir: Path) -> None:
    if data_dir.exists() and not (data_dir / MARKER).exists() and any(data_dir.iterdir()):
        raise EmorecError(f"{data_dir}: not empty, and not a corpus that emorec wrote; choose another folder")
    problems = Problems(data_dir)
    if not clips:
        problems.add("there are no utterances to write")
    for earlier, key in itertools.pairwise(["", *sorted(clip.id for clip in clips)]):
        if not is_key(key) or key == earlier:
            problems.add(f"the id {key!r} is {'used twice' if is_key(key) else 'not a Kaldi key'}")
    if not _sorts_by_speaker(speakers):
        problems.add("the ids do not sort by speaker; make them with utterance_id")
    problems.raise_if_any()


def _sorts_by_speaker(speakers: dict[str, str]) -> bool:
    in_order = [byte_order(speakers[key]) for key in sorted(speakers, key=byte_order)]
    return in_order == sorted(in_order)


def _end(source: Source) -> float:
    """Kaldi's programs take -1 for the end of the recording, but its validator wants the time."""
    if source.end is not None:
        return source.end
    length = 0.0 if source.pipe else header_seconds(Path(source.location))
    return length if length > source.start else -1


def _digest(text: str) -> str:
    return hashlib.sha256(byte_order(text)).hexdigest()[:16]
