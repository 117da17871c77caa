"""Several corpora as one list of clips, with each person under one name."""

import dataclasses
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from emorec.errors import EmorecError
from emorec.io.audio import Source
from emorec.io.corpus.speakers import Mention, identify, renamed, spelling_key, without_placeholders
from emorec.io.corpus.utterance import Utterance

FIRST_RELEASE_SPEAKER = re.compile(r"(corpus\d+)(?:/(.+))?", re.DOTALL)  # How it marked a joined table.


def join(
    paths: Sequence[Path], tables: Sequence[Sequence[Utterance]], distinct_speakers: bool
) -> list[Utterance]:
    """The clips of all `tables`, which were read from `paths`."""
    names = corpus_names(paths) if len(paths) > 1 else [""]
    mentions = [
        _mentions(number, names[number], table, paths[number].is_dir(), distinct_speakers)
        for number, table in enumerate(tables)
    ]
    people = identify({mention for part in mentions for mention in part})
    joined: list[list[Utterance]] = [[] for _ in tables]
    for name, table, part in zip(names, tables, mentions):
        for clip, mention in zip(table, part):
            if name or people.get(mention) != clip.speaker:
                clip = renamed(clip, people.get(mention), name and f"{name}/")
            joined[mention.table].append(dataclasses.replace(clip, corpus=mention.corpus or None))
    return _each_once(paths, joined)


def corpus_names(paths: Sequence[Path]) -> list[str]:
    """Each file's name, with as many of its folders as it takes to tell it from the others."""
    parts = []
    for path in map(Path.resolve, paths):
        parts.append((*path.parent.parts[1:], path.name if path.is_dir() else path.stem))
    names = [f"{own[-1]}#{number}" for number, own in enumerate(parts, 1)]
    for count in range(max(map(len, parts)), 0, -1):
        endings = ["/".join(own[-count:]) for own in parts]
        uses = Counter(map(spelling_key, endings))
        names = [ending if uses[spelling_key(ending)] == 1 else name for ending, name in zip(endings, names)]
    return names


def _mentions(
    number: int, name: str, clips: Sequence[Utterance], is_folder: bool, distinct_speakers: bool
) -> list[Mention]:
    """Each clip's speaker id as the user wrote it, without the corpus that emorec put before it.

    utt2corpus alone keeps nobody apart: a join also gives one to tables that share their speakers.
    """
    plain, apart = [], []
    for clip in clips:
        corpus, speaker = clip.corpus, clip.speaker or ""
        is_qualified = bool(corpus) and speaker.startswith(f"{corpus}/")
        apart.append(distinct_speakers or is_qualified or bool(corpus and not is_folder))
        if is_qualified:
            speaker = speaker.removeprefix(f"{corpus}/")
        elif is_folder and not corpus and (marked := FIRST_RELEASE_SPEAKER.fullmatch(speaker)):
            corpus, speaker = marked.groups()
        plain.append(dataclasses.replace(clip, corpus=corpus, speaker=speaker or None))
    return [
        Mention(number, clip.corpus or name, clip.speaker or "", is_apart)
        for clip, is_apart in zip(without_placeholders(plain), apart)
    ]


def _each_once(paths: Sequence[Path], tables: Sequence[Sequence[Utterance]]) -> list[Utterance]:
    """A clip that two tables list alike counts once. The folds' check of the audio judges the others."""
    kept, seen = [], dict[Source, tuple[int, Utterance]]()
    for number, table in enumerate(tables):
        for clip in table:
            there, first = seen.setdefault(clip.source, (number, clip))
            labels = [one.values or one.emotion for one in (first, clip)]
            if there != number and labels[0] != labels[1]:
                raise EmorecError(
                    f"{clip.source.location} is {labels[0]!r} in {paths[there]} and "
                    f"{labels[1]!r} in {paths[number]}; give one clip one label"
                )
            alike = (first.speaker, first.fold, first.split) == (clip.speaker, clip.fold, clip.split)
            if there == number or not alike:
                kept.append(clip)
    return kept
