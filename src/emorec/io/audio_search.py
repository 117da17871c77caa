"""Finding the recordings in a folder."""

import os
import re
from pathlib import Path

from emorec.errors import EmorecError

AUDIO_NAME = re.compile(
    r".+\.(3gp|aac|aif[cf]?|amr|au|caf|flac|m4a|mk[av]|mov|mp[34]|nist|og[ag]|opus|rf64"
    r"|sph|w64|wave?|webm|wma|wv)",
    re.IGNORECASE | re.DOTALL,
)


def find_audio(folder: Path) -> list[Path]:
    """The audio files in and below `folder`, sorted, without hidden ones."""

    def fail(error: OSError) -> None:
        raise EmorecError(f"{error.filename}: {error.strerror}")

    found = []
    for parent, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        here = Path(parent)
        # A link back to a folder on the way here would lead round in circles.
        above = [here, *here.parents[: len(here.parts) - len(folder.parts)]] if folders else []
        folders[:] = [
            name for name in folders if not is_hidden(name) and not any(map((here / name).samefile, above))
        ]
        found += [here / name for name in names if is_audio_name(name)]
    return sorted(found)


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def is_audio_name(name: str) -> bool:
    return not is_hidden(name) and AUDIO_NAME.fullmatch(name) is not None
