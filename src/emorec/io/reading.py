"""The options for reading a corpus, defined once for the recipes, the command and Python."""

import argparse
import dataclasses
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from emorec.errors import EmorecError

# A target becomes the table utt2<name>, and can be given a column as a role can.
NOT_TARGETS = (
    *("file", "emotion", "speaker", "gender", "fold", "split", "corpus", "channel", "votes", "rater"),
    *("start", "end", "duration", "emo", "spk", "to_end"),
)
FLAGS: dict[str, tuple[str, str | None, str]] = {
    "columns": ("--column", "ROLE=NAME", "the column, or a template such as file={id}.wav; may be repeated"),
    "audio_dir": ("--audio-dir", "DIR", "the folder to search for the files that a table names"),
    "pattern": ("--pattern", "PATTERN", "take labels from paths, such as '{speaker}/{emotion}/*'"),
    "skip_bad": ("--skip-bad", None, "go on without the rows that cannot be used, and list them"),
    "targets": ("--target", "NAME[,NAME]", "numbers to predict in place of classes, such as arousal,valence"),
    "label_map": ("--label-map", "TABLE", "rename, merge or drop classes: a table with the columns from,to"),
    "allow_pipes": ("--allow-pipes", None, "run the commands in a Kaldi wav.scp"),
    "distinct_speakers": ("--distinct-speakers", None, "the same speaker id in two corpora is two people"),
}
KEYWORDS = {name: flag[2:].replace("-", "_") for name, (flag, _, _) in FLAGS.items()}  # As Python takes them.


@dataclasses.dataclass(frozen=True, init=False)
class Reading:
    columns: tuple[str, ...]  # Each is `role=NAME`.
    audio_dir: Path | None
    pattern: str | None
    skip_bad: bool
    targets: tuple[str, ...]
    label_map: Path | None
    allow_pipes: bool
    distinct_speakers: bool

    def __init__(
        self,
        columns: str | Sequence[str] | Mapping[str, str] = (),
        audio_dir: str | os.PathLike[str] | None = None,
        pattern: str | None = None,
        skip_bad: bool = False,
        targets: str | Sequence[str] = (),
        label_map: str | os.PathLike[str] | None = None,
        allow_pipes: bool = False,
        distinct_speakers: bool = False,
    ) -> None:
        if isinstance(columns, Mapping):
            columns = [f"{role}={name}" for role, name in columns.items()]
        names = (targets if isinstance(targets, str) else ",".join(targets)).split(",")
        vars(self).update(
            columns=(columns,) if isinstance(columns, str) else tuple(columns),
            audio_dir=Path(audio_dir) if audio_dir else None,
            pattern=pattern or None,
            skip_bad=skip_bad,
            targets=tuple(dict.fromkeys(filter(None, map(_role, names)))),
            label_map=Path(label_map) if label_map else None,
            allow_pipes=allow_pipes,
            distinct_speakers=distinct_speakers,
        )
        if taken := [name for name in self.targets if name in NOT_TARGETS]:
            raise EmorecError(
                f"--target {taken[0]}: that name has another meaning. For numbers in such a column, "
                f"pass --target rating --column rating={taken[0]}"
            )
        for column in self.columns:
            if "=" not in column:
                raise EmorecError(f"--column {column}: write it as ROLE=NAME, such as emotion=EmoClass")

    @property
    def roles(self) -> dict[str, str]:
        return {_role(role): name.strip() for role, _, name in (text.partition("=") for text in self.columns)}

    @staticmethod
    def add_to(
        parser: argparse.ArgumentParser, only: Sequence[str] = (), without: Sequence[str] = ()
    ) -> None:
        for name, (flag, metavar, text) in FLAGS.items():
            if name not in without and (not only or name in only):
                options: dict[str, Any] = {"metavar": metavar} if metavar else {"action": "store_true"}
                if name in ("columns", "targets"):
                    options |= {"action": "append", "default": []}
                parser.add_argument(flag, dest=name, help=text, **options)

    @staticmethod
    def given_in(arguments: argparse.Namespace) -> dict[str, Any]:
        return {name: getattr(arguments, name) for name in FLAGS if name in arguments}


def _role(name: str) -> str:
    return re.sub(r"\W+", "_", name.strip().lower())


PLAIN = Reading()
