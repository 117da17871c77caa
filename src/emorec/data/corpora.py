"""Users' corpora as one list of clips: several joined, labels mapped, and some held for testing."""

import dataclasses
import logging
from collections.abc import Sequence
from pathlib import Path

from emorec.errors import EmorecError
from emorec.io.atomic import write_text
from emorec.io.corpus import Clips, Corpus, Utterance, path_of, read_corpus, read_label_map, write_corpus
from emorec.io.corpus.joining import join
from emorec.io.corpus.ratings import relabelled
from emorec.io.reading import PLAIN, Reading

log = logging.getLogger(__name__)


def read_corpora(
    corpora: Sequence[Corpus],
    tests: Sequence[Corpus] = (),
    reading: Reading = PLAIN,
    *,
    evaluate: bool = True,
) -> Clips:
    """The same speaker id is one person, unless a `corpus` column or `distinct_speakers` says otherwise.

    With `tests`, `corpora` are for training. Without `evaluate`, their splits and folds need not agree.
    """
    label_map, skipped = reading.label_map, []
    mapping = read_label_map(label_map) if label_map else {}
    paths, tables = [path_of(corpus) for corpus in (*corpora, *tests)], []
    unused = set(mapping)
    for number, (path, corpus) in enumerate(zip(paths, (*corpora, *tests))):
        found = read_corpus(corpus, reading)
        skipped += found.skipped
        unused -= {name for clip in found for name in (clip.emotion, *dict(clip.votes))}
        clips = list(filter(None, (relabelled(clip, mapping) for clip in found))) if mapping else found
        if not clips:
            raise EmorecError(f"{label_map}: it drops every clip of {path}")
        voted, agreed = {name for clip in clips for name, _ in clip.votes}, {clip.emotion for clip in clips}
        if voted and agreed != {""} and voted.isdisjoint(agreed):
            raise EmorecError(
                f"{path}: the votes ({', '.join(sorted(voted))}) and the consensus "
                f"({', '.join(sorted(agreed - {''}))}) share no class; name them alike with --label-map"
            )
        tables.append(
            _one_side(path, clips, "train" if number < len(corpora) else "test") if tests else clips
        )
    if unused:
        log.warning("note: %s maps labels that no clip has: %s", label_map, ", ".join(sorted(unused)))
    if evaluate:
        _check_same_kind(paths, tables)
    utterances = join(paths, tables, reading.distinct_speakers)
    trained = {name for u in utterances if u.split != "test" for name in (u.emotion, *dict(u.votes))} - {""}
    if tests and not reading.targets and (unseen := {u.emotion for u in utterances} - trained - {""}):
        raise EmorecError(unknown_classes(unseen, trained))
    return Clips(utterances, skipped)


def unknown_classes(unseen: set[str], trained: set[str]) -> str:
    return (
        f"the test clips have classes that training lacks: {', '.join(sorted(unseen))}. Training has: "
        f"{', '.join(sorted(trained))}. Rename or drop them with --label-map (columns from,to)."
    )


def _one_side(path: Path, clips: list[Utterance], side: str) -> list[Utterance]:
    """A corpus that marks its own test rows gives those to a test, and never to training."""
    kept = clips
    if any(clip.split == "test" for clip in clips):
        kept = [clip for clip in clips if (clip.split or "train") == side]
    if not kept:
        raise EmorecError(
            f"{path}: every row is marked test, so it cannot be trained on; give it after --test"
        )
    if len(kept) < len(clips):
        marks = "marked test are not trained on" if side == "train" else "marked for training are not tested"
        log.warning("note: %s: the %d rows %s", path, len(clips) - len(kept), marks)
    return [dataclasses.replace(clip, fold=None, split=side) for clip in kept]


def _check_same_kind(paths: Sequence[Path], tables: Sequence[Sequence[Utterance]]) -> None:
    kinds: dict[str, Path] = {}
    for path, clips in zip(paths, tables):
        has = [f"a {name} column" for name in ("split", "fold") if any(getattr(c, name) for c in clips)]
        kinds.setdefault(has[0] if has else "no split or fold column", path)
    if len(kinds) > 1:
        raise EmorecError(
            f"{', and '.join(f'{path} has {kind}' for kind, path in kinds.items())}, so it is unclear which "
            "clips to test. Give every table the same one of these columns, or neither, or use --test."
        )


def prepare_data_dir(
    data_dir: Path,
    corpora: Sequence[Corpus],
    tests: Sequence[Corpus] = (),
    reading: Reading = PLAIN,
    *,
    evaluate: bool = True,
) -> None:
    paths = [path_of(corpus) for corpus in (*corpora, *tests)]
    if data_dir.exists() and any(path.exists() and path.samefile(data_dir) for path in paths):
        if len(paths) > 1 or reading.label_map or reading.skip_bad:
            raise EmorecError(f"{data_dir} is an input, and would be overwritten: give another --work")
        return
    clips = read_corpora(corpora, tests, reading, evaluate=evaluate)
    write_corpus(clips, data_dir)
    if clips.skipped:
        write_text(data_dir / "skipped", "".join(f"{line}\n" for line in clips.skipped))
    else:
        (data_dir / "skipped").unlink(missing_ok=True)
    protocol = paths[0] / "protocol"
    if len(paths) == 1 and protocol.is_file():
        write_text(data_dir / "protocol", protocol.read_text())
    else:
        (data_dir / "protocol").unlink(missing_ok=True)
