"""Finding the recordings in a folder."""

import logging
import os
import re
from pathlib import Path

from emorec.errors import EmorecError

log = logging.getLogger(__name__)
SKIPPED_SHOWN = 5
# A file with such a name that cannot be read gets an error, and is not lost.
AUDIO_NAME = re.compile(
    r".+\.(3g[p2]|aac|e?ac3|aif[cf]?|amr|ape|au|avi|flv|mpe?g|wmv|awb|bwf|caf|ds[s2]|flac|m4[abr]|mk[av]|mov|mp[234c]|nist|og[ag]"
    r"|opus|rf64|snd|sph|spx|w64|wave?|web[am]|wma|wv"
    r"|(a|m?u)-?law|[au]l|g7\d\d[au]?|gsm|pcm[au]?|raw|s16(le)?|sln\d*|vox)",  # Bare samples, with no header.
    re.IGNORECASE | re.DOTALL,
)
AUDIO_CONTENT = re.compile(
    rb"(RIF[FX]|RF64|BW64)....(WAVE|AVI )|riff\x2e\x91|FORM....(AIF[FC]|8SVX|16SV)|\.snd\0|dns\.|fLaC|OggS\0"
    rb"|caff\0|NIST_1A|ID3[\2-\4]|\xff[\xe2\xe3\xf0-\xfd]|#!AMR|wvpk|Creative Voice File|\x64\xa3.\0|FLV\1"
    rb"|\0...ftyp(?!hei|hev|mif1|msf1|avif|crx)|\x1aE\xdf\xa3|0&\xb2u\x8e",
    re.DOTALL,
)


def find_audio(folder: Path, quiet: bool = False, also_expected: tuple[str, ...] = ()) -> list[Path]:
    """The files in and below `folder` whose name or content is that of audio, sorted, without hidden ones.

    Unless `quiet`, a note lists the others, but for those whose extension is `also_expected`.
    """

    def fail(error: OSError) -> None:
        raise EmorecError(f"{error.filename}: {error.strerror}")

    found: list[Path] = []
    skipped: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        here = Path(parent)
        # A link back to a folder on the way here would lead round in circles.
        above = [here, *here.parents[: len(here.parts) - len(folder.parts)]] if folders else []
        folders[:] = [
            name for name in folders if not is_hidden(name) and not any(map((here / name).samefile, above))
        ]
        for path in (here / name for name in names if not is_hidden(name)):
            (found if AUDIO_NAME.fullmatch(path.name) or _holds_audio(path) else skipped).append(path)
    skipped = [path for path in skipped if path.suffix.lower() not in also_expected]
    if skipped and not quiet:
        shown = [str(path.relative_to(folder)) for path in sorted(skipped)[:SKIPPED_SHOWN]]
        shown += [f"and {len(skipped) - len(shown)} more"] * (len(skipped) > len(shown))
        log.warning("note: %s: skipped, as not audio: %s", folder, ", ".join(shown))
    return sorted(found)


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def _holds_audio(path: Path) -> bool:
    if not path.is_file():  # Opening a named pipe would wait for ever.
        return False
    try:
        with path.open("rb") as file:
            return AUDIO_CONTENT.match(file.read(32)) is not None
    except OSError:
        return True  # It may be audio, and reading it will name the fault.
