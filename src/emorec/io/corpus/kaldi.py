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
from emorec.io.corpus.channels import NUMBER, SIDES, read_channels
from emorec.io.corpus.ratings import majority, number, tallied
from emorec.io.corpus.speakers import without_placeholders
from emorec.io.corpus.splits import sides
from emorec.io.corpus.utterance import Listed, Utterance, Votes, class_name, escape, unescape, utterance_id
from emorec.io.kaldi.checks import check_tables
from emorec.io.kaldi.datadir import NO_VALUE, DataDir, byte_order, is_key
from emorec.io.problems import Problems
from emorec.io.reading import Reading

MARKER = ".emorec-corpus"
LINKS = ".emorec-links"
FIELDS = {"utt2emo": "emotion", "utt2fold": "fold", "utt2split": "split", "utt2corpus": "corpus"}
USED: tuple[str, ...] = ("utt2spk", *FIELDS, "wav.scp", "segments", "spk2gender")
USED += ("utt2votes", "utt2gender", "utt2to_end", "utt2channel", "utt2groups")
# What Kaldi would take for a command, an offset or a range, or lose from a line of wav.scp.
MISREAD_PATH = re.compile(r"[|\x00-\x1f]|(:\d+|\]|\s)$")


def read_kaldi_corpus(path: Path, reading: Reading, problems: Problems) -> list[Listed]:
    data = DataDir.read(path, problems)
    # Features are computed afresh, so whatever else the directory holds need not be in order.
    used = (*USED, *(f"utt2{name}" for name in reading.targets))
    every, data = data, DataDir({name: data.tables[name] for name in used if name in data.tables}, data.lines)
    if reading.skip_bad and data.tables.get("utt2spk"):
        for key in data.utterances:
            if names := data.lacking(key):
                problems.add(f"{key!r} is not in {', '.join(names)}", data.lines["utt2spk"][key], "utt2spk")
        data = data.subset(key for key in data.utterances if not data.lacking(key))
    _check(data, reading, problems)
    if bad := problems.bad_rows(reading.skip_bad):
        good = {
            name: {key: value for key, value in table.items() if (name, data.lines[name][key]) not in bad}
            for name, table in data.tables.items()
        }
        data = DataDir(good, data.lines)
        data = data.subset(key for key in data.utterances if not data.lacking(key))
    tables, side = data.tables, sides(set(data.tables.get("utt2split", {}).values()))
    locations = {key: _location(value) for key, value in tables["wav.scp"].items()}
    faults = Problems(path)
    channels = _channels(DataDir(every.tables | tables, data.lines), locations, faults)
    faults.raise_if_any()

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
        whole = locations[recording]
        votes = _votes(tables.get("utt2votes", {}).get(key, "")) or ()
        groups = (pair.partition(":") for pair in tables.get("utt2groups", {}).get(key, "").split())
        emotion = field("utt2emo", key) or majority(votes) * ("utt2emo" not in tables)
        utterances.append(
            Utterance(
                id=key,
                source=dataclasses.replace(
                    whole, start=float(start), end=None if to_end else float(end), channel=channels.get(key)
                ),
                emotion=emotion if is_ours else class_name(emotion),
                speaker=speaker,
                gender=field("utt2gender", key) or field("spk2gender", tables["utt2spk"][key]),
                fold=field("utt2fold", key),
                split=side.get(field("utt2split", key) or ""),
                corpus=field("utt2corpus", key),
                votes=votes,
                values=tuple((name, number(tables[f"utt2{name}"][key]) or 0.0) for name in reading.targets),
                groups=tuple((unescape(name), unescape(value)) for name, _, value in groups if value),
            )
        )
    utterances = utterances if is_ours else without_placeholders(utterances)
    if not _sorts_by_speaker(_utt2spk(utterances)):
        utterances = [dataclasses.replace(c, id=utterance_id(c.speaker, c.id)) for c in utterances]
    name = "utt2emo" if "utt2emo" in tables else "utt2spk"
    listed = [Listed(clip, data.lines[name][key], name) for clip, key in zip(utterances, speakers)]
    for clip, line, _ in listed:
        if not (clip.emotion or clip.votes or clip.values):
            problems.add("there is no label", line, name)
    return listed


