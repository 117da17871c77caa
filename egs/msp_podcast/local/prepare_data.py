#!/usr/bin/env python3
"""Writes MSP-Podcast's data directories: `all`, `votes` and `dimensions`, and each with `_test2`."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from emorec.io.audio import Source
from emorec.io.console import friendly_errors
from emorec.io.corpus import Utterance, utterance_id, write_corpus
from emorec.io.corpus.ratings import number, tallied
from emorec.io.corpus.speakers import is_nobody
from emorec.io.preparation import check_counts, corpus_and_data, find_files
from emorec.io.problems import Problems
from emorec.io.tables import read_table

CLASSES = ("anger", "contempt", "disgust", "fear", "happiness", "neutral", "sadness", "surprise")
CONSENSUS = dict(zip("ACDFHNSU", CLASSES))
VOTED = dict(zip(("angry", "contempt", "disgust", "fear", "happy", "neutral", "sad", "surprise"), CLASSES))
DIMENSIONS = {"arousal": "emoact", "valence": "emoval", "dominance": "emodom"}
COLUMNS = ("filename", "emoclass", *DIMENSIONS.values(), "spkrid", "split_set")


def main(corpus: Path, data: Path) -> None:
    [consensus] = find_files(corpus, r"(labels_consensus)\.csv", "labels_consensus.csv").values()
    audio = find_files(corpus, r"(MSP-PODCAST_[\d_]+)\.(?:wav|flac)", "MSP-PODCAST_0001_0008.wav")
    votes = defaultdict(list)
    for table in find_files(corpus, r"(labels_detailed)\.csv").values():
        for row in read_table(table, ["filename", "emoclass_major"]):
            votes[row["filename"]].append((VOTED.get(row["emoclass_major"].lower(), ""), 1))
    problems, sets = Problems(consensus), defaultdict(list)
    rows = read_table(consensus, COLUMNS)
    for row in rows:
        name, part = Path(row["filename"]).stem, row["split_set"].lower()
        values = tuple((target, number(row[column])) for target, column in DIMENSIONS.items())
        if any(value is None for _, value in values):
            problems.add("EmoAct, EmoVal and EmoDom must be numbers", row.line)
        if name in audio:
            speaker = None if is_nobody(row["spkrid"]) else row["spkrid"]
            clip = Utterance(
                utterance_id(speaker, name),
                Source(str(audio[name])),
                CONSENSUS.get(row["emoclass"], ""),
                speaker,
                {"male": "m", "female": "f"}.get(row.get("gender", "").lower()),
                split="test" if part.startswith("test") else "train",
                votes=tallied(votes[row["filename"]]),
                values=values,
            )
            sets[part].append((clip, row["emoclass"]))
    problems.raise_if_any()
    check_counts(str(corpus), {"clips": sum(map(len, sets.values()))}, {"clips": len(rows)})
    for suffix, test in (("", "test1"), ("_test2", "test2")):
        if suffix and not sets[test]:
            continue
        coded = sets["train"] + sets["development"] + sets["validation"] + sets[test]
        plain = [replace(clip, votes=()) for clip, _ in coded]
        write_corpus([clip for clip in plain if clip.emotion], data / f"all{suffix}")
        write_corpus([replace(clip, emotion="") for clip in plain], data / f"dimensions{suffix}")
        if voted := [clip for clip, code in coded if clip.votes and code != "O"]:
            write_corpus(voted, data / f"votes{suffix}")


if __name__ == "__main__":
    with friendly_errors():
        main(*corpus_and_data(__doc__))
