"""Rows whose audio cannot be read."""

import functools
import logging
from collections.abc import Sequence

from emorec.errors import EmorecError
from emorec.io.audio import AudioStream, Source, read_audio
from emorec.io.corpus.utterance import Listed
from emorec.io.problems import Problems

log = logging.getLogger(__name__)
SHOWN = 5


def find_damaged(listed: Sequence[Listed], problems: Problems) -> None:
    """Decodes every clip, as damage may lie anywhere in a file."""
    for clip, line, table in sorted(
        listed, key=lambda one: (one.clip.source.location, one.clip.source.start)
    ):
        try:
            read_audio(clip.source)
        except EmorecError as error:
            problems.add(str(error), line, table)


def name_damaged(listed: Sequence[Listed], problems: Problems) -> None:
    """Names the lines of the files that do not open, which later stages know only by their paths."""

    @functools.cache
    def fault(location: str) -> str:
        try:
            AudioStream(Source(location)).close()
        except EmorecError as error:
            return str(error)
        return ""

    faults = [
        f"\n  {problems.place(line)}: {cause}"
        for clip, line, _ in listed
        if (cause := fault(clip.source.location))
    ]
    if faults:
        log.warning(
            "note: %s: %d of the clips cannot be read, and are errors if tested; --skip-bad omits them%s",
            problems.path,
            len(faults),
            "".join(faults[:SHOWN]) + "\n  ..." * (len(faults) > SHOWN),
        )
