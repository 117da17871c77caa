"""The tables of docs/general.md: the ready model on the two corpora that it has not heard."""

import csv
import functools
import os
from pathlib import Path

import numpy as np
import soundfile

import emorec
from corpora import Clip, ravdess, write_table
from emorec.evaluation.results import FINAL, Results
from emorec.models import metrics
from results.conditions import CONDITIONS
from results.runs import Runs, Table, difference, percent, with_interval
from results.sounds import RATE, read

CORPORA = ("RAVDESS", "nEMO")
CLASSES = ("anger", "disgust", "fear", "happiness", "neutral", "sadness")
RAVDESS_CODES = dict(zip(("e05", "e07", "e06", "e03", "e01", "e04"), CLASSES))
ALTERED_CLIPS = 400


@functools.cache
def shared(corpus: str) -> tuple[list[Clip], set[str]]:
    """The clips in the model's classes, and the speakers who are women."""
    if corpus == "RAVDESS":
        clips = [(file, actor, RAVDESS_CODES[e]) for file, actor, e in ravdess() if e in RAVDESS_CODES]
        return clips, {actor for _, actor, _ in clips if int(actor[-2:]) % 2 == 0}
    folder = Path(os.environ["EMOREC_CORPORA"], "nemo").resolve()
    rows = list(csv.DictReader((folder / "clips.csv").read_text().splitlines()))
    clips = [(folder / r["file"], r["speaker"], r["emotion"]) for r in rows if r["emotion"] in CLASSES]
    return clips, {r["speaker"] for r in rows if r["gender"] == "female"}


def scored(runs: Runs, name: str, clips: list[Clip]) -> Results:
    runs.work.mkdir(parents=True, exist_ok=True)
    table, classes = write_table(runs.work / f"{name}.csv", clips), sorted({clip[2] for clip in clips})
    return emorec.evaluate_model(emorec.load("general"), table, classes=classes, distinct_speakers=True)


@functools.cache
def unheard(runs: Runs, corpus: str) -> Results:
    return scored(runs, corpus, shared(corpus)[0])


def general_accuracy(runs: Runs) -> Table:
    yield "Corpus", "Clips", "Chance", "UA (95% interval)", "ECE"
    for corpus in CORPORA:
        results = unheard(runs, corpus)
        error = metrics.calibration_error(results.systems[-1].posteriors, results.labels)
        yield (
            corpus,
            len(results.labels),
            f"{results.chance:.1f}",
            with_interval(results, FINAL),
            f"{error:.3f}",
        )


def general_recalls(runs: Runs) -> Table:
    yield "Recall, %", "Speakers", *CLASSES, "Mean"
    for corpus in CORPORA:
        results = unheard(runs, corpus)
        female = np.isin(results.speakers, list(shared(corpus)[1]))
        for name, rows in (("all", female | ~female), ("female", female), ("male", ~female)):
            recalls = metrics.recalls(results.systems[-1].posteriors[rows], results.labels[rows])
            cells = {c: f"{recall:.0f}" for c, recall in zip(results.classes, recalls)}
            speakers = f"{len(set(results.speakers[rows]))} {name}".removesuffix(" all")
            yield corpus, speakers, *(cells.get(c, "") for c in CLASSES), f"{recalls.mean():.1f}"


def general_conditions(runs: Runs) -> Table:
    yield "Change in UA", *CONDITIONS
    for corpus in CORPORA:
        results, rng, changes = unheard(runs, corpus), np.random.default_rng(0), []
        rows = rng.permutation(len(results.labels))[:ALTERED_CLIPS]
        clean = metrics.unweighted_accuracy(results.systems[-1].posteriors[rows], results.labels[rows])
        for alter in CONDITIONS.values():
            (folder := runs.work / "altered").mkdir(exist_ok=True)
            clips = [(folder / f"{row}.wav", results.utterances[row]) for row in rows]
            for file, clip in clips:
                soundfile.write(file, alter(read(Path(clip.source.location)), rng), RATE, "FLOAT")
            altered = scored(runs, "altered", [(file, clip.speaker, clip.emotion) for file, clip in clips])
            changes.append(f"{altered.rows[FINAL]['ua'] - clean:+.1f}")
        yield corpus, *changes


def general_adapted(runs: Runs) -> Table:
    sizes = (2, 5, 10, 25)
    yield "UA", "Unadapted", *(f"{size} a class" for size in sizes), "Every clip", "Its gain"
    for corpus in CORPORA:
        table = write_table(runs.work / f"{corpus}.csv", shared(corpus)[0])
        options = {"nj": runs.jobs, "distinct_speakers": True, "drop_duplicates": True}
        results = emorec.evaluate(table, runs.work / f"adapted-{corpus}", from_model="general", **options)
        curve = {size: "{:.1f} ({:.1f} to {:.1f})".format(*uas) for size, *uas in results.curve}
        whole = percent(results, FINAL), difference(results, FINAL, "unadapted")
        yield corpus, percent(results, "unadapted"), *(curve[size] for size in sizes), *whole


TABLES = (general_accuracy, general_recalls, general_conditions, general_adapted)
