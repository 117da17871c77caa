"""Clips from the rows of a corpus. Several rows for one clip are its raters'."""

import dataclasses
import logging
import os
import re
import statistics
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from emorec.io.audio import Source
from emorec.io.corpus.channels import channel_count, is_channel, read_channels
from emorec.io.corpus.columns import SYNONYMS
from emorec.io.corpus.groups import other_columns
from emorec.io.corpus.locating import locate
from emorec.io.corpus.patterns import apply_pattern
from emorec.io.corpus.raters import is_blank, numbers
from emorec.io.corpus.ratings import majority, tallied
from emorec.io.corpus.speakers import Mention, identify, is_nobody, renamed, without_placeholders
from emorec.io.corpus.splits import numbered_sides, sides, split_column
from emorec.io.corpus.table import Rows
from emorec.io.corpus.times import read_spans
from emorec.io.corpus.utterance import GENDERS, Listed, Utterance, class_name, utterance_id
from emorec.io.problems import Problems
from emorec.io.reading import Reading
from emorec.io.tables import Row, header_key

log = logging.getLogger(__name__)
MAYBE_CHANNEL = re.compile(r".*(channel|side|track)(id|idx|num)?")
ABOUT_THE_CLIP = ("speaker", "gender", "fold", "split", "corpus")
RATERS_ADVICE = (
    "If the rows of one clip are different raters', pass --column rater=NAME or --column votes=NAME."
)


class Entry(NamedTuple):
    """What one row says of its clip."""

    line: int
    clip: Utterance
    rater: str
    numbers: tuple[tuple[float, ...], ...]  # For each target.
    row: Row


def read_rows(table: Rows, reading: Reading, problems: Problems) -> list[Listed]:
    """The clips of the rows that are in order. The others are in `problems`."""
    if not table.rows:
        return []
    of_source = defaultdict(list)
    for entry in _entries(table, reading, problems):
        of_source[entry.clip.source].append(entry)
    by_rater = any(entry.rater for entries in of_source.values() for entry in entries)
    # One column of labels under `votes` has a row per rater. A count per class is the clip's whole vote.
    by_row = by_rater or bool(table.ballot and not re.search("[,*]", reading.roles.get("votes", ",")))
    varying = (
        () if reading.targets else ("emotion",) * bool(table.ballot or not by_row) + ("votes",) * (not by_row)
    )
    for entries in of_source.values():
        _check_alike(entries, (*varying, *ABOUT_THE_CLIP), reading.skip_bad, problems)
    bad = {line for _, line, _ in problems.found}
    groups = [good for entries in of_source.values() if (good := [e for e in entries if e.line not in bad])]
    if reading.targets and (repeated := sum(len(entries) > 1 for entries in groups)):
        log.warning(
            "note: %s: %d clips have several rows, whose numbers are averaged", problems.path, repeated
        )
    found = [_merged(entries, by_row, reading.targets) for entries in groups]
    # Labels that never differ are a consensus that was copied, and would pass for perfect agreement.
    if not reading.roles.get("votes") and all(len(clip.votes) < 2 for clip in found):
        found = [dataclasses.replace(clip, votes=()) if clip.votes else clip for clip in found]
    used = {*table.voted, *(name for names in table.numbers.values() for name in names)}
    others = other_columns([[entry.row for entry in entries] for entries in groups], used)
    found = [dataclasses.replace(clip, groups=own) if own else clip for clip, own in zip(found, others)]
    found = without_placeholders(found)
    mentions = [Mention(0, clip.corpus or "", clip.speaker or "", apart=True) for clip in found]
    people = identify(set(mentions))
    return [
        Listed(renamed(clip, people.get(mention)), entries[0].line)
        for clip, mention, entries in zip(found, mentions, groups)
    ]