def _check(data: DataDir, reading: Reading, problems: Problems) -> None:
    numbers = [f"utt2{name}" for name in reading.targets]
    labels = numbers or ["utt2votes" if "utt2votes" in data.tables else "utt2emo"]
    check_tables(data, problems, required=(*labels, "wav.scp"))
    side = sides(set(data.tables.get("utt2split", {}).values()))
    for name, table in data.tables.items():
        for key, value in table.items():
            line = data.lines[name][key]
            if name in numbers and number(value) is None:
                problems.add(f"{key!r} has {value!r}, and needs a number", line, name)
            elif name == "utt2votes" and _votes(value) is None:
                problems.add(f"{key!r} has {value!r}, and needs votes such as `sad:3 calm:1`", line, name)
            elif name == "utt2split" and value != NO_VALUE and value not in side:
                problems.add(f"{value!r} is not train, dev or test", line, name)
            elif name == "wav.scp" and (source := _location(value)).pipe and not reading.allow_pipes:
                message = f"{value!r} is a command; if you trust it, pass --allow-pipes"
                problems.add(message, line, name, fatal=True)
            elif name == "wav.scp" and not source.pipe and not os.path.isfile(source.location):  # noqa: PTH113
                problems.add(f"no such file: {source.location!r}", line, name)


def _votes(value: str) -> Votes | None:
    """`sad:3 calm:1`, or `sad sad sad calm`. None if a count is no count."""
    pairs = (vote.partition(":") for vote in value.split() if vote != NO_VALUE)
    votes = [(class_name(unescape(name)), number(share or "1")) for name, _, share in pairs]
    valid = [(name, share) for name, share in votes if share is not None and share >= 0]
    return tallied(valid) if len(valid) == len(votes) else None


def _channels(data: DataDir, locations: dict[str, Source], problems: Problems) -> dict[str, int | None]:
    """From utt2channel, or else the fifth field of segments, or else reco2file_and_channel."""
    channels: dict[str, int | None] = {}
    name = "reco2file_and_channel"
    side = {key: "".join(value.split()[1:][-1:]) for key, value in data.tables.get(name, {}).items()}
    listed = Counter(place for place, _ in {(locations[key], side[key]) for key in side if key in locations})
    # The table says where a recording came from. A command has usually picked that channel already.
    keys = [key for key, place in locations.items() if key in side and (not place.pipe or listed[place] > 1)]
    files, lines = [locations[key].location for key in keys], [data.lines[name][key] for key in keys]
    of_recording = dict(zip(keys, read_channels([side[key] for key in keys], files, lines, problems, name)))
    for key in data.utterances:
        fifth = data.tables.get("segments", {}).get(key, "").split()[3:]
        if fifth:  # Kaldi's extract-segments counts from 0.
            channels[key] = int(fifth[0]) + 1 if fifth[0].isdecimal() else SIDES[fifth[0].lower()]
        else:
            channels[key] = of_recording.get(data.recording(key))
    own = {key: value for key, value in data.tables.get("utt2channel", {}).items() if value != NO_VALUE}
    if (problems.path / MARKER).exists() and all(map(NUMBER.fullmatch, own.values())):
        return channels | {key: int(value) for key, value in own.items()}
    files, lines = (
        [locations[data.recording(key)].location for key in own],
        [data.lines["utt2channel"][key] for key in own],
    )
    return channels | dict(zip(own, read_channels(list(own.values()), files, lines, problems, "utt2channel")))


def _utt2spk(clips: list[Utterance]) -> dict[str, str]:
    return {clip.id: clip.id if clip.speaker is None else escape(clip.speaker) for clip in clips}


def _location(value: str) -> Source:
    """The file, the place in an archive, or the command in a line of wav.scp."""
    if value.endswith("|"):
        return Source(value[:-1].strip(), pipe=True)
    name, colon, offset = value.rpartition(":")
    is_in_archive = colon and offset.isdecimal() and len(offset) < 19 and not os.path.isfile(value)  # noqa: PTH113
    path = Path(name if is_in_archive else value).absolute()
    path = path.readlink() if path.parent.name == LINKS and path.is_symlink() else path
    return Source(str(path), offset=int(offset) if is_in_archive else 0)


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
    if any(clip.groups for clip in clips):
        tables["utt2groups"] = {
            clip.id: " ".join(f"{escape(name)}:{escape(value, '-')}" for name, value in clip.groups)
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
        values[clip.id] = f"{location}:{clip.source.offset}" if clip.source.offset else location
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
    length = 0.0 if source.pipe or source.offset else header_seconds(Path(source.location))
    return length if length > source.start else -1


def _digest(text: str) -> str:
    return hashlib.sha256(byte_order(text)).hexdigest()[:16]
