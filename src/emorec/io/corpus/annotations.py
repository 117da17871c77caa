"""Annotations of recordings as rows: Praat's TextGrid, ELAN, Audacity's labels and Label Studio's regions."""

import bisect
import contextlib
import csv
import itertools
import json
import re
import urllib.parse
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from emorec.errors import EmorecError
from emorec.io.audio.search import AUDIO_NAME
from emorec.io.corpus.columns import SYNONYMS, candidates, named
from emorec.io.corpus.folders import are_emotions
from emorec.io.corpus.raters import RATER
from emorec.io.corpus.times import CLOCK
from emorec.io.problems import Problems
from emorec.io.reading import Reading
from emorec.io.tables import HEADER_WITHIN_ROWS, Readings, Row, readings_of

SUFFIXES = (".textgrid", ".eaf")


class Interval(NamedTuple):
    start: float
    end: float
    text: str
    tier: str = ""
    participant: str = ""
    place: str = ""


def annotations_beside(files: Sequence[Path]) -> dict[Path, tuple[list[Interval], str]]:
    """The annotations that have the name of one of these recordings, and that recording's name."""
    stems, found = {file.with_suffix("") for file in files}, defaultdict(list)
    for folder in sorted({file.parent for file in files}):
        for path in sorted(folder.iterdir()):
            if path.suffix.lower() in (*SUFFIXES, ".txt") and path.with_suffix("") in stems:
                found[path.with_suffix("")].append(path)
    read = {}
    for paths in found.values():  # An export lies beside its original, and must not count again.
        path = min(paths, key=lambda path: (path.suffix.lower() != ".eaf", path.suffix.lower() == ".txt"))
        if path.suffix.lower() in SUFFIXES:
            read[path] = read_tiers(path)
        elif intervals := exported_intervals(path, readings_of(path)):
            read[path] = intervals, path.stem
    return read


def read_tiers(path: Path) -> tuple[list[Interval], str]:
    """The intervals of a TextGrid or an ELAN file, and the name of its recording."""
    import praatio.textgrid
    import pympi

    try:
        if path.suffix.lower() == ".textgrid":
            grid = praatio.textgrid.openTextgrid(str(path), False, "silence", "rename")
            tiers = [tier for tier in grid.tiers if isinstance(tier, praatio.textgrid.IntervalTier)]
            return [
                Interval(a, b, text, tier.name) for tier in tiers for a, b, text in tier.entries
            ], path.stem
        eaf = pympi.Eaf(str(path), suppress_version_warning=True)
        intervals = [
            Interval(start / 1000, end / 1000, text or "", name, about.get("PARTICIPANT") or "")
            for name in eaf.get_tier_names()
            for about in [eaf.get_parameters_for_tier(name)]
            for start, end, text, *_ in eaf.get_annotation_data_for_tier(name)
            if start is not None and end is not None
        ]
    except Exception as error:  # Both let through whatever their parsers raise.
        raise EmorecError(f"{path}: cannot be read as a {path.suffix} file ({error})") from None
    media = sorted(eaf.media_descriptors, key=lambda one: "audio" not in one.get("MIME_TYPE", ""))
    if media and float(media[0].get("TIME_ORIGIN") or 0):
        shift = float(media[0]["TIME_ORIGIN"]) / 1000
        intervals = [one._replace(start=one.start + shift, end=one.end + shift) for one in intervals]
    name = urllib.parse.unquote(media[0].get("MEDIA_URL", "")).rpartition("/")[2] if media else ""
    is_renamed = not (path.parent / name).is_file() and any(
        file.stem == path.stem and AUDIO_NAME.fullmatch(file.name) for file in path.parent.iterdir()
    )
    return intervals, name if name and not is_renamed else path.stem


