"""One run at a time in a work folder."""

import contextlib
import os
import platform
import time
from collections.abc import Iterator
from pathlib import Path

from emorec.errors import EmorecError
from emorec.io.atomic import PARTIAL_SUFFIX

LOCK_WAIT_SECONDS = 3  # The processes of a run that was just killed take a moment to end.
OWNER = ".owner"  # In exp/, where there is no flock. run.sh deletes it too.


def lock(descriptor: int, work: Path, process: int) -> None:
    """The system lets go of it when the last process that has the descriptor ends, however it ends."""
    for _ in range(10 * LOCK_WAIT_SECONDS):
        try:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            break
        except BlockingIOError:
            time.sleep(0.1)
        except ImportError, OSError:  # Windows, and shared file systems that are mounted without it.
            _own(work / "exp" / OWNER, process)
            break
    else:
        raise EmorecError(f"{work}: another run is using this folder. Wait, or give another --work.")
    for partial in (work / "exp").rglob(f".*{PARTIAL_SUFFIX}"):  # Left by a run that was killed.
        partial.unlink(missing_ok=True)


def _own(path: Path, process: int) -> None:
    """The file names its run, so that one which has died on this machine keeps nobody out."""
    with contextlib.suppress(FileNotFoundError, PermissionError):
        host, _, owner = path.read_text().rpartition(" ")
        if host == platform.node() and owner.isdecimal() and os.name == "posix":
            try:
                os.kill(int(owner), 0)
            except ProcessLookupError:
                path.unlink()
    try:
        with path.open("x") as file:
            file.write(f"{platform.node()} {process}")
    except FileExistsError:
        raise EmorecError(
            f"{path.parents[1]}: another run is using this folder. If none is, delete {path}"
        ) from None


@contextlib.contextmanager
def locked(work: Path) -> Iterator[None]:
    (work / "exp").mkdir(parents=True, exist_ok=True)
    with (work / "exp" / ".lock").open("a") as file:
        lock(file.fileno(), work, os.getpid())
        try:
            yield
        finally:
            (work / "exp" / OWNER).unlink(missing_ok=True)