def _entries(table: Rows, reading: Reading, problems: Problems) -> list[Entry]:
    rows, given = table.rows, reading.roles
    files = locate(rows, table.folder, None if table.are_files else reading.audio_dir, problems)
    if table.pattern:
        paths = [row["file"] for row in rows] if table.are_files else files
        roles = [*(role for role in SYNONYMS if role != "file"), *reading.targets]
        apply_pattern(table.pattern, rows, paths, roles, problems, from_top=table.are_files)
    unfit = {line for _, line, _ in problems.found} if table.pattern else set()
    fitting = [(row, file) for row, file in zip(rows, files) if row.line not in unfit]
    if not fitting:
        return []
    rows, files = [row for row, _ in fitting], [file for _, file in fitting]
    # A template's optional columns are often left in, and empty.
    columns = {name: name for name in ("speaker", "fold", "corpus") if any(row.get(name) for row in rows)}
    columns["file"] = "file"
    if not (reading.targets or table.ballot):
        columns["emotion"] = "emotion"
    is_settled = given.get("split") == "" or (given.get("fold") and "split" not in given)
    if split := None if is_settled else split_column(rows, problems):
        columns.pop(split, None)  # A `fold` or `corpus` of train and test.
        columns["split"] = split
    if "fold" in columns and split and given.get("split"):
        del columns["fold"]
    elif "fold" in columns and split:
        problems.add(f"there is both a `fold` and a `{split}` column; `--column fold=` leaves one unread")
    marks = [row[split] for row in rows] if split else []
    side = sides(set(marks)) or numbered_sides(marks, problems.path)
    spans, channels = read_spans(rows, files, problems, table.times or {}), _channels(rows, files, problems)
    roots = [table.folder, *([reading.audio_dir.resolve()] if reading.audio_dir else [])]
    names = {file: _name(file, roots) for file in set(files)}
    if len(set(names.values())) < len(names):
        names = {file: file for file in names}

    entries = []
    for row, file, span, channel in zip(rows, files, spans, channels):
        cells = defaultdict(str, {role: row[name] for role, name in columns.items()})
        for role, name in columns.items():
            if not cells[role]:
                problems.add(f"the {name} is empty", row.line)
        if cells["split"] and cells["split"] not in side:
            advice = (
                "If that column holds folds, pass --column fold=NAME. `--column split=` leaves it unread."
            )
            cause = f"the {split} is {cells['split']!r}, and must be train, dev or test"
            problems.add(cause, row.line, advice=advice)
        votes = table.ballot(row) if table.ballot else ()
        if table.ballot and not (votes or row.get("emotion")):
            problems.add("there are no votes", row.line)
        rated = tuple(tuple(numbers(row, name, own, problems)) for name, own in table.numbers.items())
        if not file or span is None:
            continue
        source = Source(file, *span, channel=channel)
        speaker = unicodedata.normalize("NFC", cells["speaker"]) or None
        name = names[file] + (f"/ch{channel}" if channel else "")
        name += f"/{source.start}-{source.end or 'end'}" if source.is_segment else ""
        clip = Utterance(
            utterance_id(speaker, name),
            source,
            class_name(row.get("emotion", "")),
            speaker,
            GENDERS.get(row.get("gender", "").lower()),
            class_name(cells["fold"]) or None,
            side.get(cells["split"]),
            class_name(cells["corpus"]) or None,
            votes,
        )
        entries.append(Entry(row.line, clip, row.get("rater", ""), rated, row))
    _check_speaker_spellings(rows, columns.get("corpus", ""), problems)
    return entries


def _name(file: str, roots: Sequence[os.PathLike[str]]) -> str:
    """Relative to the table where it can be, so that ids survive moving the corpus."""
    return next((file.removeprefix(f"{root}/") for root in roots if file.startswith(f"{root}/")), file)


def _check_alike(entries: Sequence[Entry], fields: Sequence[str], skip_bad: bool, problems: Problems) -> None:
    first, differs = entries[0], False
    for entry in entries[1:]:
        for field in fields:
            here, there = getattr(entry.clip, field), getattr(first.clip, field)
            if here != there and "" not in (here, there):
                differs = True
                problems.add(
                    f"the same clip as {problems.place(first.line)}, "
                    f"but its {field} is {here!r}, not {there!r}",
                    entry.line,
                    advice=RATERS_ADVICE * (field == "emotion"),
                )
    if differs and skip_bad:  # Nothing says that the first row is the right one.
        for entry in entries:
            problems.add("the rows of this clip disagree", entry.line)


def _merged(entries: Sequence[Entry], by_row: bool, targets: Sequence[str]) -> Utterance:
    """A rater who says the same twice counts once."""
    entries = list({(e.rater or e.line, e.clip, e.numbers): e for e in entries}.values())
    clip = entries[0].clip
    labels = tallied((e.clip.emotion, 1) for e in entries if not is_blank(e.clip.emotion))
    if targets:
        means = (statistics.fmean(x for e in entries for x in e.numbers[n]) for n in range(len(targets)))
        return dataclasses.replace(clip, emotion=majority(labels), values=tuple(zip(targets, means)))
    if any(e.clip.votes for e in entries):
        votes = tallied(vote for e in entries for vote in e.clip.votes) if by_row else clip.votes
        consensus = max(e.clip.emotion for e in entries)
        return dataclasses.replace(clip, emotion=consensus or majority(votes), votes=votes)
    return dataclasses.replace(clip, emotion=majority(labels), votes=labels) if by_row and labels else clip


def _channels(rows: list[Row], files: list[str], problems: Problems) -> list[int | None]:
    if any(row.get("channel") for row in rows):
        return read_channels([row["channel"] for row in rows], files, [row.line for row in rows], problems)
    for name in rows[0]:
        if MAYBE_CHANNEL.fullmatch(header_key(name)) and not re.match("n(um)?(ber)?[ _]?(of)?[ _]?ch", name):
            values = {row[name] for row in rows} - {""}
            if 0 < len(values) <= 2 and all(map(is_channel, values)) and channel_count(files[0]) > 1:
                problems.add(f"the column {name!r} seems to name channels; call it `channel`, or remove it")
    return [None] * len(rows)


def _check_speaker_spellings(rows: list[Row], corpus: str, problems: Problems) -> None:
    """`Anna` and `anna` taken for two speakers would put one voice on both sides of a fold."""
    spellings: dict[tuple[str, str], dict[str, int]] = {}
    for row in rows:
        speaker = unicodedata.normalize("NFC", row.get("speaker", ""))
        if not is_nobody(speaker):
            key = class_name(row.get(corpus, "")), class_name(speaker)
            spellings.setdefault(key, {}).setdefault(speaker, row.line)
    for lines in spellings.values():
        first, *others = lines
        for other in others:
            problems.add(
                f"the speakers {other!r} and {first!r} (line {lines[first]}) are spelled almost alike; "
                "spell one person one way, and give two people different names",
                lines[other],
                fatal=True,
            )