def exported_intervals(path: Path, readings: Readings) -> list[Interval]:
    """From text with no header: Audacity's `start end label`, or ELAN's `tier participant times label`."""
    for lines in readings.values():
        with contextlib.suppress(csv.Error):
            # Audacity puts a label's range of frequencies on a line that starts with a backslash.
            filled = ((n, cells) for n, cells in lines() if "".join(cells).strip() and cells[0] != "\\")
            head = [
                (n, cells, _interval(n, cells)) for n, cells in itertools.islice(filled, HEADER_WITHIN_ROWS)
            ]
            body = list(itertools.dropwhile(lambda line: not line[2], head))
            titles = [cells for _, cells, _ in head[: len(head) - len(body)]]
            if 2 * sum(bool(line[2]) for line in body) > len(body) and all(
                sum(map(bool, t)) < 3 for t in titles
            ):
                body += [(n, cells, _interval(n, cells)) for n, cells in filled]
                if faulty := [n for n, _, interval in body if not interval]:
                    raise EmorecError(f"{path}: line {faulty[0]} has no start and end, unlike the others")
                return [interval for _, _, interval in body if interval]
    return []


def _interval(line: int, cells: list[str]) -> Interval | None:
    cells = [cell.strip() for cell in cells]
    # ELAN writes each time in every format that was asked for, and a participant may be a number.
    for form, unit in ((r"\d+:\d\d:\d\d[.,]\d+", 1), (r"\d+[.,]\d+", 1), (r"\d+", 1000)):
        at = [index for index, cell in enumerate(cells[:-1]) if re.fullmatch(form, cell)]
        if unit > 1 and len(at) in (3, 4) and (len(at) == 4 or not _add_up(cells, at)):
            at = at[1:]
        if len(at) > 1 and at[0] <= 3 and not AUDIO_NAME.fullmatch(cells[0]) and (at[0] or unit == 1):
            start, end = (_seconds(cells[index]) / unit for index in at[:2])
            names = [cell for cell in cells[: at[0]] if not re.fullmatch(r"\d+:[\d:.,]+", cell)]
            rest = [cell for cell in cells[at[-1] + 1 :] if cell and not cell.endswith(".eaf")]
            text = rest[-1] if rest and (cells[-1] or not CLOCK.fullmatch(rest[-1])) else ""
            tier, participant, *_ = *names, "", ""
            return Interval(start, end, text, tier, participant, f"line {line}")
    return None


def _add_up(cells: Sequence[str], at: Sequence[int]) -> bool:
    start, end, duration = (float(cells[index]) for index in at)
    return start + duration == end


def _seconds(text: str) -> float:
    parts = text.replace(",", ".").split(":")
    return round(sum(float(part) * 60**power for power, part in enumerate(reversed(parts))), 9)


def names_labels(intervals: Sequence[Interval]) -> bool:
    """Whether these are annotations of emotion, and not of words or phones."""
    tiers = _tiers(intervals)
    return any(_rest(name, "emotion") is not None or _holds_emotions(own) for name, own in tiers.items())


