"""Each page's commands run in order on a small synthetic corpus, and its links lead somewhere."""

import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from emorec.config.options import read_feature_set
from emorec.features.encoder import Encoder
from emorec.features.mfcc import Mfcc
from recipes import ROOT, make_rows, run, write_table

PAGES = {
    str(page.relative_to(ROOT)): page.read_text(encoding="utf-8")
    for pattern in ("*.md", "docs/*.md", "egs/*/*.md", "benchmarks/*.md")
    for page in sorted(ROOT.glob(pattern))
}
BLOCK = re.compile(r"(?:<!-- run by ([\w./]+\w).*? -->\n)?```(\w*)\n(.*?)```", re.DOTALL)
# The pages under egs/ show their own run.sh, which tests/egs runs.
RUNNABLE = [
    name
    for name, text in PAGES.items()
    if not name.startswith("egs/")
    and any(not by and kind in ("sh", "python") for by, kind, _ in BLOCK.findall(text))
]


@pytest.fixture
def desk(rows, tmp_path):
    """The recipe's files, beside the recordings that the docs speak of."""
    for name in ("conf", "local", "steps", "utils"):
        shutil.copytree(ROOT / name, tmp_path / name)
    for script in ROOT.glob("*.sh"):
        shutil.copy(script, tmp_path)
    write_table(tmp_path / "clips.csv", rows)
    write_table(
        tmp_path / "other_clips.csv",
        make_rows(tmp_path / "recordings", speakers=2, rate=22050, first_voice=4),
    )
    levels = {"angry": (6, 2), "neutral": (4, 5), "sad": (2, 2)}
    write_table(
        tmp_path / "ratings.csv",
        [row | dict(zip(("arousal", "valence"), levels[row["emotion"]])) for row in rows],
    )
    shutil.copy(rows[0]["file"], tmp_path / "clip.wav")
    speech = np.concatenate([soundfile.read(row["file"])[0] for row in rows[:12]])
    soundfile.write(tmp_path / "call.wav", np.column_stack([speech, speech[::-1]]), 16000)
    return tmp_path


@pytest.mark.full
@pytest.mark.parametrize("page", RUNNABLE)
def test_the_commands_of_a_page_run(page, desk):
    python = ""
    for run_by, kind, code in BLOCK.findall(PAGES[page]):
        if run_by:
            continue
        if re.match(r"# \w+\.(toml|py)\n", code):  # A file, whose first line is its name.
            (desk / code.split()[1]).write_text(code)
        elif kind == "sh":
            run("bash", "-e", "-o", "pipefail", "-c", code, cwd=desk)
        elif kind == "python":
            python += code
    run(sys.executable, "-c", python, cwd=desk)


def test_the_example_of_a_new_recipe_prepares_a_corpus(rows, tmp_path):
    (script,) = (code for _, kind, code in BLOCK.findall(PAGES["docs/new-corpus.md"]) if kind == "python")
    for speaker, take in np.ndindex(12, 30):
        (tmp_path / f"s{speaker}_{'anger' if take < 10 else 'neutral'}_{take}.wav").symlink_to(
            rows[0]["file"]
        )
    run(sys.executable, "-c", script, tmp_path, tmp_path / "data")
    assert len((tmp_path / "data/all/utt2emo").read_text().splitlines()) == 360
    assert len(script.splitlines()) < 40


@pytest.mark.parametrize("kind", [Mfcc, Encoder])
def test_the_conf_files_that_stand_for_a_table_name_every_option(kind):
    named = re.findall(r"(?m)^--([\w-]+)=", (ROOT / f"conf/{kind.name}.conf").read_text())
    assert {name.replace("-", "_") for name in named} == {"type", *vars(kind())}


def test_mfcc_conf_gives_the_defaults():
    assert read_feature_set("mfcc") == Mfcc()


@pytest.mark.parametrize("page", PAGES)
def test_what_a_page_points_to_exists(page):
    for run_by, _, _ in BLOCK.findall(PAGES[page]):
        assert (ROOT / run_by).exists()
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", PAGES[page])):
        target = ROOT / Path(page).parent / path if path else ROOT / page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
    for module in re.findall(r"`((?:features|models|systems|recipe|data|config|jobs)/\w+\.py)`", PAGES[page]):
        assert (ROOT / "src/emorec" / module).exists()
