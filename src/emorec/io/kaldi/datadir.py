"""Kaldi data directories: reading, writing, subsets, combinations and splits."""

import dataclasses
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from emorec.errors import EmorecError, missing
from emorec.io.atomic import write_text
from emorec.io.problems import Problems

Table = dict[str, str]
MARKER = ".emorec-tables"
NO_VALUE = "="  # No text escapes to this.
KEYED_BY = {"segments": "utt", "feats.scp": "utt", "vad.scp": "utt", "text": "utt"}
KEYED_BY |= {"cmvn.scp": "spk", "wav.scp": "reco"}
_RECORD = re.compile(r"[ \t]*([^ \t]+)[ \t]*(.*)", re.DOTALL)


def keyed_by(name: str) -> str | None:
    """What a table has a line for: "utt", "spk" or "reco". None for a file that is not a table."""
    prefix = re.fullmatch(r"(utt|spk|reco)2\w+", name)
    return prefix[1] if prefix else KEYED_BY.get(name)


def byte_order(text: str) -> bytes:
    """The sort key that gives the order of `LC_ALL=C sort`."""
    return text.encode(errors="surrogateescape")


def is_key(text: str) -> bool:
    return re.fullmatch(r"[^\x00-\x20\x7f]+", text) is not None


def read_records(path: Path, problems: Problems) -> tuple[Table, dict[str, int]]:
    """The value and the line number of each key, in the file's order. An exact repeat counts once."""
    table: Table = {}
    lines: dict[str, int] = {}
    for line, text in enumerate(path.read_text("utf-8-sig", "surrogateescape").split("\n"), 1):
        if record := _RECORD.match(text.rstrip(" \t")):
            key, value = record.groups()
            lines.setdefault(key, line)
            if table.setdefault(key, value) != value:
                problems.add(f"{key!r} has another value in line {lines[key]}", line, path.name, fatal=True)
    return table, lines


def read_keys(path: Path) -> list[str]:
    """The first field of each line."""
    keys = list(read_records(path, Problems(path))[0])
    if not keys:
        raise EmorecError(f"{path}: the list is empty")
    return keys


def format_table(table: Mapping[str, str]) -> str:
    for key, value in table.items():
        if not is_key(key) or "\n" in value or "\r" in value:
            raise EmorecError(f"{f'{key} {value}'!r} cannot be a line of a Kaldi table")
    return "".join(f"{key} {table[key]}".rstrip(" ") + "\n" for key in sorted(table, key=byte_order))


