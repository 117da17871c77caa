"""Damaged checkpoints, made from tiny networks with random weights."""

import re

import numpy as np
import pytest

from emorec.errors import EmorecError
from emorec.features import encoder
from emorec.features.base import Speech
from emorec.features.encoder import Encoder

pytestmark = pytest.mark.full
SPEECH = Speech(np.random.default_rng(0).normal(0, 0.1, 4000).astype(np.float32), 16000)
WHISPER = {"d_model": 12, "encoder_ffn_dim": 8, "decoder_layers": 1, "decoder_ffn_dim": 8}
WAV2VEC = {"hidden_size": 48, "num_hidden_layers": 4, "intermediate_size": 8, "conv_dim": [8] * 7}


@pytest.fixture(params=["whisper", *encoder.WAV2VEC_TYPES])
def folder(request, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    transformers = pytest.importorskip("transformers", reason="needs the neural extra")
    sizes = WHISPER if request.param == "whisper" else WAV2VEC
    config = transformers.AutoConfig.for_model(request.param, **sizes)
    transformers.set_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(tmp_path)
    return tmp_path


@pytest.mark.parametrize("fault", ["missing", "not of the shape"])
def test_a_missing_or_misshapen_weight_is_named(folder, fault):
    from safetensors.torch import load_file, save_file

    weights = {key: value.clone() for key, value in load_file(folder / "model.safetensors").items()}
    (key,) = [key for key in weights if re.fullmatch(r"encoder\.layers\.1\..*\.v_proj\.bias", key)]
    whole = weights.pop(key)
    save_file(
        weights | ({} if fault == "missing" else {key: whole[:1]}),
        folder / "model.safetensors",
        {"format": "pt"},
    )
    with pytest.raises(
        EmorecError, match=rf"safetensors: weights are {fault}.*layers\.1\.\w+\.v_proj\.bias$"
    ):
        Encoder(str(folder)).extract(SPEECH)


def test_a_whole_checkpoint_loads_and_its_columns_are_named_in_order(folder):
    def named(*depths):
        features = Encoder(str(folder), "", *depths)
        return dict(zip(features.column_names(), features.extract(SPEECH), strict=True))

    columns, last = named(0, 1), named(1, 1)
    assert {name.split("_")[0] for name in columns} == {"layers0to1", "layers2to3", "layers4to4"}
    assert last == pytest.approx({name: columns[name] for name in last})
    assert (
        min(v for k, v in last.items() if "_mean_" in k)
        < 0
        <= min(v for k, v in last.items() if "_std_" in k)
    )
