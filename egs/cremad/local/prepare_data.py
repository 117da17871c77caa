#!/usr/bin/env python3
"""Writes CREMA-D's data directories: `all` as acted, and `votes` and `majority` as heard from the voice."""

from dataclasses import replace
from pathlib import Path

from emorec.errors import EmorecError
from emorec.io.audio import Source
from emorec.io.console import friendly_errors
from emorec.io.corpus import Utterance, utterance_id, write_corpus
from emorec.io.corpus.ratings import majority, tallied
from emorec.io.preparation import check_counts, corpus_and_data, find_files, tally
from emorec.io.tables import read_table

CLASSES = ("anger", "disgust", "fear", "happiness", "neutral", "sadness")
EMOTIONS = dict(zip(("ANG", "DIS", "FEA", "HAP", "NEU", "SAD"), CLASSES))
PUBLISHED = {"clips": 7442, "speakers": 91}
# The level's second letter is optional, because older copies have 1040_ITH_SAD_X.wav.
CLIP = rf"(\d{{4}}_\w{{3}}_(?:{'|'.join(EMOTIONS)})_[LMHX])[ODIX]?\.(?:wav|flac|opus)"


def listeners(table: Path) -> dict[str, dict]:
    """The votes and the mean intensity for each clip, from the rows numbered 1xxxxx: the voice alone."""
    rows = read_table(table, ["filename", "meanemoresp", *"adfhns"])
    return {
        row["filename"][:14]: {
            "votes": tallied((name, float(row[name[0]])) for name in CLASSES),
            "values": (("intensity", float(row["meanemoresp"])),),
        }
        for row in rows
        if row[""].startswith("1")
    }


def main(corpus: Path, data: Path) -> None:
    genders = {}
    for table in find_files(corpus, r"(VideoDemographics)\.csv").values():
        genders = {row["actorid"]: row["sex"][:1].lower() for row in read_table(table, ["actorid", "sex"])}
    heard = {}
    for table in find_files(corpus, r"(tabulatedVotes)\.csv").values():
        heard = listeners(table)
    clips = []
    for name, path in find_files(corpus, CLIP, "1001_DFA_ANG_XX.wav").items():
        if path.stat().st_size < 200 and b"git-lfs" in path.read_bytes():
            raise EmorecError(f"{path}: a Git LFS stub, not audio. Run `git lfs pull` in the clone.")
        actor, _, code, _ = name.upper().split("_")
        key = utterance_id(actor, path.stem)
        clips.append(
            Utterance(
                key,
                Source(str(path)),
                EMOTIONS[code],
                actor,
                genders.get(actor),
                **heard.get(name.upper(), {}),
            )
        )
    check_counts(str(corpus), tally(clips), PUBLISHED)
    write_corpus([replace(clip, votes=()) for clip in clips], data / "all")
    if voted := [replace(clip, emotion=majority(clip.votes), values=()) for clip in clips if clip.votes]:
        write_corpus(voted, data / "votes")
        write_corpus([replace(clip, votes=()) for clip in voted if clip.emotion], data / "majority")
    else:
        print("note: `votes`, `majority` and intensity need processedResults/tabulatedVotes.csv")


if __name__ == "__main__":
    with friendly_errors():
        main(*corpus_and_data(__doc__))
