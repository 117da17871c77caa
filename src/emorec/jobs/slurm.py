"""The Slurm runner: a call becomes one job array, each task of which runs the local runner.

A task that succeeds leaves a marker file, which shows the end of the array at once and without
asking the scheduler. squeue is asked far less often, and tells of the tasks that leave none.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from emorec.errors import EmorecError
from emorec.jobs.runner import Call, failure, if_abandoned, pause

ENDED = re.compile("BOOT_FAIL|CANCELLED|COMPLETED|DEADLINE|FAILED|NODE_FAIL|OUT_OF_MEMORY|PREEMPTED|TIMEOUT")
MARKER_SECONDS = 0.1
SQUEUE_SECONDS = (1, 30)  # The interval is a tenth of the time so far, within these bounds.
PATIENCE_SECONDS = 30  # After this long, the user is told why nothing runs.


def run_on_slurm(call: Call, shipped_config: Path) -> None:
    """Submits the jobs and waits for them. They are cancelled if this process stops first."""
    local_config = Path("conf/slurm.conf")
    config = Path(call.options.get("config", local_config if local_config.exists() else shipped_config))
    options = {name: value for name, value in call.options.items() if name not in ("config", "max_jobs_run")}
    sbatch = sbatch_command(config, options)
    if not shutil.which(sbatch[0]):
        raise EmorecError(f"{sbatch[0]} is not on PATH. Run this on a submit node, or use utils/run.py.")
    limit = call.count("max_jobs_run")
    array = f"--array={call.jobs[0]}-{call.jobs[-1]}" + (f"%{limit}" if limit else "")
    script = _script(call)

    name = Path(call.log).stem.removesuffix(f".{call.variable}")
    queue = call.log_of(call.jobs[0]).resolve().parent / "q"
    queue.mkdir(exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=f"{name}.", dir=queue))  # New, so that no marker is stale.
    (folder / "job.sh").write_bytes(os.fsencode(script))
    output = f"--output={str(folder).replace('%', '%%')}/%a.log"
    submission = _ask(
        [*sbatch, "--parsable", f"--job-name={name}", array, output, str(folder / "job.sh"), str(folder)]
    )
    answer = re.search(r"^(\d+)(?:;(\S+))?$", submission.stdout, re.MULTILINE)
    if submission.returncode or not answer:
        complaint = (submission.stderr + submission.stdout).strip()
        raise EmorecError(f"{shlex.join(sbatch)} (from {config}) refused the jobs:\n{complaint}")

    job_id, cluster = answer[1], [f"--clusters={answer[2]}"] if answer[2] else []
    with if_abandoned("scancel", *cluster, job_id):
        causes = _wait(call.jobs, folder, job_id, cluster)
    if causes:
        log = call.log_of(min(causes))
        raise failure(call, causes, log if log.exists() else folder / f"{min(causes)}.log")
    shutil.rmtree(folder, ignore_errors=True)


def sbatch_command(config: Path, options: Mapping[str, str]) -> list[str]:
    """The command that `config`, in the format of Kaldi's slurm.conf, gives for `options`."""
    command: list[str] = []
    rules: dict[tuple[str, str], list[str]] = {}
    defaults: dict[str, str] = {}
    for number, line in enumerate(config.read_text("utf-8-sig", "replace").splitlines(), 1):
        try:
            match shlex.split(line, comments=True):
                case []:
                    pass
                case ["command", *words]:
                    command = words
                case ["option", setting, *flags]:
                    rules[_setting(setting)] = flags
                case ["default", setting]:
                    defaults.update([_setting(setting)])
                case _:
                    raise ValueError("it must be a `command`, `option` or `default` line")
        except ValueError as error:
            raise EmorecError(f"{config}, line {number}: {error}") from error
    if not command:
        raise EmorecError(f"{config}: needs a line such as `command sbatch`")
    for name, value in {**defaults, **options}.items():
        rule = rules.get((name, value), rules.get((name, "*")))
        if rule is None:
            raise EmorecError(
                f"{config}: no `option {name}=...` line fits --{name.replace('_', '-')} {value}"
            )
        command += [flag.replace("$0", value) for flag in rule]
    return command


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ValueError(f"{text!r} must have the form name=value")
    return name.replace("-", "_"), value


def _script(call: Call) -> str:
    """What each task runs. Its argument is the folder for the markers."""
    runner = [
        sys.executable,
        "-P",
        "-m",
        "emorec.jobs.runner",
        f"--num-threads={call.count('num_threads') or 1}",
    ]
    job = f'{call.variable}="$SLURM_ARRAY_TASK_ID"' if call.variable else ""
    return f"""#!/usr/bin/env bash
emorec_marker=$1/$SLURM_ARRAY_TASK_ID.done
shift
cd {shlex.quote(str(Path.cwd()))} || exit
if [ -f ./path.sh ]; then . ./path.sh; fi
{shlex.join(runner)} {job} {shlex.join([call.log, *call.command])} && touch "$emorec_marker"
"""


def _wait(jobs: range, folder: Path, job_id: str, cluster: Sequence[str]) -> dict[int, str]:
    """Returns when no task is left to run, with the fate of each that failed."""

    def unmarked() -> set[int]:
        return set(jobs) - {int(marker.stem) for marker in folder.glob("*.done")}

    start = time.monotonic()
    next_question: float = SQUEUE_SECONDS[0]
    explained = False
    while left := unmarked():
        pause(MARKER_SECONDS)
        if (elapsed := time.monotonic() - start) < next_question:
            continue
        next_question = elapsed + min(max(elapsed / 10, SQUEUE_SECONDS[0]), SQUEUE_SECONDS[1])
        answer = _ask(
            ["squeue", *cluster, f"--jobs={job_id}", "-h", "-r", "--states=all", "--format=%K %T %r"]
        )
        tasks = re.findall(r"^(\d+) (\w+) (.*)$", answer.stdout, re.MULTILINE)
        states = {int(job): state for job, state, _ in tasks}
        # A controller that does not answer says nothing of the jobs. One that forgot them does.
        answered = answer.returncode == 0 or "Invalid job id" in answer.stderr
        if answered and all(ENDED.match(states[job]) for job in left & states.keys()):
            (folder / "ended").touch()  # Writing to a folder makes NFS list it afresh.
            fates = {job: states.get(job, "gone from the queue") for job in unmarked()}
            return {
                job: f"Slurm job {job_id}_{job}: {fate}" for job, fate in fates.items() if fate != "COMPLETED"
            }
        if elapsed > PATIENCE_SECONDS and "RUNNING" not in states.values() and not explained:
            reasons = ", ".join(sorted({reason for _, state, reason in tasks if state == "PENDING"}))
            print(f"Waiting for Slurm job {job_id}: {reasons or answer.stderr.strip()}", file=sys.stderr)
            explained = True
    return {}


def _ask(command: Sequence[str]) -> subprocess.CompletedProcess[str]:
    """Runs one of Slurm's clients out of Ctrl-C's reach, and without the user's filters for squeue."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
    return subprocess.run(
        command, capture_output=True, text=True, errors="replace", env=environment, start_new_session=True
    )
