"""The two runners as commands. What they share is tested on both, Slurm's side on a real cluster."""

import contextlib
import fcntl
import json
import os
import re
import signal
import string
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from emorec.errors import EmorecError
from emorec.jobs.runner import OPERATORS, log_tail, parse_call
from emorec.jobs.slurm import sbatch_command
from slurm_cluster import slurm  # noqa: F401 (a fixture)

ROOT = Path(__file__).parents[2]
# Holds a lock for as long as it lives, which shows whether it does without looking up any process.
SLEEPER = [
    sys.executable,
    "-c",
    "import fcntl, time; f = open('JOB.lock', 'w'); fcntl.flock(f, 2); open('JOB.up', 'w'); time.sleep(300)",
]


class Runner:
    def __init__(self, name, environment, folder):
        self.script, self.environment, self.folder = ROOT / "utils" / name, environment, folder
        folder.mkdir()

    def start(self, *arguments):
        return subprocess.Popen(
            [sys.executable, self.script, *arguments],
            cwd=self.folder,
            env=self.environment,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            # A suite that runs in a shell's background inherits an ignored Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def __call__(self, *arguments):
        return outcome(self.start(*arguments))

    def read(self, name):
        return (self.folder / name).read_text()

    def is_alive(self, job):
        with (self.folder / f"{job}.lock").open() as lock, contextlib.suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return False
        return True

    def ask_slurm(self, *command):
        return subprocess.check_output(command, env=self.environment, text=True)


def outcome(process):
    try:
        message = process.communicate(timeout=120)[1]
    finally:
        process.kill()
    return process.returncode, message


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def local(tmp_path):
    return Runner("run.py", os.environ, tmp_path / "Zoë's $work 100%a")


@pytest.fixture
def cluster(tmp_path, request):
    return Runner("slurm.py", request.getfixturevalue("slurm"), tmp_path / "Zoë's $work 100%a")


@pytest.fixture(params=["local", pytest.param("cluster", marks=pytest.mark.full)])
def runner(request):
    return request.getfixturevalue(request.param)


def test_each_job_gets_its_number_its_arguments_and_its_log(runner):
    words = ["x.JOB.ark", "JOBS", "MY_JOB", "a b", "$HOME", "`id`", "it's", '"', "", "*", "a|b", "1\n2"]
    show = "import sys, json; print('note', file=sys.stderr); print(json.dumps(sys.argv[1:]), end='')"
    assert runner("JOB=2:3", "--mem", "100M", "log/a.JOB.log", sys.executable, "-c", show, *words) == (0, "")
    assert sorted(path.name for path in runner.folder.rglob("*.*")) == ["a.2.log", "a.3.log"]
    lines = runner.read("log/a.3.log").splitlines()
    note, shown = [line for line in lines if not line.startswith("#")]
    assert (note, json.loads(shown)) == ("note", ["x.3.ark", *words[1:]])
    assert lines[0].startswith(f"# {sys.executable} -c") and lines[2].startswith("# Started at ")
    assert re.fullmatch(r"# Accounting: time=\d+ threads=1", lines[-2])
    assert re.fullmatch(r"# Ended \(code 0\) at .*, elapsed time \d+ seconds", lines[-1])


def test_a_failure_shows_its_log_and_the_other_jobs_go_on(runner):
    job = ["sh", "-c", "(seq 500; echo trouble in JOB) >&2; [ JOB = 2 ] || exit 7"]
    code, message = runner("JOB=1:3", "a.JOB.log", *job, "|", "cat", "&&", "touch", "JOB.ok")
    assert code == 1 and "2 of 3 jobs failed" in message and "a.1.log" in message
    assert "trouble in 1" in message
    assert "# Ended (code 7)" in message and len(message.splitlines()) < 25
    assert [path.name for path in runner.folder.glob("*.ok")] == ["2.ok"]


def test_a_call_without_a_range_is_one_job(runner):
    assert runner("a.log", "echo", "JOB", "|", "tr", "O", "o", ">", "out file") == (0, "")
    assert runner.read("out file") == "JoB\n"


def test_max_jobs_run_holds_jobs_back(runner):
    alone = ["mkdir", "busy", "&&", "sleep", "0.2", "&&", "rmdir", "busy"]
    assert runner("--max-jobs-run", "1", "N=1:2", "a.N.log", *alone) == (0, "")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_job_outlives_its_runner(runner, stop):
    process = runner.start("--max-jobs-run", "2", "JOB=1:3", "a.JOB.log", *SLEEPER, "|", "cat")
    wait_until(lambda: len(list(runner.folder.glob("*.up"))) == 2)
    started = [path.stem for path in runner.folder.glob("*.up")]
    assert all(map(runner.is_alive, started))
    os.killpg(process.pid, stop)
    assert outcome(process) == (-stop, "")
    wait_until(lambda: not any(map(runner.is_alive, started)))
    assert len(list(runner.folder.glob("*.up"))) == 2


def test_a_job_that_a_signal_ends_has_failed(local):
    code, message = local("a.log", "sh", "-c", "kill -KILL $$")
    assert code == 1 and "code 137" in message


def test_the_runners_import_nothing_slow():
    probe = "import sys, emorec.jobs.slurm; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", probe]).returncode == 0


