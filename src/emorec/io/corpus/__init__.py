"""Labelled clips from a table, annotations, a folder, or a Kaldi data directory."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

from emorec.errors import EmorecError
from emorec.io.corpus import annotations
from emorec.io.corpus.damage import find_damaged, name_damaged
from emorec.io.corpus.kaldi import MARKER, read_kaldi_corpus, write_corpus
from emorec.io.corpus.labels import checked_labels
from emorec.io.corpus.rows import read_rows
from emorec.io.corpus.table import Rows, annotated_rows, folder_rows, table_rows
from emorec.io.corpus.utterance import Clips, Utterance, class_name, utterance_id
from emorec.io.kaldi.datadir import byte_order
from emorec.io.problems import Problems
from emorec.io.reading import PLAIN, Reading
from emorec.io.records import frame_lines
from emorec.io.tables import read_table, readings_of

if TYPE_CHECKING:
    from pandas import DataFrame

__all__ = [
    "Clips",
    "Corpus",
    "Reading",
    "Utterance",
    "class_name",
    "read_corpus",
    "read_label_map",
    "utterance_id",
    "write_corpus",
]

log = logging.getLogger(__name__)
type Corpus = Path | DataFrame


def path_of(corpus: Corpus) -> Path:
    """For messages. A data frame is like a table in the working directory."""
    return corpus if isinstance(corpus, Path) else Path("<DataFrame>")


def read_corpus(corpus: Corpus, reading: Reading = PLAIN) -> Clips:
    """The corpus, sorted by id. Labels that the label map names are accepted, and not yet renamed."""
    path = path_of(corpus)
    problems, are_files = Problems(path), False
    mapped = read_label_map(reading.label_map) if reading.label_map else {}
    if any((path / name).exists() for name in ("wav.scp", "utt2spk", "utt2emo", MARKER)):
        listed = read_kaldi_corpus(path, reading, problems)
    else:
        rows = _rows(corpus, reading, problems)
        listed, are_files = read_rows(rows, reading, problems), rows.are_files
    problems.bad_rows(reading.skip_bad)
    if not (reading.targets or (path / MARKER).exists()):  # Its labels were accepted when it was written.
        listed = checked_labels(listed, mapped, are_files, reading.skip_bad, problems)
    if reading.skip_bad:
        find_damaged(listed, problems)
    elif not path.is_dir():
        name_damaged(listed, problems)
    bad = problems.bad_rows(reading.skip_bad)
    clips = [clip for clip, line, table in listed if (table, line) not in bad]
    if not clips:
        problems.raise_if_any("No row can be used.")
        raise EmorecError(f"{path}: it lists no clips")
    if skipped := problems.by_row():
        log.warning("note: bad rows left out: %d, such as %s", len(skipped), skipped[0])
    return Clips(sorted(clips, key=lambda clip: byte_order(clip.id)), skipped)


def _rows(corpus: Corpus, reading: Reading, problems: Problems) -> Rows:
    path = problems.path
    if not isinstance(corpus, Path):
        return table_rows(path, {"": frame_lines(path, corpus).__iter__}, reading, problems)
    if path.is_dir():
        return folder_rows(path, reading, problems)
    if path.suffix.lower() in annotations.SUFFIXES and path.is_file():
        return annotated_rows(
            path.absolute().parent.resolve(), {path: annotations.read_tiers(path)}, reading, problems
        )
    return table_rows(path, readings_of(path), reading, problems)


def read_label_map(path: Path) -> dict[str, str | None]:
    """New class names by old ones, from a table with the columns `from,to`. None drops the class."""
    problems = Problems(path)
    mapping: dict[str, str | None] = {}
    for row in read_table(path, ("from", "to"), problems=problems):
        old, new = class_name(row["from"]), class_name(row["to"]) or None
        if not old:
            problems.add("`from` is empty", row.line)
        elif new != old and new in ("na", "nan", "null", "#n/a"):
            problems.add(f"`to` is {row['to']!r}; leave it empty to drop the class", row.line)
        elif mapping.setdefault(old, new) != new:
            problems.add(f"{old!r} is already mapped to {mapping[old] or 'nothing'!r}", row.line)
    problems.raise_if_any()
    return mapping
