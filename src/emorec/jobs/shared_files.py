"""Waiting for another node's files. NFS may show a file as absent, or as it was, for a minute."""

import contextlib
import os
import time
from collections.abc import Callable
from pathlib import Path

from emorec.errors import EmorecError

PATIENCE_SECONDS = 90  # Linux's client keeps a folder's entries for up to 60.
RETRY_SECONDS = 0.5


def wait_for(path: Path, has_arrived: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not has_arrived():
        if time.monotonic() > deadline:
            raise EmorecError(
                f"{path}: after {PATIENCE_SECONDS} s, this node still does not see it as it was written. "
                "Do all the nodes share the work folder, and does nothing else write to it?"
            )
        with contextlib.suppress(OSError):
            os.scandir(path.parent).close()  # Opening a folder makes the client ask the server again.
        time.sleep(RETRY_SECONDS)
