"""The options of a run, defined once for the steps, the command and Python."""

import argparse
import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from emorec.errors import EmorecError
from emorec.jobs.dispatch import Jobs
from emorec.jobs.runner import cores

MAX_DEFAULT_JOBS = 8


def _option(default: Any, text: str, **argparse_options: Any) -> Any:
    return dataclasses.field(default=default, metadata={"help": text, **argparse_options})


@dataclasses.dataclass(frozen=True)
class Settings:
    experiment: str = _option(
        "default", "default, neural, svm, another name in conf/, or the path of a .toml file", metavar="NAME"
    )
    from_model: str | None = _option(
        None, "adapt this model, such as general, to the corpus", metavar="MODEL"
    )
    conf: Path | None = _option(
        None, "a folder to search first for experiments and feature sets", type=Path, metavar="DIR"
    )
    data: str | None = _option(
        None, "the data directory under data/, if not the experiment's own", metavar="NAME"
    )
    nj: int = _option(
        0, f"parallel jobs (default: one per core, up to {MAX_DEFAULT_JOBS})", type=int, metavar="N"
    )
    cmd: str = _option(
        "local", "local, or a runner such as 'utils/slurm.py --mem 4G' or queue.pl", metavar="RUNNER"
    )
    shards: int = _option(
        0, "run each EM pass as this many jobs (default: only for large corpora)", type=int, metavar="N"
    )
    speaker_norm: bool = _option(False, "add a final system that normalises with each speaker's other clips")
    drop_duplicates: bool = _option(
        False, "keep one of identical clips, and train on none that shares audio with a test clip"
    )
    allow_shared_speakers: bool = _option(
        False, "accept a fold or split column that has a speaker on both sides"
    )
    folds: str | None = _option(None, "corpus: leave one corpus out at a time", choices=["corpus"])
    learning_curve: bool = _option(False, "also train on fewer speakers, and on fewer clips of each")
    embed_audio: bool = _option(
        False, "put the audio of the worst errors into the report, and not links to it"
    )

    def __post_init__(self) -> None:
        if self.folds not in (None, "corpus"):
            raise EmorecError(f"--folds takes `corpus`, and not {self.folds!r}")
        if self.nj < 0 or self.shards < 0:
            raise EmorecError("--nj and --shards cannot be negative")
        if not self.cmd.strip():
            raise EmorecError("--cmd is empty")

    def jobs(self, home: Path) -> Jobs:
        return Jobs(self.nj or min(cores(), MAX_DEFAULT_JOBS), self.cmd, self.shards, home.resolve())

    @property
    def conf_folders(self) -> list[Path]:
        return [Path(self.conf).resolve()] if self.conf else []

    @staticmethod
    def add_to(
        parser: argparse.ArgumentParser, only: Sequence[str] = (), without: Sequence[str] = ()
    ) -> None:
        for field in dataclasses.fields(Settings):
            if field.name not in without and (not only or field.name in only):
                options: dict[str, Any] = {"action": "store_true"} if field.default is False else {}
                flag = "--" + field.name.removesuffix("_model").replace("_", "-")
                parser.add_argument(flag, dest=field.name, default=field.default, **options, **field.metadata)

    @staticmethod
    def given_in(arguments: argparse.Namespace) -> dict[str, Any]:
        return {
            f.name: getattr(arguments, f.name) for f in dataclasses.fields(Settings) if f.name in arguments
        }
