"""Blocks of recordings: the shares in which a corpus is inspected and its features are extracted."""

import itertools
import json
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path

from emorec.errors import EmorecError
from emorec.io.atomic import write_text
from emorec.io.audio import Source
from emorec.io.corpus import Utterance

INTACT = "+"  # Ends the state of a clip that holds no sound but speech.


def write_blocks(
    folder: Path, clips: Sequence[Utterance], states: Iterable[str], shares: Iterable[float]
) -> list[Path]:
    """Lists N.list of clips whose shares add to about 1. A clip's state changes when its audio does.

    Each id decides for itself whether it ends a block, and a block keeps its number, so that a new or
    changed clip disturbs only its own.
    """
    blocks: list[list[str]] = [[]]
    for clip, state, share in zip(clips, states, shares):
        blocks[-1].append(json.dumps([clip.id, state, vars(clip.source)]) + "\n")
        if zlib.crc32(clip.id.encode(errors="surrogateescape")) < share * 2**32:
            blocks.append([])
    texts = {block[-1].partition(" ")[0]: "".join(block) for block in blocks if block}
    paths: dict[str, Path] = {}
    for path in sorted(folder.glob("*.list")):
        last = path.read_text("latin-1").rstrip().rpartition("\n")[2].partition(" ")[0]
        if last not in texts or paths.setdefault(last, path) != path:
            path.unlink()
    taken = set(paths.values())
    free = (path for number in itertools.count(1) if (path := folder / f"{number}.list") not in taken)
    for last, text in texts.items():
        write_text(paths.get(last) or paths.setdefault(last, next(free)), text)
    return [paths[last] for last in texts]


def read_block(path: Path, allow_pipes: bool) -> list[tuple[str, str, Source]]:
    """Each clip's id, state and source."""
    try:
        clips = [
            (key, state, Source(**at)) for key, state, at in map(json.loads, path.read_bytes().splitlines())
        ]
    except (ValueError, TypeError) as error:
        raise EmorecError(f"{path}: not a list of recordings ({error})") from None
    if not allow_pipes and any(source.pipe for _, _, source in clips):
        raise EmorecError(f"{path}: it lists commands; if you trust them, pass --allow-pipes")
    return clips
