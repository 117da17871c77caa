#!/usr/bin/env python3
"""Writes `whole`, which joins EmoDB and CREMA-D, and `all`, the part of it on which `general` is trained."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from emorec.data.corpora import read_corpora
from emorec.io.console import friendly_errors
from emorec.io.corpus import write_corpus
from emorec.io.preparation import corpus_and_data
from emorec.io.reading import Reading

CLASSES = ("anger", "disgust", "fear", "happiness", "neutral", "sadness")
CLIPS_PER_CLASS = 400  # Of a corpus. More of CREMA-D take longer, and say no more about other corpora.


def main(corpora: Path, data: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("emodb", "cremad"):
            script, folder = Path(__file__).parents[2] / name / "local/prepare_data.py", Path(scratch, name)
            if subprocess.run([sys.executable, script, corpora / name, folder / "data"]).returncode:
                sys.exit(1)
            (folder / "data/all").rename(folder / name)  # A joined corpus is named after its folder.
        clips = read_corpora(sorted(Path(scratch).glob("*/[ce]*")), reading=Reading(distinct_speakers=True))
    write_corpus(clips, data / "whole")
    rng, chosen = np.random.default_rng(0), []
    for corpus in sorted({clip.corpus for clip in clips}):
        for name in CLASSES:
            members = [clip for clip in clips if (clip.corpus, clip.emotion) == (corpus, name)]
            chosen += [members[i] for i in rng.permutation(len(members))[:CLIPS_PER_CLASS]]
    write_corpus(chosen, data / "all")


if __name__ == "__main__":
    with friendly_errors():
        main(*corpus_and_data(__doc__))
