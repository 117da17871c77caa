#!/usr/bin/env python3
"""Writes the data directory `all` for nEMO."""

from pathlib import Path

from emorec.io.audio import Source
from emorec.io.console import friendly_errors
from emorec.io.corpus import Utterance, utterance_id, write_corpus
from emorec.io.preparation import check_counts, corpus_and_data, find_files, tally

PUBLISHED = {"clips": 4481, "speakers": 9}
CLIP = r"([A-Z]{2}\d_[a-z]+_\d+)\.(?:wav|flac|opus)"


def main(corpus: Path, data: Path) -> None:
    clips = []
    for name, path in find_files(corpus, CLIP, "EB0_anger_1.wav").items():
        speaker, emotion, _ = name.split("_")
        emotion = emotion.lower().replace("surprised", "surprise")  # As in the other recipes.
        clips.append(Utterance(utterance_id(speaker, name), Source(str(path)), emotion, speaker))
    check_counts(str(corpus), tally(clips), PUBLISHED)
    write_corpus(clips, data / "all")


if __name__ == "__main__":
    with friendly_errors():
        main(*corpus_and_data(__doc__))
