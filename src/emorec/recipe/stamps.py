"""A stamp beside each output says what went into it, and what came out. So a rerun knows what is current."""

import contextlib
import functools
import hashlib
import json
import re
from pathlib import Path
from typing import Any

import xxhash

from emorec.config.files import PACKAGE
from emorec.io.atomic import write_bytes

IMPORT = re.compile(r"^ *from emorec\.?([\w.]*) import (\([^)]*|.*)", re.MULTILINE)


def stamp_path(output: Path) -> Path:
    return output.with_name(f".{output.name}.stamp")


def read_stamp(output: Path) -> dict[str, Any]:
    with contextlib.suppress(OSError, ValueError):
        return dict(json.loads(stamp_path(output).read_bytes()))
    return {}


def write_stamp(output: Path, record: dict[str, Any]) -> None:
    archives = _archives(output)
    made = {
        "digest": _hashed([output, *archives]),
        "archives": archives,
        "state": _state([output, *archives]),
    }
    write_bytes(stamp_path(output), json.dumps(record | made).encode())


def digest(path: Path) -> str | None:
    """Of a file's content, and of the archives that an scp file names. None if one of them is missing."""
    stamp = read_stamp(path)
    with contextlib.suppress(OSError):
        if stamp and stamp.get("state") == _state([path, *stamp.get("archives", ())]):
            return stamp.get("digest")
        return _hashed([path, *_archives(path)])
    return None


def has_digest(path: Path, expected: str | None) -> bool:
    return digest(path) == expected


def is_current(output: Path, key: str) -> bool:
    stamp = read_stamp(output)
    return stamp.get("key") == key and has_digest(output, stamp.get("digest"))


@functools.cache
def version(*sources: Path) -> str:
    """Of a component: a digest of its source, and of the modules of emorec that it imports, at any depth."""
    found, waiting = set(), list(sources)
    while waiting:
        if (source := waiting.pop()) not in found:
            found.add(source)
            waiting += _source(source)[1]
    return hashlib.sha256(b"".join(sorted(_source(source)[0] for source in found))).hexdigest()[:16]


@functools.cache
def _source(path: Path) -> tuple[bytes, list[Path]]:
    text = path.read_bytes()
    names = [
        name.strip(".").replace(".", "/")
        for module, items in IMPORT.findall(text.decode(errors="replace"))
        for name in (module, *(f"{module}.{item}" for item in re.findall(r"\b[a-z]\w*", items)))
    ]
    files = (f"{name}{ending}" for name in names if name for ending in (".py", "/__init__.py"))
    return hashlib.sha256(text).digest(), [file for name in files if (file := PACKAGE / name).is_file()]


def _archives(path: Path) -> list[str]:
    text = path.read_text("utf-8", "surrogateescape") if path.suffix == ".scp" else ""
    return list(dict.fromkeys(re.findall(r"^\S+[ \t]+(.+):\d+\s*$", text, re.MULTILINE)))


def _state(files: list[Any]) -> list[list[int]]:
    return [[status.st_size, status.st_mtime_ns] for status in (Path(file).stat() for file in files)]


def _hashed(files: list[Any]) -> str:
    hashed = xxhash.xxh3_128()  # SHA-256 would cost more than writing the file did.
    for name in files:
        with Path(name).open("rb") as file:
            while block := file.read(1 << 20):
                hashed.update(block)
    return hashed.hexdigest()[:20]
