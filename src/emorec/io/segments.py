"""The turns that a diariser, a transcriber or an annotator has marked in recordings."""

import itertools
import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

from emorec.errors import AudioError, EmorecError
from emorec.io.audio import MAX_CLIP_SECONDS, MAX_RECORDING_SECONDS
from emorec.io.text import decoded

FORMATS = "RTTM, Kaldi's segments, a table, TextGrid, SRT, VTT or Whisper's JSON"
VOICE = re.compile(r"<v(?:\.[^ >]*)? +([^>]+)>|^\[([^\]]+)\]:|^\[?((?i:speaker)[ _]?\w+)[\]:]")
FINER_TIERS = re.compile(r"(.* - )?(word|phone|phoneme|syllable)s?", re.IGNORECASE)


class Segment(NamedTuple):
    start: float
    end: float
    speaker: str | None = None
    channel: int | None = None
    recording: str = ""  # Empty where the file does not say.


def read_segments(path: Path) -> list[Segment]:
    """The format is told from the name, or else from the content."""
    text = decoded(path, path.read_bytes(), f"not {FORMATS}")
    try:
        segments = list(_read(path, text))
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise EmorecError(f"{path}: not {FORMATS} ({error})") from None
    if not segments:
        raise EmorecError(f"{path}: it holds no turns. It may be {FORMATS}")
    for start, end, *_ in segments:
        if not 0 <= start <= end <= MAX_RECORDING_SECONDS:
            raise EmorecError(f"{path}: a turn cannot run from {start:g} s to {end:g} s")
    return [part for segment in segments for part in _within_limit(segment)]


def segments_of(file: str, segments: Sequence[Segment], is_only_file: bool = True) -> list[Segment]:
    """Those that name the file's path, name or stem. One recording's turns fit a lone file of any name."""
    names = {segment.recording for segment in segments}
    if len(names) == 1 and is_only_file:
        return list(segments)
    path = Path(file).absolute()
    ends = [
        name for name in names if name and path.parts[-len(PurePath(name).parts) :] == PurePath(name).parts
    ]
    stems = [name for name in names if path.stem in (name, PurePath(name).stem)]
    if not ends and len(stems) != 1:
        raise AudioError(f"{file or 'the samples'}: the segments name no recording {path.stem!r}")
    name = max(ends or stems, key=len)
    return [segment for segment in segments if segment.recording == name]


def _within_limit(segment: Segment) -> Iterator[Segment]:
    start, end = segment[:2]
    count = max(math.ceil((end - start) / MAX_CLIP_SECONDS), 1)
    edges = [*(start + (end - start) * n / count for n in range(count)), end]
    return (segment._replace(start=first, end=last) for first, last in itertools.pairwise(edges))


def _read(path: Path, text: str) -> Iterator[Segment]:
    suffix, lines = path.suffix.lower(), [line.split() for line in text.splitlines() if line.strip()]
    if suffix in (".textgrid", ".eaf"):
        return _tiers(path)
    if suffix == ".json" or text.lstrip().startswith("{"):
        return _whisper(json.loads(text))
    if suffix in (".srt", ".vtt") or re.search(r"(?m)^[\d:.,]+ --> \d", text[:4096]):
        return _subtitles(text)
    if suffix == ".rttm" or any(words[0] == "SPEAKER" and len(words) > 7 for words in lines):
        return _rttm(lines)
    if lines and len(lines[0]) in (4, 5) and re.fullmatch(r"[\d.]+ -?[\d.]+", " ".join(lines[0][2:4])):
        return _kaldi(path, lines)
    return _table(path)


def _rttm(lines: list[list[str]]) -> Iterator[Segment]:
    """Diarisers write one channel number whatever they heard, so it counts only where it varies."""
    turns, channels = [words for words in lines if words[0] == "SPEAKER"], defaultdict(set)
    for words in turns:
        channels[words[1]].add(words[2])
    for _, recording, channel, start, duration, _, _, speaker, *_ in turns:
        used = channels[recording]
        number = None if len(used) == 1 else {"A": 1, "B": 2}.get(channel) or int(channel) + ("0" in used)
        end = round(float(start) + float(duration), 9)
        yield Segment(float(start), end, None if speaker == "<NA>" else speaker, number, recording)


def _kaldi(path: Path, lines: list[list[str]]) -> Iterator[Segment]:
    """With the speakers of utt2spk and the file names of wav.scp, where those lie beside it."""

    def beside(name: str) -> dict[str, str]:
        file = path.with_name(name)
        text = file.read_text("utf-8", "surrogateescape") if file.is_file() else ""
        return dict(re.findall(r"(?m)^(\S+)[ \t]+(.*[^|\s])\s*$", text))

    speakers, files = beside("utt2spk"), beside("wav.scp")
    for utterance, recording, start, end, *channel in lines:
        number = int(channel[0]) + 1 if channel else None
        yield Segment(
            float(start), float(end), speakers.get(utterance), number, files.get(recording, recording)
        )


def _table(path: Path) -> Iterator[Segment]:
    from emorec.io.corpus.channels import read_channels
    from emorec.io.corpus.columns import candidates
    from emorec.io.corpus.times import read_spans
    from emorec.io.problems import Problems
    from emorec.io.tables import column_name, read_table

    problems = Problems(path)
    rows = read_table(path, ())
    header = [name for name in (rows[0] if rows else ()) if name not in ("id", "key", "name")]
    for role in ("file", "speaker", "channel"):
        for name in candidates(role, header)[:1]:
            for row in rows:
                row[role] = row[column_name(name)]
    unknown = [""] * len(rows)
    spans = read_spans(rows, unknown, problems, {}) if rows else []
    channels = read_channels([r.get("channel", "") for r in rows], unknown, [r.line for r in rows], problems)
    problems.raise_if_any()
    for row, span, channel in zip(rows, spans, channels):
        if not span or span[1] is None:
            raise EmorecError(f"{path}: line {row.line} has no `start` and `end`. The file may be {FORMATS}")
        yield Segment(span[0], span[1], row.get("speaker") or None, channel, row.get("file", ""))


def _tiers(path: Path) -> Iterator[Segment]:
    """A tier is a speaker, unless it is called so and its intervals name them."""
    from emorec.io.corpus.annotations import read_tiers

    intervals = [one for one in read_tiers(path)[0] if one.text.strip()]
    named = [one._replace(tier=one.text) for one in intervals if one.tier.lower() in ("speaker", "speakers")]
    coarse = [one for one in intervals if not FINER_TIERS.fullmatch(one.tier)]
    for one in named or coarse or [one for one in intervals if one.tier == intervals[0].tier]:
        yield Segment(one.start, one.end, one.participant or one.tier)


def _subtitles(text: str) -> Iterator[Segment]:
    import pysubs2

    form = "vtt" if text.startswith("WEBVTT") else "srt"
    for cue in pysubs2.SSAFile.from_string(text, format_=form, keep_unknown_html_tags=True):
        voice = VOICE.search(cue.text)
        yield Segment(
            cue.start / 1000, cue.end / 1000, voice[voice.lastindex or 0].strip() if voice else None
        )


def _whisper(tree: dict | list) -> Iterator[Segment]:
    """Of Whisper and WhisperX, or of whisper.cpp."""
    for item in tree if isinstance(tree, list) else tree.get("transcription") or tree["segments"]:
        offsets, speaker = item.get("offsets"), item.get("speaker")
        start, end = (
            (offsets["from"] / 1000, offsets["to"] / 1000) if offsets else (item["start"], item["end"])
        )
        yield Segment(float(start), float(end), None if speaker is None else str(speaker))
