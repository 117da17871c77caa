"""emorec as a new user gets it: from a clone, from a wheel, and from a git URL."""

import os
import re
import shutil
import sys
import tomllib

import pytest

from recipes import ROOT, results_of, run

pytestmark = pytest.mark.full
PLAIN = {k: v for k, v in os.environ.items() if k not in ("EMOREC_INSTALLED", "PYTHONPATH", "VIRTUAL_ENV")}
PLAIN["PATH"] = os.pathsep.join(part for part in PLAIN["PATH"].split(os.pathsep) if ".venv" not in part)


@pytest.fixture
def clone(tmp_path):
    """A repository with the working tree's files."""
    folder = tmp_path / "a clone"
    for name in run(
        "git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT
    ).stdout.splitlines():
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    for words in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=", "commit", "-m", "test"],
    ):
        run("git", *words, cwd=folder)
    return folder


def test_run_sh_sets_itself_up_and_runs_the_demo(clone, tmp_path):
    output = run(clone / "run.sh", env=PLAIN | {"PYTHON": sys.executable}, cwd=tmp_path).stdout
    assert "synthetic" in output
    assert "Next, label a recording" in output
    assert 60 < float(results_of(clone / "exp/default")["final"]["ua"]) < 100
    assert run("git", "status", "--porcelain", cwd=clone).stdout == ""


@pytest.fixture
def wheel(clone, tmp_path):
    run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", clone)
    (built,) = (tmp_path / "dist").glob("*.whl")
    return built


def test_a_git_url_installs_the_files_of_the_wheel(clone, wheel, tmp_path):
    def installed(package, folder):
        run(sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile", "--target", folder, package)
        files = (path for path in (folder / "emorec").rglob("*") if path.is_file())
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}

    from_git = installed(f"git+{clone.as_uri()}", tmp_path / "git")
    assert "emorec/recipe_files/run.sh" in from_git
    assert from_git == installed(wheel, tmp_path / "wheel")


def test_every_command_works_outside_the_checkout_on_the_lowest_versions(clone, wheel, rows, table, tmp_path):
    run(sys.executable, "-m", "venv", tmp_path / "env", env=PLAIN)
    needed = tomllib.loads((clone / "pyproject.toml").read_text())["project"]["dependencies"]
    lowest = [re.sub(">=|~=", "==", requirement) for requirement in needed]
    run(tmp_path / "env/bin/pip", "install", "--prefer-binary", wheel, *lowest, env=PLAIN)
    shutil.rmtree(clone)

    def emorec(*arguments, **environment):
        return run(tmp_path / "env/bin/emorec", *arguments, env=PLAIN | environment, cwd=tmp_path).stdout

    quick = ["--experiment", "svm", "--nj", 1]
    assert "leave one speaker out" in emorec("evaluate", table, "--work", "study", *quick)
    emorec("train", table, "--out", "model.h5", *quick)
    labelled = emorec("predict", "model.h5", rows[0]["file"])
    assert ",ok,angry," in labelled
    emorec("evaluate", table, "--work", "study", "--nj", 2)
    for model in ("study/exp/default/final.h5", "general"):
        options = ["--timeline", "clip.png", "--format", "textgrid"]
        assert "IntervalTier" in emorec("predict", model, rows[0]["file"], *options)
    assert not list(tmp_path.glob("env/lib/python3.??/site-packages/torch"))
    emorec("init", "my recipe")
    run(tmp_path / "my recipe/run.sh", "--corpus", table, *quick, "--cmd", "utils/run.py", env=PLAIN)
    assert results_of(tmp_path / "my recipe/exp/svm") == results_of(tmp_path / "study/exp/svm")

    # Permissions do not stop root, so a file stands wherever a cache folder would have to go.
    (installed,) = tmp_path.glob("env/lib/python3.??/site-packages/emorec")
    for folder in [installed, *(path for path in installed.iterdir() if path.is_dir())]:
        if folder.name != "__pycache__":
            shutil.rmtree(folder / "__pycache__", ignore_errors=True)
            (folder / "__pycache__").touch()
    nowhere = str(tmp_path / "model.h5" / "cache")
    assert emorec("predict", "model.h5", rows[0]["file"], HOME=nowhere, XDG_CACHE_HOME=nowhere) == labelled
