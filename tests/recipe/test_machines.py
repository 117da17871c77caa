"""Kills of the parent alone, late files, file systems without flock, and systems without POSIX."""

import errno
import fcntl
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from emorec.errors import EmorecError
from emorec.jobs import shared_files
from emorec.jobs.slurm import sbatch_command
from emorec.recipe import stamps, step, workdir
from recipes import ENVIRONMENT, ROOT, results_of, run

# It runs the jobs, and then shows the folder as it was before them for a moment, as NFS may.
LATE_RUNNER = f"""#!{sys.executable}
import os, pathlib, subprocess, sys, time
def files():
    found = [*pathlib.Path("exp").rglob("*.h5"), *pathlib.Path("exp").rglob(".*.h5.stamp")]
    return {{path: path.read_bytes() for path in found}}
assert os.path.isfile(sys.argv[sys.argv.index("--config") + 1])
before = files()
subprocess.run([sys.executable, "{ROOT}/utils/run.py", *sys.argv[1:]], check=True)
changed = [path for path, content in files().items() if before.get(path) != content]
for path in changed:
    path.rename(f"{{path}}.late")
    if path in before:
        path.write_bytes(before[path])
if not os.fork():
    time.sleep(0.2)
    for path in sorted(changed, reverse=True):
        os.rename(f"{{path}}.late", path)
"""
WITHOUT_POSIX = """
import os, sys
import emorec, filelock, joblib, sklearn.svm
for name in ("pread", "preadv", "O_NONBLOCK", "sched_getaffinity", "killpg", "fork"):
    delattr(os, name)
sys.modules["fcntl"] = sys.modules["resource"] = None
emorec.evaluate(sys.argv[1], sys.argv[2], experiment="svm", nj=1)
print(emorec.load(sys.argv[2] + "/exp/svm/final.h5").predict(sys.argv[3])[0].emotion)
"""


def until(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.1)
    raise AssertionError("it never happened")


def commands_with(variable):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            found += [(process / "cmdline").read_bytes()] * (variable in (process / "environ").read_bytes())
        except OSError:
            continue
    return found


@pytest.mark.full
def test_a_killed_parent_leaves_no_worker_and_no_temporary_file(table, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    command = [sys.executable, "-m", "emorec", "train", table, "--out", tmp_path / "model.h5", "--nj", "2"]
    with subprocess.Popen(command, env=ENVIRONMENT | {"TMPDIR": str(scratch)}) as parent:
        until(lambda: any(b"LokyProcess" in line for line in commands_with(os.fsencode(scratch))))
        assert list(scratch.glob("*/exp"))
        parent.kill()
    until(lambda: not commands_with(os.fsencode(scratch)))
    assert not list(scratch.iterdir())


@pytest.mark.full
def test_late_and_stale_files_change_no_result(table, tmp_path):
    (tmp_path / "late.py").write_text(LATE_RUNNER)
    (tmp_path / "late.py").chmod(0o755)
    (tmp_path / "site.conf").touch()
    (tmp_path / "ubm.toml").write_text(
        'final = "a"\n[systems]\na = { features = "mfcc", model = "gmm_ubm", components = 2, passes = 2 }'
    )
    command = [
        sys.executable,
        "-m",
        "emorec",
        "evaluate",
        table,
        "--experiment",
        "ubm.toml",
        "--shards",
        2,
        "--nj",
        1,
    ]
    run(*command, "--work", "late", "--cmd", "./late.py --config=site.conf", cwd=tmp_path)
    run(*command, "--work", "prompt", cwd=tmp_path)
    assert results_of(tmp_path / "late/exp/ubm") == results_of(tmp_path / "prompt/exp/ubm")


def test_a_job_does_not_start_on_an_input_as_it_was(tmp_path, monkeypatch):
    (model := tmp_path / "next.h5").write_text("this pass")
    job = [
        (["print_model", str(model)], str(tmp_path / "log"), {"inputs": {str(model): stamps.digest(model)}})
    ]
    model.write_text("the last pass")
    monkeypatch.setattr(shared_files, "PATIENCE_SECONDS", 0)
    with pytest.raises(EmorecError, match=r"next\.h5: .* does not see it as it was written"):
        step.run_on_node(job)


def test_without_flock_a_folder_still_takes_one_run_and_a_dead_run_keeps_nobody_out(tmp_path, monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", unsupported)
    with workdir.locked(tmp_path), pytest.raises(EmorecError, match="another run"), workdir.locked(tmp_path):
        pass
    with subprocess.Popen(["true"]) as dead:
        pass
    workdir.lock(0, tmp_path, dead.pid)
    with workdir.locked(tmp_path):
        assert (tmp_path / "exp/.owner").read_text().endswith(f" {os.getpid()}")


@pytest.mark.full
def test_python_needs_nothing_that_only_posix_has(rows, table, tmp_path):
    output = run(sys.executable, "-c", WITHOUT_POSIX, table, tmp_path, rows[0]["file"]).stdout
    assert output.strip() == rows[0]["emotion"]


@pytest.mark.full
def test_labelling_needs_no_kaldiio(model_file, rows):
    code = "import sys; sys.modules['kaldiio'] = None; from emorec.cli import main; main(sys.argv[1:])"
    for model in (model_file, "general"):
        assert ",ok," in run(sys.executable, "-c", code, "predict", model, rows[0]["file"]).stdout


def test_no_memory_is_not_all_of_it():
    flags = [sbatch_command(ROOT / "conf/slurm.conf", {"mem": size})[3:] for size in ("0", "4G")]
    assert flags == [[], ["--mem=4G"]]
