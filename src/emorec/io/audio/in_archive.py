"""A recording inside a Kaldi archive, as wav-copy and ESPnet write them."""

import functools
import tempfile
from pathlib import Path
from typing import IO

from emorec.errors import AudioError


@functools.lru_cache(maxsize=1)
def latest_member(archive: str, offset: int, state: object) -> IO[bytes]:
    """The recording as a nameless file, which serves all of its segments until `state` changes."""
    with Path(archive).open("rb") as file:
        file.seek(offset)
        head = file.read(16)
        if head.startswith(b"RIFF"):
            size = int.from_bytes(head[4:8], "little") + 8
        elif head.startswith(b"AUDIO") and len(head) > 5:  # Then the length of the length, and the length.
            size, offset = int.from_bytes(head[6 : 6 + head[5]], "little"), offset + 6 + head[5]
        else:
            raise AudioError("no recording starts at that byte of the archive")
        file.seek(offset)
        member = tempfile.TemporaryFile()  # noqa: SIM115 (the cache owns it)
        while block := file.read(min(size - member.tell(), 2**20)):
            member.write(block)
    member.flush()
    return member
