#!/usr/bin/env python3
"""Writes IEMOCAP's data directories, `all` for the usual four classes and `dimensions`, in session folds."""

import re
from dataclasses import replace
from pathlib import Path

from emorec.io.audio import Source
from emorec.io.console import friendly_errors
from emorec.io.corpus import Utterance, utterance_id, write_corpus
from emorec.io.preparation import check_counts, corpus_and_data, find_files, tally

EMOTIONS = {"ang": "anger", "hap": "happiness", "exc": "happiness", "neu": "neutral", "sad": "sadness"}
PUBLISHED = {"anger": 1103, "happiness": 1636, "neutral": 1708, "sadness": 1084, "speakers": 10}
# The letter in the last field is the speaker's. The one after the session says who wore the markers.
LABEL = re.compile(r"^\[.*\]\s+((Ses\d\d)\w+_([FM])\d+)\s+(\w+)\s+\[([\d., ]+)\]", re.MULTILINE)


def main(corpus: Path, data: Path) -> None:
    audio = find_files(corpus, r"(Ses\d\d\w+_[FM]\d+)\.wav", "Ses01F_impro01_F000.wav")
    dialogs = find_files(corpus, r"EmoEvaluation/(Ses\w+)\.txt", "EmoEvaluation/Ses01F_impro01.txt")
    clips = []
    for dialog in dialogs.values():
        for name, session, sex, label, ratings in LABEL.findall(dialog.read_text("latin-1")):
            if name in audio:
                key, source = utterance_id(session + sex, name), Source(str(audio[name]))
                values = tuple(zip(("valence", "arousal", "dominance"), map(float, ratings.split(","))))
                about = session + sex, sex.lower(), session
                clips.append(Utterance(key, source, EMOTIONS.get(label, ""), *about, values=values))
    check_counts(str(corpus), tally(clips), PUBLISHED)
    write_corpus([clip for clip in clips if clip.emotion], data / "all")
    write_corpus([replace(clip, emotion="") for clip in clips], data / "dimensions")


if __name__ == "__main__":
    with friendly_errors():
        main(*corpus_and_data(__doc__))
