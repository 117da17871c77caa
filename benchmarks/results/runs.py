"""Experiments on the real corpora, run by their own recipes."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from emorec.config.experiment import read_experiment
from emorec.config.files import Layout
from emorec.evaluation.results import Results
from emorec.recipe.outcome import pooled_results
from emorec.recipe.plan import Plan
from emorec.recipe.stages import read_plan
from harness import ROOT

Table = Iterator[Sequence[object]]  # The header, then the rows.


class Outcome:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.experiment, self.folder = plan, plan.experiment, plan.exp
        self.data_dir, self.results = Path(plan.dataset.origin[0]), pooled_results(plan)


@dataclass(frozen=True)
class Runs:
    work: Path
    jobs: int
    write: bool

    def recipe(
        self,
        corpus: str,
        experiment: str,
        data: str = "",
        speaker_norm: bool = False,
        flags: Sequence[str] = (),
    ) -> Outcome:
        folder, work = ROOT / "egs" / corpus, self.work / corpus
        options = {
            "corpus": Path(os.environ["EMOREC_CORPORA"], corpus),
            "work": work,
            "experiment": experiment,
            "data": data,
            "nj": self.jobs,
            "speaker-norm": str(speaker_norm).lower(),
        }
        command = [folder / "run.sh", *(f"--{name}={value}" for name, value in options.items()), *flags]
        command += ["--partial-corpus"] * (corpus == "nemo")
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr)
        conf, _, feats, exp = Layout.of(work.resolve(), experiment, [folder / "conf"], data)
        return Outcome(read_plan(read_experiment(str(conf), [folder / "conf"], speaker_norm), feats, exp))

    def keep_plot(self, recipe: Outcome, sweep: str, name: str) -> None:
        if self.write:
            shutil.copy(
                recipe.folder / f"sweep_{sweep}.png", ROOT / "egs" / "emodb" / "plots" / f"{name}.png"
            )


def percent(results: Results, system: str, measure: str = "ua") -> str:
    return f"{results.rows[system][measure]:.1f}"


def with_interval(results: Results, system: str) -> str:
    return "{} ({} to {})".format(*(percent(results, system, key) for key in ("ua", "ua_low", "ua_high")))


def difference(results: Results, system: str, baseline: str) -> str:
    return "{:+.1f} ({:+.1f} to {:+.1f})".format(*results.difference(system, baseline))
