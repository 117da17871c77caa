"""A fold's lists of clips, and a model's input for them, from archives of features and tables of scores."""

import argparse
import csv
import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from emorec.data.caches import by_file, file_state, latest
from emorec.errors import EmorecError
from emorec.evaluation.results import write_csv
from emorec.io import hdf5
from emorec.io.archives import Entry, read_entries, read_scp
from emorec.io.atomic import write_text
from emorec.io.corpus.utterance import Utterance, escape, unescape
from emorec.systems.base import TrainingClips
from emorec.systems.system import assemble
from emorec.systems.targets import KINDS, Target

HELD_SETS, HELD_BYTES = 24, 12 << 20


class ClipList(NamedTuple):
    """The columns of a list file. A test list has no labels, so that scoring cannot depend on them."""

    ids: tuple[str, ...]
    speakers: tuple[str, ...]
    corpora: tuple[str, ...] = ("",)
    labels: tuple[str, ...] = ()


def write_list(path: Path, clips: Sequence[Utterance], target: Target | None) -> None:
    """With a `target`, a training list."""
    rows = (
        (u.id, u.speaker or u.id, *([u.corpus or "-", target.encode(u)] if target else [])) for u in clips
    )
    write_text(
        path, "".join(" ".join([key, *(escape(x, ",+-") for x in rest)]) + "\n" for key, *rest in rows)
    )


@by_file
def read_list(path: Path) -> ClipList:
    rows = [line.split(" ") for line in _lines(path)]
    if {len(row) for row in rows} not in ({2}, {4}):
        raise EmorecError(f"{path}: each line must be `utterance speaker`, or that and `corpus label`")
    ids, *columns = zip(*rows)
    return ClipList(ids, *(tuple(unescape(x) if "=" in x else x for x in column) for column in columns))


def write_target(path: Path, target: Target) -> None:
    write_text(path, "".join(f"{escape(word, '-')}\n" for word in (target.kind, *target.names)))


def read_target(path: Path) -> Target:
    kind, *names = [*map(unescape, _lines(path))] or [""]
    if kind not in KINDS:
        raise EmorecError(f"{path}: its first line must be one of {', '.join(KINDS)}, and the names follow")
    return KINDS[kind](tuple(names))


def read_labels(path: Path, target: Target) -> np.ndarray:
    try:
        return target.decode(read_list(path).labels or [""])
    except KeyError, ValueError:
        raise EmorecError(
            f"{path}: each line needs a label, for {target.kind} {', '.join(target.names)}"
        ) from None


def write_scores(path: Path, ids: Sequence[str], scores: np.ndarray, target: Target) -> None:
    write_csv(path, ["utt", *target.names], ([key, *row] for key, row in zip(ids, scores.tolist())))


@by_file
def score_table(path: Path) -> dict[str, list[float]]:
    try:
        return {key.removeprefix("'"): list(map(float, row)) for key, *row in csv.reader(_lines(path)[1:])}
    except ValueError as error:
        raise EmorecError(f"{path}: not a table of scores ({error})") from None


def read_scores(path: Path, ids: Sequence[str]) -> np.ndarray:
    return np.array(rows_of(score_table(path), ids, path))


def read_features(scp: Path, ids: Sequence[str]) -> Iterator[np.ndarray]:
    """A small set is read once for all folds. Each gets copies, which a user's model may change."""
    entries, archives = _index(scp)
    if archives:
        held = _held(scp, tuple(map(file_state, [scp, *archives])))
        return (array.copy() for array in rows_of(held, ids, scp))
    return read_entries(rows_of(entries, ids, scp))


@by_file
def _index(scp: Path) -> tuple[dict[str, Entry], list[Path]]:
    """With its archives, if they are small. A large set has thousands, too many to look at for each batch."""
    entries = read_scp(scp)
    archives = [path for name in {e.ark for e in entries.values()} if (path := Path(name)).is_file()]
    return entries, archives if sum(path.stat().st_size for path in archives) <= HELD_BYTES else []