@dataclasses.dataclass(frozen=True)
class DataDir:
    """The tables of a data directory by file name. spk2utt is left out: it follows from utt2spk."""

    tables: dict[str, Table]
    lines: dict[str, dict[str, int]] = dataclasses.field(default_factory=dict, compare=False)  # For messages.

    @classmethod
    def read(cls, path: Path, problems: Problems | None = None) -> DataDir:
        """Reads every table, and runs nothing. Faults go to `problems` if that is given, else raise."""
        if not path.is_dir():
            raise missing(path, "no such folder")
        report = problems or Problems(path)
        tables, lines = {}, {}
        for file in sorted(path.iterdir()):
            if keyed_by(file.name) and file.name != "spk2utt" and not file.is_dir():
                tables[file.name], lines[file.name] = read_records(file, report)
        if not tables.get("utt2spk"):
            report.add("missing or empty", table="utt2spk")
        if problems is None:
            report.raise_if_any()
        return cls(tables, lines)

    @property
    def utterances(self) -> list[str]:
        return sorted(self.tables["utt2spk"], key=byte_order)

    @property
    def spk2utt(self) -> dict[str, list[str]]:
        speakers: dict[str, list[str]] = {}
        for utterance in self.utterances:
            speakers.setdefault(self.tables["utt2spk"][utterance], []).append(utterance)
        return speakers

    def recording(self, utterance: str) -> str:
        """The utterance's key in wav.scp."""
        if "segments" not in self.tables:
            return utterance
        return (self.tables["segments"].get(utterance, "").split() or [""])[0]

    def lacking(self, utterance: str) -> list[str]:
        """The tables that have no line for the utterance, its speaker or its recording."""
        keys = {"utt": utterance, "spk": self.tables["utt2spk"][utterance], "reco": self.recording(utterance)}
        return [name for name, table in self.tables.items() if keys[keyed_by(name) or "utt"] not in table]

    def with_table(self, name: str, table: Mapping[str, object]) -> DataDir:
        """A copy with one table added or replaced. `read_scp`'s result will do for feats.scp."""
        return DataDir(self.tables | {name: {key: str(value) for key, value in table.items()}})

    def subset(self, utterances: Iterable[str]) -> DataDir:
        """Every table, cut down to `utterances` and their speakers and recordings."""
        kept = list(utterances)
        if unknown := [key for key in kept if key not in self.tables["utt2spk"]]:
            raise EmorecError(f"{len(unknown)} of the utterances are not in utt2spk, such as {unknown[0]!r}")
        speakers = [self.tables["utt2spk"][key] for key in kept]
        keys = {"utt": kept, "spk": speakers, "reco": [self.recording(key) for key in kept]}
        return DataDir(
            {
                name: {key: table[key] for key in keys[keyed_by(name) or "utt"] if key in table}
                for name, table in self.tables.items()
            },
            self.lines,
        )

    def of_speakers(self, speakers: Sequence[str]) -> DataDir:
        spk2utt = self.spk2utt
        if unknown := [speaker for speaker in speakers if speaker not in spk2utt]:
            raise EmorecError(f"{len(unknown)} of the speakers are not in utt2spk, such as {unknown[0]!r}")
        return self.subset(key for speaker in speakers for key in spk2utt[speaker])

    def spread(self, count: int) -> DataDir:
        """`count` utterances, evenly spaced, so that most speakers keep a share."""
        keys = self.utterances
        if not 1 <= count <= len(keys):
            raise EmorecError(f"cannot take {count} of {len(keys)} utterances")
        return self.subset(keys[index * len(keys) // count] for index in range(count))

    def split(self, jobs: int) -> list[DataDir]:
        """`jobs` runs of about equal length, or one per utterance if there are fewer.

        Speakers stay whole, unless there are more jobs than speakers.
        """
        if jobs < 1:
            raise EmorecError(f"the number of jobs must be at least 1, not {jobs}")
        groups = list(self.spk2utt.values())
        if jobs > len(groups):
            groups = [[key] for key in self.utterances]
        parts, taken, left = [], 0, len(self.tables["utt2spk"])
        for jobs_left in range(min(jobs, len(groups)), 0, -1):
            part = list(groups[taken])
            taken += 1
            # Each later job needs a group; this one takes the next while that brings it nearer its share.
            while len(groups) - taken >= jobs_left and len(part) + len(groups[taken]) / 2 <= left / jobs_left:
                part += groups[taken]
                taken += 1
            left -= len(part)
            parts.append(self.subset(part))
        return parts

    def texts(self) -> dict[str, str]:
        """What each file holds, spk2utt too."""
        spk2utt = {speaker: " ".join(keys) for speaker, keys in self.spk2utt.items()}
        return {name: format_table(table) for name, table in (self.tables | {"spk2utt": spk2utt}).items()}

    def write(self, path: Path, marker: str = MARKER) -> None:
        """Writes the tables, and removes those that an earlier call wrote and this one lacks.

        The file `marker` lists them. Where it is missing, the tables are someone else's and stay.
        """
        texts, record = self.texts(), path / marker
        changed = [name for name, text in texts.items() if not holds(path / name, text)]
        if not record.exists() and (theirs := [name for name in changed if (path / name).exists()]):
            raise EmorecError(
                f"{path}: it already holds another {theirs[0]}; choose another folder, or remove it"
            )
        listed = record.read_text().split() if record.exists() else []
        stale = [name for name in listed if name not in texts and keyed_by(name)]
        write_text(record, "".join(f"{name}\n" for name in sorted([*texts, *stale])))
        if changed or stale:
            # utt2spk goes first and comes back last, so that a kill cannot leave a readable mixture.
            for name in ("utt2spk", *stale):
                (path / name).unlink(missing_ok=True)
            for name in sorted(texts, key=lambda name: name == "utt2spk"):
                write_text(path / name, texts[name])
        write_text(record, "".join(f"{name}\n" for name in sorted(texts)))


def holds(path: Path, text: str) -> bool:
    return path.is_file() and path.read_bytes() == byte_order(text)


def combine(parts: Sequence[DataDir]) -> tuple[DataDir, list[str]]:
    """The union of `parts`, and the names of the tables left out because some part lacks them."""
    if any("segments" in part.tables for part in parts):
        parts = [
            part
            if "segments" in part.tables
            else part.with_table("segments", {key: f"{key} 0 -1" for key in part.utterances})
            for part in parts
        ]
    if any("utt2channel" in part.tables for part in parts):  # Left out, it would mix both sides of a call.
        parts = [
            part.with_table(
                "utt2channel", part.tables.get("utt2channel") or dict.fromkeys(part.utterances, NO_VALUE)
            )
            for part in parts
        ]
    names = sorted({name for part in parts for name in part.tables})
    tables: dict[str, Table] = {name: {} for name in names if all(name in part.tables for part in parts)}
    for name, table in tables.items():
        for part in parts:
            for key, value in part.tables[name].items():
                if table.setdefault(key, value) != value:
                    raise EmorecError(
                        f"{name}: {key!r} is {table[key]!r} in one directory and {value!r} in another"
                    )
    return DataDir(tables), [name for name in names if name not in tables]


def check_distinct(output: Path, inputs: Iterable[Path]) -> None:
    if output.exists() and any(map(output.samefile, inputs)):
        raise EmorecError(f"{output}: the output must not be one of the inputs")
