"""A user's text file as a string."""

import math
from pathlib import Path

from emorec.errors import EmorecError

ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # With more to choose from, short UTF-8 tables are misread.


def decoded(path: Path, content: bytes, advice: str) -> str:
    import charset_normalizer

    match = charset_normalizer.from_bytes(
        content, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    ).best()
    if match is None or "\0" in str(match):
        raise EmorecError(f"{path}: {advice}")
    return str(match)
