"""The neural experiment's encoder, against the same model called as transformers documents it."""

from collections.abc import Iterator
from pathlib import Path

import torch
from transformers import AutoFeatureExtractor, AutoModel

import corpora
from emorec.config.options import read_feature_set
from emorec.features.front_end import prepare
from harness import COMPARISON, call, compared, least

COLUMNS = COMPARISON


def rows(scratch: Path) -> Iterator[list[str]]:
    torch.set_num_threads(1)
    encoder, signals = (
        read_feature_set("encoder"),
        [corpora.read_mono(c[0])[0] for c in corpora.emodb()[::90]],
    )
    front, model = (
        AutoFeatureExtractor.from_pretrained(encoder.model),
        AutoModel.from_pretrained(encoder.model).float(),
    )

    @torch.inference_mode()
    def stock() -> None:
        for x in signals:
            model.encoder(
                front(x, sampling_rate=16000, return_tensors="pt").input_features, output_hidden_states=True
            )

    encoder.extract(prepare(signals[0][::-1], 16000))  # Loads the weights, as the peer has.
    ours, theirs = least(
        1, lambda: call(lambda: [encoder.extract(prepare(x, 16000)) for x in signals]), lambda: call(stock)
    )
    yield compared(
        f"{encoder.model}, {sum(map(len, signals)) / 16000:.0f} s of EmoDB", ours, "transformers", theirs
    )
