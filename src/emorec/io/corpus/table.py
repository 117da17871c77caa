"""A corpus from a table with a row per clip."""

import functools
import os
import re
import unicodedata
from collections import defaultdict
from pathlib import Path

from emorec.io.audio import Source
from emorec.io.corpus.channels import channel_count, is_channel, read_channels
from emorec.io.corpus.speakers import Mention, identify, is_nobody, renamed, without_placeholders
from emorec.io.corpus.splits import sides, split_column
from emorec.io.corpus.times import read_spans
from emorec.io.corpus.utterance import GENDERS, Utterance, class_name, utterance_id
from emorec.io.problems import Problems
from emorec.io.reading import Reading
from emorec.io.tables import Row, header_key, read_table

SYNONYMS = {
    "file": (
        "path",
        "file name",
        "file path",
        "audio",
        "audio file",
        "audio path",
        "wav",
        "wav file",
        "wav path",
    ),
    "emotion": ("label", "class", "emotion label", "emo", "emo class"),
    "speaker": (
        "speaker id",
        "speaker name",
        "spk",
        "spk id",
        "spkr id",
        "actor",
        "actor id",
        "participant",
        "participant id",
    ),
    "gender": ("sex",),
    "fold": ("fold id", "fold no", "fold number", "fold index", "k fold", "cv fold", "test fold", "folds"),
    "channel": ("chan", "ch", "channel id", "channel no", "channel number", "channel index", "audio channel"),
    "split": (),
    "corpus": (),
    "start": (),
    "end": (),
}
MAYBE_CHANNEL = re.compile(r".*(channel|side|track)(id|idx|num)?")


def read_corpus_table(path: Path, reading: Reading) -> list[Utterance]:
    problems = Problems(path)
    rows = read_table(path, ("file", *(reading.targets or ["emotion"])), SYNONYMS, problems)
    if not rows:
        problems.raise_if_any()
        return []
    # A template's optional columns are often left in, and empty.
    columns = {name: name for name in ("speaker", "fold", "corpus") if any(row.get(name) for row in rows)}
    columns |= {name: name for name in ("file", *(reading.targets or ["emotion"]))}
    if split := split_column(rows, problems):
        columns.pop(split, None)  # A `fold` or `corpus` of train and test.
        columns["split"] = split
    if "fold" in columns and split:
        problems.add(f"there is both a `fold` and a `{split}` column; keep one")
    side = sides({row[split] for row in rows}) if split else {}
    locate = functools.cache(functools.partial(_locate, path.absolute().parent.resolve()))
    files = [locate(row["file"])[0] for row in rows]
    spans, channels = read_spans(rows, files, problems), _channels(rows, files, problems)

    clips: dict[Source, tuple[int, Utterance]] = {}
    for row, span, channel in zip(rows, spans, channels):
        cells = defaultdict(str, {role: row[name] for role, name in columns.items()})
        for role, name in columns.items():
            if not cells[role]:
                problems.add(f"the {name} is empty", row.line)
        if cells["split"] and cells["split"] not in side:
            problems.add(f"the {split} is {cells['split']!r}, and must be train, dev or test", row.line)
        location, name, exists = locate(row["file"])
        if row["file"] and not exists:
            problems.add(f"no such file: {location!r}", row.line)
        if not row["file"] or span is None:
            continue
        source = Source(location, *span, channel=channel)
        speaker = unicodedata.normalize("NFC", cells["speaker"]) or None
        name += f"/ch{channel}" if channel else ""
        name += f"/{source.start}-{source.end or 'end'}" if source.is_segment else ""
        clip = Utterance(
            utterance_id(speaker, name),
            source,
            class_name(cells["emotion"]),
            speaker,
            GENDERS.get(row.get("gender", "").lower()),
            class_name(cells["fold"]) or None,
            side.get(cells["split"]),
            class_name(cells["corpus"]) or None,
            values=tuple((name, float(cells[name] or 0)) for name in reading.targets),
        )
        line, earlier = clips.setdefault(source, (row.line, clip))
        for field in ("emotion", "speaker", "gender", "fold", "split", "corpus"):
            if (here := getattr(clip, field)) != (there := getattr(earlier, field)):
                problems.add(
                    f"the same clip as line {line}, but its {field} is {here!r}, not {there!r}", row.line
                )
    _check_speaker_spellings(rows, columns.get("corpus", ""), problems)
    problems.raise_if_any()
    found = without_placeholders([clip for _, clip in clips.values()])
    mentions = [Mention(0, clip.corpus or "", clip.speaker or "", apart=True) for clip in found]
    people = identify(set(mentions))
    return [renamed(clip, people.get(mention)) for clip, mention in zip(found, mentions)]


def _channels(rows: list[Row], files: list[str], problems: Problems) -> list[int | None]:
    if any(row.get("channel") for row in rows):
        return read_channels([row["channel"] for row in rows], files, [row.line for row in rows], problems)
    for name in rows[0]:
        if MAYBE_CHANNEL.fullmatch(header_key(name)) and not re.match("n(um)?(ber)?[ _]?(of)?[ _]?ch", name):
            values = {row[name] for row in rows} - {""}
            if 0 < len(values) <= 2 and all(map(is_channel, values)) and channel_count(files[0]) > 1:
                problems.add(f"the column {name!r} seems to name channels; call it `channel`, or remove it")
    return [None] * len(rows)


def _locate(folder: Path, written: str) -> tuple[str, str, bool]:
    """A cell's absolute path, its name for an id, and whether it exists.

    A table made on Windows has backslashes, and macOS stores accents apart from their letters.
    """
    slashed = os.path.expanduser(written.replace("\\", "/"))  # noqa: PTH111 (Path's version can raise)
    spellings = (
        written,
        slashed,
        unicodedata.normalize("NFC", slashed),
        unicodedata.normalize("NFD", slashed),
    )
    for spelling in spellings:
        location = os.path.normpath(folder / spelling)
        if os.path.isfile(location):  # noqa: PTH113 (Path's version raises on a name that is too long)
            # Relative to the table where it can be, so that ids survive moving the corpus.
            stays_absolute = spelling.startswith("/") and not location.startswith(f"{folder}/")
            return location, location if stays_absolute else os.path.relpath(location, folder), True
    return os.path.normpath(folder / written), written, False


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
            )
