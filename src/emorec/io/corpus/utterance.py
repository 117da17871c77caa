"""A labelled clip, and how its names become Kaldi keys."""

import dataclasses
import functools
import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from emorec.io.audio import Source
from emorec.stored import stored

Votes = tuple[tuple[str, float], ...]
Groups = tuple[tuple[str, str], ...]
NO_SPEAKER = "clip@"  # Starts the id of a clip that has no speaker.
GENDERS = {"m": "m", "male": "m", "man": "m", "f": "f", "female": "f", "woman": "f"}
PLACEHOLDER = re.compile(
    r"[-?.*/_\u2013\u2014\s]+|[#<(\[]?(n[/.]?a\.?|n/d|nan|null|nil|none|unk|unknown|undefined|unspecified"
    r"|missing|blank|tbd|todo|not[ _](available|applicable|known|given|set))[>)\]]?|\\n"
    r"|#(value!|ref!|name\?|div/0!|null!|num!|nv)|k\.a|unbekannt|inconnue?|desconocid[oa]|sconosciut[oa]"
    r"|desconhecid[oa]|onbekend|nieznany|неизвестно|未知|不明"
)


@stored
class Utterance:
    id: str  # A Kaldi key.
    source: Source
    emotion: str  # Empty where the votes are tied, or a clip has only numbers.
    speaker: str | None = None  # As the user wrote it; None where the corpus has no speaker ids.
    gender: str | None = None  # "m" or "f".
    fold: str | None = None  # The fold in which it is tested.
    split: str | None = None  # "train" or "test".
    corpus: str | None = None  # From a `corpus` column, or the name of its table among several.
    votes: Votes = ()  # Each class's count or score, sorted by class.
    values: tuple[tuple[str, float], ...] = ()  # Each target's number, in the order asked for.
    groups: Groups = dataclasses.field(default=(), compare=False)  # Its cells in the table's other columns.


class Listed(NamedTuple):
    """A clip, and where its corpus lists it."""

    clip: Utterance
    line: int
    table: str = ""


class Clips(list[Utterance]):
    """A corpus, and a line with the place and the cause for each row that was left out of it."""

    def __init__(self, clips: Iterable[Utterance] = (), skipped: Iterable[str] = ()) -> None:
        super().__init__(clips)
        self.skipped = list(skipped)


def utterance_id(speaker: str | None, name: str) -> str:
    """A Kaldi key, `<speaker>-<name>`, that sorts by speaker and differs whenever the arguments do."""
    name = "+".join(escape(part, also_kept="-") for part in name.split("/"))
    return NO_SPEAKER + name if speaker is None else f"{escape(speaker)}-{name}"


@functools.lru_cache(maxsize=4096)  # Each fold's lists name the same speakers and classes.
def escape(text: str, also_kept: str = "") -> str:
    """`text` as one token: what is not a letter, digit, `_` or `.` becomes `=XX`, byte by byte.

    All that remains sorts after `-`, so `<speaker>-...` sorts as its speaker does. `%` would not.
    """

    def code(match: re.Match[str]) -> str:
        return "".join(f"={byte:02X}" for byte in match[0].encode(errors="surrogateescape"))

    return re.sub(rf"[^\w.{also_kept}]", code, text)


def unescape(token: str) -> str:
    def text(match: re.Match[str]) -> str:
        return bytes.fromhex(match[0].replace("=", "")).decode(errors="surrogateescape")

    return re.sub(r"(?:=[0-9A-F]{2})+", text, token)


def class_name(label: str) -> str:
    """The one spelling of a label, whatever its case and spacing. `sad.` is `sad`, and `1.0` is `1`."""
    name = " ".join(unicodedata.normalize("NFKC", label).lower().split())
    return re.sub(r"^(-?\d+)\.0+$|(?<=\w)\.$", r"\1", name)


def is_placeholder(name: str) -> bool:
    """Whether a `class_name` is what people and programs write where a value is missing."""
    return PLACEHOLDER.fullmatch(name) is not None
