"""The file that a cell of a table means."""

import functools
import os
import re
import unicodedata
import urllib.parse
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from emorec.errors import EmorecError
from emorec.io.audio.search import AUDIO_NAME, find_audio
from emorec.io.problems import Problems
from emorec.io.tables import Row

Parts = tuple[str, ...]
UPLOAD_PREFIX = re.compile(r"(?<=/)[0-9a-f]{8}-(?=[^/]+$)")  # Label Studio puts it before a file's name.


class Found(NamedTuple):
    files: Sequence[str]
    agreement: int = 2**10  # How many parts of the path agree, where it took a search.


def locate(rows: Sequence[Row], folder: Path, audio_dir: Path | None, problems: Problems) -> list[str]:
    """Each row's absolute path, or "" where it has none. Paths start at `folder`."""
    if audio_dir and not audio_dir.is_dir():
        raise EmorecError(f"--audio-dir {audio_dir}: not a folder")
    root = audio_dir and audio_dir.resolve()
    beside = functools.cache(_by_stem)
    below = functools.cache(lambda: _by_ending(find_audio(root, quiet=True) if root else ()))

    def find(written: str) -> Found:
        here = _existing(folder, written)
        if files := sorted({*here, *(_existing(root, written) if root else ())}):
            return Found(here if len(files) > 1 and Path(files[0]).samefile(files[1]) else files)
        path = os.path.normpath(folder / written.replace("\\", "/"))
        parent, name = os.path.split(path)
        if files := beside(parent).get(_folded(name), []):
            return Found(files)
        return _searched(written, below())

    found = {written: find(written) for written in {row["file"] for row in rows} - {""}}
    # Where anna/1.wav is missing, it must not pass for ben/1.wav.
    claims: dict[str, list[tuple[int, Parts]]] = defaultdict(list)
    for written, (files, agreement) in found.items():
        if len(files) == 1:
            claims[files[0]].append((agreement, _parts(written)))
    looked = f"Files were looked for from {folder}" + (
        f", and by name in and below {root}."
        if root
        else ". If they lie elsewhere, or the table has ids or another machine's paths, pass --audio-dir DIR."
    )

    def only(row: Row) -> str:
        files, agreement = found[row["file"]]
        if len(files) > 1:
            problems.add(
                f"{row['file']!r} could be {files[0]!r} or {files[1]!r}",
                row.line,
                advice="Give more of each path, as with --column 'file={speaker}/{file}', or a sub-folder.",
                fatal=True,
            )
        elif not files or (
            agreement < Found(()).agreement
            and any(n >= agreement and parts != _parts(row["file"]) for n, parts in claims[files[0]])
        ):
            problems.add(f"no such file: {row['file']!r}", row.line, advice=looked)
        else:
            return files[0]
        return ""

    return [only(row) if row["file"] else "" for row in rows]


def _existing(folder: Path, written: str) -> list[str]:
    """A table made on Windows has backslashes, and macOS stores accents apart from their letters."""
    slashed = os.path.expanduser(written.replace("\\", "/"))  # noqa: PTH111 (Path's version can raise)
    for spelling in (written, slashed, *(unicodedata.normalize(form, slashed) for form in ("NFC", "NFD"))):
        location = os.path.normpath(folder / spelling)
        if os.path.isfile(location):  # noqa: PTH113 (Path's version raises on a name that is too long)
            return [location]
    return []


def _by_stem(folder: str) -> dict[str, list[str]]:
    files = defaultdict(list)
    if os.path.isdir(folder) and os.access(folder, os.R_OK):  # noqa: PTH112
        for file in sorted(Path(folder).iterdir()):
            if AUDIO_NAME.fullmatch(file.name):
                files[_folded(file.stem)].append(str(file))
    return files


def _by_ending(files: Iterable[Path]) -> dict[Parts, list[str]]:
    """The files under every ending of their paths, with and without the extension."""
    endings = defaultdict(list)
    for file in files:
        *folders, name = _parts(str(file))
        for last in {name, _folded(file.stem)}:
            for start in range(len(folders) + 1):
                endings[*folders[start:], last].append(str(file))
    return endings


def _searched(written: str, endings: dict[Parts, list[str]]) -> Found:
    """The files that share the longest ending with a path or an address, in any audio format."""
    address = urllib.parse.unquote(re.sub(r"\?d=|\?.*", "/", written, count=1))
    for spelling in (written, address, UPLOAD_PREFIX.sub("", address)):
        *folders, name = _parts(spelling) or ("",)
        names = [name, name.rpartition(".")[0]] if AUDIO_NAME.fullmatch(name) else [name]
        for start in range(len(folders) + 1):
            for last in names:
                if files := endings.get((*folders[start:], last)):
                    if len(files) < 10:  # Of a.wav and A.wav, the one that is spelled alike.
                        exact = [f for f in files if Path(written).name in (Path(f).name, Path(f).stem)]
                        files = exact or files
                    return Found(files, len(folders) - start + 1)
    return Found([])


def _parts(path: str) -> Parts:
    return tuple(part for part in re.split(r"[/\\]", _folded(path)) if part not in ("", "."))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).lower()
