"""Features for use elsewhere: a Kaldi data directory with feats.scp, and a CSV file of vectors."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from emorec.data.extraction import read_speech
from emorec.errors import AudioError, EmorecError
from emorec.features.activity import active_blocks
from emorec.features.band import Band
from emorec.features.base import FeatureSet
from emorec.features.mfcc import Mfcc
from emorec.io.archives import read_entries, read_scp, write_archive
from emorec.io.atomic import atomic_path, claim
from emorec.io.corpus import Utterance, write_corpus
from emorec.io.corpus.kaldi import MARKER
from emorec.io.kaldi.datadir import DataDir
from emorec.io.progress import progress
from emorec.io.tables import CsvWriter


def export_features(
    feature_set: FeatureSet, utterances: Sequence[Utterance], folder: Path, rate: int, vad: bool, csv: bool
) -> list[str]:
    """Writes `folder`/data and its archives. Returns why each clip that is left out could not be used."""
    if vad and not (isinstance(feature_set, Mfcc) and not feature_set.vad):
        raise EmorecError("--vad marks the speech among all frames, so it needs MFCCs with --vad=false")
    if csv and feature_set.yields != "vector":
        raise EmorecError("--csv needs a feature set that gives one vector for each clip")
    claim(folder)
    problems, marks, lengths = [], [], {}

    def extracted() -> Iterator[tuple[str, np.ndarray]]:
        for utterance in progress(utterances, "features"):
            try:
                speech = read_speech(utterance.source, Band(rate))
            except AudioError as error:
                problems.append(str(error))
                continue
            if vad and isinstance(feature_set, Mfcc):
                marks.append((utterance.id, active_blocks(feature_set.statics(speech)[1])))
            # Kaldi's feats.scp holds matrices, so a vector is one row.
            matrix = np.atleast_2d(feature_set.extract(speech))
            if not len(matrix):
                problems.append(f"{utterance.source.location}: it gives no frame of {feature_set.name}")
                continue
            lengths[utterance.id] = len(matrix)
            yield utterance.id, matrix

    write_archive(folder / "feats.ark", extracted())
    if not lengths:
        raise EmorecError("\n".join(["no clip could be used:", *problems]))
    kept, entries = [u for u in utterances if u.id in lengths], read_scp(folder / "feats.scp")
    write_corpus(kept, folder / "data")
    data = (
        DataDir.read(folder / "data").with_table("feats.scp", entries).with_table("utt2num_frames", lengths)
    )
    if vad:
        write_archive(folder / "vad.ark", marks)
        data = data.with_table("vad.scp", read_scp(folder / "vad.scp"))
    data.write(folder / "data", MARKER)
    if csv:
        _write_csv(folder / "features.csv", feature_set, kept, read_entries(entries.values()))
    return problems


def _write_csv(
    path: Path, feature_set: FeatureSet, utterances: Sequence[Utterance], vectors: Iterator[np.ndarray]
) -> None:
    with atomic_path(path) as partial, partial.open("w", encoding="utf-8", errors="surrogateescape") as file:
        writer = CsvWriter(file)
        writer.writerow(["utt", "file", "speaker", "emotion", *feature_set.column_names()])
        for u, (vector,) in zip(utterances, vectors):
            writer.writerow([u.id, u.source.location, u.speaker or "", u.emotion, *vector])