def tier_rows(
    path: Path, intervals: Sequence[Interval], recording: str, reading: Reading, problems: Problems
) -> Iterator[Row]:
    """A row for each labelled interval. Other tiers give what they say at its middle."""
    tiers, given = _tiers(intervals), reading.roles
    wanted = reading.targets or ("emotion",)

    def of_role(role: str) -> dict[str, str]:
        """Each tier's name, and what is left of it without the role: `anna` of `emotion@anna`."""
        text = given.get(role) or (given.get("votes") if role == "emotion" else None)
        if text is None:
            return {name: rest for name in tiers if (rest := _rest(name, role)) is not None}
        found = named(text, list(tiers)) or named(f"{text}@*", list(tiers))
        return {
            name: _rest(name, role) or (name.rpartition("@")[2] if len(found) > 1 or "@" in name else "")
            for name in found
        }

    others = {
        role: sorted(one for name in of_role(role) for one in tiers[name])
        for role in ("speaker", "gender", "fold", "split", "corpus", "channel")
    }
    rows: dict[tuple[float, float, str], Row] = {}
    for role in wanted:
        labelled = of_role(role)
        if not labelled and role not in given and len(wanted) == 1:
            labelled = {name: name for name, own in tiers.items() if len(tiers) == 1 or _holds_emotions(own)}
            labelled = labelled if len(labelled) > 1 else dict.fromkeys(labelled, "")
        if tiers and not labelled:
            raise EmorecError(
                f"{path}: no tier is named {given.get(role, role)!r}; the tiers are "
                f"{', '.join(map(repr, tiers))}. Choose with --column {role}=TIER"
            )
        for name, rest in labelled.items():
            is_rater = "votes" in given or re.fullmatch(rf"(({RATER}).*|r?\d)", rest.lower())
            for one in tiers[name]:
                place = one.place or f"{name} at {one.start:g} s"
                if (key := (one.start, one.end, rest or one.participant)) not in rows or rows[key][role]:
                    key = key if key not in rows else (one.start, one.end, f"{name} {place}")
                    line = problems.line_for(place if path == problems.path else f"{path.name}, {place}")
                    rows[key] = Row(line, [(other, _at(own, one)) for other, own in others.items()])
                    rows[key].update(dict.fromkeys(wanted, ""), rater=rest if is_rater else "")
                row = rows[key]
                row.update({role: one.text.strip(), "start": f"{one.start:.6f}", "end": f"{one.end:.6f}"})
                row["file"] = given.get("file") or recording
                row["speaker"] = one.participant or row["speaker"] or ("" if is_rater else rest)
    return iter(rows.values())


def _tiers(intervals: Sequence[Interval]) -> dict[str, list[Interval]]:
    tiers = defaultdict(list)
    for interval in intervals:
        if interval.text.strip():
            tiers[interval.tier].append(interval)
    return tiers


def _holds_emotions(intervals: Sequence[Interval]) -> bool:
    return are_emotions([interval.text.strip() for interval in intervals])


def _rest(tier: str, role: str) -> str | None:
    """None if the tier is not named after the role. `speaker 1` is somebody's tier, and names nobody."""
    if candidates(role, [tier]):
        return ""
    if role == "emotion" or role not in SYNONYMS:
        for word in re.finditer(r"[^\W_\d]+", tier):
            if candidates(role, [word[0]]):
                return (tier[: word.start()] + tier[word.end() :]).strip(" @_-:.()[]")
    return None


def _at(tier: Sequence[Interval], interval: Interval) -> str:
    middle = (interval.start + interval.end) / 2
    index = bisect.bisect_right(tier, middle, key=lambda one: one.start) - 1
    return tier[index].text.strip() if index >= 0 and middle <= tier[index].end else ""


def unpack_regions(header: list[str], rows: Sequence[Row]) -> list[Row]:
    """Label Studio keeps regions and ratings as JSON in one cell. Each region becomes a row."""
    unpacked = []
    for row in rows:
        regions: dict[tuple[object, object], dict[str, str]] = defaultdict(dict)
        for name, cell in row.items():
            if cell.startswith("[{"):
                with contextlib.suppress(ValueError, AttributeError, TypeError, RecursionError):
                    for value in json.loads(cell):
                        if text := _chosen(value):
                            own = regions[value.get("start"), value.get("end")]
                            own[name] = f"{own[name]};{text}" if name in own else text
        whole = regions.pop((None, None), {})
        blank = {name: "" for own in regions.values() for name in own}
        for (start, end), own in regions.items():
            unpacked.append(
                Row(row.line, (row | whole | blank | own | {"start": str(start), "end": str(end)}).items())
            )
        row.update(whole)
        unpacked += [row] * (not regions)
    if any("start" in row for row in unpacked) and not all("start" in row for row in rows):
        header += ["start", "end"]
        for row in unpacked:
            row.update({name: row.get(name, "") for name in ("start", "end")})
    return unpacked


def _chosen(value: Mapping[str, object]) -> str:
    found = next((value[kind] for kind in ("labels", "choices", "rating", "number") if kind in value), "")
    return ";".join(map(str, found)) if isinstance(found, list) else str(found)
