"""Bringing files up to date: skipping what is current, linking what was made before, running the rest."""

import contextlib
import dataclasses
import functools
import inspect
import logging
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from emorec.errors import EmorecError
from emorec.io.atomic import MARKER, atomic_path
from emorec.jobs.dispatch import Jobs
from emorec.recipe import stamps, step
from emorec.recipe.passes import train_in_shards
from emorec.stored import fingerprint

log = logging.getLogger(__name__)

FRAME_BYTES_PER_JOB = 256 << 20  # A job that trains in memory holds up to twice its training list.
LOG_NAMES = {"model.h5": "train.log", "scores.csv": "score.log"}


@dataclasses.dataclass(frozen=True, eq=False)
class Call:
    """One run of a script in steps/. A `Path` among its arguments is an input."""

    stage: int
    step: str
    arguments: Sequence[str | Path]
    output: Path
    group: Path  # A group's calls run in order in one job, so they can share what they load.
    component: Any = None  # The model or feature set, whose code counts as the step's own.
    also_reads: Sequence[Path] = ()
    logs: str = ""  # The folder of its log, beside the output.
    frames: Sequence[Path] = ()  # The indexes of the frames over which it trains, if it does.

    @functools.cached_property
    def inputs(self) -> list[Path]:
        return [word for word in (*self.arguments, *self.also_reads) if isinstance(word, Path)]

    @property
    def words(self) -> list[str]:
        return [self.step, *map(str, self.arguments), str(self.output)]

    @property
    def log(self) -> Path:
        return self.output.parent / self.logs / LOG_NAMES.get(self.output.name, f"{self.output.stem}.log")


