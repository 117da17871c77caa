"""The rows of a corpus, with each cell under its role, from a table, annotations or a folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from emorec.errors import EmorecError
from emorec.io.audio.search import find_audio
from emorec.io.corpus import annotations
from emorec.io.corpus.columns import SYNONYMS, TIMES, assign_roles, candidates, lacks, named
from emorec.io.corpus.folders import are_emotions, layout_fault, usual_pattern
from emorec.io.corpus.patterns import fields
from emorec.io.corpus.raters import Ballot, ballot, number_columns, vote_columns
from emorec.io.corpus.times import names_a_start
from emorec.io.problems import Problems
from emorec.io.reading import Reading
from emorec.io.tables import Readings, Row, column_name, find_table, no_column


class Rows(NamedTuple):
    rows: list[Row]
    folder: Path  # Where relative paths start.
    numbers: dict[str, list[str]]  # Each target's columns.
    ballot: Ballot | None = None
    pattern: str | None = None
    are_files: bool = False  # A row for each file below `folder`.
    times: dict[str, str] | None = None  # The headers of the columns that the user named for times.
    voted: Sequence[str] = ()  # The columns of `ballot`.


def table_rows(path: Path, readings: Readings, reading: Reading, problems: Problems) -> Rows:
    given, from_paths, folder = reading.roles, fields(reading.pattern), path.absolute().parent.resolve()
    if unknown := [role for role in given if role not in (*SYNONYMS, *TIMES, "votes", *reading.targets)]:
        raise EmorecError(
            f"--column {unknown[0]}=...: the roles are {', '.join([*SYNONYMS, *TIMES])}, votes, "
            "and each name after --target"
        )
    labels = [role for role in reading.targets or ["emotion"] if role not in from_paths]

    def lacking(header: list[str]) -> int:
        has_file = not lacks("file", given, header) or any(map(names_a_start, header))
        return (not has_file) + sum(not _label_columns(role, given, header) for role in labels)

    header, rows = find_table(readings, lacking, faults := Problems(path))
    if lacking(header) and (intervals := annotations.exported_intervals(path, readings)):
        return annotated_rows(folder, {path: (intervals, path.stem)}, reading, problems)
    for _, line, message in faults.found:
        problems.add(message, line)
    rows = annotations.unpack_regions(header, rows)
    if "file" not in given and lacks("file", given, header):
        if not any(map(names_a_start, header)) and "start" not in given:
            raise EmorecError(
                f"{path}: {no_column('file', header)}. Name it with --column file=NAME, or build it from "
                "others, as with --column 'file={video}/{clip}.wav'"
            )
        header.append("file")  # The annotations of one recording, which has the table's name.
        for row in rows:
            row["file"] = path.stem
    columns = {role: _label_columns(role, given, header) for role in labels}
    for role in labels:
        if not columns[role] and role not in given and not (role == "emotion" and "votes" in given):
            raise EmorecError(f"{path}: {no_column(role, header)}. Name it with --column {role}=NAME")
    assign_roles(path, header, rows, given, reading.targets)
    first = rows[0] if rows else {}
    numbers = {
        role: [role] if role in first or role in from_paths else list(map(column_name, columns[role]))
        for role in reading.targets
    }
    voted = named(given["votes"], header) if given.get("votes") else []
    if not (voted or "emotion" in first or "emotion" in from_paths):
        voted = columns.get("emotion", [])
    names = list(map(column_name, voted))
    if "emotion" in names and not numbers:  # It holds votes, and no consensus.
        names[names.index("emotion")] = "emotion votes"
        for row in rows:
            row["emotion votes"] = row.pop("emotion")
    votes = ballot(path, names, rows, problems) if names and not numbers else None
    times = {role: given[role] for role in TIMES if role in given}
    return Rows(rows, folder, numbers, votes, reading.pattern, times=times, voted=names)


def _label_columns(role: str, given: dict[str, str], header: list[str]) -> list[str]:
    if role == "emotion" and role not in given and given.get("votes"):
        return named(given["votes"], header)
    if given.get(role):
        return [] if lacks(role, given, header) else named(given[role], header) or [role]
    own = [] if role in given else candidates(role, header)
    return own or (vote_columns(header) if role == "emotion" else number_columns(role, header))


def folder_rows(path: Path, reading: Reading, problems: Problems) -> Rows:
    folder = path.resolve()
    found = find_audio(folder, also_expected=annotations.SUFFIXES)
    files = [file.relative_to(folder) for file in found]
    labels = set(reading.targets or ["emotion"])
    # Class folders may hold alignments of words too, and are read as they would be without those.
    is_told = bool((labels | {"votes"}) & reading.roles.keys())
    if not labels <= set(fields(reading.pattern)) and (
        is_told or not are_emotions({f.parts[0] for f in files})
    ):
        is_needed = is_told or reading.targets or reading.pattern or layout_fault(files)
        try:
            beside = annotations.annotations_beside(found)
        except EmorecError:
            if is_needed:
                raise
            beside = {}
        if beside and (is_needed or any(annotations.names_labels(own) for own, _ in beside.values())):
            return annotated_rows(folder, beside, reading, problems)
    pattern = reading.pattern or usual_pattern(folder, files)
    if missing := sorted(labels - set(fields(pattern))):
        raise EmorecError(f"{path}: give a table, or a --pattern that holds {{{missing[0]}}}")
    rows = [Row(problems.line_for(str(file)), [("file", str(file))]) for file in files]
    return Rows(rows, folder, {name: [name] for name in reading.targets}, None, pattern, are_files=True)


def annotated_rows(
    folder: Path,
    files: dict[Path, tuple[list[annotations.Interval], str]],
    reading: Reading,
    problems: Problems,
) -> Rows:
    rows = [
        row
        for path, (intervals, name) in files.items()
        for recording in [str(path.parent.relative_to(folder) / name) if path != problems.path else name]
        for row in annotations.tier_rows(path, intervals, recording, reading, problems)
    ]
    return Rows(rows, folder, {name: [name] for name in reading.targets}, None, reading.pattern)
