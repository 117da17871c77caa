"""Which stretch of its file each row of a table means."""

import logging
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from emorec.io.audio import MAX_CLIP_SECONDS, MAX_OVERSHOOT_SECONDS, header_seconds
from emorec.io.problems import Problems
from emorec.io.tables import Row, header_key

log = logging.getLogger(__name__)
Span = tuple[float, float | None]
WHOLE: Span = (0.0, None)
ROWS_SAMPLED = 25

ROLES = {
    "start": "start|begin(?:ning|n)?|beg|onset|from|[tx]min|^t0|anfang|d[ée]but|inicio|inizio",
    "end": "end(?:ing|e)?|stop|finish|until|to|[tx]max|^t1|fine?",
    "offset": "offset",
    "duration": "duration|dur|length|len|dauer|dur[ée]e",
}
# Seconds in each unit, finest first. Samples and video frames have no fixed length.
UNITS = {
    "us|usec|microseconds?": 1e-6,
    "ms|msecs?|millis|millisec(?:ond)?s?": 1e-3,
    "s|secs?|seconds?|ssmsec|": 1.0,
    "(?:h?h)?mmss(?:ms|msec|mmm|sss)?|hms": 1.0,
    "min|mins|minutes?": 60.0,
    "samples?|frames?|idx|index|hhmmssff|(?:hhmmssff|smpte(?:timecode)?)?(?:pal(?:50)?|ntsc)\\w*": None,
}
TIME_HEADER = re.compile(
    f"(?P<of>.*?)(?:{'|'.join(f'(?P<{role}>{names})' for role, names in ROLES.items())})"
    f"(?:ing|ed)?(?:time(?:stamp|code)?|ts|at|pos|position|point|offset|zeit)?(?:in)?(?P<unit>{'|'.join(UNITS)})"
)
OF_THE_CLIP = re.compile(r"(segment|seg|utterance|utt|clip|turn|chunk|audio|annotation|region)?(time|t)?")
RANGE_HEADER = re.compile(r".*(time|times|timestamps?|timecode|segments?|span|interval|range)")
RANGE = re.compile(r"[\[(]?\d+[:.][\d:.,]+\s*(-+>?|\u2013|to|[,; ])\s*\d+[:.][\d:.,]+[\])]?")
CLOCK = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d+[.,]?\d*(?:[eE][-+]?\d+)?|[.,]\d+)(?:\s*s)?", re.ASCII)
GROUPED = re.compile(r"\d{1,3}(?P<mark>[,.'\s])\d{3}(?!(?P=mark))[.,]\d+")  # 1,234.5 or 1.234,5
MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


class Column(NamedTuple):
    name: str
    role: str
    of: str  # What the header says before the role, such as `speech` in `speech_start`.
    unit: str

    @property
    def rank(self) -> int:
        return next(rank for rank, names in enumerate(UNITS) if re.fullmatch(names, self.unit))

    @property
    def seconds(self) -> float | None:
        return list(UNITS.values())[self.rank]


def names_a_start(header: str) -> bool:
    match = TIME_HEADER.fullmatch(header_key(header))
    return bool(match and match["start"] and OF_THE_CLIP.fullmatch(match["of"]))


