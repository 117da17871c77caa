"""One run at a time in a work folder."""

import contextlib
import fcntl
import time
from collections.abc import Iterator
from pathlib import Path

from emorec.errors import EmorecError
from emorec.io.atomic import PARTIAL_SUFFIX

LOCK_WAIT_SECONDS = 3  # The processes of a run that was just killed take a moment to end.


def lock(descriptor: int, work: Path) -> None:
    """The system lets go of it when the last process that has the descriptor ends, however it ends."""
    for _ in range(10 * LOCK_WAIT_SECONDS):
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            break
        time.sleep(0.1)
    else:
        raise EmorecError(f"{work}: another run is using this folder. Wait, or give another --work.")
    for partial in (work / "exp").rglob(f".*{PARTIAL_SUFFIX}"):  # Left by a run that was killed.
        partial.unlink(missing_ok=True)


@contextlib.contextmanager
def locked(work: Path) -> Iterator[None]:
    (work / "exp").mkdir(parents=True, exist_ok=True)
    with (work / "exp" / ".lock").open("a") as file:
        lock(file.fileno(), work)
        yield