@given(st.lists(st.text(string.punctuation + " \t\r\naZ0é語"), min_size=1, max_size=6))
def test_any_text_stays_one_argument(words):
    words = [word for word in words if word not in OPERATORS] or [""]
    script = parse_call(["a.log", "printf", r"%s\0", *words]).script_of(1)
    assert subprocess.check_output(["bash", "-c", script]).decode().split("\0")[:-1] == words


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("JOB=1:2 a.log true", "need the word JOB"),
        ("JOB=1:2 aJOB.log true", "need the word JOB"),
        ("JOB=0:2 a.JOB.log true", "1 <= a <= b"),
        ("JOB=3:2 a.JOB.log true", "1 <= a <= b"),
        ("JOB=1: a.JOB.log true", "1 <= a <= b"),
        ("JOB=1:2 a.JOB.log", "a command"),
        ("-q long a.log true", "--name value"),
        ("--max-jobs-run 0 a.log true", "positive whole number"),
    ],
)
def test_bad_calls_are_refused(local, arguments, complaint):
    code, message = local(*arguments.split())
    assert code == 1 and complaint in message and "Traceback" not in message


def test_the_tail_of_any_log_is_short_text(tmp_path):
    (tmp_path / "a.log").write_bytes(b"\xff" * 1_000_000 + b"\nlast\n")
    assert log_tail(tmp_path / "a.log").endswith("\nlast") and len(log_tail(tmp_path / "a.log")) < 10_000
    assert "No such file" in log_tail(tmp_path / "b.log")


def test_slurm_conf_rules(tmp_path):
    config = tmp_path / "slurm.conf"
    config.write_text(
        "command sbatch --comment 'two words'  # site\r\n\r\n"
        "option num_threads=1 --one\noption num_threads=* -c $0\n"
        "default gpu=0\noption gpu=0 -p shared\noption gpu=* -p gpu --gres=gpu:$0\n",
        "utf-8-sig",
    )
    start = ["sbatch", "--comment", "two words"]
    assert sbatch_command(config, {"num_threads": "1"}) == [*start, "-p", "shared", "--one"]
    assert sbatch_command(config, {"gpu": "2", "num_threads": "4"})[3:] == [
        "-p",
        "gpu",
        "--gres=gpu:2",
        "-c",
        "4",
    ]
    with pytest.raises(EmorecError, match="--mem 4G"):
        sbatch_command(config, {"mem": "4G"})


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "command sbatch"),
        ("\nsbatch -p x", "line 2"),
        ("option mem --mem", "name=value"),
        ("command '", "line 1"),
    ],
)
def test_a_bad_slurm_conf_is_named(tmp_path, text, complaint):
    (tmp_path / "slurm.conf").write_text(text)
    with pytest.raises(EmorecError, match=f"slurm.conf.*{complaint}"):
        sbatch_command(tmp_path / "slurm.conf", {})


def test_without_slurm_it_says_so(tmp_path):
    code, message = Runner("slurm.py", {"PATH": str(tmp_path)}, tmp_path / "work")("a.log", "true")
    assert code == 1 and "sbatch is not on PATH" in message


@pytest.mark.full
def test_slurm_gets_the_resources_the_local_config_and_path_sh(cluster):
    (cluster.folder / "path.sh").write_text("export FROM_PATH_SH=yes\n")
    (cluster.folder / "conf").mkdir()
    shipped = (ROOT / "conf/slurm.conf").read_text()
    (cluster.folder / "conf/slurm.conf").write_text(shipped + "default time=7\n")
    show = ["sh", "-c", "echo path.sh=$FROM_PATH_SH; scontrol show job $SLURM_JOB_ID"]
    assert cluster("--mem", "300M", "--num-threads", "2", "--gpu", "0", "a.log", *show) == (0, "")
    for fact in ("path.sh=yes", "MinMemoryNode=300M", "CPUs/Task=2", "TimeLimit=00:07:00", "threads=2"):
        assert fact in cluster.read("a.log")


@pytest.mark.full
def test_what_slurm_refuses_is_reported(cluster):
    code, message = cluster(
        "--config", str(ROOT / "conf/slurm.conf"), "--partition", "absent", "a.log", "true"
    )
    assert code == 1 and "nvalid partition" in message


@pytest.mark.full
@pytest.mark.parametrize("how", [[], ["--full", "--signal=KILL"]])
def test_jobs_that_slurm_ends_have_failed_even_if_they_never_started(cluster, how):
    (cluster.folder / "a.2.log").write_text("# Ended (code 0) at some earlier time\n")
    (cluster.folder / "path.sh").write_text('echo "$SLURM_ARRAY_JOB_ID" > id\n')
    process = cluster.start("--max-jobs-run", "1", "JOB=1:2", "a.JOB.log", *SLEEPER)
    wait_until((cluster.folder / "1.up").exists)
    job_id = cluster.read("id").strip()
    cluster.ask_slurm("scancel", f"{job_id}_2")
    cluster.ask_slurm("scancel", *how, f"{job_id}_1")
    code, message = outcome(process)
    assert code == 1 and "2 of 2 jobs failed" in message and f"Slurm job {job_id}_1" in message
    assert not (cluster.folder / "a.2.log").exists()


@pytest.mark.full
def test_a_job_that_dies_before_its_log_shows_the_schedulers(cluster):
    (cluster.folder / "path.sh").write_text("echo no such module >&2; exit 3\n")
    code, message = cluster("a.log", "true")
    assert code == 1 and "no such module" in message