class Maker:
    def __init__(self, calls: Iterable[Call]) -> None:
        self.calls = {call.output: call for call in calls}
        self._digest = functools.cache(stamps.digest)  # An input is asked for only once it is made.
        self._checked: set[Path] = set()

    def record(self, call: Call) -> dict[str, Any]:
        """What the output's stamp must say. Where the inputs lie is no part of its key."""
        inputs = {str(path): self._digest(path) for path in call.inputs}
        if missing := [path for path, digest in inputs.items() if digest is None]:
            raise EmorecError(f"{missing[0]}: no such file, or it names an archive that is missing")
        own = [_source_of(call.component.__class__)] if call.component else []
        version = stamps.version(step.script_path(call.step), *filter(None, own))
        options = [word if isinstance(word, str) else "" for word in call.arguments]
        place = str(call.output) * (call.output.suffix == ".scp")  # An index holds absolute paths.
        key = fingerprint(version, options, [inputs[str(path)] for path in call.inputs], place)
        return {"key": key, "version": version, "options": list(filter(None, options)), "inputs": inputs}

    def require(self, paths: Iterable[Path]) -> None:
        """Refuses outputs of earlier stages that are missing or stale. One without a stamp is the user's."""
        for path in paths:
            if (call := self.calls.get(path)) and path not in self._checked:
                is_ours = stamps.stamp_path(path).exists() or not path.exists()
                self.require(call.inputs if is_ours else ())
                if is_ours and not stamps.is_current(path, self.record(call)["key"]):
                    raise EmorecError(f"{path} is missing or stale: run with --stage {call.stage} first")
                self._checked.add(path)

    def pending(self, stage: int) -> Iterator[dict[Call, dict[str, Any]]]:
        """Waves of the stage's stale calls, with their records. Make each wave before taking the next."""
        waves: dict[Path, int] = {}
        calls = [call for call in self.calls.values() if call.stage == stage]
        for call in calls:
            self.require(path for path in call.inputs if path not in waves)
            waves[call.output] = 1 + max((waves.get(path, 0) for path in call.inputs), default=0)
        for wave in sorted(set(waves.values())):
            records = {call: self.record(call) for call in calls if waves[call.output] == wave}
            if stale := {c: r for c, r in records.items() if not stamps.is_current(c.output, r["key"])}:
                yield stale

    def make(self, stage: int, name: str, folder: Path, jobs: Jobs, before: Any = lambda: None) -> None:
        """Runs a stage's calls, whose outputs lie in `folder`. `before` is called ahead of any change."""
        made = linked = 0
        size = functools.cache(lambda scp: sum(ark.stat().st_size for ark in scp.parent.glob("*.ark")))
        for number, stale in enumerate(self.pending(stage)):
            before()
            known = _made_before(folder, {call.output.name for call in stale if call.output.suffix != ".scp"})
            first: dict[str, Call] = {}
            twins = []
            for call, record in stale.items():
                if any(_link(path, call, record) for path in known.get(record["key"], ())):
                    linked += 1
                elif first.setdefault(record["key"], call) is not call:
                    twins.append(call)
            groups: dict[Path, list[Any]] = {}
            sharded = [
                c
                for c in first.values()
                if c.frames and (jobs.shards or sum(map(size, c.frames)) > FRAME_BYTES_PER_JOB)
            ]
            for call in first.values():
                if call not in sharded:
                    groups.setdefault(call.group, []).append((call.words, str(call.log), stale[call]))
            logs = folder / "log" / (name + "_again" * number)
            jobs.run(step, list(groups.values()), logs, name.replace("_", " "))
            trainings = [(call.words, call.log, stale[call]) for call in sharded]
            train_in_shards(trainings, jobs, folder / "log" / f"{name}_accumulate")
            linked += sum(_link(first[stale[call]["key"]].output, call, stale[call]) for call in twins)
            made += len(first)
        log.info(
            "%s: %s",
            name.replace("_", " "),
            f"{made} files made, {linked} linked" if made + linked else "nothing to do",
        )

    def prune(self, folder: Path, deep: bool = True) -> None:
        """Deletes what earlier runs made and no call makes now. Only our own files have stamps."""
        for stamp in list(folder.glob("**/.*.stamp" if deep else ".*.stamp")):
            if (output := stamp.with_name(stamp.name[1 : -len(".stamp")])) not in self.calls:
                archive = [output.with_suffix(".ark")] * (output.suffix == ".scp")
                for path in (output, *archive, *_logs_of(output), stamp):
                    path.unlink(missing_ok=True)
                with contextlib.suppress(OSError):
                    os.removedirs(output.parent)


@functools.cache
def _source_of(cls: Any) -> Path | None:
    """None for a class that was typed into an interpreter."""
    with contextlib.suppress(OSError, TypeError):
        return path if (path := Path(inspect.getfile(cls))).is_file() else None
    return None


def _logs_of(output: Path) -> list[Path]:
    name = LOG_NAMES.get(output.name, f"{output.stem}.log")
    return [output.with_name(name), output.parent / "log" / name]


def _made_before(folder: Path, names: set[str]) -> dict[str, list[Path]]:
    """The files with such `names`, by key, in this experiment and those beside it."""
    found: dict[str, list[Path]] = {}
    for marker in folder.parent.glob(f"*/{MARKER}") if names else ():
        for parent, _, files in os.walk(marker.parent):
            for name in names.intersection(files):
                found.setdefault(stamps.read_stamp(path := Path(parent, name)).get("key", ""), []).append(
                    path
                )
    return found


def _link(source: Path, call: Call, record: dict[str, Any]) -> bool:
    """A hard link, so that remaking or deleting either file leaves the other whole."""
    if not stamps.is_current(source, record["key"]):
        return False
    with step.logged(call.log, call.words), atomic_path(call.output) as partial:
        try:
            os.link(source, partial)
        except OSError:  # Some file systems have none.
            shutil.copyfile(source, partial)
        step.log.info("the same work made %s, and is linked", source)
        for path in _logs_of(source):
            step.quote_log(path)
    stamps.write_stamp(call.output, record)
    return True