@functools.lru_cache(maxsize=HELD_SETS)
def _held(scp: Path, states: tuple[tuple[int, ...], ...]) -> dict[str, np.ndarray]:
    entries = _index(scp)[0]
    return dict(zip(entries, read_entries(entries.values())))


def rows_of(table: dict[str, Any], ids: Sequence[str], path: Path) -> list[Any]:
    if missing := [key for key in ids if key not in table]:
        raise EmorecError(f"{path}: it lacks {len(missing)} utterances, such as {missing[0]}")
    return [table[key] for key in ids]


def _lines(path: Path) -> list[str]:
    return [line for line in path.read_text("utf-8", "surrogateescape").split("\n") if line]


class ModelInput(NamedTuple):
    """The files behind a model's input, as the steps' options and arguments name them."""

    inputs: tuple[Path, ...]
    augmented: tuple[Path, ...]
    speaker_norm: bool
    warp_gmm: Path | None

    @staticmethod
    def add_to(parser: argparse.ArgumentParser) -> None:
        add = parser.add_argument
        add(
            "--augmented",
            type=Path,
            action="append",
            default=[],
            metavar="SCP",
            help="a copy of each feats.scp",
        )
        add("--speaker-norm", action="store_true", help="standardise vectors within each speaker")
        add("--warp-gmm", type=Path, metavar="FILE", help="chooses each clip's VTLN warp")
        add("inputs", type=Path, nargs="+", metavar="INPUT", help="a feats.scp, or a system's scores as .csv")

    @staticmethod
    def given_in(args: argparse.Namespace) -> ModelInput:
        return ModelInput(tuple(args.inputs), tuple(args.augmented), args.speaker_norm, args.warp_gmm)

    def reader(self, path: Path, target: Target) -> Callable[[np.ndarray], Any]:
        """Gives the model's input for rows of a list: its clips, and then each augmented copy of them."""
        listed = read_list(path)
        tables = [file for file in self.inputs if file.suffix == ".csv"]
        archives = [file for file in (*self.inputs, *self.augmented) if file not in tables]
        sets = len(self.inputs) - len(tables)
        are_frames = bool(sets) and next(read_features(archives[0], listed.ids[:1])).ndim == 2
        mixtures = hdf5.load(self.warp_gmm).value if self.warp_gmm else None
        voices = np.unique(listed.speakers, return_inverse=True)[1]

        def read(rows: np.ndarray) -> Any:
            copies, places = np.divmod(rows, len(listed.ids))
            ids = [[listed.ids[i] for i in places[copies == copy]] for copy in range(copies.max() + 1)]
            features = [_joined(archives[number::sets], ids) for number in range(sets)]
            # A speaker's noisy copies are normalised apart from the clips, as a noisy test would be.
            speakers = voices[places] * len(ids) + copies if self.speaker_norm else None
            scores = [read_scores(table, ids[0]) for table in tables]
            return assemble(
                features, scores, are_frames, speakers, mixtures and mixtures.models[0], len(rows), target
            )

        return read

    def clips(self, path: Path, target: Target) -> TrainingClips:
        listed, sets = read_list(path), sum(file.suffix != ".csv" for file in self.inputs)
        copies = 1 + len(self.augmented) // max(sets, 1)
        return TrainingClips(
            self.reader(path, target),
            target,
            read_labels(path, target),
            listed.speakers,
            listed.corpora,
            copies,
        )

    def held(self, path: Path, target: Target) -> TrainingClips:
        """`clips`, shared with the job's next step if that wants the same."""
        return latest((self, path, target), lambda: self.clips(path, target))


def _joined(archives: Sequence[Path], ids: Sequence[Sequence[str]]) -> Iterator[np.ndarray]:
    for scp, keys in zip(archives, ids):
        yield from read_features(scp, keys)
