"""Handing work to jobs: in this process, in joblib's workers, or through a runner with Kaldi's convention."""

import dataclasses
import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor
from pathlib import Path
from types import ModuleType
from typing import Any

from emorec.config.files import SHIPPED
from emorec.errors import EmorecError
from emorec.io.atomic import write_text
from emorec.io.progress import progress
from emorec.jobs.orphans import workers
from emorec.jobs.runner import log_tail
from emorec.jobs.shared_files import wait_for
from emorec.stored import fingerprint

LOCAL = "local"
LOCAL_JOBS = 32  # More than there are workers, so that uneven jobs even out and progress shows.
FINISHED = "All the steps of this job are done."
GENERATED = "# Written by emorec, and rewritten while this line is here."


@dataclasses.dataclass(frozen=True)
class Jobs:
    count: int
    runner: str
    shards: int
    home: Path  # Where a runner is started. Its jobs read path.sh there.

    def run(self, program: ModuleType, groups: Sequence[list[Any]], log: Path, title: str | None) -> None:
        """Has `program.run` do the items, which are JSON values. A group's items stay in one job, in order.

        A runner starts `python -m program FILE JOB`, with the logs `log`.JOB.log. `program.await_outputs`
        then returns once this node sees what a job wrote.
        """
        count = min(len(groups), max(LOCAL_JOBS, self.count) if self.runner == LOCAL else self.count)
        jobs = [[item for group in groups[job::count] for item in group] for job in range(count)]
        if jobs and self.runner != LOCAL:
            self._submit(program, jobs, log)
            for job in jobs:
                program.await_outputs(job)
            return
        finished = map(program.run, jobs)
        if min(self.count, count) > 1:
            from joblib import delayed

            parallel = workers(self.count, "generator_unordered")
            finished = parallel(delayed(_run_in)(Path.cwd(), program.run, job) for job in jobs)
        try:
            for _ in progress(finished, title, count) if title else finished:
                pass
        except BrokenExecutor as error:
            raise EmorecError(
                f"a job was killed, perhaps for want of memory: try a smaller --nj than {self.count}"
            ) from error

    def _submit(self, program: ModuleType, jobs: list[list[Any]], log: Path) -> None:
        for old in (*log.parent.glob(f"{log.name}.*.log"), *log.parent.glob(f"{log.name}.*.json")):
            old.unlink()
        text, programs = (
            json.dumps({"folder": str(Path.cwd()), "jobs": jobs}),
            str(Path(sys.executable).parent),
        )
        # Named by its content, so that no node can take an earlier listing for it.
        write_text(listing := log.with_name(f"{log.name}.{fingerprint(text)[:8]}.json"), text)
        if not (script := self.home / "path.sh").exists() or GENERATED.encode() in script.read_bytes():
            write_text(
                script, f'# shellcheck shell=bash\n{GENERATED}\nexport PATH={shlex.quote(programs)}:"$PATH"\n'
            )
        runner, *options = shlex.split(self.runner)
        path = os.pathsep.join([programs, os.environ.get("PATH", "")])
        places = [Path(runner), self.home / runner, SHIPPED / runner, SHIPPED / "utils" / runner]
        found = next((str(p.absolute()) for p in places if p.is_file()), shutil.which(runner, path=path))
        if found is None:
            raise EmorecError(f"--cmd: there is no runner called {runner}")
        # Relative names: Kaldi's runners would replace a JOB, or run a `$`, in the work folder's own.
        name = os.path.relpath(log, self.home)
        job = ["python", "-m", program.__name__, os.path.relpath(listing, self.home), "JOB"]
        command = [found, *_with_config_found(options), f"JOB=1:{len(jobs)}", f"{name}.JOB.log", *job]
        with subprocess.Popen(command, cwd=self.home, env=os.environ | {"PATH": path}) as process:
            try:
                process.wait()
            except KeyboardInterrupt:  # Give the runner time to cancel its jobs.
                process.terminate()
                process.wait()
                raise
        if process.returncode:
            logs = [log.with_name(f"{log.name}.{number + 1}.log") for number in range(len(jobs))]
            failed = next((path for path in logs if FINISHED not in log_tail(path)), logs[0])
            raise EmorecError(f"a job of {log.name} failed. The end of {failed}:\n{log_tail(failed)}")


def _with_config_found(options: Sequence[str]) -> list[str]:
    """The runner starts in another folder, but the user named its --config from this one."""
    words = [w for word in options for w in (word.split("=", 1) if word.startswith("--config=") else [word])]
    return [
        str(Path(word).absolute()) if before == "--config" and Path(word).exists() else word
        for before, word in zip(["", *words], words)
    ]


def run_submitted(run: Any) -> None:
    """The `main` of a program that `Jobs.run` gives to a runner."""
    wait_for(path := Path(sys.argv[1]), path.exists)
    listing = json.loads(path.read_bytes())
    _run_in(Path(listing["folder"]), run, listing["jobs"][int(sys.argv[2]) - 1])
    print(FINISHED)


def _run_in(folder: Path, run: Any, job: list[Any]) -> None:
    """Relative paths, as in wav.scp's commands, start where they did for the caller."""
    os.chdir(folder)
    run(job)
