"""A corpus from a table with a row per clip."""

import functools
import os
import re
import unicodedata
from pathlib import Path

from emorec.io.audio import MAX_CLIP_SECONDS, Source
from emorec.io.problems import Problems
from emorec.io.speakers import Mention, identify, is_nobody, renamed, without_placeholders
from emorec.io.tables import Row, read_table
from emorec.io.utterance import GENDERS, SPLITS, Utterance, class_name, utterance_id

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
    "emotion": ("label", "class", "emotion label", "emo"),
    "speaker": (
        "speaker id",
        "speaker name",
        "spk",
        "spk id",
        "actor",
        "actor id",
        "participant",
        "participant id",
    ),
    "gender": ("sex",),
    "start": (
        "start time",
        "begin",
        "onset",
        "start (s)",
        "start (sec)",
        "start (seconds)",
        "start time (s)",
    ),
    "end": ("end time", "stop", "end (s)", "end (sec)", "end (seconds)", "end time (s)"),
    "fold": (),
    "split": (),
    "corpus": (),
}
CLOCK = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d+[.,]?\d*(?:[eE][-+]?\d+)?|[.,]\d+)(?:\s*s)?", re.ASCII)
GROUPED = re.compile(r"\d{1,3}(?P<mark>[,.'\s])\d{3}(?!(?P=mark))[.,]\d+")  # 1,234.5 or 1.234,5
MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


def read_corpus_table(path: Path) -> list[Utterance]:
    problems = Problems(path)
    rows = read_table(path, ("file", "emotion"), SYNONYMS, problems)
    # A template's optional columns are often left in, and empty.
    columns = [name for name in SYNONYMS if name in ("file", "emotion") or any(row.get(name) for row in rows)]
    if "fold" in columns and "split" in columns:
        problems.add("there is both a `fold` and a `split` column; keep one")
    if rows and ("start" in rows[0]) != ("end" in rows[0]) and {"start", "end"} & set(columns):
        problems.add("there is only one of the columns `start` and `end`; give both, in seconds")
    locate = functools.cache(functools.partial(_locate, path.absolute().parent.resolve()))
    times = [row[name] for row in rows for name in ("start", "end") if name in columns]
    decimal_comma = any(re.search(r",\d+$", time) and not MAYBE_THOUSANDS.fullmatch(time) for time in times)

    clips: dict[Source, tuple[int, Utterance]] = {}
    for row in rows:
        for column in ("file", "emotion", "speaker", "fold", "split", "corpus"):
            if column in columns and not row[column]:
                problems.add(f"the {column} is empty", row.line)
        split = SPLITS.get(row.get("split", "").lower())
        if row.get("split") and not split:
            problems.add(f"the split is {row['split']!r}, and must be train, dev or test", row.line)
        span = _span(row, decimal_comma, problems)
        location, name, exists = locate(row["file"])
        if row["file"] and not exists:
            problems.add(f"no such file: {location!r}", row.line)
        if not row["file"] or span is None:
            continue
        source = Source(location, *span)
        speaker = unicodedata.normalize("NFC", row.get("speaker", "")) or None
        name += f"/{source.start}-{source.end or 'end'}" if source.is_segment else ""
        gender, fold = GENDERS.get(row.get("gender", "").lower()), class_name(row.get("fold", "")) or None
        emotion, corpus = class_name(row["emotion"]), class_name(row.get("corpus", "")) or None
        clip = Utterance(utterance_id(speaker, name), source, emotion, speaker, gender, fold, split, corpus)
        line, earlier = clips.setdefault(source, (row.line, clip))
        for field in ("emotion", "speaker", "gender", "fold", "split", "corpus"):
            if (here := getattr(clip, field)) != (there := getattr(earlier, field)):
                problems.add(
                    f"the same clip as line {line}, but its {field} is {here!r}, not {there!r}", row.line
                )
    _check_speaker_spellings(rows, problems)
    problems.raise_if_any()
    found = without_placeholders([clip for _, clip in clips.values()])
    mentions = [Mention(0, clip.corpus or "", clip.speaker or "", apart=True) for clip in found]
    people = identify(set(mentions))
    return [renamed(clip, people.get(mention)) for clip, mention in zip(found, mentions)]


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


def _span(row: Row, decimal_comma: bool, problems: Problems) -> tuple[float, float | None] | None:
    """A row's start and end in seconds, or None if they are faulty."""
    seconds: dict[str, float] = {}
    written = {column: row[column] for column in ("start", "end") if row.get(column)}
    if len(written) == 1 and "start" in row and "end" in row:
        problems.add("give both the start and the end, or neither for the whole file", row.line)
        return None
    for column, text in written.items():
        grouped = GROUPED.fullmatch(text)
        clock = CLOCK.fullmatch(text.replace(grouped["mark"], "") if grouped else text)
        if not clock:
            problems.add(f"the {column} is {text!r}, and must be seconds (83.5) or a time (1:23.5)", row.line)
        elif MAYBE_THOUSANDS.fullmatch(text) and ("," in text) != decimal_comma:
            problems.add(
                f"the {column} {text!r} may be thousands or a fraction; write times as 1234.5", row.line
            )
        else:
            hours, minutes, rest = (float(part.replace(",", ".")) for part in clock.groups("0"))
            seconds[column] = round(hours * 3600 + minutes * 60 + rest, 9)
    start, end = seconds.get("start", 0.0), seconds.get("end")
    if len(seconds) < len(written):
        return None
    if end is not None and not start < end:
        problems.add(f"the end, {end:g}, is not after the start, {start:g}", row.line)
    elif end is not None and end - start > MAX_CLIP_SECONDS:
        problems.add(
            f"the clip lasts {end - start:g} s, past the limit of {MAX_CLIP_SECONDS}; use seconds", row.line
        )
    return start, end


def _check_speaker_spellings(rows: list[Row], problems: Problems) -> None:
    """`Anna` and `anna` taken for two speakers would put one voice on both sides of a fold."""
    spellings: dict[tuple[str, str], dict[str, int]] = {}
    for row in rows:
        speaker = unicodedata.normalize("NFC", row.get("speaker", ""))
        if not is_nobody(speaker):
            key = class_name(row.get("corpus", "")), class_name(speaker)
            spellings.setdefault(key, {}).setdefault(speaker, row.line)
    for lines in spellings.values():
        first, *others = lines
        for other in others:
            problems.add(
                f"the speakers {other!r} and {first!r} (line {lines[first]}) are spelled almost alike; "
                "spell one person one way, and give two people different names",
                lines[other],
            )
