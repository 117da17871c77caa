"""What one job keeps between its steps, so that it reads nothing twice."""

import functools
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any

_held: dict[Hashable, Any] = {}


def file_state(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ino


def by_file[T](read: Callable[[Path], T]) -> Callable[[Path], T]:
    """`read`, remembered for as long as its file stays the same. Do not change what it gives."""
    remembered = functools.lru_cache(maxsize=32)(lambda path, _: read(path))
    return lambda path: remembered(path, file_state(path))


def latest[T](key: Hashable, make: Callable[[], T]) -> T:
    """Keeps one large thing at a time, until the job ends."""
    if key not in _held:
        release()
        _held[key] = make()
    return _held[key]


def release() -> None:
    _held.clear()
