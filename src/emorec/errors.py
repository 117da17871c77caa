"""The errors that users can mend. Commands print them without a traceback."""

from pathlib import Path


class EmorecError(Exception):
    """Bad input, options or environment. The message names the file and the cause."""


class AudioError(EmorecError):
    """One recording cannot be used. Others in its batch still can."""


class NoSpeechError(AudioError):
    """A sound recording that holds only silence or steady noise."""


def missing(path: Path, cause: str = "no such file") -> EmorecError:
    """For a path that failed `is_file` or the like, which also deny whatever lies in a closed folder."""
    try:
        path.stat()
    except PermissionError:
        cause = "permission denied"
    except OSError, ValueError:
        pass
    return EmorecError(f"{path}: {cause}")
