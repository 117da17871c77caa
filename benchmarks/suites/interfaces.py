"""The other jobs, through each interface that offers them, on few clips and on ten times as many."""

from collections.abc import Iterator
from pathlib import Path

import corpora
import emorec
from harness import EMOREC, ROOT, call, command, seconds

SIZES = (48, 480)
COLUMNS = ["job", "interface", *(f"{size} clips" for size in SIZES)]


def rows(scratch: Path) -> Iterator[list[str]]:
    few, many = (dict(_times(scratch / str(size), size)) for size in SIZES)
    for job in few:
        yield [*job, seconds(few[job]), seconds(many[job])]


def _times(folder: Path, size: int) -> Iterator[tuple[tuple[str, str], float]]:
    clips = corpora.perturbed(corpora.ravdess()[::-1][:: 1439 // size], folder / "wav", size)
    table, ratings = corpora.write_table(folder / "t.csv", clips, {"Actor_23", "Actor_24"}), folder / "r.csv"
    ratings.write_text(table.read_text().replace(",emotion", ",arousal").replace(",e0", ","))
    feats, exp, conf = folder / "exp/feats/all", folder / "exp/default", ROOT / "conf/default.toml"
    recipe = [ROOT / "run.sh", "--corpus", table, "--work", folder, "--nj", 1]
    yield ("Reading, with the speech detector", "recipe, stage 1"), command(*recipe, "--stop-stage", 1).cpu
    yield ("Folds, with the overlap check", "step"), command(ROOT / "steps/make_folds.py", feats, exp).cpu
    yield ("`default`", "recipe, stages 3 to 7"), command(*recipe, "--stage", 3, "--stop-stage", 7).cpu
    yield ("The report", "step"), command(ROOT / "steps/make_report.py", conf, feats, exp).cpu
    words = [EMOREC, "train", "--nj", 1, "--out", folder / "m.h5"]
    yield ("Training on ratings", "command"), command(*words, ratings, "--target", "arousal").cpu
    yield ("Adapting `general`", "command"), command(*words, table, "--from", "general").cpu
    yield ("`general`", "command"), command(EMOREC, "predict", "general", folder / "wav", "--nj", 1).cpu
    model = emorec.load("general")
    model.predict(clips[0][0])
    yield ("`general`", "Python, warm"), call(lambda: [model.predict(clip[0]) for clip in clips])
