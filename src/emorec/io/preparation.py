"""What the recipes' prepare_data.py scripts share: finding a corpus's files and checking their counts."""

import argparse
import filecmp
import os
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from emorec.errors import EmorecError, missing
from emorec.io.corpus import Utterance


def corpus_and_data(description: str | None) -> tuple[Path, Path]:
    """The two folders on the command line."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("corpus", type=Path, help="the corpus, or a folder above it")
    parser.add_argument("data", type=Path, help="where the data directories go")
    parser.add_argument("--target", help="for later steps: a data directory holds every kind of label")
    parser.add_argument("--allow-pipes", action="store_true", help="for later steps")
    arguments = parser.parse_args()
    if not arguments.corpus.is_dir():
        raise missing(arguments.corpus, "not a folder. Give the folder of the unpacked corpus.")
    return arguments.corpus.resolve(), arguments.data


def find_files(corpus: Path, pattern: str, needed: str | None = None) -> dict[str, Path]:
    """The files, at any depth, whose path ends in the regular expression `pattern`, in either case.

    A file's key is the pattern's first group. Identical files with one key are one file, because
    many copies of a corpus hold a second copy inside. Hidden files and folders are skipped.
    With `needed`, an example of such a name, finding none is an error.
    """
    ending = re.compile(f"/(?:{pattern})$", re.IGNORECASE)
    found: dict[str, Path] = {}
    visited = set()
    for folder, subfolders, names in os.walk(corpus, followlinks=True):
        visited.add(Path(folder).resolve())
        subfolders[:] = sorted(
            name for name in subfolders if name[0] != "." and Path(folder, name).resolve() not in visited
        )
        for name in sorted(names):
            if name[0] != "." and (match := ending.search(f"{folder}/{name}")):
                path = Path(folder, name)
                first = found.setdefault(match[1], path)
                if first is not path and not filecmp.cmp(first, path, shallow=False):
                    raise EmorecError(
                        f"{first} and {path} differ. Give a folder that holds only one of them."
                    )
    if needed and not found:
        raise EmorecError(f"{corpus}: holds no file like {needed}, at any depth. Is this the right corpus?")
    return dict(sorted(found.items()))


def read_lines(path: Path, pattern: str) -> Iterator[tuple[str, ...]]:
    """The groups of the regular expression `pattern`, which every line that is not blank must match."""
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        if match := re.fullmatch(pattern, line.strip()):
            yield match.groups()
        elif line.strip():
            raise EmorecError(f"{path}, line {number}: {line!r} does not have the form {pattern}")


def tally(utterances: Iterable[Utterance]) -> Counter[str]:
    """The number of clips in each class, of all `clips` and of `speakers`."""
    clips = list(utterances)
    counts = Counter(clip.emotion for clip in clips)
    counts.update(clips=len(clips), speakers=len({clip.speaker for clip in clips}))
    return counts


def check_counts(what: str, found: Mapping[str, int], published: Mapping[str, int]) -> None:
    """Refuses a copy that is not the published corpus, because its results would not compare."""
    differences = [
        f"  {name}: found {found.get(name, 0)}, published {count}"
        for name, count in published.items()
        if found.get(name, 0) != count
    ]
    if not differences:
        return
    message = "\n".join([f"{what} differs from the published corpus:", *differences])
    if os.environ.get("EMOREC_PARTIAL_CORPUS") != "true":
        raise EmorecError(f"{message}\nTo use this copy anyway, give run.sh --partial-corpus true.")
    print(f"warning: {message}\nIts results do not compare with published ones.", file=sys.stderr)
