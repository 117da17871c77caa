"""Writing files so that a kill or a full disk never leaves half of one, and only in folders of ours."""

import contextlib
import uuid
from collections.abc import Iterator
from pathlib import Path

from emorec.errors import EmorecError

MARKER = ".emorec"
PARTIAL_SUFFIX = ".emorec-partial"


@contextlib.contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yields a temporary name beside `path`, which becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        if error.filename in (None, str(partial)):
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with atomic_path(path) as partial:
        partial.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    """Writes UTF-8, and leaves alone a file that already holds `text`."""
    content = text.encode(errors="surrogateescape")
    if not (path.is_file() and path.read_bytes() == content):
        write_bytes(path, content)


def claim(folder: Path) -> None:
    """Makes sure that the results in `folder` are ours to replace."""
    if not (folder / MARKER).exists():
        if folder.is_dir() and any(folder.iterdir()):
            raise EmorecError(
                f"{folder} holds files that emorec did not write. Move them, or give another --work."
            )
        folder.mkdir(parents=True, exist_ok=True)
        (folder / MARKER).touch()
