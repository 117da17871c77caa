"""The pretrained encoder, with the smallest models of each kind. These tests download them."""

import dataclasses
import shutil

import numpy as np
import pytest

import emorec
from emorec.errors import EmorecError
from emorec.features import encoder
from emorec.features.base import Speech
from emorec.features.encoder import Encoder
from emorec.features.front_end import prepare
from emorec.features.whisper import Whisper
from emorec.io.audio.demo import synthesise_clip

pytestmark = pytest.mark.full
TINY = "openai/whisper-tiny"
SPEECH = prepare(synthesise_clip(0, "angry", seconds=1.2), 16000)


@pytest.fixture(scope="module")
def folder():
    pytest.importorskip("transformers", reason="needs the neural extra")
    return encoder._checked_folder(TINY, "")


def test_our_whisper_gives_the_layers_of_the_stock_model(folder):
    import torch
    from transformers import WhisperFeatureExtractor, WhisperModel

    samples = np.resize(SPEECH.samples, 30 * 16000)  # The one length that the stock model takes.
    stock = WhisperModel.from_pretrained(folder).float().encoder
    mel = WhisperFeatureExtractor()(samples, sampling_rate=16000, return_tensors="pt").input_features
    ours = Whisper(stock.config.to_dict(), folder / encoder.WEIGHTS, 3, "cpu", torch.float32)
    with torch.inference_mode():
        theirs = stock(mel, output_hidden_states=True).hidden_states
        layers = list(ours.layers(torch.tensor(samples)))
    assert len(layers) == 4
    for layer, expected in zip(layers, theirs):
        assert (layer - expected[0]).norm() < 1e-3 * expected.norm()


def test_the_processors_own_precision_agrees_with_float32(folder, monkeypatch):
    vector = Encoder(TINY).extract(SPEECH)
    monkeypatch.setattr(encoder, "_has_bfloat16", lambda device: False)
    exact = Encoder(str(folder)).extract(SPEECH)
    assert np.linalg.norm(vector - exact) < 0.02 * np.linalg.norm(exact)


@pytest.mark.parametrize(("model", "width"), [(TINY, 384), ("facebook/wav2vec2-base-960h", 768)])
@pytest.mark.parametrize(("seconds", "rate"), [(0.08, 16000), (1, 8000), (31, 16000)])
def test_any_clip_gives_a_finite_vector(folder, model, width, seconds, rate):
    vector = Encoder(model).extract(Speech(np.resize(SPEECH.samples, round(seconds * rate)), rate))
    assert vector.shape == (encoder.LAYER_GROUPS * 2 * width,)
    assert np.isfinite(vector).all()


def test_a_model_file_records_the_encoder_and_its_revision(folder, rows, table, tmp_path):
    (tmp_path / "encoder.conf").write_text(f"--type=encoder\n--model={TINY}\n")
    emorec.train(table, experiment="neural", conf=tmp_path, nj=1).save(tmp_path / "model.h5")
    model = emorec.load(tmp_path / "model.h5")
    assert Encoder(TINY, revision=folder.name) in model.model.feature_sets
    assert len(folder.name) == 40
    assert [model.predict(row["file"])[0].emotion for row in rows[:9]] == [row["emotion"] for row in rows[:9]]


def test_a_folder_that_has_changed_is_refused(folder, tmp_path):
    pinned = Encoder(str(shutil.copytree(folder, tmp_path / "first"))).pinned()
    changed = shutil.copytree(folder, tmp_path / "second")
    (changed / encoder.CONFIG).write_text("{}")
    with pytest.raises(EmorecError, match=r"second: the encoder is sha256:.* was asked for"):
        dataclasses.replace(pinned, model=str(changed)).extract(SPEECH)
    with pytest.raises(EmorecError, match=r"has no config\.json"):
        Encoder(str(tmp_path)).pinned()
