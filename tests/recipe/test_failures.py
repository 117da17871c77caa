"""The demo recipe under kills, a full disk and other runners always ends with the results of a clean run."""

import os
import random
import resource
import signal
import subprocess
import sys
import time

import pytest

from recipes import ENVIRONMENT, ROOT, SMALL_GMMS, read_rows, run

pytestmark = pytest.mark.full

# Kaldi's runners join their arguments for bash, replace JOB wherever it stands, and source path.sh.
KALDI_STYLE_RUNNER = """#!/usr/bin/env bash
while [[ $1 == --* ]]; do shift 2; done
last=${1##*:} log=$2
shift 2
for job in $(seq "$last"); do
  mkdir -p "$(dirname "$log")"
  line=$*
  exec >"${log//JOB/$job}" 2>&1
  env -i PATH=/usr/bin:/bin HOME="$HOME" bash -c ". ./path.sh; ${line//JOB/$job}" || exit 1
done
"""


def demo(work, *options):
    return [ROOT / "run.sh", "--work", work, "--experiment", SMALL_GMMS, "--nj", 1, *options]


def outcome(work):
    folder = work / "exp" / "small_gmms"
    return [row | {"file": ""} for row in read_rows(folder / "predictions.csv")], read_rows(
        folder / "results.csv"
    )


def decisions(work):
    return [row["emotion"] for row in outcome(work)[0]]


def finished_files(work):
    """What a rerun must not make again: the files that have their stamps."""
    found = {}
    for folder, subfolders, names in os.walk(work):
        subfolders[:] = [name for name in subfolders if not name.endswith(".passes")]
        for name in (name[1:-6] for name in names if name.endswith(".stamp")):
            found[f"{folder}/{name}"] = os.stat(f"{folder}/{name}").st_mtime_ns  # noqa: PTH116
    return found


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    work = tmp_path_factory.mktemp("clean")
    run(*demo(work))
    return work


def kill_at(moment, command, work, clean):
    """The 20 moments are spread over a run by how many files it has made, which needs no clock."""
    rng = random.Random(moment)
    files = (moment + rng.random()) / 20 * 0.98 * len(finished_files(clean))
    with subprocess.Popen(command, env=ENVIRONMENT, start_new_session=True) as process:
        while len(finished_files(work)) < files:
            assert process.poll() is None
            time.sleep(0.1)
        time.sleep(rng.uniform(0, 0.05))
        os.killpg(process.pid, signal.SIGKILL)
    assert process.returncode == -signal.SIGKILL
    return finished_files(work)


@pytest.mark.parametrize("shards", [0, 2])
@pytest.mark.parametrize("early", range(10))
def test_reruns_after_kills_match_the_clean_run(early, shards, clean, tmp_path):
    """Each run is killed once in each half. Nothing is made twice, so harm from either would last."""
    command = list(map(str, demo(tmp_path, "--shards", shards)))
    first = kill_at(early, command, tmp_path, clean)
    second = kill_at(early + 10, command, tmp_path, clean)
    run(*command)
    assert outcome(tmp_path) == outcome(clean)
    assert first.items() <= second.items() <= finished_files(tmp_path).items()
    assert not list(tmp_path.glob("exp/**/*.emorec-partial"))


def test_a_rerun_after_a_failed_write_matches_the_clean_run(clean, tmp_path):
    """A limit on the size of files makes a write fail half-way, as a full disk does."""
    limit = (100_000, resource.getrlimit(resource.RLIMIT_FSIZE)[1])
    full = run(
        *demo(tmp_path), check=False, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    )
    assert full.returncode == 1
    assert "File too large" in full.stderr
    assert "Traceback" not in full.stderr
    run(*demo(tmp_path))
    assert outcome(tmp_path) == outcome(clean)


def test_shards_through_slurm_give_the_same_decisions(clean, slurm, tmp_path):
    options = ["--cmd", "utils/slurm.py --max-jobs-run 2", "--nj", 2, "--shards", 2]
    run(*demo(tmp_path, *options), env=slurm | {"EMOREC_INSTALLED": "true"})
    for stage in ("train_background", "train_models"):
        assert "Running on" in (tmp_path / f"exp/small_gmms/log/{stage}_accumulate.2.log").read_text()
    assert decisions(tmp_path) == decisions(clean)


def test_a_runner_with_kaldis_habits_works_and_a_failed_job_stops_the_recipe(clean, tmp_path):
    runner, work = tmp_path / "queue.pl", tmp_path / "my JOBS $HOME"
    runner.write_text(KALDI_STYLE_RUNNER.replace(". ./path.sh;", "echo out of memory; exit 1;"))
    runner.chmod(0o755)
    command = demo(work, "--cmd", f"{runner} --mem 4G", "--nj", 2)
    failed = run(*command, check=False)
    assert failed.returncode == 1
    assert "validate_data.1.log:\nout of memory" in failed.stderr
    runner.write_text(KALDI_STYLE_RUNNER)
    run(*command)
    assert decisions(work) == decisions(clean)  # A bare environment may choose other BLAS routines.
    assert os.path.dirname(sys.executable) in (work / "path.sh").read_text()  # noqa: PTH120
