"""Who is who: speaker ids that mean one person, two people, or nobody in particular.

Taking two people for one costs a little training data. Taking one for two inflates the result.
"""

import dataclasses
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from emorec.errors import EmorecError
from emorec.io.corpus.utterance import Utterance, class_name, is_placeholder, utterance_id

NOT_ONE_PERSON = re.compile(
    r"(speaker|spk)?[ _-]?unk(nown)?[ _-]?(speaker|spk|male|female|\d+)?|unidentified|unnamed|anon(ymous)?"
    r"|no[ _-]?(speaker|name|id)|others?|various|multiple|several|mixed|both|all|xxx+|-1|-9+"
)
INITIALS = re.compile(r"[A-Z]{2,3}\d?")


def without_placeholders(clips: Sequence[Utterance]) -> list[Utterance]:
    """The clips, with no speaker where the id is `Unknown`, `n/a`, `?` or the like."""
    names = {clip.speaker for clip in clips if clip.speaker}
    nobody = {name for name in names if is_nobody(name)}
    people = names - nobody
    if 2 * sum(bool(INITIALS.fullmatch(name)) for name in people) > len(people):
        nobody.discard("NA")
    return [renamed(clip, None) if clip.speaker in nobody else clip for clip in clips]


def is_nobody(speaker: str) -> bool:
    name = class_name(speaker)
    is_given_name = speaker in ("Na", "Nan", "Nil")
    return not is_given_name and (is_placeholder(name) or NOT_ONE_PERSON.fullmatch(name) is not None)


def renamed(clip: Utterance, speaker: str | None, prefix: str = "") -> Utterance:
    """The clip under another speaker's name, with an id to match."""
    rest = clip.id.removeprefix(utterance_id(clip.speaker, ""))
    return dataclasses.replace(clip, id=utterance_id(speaker, prefix) + rest, speaker=speaker)


def spelling_key(name: str) -> str:
    """Equal for `Zoë B` and `zoe_b`, and for `S03` and `s3`."""
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", class_name(name)))
    return re.sub(r"(?<!\d)[\s_.-]+|[\s_.-]+(?!\d)|(?<!\d)0+(?=\d)", "", plain)


class Mention(NamedTuple):
    """A speaker id, and where it was written."""

    table: int
    corpus: str
    speaker: str  # Empty if unknown.
    apart: bool  # Whether the user has said that this corpus shares no speakers with others.


def identify(mentions: set[Mention]) -> dict[Mention, str]:
    """A name for each mention whose person is known, which is equal for one person.

    Within one table, `03` and `3` are two speakers. Between tables, a spreadsheet has dropped the zero.
    """
    anywhere = {spelling_key(m.speaker) for m in mentions if not m.apart}
    is_one_corpus = len({spelling_key(m.corpus) for m in mentions}) == 1
    people: dict[tuple[str | None, str], list[tuple[Mention, str]]] = defaultdict(list)
    for m in sorted(m for m in mentions if m.speaker):
        key = spelling_key(m.speaker)
        if is_one_corpus or key in anywhere:
            people[None, key].append((m, m.speaker))
        else:
            people[spelling_key(m.corpus), key].append((m, f"{m.corpus}/{m.speaker}"))
    names: dict[Mention, str] = {}
    for spellings in people.values():
        in_several = len({(m.table, m.corpus) for m, _ in spellings}) > 1
        names |= {m: spellings[0][1] if in_several else name for m, name in spellings}
    # A corpus that names no speakers, and shares none with the others, can be held out as one.
    named = {spelling_key(m.corpus) for m in names}
    unnamed = {m for m in mentions if spelling_key(m.corpus) not in named}
    if names and all(m.apart for m in {*names, *unnamed}):
        names |= {m: f"{m.corpus}/" for m in unnamed}
    return names


def check_all_known(clips: Sequence[Utterance]) -> None:
    """Refuses to make folds by speaker where some speakers are named and others are not."""
    unknown = [clip for clip in clips if not clip.speaker]
    if 0 < len(unknown) < len(clips):
        raise EmorecError(
            f"{len(unknown)} of the {len(clips)} clips have no speaker, or a placeholder such as `Unknown`; "
            f"one is {unknown[0].source.location}. Each could be by any of the named speakers, so no fold "
            "can keep voices apart. Name their speakers, remove those rows, or give a split or fold column. "
            "If a whole table has no speakers and shares none with the others, pass --distinct-speakers. "
            "`emorec train` takes these clips as they are."
        )
