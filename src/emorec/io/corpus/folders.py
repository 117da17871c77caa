"""What the folders of a corpus without a table stand for."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from emorec.errors import EmorecError
from emorec.io.corpus.label_words import QUALIFIERS, emotion_of_word
from emorec.io.corpus.splits import sides

log = logging.getLogger(__name__)
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl")
BY_CLASS = "{emotion}/*"
NO_PERSON = re.compile(r"(ses|session|fold|batch|part|disc|day|set|take|rec|recording)[ _-]?\d+")


def usual_pattern(folder: Path, files: Sequence[Path]) -> str:
    """The pattern for `files`, which are relative to `folder`, where their layout leaves no doubt."""
    if files and all(len(file.parts) > 1 for file in files):
        layouts = {
            "{speaker}/{emotion}/*": [file.parts[:2] for file in files if len(file.parts) > 2],  # ESD
            "{speaker}_{emotion}/*": [tuple(file.parts[0].split("_", 1)) for file in files],  # TESS
        }
        for pattern, pairs in layouts.items():
            if len(pairs) == len(files) and _are_speakers_and_classes(pairs, files):
                log.warning("note: %s is read as with --pattern '%s'", folder, pattern)
                return pattern
    if fault := layout_fault(files):
        tables = sorted(file for file in folder.glob("[!.]*") if file.suffix.lower() in TABLE_SUFFIXES)
        raise EmorecError(
            f"{folder}: {fault}. A corpus is a folder with a sub-folder per class, a folder with a --pattern "
            "such as '{speaker}/{emotion}/*' or '{speaker}_{emotion}_*', or a table with the columns file, "
            f"speaker and emotion{f'; did you mean {tables[0]}?' if tables else '.'}"
        )
    return BY_CLASS


def are_emotions(names: Collection[str]) -> bool:
    return 2 * sum(bool(emotion_of_word(name.lower())) for name in names) > len(names)


def _are_speakers_and_classes(pairs: Sequence[tuple[str, ...]], files: Sequence[Path]) -> bool:
    """A speaker's name is also in the names of the files, which that of a split or a language seldom is."""
    if any(len(pair) < 2 for pair in pairs):
        return False
    speakers, classes = ({name.lower() for name in side} for side in zip(*pairs))
    named = sum(pair[0].lower() in re.split(r"[ _-]", file.stem.lower()) for pair, file in zip(pairs, files))
    others = any(
        emotion_of_word(name) or name in QUALIFIERS or NO_PERSON.fullmatch(name) for name in speakers
    )
    is_grid = len(speakers) > 1 and len(classes) > 1 and are_emotions(classes)
    return is_grid and 2 * named > len(files) and not (others or sides(speakers))


def layout_fault(files: Sequence[Path]) -> str | None:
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
