"""Training on more frames than a job can hold: each pass is accumulate (a job per shard), sum, estimate.

One round of jobs serves the same pass of many trainings, so a scheduler sees one submission per pass. The
model between passes is a file, from which a run that was killed goes on.
"""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from emorec.data import caches
from emorec.io import hdf5
from emorec.jobs.dispatch import Jobs
from emorec.recipe import stamps, step
from emorec.stored import fingerprint

TRAININGS_AT_ONCE = 64
INPUT_OPTIONS = ("--augmented", "--warp-gmm")


class _Training:
    """A call of train_model.py on frames, whose last three words are FEATS, LIST and OUTPUT."""

    def __init__(self, words: list[str], log: Path, record: dict[str, Any]) -> None:
        self.words, self.log, self.record, self.output = words, log, record, Path(words[-1])
        self.folder = self.output.with_suffix(".passes")
        self.modules = [word for word in words if word.startswith("--module=")]
        self.model = self.folder / "next.h5"
        if not stamps.is_current(self.model, record["key"]):
            with step.logged(log, words, finish=False):
                step.run_step(words[0], "--first-pass", *words[1:-1], self.model)
            stamps.write_stamp(self.model, record)

    def accumulate(self, shard: int, shards: int) -> tuple[list[str], str, dict[str, Any]]:
        options = [w for pair in zip(self.words, self.words[1:]) if pair[0] in INPUT_OPTIONS for w in pair]
        words = [
            "accumulate_stats",
            f"--shard={shard}/{shards}",
            "--list",
            self.words[-2],
            *self.modules,
            *options,
        ]
        words += [str(self.model), self.words[-3], str(self.folder / f"{shard}.h5")]
        # Each pass writes these names anew, so a node must be able to tell this pass's files from the last's.
        inputs = self.record["inputs"] | {str(self.model): stamps.digest(self.model)}
        record = {"key": fingerprint(list(inputs.values()), shard, shards), "inputs": inputs}
        return words, str(self.folder / f"accumulate.{shard}.log"), record

    def estimate(self, shards: int) -> None:
        total = self.folder / "sum.h5"
        with step.logged(self.log, finish=False):
            step.run_step(
                "sum_stats", *self.modules, *(self.folder / f"{n + 1}.h5" for n in range(shards)), total
            )
            step.run_step("estimate_model", *self.modules, self.model, total, self.model)
        stamps.write_stamp(self.model, self.record)

    def finish(self) -> bool:
        """Whether no pass is left. The model then takes its own name."""
        if finished := hdf5.load(self.model).is_finished:
            with step.logged(self.log):
                self.model.replace(self.output)
            stamps.write_stamp(self.output, self.record)
            shutil.rmtree(self.folder)
        return finished


def train_in_shards(calls: Sequence[tuple[list[str], Path, dict[str, Any]]], jobs: Jobs, log: Path) -> None:
    shards = jobs.shards or jobs.count
    for start in range(0, len(calls), TRAININGS_AT_ONCE):
        running = [_Training(*call) for call in calls[start : start + TRAININGS_AT_ONCE]]
        caches.release()
        while running := [training for training in running if not training.finish()]:
            jobs.run(step, [[t.accumulate(n + 1, shards) for t in running] for n in range(shards)], log, None)
            for training in running:
                training.estimate(shards)
