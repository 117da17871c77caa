"""How commands start and end. Every script imports this, so it imports nothing heavy."""

import atexit
import contextlib
import gc
import io
import os
import sys
from collections.abc import Iterator

from emorec.errors import EmorecError

OBJECTS_BETWEEN_COLLECTIONS = 20_000


@contextlib.contextmanager
def friendly_errors() -> Iterator[None]:
    """Wraps a whole command. What a user can mend becomes one message and an exit code, with no traceback."""
    # Importing numba and SciPy makes many objects and no garbage. Searching them again and again, and once
    # more at exit, would take a third of a short command's time.
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # As in files: a name that is not UTF-8 keeps its bytes.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    try:
        try:
            yield
        finally:
            sys.stdout.flush()  # At exit, a failure to write could no longer be caught.
    except BrokenPipeError:
        _discard_output()
        sys.exit(141)  # As a program that SIGPIPE ends.
    except KeyboardInterrupt:
        sys.exit(130)
    except (EmorecError, OSError) as error:
        message = str(error)
        if isinstance(error, OSError) and error.strerror:
            message = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
        print(f"error: {message}", file=sys.stderr)
        try:
            sys.stdout.flush()
        except OSError:
            _discard_output()
        sys.exit(1)


def _discard_output() -> None:
    """Keeps Python from trying, and failing, to write the same output again as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
