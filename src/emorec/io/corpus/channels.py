"""Which channel of its recording each clip is, from the ways in which people name channels."""

import contextlib
import functools
import logging
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from emorec.errors import AudioError
from emorec.io.audio import open_audio
from emorec.io.corpus.utterance import class_name
from emorec.io.problems import Problems

log = logging.getLogger(__name__)
SIDES = {"a": 1, "b": 2, "c": 3, "d": 4, "left": 1, "right": 2, "l": 1, "r": 2, "links": 1, "rechts": 2}
ALL_CHANNELS = ("", "both", "all", "mix", "mixed", "mono", "stereo")
NUMBER = re.compile(r"\d{1,2}", re.ASCII)


def channel_name(text: str) -> str:
    """`Ch 1` is `1`, and `Left channel` is `left`."""
    return re.sub(r"^(channel|chan|ch|side|track)[ _-]?(?=\w)|[ _-]channel$", "", class_name(text))


def is_channel(text: str) -> bool:
    name = channel_name(text)
    return name in SIDES or NUMBER.fullmatch(name) is not None


def channel_count(location: str) -> int:
    """0 where the file does not open."""
    with contextlib.suppress(AudioError), open_audio(Path(location)) as stream:
        return stream.channels
    return 0


def read_channels(
    cells: Sequence[str], files: Sequence[str], lines: Sequence[int], problems: Problems, table: str = ""
) -> list[int | None]:
    """Each cell's channel, counted from 1, or None for all of them. A 0 shows that the cells count from 0."""
    count, names = functools.cache(channel_count), list(map(channel_name, cells))
    numbers = {int(name) for name in set(names) if NUMBER.fullmatch(name)}
    listed = Counter(file for file, _ in set(zip(files, names)))
    channels: list[int | None] = []
    for name, file, line in zip(names, files, lines):
        channel = int(name) + (0 in numbers) if NUMBER.fullmatch(name) else SIDES.get(name)
        if name in ALL_CHANNELS or (channel != 1 and listed[file] == 1 and count(file) == 1):
            channel = None  # Of a mono file, the cell only tells where it came from.
        elif channel is None:
            problems.add(f"the channel is {name!r}, and must be 1, 2, A, B, left or right", line, table)
        elif channel > 1 and 0 < count(file) < channel:
            counted = ", counted from 0 as other rows have a 0" * (0 in numbers)
            problems.add(f"the channel is {name!r}{counted}, and {file!r} has {count(file)}", line, table)
        channels.append(channel)
    if (0 in numbers or numbers == {1}) and any(count(file) > 1 for file in list(listed)[:25]):
        log.warning("note: %s: channel %d is read as the first, or left, one", problems.path, min(numbers))
    return channels
