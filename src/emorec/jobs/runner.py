"""Kaldi's calling convention for jobs, and the runner that runs them on this machine.

Every job of a recipe starts through here, so this module imports nothing slow.
"""

import contextlib
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from emorec.errors import EmorecError
from emorec.io.console import friendly_errors

USAGE = """usage: {runner} [options] [JOB=1:n] log/name.JOB.log command...

Runs the command once per job, with the word JOB replaced by the job's number, and waits for all.
Without a range there is one job. A job starts in this folder, and under Slurm sources any ./path.sh.
Each argument reaches the command as it is, unless it is exactly one of these shell operators:
  | || && ; ( ) < > >> 2> 2>> &> 2>&1 >&2 1>&2

Options may stand on either side of the range, as --name value or --name=value.
  --max-jobs-run N   how many jobs run at once
  --num-threads N    the cores that a job needs
These are for Slurm, and run.py ignores them. slurm.py refuses any other that has no rule in slurm.conf.
  --mem 4G           the memory that a job needs, not per core; 0 asks for nothing
  --gpu N            the GPUs that a job needs
  --time T, --partition P
                     as for sbatch
  --config FILE      how options become sbatch flags, if not conf/slurm.conf

A job's log has its command, output and exit status, and under Slurm its node and job id. Ctrl-C or TERM
stops the jobs. If Slurm has started none after 30 seconds, its reason is printed once."""
OPERATORS = {"|", "||", "&&", ";", "(", ")", "<", ">", ">>", "2>", "2>>", "&>", "2>&1", ">&2", "1>&2"}
TAIL_LINES = 20
TAIL_BYTES = 8000
GRACE_SECONDS = 3  # Between asking the jobs to stop and killing them.


@dataclass(frozen=True)
class Call:
    """A runner's command line."""

    options: Mapping[str, str]  # By name, with `_` for `-`.
    variable: str | None  # JOB, or None for a call without a range, whose one job is number 1.
    jobs: range
    log: str
    command: Sequence[str]

    def log_of(self, job: int) -> Path:
        return Path(self._numbered(self.log, job))

    def script_of(self, job: int) -> str:
        words = [self._numbered(word, job) for word in self.command]
        return " ".join(word if word in OPERATORS else shlex.quote(word) for word in words)

    def count(self, option: str) -> int | None:
        value = self.options.get(option)
        if value is not None and not re.fullmatch(r"[1-9][0-9]*", value):
            raise EmorecError(f"--{option.replace('_', '-')} takes a positive whole number, not {value!r}")
        return int(value) if value else None

    def _numbered(self, text: str, job: int) -> str:
        return re.sub(rf"\b{self.variable}\b", str(job), text) if self.variable else text


def parse_call(arguments: Sequence[str]) -> Call:
    """Options may stand on either side of the range."""
    rest, options, variable, jobs = list(arguments), {}, None, range(1, 2)
    while len(rest) > 1:
        if rest[0].startswith("--"):
            name, equals, value = rest.pop(0)[2:].partition("=")
            options[name.replace("-", "_")] = value if equals else rest.pop(0)
        elif rest[0].startswith("-"):
            raise EmorecError(f"{rest[0]}: a runner's options have the form --name value")
        elif variable is None and re.fullmatch(r"[A-Za-z_]\w*=[^/.]*", rest[0]):
            variable, bounds = rest.pop(0).split("=", 1)
            match = re.fullmatch(r"([1-9][0-9]*)(?::([0-9]+))?", bounds)
            if not match or not (jobs := range(int(match[1]), int(match[2] or match[1]) + 1)):
                raise EmorecError(f"{variable}={bounds}: a range is {variable}=a:b, with 1 <= a <= b")
        else:
            break
    if len(rest) < 2:
        raise EmorecError("a log file and a command are needed; see --help")
    call = Call(options, variable, jobs, rest[0], rest[1:])
    if len(jobs) > 1 and call.log_of(1) == call.log_of(2):
        raise EmorecError(f"{call.log}: several jobs need the word {variable} in their log's name")
    return call


def log_header(command: str) -> str:
    lines = [*command.splitlines(), f"Started at {time.ctime()}"]
    if node := os.environ.get("SLURMD_NODENAME"):
        lines.append(f"Running on {node}, as Slurm job {os.environ.get('SLURM_JOB_ID')}")
    return "".join(f"# {line}\n" for line in lines) + "#\n"


def log_footer(code: int, seconds: float, threads: int = 1) -> str:
    return (
        f"# Accounting: time={seconds:.0f} threads={threads}\n"
        f"# Ended (code {code}) at {time.ctime()}, elapsed time {seconds:.0f} seconds\n"
    )


