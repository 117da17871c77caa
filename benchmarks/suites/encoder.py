"""The shipped encoders, front end included, against wav2vec 2.0 called as transformers documents it."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import torch
from transformers import AutoModel, Wav2Vec2FeatureExtractor

import corpora
from emorec.config.options import read_feature_set
from emorec.features.front_end import prepare
from emorec.features.pretrained import locate
from harness import COMPARISON, call, compared, least

COLUMNS = COMPARISON
PEER = "facebook/wav2vec2-base-960h"


def rows(scratch: Path) -> Iterator[list[str]]:
    torch.set_num_threads(1)
    signals = [corpora.read_mono(clip[0])[0] for clip in corpora.emodb()[::45]]
    front, model = Wav2Vec2FeatureExtractor(), AutoModel.from_pretrained(locate(PEER, "").whole())

    @torch.inference_mode()
    def stock() -> None:
        for x in signals:
            model(front(x, sampling_rate=16000, return_tensors="pt").input_values)

    def extract(encoder) -> None:
        for x in signals:
            encoder.extract(prepare(x, 16000))

    # The first of the two rounds loads the weights.
    encoders = [read_feature_set(name) for name in ("general", "encoder", "conformer")]
    jobs = [stock, *(partial(extract, encoder) for encoder in encoders)]
    theirs, *ours = least(2, *(partial(call, job) for job in jobs))
    for encoder, time in zip(encoders, ours):
        yield compared(
            f"{encoder.model}, {sum(map(len, signals)) / 16000:.0f} s of EmoDB", time, PEER, theirs
        )
