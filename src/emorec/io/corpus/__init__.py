"""Labelled clips from a table, a folder per class, or a Kaldi data directory."""

from collections import Counter
from pathlib import Path

from emorec.errors import EmorecError
from emorec.io.audio import Source
from emorec.io.audio.search import find_audio
from emorec.io.corpus.kaldi import MARKER, read_kaldi_corpus, write_corpus
from emorec.io.corpus.labels import check_labels
from emorec.io.corpus.splits import sides
from emorec.io.corpus.table import read_corpus_table
from emorec.io.corpus.utterance import Clips, Utterance, class_name, utterance_id
from emorec.io.kaldi.datadir import byte_order
from emorec.io.problems import Problems
from emorec.io.reading import PLAIN, Reading
from emorec.io.tables import read_table

__all__ = [
    "Clips",
    "Reading",
    "Utterance",
    "class_name",
    "read_corpus",
    "read_label_map",
    "utterance_id",
    "write_corpus",
]

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")


def read_corpus(path: Path, reading: Reading = PLAIN) -> Clips:
    """The corpus, sorted by id. Labels that the label map names are accepted, and not yet renamed."""
    mapped = read_label_map(reading.label_map) if reading.label_map else {}
    is_kaldi = any((path / name).exists() for name in ("wav.scp", "utt2spk", "utt2emo", MARKER))
    if not path.is_dir():
        utterances = read_corpus_table(path, reading)
    elif is_kaldi:
        utterances = read_kaldi_corpus(path, reading)
    else:
        utterances = _read_class_folders(path.resolve())
    if not utterances:
        raise EmorecError(f"{path}: it lists no clips")
    utterances.sort(key=lambda utterance: byte_order(utterance.id))
    if not (reading.targets or (path / MARKER).exists()):  # Its labels were accepted when it was written.
        check_labels(path, utterances, mapped, are_folders=path.is_dir() and not is_kaldi)
    return Clips(utterances)


def _read_class_folders(folder: Path) -> list[Utterance]:
    files = [file.relative_to(folder) for file in find_audio(folder)]
    if fault := _layout_fault(files):
        tables = sorted(file for file in folder.glob("[!.]*") if file.suffix.lower() in TABLE_SUFFIXES)
        raise EmorecError(
            f"{folder}: {fault}. A corpus is a folder with a sub-folder per class, or a table with the "
            f"columns file, speaker and emotion{f'; did you mean {tables[0]}?' if tables else '.'}"
        )
    return [
        Utterance(utterance_id(None, str(file)), Source(str(folder / file)), class_name(file.parts[0]))
        for file in files
    ]


def _layout_fault(files: list[Path]) -> str | None:
    """Why the top folders cannot be taken for classes."""
    if not files:
        return "it holds no audio files"
    if loose := [file for file in files if len(file.parts) == 1]:
        return f"{loose[0].name!r} is in no class's folder"
    classes = sorted({file.parts[0] for file in files})
    if len(classes) == 1:
        return f"all its audio is in {classes[0]!r}, which would be the only class"
    if len(sides(classes)) == len(classes) or set(sides(classes).values()) == {"train", "test"}:
        return f"its folders ({', '.join(classes)}) are splits, not classes"
    # anna/sad and ben/sad look just like sad/anna and angry/anna.
    inner = Counter(name for _, name in {file.parts[:2] for file in files if len(file.parts) > 2})
    shared = sorted(name for name, count in inner.items() if count > 1)
    if len(shared) > 1:
        return f"the classes could be {', '.join(classes[:2])}, ... or {', '.join(shared[:2])}, ..."
    return None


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