def read_spans(
    rows: Sequence[Row], files: Sequence[str], problems: Problems, given: Mapping[str, str]
) -> list[Span | None]:
    """Each row's start and end in seconds, or None if they are faulty. `files` are the rows' paths.

    `given` has the headers of the columns that the user named, whose cells are now under their roles.
    """
    columns = _time_columns(rows, given, problems)
    if not columns:
        return [WHOLE] * len(rows)
    faults = Problems(problems.path)
    spans = _spans(rows, *columns, faults)
    for row, file in zip(rows, files):  # A duration alone is that of the whole file, or has lost its start.
        if columns[1].role == "duration" and row[columns[1].name] and not row[columns[0].name]:
            [stated] = _times([row], columns[1], columns, faults)
            if stated and header_seconds(Path(file)) > 1.1 * stated + MAX_OVERSHOOT_SECONDS:
                faults.add(f"the {columns[0].name} is empty, and the file is longer than the clip", row.line)
    names = " and ".join(repr(column.name) for column in columns)
    timed = {(file, span[0], span[1]) for file, span in zip(files, spans) if file and span and span[1]}
    sample = sorted(timed)[:: max(len(timed) // ROWS_SAMPLED, 1)]
    lengths = {file: header_seconds(Path(file)) for file in {file for file, _, _ in sample}}
    known = [(lengths[file], start, end) for file, start, end in sample if lengths[file]]
    outside = [(length, end - start) for length, start, end in known if end > length + MAX_OVERSHOOT_SECONDS]
    as_long = sum(abs(length - stated) < max(0.5, 0.1 * length) for length, stated in outside)
    # MELD lists clips that are already cut, with their places in an episode. Video may not state its length.
    is_cut = 2 * as_long > len(known) if known else "episode" in rows[0]
    if is_cut and len({file for file, _, _ in timed}) == len(timed):
        log.warning("note: %s: the files are already cut to %s, and are read whole", problems.path, names)
        return [WHOLE] * len(rows)
    if 2 * len(outside) > len(known):
        problems.add(
            f"most times in {names} lie past the end of their files. If they are milliseconds, name the "
            "columns start_ms and end_ms. If they are places in a longer recording, pass `--column start=`"
        )
    for _, line, message in faults.found:
        problems.add(message, line)
    return spans


def _time_columns(
    rows: Sequence[Row], given: Mapping[str, str], problems: Problems
) -> tuple[Column, Column] | None:
    """The column of the start, and that of the end or the duration."""
    found = []
    for name in rows[0]:
        if match := TIME_HEADER.fullmatch(header_key(name)):
            role = next(role for role in ROLES if match[role])
            # `from` and `to` may as well be a caller's number, and need their values to speak for them.
            is_plain = OF_THE_CLIP.fullmatch(match["of"]) and match[0] not in (
                "from",
                "to",
                "t0",
                "t1",
                "fine",
            )
            found.append(Column(name, role, "" if is_plain else match["of"] or "?", match["unit"]))
    if "" in (given.get("start"), given.get("end")):
        return None
    given = {role: header for role, header in given.items() if header}
    rivals = {"start": ("start", "offset"), "end": ("end", "duration"), "duration": ("end", "duration")}
    found = [c for c in found if not any(c.role in rivals[role] for role in given)]
    for role, header in given.items():
        last = header_key(re.split(r"[\W_]+", header.strip(" )]"))[-1])
        found.append(Column(role, role, "", last if re.fullmatch("|".join(UNITS), last) else ""))
    for column in found:  # pandas writes a missing time as NaT.
        for row in rows:
            if row[column.name].lower() in ("nat", "nan", "na", "none", "null"):
                row[column.name] = ""
    by_role = {role: [c for c in found if c.role == role and not c.of] for role in ROLES}
    filled = {role: [c for c in own if any(row[c.name] for row in rows)] for role, own in by_role.items()}
    starts, ends, offsets, durations = filled.values()
    if offsets and not starts:
        starts = offsets
    elif offsets and not ends and "onset" in starts[0].name:
        ends = [column._replace(role="end") for column in offsets]
    elif any(re.search("[1-9]", row[column.name]) for column in offsets for row in rows):
        problems.add(f"{starts[0].name!r} and {offsets[0].name!r} could each be the start; keep one")
    if not starts and not ends:
        _check_no_other_times(rows, [column for column in found if column.of], problems)
        return None
    starts, ends = starts or by_role["start"], ends or durations or by_role["end"]
    if not (starts and ends):
        if any(re.search("[1-9]", row[column.name]) for column in starts + ends for row in rows):
            problems.add(
                f"{(starts + ends)[0].name!r} is only one of the columns that a segment needs; "
                "give `start`, and `end` or `duration`"
            )
        return None
    start, end = _best(starts, rows, problems), _best(ends, rows, problems)
    if start and end and not any(row[end.name] for row in rows):
        return start, end
    if start and end and start.seconds != end.seconds and not (start.unit and end.unit):
        problems.add(f"only one of {start.name!r} and {end.name!r} states its unit; name both alike")
        return None
    return (start, end) if start and end else None


def _best(columns: Sequence[Column], rows: Sequence[Row], problems: Problems) -> Column | None:
    """ELAN gives one time in several units. Columns that give different times are an error."""
    usable = sorted((column for column in columns if column.seconds), key=lambda column: column.rank)
    if not usable:
        problems.add(f"the column {columns[0].name!r} is not in a unit of time; give it in seconds")
        return None
    best, *others = [column for column in usable if header_key(column.name) == column.role] or usable
    unheard = Problems(problems.path)
    for other in others:
        slack = 0.011 if other.rank == best.rank else max(other.seconds or 1, 1)
        for row, here, there in zip(
            rows, *(_times(rows, column, [column], unheard) for column in (best, other))
        ):
            if here is not None and there is not None and abs(here - there) > slack:
                problems.add(
                    f"{best.name!r} and {other.name!r} give different times; keep one", row.line, fatal=True
                )
                return None
    return best


def _check_no_other_times(rows: Sequence[Row], columns: Sequence[Column], problems: Problems) -> None:
    """Stops at columns of unusual names that hold a stretch of time in every row."""
    advice = "Name them with --column start=NAME and end=NAME, or pass `--column start=` for whole files"
    ends = {(column.of, column.unit): column for column in columns if column.role == "end"}
    for start in columns:
        if start.role == "start" and (end := ends.get((start.of, start.unit))):
            faults = Problems(problems.path)
            pair = (column._replace(unit=column.unit if column.seconds else "us") for column in (start, end))
            if set(_spans(rows, next(pair), next(pair), faults)) != {WHOLE} and not faults.found:
                problems.add(f"the columns {start.name!r} and {end.name!r} seem to hold times. {advice}")
    for name in rows[0]:
        if RANGE_HEADER.fullmatch(header_key(name)):
            cells = [row[name] for row in rows if row[name]]
            if cells and all(map(RANGE.fullmatch, cells)):
                problems.add(f"the column {name!r} seems to hold times. {advice}")


def _spans(rows: Sequence[Row], first: Column, second: Column, problems: Problems) -> list[Span | None]:
    spans: list[Span | None] = []
    starts, ends = (_times(rows, column, [first, second], problems) for column in (first, second))
    for row, start, end in zip(rows, starts, ends):
        if not row[first.name] and (second.role == "duration" or not row[second.name]):
            spans.append(WHOLE)
            continue
        if not row[second.name]:
            spans.append(None if start is None else (start, None))
            continue
        if not row[first.name]:
            problems.add("give both the start and the end, or neither for the whole file", row.line)
        if start is None or end is None:
            spans.append(None)
            continue
        end = round(start + end, 9) if second.role == "duration" else end
        if not start < end:
            problems.add(f"the end, {end:g}, is not after the start, {start:g}", row.line)
        elif end - start > MAX_CLIP_SECONDS:
            problems.add(
                f"the clip lasts {end - start:g} s, past the limit of {MAX_CLIP_SECONDS}; use seconds, "
                "or name the columns start_ms and end_ms",
                row.line,
            )
        spans.append((start, end))
    return spans


def _times(
    rows: Sequence[Row], column: Column, alike: Sequence[Column], problems: Problems
) -> list[float | None]:
    """A column in seconds. The columns `alike` share its decimal mark."""
    cells = (row[other.name] for row in rows for other in alike)
    decimal_comma = any(re.search(r",\d+$", cell) and not MAYBE_THOUSANDS.fullmatch(cell) for cell in cells)
    return [_seconds(row, column, decimal_comma, problems) if row[column.name] else None for row in rows]


def _seconds(row: Row, column: Column, decimal_comma: bool, problems: Problems) -> float | None:
    name, text, unit = column.name, row[column.name], column.seconds or 1
    if days := re.match(r"(\d{1,6}) days?,? (?=\d+:\d\d:)", text):  # A timedelta.
        time = _seconds(Row(row.line, [(name, text[days.end() :])]), column, decimal_comma, problems)
        return None if time is None else 86400 * int(days[1]) + time
    grouped = GROUPED.fullmatch(text)
    clock = CLOCK.fullmatch(text.replace(grouped["mark"], "") if grouped else text)
    if not clock or len(text) > 100:  # Hundreds of digits would be infinite.
        problems.add(f"the {name} is {text[:100]!r}, and must be seconds (83.5) or a time (1:23.5)", row.line)
    elif MAYBE_THOUSANDS.fullmatch(text) and (("," in text) != decimal_comma or unit < 1):
        problems.add(f"the {name} {text!r} may be thousands or a fraction; write times as 1234.5", row.line)
    else:
        hours, minutes, rest = (float(part.replace(",", ".")) for part in clock.groups("0"))
        return round((hours * 3600 + minutes * 60 + rest) * (1 if re.search("[:s]", text) else unit), 9)
    return None
