"""The step that writes `rasta_dd` for ten hours, against Kaldi's programs for MFCCs, deltas and CMS."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import corpora
from harness import COMPARISON, ROOT, command, compared, kaldi, least, seconds

COLUMNS = COMPARISON
HOURS = 10


def rows(scratch: Path) -> Iterator[list[str]]:
    source = corpora.emodb()
    each = np.mean([len(corpora.read_mono(clip[0])[0]) for clip in source]) / 16000
    clips = corpora.perturbed(source, scratch / "wav", round(HOURS * 3600 / each))
    experiment = corpora.write_experiment(scratch / "one.toml", 'features = "rasta_dd", model = "ml"')
    table, scp = (
        corpora.write_table(scratch / "t.csv", clips, {"s03"}),
        corpora.write_scp(scratch / "wav.scp", clips),
    )
    recipe = [ROOT / "run.sh", "--corpus", table, "--work", scratch, "--experiment", experiment, "--nj", 1]
    before = command(*recipe, "--stop-stage", 2).cpu
    feats = scratch / "exp/feats/all"

    def step() -> float:
        for made in feats.glob("*/feats.scp"):
            shutil.rmtree(made.parent)
        return command(ROOT / "steps/make_features.py", "--nj=1", experiment, scratch / "exp/one", feats).cpu

    mfcc, means, final = (f"ark:{scratch / name}.ark" for name in ("mfcc", "means", "final"))
    deltas = f"ark:{kaldi('apply-cmvn')} {means} {mfcc} ark:- |"
    programs = [
        ["compute-mfcc-feats", "--dither=0", f"scp:{scp}", mfcc],
        ["compute-cmvn-stats", mfcc, means],
        ["add-deltas", deltas, final],
    ]
    ours, theirs = least(3, step, lambda: sum(command(kaldi(name), *words).cpu for name, *words in programs))
    yield compared(f"`rasta_dd` for {HOURS} hours, by steps/make_features.py", ours, "Kaldi", theirs)
    yield [
        "Stages 1 and 2 before it: the speech detector, and the search for shared audio",
        seconds(before),
        "",
        "",
        "",
    ]
