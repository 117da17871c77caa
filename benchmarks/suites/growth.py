"""What ten times the clips, classes, speakers or duration cost `emorec evaluate`, on audio cut from EmoDB."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
import soxr

import corpora
from harness import EMOREC, command

COLUMNS = ["corpus", "experiment", "time", "memory", "disk"]
USUAL = {"clips": 150, "classes": 3, "speakers": 15, "seconds": 1}


def rows(scratch: Path) -> Iterator[list[str]]:
    speech = [corpora.read_mono(clip[0])[0] for clip in corpora.emodb()]
    isv = corpora.write_experiment(scratch / "isv.toml", 'features = "rasta_dd", model = "isv"')
    usual = {}
    command(
        EMOREC, "evaluate", _corpus(speech, scratch / "warm", 36, 3, 3, 1), "--work", scratch / "first"
    )  # Compiles.
    for grown in ("", *USUAL):
        sizes = {name: size * (10 if name == grown else 1) for name, size in USUAL.items()}
        table = _corpus(speech, scratch / "wav", **sizes)
        for name, experiment in (("default", "default"), ("isv", isv)):
            usage = command(
                EMOREC, "evaluate", table, "--work", scratch / "work", "--experiment", experiment, "--nj", 1
            )
            files = {(s := file.stat()).st_ino: s.st_size for file in (scratch / "work").rglob("*")}
            costs = np.array([usage.cpu, usage.megabytes, sum(files.values()) / 2**20])
            shutil.rmtree(scratch / "work")
            if grown:
                yield [f"{sizes[grown]} {grown}", f"`{name}`", *(f"{x:.1f}×" for x in costs / usual[name])]
            else:
                usual[name], title = costs, ", ".join(f"{size} {what}" for what, size in USUAL.items())
                yield [title, f"`{name}`", f"{costs[0]:.1f} s", *(f"{x:.0f} MB" for x in costs[1:])]
        shutil.rmtree(scratch / "wav")


def _corpus(
    speech: list[np.ndarray], folder: Path, clips: int, classes: int, speakers: int, seconds: int
) -> Path:
    """Words from here and there at speeds of their own, since shared audio would be refused."""
    folder.mkdir()
    rng, made = np.random.default_rng(0), []
    for number in range(clips):
        pieces = []
        for source in (speech[i] for i in rng.integers(len(speech), size=4 * seconds)):
            start = rng.integers(len(source) - 6000)
            pieces.append(soxr.resample(source[start : start + 6000], rng.uniform(80, 125), 100, "QQ")[:4000])
        soundfile.write(folder / f"{number}.wav", np.concatenate(pieces) / 2, 16000)
        made.append((folder / f"{number}.wav", f"s{number * speakers // clips}", f"c{number % classes}"))
    return corpora.write_table(folder / "table.csv", made)
