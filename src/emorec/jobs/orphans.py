"""Leaving nothing behind when a run is killed, even by a signal that cannot be caught."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

CHECK_SECONDS = 0.2
# The pipe closes when the run dies. Its workers then need a moment to notice.
SWEEPER = "import shutil, sys, time; sys.stdin.read(); time.sleep(2); shutil.rmtree(sys.argv[1], True)"


def workers(count: int, return_as: str) -> Any:
    """A `joblib.Parallel` whose workers have one thread each, and end when this process does."""
    from joblib import Parallel, parallel_config

    with parallel_config("loky", inner_max_num_threads=1, initializer=_watch, initargs=(os.getpid(),)):
        return Parallel(count, return_as=return_as, batch_size=1)


def _watch(parent: int) -> None:
    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(CHECK_SECONDS)
        os._exit(1)

    if os.name == "posix":  # Elsewhere a launcher may stand between the two, and orphans get no new parent.
        threading.Thread(target=end_with_parent, daemon=True).start()


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder, which another process deletes if this one cannot."""
    folder = tempfile.mkdtemp(prefix="emorec-")
    command, quiet = [sys.executable, "-I", "-S", "-c", SWEEPER, folder], subprocess.DEVNULL
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
    ) as sweeper:
        try:
            yield Path(folder)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            sweeper.kill()