def log_tail(path: Path) -> str:
    """The last lines of a log, however large it is, or a line that says why there are none."""
    try:
        with path.open("rb") as log:
            log.seek(max(0, path.stat().st_size - TAIL_BYTES))
            return "\n".join(log.read().decode(errors="replace").splitlines()[-TAIL_LINES:])
    except OSError as error:
        return f"({error.strerror})"


def failure(call: Call, causes: Mapping[int, str], log: Path) -> EmorecError:
    """The error for the failed jobs in `causes`. `log` is that of the first."""
    first = min(causes)
    count = f"{len(causes)} of {len(call.jobs)} jobs failed; " if len(call.jobs) > 1 else ""
    return EmorecError(f"{count}job {first} failed ({causes[first]}). The end of {log}:\n{log_tail(log)}")


class Stopped(BaseException):
    """Ctrl-C or TERM came."""


_signals: list[int] = []


def pause(seconds: float) -> None:
    """The only place where a signal takes effect, so that none falls between a start and its record."""
    time.sleep(seconds)
    if _signals:
        raise Stopped


@contextlib.contextmanager
def if_abandoned(*command: str) -> Iterator[int]:
    """Runs `command` if the block raises or this process dies, even by KILL.

    A shell waits for it on a pipe. Yields that shell's process group, which is its own.
    """
    guard = ["sh", "-c", 'trap "" TERM; read -r _ || "$@"', "guard", *command]
    with subprocess.Popen(guard, stdin=subprocess.PIPE, process_group=0) as shell:
        yield shell.pid
        shell.communicate(b"\n")


def run_as_command(run: Callable[[Call], None]) -> None:
    """Gives `run` the command line, from which it takes options, jobs, logs and the command."""
    if sys.argv[1:] in (["-h"], ["--help"]):
        print(USAGE.format(runner=Path(sys.argv[0]).name))
        return
    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda received, _: _signals.append(received))
    call = parse_call(sys.argv[1:])
    for log in map(call.log_of, call.jobs):
        log.parent.mkdir(parents=True, exist_ok=True)
        if log.is_file():  # An old log could pass for that of a job that never started.
            log.unlink()
    try:
        run(call)
    except Stopped:
        # Dying of the signal, unlike an exit status, stops the shell script that called us too.
        signal.signal(_signals[0], signal.SIG_DFL)
        signal.raise_signal(_signals[0])


class _Job:
    """One running job and its log."""

    def __init__(self, script: str, log: Path, threads: int, group: int) -> None:
        self.log, self.threads, self.start = log, threads, time.monotonic()
        with log.open("wb") as stream:
            stream.write(os.fsencode(log_header(script)))
            stream.flush()
            self.process = subprocess.Popen(
                ["bash", "-o", "pipefail", "-c", script],
                stdin=subprocess.DEVNULL,
                stdout=stream,
                stderr=stream,
                process_group=group,
            )

    def finish(self) -> int:
        """Waits, writes the footer and returns the exit status as a shell would give it."""
        code = self.process.wait()
        code = code if code >= 0 else 128 - code
        with self.log.open("ab+") as stream:
            stream.seek(max(stream.tell() - 1, 0))
            gap = "" if stream.read(1) == b"\n" else "\n"
            stream.write((gap + log_footer(code, time.monotonic() - self.start, self.threads)).encode())
        return code


def cores() -> int:
    return os.process_cpu_count() or 1


def run_locally(call: Call) -> None:
    """Runs as many jobs at once as there are cores for. Options that are for a cluster are ignored."""
    threads = call.count("num_threads") or 1
    limit = call.count("max_jobs_run") or max(cores() // threads, 1)
    waiting = deque(call.jobs)
    running: dict[int, _Job] = {}
    causes = {}
    with if_abandoned("kill", "-s", "KILL", "0") as group:
        try:
            while waiting or running:
                while waiting and len(running) < limit:
                    job = waiting.popleft()
                    running[job] = _Job(call.script_of(job), call.log_of(job), threads, group)
                pause(0.01)
                for job in [job for job in running if running[job].process.poll() is not None]:
                    if code := running.pop(job).finish():
                        causes[job] = f"code {code}"
        except Stopped:
            os.killpg(group, signal.SIGTERM)
            deadline = time.monotonic() + GRACE_SECONDS
            for stopping in running.values():
                with contextlib.suppress(subprocess.TimeoutExpired):
                    stopping.process.wait(max(deadline - time.monotonic(), 0))
                stopping.process.kill()
                stopping.finish()
            raise
    if causes:
        raise failure(call, causes, call.log_of(min(causes)))


if __name__ == "__main__":  # How a Slurm job starts on its node.
    with friendly_errors():
        run_as_command(run_locally)
